"""Whether new errors are larger than the reference errors, beyond chance.

The reference errors are those that the model made on held-out rows before it shipped. One
comparison, `Rise`, serves for all the new rows, a period, a segment, a series and the intervals.
How often it is right under these thresholds is measured by benchmarks/monitoring.py.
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

LEAST_ROWS = 20  # Fewer give no verdict on the whole.
# These three are ratios of the new errors to the promised ones.
HARMLESS = 1.05  # No reason to act, however many rows show it.
LARGE = 1.25  # From here on, errors are nearer to HARD_LIMIT than to the promise.
HARD_LIMIT = 1.5  # On HARD_LIMIT_ROWS rows this is too high, even if a season explains it.
HARD_LIMIT_ROWS = 100  # On these, unchanged errors with heavy tails reach it in under 5% of trials.
# The chance of a false alarm from each question asked: of the whole, the intervals, the newest
# periods, the segments and the series. Together they stay under 5%.
LEVEL = 0.01

JACKKNIFE_GROUPS, JACKKNIFE_ROWS = 40, 5000  # These bound the time that a comparison takes.
ROUNDING = 1e-9  # Of a value. A smaller difference is floating-point noise.

MAE = metric_table(Cost())["mae"]

Health = Literal["fine", "degraded", "unknown"]


@dataclass(frozen=True)
class ErrorRecord:
    """The count, mean and variance of some losses: of all rows, a period, a segment or a series.

    A mean of losses is about gamma distributed, so the ratio of two is held to the F distribution,
    with degrees of freedom from the effective sample sizes and the losses' variation. For heavy
    tails, the larger variation of the two counts.

    Attributes
    ----------
    size
        As `Metric.error_size` gives it.
    rows
        The effective sample size behind it.
    variation
        As `Errors.variation` gives it.
    """

    size: float
    rows: float
    variation: float

    def p_value(self, other: "ErrorRecord", ratio: float, power: float = 1) -> float:
        """Return the chance that equal errors give this `ratio` of ours to theirs, or a larger.

        `power` turns a size into a mean loss, as 2 does an RMSE.
        """
        return float(fdtrc(*self._degrees(other), np.power(ratio, power)))

    def chance(self, other: "ErrorRecord", level: float = ALPHA, power: float = 1) -> float:
        """Return the share by which equal errors may differ, by the same test at `level`."""
        return float(fdtri(*self._degrees(other), 1 - level / 2) ** (1 / power) - 1)

    def _degrees(self, other: "ErrorRecord") -> np.ndarray:
        variation = max(self.variation, other.variation, ROUNDING)
        return np.array([2 * self.rows / variation, 2 * other.rows / variation])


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

    def size(self, metric: Metric) -> float:
        """Return `Metric.error_size`, or 0 where the metric is undefined."""
        score = self.score(metric)
        return 0 if score is None else metric.error_size(score, self.actual)

    def variation(self, metric: Metric) -> float:
        """Return the variance of one row's loss over the square of its mean.

        It is about 0.57 for the MAE of normal errors, and far more for heavy tails. A metric need
        not have a loss for each row, so this is a jackknife that leaves out a group at a time.
        """
        sample = self[np.arange(0, len(self), 1 + len(self) // JACKKNIFE_ROWS)]
        count = min(len(sample), JACKKNIFE_GROUPS)
        if count < 2:
            return 0
        groups = np.random.default_rng(0).permutation(len(sample)) % count
        sizes = np.array([sample[groups != group].size(metric) for group in range(count)])
        losses = (sizes / (sizes.max() or 1)) ** metric.pooling_power
        return float(len(sample) * (count - 1) * losses.var() / (losses.mean() ** 2 or 1))

    def record(self, metric: Metric) -> ErrorRecord:
        return ErrorRecord(self.size(metric), self.effective_size, self.variation(metric))

    def capped(self) -> "Errors":
        """Return these errors with the largest cut to the size of the next."""
        errors = self.predicted - self.actual.values
        sizes = np.abs(errors)
        cap = np.partition(sizes, -2)[-2] if len(self) > 1 else 0
        predicted = np.where(
            sizes > cap, self.actual.values + np.sign(errors) * cap, self.predicted
        )
        return replace(self, predicted=predicted, recorded={})

    def unweighted(self) -> "Errors":
        return replace(self, actual=replace(self.actual, weights=None), recorded={})

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        plain = Bootstrap.draw(np.arange(len(self)), 200, 5000)
        return replace(plain, stretch=plain.stretch * math.sqrt(len(self) / self.effective_size))


@dataclass(frozen=True)
class Rise:
    """The new errors `now` beside the expected ones, by a metric that is a mean over rows.

    No rise may rest on one row, so the test caps the largest error.
    """

    metric: Metric
    now: Errors
    expected: ErrorRecord

    @cached_property
    def ratio(self) -> float:
        """The size of the new errors over the expected size."""
        return self._ratio_of(self.now)

    @property
    def exceeds_hard_limit(self) -> bool:
        """Whether the rise is so large, on so many rows, that its cause makes no difference."""
        # Where one row can decide the metric, `is_too_high` asks a steadier one too.
        ratio = self.ratio if self.metric.outlier_led else self._capped_ratio
        return self._telling_rows >= HARD_LIMIT_ROWS and ratio >= HARD_LIMIT

    def is_significant(self, level: float = LEVEL) -> bool:
        """Whether the errors are over HARMLESS times those expected, beyond chance."""
        return self.ratio > HARMLESS and self._chance_above(HARMLESS) < level

    @property
    def is_doubtful(self) -> bool:
        """Whether the errors are well up, on too few rows to tell if by HARD_LIMIT."""
        is_few = self._telling_rows < HARD_LIMIT_ROWS
        return is_few and self.ratio > LARGE and 1 - self._chance_above(HARD_LIMIT) > ALPHA

    @property
    def rows_to_settle(self) -> int | None:
        """About how many rows would prove a rise of this size; None if no number would."""
        for times in (1.5, 2, 3, 5, 10, 20, 50, 100):
            rows = math.ceil(times * len(self.now))
            if (
                self._telling_rows < HARD_LIMIT_ROWS <= times * self._telling_rows
                and self.ratio >= HARD_LIMIT
            ):
                return math.ceil(HARD_LIMIT_ROWS * len(self.now) / self._telling_rows)
            effective = self.now.dependence.effective_size(rows, self.now.group_size)
            if self._chance_above(HARMLESS, effective) < LEVEL:
                return rows
        return None

    @property
    def interval(self) -> Interval | None:
        """A 95% interval of the new rows' score."""
        score = self.now.score(self.metric)
        if score is None or len(self.now) < 2:
            return None
        shape = self.now.effective_size / self._variation
        losses = shape / gammaincinv(shape, [1 - ALPHA / 2, ALPHA / 2]).clip(min=ROUNDING)
        factors = losses ** ((2 if self.metric.squared else 1) / self.metric.pooling_power)
        perfect = self.metric(self.now.actual, self.now.actual.values) or 0
        low, high = np.sort(perfect + (score - perfect) * factors).clip(*self.metric.limits)
        return float(low), float(high)

    def _chance_above(self, allowed: float, rows: float | None = None) -> float:
        """Return the chance of errors this large, were they truly `allowed` times the expected."""
        now = ErrorRecord(self._capped_ratio, rows or self.now.effective_size, self._variation)
        return now.p_value(self.expected, now.size / allowed, self.metric.pooling_power)

    @cached_property
    def _telling_rows(self) -> int:
        return self.now.actual.target_kind.effective_rows(self.now.actual.values)

    @cached_property
    def _capped(self) -> Errors:
        return self.now.capped()

    @cached_property
    def _capped_ratio(self) -> float:
        return self._ratio_of(self._capped)

    @cached_property
    def _variation(self) -> float:
        return max(self.expected.variation, self._capped.variation(self.metric), ROUNDING)

    def _ratio_of(self, errors: Errors) -> float:
        # A perfect model's errors are rounding, which grows with the numbers.
        rounding = ROUNDING * np.abs(errors.actual.values).max()
        if np.abs(errors.predicted - errors.actual.values).max() <= rounding:
            return 0
        size = errors.size(self.metric)
        return size / max(self.expected.size, ROUNDING * size) if size else 0


def is_too_high(rises: Sequence[Rise], level: float = LEVEL) -> bool:
    """Whether the errors are up beyond chance, or past the hard limit, by one of some metrics.

    With heavy tails, a few rows put an unchanged RMSE over HARD_LIMIT in one trial of seven. So
    that must show, as a LARGE rise, in each metric.
    """
    if any(rise.exceeds_hard_limit for rise in rises) and all(rise.ratio > LARGE for rise in rises):
        return True
    return any(rise.is_significant(level / len(rises)) for rise in rises)


def judge(rises: Sequence[Rise]) -> Health:
    """Return the verdict on some rows. The first rise is by the metric that the user chose.

    Any other is by a steadier metric, which can prove a rise that the first only suggests.
    """
    if len(rises[0].now) < LEAST_ROWS:
        return "unknown"
    if rises[0].ratio <= HARMLESS:
        return "fine"
    if is_too_high(rises):
        return "degraded"
    return (
        "unknown" if any(rise.exceeds_hard_limit or rise.is_doubtful for rise in rises) else "fine"
    )
