"""Held-out errors by period, and how one model's periods compare with another's.

A period is a stretch of time or, in a table that is not split by time, a stretch of the file.
Summaries by period let a later model be compared with this one on the same rows without
keeping any row.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from fitgate.judging.margins import SQUARED
from fitgate.judging.metrics import Actuals, Metric
from fitgate.runtime.privacy import MIN_ROWS
from fitgate.runtime.records import Record

MOST_PERIODS = 40
ROWS_PER_PERIOD = 10  # At least, where the table has that many.
# Chance excuses no more than this, so that a few wild periods cannot hide a far worse model.
MOST_CHANCE = 0.25


class Period(Record):
    """A summary of the held-out rows whose position is from `first` to `last`."""

    first: float
    last: float
    rows: int
    mean: float  # Of the target.
    deviation: float  # The target's mean absolute deviation from that.
    errors: dict[str, float | None]  # By metric, as `error_size` gives them.


@dataclass(frozen=True)
class HeldOut:
    """Rows in order of position, with predictions by fits that had not seen them."""

    positions: np.ndarray
    actual: Actuals
    predicted: np.ndarray

    @classmethod
    def of(cls, positions: np.ndarray, actual: Actuals, predicted: np.ndarray) -> Self:
        """Sort the rows, and leave out those whose prediction is NaN."""
        rows = np.flatnonzero(~np.isnan(predicted))
        rows = rows[np.argsort(positions[rows], kind="stable")]
        return cls(positions[rows], actual[rows], predicted[rows])

    def periods(self, metrics: Sequence[Metric], most: int = MOST_PERIODS) -> list[Period]:
        """Cut the rows into periods of about equal size. Rows of one position stay together."""
        total = len(self.positions)
        size = max(ROWS_PER_PERIOD, total // most)
        starts = [0]
        while True:
            last = self.positions[min(starts[-1] + size, total) - 1]
            start = int(np.searchsorted(self.positions, last, "right"))
            if total - start < size / 2:
                break
            starts.append(start)
        ends = [*starts[1:], total]
        found = (self._summary(slice(a, b), metrics) for a, b in zip(starts, ends, strict=True))
        return [period for period in found if period]

    def during(self, period: Period, metrics: Sequence[Metric]) -> Period | None:
        """Summarise the rows within another model's period; None if they are under half as many."""
        start = int(np.searchsorted(self.positions, period.first))
        end = int(np.searchsorted(self.positions, period.last, "right"))
        return self._summary(slice(start, end), metrics) if end - start > period.rows / 2 else None

    def _summary(self, rows: slice, metrics: Sequence[Metric]) -> Period | None:
        actual, predicted, positions = self.actual[rows], self.predicted[rows], self.positions[rows]
        if len(actual) < MIN_ROWS:
            return None
        mean = actual.values.mean()
        return Period(
            first=positions[0],
            last=positions[-1],
            rows=len(actual),
            mean=mean,
            deviation=np.abs(actual.values - mean).mean(),
            errors={metric.name: error_size(metric, actual, predicted) for metric in metrics},
        )


def error_size(metric: Metric, actual: Actuals, predicted: np.ndarray) -> float | None:
    """Return how far a score is from a perfect one, on a scale that doubles when the errors do."""
    if (score := metric(actual, predicted)) is None:
        return None
    distance = abs(score - (metric(actual, actual.values) or 0))
    return math.sqrt(distance) if metric.name in SQUARED else distance


@dataclass(frozen=True)
class Ratio:
    """One series of figures over another, period by period."""

    ours: float  # These two are means over the periods.
    theirs: float
    value: float
    overall: float  # `ours` over `theirs`. Unlike `value`, it can be multiplied along a chain.
    chance: float  # The share by which `value` may be off, at 95% on one side.

    @classmethod
    def of(cls, ours: Sequence[float], theirs: Sequence[float], rounding: float = 0) -> Self:
        """Take the larger of the ratio of the means and the geometric mean of the ratios.

        The first finds a few very bad periods. The second finds a loss in most periods, which one
        wild row on both sides would hide from the first. Figures below `rounding` count as equal.
        """
        both = np.array([ours, theirs])
        # A period with next to no error must not dominate the geometric mean.
        logs = np.log(np.maximum(both, max(np.median(both) / 10, rounding, 1e-300)))
        differences = logs[0] - logs[1]
        means = np.maximum(both.mean(axis=1), max(rounding, 1e-300))
        overall = float(means[0] / means[1])
        value = max(overall, math.exp(differences.mean()))
        chance = MOST_CHANCE
        if (periods := len(differences)) > 1:
            standard_error = differences.std(ddof=1) / math.sqrt(periods)
            chance = min(chance, math.expm1(min(1, stdtrit(periods - 1, 0.975) * standard_error)))
        return cls(float(np.mean(ours)), float(np.mean(theirs)), value, overall, chance)
