"""Whether an input is broken, and not merely shifted.

A column's summary raises a doubt, and the true values settle it: where the model predicts well
from odd values, they are real.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from fitgate.monitoring import drift
from fitgate.monitoring.degradation import HARD_LIMIT
from fitgate.monitoring.fault import Fault, FaultKind
from fitgate.monitoring.inputs import MIN_EFFECT
from fitgate.monitoring.limits import (
    IMPOSSIBLE_FACTOR,
    MIN_CELLS,
    MIN_FACTOR,
    MIN_SHARE,
    MIN_SIGNAL,
    ORDINARY_ERROR,
    SAMPLE_ROWS,
)
from fitgate.monitoring.summaries import BEYOND, BLANK, FEW_VALUES, OWN, Summary
from fitgate.monitoring.validation.references import RowReference
from fitgate.monitoring.validation.target import out_of_step, rise_of
from fitgate.monitoring.validation.timeline import Excess, Timeline, Usual, rounded_factor
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.privacy import common_labels

OFTEN = 0.25  # A value that this share of training's rows may have had can fill a season.

# Nothing real explains a certain fault. A likely one stands unless the true values clear it, and a
# possible one only if they bear it out.
Certainty = Literal["certain", "likely", "possible"]


@dataclass(frozen=True)
class Doubt:
    """A fault that a column may have, and the rows whose cells are odd."""

    fault: Fault
    certainty: Certainty
    odd: Timeline


def input_faults(reference: RowReference, timeline: Timeline) -> list[Fault]:
    """Return a fault for each input that is broken in a way that can harm a model."""
    if not timeline.batch.has_features:
        return []
    found = (Input(reference, column, timeline).fault() for column in reference.features)
    faults = [fault for fault in found if fault]
    clock = reference.profile.columns.get(timeline.batch.time or "")
    return faults + (timeline.stray_times(clock.numbers) if clock else [])


def unrelated_inputs(reference: RowReference, timeline: Timeline) -> list[Fault]:
    """Return the input that is out of step, if just one is. Several mean that the target is."""
    judged = timeline.judged
    # It takes a prediction for each input, so it is tried only where the errors are up.
    if not (
        timeline.batch.has_features and len(judged) and rise_of(reference, judged).is_significant()
    ):
        return []
    found = (Input(reference, column, judged).unrelated() for column in reference.features)
    faults = [fault for fault in found if fault]
    return faults if len(faults) == 1 else []


@dataclass(frozen=True)
class Input:
    """The detectors of one broken input."""

    reference: RowReference
    column: Column
    rows: Timeline

    @property
    def summary(self) -> Summary:
        return self.reference.profile.columns[self.column.name]

    @cached_property
    def values(self) -> pd.Series:
        return self.rows.column(self.column.name)

    def fault(self) -> Fault | None:
        """Return the first doubt that stands."""
        return next((d.fault for d in self._doubts() if d and self._stands(d)), None)

    def unrelated(self) -> Fault | None:
        """Find an input that the model leans on, and that the true values no longer follow."""
        if self.summary.signal < MIN_SIGNAL or self.summary.kind != "number":
            return None
        judged, rows = self.rows, _sample(self.rows)
        part = rows.predicted - self._predict(rows, self._typical(rows))
        # The rest of the prediction must still be right, or else the target is out of step.
        if not (run := out_of_step(rows, part)) or out_of_step(rows, rows.predicted - part):
            return None
        first, last = rows.times[run.start], rows.times[run.stop - 1]
        run = slice(judged.times.searchsorted(first), judged.times.searchsorted(last, "right"))
        is_up = rise_of(self.reference, judged[run]).ratio > HARD_LIMIT
        return judged.fault(self.column.name, "unrelated", run) if is_up else None

    def _doubts(self) -> Iterator[Doubt | None]:
        summary = self.summary
        yield self._blanks()
        if summary.kind == "category":
            yield self._new_labels()
        elif summary.kind == "number" and not summary.is_clock and len(summary.numbers):
            yield self._repeated_value()
            yield self._other_unit()
            yield self._outliers()

    def _blanks(self) -> Doubt | None:
        share = self.summary.shares[BLANK]
        found = self._excess(self.values.isna().to_numpy(), share)
        if not (found and self.rows.is_material(found)):
            return None
        return self._doubt("blanks", found, "likely" if share else "certain")

    def _new_labels(self) -> Doubt | None:
        """Find new labels that have taken the place of known ones. A new shop takes none's."""
        summary = self.summary
        is_new = summary.bins(self.values, self.column.labels) == BEYOND
        # That a model saw no new label come does not make one a fault.
        found = self._excess(is_new, max(summary.shares[BEYOND], 1 / self.reference.profile.rows))
        if not (found and self.rows.is_material(found)):
            return None
        shares = pd.Series(summary.shares[OWN:-1], summary.labels)
        gone = shares[~shares.index.isin(self.values.iloc[found.run].unique())]
        if not len(gone) or gone.sum() < min(found.share, shares.sum()) / 2:
            return None
        labels = list(common_labels(self.values.iloc[found.cells]).index[:10])
        return self._doubt("labels", found, "likely", labels=labels, replaced=list(gone.index))

    def _repeated_value(self) -> Doubt | None:
        """Find one number in far more rows than its whole bin had: 0, -999 or a stuck sensor's."""
        summary, counts = self.summary, self.values.value_counts().head(FEW_VALUES)
        if not len(counts := counts[counts >= MIN_CELLS]):
            return None
        numbers = counts.index.to_series()
        usual = np.array(summary.shares)[summary.bins(numbers)] * ~summary.is_out_of_range(numbers)
        at = int((counts.to_numpy() / (usual + MIN_SHARE / 10)).argmax())
        value, share = float(numbers.iloc[at]), float(usual[at])
        if not (found := self._excess(self.values.to_numpy() == value, share)):
            return None
        if value and self._is_far(np.array(value)):
            return self._doubt("outliers", found, "certain", value=value)
        if not self.rows.is_material(found):
            return None
        if not value:
            return self._doubt("zeros", found, "likely" if share < OFTEN else "possible", value=0)
        # A batch may well be of one month or one year, and a price may hold for weeks.
        is_long = found.marks.sum() > 2 * (summary.longest_run or math.inf)
        is_stuck = is_long and found.share > 0.5 and not summary.is_code
        return self._doubt("constant", found, "likely" if is_stuck else "possible", value=value)

    def _other_unit(self) -> Doubt | None:
        """Find a run of values whose size has changed by a factor.

        If their spread has changed by the same factor, beyond what seasons do, a unit is likely.
        """
        summary, sizes = self.summary, np.abs(np.nan_to_num(self.values.to_numpy()))
        rows, sizes = self.rows[sizes > 0], sizes[sizes > 0]
        usual = np.abs(summary.numbers[summary.numbers != 0])
        if len(sizes) < MIN_CELLS or not len(usual) or summary.is_code:
            return None
        # Sizes beyond training's range date a large factor exactly. Its median shows a small one.
        middle, largest = np.median(usual), max(-summary.low, summary.high)
        ladder = [(sizes > largest, 0.0), (sizes < summary.low, 0.0)]
        ladder += [(sizes > middle, 0.5), (sizes < middle, 0.5)]
        then, tests = self.reference.profile.rows, len(self.reference.features)
        found = [(rows.excess(m, Usual(share, then), tests), m, share) for m, share in ladder]
        excesses = [(one, marks, share) for one, marks, share in found if one]
        if not excesses:
            return None
        best, marks, share = max(excesses, key=lambda each: each[0].evidence)
        odd = rows[best.run]
        numbers = odd.column(self.column.name).to_numpy()
        logs = np.log(np.abs(numbers))
        factor = math.exp(logs.mean() - np.log(usual).mean())
        is_mixed = logs.std() > 2 * np.log(usual).std()  # As where only some rows have changed.
        if len(odd) < MIN_CELLS or is_mixed or 1 / MIN_FACTOR < factor < MIN_FACTOR:
            return None
        certainty: Certainty = "possible"
        if drift.is_scaled(summary.sizes, drift.sizes(numbers)):
            if not 1 / IMPOSSIBLE_FACTOR < factor < IMPOSSIBLE_FACTOR:
                certainty = "certain"
            elif rows.excess(marks, self._usual(share or 1 / then), tests):
                certainty = "likely"
        fault = rows.fault(self.column.name, "unit", best.run, factor=rounded_factor(factor))
        return Doubt(fault, certainty, odd)

    def _outliers(self) -> Doubt | None:
        """Find values far outside training's range, as where only some rows changed their unit."""
        found = self._excess(self._is_far(self.values.to_numpy()), 0)
        if not (found and found.marks.sum() >= MIN_CELLS):
            return None
        return self._doubt("outliers", found, "likely")

    def _is_far(self, numbers: np.ndarray) -> np.ndarray:
        """Mark the numbers that lie beyond training's range by its whole width."""
        summary = self.summary
        reach = max(summary.high - summary.low, FEW_VALUES * summary.is_code)
        is_far = (numbers < summary.low - reach) | (numbers > summary.high + reach)
        if summary.low > 0 and not summary.dependence.runs:
            is_far |= numbers < summary.low / IMPOSSIBLE_FACTOR
        return np.asarray(is_far)

    def _stands(self, doubt: Doubt) -> bool:
        """Whether the odd cells can harm a model, and the true values do not show them to be real.

        The model predicts them again as mended: with the factor undone, or with a typical value.
        """
        judged = doubt.odd.judged
        has_truth = len(judged) >= min(len(doubt.odd), 2 * MIN_CELLS)
        if doubt.certainty == "possible" and not has_truth:
            return False
        rows = _sample(judged if has_truth else doubt.odd)
        values, factor = rows.column(self.column.name), doubt.fault.factor
        mended = self._predict(rows, values / factor if factor else self._typical(rows))
        if has_truth and doubt.certainty != "certain":
            now, then = rise_of(self.reference, rows), rise_of(self.reference, rows, mended)
            if doubt.certainty == "possible":
                return now.is_significant() and now.ratio > HARD_LIMIT * max(then.ratio, 1)
            # A blank or a new label tells nothing, so no typical value can beat it.
            tells = doubt.fault.kind not in ("blanks", "labels")
            return now.ratio > ORDINARY_ERROR and not (tells and now.ratio * 1.1 < then.ratio)
        if not factor:
            points = self.summary.column(self.summary.points)
            mended = self._predict(rows, points.take(np.arange(len(rows)) * 7 % len(points)))
        effect = np.abs(mended - self._predict(rows, values)).mean()
        promise = self.reference.promise.size
        return bool(self.summary.signal > MIN_SIGNAL or effect > MIN_EFFECT * promise)

    def _typical(self, rows: Timeline) -> pd.Series:
        """Return training's median, or its commonest label, for each of these rows."""
        points = [point for point in self.summary.points if point is not None]
        middle = 0 if self.summary.kind == "category" else len(points) // 2
        return self.summary.column([points[middle] if points else None] * len(rows))

    def _predict(self, rows: Timeline, values: pd.Series) -> np.ndarray:
        """Predict these rows with other values in this column."""
        assert self.reference.predict
        table = rows.batch.rows.iloc[rows.order].assign(**{self.column.name: values.array})
        return np.asarray(self.reference.predict(table)["prediction"])

    def _usual(self, share: float) -> Usual:
        profile = self.reference.profile
        return Usual(share, profile.rows, self.summary.dependence, profile.group_size)

    def _excess(self, marks: np.ndarray, share: float) -> Excess | None:
        return self.rows.excess(marks, self._usual(share), len(self.reference.features))

    def _doubt(self, kind: FaultKind, found: Excess, certainty: Certainty, **more: Any) -> Doubt:
        fault = self.rows.fault(self.column.name, kind, found.run, share=found.share, **more)
        return Doubt(fault, certainty, self.rows[found.cells])


def _sample(rows: Timeline) -> Timeline:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), SAMPLE_ROWS)).astype(int)]
