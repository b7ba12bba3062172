"""The ratio of the challenger's held-out error to the champion's, with its margin of error."""

import math
import sys
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fitgate.config import plain
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.disclosure import outlying_rows
from fitgate.evaluation.figures import figure
from fitgate.evaluation.memo import memoized
from fitgate.evaluation.metric import Metric
from fitgate.evaluation.precision import FLOAT32_EPSILON
from fitgate.evaluation.ranking import equivalence_margin
from fitgate.evaluation.uncertainty import Bootstrap
from fitgate.model.model import ForecastModel, Model, predict_unseen
from fitgate.monitoring.degradation import Errors
from fitgate.monitoring.profile import hash_series
from fitgate.monitoring.thresholds import MIN_LEVEL_RATIO, MIN_TEST_ROWS
from fitgate.promotion.challenger import Challenger, held_out_errors, pooled_errors
from fitgate.runtime.errors import count

# Both are shares of the champion's error.
SUPERIORITY_MARGIN = 0.01  # Two fits with the same settings differ by about this much.
MAX_MARGIN_OF_ERROR = 0.25  # A judgement, so that a few outliers cannot excuse a far worse model.
MAX_RESAMPLED_ROWS = 5000  # This bounds the time that the bootstrap takes.


@dataclass(frozen=True)
class ErrorRatio:
    """The error of the challenger and of the champion, as `Metric.error_size` gives it."""

    metric: Metric
    challenger: float
    champion: float
    margin_of_error: float  # Half the width of the ratio's 95% interval.
    basis: str  # How they were measured, as in "on 200 rows that it never saw".

    @property
    def increase(self) -> float:
        """The ratio less 1, so 0.1 if the challenger has 10% more error."""
        return self.challenger / self.champion - 1

    def is_worse(self, tolerance: float) -> bool:
        """Whether the increase exceeds both the user's tolerance and the margin of error."""
        return self.increase > max(tolerance, self.margin_of_error)

    @property
    def is_better(self) -> bool:
        return -self.increase > max(SUPERIORITY_MARGIN, self.margin_of_error)

    def describe(self, tolerance: float, *, must_be_better: bool) -> str:
        """Return the result and its figures as a clause."""
        if self.is_better or self.is_worse(tolerance):
            result = "clearly better" if self.is_better else "clearly worse"
        else:
            result = "not clearly better" if must_be_better else "not clearly worse"
        error_is_score = self.metric.direction == "lower" and not self.metric.squared
        label = self.metric.label if error_is_score else f"error by {self.metric.label}"
        show = self.metric.show if error_is_score else figure
        return (
            f"it is {result} than the champion {self.basis}: {label} {show(self.challenger)} "
            f"against {show(self.champion)} ({self.increase:+.1%}; the tolerance is "
            f"{100 * tolerance:g}% and chance {self.margin_of_error:.1%})"
        )


def error_ratio(
    challenger: Challenger, champion: Model, is_old: np.ndarray | None
) -> ErrorRatio | None:
    """Compare the two by the most precise method that applies, or return None if none does.

    `is_old` marks the rows of the table that the champion was trained on, if they are known.
    """
    if name := retrained_champion(challenger, champion):
        return paired_ratio(challenger, name)
    if not champion.card.terms:
        return _ratio_on_unseen_rows(challenger, champion)
    if champion.track_record and _kind_of_split(challenger.model) == _kind_of_split(champion):
        return _ratio_to_stored_error(challenger, champion, is_old)
    return None


def retrained_champion(challenger: Challenger, champion: Model) -> str | None:
    """Return the candidate that has the champion's settings and all of its inputs, if any."""
    comparison, card = challenger.comparison, champion.card
    schema, candidates = comparison.dataset.schema, comparison.index.candidates
    columns = {column.name for column in (*schema.features, schema.key) if column}
    if not {column.name for column in card.reading.features} <= columns:
        return None
    # An effort adapts each candidate's settings to the table's size, so there the name decides.
    is_same_effort = challenger.effort and challenger.effort == champion.lineage.effort
    if is_same_effort and card.candidate in comparison.fits:
        return card.candidate
    return next((name for name in comparison.fits if candidates[name].recipe == card.recipe), None)


def paired_ratio(challenger: Challenger, retrained: str) -> ErrorRatio | None:
    """Compare with the champion's candidate, retrained on the same folds, by a paired bootstrap."""
    comparison, metric = challenger.comparison, challenger.error_metric
    ours, theirs = (pooled_errors(comparison, name) for name in (challenger.name, retrained))
    if not (sizes := _error_sizes(metric, ours, theirs)):
        return None
    margin = _paired_margin(comparison, challenger.name, retrained, metric.name)
    rows = count(len(comparison.dataset.split.held_out()), "held-out row")
    return ErrorRatio(metric, *sizes, margin, f"as retrained today, on {rows}")


@memoized
def _paired_margin(comparison: Comparison, one: str, other: str, metric: str) -> float:
    """Return two candidates' margin of error, estimated from a sample if the table is large."""
    sample = comparison.sample
    blocks = sample.dataset.blocks(sample.dataset.split.held_out())
    sampled_share = len(np.unique(blocks)) / count_held_out_blocks(comparison)
    ours, theirs = held_out_errors(sample, one), held_out_errors(sample, other)
    return _bootstrap_margin(comparison.metrics[metric], ours, theirs, blocks, sampled_share)


@memoized
def count_held_out_blocks(comparison: Comparison) -> int:
    """Return the number of independent blocks that the held-out rows form."""
    dataset = comparison.dataset
    return len(pd.unique(dataset.blocks(dataset.split.held_out())))


def _bootstrap_margin(
    metric: Metric, ours: Errors, theirs: Errors, blocks: np.ndarray, sampled_share: float = 1
) -> float:
    """Return the margin of error from a paired block bootstrap of the log of the error ratio.

    If these blocks are a sample of all, the interval shrinks by the root of their `sampled_share`.
    """

    def log_ratio(ours: Errors, theirs: Errors) -> float | None:
        sizes = _error_sizes(metric, ours, theirs)
        return math.log(sizes[0] / sizes[1]) if sizes else None

    estimate = log_ratio(ours, theirs)
    if estimate is None or np.array_equal(ours.predicted, theirs.predicted):
        return 0
    bootstrap = Bootstrap.draw(blocks, MAX_RESAMPLED_ROWS)
    replicates = [log_ratio(ours[rows], theirs[rows]) for rows in bootstrap.samples]
    low, high = bootstrap.interval(estimate, replicates) or (-math.inf, math.inf)
    half_width = (high - low) / 2 * math.sqrt(sampled_share)
    return math.expm1(min(half_width, math.log1p(MAX_MARGIN_OF_ERROR)))


def _ratio_to_stored_error(
    challenger: Challenger, champion: Model, is_old: np.ndarray | None
) -> ErrorRatio | None:
    """Compare with the held-out error that the champion stored, as two independent samples.

    The challenger is scored on the champion's rows if it can be, so that a hard new month does not
    count against it. The margin of error is an F-test's, and at most that of a tie.
    """
    comparison, metric = challenger.comparison, challenger.error_metric
    dataset, split = comparison.dataset, comparison.dataset.split
    rows, whose = split.held_out(), "its own rows"
    rows = rows[~outlying_rows(comparison, challenger.name)[rows]]  # As the stored error does.
    old_lines = [] if is_old is None else dataset.table.index[is_old]
    if len(old_rows := rows[dataset.rows.index[rows].isin(old_lines)]) >= MIN_TEST_ROWS:
        rows, whose = old_rows, "the champion's rows"
    if isinstance(champion, ForecastModel):
        series = hash_series(dataset.rows.iloc[rows], champion.spec.series)
        theirs = champion.reference.forecast_errors(series, champion.spec.horizon)
    else:
        theirs = champion.reference.errors(champion.profile.dependence, champion.profile.group_size)
        if split.forward:  # The stored error is that of the later half of the champion's times.
            times = split.groups
            rows = rows[times[rows] >= np.median(times[times <= times[rows].max()])]
    ours = Errors(comparison.actuals[rows], comparison.held_out(challenger.name)[rows])

    assert champion.card.terms
    settings, stored_settings = plain(comparison.evaluate), champion.card.terms.evaluate
    if any(settings[key] != stored_settings[key] for key in ("cost", "metrics")):
        theirs = replace(theirs, recorded={})  # The metrics have changed, so score it again.
    if not (sizes := _error_sizes(metric, ours, theirs)):
        return None
    margin = equivalence_margin(len(dataset.table))
    if metric.pooling_power < math.inf:  # The F-test holds for a mean, and not for a maximum.
        record = theirs.record(metric)
        margin = min(margin, record.margin_of_error(record, power=metric.pooling_power))
    return ErrorRatio(metric, *sizes, margin, f"by its record, on {len(ours):,} of {whose}")


def _ratio_on_unseen_rows(challenger: Challenger, champion: Model) -> ErrorRatio | None:
    """Compare with a champion of format 1, which stored no error, on rows that neither has seen."""
    comparison, metric = challenger.comparison, challenger.error_metric
    dataset, rows = comparison.dataset, comparison.dataset.split.held_out()
    predicted = predict_unseen(champion, dataset.rows, comparison.actuals.values)[rows]
    if (is_unseen := ~np.isnan(predicted)).sum() < MIN_TEST_ROWS:
        return None
    ours = held_out_errors(comparison, challenger.name)[is_unseen]
    theirs = replace(ours, predicted=predicted[is_unseen])
    levels = [np.abs(errors.predicted).mean() for errors in (ours, theirs)]
    is_other_unit = max(levels) > MIN_LEVEL_RATIO * min(levels)
    if is_other_unit or not (sizes := _error_sizes(metric, ours, theirs)):
        return None
    margin = _bootstrap_margin(metric, ours, theirs, dataset.blocks(rows[is_unseen]))
    return ErrorRatio(metric, *sizes, margin, f"on {count(len(ours), 'row')} that it never saw")


def _error_sizes(metric: Metric, ours: Errors, theirs: Errors) -> tuple[float, float] | None:
    """Return both models' error sizes, or None if the metric is undefined for either.

    Each is at least the rounding error, so that two exact models have a ratio of 1.
    """
    our_score, their_score = ours.score(metric), theirs.score(metric)
    if our_score is None or their_score is None:
        return None
    scale = np.abs(ours.actual.values).mean() if metric.unit == "target" else 1
    rounding = FLOAT32_EPSILON * scale or sys.float_info.min
    return (
        max(metric.error_size(our_score, ours.actual), rounding),
        max(metric.error_size(their_score, theirs.actual), rounding),
    )


def _kind_of_split(model: Model) -> tuple[object, ...]:
    """Return what two held-out errors must share to be comparable: the groups, time and horizon."""
    assert model.card.terms
    split, forecast = model.card.terms.split, model.card.forecast
    if split["method"] not in ("group", "time"):
        return ()
    return split["method"], split["column"], forecast and forecast.horizon
