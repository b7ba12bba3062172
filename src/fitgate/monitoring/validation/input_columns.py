"""Whether an input is broken, and not merely shifted.

A column's summary raises a doubt, and the true values settle it: where the model predicts well
from odd values, they are real.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from fitgate.monitoring import drift
from fitgate.monitoring.degradation import HARD_LIMIT, HARMLESS, LARGE, ROUNDING
from fitgate.monitoring.fault import Fault, FaultKind
from fitgate.monitoring.inputs import MIN_EFFECT, MOST_SAMPLE
from fitgate.monitoring.limits import IMPOSSIBLE_FACTOR, MIN_CELLS, MIN_FACTOR, is_beyond
from fitgate.monitoring.misses import marks_of
from fitgate.monitoring.summaries import BELOW, BEYOND, BLANK, FEW_VALUES, OWN, Summary
from fitgate.monitoring.validation.detectors import other_levels, out_of_step, repeated_value
from fitgate.monitoring.validation.references import RowReference
from fitgate.monitoring.validation.timeline import Excess, Timeline, Usual
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.privacy import common_labels

MIN_SIGNAL = 0.1  # An input that explains this share of the target can harm any model.
SEASONAL_SHARE = 0.25  # A value that this share of training's rows had can fill a season.
# A large batch is screened on an even sample and its newest rows, this many of each. Only a column
# that raises a doubt there is examined whole.
SCREENED_ROWS = 10_000

# Nothing real explains a certain fault. A likely one stands unless the true values clear it, and a
# possible one only if they bear it out.
Certainty = Literal["certain", "likely", "possible"]


@dataclass(frozen=True)
class Doubt:
    """A fault that a column may have, and the rows whose cells are odd."""

    fault: Fault
    certainty: Certainty
    odd: Timeline


@dataclass(frozen=True)
class Input:
    """One input of some `rows`."""

    reference: RowReference
    column: Column
    rows: Timeline

    def fault(self, *, only_certain: bool = False) -> Fault | None:
        """Return the first doubt that stands."""
        if (rows := len(self.rows)) > 2 * SCREENED_ROWS:
            older = np.linspace(0, rows - SCREENED_ROWS - 1, SCREENED_ROWS).astype(int)
            sample = self.rows[np.r_[older, rows - SCREENED_ROWS : rows]]
            if not any(replace(self, rows=sample)._doubts()):
                return None
        doubts = (d for d in self._doubts() if d.certainty == "certain" or not only_certain)
        return next((doubt.fault for doubt in doubts if self._stands(doubt)), None)

    def unrelated(self) -> Fault | None:
        """Find whether the true values, which all rows must have, no longer follow this input."""
        if self._summary.signal < MIN_SIGNAL or self._summary.kind != "number":
            return None
        rows = _sample(self.rows)
        term = rows.predicted - self._predict(rows, self._typical(rows))
        # The rest of the prediction must still be right, or else the target is out of step.
        if not (run := out_of_step(rows, term)) or out_of_step(rows, rows.predicted - term):
            return None
        times, first, last = self.rows.times, rows.times[run.start], rows.times[run.stop - 1]
        run = slice(times.searchsorted(first), times.searchsorted(last, "right"))
        is_up = self.reference.rise(self.rows[run]).ratio > HARD_LIMIT
        return self.rows.fault(self.column.name, "unrelated", run) if is_up else None

    def _doubts(self) -> Iterator[Doubt]:
        summary = self._summary
        found = self.rows.excess(self._values.isna().to_numpy(), self._usual(summary.shares[BLANK]))
        if found and self.rows.is_material(found) and not self._is_past_outage(found):
            yield self._doubt("blanks", found, "likely" if summary.shares[BLANK] else "certain")
        if summary.kind == "category" and self.column.name != self.reference.subject:
            yield from self._new_labels()
        elif summary.kind == "number" and not summary.is_clock and summary.numbers.any():
            yield from self._repeated_value()
            yield from self._other_unit()
            # One such value is enough to spoil a fit.
            if found := Excess.of(self._is_far(self._values.to_numpy(), IMPOSSIBLE_FACTOR)):
                yield self._doubt("outliers", found, "certain")

    def _is_past_outage(self, found: Excess) -> bool:
        """Whether some blanks are over, and left most rows whole. Nobody can fill them in now."""
        has_ended = self.rows.batch.is_clock and found.run.stop < len(self.rows)
        return has_ended and len(found.cells) < SEASONAL_SHARE * len(self.rows)

    def _new_labels(self) -> Iterator[Doubt]:
        """Find new labels that have taken the place of known ones, as a new shop's does not."""
        summary, values = self._summary, self._values
        # That a model saw no new label come does not make one a fault.
        usual = self._usual(max(summary.shares[BEYOND], 1 / self.reference.profile.rows))
        found = self.rows.excess(summary.bins(values, self.column.labels) == BEYOND, usual)
        if found and self.rows.is_material(found):
            shares = pd.Series(summary.shares[OWN:-1], summary.labels)
            gone = shares[~shares.index.isin(values.iloc[found.run].unique())]
            if found.share < 0.5:  # A few rows lack a rare label by chance.
                gone = gone[gone * len(found.marks) >= MIN_CELLS]
            if gone.sum() > min(found.share, shares.sum()) / 2:
                new = list(common_labels(values.iloc[found.cells]).index[: len(gone)])
                yield self._doubt("labels", found, "likely", labels=new, replaced=list(gone.index))

    def _repeated_value(self) -> Iterator[Doubt]:
        summary = self._summary

        def usual_of(value: float) -> Usual:
            """No value can have been commoner than its whole bin."""
            is_inside = not summary.is_out_of_range(cell := pd.Series([value]))[0]
            return self._usual(summary.shares[summary.bins(cell)[0]] * is_inside)

        if not (pair := repeated_value(self.rows, self._values.to_numpy(), usual_of)):
            return
        value, found = pair
        if value and self._is_far(np.array(value)):
            yield self._doubt("outliers", found, "certain", value=value)
        elif not self.rows.is_material(found):
            return
        elif value and summary.bins(pd.Series([value]))[0] == BELOW and not summary.is_code:
            yield self._doubt("outliers", found, "likely", value=value)
        elif value:
            # A batch may well be of one month or one year, and a price may hold for weeks.
            is_long = len(found.cells) > 2 * (summary.longest_run or math.inf)
            is_stuck = is_long and found.share > 0.5 and not summary.is_code
            yield self._doubt("constant", found, "likely" if is_stuck else "possible", value=value)
        else:
            was_rare = usual_of(0).share < SEASONAL_SHARE
            yield self._doubt("zeros", found, "likely" if was_rare else "possible", value=0)

    def _other_unit(self) -> Iterator[Doubt]:
        """A unit is likely if the values' spread has changed as their size has, or they are far."""
        summary, numbers = self._summary, np.nan_to_num(self._values.to_numpy())
        rows, numbers = self.rows[numbers != 0], numbers[numbers != 0]
        before = summary.numbers[summary.numbers != 0]
        marks = marks_of(np.abs(before), np.full(len(before), summary.sizes[0]))
        # Half a point stands for the rows beyond the outermost.
        shares = {factor: max(marked.mean(), 0.5 / len(before)) for factor, marked in marks.items()}
        expected = np.full(len(numbers), summary.sizes[0])
        for found in other_levels(rows, np.abs(numbers), expected, shares, self._usual(0)):
            odd = numbers[found.cells]
            factor = math.exp(np.log(np.abs(odd)).mean() - np.log(np.abs(before)).mean())
            is_far = np.mean(self._is_far(odd)) > 0.5
            is_told = is_far or (found.share == 1 and rows.is_material(found))
            if len(odd) < MIN_CELLS or not (is_told and is_beyond(factor, MIN_FACTOR)):
                continue
            is_scaled = drift.is_scaled(summary.sizes, drift.sizes(odd)) and not summary.is_code
            certainty: Certainty = "possible"
            if (is_far or is_scaled) and is_beyond(factor, IMPOSSIBLE_FACTOR):
                certainty = "certain"
            elif is_far or (is_scaled and not found.is_seasonal):
                certainty = "likely"
            fault = rows.fault(
                self.column.name, "unit", found.run, share=found.share, factor=factor
            )
            yield Doubt(fault, certainty, rows[found.cells])

    def _is_far(self, numbers: np.ndarray, widths: float = 1) -> np.ndarray:
        """Mark the numbers that lie beyond training's range by so many times its width."""
        summary = self._summary
        reach = widths * max(summary.high - summary.low, FEW_VALUES * summary.is_code)
        is_far = (numbers < summary.low - reach) | (numbers > summary.high + reach)
        if summary.low > 0 and not summary.dependence.runs and widths == 1:
            is_far |= numbers < summary.low / IMPOSSIBLE_FACTOR
        return np.asarray(is_far)

    def _stands(self, doubt: Doubt) -> bool:
        """Whether the odd cells can harm a model, and no true values show them to be real."""
        judged = doubt.odd.judged
        if doubt.certainty == "certain" or len(judged) < min(len(doubt.odd), 2 * MIN_CELLS):
            return doubt.certainty != "possible" and self._matters(_sample(doubt.odd))
        rows, fault = _sample(judged), doubt.fault
        if (now := self.reference.rise(rows)).ratio <= LARGE:
            return False
        if fault.kind in ("blanks", "labels") or not self.reference.predict:  # Nothing to undo.
            return doubt.certainty == "likely" and self._matters(rows)
        values = rows.column(fault.column) / fault.factor if fault.factor else self._typical(rows)
        mended = self.reference.rise(rows, self._predict(rows, values)).ratio
        if doubt.certainty == "possible":
            # A rise of the target would be the simpler explanation, if that does as well.
            level = rows.actual.sum() / (rows.predicted.sum() or 1)
            risen = self.reference.rise(rows, level * rows.predicted).ratio
            is_mended = now.ratio > HARD_LIMIT * max(mended, 1) and mended < risen
            return is_mended and now.is_significant()
        if fault.factor:
            return now.ratio > LARGE * mended
        # A value that is stuck near the typical one does as well as that, but no better.
        return mended < HARMLESS**2 * now.ratio and self._matters(rows)

    def _matters(self, rows: Timeline) -> bool:
        """Whether the input tells of the target, or its odd cells move the predictions."""
        summary = self._summary
        if summary.signal > MIN_SIGNAL or not self.reference.predict:
            return True
        usual = summary.column(summary.points).sample(len(rows), replace=True, random_state=0)
        predicted = self._predict(rows, rows.column(self.column.name))
        least = max(MIN_EFFECT * self.reference.promise.size, ROUNDING * np.abs(predicted).mean())
        return bool(np.abs(self._predict(rows, usual) - predicted).mean() > least)

    def _typical(self, rows: Timeline) -> pd.Series:
        return pd.Series(np.median(self._summary.numbers), range(len(rows)))

    def _predict(self, rows: Timeline, values: pd.Series) -> np.ndarray:
        """Predict these rows with other values in this column."""
        assert self.reference.predict
        table = rows.batch.rows.iloc[rows.order].assign(**{self.column.name: values.array})
        return np.asarray(self.reference.predict(table)["prediction"])

    @property
    def _summary(self) -> Summary:
        return self.reference.profile.columns[self.column.name]

    @cached_property
    def _values(self) -> pd.Series:
        return self.rows.column(self.column.name)

    def _usual(self, share: float) -> Usual:
        profile, tests = self.reference.profile, len(self.reference.features)
        return Usual(share, profile.rows, self._summary.dependence, profile.group_size, tests)

    def _doubt(self, kind: FaultKind, found: Excess, certainty: Certainty, **more: Any) -> Doubt:
        fault = self.rows.fault(self.column.name, kind, found.run, share=found.share, **more)
        return Doubt(fault, certainty, self.rows[found.cells])


def _sample(rows: Timeline) -> Timeline:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_SAMPLE)).astype(int)]
