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

from fitgate.evaluation.metric import Actuals, Metric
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
    """Return `Metric.error_size` for some predictions, or None where the metric is undefined."""
    score = metric(actual, predicted)
    return None if score is None else metric.error_size(score, actual)


@dataclass(frozen=True)
class Ratio:
    """One model's error over another's, each pooled over the same number of periods."""

    ours: float
    theirs: float
    value: float
    chance: float  # The share by which `value` may be off: half of its 95% interval.

    @classmethod
    def of(cls, metric: Metric, ours: Sequence[Period], theirs: Sequence[Period]) -> Self | None:
        """Compare the periods in which the metric is defined for both; None if there are none."""
        sides = (ours, theirs)
        errors = np.array([[p.errors.get(metric.name) for p in side] for side in sides], float)
        if not (defined := ~np.isnan(errors).any(axis=0)).any():
            return None
        errors, rows = (
            errors[:, defined],
            np.array([[p.rows for p in s] for s in sides])[:, defined],
        )
        # A perfect model's errors are rounding, which grows with the numbers.
        size = np.mean([abs(p.mean) + p.deviation for p in ours]) if metric.unit == "target" else 1
        rounding = max(1e-7 * float(size), 1e-300)

        def pooled(kept: np.ndarray) -> np.ndarray:
            return _pool(metric, errors[:, kept], rows[:, kept]).clip(min=rounding)

        periods = np.arange(errors.shape[1])
        if len(periods) > 2:
            # One wild row, which both miss, must not make them look equal.
            others = np.delete(periods, errors.min(axis=0).argmax())
            periods = others if (pooled(periods) > 2 * pooled(others)).all() else periods
        (own, other), chance = pooled(periods), MOST_CHANCE
        if (count := len(periods)) > 1:  # The jackknife: each period is left out in turn.
            logs = [np.diff(np.log(pooled(np.delete(periods, at)))) for at in range(count)]
            reach = stdtrit(count - 1, 0.975) * np.std(logs) * math.sqrt(count - 1)
            chance = min(chance, math.expm1(min(reach, 1)))
        return cls(float(own), float(other), float(own / other), chance)


def _pool(metric: Metric, errors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Combine each row of errors by period into the error over all those periods."""
    if metric.pooling_power == math.inf:
        return np.asarray(errors.max(axis=1))
    power = metric.pooling_power
    return np.asarray(np.average(errors**power, axis=1, weights=rows) ** (1 / power))
