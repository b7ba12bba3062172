"""Whether the true values are broken, judged by how they stand to their predictions."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.monitoring.calendar import explains, steps_at
from fitgate.monitoring.degradation import HARMLESS, LARGE
from fitgate.monitoring.fault import Fault, FaultKind
from fitgate.monitoring.limits import (
    GROSS_FACTOR,
    IMPOSSIBLE_FACTOR,
    MIN_FACTOR,
    MIN_SHARE,
    is_beyond,
)
from fitgate.monitoring.misses import Misses
from fitgate.monitoring.validation.detectors import (
    MOSTLY,
    other_levels,
    out_of_step,
    repeated_value,
)
from fitgate.monitoring.validation.references import RowReference
from fitgate.monitoring.validation.timeline import Excess, Timeline, Usual


@dataclass(frozen=True)
class Target:
    """The target of some `rows` that all have a true value and a prediction."""

    reference: RowReference
    rows: Timeline

    def fault(self) -> Fault | None:
        """Return its clearest fault."""
        if self._misses.is_yes_no:  # Outcomes that are swapped have another rate too.
            return self._unrelated() or self._repeated_value() or self._other_level()
        return self._repeated_value() or self._other_level() or self._unrelated() or self._huge()

    def _repeated_value(self) -> Fault | None:
        """Zeros are left to `_other_level`, since a target may be 0 where that is predicted."""
        actual, before = self.rows.actual, self._misses
        usual = self._usual(before.commonest)
        if not (
            pair := repeated_value(self.rows, np.where(actual, actual, np.nan), lambda _: usual)
        ):
            return None
        value, found = pair
        is_many = found.share >= min(GROSS_FACTOR * usual.share, 1) and self.rows.is_material(found)
        if not (is_many and self._error(found.cells) > LARGE):
            return None
        is_far = not -before.largest <= value <= GROSS_FACTOR * before.largest
        return self._fault("outliers" if is_far else "constant", found, value=value)

    def _other_level(self) -> Fault | None:
        actual, predicted, before = self.rows.actual, self.rows.predicted, self._misses
        for found in other_levels(self.rows, actual, predicted, before.shares, self._usual(0)):
            cells = found.cells
            if not (expected := before.level * np.abs(predicted[cells]).sum()):
                continue
            is_negated = np.mean(actual[cells] * predicted[cells] < 0) > MOSTLY
            factor = np.abs(actual[cells]).sum() / expected * (-1 if is_negated else 1)
            if (
                is_beyond(factor, MIN_FACTOR)
                and self._matters(found)
                and not self._is_real(found, factor)
            ):
                if before.is_yes_no:
                    return self._fault("labels", found, factor=factor)
                if factor:
                    return self._fault("unit", found, factor=factor)
                return self._fault("zeros", found, value=0)
        return None

    def _matters(self, found: Excess) -> bool:
        """Whether some cells are many, or so far off that they double the rows' errors."""
        error = self._error(found.cells)
        # Small predictions, as out of season, are often off by a factor, and to no effect.
        is_few = len(found.cells) < MIN_SHARE * len(self.rows)
        if error <= LARGE and (is_few or self._relative_size(found) < 1 / 2):
            return False
        return self.rows.is_material(found) or (error - 1) * len(found.cells) > len(self.rows)

    def _is_real(self, found: Excess, factor: float) -> bool:
        """Whether values that are off by a factor look like something that happened."""
        if self.rows.is_event(found.run, factor):
            return True
        if found.share < 1 and self._misses.is_yes_no:  # Every outcome is far from a probability.
            return True
        if found.share < 1:  # If the other rows are off too, the model has merely grown worse.
            others = found.run.start + np.flatnonzero(~found.marks)
            return not is_beyond(factor, IMPOSSIBLE_FACTOR) and self._error(others) > LARGE
        if factor >= 0 and self._is_of_the_season(found, factor):
            return True
        if is_beyond(factor, GROSS_FACTOR) or self._misses.is_yes_no:
            return False
        # A unit scales every value alike, where what happens is ragged.
        rows = self.rows[found.run]
        mended = np.abs(rows.actual / factor - rows.predicted).mean() / self.reference.promise.size
        ordinary = MIN_FACTOR * max(1, self._relative_size(found))
        return bool(mended > max(ordinary, self._error(found.cells) / 2))

    def _is_of_the_season(self, found: Excess, factor: float) -> bool:
        """Whether the values have moved as a season moves them, or as they did a year ago."""
        rows, history = self.rows, self.reference.held_out.statistics.levels
        if found.is_seasonal and not found.is_sudden:
            return True
        if not (history and rows.batch.is_clock):
            return False
        new = pd.Series(np.abs(rows.actual)).groupby(rows.times).mean()
        levels = pd.concat([pd.Series(history), new[new.index > max(history)]])
        step, last_year = steps_at(levels, *rows.times[found.run][[0, -1]])
        surprise = math.log(max(factor, 1 / IMPOSSIBLE_FACTOR))
        # With no step at all, it is the predictions that have moved.
        return any(explains(earlier, step, surprise) for earlier in (0, *last_year))

    def _unrelated(self) -> Fault | None:
        run = out_of_step(self.rows, self.rows.predicted, self._misses.slope)
        if run and self._error(np.r_[run]) > HARMLESS:
            return self.rows.fault(self.reference.target, "unrelated", run)
        return None

    def _huge(self) -> Fault | None:
        """Find values, however few, that would spoil a fit: vast, or large and of a new sign."""
        actual, predicted, before = self.rows.actual, self.rows.predicted, self._misses
        sizes = np.abs(actual) / np.maximum(np.abs(predicted), before.largest or math.inf)
        has_new_sign = (actual * predicted < 0) & (not before.shares[-1])
        # A long tail reaches across zero too, but does not repeat itself as -999 does.
        is_marker = (sizes > GROSS_FACTOR**2) | ((sizes > 1) & pd.Series(actual).duplicated(False))
        found = Excess.of((sizes > IMPOSSIBLE_FACTOR) | (has_new_sign & is_marker.to_numpy()))
        return self._fault("outliers", found) if found else None

    @property
    def _misses(self) -> Misses:
        return self.reference.held_out.misses

    def _usual(self, share: float) -> Usual:
        profile = self.reference.profile
        return Usual(share, len(self.reference.errors), profile.bias_dependence, profile.group_size)

    def _relative_size(self, found: Excess) -> float:
        return float(np.abs(self.rows.predicted[found.cells]).mean() / (self._misses.size or 1))

    def _error(self, cells: np.ndarray) -> float:
        return self.reference.rise(self.rows[cells]).ratio

    def _fault(self, kind: FaultKind, found: Excess, **more: float) -> Fault:
        return self.rows.fault(self.reference.target, kind, found.run, share=found.share, **more)
