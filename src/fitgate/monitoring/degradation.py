"""A one-sided F test of whether a model's new errors are larger than its held-out ones.

The one test, `RatioTest`, serves for all new rows, a period, a segment, a series and the intervals.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import fdtrc, fdtri, gammaincinv

from fitgate.config import Cost
from fitgate.evaluation.metric import Actuals, Metric
from fitgate.evaluation.metrics import metric_table
from fitgate.evaluation.uncertainty import ALPHA, Bootstrap, Interval
from fitgate.monitoring.dependence import Dependence
from fitgate.monitoring.thresholds import (
    DEGRADATION_ALPHA,
    FLOAT_TOLERANCE,
    HARD_LIMIT_RATIO,
    HARD_LIMIT_ROWS,
    LARGE_ERROR_RATIO,
    MIN_TEST_ROWS,
    TOLERATED_ERROR_RATIO,
)

JACKKNIFE_GROUPS, MAX_RESAMPLED_ROWS = 40, 5000  # These bound the time.
ROW_MULTIPLES = (1.5, 2, 3, 5, 10, 20, 50, 100)  # Of a batch: the sizes that a user is asked for.
MAE = metric_table(Cost())["mae"]

Health = Literal["fine", "degraded", "unknown"]


@dataclass(frozen=True)
class ErrorRecord:
    """The mean, count and dispersion of some losses, as the F test needs them.

    A mean of n losses is about gamma distributed with shape n / CV², so the ratio of two means has
    about an F distribution with 2n / CV² degrees of freedom on each side. A sample often misses a
    heavy tail, so both sides take the larger coefficient of variation (CV).
    """

    size: float  # As `Metric.error_size` gives it: the MAE itself, or the root of an MSE.
    rows: float  # The effective sample size.
    variation: float  # The CV² of one row's loss.

    def p_value(self, other: "ErrorRecord", ratio: float, power: float = 1) -> float:
        """Return the one-sided p-value of this `ratio` of our size to the `other`'s.

        `power` turns a size into a mean loss, as 2 does an RMSE.
        """
        return float(fdtrc(*self._degrees_of_freedom(other), np.power(ratio, power)))

    def margin_of_error(
        self, other: "ErrorRecord", alpha: float = ALPHA, power: float = 1
    ) -> float:
        """Return the relative difference in size that a two-sided test just accepts as chance."""
        return float(fdtri(*self._degrees_of_freedom(other), 1 - alpha / 2) ** (1 / power) - 1)

    def _degrees_of_freedom(self, other: "ErrorRecord") -> tuple[float, float]:
        variation = max(self.variation, other.variation, FLOAT_TOLERANCE)
        return 2 * self.rows / variation, 2 * other.rows / variation


@dataclass(frozen=True)
class Errors:
    """True values and out-of-sample predictions of them, with how dependent the rows are."""

    actual: Actuals
    predicted: np.ndarray
    dependence: Dependence = Dependence()  # noqa: RUF009
    group_size: float = 1
    repeats: float = 1  # How often each true value was predicted, as from several origins.
    # The exact scores by metric, where the rows are synthetic ones rebuilt from summaries.
    recorded: Mapping[str, float | None] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.actual)

    def __getitem__(self, rows: np.ndarray) -> "Errors":
        return replace(self, actual=self.actual[rows], predicted=self.predicted[rows], recorded={})

    @property
    def absolute(self) -> np.ndarray:
        return np.asarray(np.abs(self.predicted - self.actual.values))

    @property
    def effective_size(self) -> float:
        """The number of independent rows that would give a mean as precise as these do."""
        return self.dependence.effective_size(len(self), self.group_size) / self.repeats

    def score(self, metric: Metric) -> float | None:
        if metric.name in self.recorded:
            return self.recorded[metric.name]
        return metric(self.actual, self.predicted)

    def interval(self, metric: Metric) -> Interval | None:
        """Return a 95% bootstrap interval of the score, widened by the design effect."""
        score = self.score(metric)
        if score is None or len(self) < MIN_TEST_ROWS:
            return None
        resampled = [self[rows].score(metric) for rows in self._bootstrap.samples]
        ends = self._bootstrap.interval(score, resampled)
        return ends and (max(ends[0], metric.limits[0]), min(ends[1], metric.limits[1]))

    def size(self, metric: Metric) -> float:
        """Return `Metric.error_size`, or 0 where the metric is undefined."""
        score = self.score(metric)
        return 0 if score is None else metric.error_size(score, self.actual)

    def variation(self, metric: Metric) -> float:
        """Estimate the squared coefficient of variation of one row's loss, by a grouped jackknife.

        A jackknife also serves a metric that has no loss for each row, such as a median. The result
        is about 0.57 for the MAE of normal errors, and far more for heavy tails.
        """
        sample = self[np.arange(0, len(self), 1 + len(self) // MAX_RESAMPLED_ROWS)]
        count = min(len(sample), JACKKNIFE_GROUPS)
        if count < 2:
            return 0
        groups = np.random.default_rng(0).permutation(len(sample)) % count
        sizes = np.array([sample[groups != left_out].size(metric) for left_out in range(count)])
        sizes = sizes / (sizes.max() or 1)  # So that their power cannot overflow.
        mean_losses = sizes**metric.pooling_power
        variance_of_row = len(sample) * (count - 1) * mean_losses.var()
        return float(variance_of_row / (mean_losses.mean() ** 2 or 1))

    def record(self, metric: Metric) -> ErrorRecord:
        return ErrorRecord(self.size(metric), self.effective_size, self.variation(metric))

    def winsorised(self) -> "Errors":
        """Return these errors with the largest cut to the size of the second largest."""
        sizes, actual = self.absolute, self.actual.values
        cap = np.partition(sizes, -2)[-2] if len(self) > 1 else 0
        capped = actual + np.sign(self.predicted - actual) * cap
        return replace(self, predicted=np.where(sizes > cap, capped, self.predicted), recorded={})

    def unweighted(self) -> "Errors":
        return replace(self, actual=replace(self.actual, weights=None), recorded={})

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        plain = Bootstrap.draw(np.arange(len(self)), MAX_RESAMPLED_ROWS)
        design_effect = len(self) / self.effective_size
        return replace(plain, scale=plain.scale * math.sqrt(design_effect))


@dataclass(frozen=True)
class RatioTest:
    """The F test of some new `errors` against those `expected`, by one metric.

    The largest new error is winsorised for the test, so that no result rests on one row.
    """

    metric: Metric
    errors: Errors
    expected: ErrorRecord

    @cached_property
    def ratio(self) -> float:
        """The size of the new errors divided by the expected size."""
        return self._ratio_of(self.errors)

    def is_significant(self, alpha: float = DEGRADATION_ALPHA) -> bool:
        """Return whether the ratio is significantly above the tolerated one."""
        return self.ratio > TOLERATED_ERROR_RATIO and self._p_value(TOLERATED_ERROR_RATIO) < alpha

    @property
    def exceeds_hard_limit(self) -> bool:
        """Whether the ratio is so large, on so many rows, that it needs no p-value."""
        if self._informative_rows < HARD_LIMIT_ROWS or self.ratio < HARD_LIMIT_RATIO:
            return False
        # A metric that one row can decide is not winsorised: `is_degraded` checks it against MAE.
        return self.metric.outlier_sensitive or self._winsorised.size >= HARD_LIMIT_RATIO

    @property
    def is_inconclusive(self) -> bool:
        """Whether the ratio is large, on too few rows to show that it is under the hard limit."""
        if self._informative_rows >= HARD_LIMIT_ROWS or self.ratio <= LARGE_ERROR_RATIO:
            return False
        p_under_limit = 1 - self._p_value(HARD_LIMIT_RATIO)
        return p_under_limit > ALPHA

    @property
    def rows_to_settle(self) -> int | None:
        """About how many rows would prove a ratio of this size; None if no number would."""
        errors, informative = self.errors, self._informative_rows
        for multiple in ROW_MULTIPLES:
            would_be_enough = informative < HARD_LIMIT_ROWS <= multiple * informative
            if would_be_enough and self.ratio >= HARD_LIMIT_RATIO:
                return math.ceil(HARD_LIMIT_ROWS * len(errors) / informative)
            rows = math.ceil(multiple * len(errors))
            effective_size = errors.dependence.effective_size(rows, errors.group_size)
            if self._p_value(TOLERATED_ERROR_RATIO, effective_size) < DEGRADATION_ALPHA:
                return rows
        return None

    @property
    def interval(self) -> Interval | None:
        """A 95% interval of the new score, from the gamma distribution of a mean loss."""
        metric, actual = self.metric, self.errors.actual
        score = self.errors.score(metric)
        if score is None or len(actual) < 2:
            return None
        variation = max(self.expected.variation, self._winsorised.variation, FLOAT_TOLERANCE)
        shape = self.errors.effective_size / variation
        quantiles = gammaincinv(shape, [1 - ALPHA / 2, ALPHA / 2]).clip(min=FLOAT_TOLERANCE)
        loss_factors = shape / quantiles
        score_factors = loss_factors ** ((2 if metric.squared else 1) / metric.pooling_power)
        perfect = metric(actual, actual.values) or 0
        low, high = np.sort(perfect + (score - perfect) * score_factors).clip(*metric.limits)
        return float(low), float(high)

    def _p_value(self, null_ratio: float, effective_size: float | None = None) -> float:
        """Return the p-value of these errors, were they truly `null_ratio` times those expected."""
        new = replace(self._winsorised, rows=effective_size or self.errors.effective_size)
        return new.p_value(self.expected, new.size / null_ratio, self.metric.pooling_power)

    @cached_property
    def _informative_rows(self) -> int:
        """The number of rows, or fewer where they hold few of a rare outcome."""
        return self.errors.actual.target_kind.effective_rows(self.errors.actual.values)

    @cached_property
    def _winsorised(self) -> ErrorRecord:
        """The winsorised errors, with their size as a ratio to the expected one."""
        errors = self.errors.winsorised()
        variation = errors.variation(self.metric)
        return ErrorRecord(self._ratio_of(errors), errors.effective_size, variation)

    def _ratio_of(self, errors: Errors) -> float:
        is_exact = errors.absolute.max() <= FLOAT_TOLERANCE * np.abs(errors.actual.values).max()
        size = 0 if is_exact else errors.size(self.metric)
        return size / max(self.expected.size, FLOAT_TOLERANCE * size) if size else 0


def is_degraded(tests: Sequence[RatioTest], alpha: float = DEGRADATION_ALPHA) -> bool:
    """Return whether any metric is past the hard limit, or significant at Bonferroni's level.

    With heavy tails, a few rows put an unchanged RMSE over the hard limit in one simulation of
    seven. So that counts only if the ratio is large by every metric.
    """
    all_are_large = all(test.ratio > LARGE_ERROR_RATIO for test in tests)
    if all_are_large and any(test.exceeds_hard_limit for test in tests):
        return True
    return any(test.is_significant(alpha / len(tests)) for test in tests)


def judge(tests: Sequence[RatioTest]) -> Health:
    """Return the verdict on some rows. The first test is by the metric that the user chose.

    Any other is by a more robust metric, which can prove a rise that the first only suggests.
    """
    if len(tests[0].errors) < MIN_TEST_ROWS:
        return "unknown"
    if tests[0].ratio <= TOLERATED_ERROR_RATIO:
        return "fine"
    if is_degraded(tests):
        return "degraded"
    is_in_doubt = any(test.exceeds_hard_limit or test.is_inconclusive for test in tests)
    return "unknown" if is_in_doubt else "fine"
