"""Whether the true values are broken, judged by how they stand to their predictions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fitgate.evaluation.metric import Actuals
from fitgate.monitoring.calendar import explains, steps_at
from fitgate.monitoring.degradation import HARMLESS, LEAST_ROWS, MAE, Errors, Rise
from fitgate.monitoring.dependence import Dependence
from fitgate.monitoring.fault import Fault, FaultKind
from fitgate.monitoring.limits import (
    GROSS_FACTOR,
    IMPOSSIBLE_FACTOR,
    MIN_CELLS,
    MIN_FACTOR,
    ORDINARY_ERROR,
)
from fitgate.monitoring.misses import Misses, marks_of, winsorised
from fitgate.monitoring.validation.references import RowReference
from fitgate.monitoring.validation.timeline import Excess, Timeline, Usual, rounded_factor

STANDARD_ERRORS = 4  # By which a slope must fall short. Its run is the worst of many.


def target_faults(reference: RowReference, timeline: Timeline) -> list[Fault]:
    """Return the target's clearest fault, if it has any."""
    if not len(judged := timeline.judged):
        return []
    target = Target(reference, judged)
    found = target.repeated_value() or target.other_level() or target.unrelated() or target.huge()
    return [found] if found else []


def rise_of(reference: RowReference, rows: Timeline, predicted: np.ndarray | None = None) -> Rise:
    """Return the MAE of some judged rows beside the promised one."""
    predicted = rows.predicted if predicted is None else predicted
    dependence, group_size = reference.profile.dependence, rows.batch.group_size
    errors = Errors(Actuals(rows.actual), predicted, dependence, group_size)
    return Rise(MAE, errors, reference.promise)


def out_of_step(rows: Timeline, part: np.ndarray, usual_slope: float = 1) -> slice | None:
    """Find a run in which the true values do not follow `part`, a term of their predictions.

    This is Mincer and Zarnowitz's regression: the slope is 1 for a term that is right, and 0 for
    one that has no bearing on them. It must have lost two thirds, beyond chance.
    """
    if len(rows) < LEAST_ROWS or not np.ptp(part) or usual_slope <= 0:
        return None
    x, y = (winsorised(values) for values in (part, rows.actual - rows.predicted + part))
    evidence = (usual_slope * x / 2 - y) * usual_slope * x / (np.var(y - usual_slope * x) or 1)
    run = rows.locate(evidence)
    pairs = [(x[run], y[run])]
    if rows.batch.is_clock:  # A slow drift can cancel a slope, but not from one row to the next.
        pairs.append((np.diff(x[run]), np.diff(y[run])))
    return run if all(_has_lost_slope(*pair, usual_slope) for pair in pairs) else None


def _has_lost_slope(x: np.ndarray, y: np.ndarray, usual: float) -> bool:
    if len(x) < LEAST_ROWS or not np.ptp(x):
        return False
    x, y = x - x.mean(), y - y.mean()
    slope = x @ y / (x @ x)
    standard_error = np.std(y - slope * x) / math.sqrt(x @ x)
    return bool(slope < usual / 3 and usual - slope > STANDARD_ERRORS * standard_error)


@dataclass(frozen=True)
class Target:
    """The detectors of a broken target, on rows that all have a true value and a prediction."""

    reference: RowReference
    rows: Timeline

    @property
    def usual(self) -> Misses:
        return self.reference.held_out.misses

    def repeated_value(self) -> Fault | None:
        """Find one value other than 0 in far more rows than any was, where it is not predicted."""
        actual = self.rows.actual
        counts = pd.Series(actual[actual != 0]).value_counts()
        if not len(counts) or counts.iloc[0] < MIN_CELLS:
            return None
        value = float(counts.index[0])
        found = self.rows.excess(actual == value, self._usual(self.usual.commonest))
        if not (found and found.share >= min(GROSS_FACTOR * self.usual.commonest, 1)):
            return None
        if self._error(found.cells) <= ORDINARY_ERROR or not self.rows.is_material(found):
            return None
        is_far = not -self.usual.largest <= value <= GROSS_FACTOR * self.usual.largest
        return self._fault("outliers" if is_far else "constant", found, value=value)

    def other_level(self) -> Fault | None:
        """Find values that are off their predictions by a factor, in a run or in part of one."""
        misses = dict(self._misses())
        for factor, found in misses.items():
            others = found.run.start + np.flatnonzero(~found.marks)
            is_gross = not 1 / GROSS_FACTOR < factor < GROSS_FACTOR
            is_part = is_gross and found.share < 0.9 and self._error(others) <= ORDINARY_ERROR
            if is_part and (fault := self._level_fault(found, found.cells, is_whole=False)):
                return fault
        for found in sorted(misses.values(), key=lambda found: -found.evidence):
            if fault := self._level_fault(found, np.r_[found.run], is_whole=True):
                return fault
        return None

    def unrelated(self) -> Fault | None:
        """Find values that no longer follow their predictions."""
        run = out_of_step(self.rows, self.rows.predicted, self.usual.slope)
        if run and self._error(np.r_[run]) > HARMLESS:
            return self.rows.fault(self.reference.target, "unrelated", run)
        return None

    def huge(self) -> Fault | None:
        """Find values, however few, that are impossibly large. One would spoil a fit."""
        sizes = np.maximum(np.abs(self.rows.predicted), self.usual.largest)
        marks = np.abs(self.rows.actual) > IMPOSSIBLE_FACTOR * sizes
        if not (self.usual.largest and len(at := np.flatnonzero(marks))):
            return None
        run = slice(int(at[0]), int(at[-1]) + 1)
        return self._fault("outliers", Excess(run, marks[run], 0))

    def _misses(self) -> Iterator[tuple[float, Excess]]:
        """Yield each factor that the values miss their predictions by more often than they did."""
        marked = marks_of(self.rows.actual, self.rows.predicted, self.usual.size)
        swings = self.reference.profile.bias_dependence
        for factor, marks in marked.items():
            usual = replace(self._usual(self.usual.shares[factor]), dependence=swings)
            # A slow swing of the bias puts many rows off together, but not grossly nor at once.
            found = self.rows.excess(
                marks, replace(usual, dependence=Dependence(alike=swings.alike))
            )
            if (
                found
                and 1 / GROSS_FACTOR < factor < GROSS_FACTOR
                and not self._is_abrupt(found.run)
            ):
                found = self.rows.excess(marks, usual)
            if found:
                yield factor, found

    def _is_abrupt(self, run: slice) -> bool:
        """Whether the values step by MIN_FACTOR against their predictions just where a run starts."""
        rows = min(run.start, run.stop - run.start, LEAST_ROWS)
        if rows < MIN_CELLS:
            return False
        sizes = np.abs([self.rows.actual, self.rows.predicted])
        before, after = (
            sizes[:, at : at + rows].sum(axis=1) for at in (run.start - rows, run.start)
        )
        low, high = sorted([before[0] * after[1], before[1] * after[0]])
        return bool(high > MIN_FACTOR * low)

    def _level_fault(self, found: Excess, cells: np.ndarray, is_whole: bool) -> Fault | None:
        """Return a fault of these cells, unless their level is one that real rows can have."""
        actual, predicted = self.rows.actual[cells], self.rows.predicted[cells]
        expected = self.usual.level * np.abs(predicted).sum()
        if not expected:
            return None
        factor = (
            np.abs(actual).sum() / expected * (-1 if np.mean(actual * predicted < 0) > 0.9 else 1)
        )
        error = self._error(cells)
        adds = (error - 1) * len(cells) / len(self.rows)  # To the errors of all the rows.
        # Small predictions, as out of season, are often off by a factor, and to no effect.
        is_slight = error <= ORDINARY_ERROR and np.abs(predicted).mean() < self.usual.size / 2
        if 1 / MIN_FACTOR < factor < MIN_FACTOR or is_slight:
            return None
        if not (self.rows.is_material(found) or adds > 1) or self.rows.is_event(found.run, factor):
            return None
        if is_whole and factor >= 0 and self._is_foretold(found.run, factor):
            return None
        if 1 / GROSS_FACTOR < factor < GROSS_FACTOR and not self.usual.is_yes_no:
            # A unit scales every value alike, where a real event is ragged.
            mended = np.abs(actual / factor - predicted).mean() / self.reference.promise.size
            if mended > MIN_FACTOR * max(1, np.abs(predicted).mean() / self.usual.size):
                return None
        found = replace(found, marks=found.marks | is_whole)
        if not factor:
            return self._fault("zeros", found, value=0)
        return self._fault("unit", found, factor=rounded_factor(factor))

    def _is_foretold(self, run: slice, factor: float) -> bool:
        """Whether the values are as just before the run, or took the same step a year ago."""
        rows, history = self.rows, self.reference.held_out.statistics.levels
        if not (history and rows.batch.is_clock):
            return False
        new = pd.Series(np.abs(rows.actual)).groupby(rows.times).mean()
        levels = pd.concat([pd.Series(history), new[new.index > max(history)]])
        step, last_year = steps_at(levels, rows.times[run.start], rows.times[run.stop - 1])
        surprise = math.log(max(factor, 0.01))
        return any(explains(earlier, step, surprise) for earlier in (0, *last_year))

    def _usual(self, share: float) -> Usual:
        profile = self.reference.profile
        return Usual(share, len(self.reference.errors), profile.dependence, profile.group_size)

    def _error(self, cells: np.ndarray) -> float:
        return rise_of(self.reference, self.rows[cells]).ratio

    def _fault(self, kind: FaultKind, found: Excess, **more: float) -> Fault:
        return self.rows.fault(self.reference.target, kind, found.run, share=found.share, **more)
