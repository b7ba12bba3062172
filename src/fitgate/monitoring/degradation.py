"""Whether new errors are larger than the promised ones, by more than chance and a margin."""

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
# A few rows decide these, so each has a wider doubt, and MAE gives a second opinion. The largest
# error even grows with the number of rows.
_LED_BY_FEW = {"mse": 1, "rmse": 1, "max_error": math.inf}

Health = Literal["fine", "degraded", "unknown"]


@dataclass(frozen=True)
class Errors:
    """True values, and predictions that were made without them."""

    actual: Actuals
    predicted: np.ndarray
    dependence: Dependence = Dependence()  # noqa: RUF009
    group_size: float = 1
    repeats: float = 1  # How often each true value was predicted, as from several origins.
    # Where the rows are made up from summaries, the true rows' scores by metric.
    recorded: Mapping[str, float | None] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.actual)

    def __getitem__(self, rows: np.ndarray) -> "Errors":
        return replace(self, actual=self.actual[rows], predicted=self.predicted[rows], recorded={})

    @property
    def effective_size(self) -> float:
        return self.dependence.effective_size(len(self), self.group_size) / self.repeats

    def score(self, metric: Metric) -> float | None:
        if metric.name in self.recorded:
            return self.recorded[metric.name]
        return metric(self.actual, self.predicted)

    def interval(self, metric: Metric) -> Interval | None:
        if (score := self.score(metric)) is None or len(self) < LEAST_ROWS:
            return None
        found = self._bootstrap.interval(
            score, [self[rows].score(metric) for rows in self._bootstrap.samples]
        )
        return found and (max(found[0], metric.limits[0]), min(found[1], metric.limits[1]))

    def forgiven(self, share: float) -> "Errors":
        """As they would be, were they not this share larger."""
        actual = self.actual.values
        return replace(self, predicted=actual + (self.predicted - actual) / (1 + share))

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        plain = Bootstrap.draw(np.arange(len(self)), 200, 5000)
        return replace(plain, stretch=plain.stretch * math.sqrt(len(self) / self.effective_size))


def judge(metric: Metric, metrics: dict[str, Metric], then: Errors, now: Errors) -> Health:
    """`metric` must be defined on both."""
    if len(now) < LEAST_ROWS:
        return "unknown"
    # R² also falls when the targets merely vary less, which is no fault of the model.
    metric = metrics["rmse"] if metric.name == "r2" else metric
    tests = [(metric, LEVEL, _LED_BY_FEW.get(metric.name, DOUBT))]
    tests += [(metrics["mae"], SECOND_LEVEL, DOUBT)] * (metric.name in _LED_BY_FEW)
    if not _is_worse(metric, then, now, MARGIN):
        return "fine"
    lenient = now.forgiven(MARGIN)
    for by, level, _ in tests:
        if _outruns_dependence(by, then, lenient) and _outruns_chance(by, then, lenient, level):
            return "degraded"
    return "unknown" if any(_is_worse(by, then, now, doubt) for by, _, doubt in tests) else "fine"


def _outruns_chance(metric: Metric, then: Errors, now: Errors, level: float) -> bool:
    """A permutation test: whether the same rows, dealt anew, seldom make `now` look as bad.

    It holds whatever the tails of the errors. Only the smaller side is dealt: it settles the other.
    """
    small, sign = (now, metric.sign) if len(now) <= len(then) else (then, -metric.sign)
    if (seen := metric(small.actual, small.predicted)) is None:
        return False
    pool, random = _pooled(then, now), np.random.default_rng(0)
    deals, as_bad = int(np.clip(10**7 // len(small), 200, 400)), 1  # The true deal is one of them.
    for _ in range(deals - 1):
        score = pool[random.choice(len(pool), len(small), False, shuffle=False)].score(metric)
        as_bad += score is None or sign * (score - seen) >= 0
        if as_bad > level * deals:
            return False
    return True


def _outruns_dependence(metric: Metric, then: Errors, now: Errors) -> bool:
    """Whether the gap is wider than a bad run or a few hard groups would make it.

    The promise's interval says how far scores stray. A mean of few errors is skewed, and its cube
    root is not (Wilson and Hilferty).
    """
    if then.effective_size + now.effective_size == len(then) + len(now) or not (
        interval := then.interval(metric)
    ):
        return True
    low, high, old, new = np.cbrt([*interval, then.score(metric) or 0, now.score(metric) or 0])
    reach = (high - low) / 2 * math.sqrt(1 + then.effective_size / now.effective_size)
    return bool(metric.sign * (new - old) > reach)


def _is_worse(metric: Metric, then: Errors, now: Errors, by: float) -> bool:
    # A perfect model's errors are rounding, which grows with the numbers.
    rounding = 1e-9 * np.abs(now.actual.values).max()
    if np.abs(now.predicted - now.actual.values).max() <= rounding:
        return False
    old, new = then.score(metric), now.forgiven(by).score(metric)
    return old is not None and new is not None and metric.sign * (new - old) > 0


def _pooled(*sides: Errors) -> Errors:
    def joined(parts: list[np.ndarray | None]) -> np.ndarray | None:
        return None if any(part is None for part in parts) else np.concatenate(parts)  # type: ignore[arg-type]

    ys = [side.actual for side in sides]
    # Weights compare rows within one table; another may count in other units.
    weights = [None if y.weights is None else y.weights / y.weights.mean() for y in ys]
    values = np.concatenate([y.values for y in ys])
    actual = Actuals(values, joined(weights), joined([y.scales for y in ys]))
    return Errors(actual, np.concatenate([side.predicted for side in sides]))
