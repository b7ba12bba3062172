"""Whether an input is broken, and not merely shifted.

A comparison with the column's summary raises a suspicion, and the true values settle it: where the
model predicts well from odd values, they are real.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from fitgate.monitoring import thresholds
from fitgate.monitoring.agreement import exceedances
from fitgate.monitoring.drift import MAX_EFFECT_ROWS
from fitgate.monitoring.fault import Fault, FaultKind
from fitgate.monitoring.summaries import (
    BELOW,
    BEYOND,
    BLANK,
    FIRST_REGULAR,
    MAX_CODE_VALUES,
    median_and_spread,
)
from fitgate.monitoring.thresholds import reaches_ratio
from fitgate.monitoring.validation.detectors import repeated_value, rescaled_runs, unrelated_run
from fitgate.monitoring.validation.references import RowReference
from fitgate.monitoring.validation.scan import BaseRate, Cluster, scan
from fitgate.monitoring.validation.timeline import Timeline
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.privacy import common_labels

# A large batch is screened on its newest rows and an even sample of the rest, this many of each.
# Only a column that raises a suspicion there is examined whole.
SCREENED_ROWS = 10_000

# Nothing real explains a certain fault. A likely one stands unless the true values clear it, and a
# possible one only if they confirm it.
Certainty = Literal["certain", "likely", "possible"]


@dataclass(frozen=True)
class Suspicion:
    """A fault that a column may have, and the `rows` whose cells are odd."""

    fault: Fault
    certainty: Certainty
    rows: Timeline


class InputValidator:
    """The tests of one input `column` in some `rows`."""

    def __init__(self, reference: RowReference, column: Column, rows: Timeline) -> None:
        self.reference, self.column, self.rows = reference, column, rows
        self.summary = reference.profile.columns[column.name]

    def fault(self, *, only_certain: bool = False) -> Fault | None:
        """Return the first suspicion that is confirmed."""
        if (count := len(self.rows)) > 2 * SCREENED_ROWS:
            older = np.linspace(0, count - SCREENED_ROWS - 1, SCREENED_ROWS).astype(int)
            sample = self.rows[np.r_[older, count - SCREENED_ROWS : count]]
            if not any(InputValidator(self.reference, self.column, sample)._suspicions()):
                return None
        suspicions = (s for s in self._suspicions() if s.certainty == "certain" or not only_certain)
        return next((s.fault for s in suspicions if self._is_confirmed(s)), None)

    def misaligned(self) -> Fault | None:
        """Find a run in which the true values, which all rows must have, ignore this input."""
        if self.summary.target_r2 < thresholds.IMPORTANT_INPUT_R2 or self.summary.kind != "number":
            return None
        sample = _sample(self.rows)
        contribution = sample.predicted - self._predict(sample, self._medians(sample))
        run = unrelated_run(sample, contribution)
        # The rest of the prediction must still be right, or else the target is misaligned.
        if not run or unrelated_run(sample, sample.predicted - contribution):
            return None
        times, (first, last) = self.rows.times, sample.times[run][[0, -1]]
        run = slice(times.searchsorted(first), times.searchsorted(last, "right"))
        is_harmful = self.reference.mae_test(self.rows[run]).ratio > thresholds.HARD_LIMIT_RATIO
        return self.rows.fault(self.column.name, "unrelated", run) if is_harmful else None

    def _suspicions(self) -> Iterator[Suspicion]:
        summary, values = self.summary, self.rows.column(self.column.name)
        yield from self._blanks(values)
        if summary.kind == "category" and self.column.name != self.reference.subject:
            yield from self._renamed_labels(values)
        elif summary.kind == "number" and not summary.is_clock and summary.numbers.any():
            numbers = values.to_numpy()
            yield from self._repeated_value(numbers)
            yield from self._rescaled(numbers)
            is_impossible = self._is_outside(numbers, widths=thresholds.IMPOSSIBLE_LEVEL_RATIO)
            if cluster := Cluster.spanning(self.rows, is_impossible):  # One would spoil a fit.
                yield self._suspect("outliers", cluster, "certain")

    def _blanks(self, values: pd.Series) -> Iterator[Suspicion]:
        """Scan for blanks. A small outage that has ended is no fault, as nobody can fill it now."""
        usual_share = self.summary.shares[BLANK]
        cluster = scan(self.rows, values.isna().to_numpy(), self._base_rate(usual_share))
        if cluster and cluster.is_widespread:
            has_ended = self.rows.batch.has_clock and not cluster.is_ongoing
            is_small = len(cluster.cells) < thresholds.MAX_PAST_OUTAGE_SHARE * len(self.rows)
            if not (has_ended and is_small):
                yield self._suspect("blanks", cluster, "likely" if usual_share else "certain")

    def _renamed_labels(self, values: pd.Series) -> Iterator[Suspicion]:
        """Scan for new labels that have taken the place of known ones, as a new shop's does not."""
        summary = self.summary
        base = self._base_rate(max(summary.shares[BEYOND], 1 / self.reference.profile.rows))
        cluster = scan(self.rows, summary.bins(values, self.column.labels) == BEYOND, base)
        if not (cluster and cluster.is_widespread):
            return
        known = pd.Series(summary.shares[FIRST_REGULAR:-1], summary.labels)
        gone = known[~known.index.isin(values.iloc[cluster.run].unique())]
        if cluster.share < 1 / 2:  # A short run lacks a rare label by chance.
            expected_rows = gone * len(cluster.marks)
            gone = gone[expected_rows >= thresholds.MIN_FAULT_CELLS]
        if gone.sum() > min(cluster.share, known.sum()) / 2:  # They make up most of the new ones.
            new = list(common_labels(values.iloc[cluster.cells]).index[: len(gone)])
            yield self._suspect("labels", cluster, "likely", labels=new, replaced=list(gone.index))

    def _repeated_value(self, numbers: np.ndarray) -> Iterator[Suspicion]:
        """Scan for one value in too many rows: a sentinel such as -999, 0, or a stuck reading."""
        summary = self.summary

        def base_rate_of(value: float) -> BaseRate:
            """No value can have been commoner than its whole bin."""
            cell = pd.Series([value])
            is_in_range = not summary.is_out_of_range(cell)[0]
            return self._base_rate(summary.shares[summary.bins(cell)[0]] if is_in_range else 0)

        if not (repeated := repeated_value(self.rows, numbers, base_rate_of)):
            return
        value, cluster = repeated
        if value != 0 and self._is_far(np.array(value)):
            yield self._suspect("outliers", cluster, "certain", value=value)
        elif not cluster.is_widespread:
            return
        elif value == 0:
            was_rare = base_rate_of(0).share < thresholds.SEASONAL_ZERO_SHARE
            yield self._suspect("zeros", cluster, "likely" if was_rare else "possible", value=0)
        elif summary.bins(pd.Series([value]))[0] == BELOW and not summary.is_code:
            yield self._suspect("outliers", cluster, "likely", value=value)
        else:  # A batch may well be of one month or one year, and a price may hold for weeks.
            longest_run = summary.longest_run or math.inf
            is_long = len(cluster.cells) > thresholds.STUCK_RUN_RATIO * longest_run
            is_stuck = is_long and cluster.share > 1 / 2 and not summary.is_code
            certainty: Certainty = "likely" if is_stuck else "possible"
            yield self._suspect("constant", cluster, certainty, value=value)

    def _rescaled(self, numbers: np.ndarray) -> Iterator[Suspicion]:
        """Scan for values in another unit. The factor is a ratio of geometric means."""
        summary, has_logarithm = self.summary, np.abs(numbers) > 0
        rows, numbers = self.rows[has_logarithm], numbers[has_logarithm]
        quantiles, median = (
            np.abs(summary.numbers[summary.numbers != 0]),
            summary.median_and_spread[0],
        )
        marks = exceedances(quantiles, np.full(len(quantiles), median))
        # Half a quantile's share of the training rows lies beyond the outermost.
        rates = {ratio: max(marked.mean(), 0.5 / len(quantiles)) for ratio, marked in marks.items()}
        medians = np.full(len(numbers), median)
        for run in rescaled_runs(rows, np.abs(numbers), medians, rates, self._base_rate(0)):
            cluster, odd = run.cluster, numbers[run.cluster.cells]
            factor = math.exp(np.log(np.abs(odd)).mean() - np.log(quantiles).mean())
            are_far = np.mean(self._is_far(odd)) > 1 / 2
            # Values within reach of training's range show a unit only if a whole run has it.
            is_visible = are_far or (cluster.share == 1 and cluster.is_widespread)
            is_large = reaches_ratio(factor, thresholds.MIN_LEVEL_RATIO)
            if not (is_visible and is_large and len(odd) >= thresholds.MIN_FAULT_CELLS):
                continue
            keeps_shape = self._keeps_shape(odd)
            is_impossible = reaches_ratio(factor, thresholds.IMPOSSIBLE_LEVEL_RATIO)
            certainty: Certainty = "possible"
            if is_impossible and (are_far or keeps_shape):
                certainty = "certain"
            elif are_far or (keeps_shape and not run.may_be_seasonal):
                certainty = "likely"
            yield self._suspect("unit", cluster, certainty, factor=factor)

    def _keeps_shape(self, numbers: np.ndarray) -> bool:
        """Return whether the spread has changed by about the factor that the median has.

        A change of unit multiplies both alike, which ordinary drift seldom does.
        """
        old, new = self.summary.median_and_spread, median_and_spread(numbers)
        if self.summary.is_code or min(*old, *new) <= 0:
            return False
        median_change, spread_change = np.log(new) - np.log(old)
        return bool(abs(spread_change - median_change) < abs(median_change) / 2)

    def _is_outside(self, numbers: np.ndarray, widths: float) -> np.ndarray:
        """Mark the numbers that lie outside training's range by so many times its width."""
        low, high = self.summary.low, self.summary.high
        width = MAX_CODE_VALUES if self.summary.is_code else high - low  # A code may gain values.
        return np.asarray((numbers < low - widths * width) | (numbers > high + widths * width))

    def _is_far(self, numbers: np.ndarray) -> np.ndarray:
        """Mark the numbers a whole width outside the range, or a tiny fraction of its lower end."""
        # A column that wanders in time, as a temperature does, may come near zero.
        avoids_zero = self.summary.low > 0 and not self.summary.dependence.design_effects
        is_tiny = avoids_zero & (numbers < self.summary.low / thresholds.IMPOSSIBLE_LEVEL_RATIO)
        return np.asarray(self._is_outside(numbers, widths=1) | is_tiny)

    def _is_confirmed(self, suspicion: Suspicion) -> bool:
        """Return whether the odd cells can harm a model, and the true values do not clear them."""
        fault, certainty, scored = suspicion.fault, suspicion.certainty, suspicion.rows.scored
        lacks_true_values = len(scored) < min(len(suspicion.rows), thresholds.MIN_SETTLING_ROWS)
        if certainty == "certain" or lacks_true_values:
            return certainty != "possible" and self._is_influential(_sample(suspicion.rows))
        rows = _sample(scored)
        if self.reference.mae_test(rows).ratio <= thresholds.LARGE_ERROR_RATIO:
            return False
        if fault.kind in ("blanks", "labels") or not self.reference.predict:  # It cannot be undone.
            return certainty == "likely" and self._is_influential(rows)
        return self._undoing_helps(suspicion, rows)

    def _undoing_helps(self, suspicion: Suspicion, rows: Timeline) -> bool:
        """Compare the MAE as it is with that after the factor is undone, or the median imputed."""
        factor, as_given = suspicion.fault.factor, self.reference.mae_test(rows)
        values = rows.column(self.column.name) / factor if factor else self._medians(rows)
        undone = self.reference.mae_test(rows, self._predict(rows, values)).ratio
        if suspicion.certainty == "possible":
            # A change in the target's level is the simpler explanation, if that fits as well.
            level = rows.actual.sum() / (rows.predicted.sum() or 1)
            recalibrated = self.reference.mae_test(rows, level * rows.predicted).ratio
            helps_much = as_given.ratio > thresholds.HARD_LIMIT_RATIO * max(undone, 1)
            return helps_much and undone < recalibrated and as_given.is_significant()
        if factor:
            return as_given.ratio > thresholds.LARGE_ERROR_RATIO * undone
        # A real value would predict better than the median. One stuck near it does about as well.
        is_no_worse = undone < thresholds.MAX_IMPUTED_ERROR_RATIO * as_given.ratio
        return is_no_worse and self._is_influential(rows)

    def _is_influential(self, rows: Timeline) -> bool:
        """Return whether the input explains the target, or its odd cells move the predictions."""
        summary = self.summary
        if summary.target_r2 > thresholds.IMPORTANT_INPUT_R2 or not self.reference.predict:
            return True
        usual = summary.column(summary.points).sample(len(rows), replace=True, random_state=0)
        predicted = self._predict(rows, rows.column(self.column.name))
        effect = np.abs(self._predict(rows, usual) - predicted).mean()
        rounding = thresholds.FLOAT_TOLERANCE * np.abs(predicted).mean()
        min_effect = thresholds.MIN_INPUT_EFFECT * self.reference.promise.size
        return bool(effect > max(min_effect, rounding))

    def _medians(self, rows: Timeline) -> pd.Series:
        return pd.Series(np.median(self.summary.numbers), range(len(rows)))

    def _predict(self, rows: Timeline, values: pd.Series) -> np.ndarray:
        """Predict these rows with other values in this column."""
        assert self.reference.predict
        table = rows.batch.rows.iloc[rows.order].assign(**{self.column.name: values.array})
        return np.asarray(self.reference.predict(table)["prediction"])

    def _base_rate(self, share: float) -> BaseRate:
        profile, tests = self.reference.profile, len(self.reference.features)
        return BaseRate(share, profile.rows, self.summary.dependence, profile.group_size, tests)

    def _suspect(
        self, kind: FaultKind, cluster: Cluster, certainty: Certainty, **fields: Any
    ) -> Suspicion:
        fault = cluster.fault(self.column.name, kind, **fields)
        return Suspicion(fault, certainty, cluster.marked_rows)


def _sample(rows: Timeline) -> Timeline:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), MAX_EFFECT_ROWS)).astype(int)]
