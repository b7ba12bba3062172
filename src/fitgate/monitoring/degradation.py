"""The verdict: whether new errors are larger than the reference errors, beyond chance.

The reference errors are those that the model made on held-out rows before it shipped. How often
the verdict is right under these thresholds is measured by benchmarks/monitoring.py.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from fitgate.evaluation.metric import Actuals, Metric
from fitgate.evaluation.uncertainty import Bootstrap, Interval
from fitgate.monitoring.dependence import Dependence

LEAST_ROWS = 20  # Fewer give no verdict.
MARGIN = 0.05  # Errors this much larger are no reason to act, however many rows show it.
DOUBT = 0.25  # Errors this much larger are never called fine, however few rows show it.
LEVEL, SECOND_LEVEL = 0.025, 0.01


PERMUTATIONS = 400  # Enough to resolve a p-value of SECOND_LEVEL.
ROUNDING = 1e-9  # Of a value. A smaller difference is floating-point noise.

Health = Literal["fine", "degraded", "unknown"]


@dataclass(frozen=True)
class Errors:
    """True values and held-out predictions of them, with how independent the rows are.

    Attributes
    ----------
    dependence, group_size
        How alike the errors of neighbouring rows are, and how many rows a group has.
    repeats
        How often each true value was predicted, as a forecast is from several origins.
    recorded
        Exact scores by metric, where the rows are synthetic ones rebuilt from summaries.
    """

    actual: Actuals
    predicted: np.ndarray
    dependence: Dependence = Dependence()  # noqa: RUF009
    group_size: float = 1
    repeats: float = 1
    recorded: Mapping[str, float | None] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.actual)

    def __getitem__(self, rows: np.ndarray) -> "Errors":
        return replace(self, actual=self.actual[rows], predicted=self.predicted[rows], recorded={})

    @property
    def effective_size(self) -> float:
        """The number of independent rows that would give a mean as precise as these do."""
        return self.dependence.effective_size(len(self), self.group_size) / self.repeats

    def score(self, metric: Metric) -> float | None:
        if metric.name in self.recorded:
            return self.recorded[metric.name]
        return metric(self.actual, self.predicted)

    def interval(self, metric: Metric) -> Interval | None:
        """Return a 95% bootstrap interval of the score, widened for dependent rows."""
        score = self.score(metric)
        if score is None or len(self) < LEAST_ROWS:
            return None
        resampled = [self[rows].score(metric) for rows in self._bootstrap.samples]
        found = self._bootstrap.interval(score, resampled)
        return found and (max(found[0], metric.limits[0]), min(found[1], metric.limits[1]))

    def without_rise(self, rise: float) -> "Errors":
        """Scale the errors down by a tolerated rise, so that a test finds only a rise beyond it."""
        actual = self.actual.values
        return replace(self, predicted=actual + (self.predicted - actual) / (1 + rise))

    def unweighted(self) -> "Errors":
        return replace(self, actual=replace(self.actual, weights=None), recorded={})

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        plain = Bootstrap.draw(np.arange(len(self)), 200, 5000)
        return replace(plain, stretch=plain.stretch * math.sqrt(len(self) / self.effective_size))


def judge(metric: Metric, metrics: dict[str, Metric], then: Errors, now: Errors) -> Health:
    """Return the verdict on the errors `now`, against the reference errors `then`.

    They are degraded if they exceed the reference by more than MARGIN, and neither chance nor the
    dependence between rows explains that. A rise that is large but unproven is "unknown".
    `metric` must be defined on both sides.
    """
    if len(now) < LEAST_ROWS:
        return "unknown"
    # R² also falls when the targets merely vary less, which is no fault of the model.
    metric = metrics["rmse"] if metric.name == "r2" else metric
    tests = [(metric, LEVEL, DOUBT)]
    if metric.outlier_led:  # It gets a wider doubt. A maximum even grows with the number of rows.
        doubt = math.inf if metric.pooling_power == math.inf else 1
        tests = [(metric, LEVEL, doubt), (metrics["mae"], SECOND_LEVEL, DOUBT)]
    if not _is_worse(metric, then, now, MARGIN):
        return "fine"
    excess = now.without_rise(MARGIN)
    for by, level, _ in tests:
        if _exceeds_dependence(by, then, excess) and _is_significant(by, then, excess, level):
            return "degraded"
    return "unknown" if any(_is_worse(by, then, now, doubt) for by, _, doubt in tests) else "fine"


def _is_significant(metric: Metric, then: Errors, now: Errors, level: float) -> bool:
    """Return whether `now` scores worse than `then` in a one-sided permutation test at `level`.

    The test holds whatever the tails of the errors. To be quick on a large table it draws only
    the smaller side from the pooled rows, which settles the other, and it stops once the p-value
    is sure to be above `level`.
    """
    smaller = min(now, then, key=len)
    sign = metric.sign if smaller is now else -metric.sign
    observed = metric(smaller.actual, smaller.predicted)
    if observed is None:
        return False
    pool = _pooled(then, now)
    random = np.random.default_rng(0)
    as_extreme = 1  # The observed split counts as one of the permutations.
    for _ in range(PERMUTATIONS - 1):
        rows = random.choice(len(pool), len(smaller), replace=False, shuffle=False)
        score = pool[rows].score(metric)
        as_extreme += score is None or sign * (score - observed) >= 0
        if as_extreme > level * PERMUTATIONS:
            return False
    return True


def _exceeds_dependence(metric: Metric, then: Errors, now: Errors) -> bool:
    """Return whether the rise is more than a bad stretch of time or a few hard groups would give.

    The permutation test takes rows to be independent, so this is a z-test on their effective
    sizes. It compares cube roots, since a mean of few errors is skewed and its cube root is
    nearly normal (Wilson and Hilferty).
    """
    is_independent = then.effective_size + now.effective_size == len(then) + len(now)
    if is_independent or not (interval := then.interval(metric)):
        return True
    low, high = np.cbrt(interval)
    rise = np.cbrt(now.score(metric) or 0) - np.cbrt(then.score(metric) or 0)
    # The half-width for the reference alone, widened to that for a difference of two scores.
    half_width = (high - low) / 2 * math.sqrt(1 + then.effective_size / now.effective_size)
    return bool(metric.sign * rise > half_width)


def _is_worse(metric: Metric, then: Errors, now: Errors, by: float) -> bool:
    """Return whether `now` scores worse than `then` would with errors larger by the share `by`."""
    # A perfect model's errors are rounding, which grows with the numbers.
    rounding = ROUNDING * np.abs(now.actual.values).max()
    if np.abs(now.predicted - now.actual.values).max() <= rounding:
        return False
    old, new = then.score(metric), now.without_rise(by).score(metric)
    return old is not None and new is not None and metric.sign * (new - old) > 0


def _pooled(then: Errors, now: Errors) -> Errors:
    """Return the rows of both sides as one sample, with weights and scales if both have them."""
    old, new = then.actual, now.actual
    weights = scales = None
    if old.weights is not None and new.weights is not None:
        # Weights compare rows within one table; another may count in other units.
        weights = np.append(old.weights / old.weights.mean(), new.weights / new.weights.mean())
    if old.scales is not None and new.scales is not None:
        scales = np.append(old.scales, new.scales)
    actual = Actuals(np.append(old.values, new.values), weights, scales)
    return Errors(actual, np.append(then.predicted, now.predicted))
