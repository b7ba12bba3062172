"""The winner's error over the champion's: by its recipe today or, failing that, by its record."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fitgate.config import plain
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.far_rows import far_rows
from fitgate.evaluation.margins import tie_limit
from fitgate.evaluation.memo import memoized
from fitgate.evaluation.metric import Metric, figure
from fitgate.evaluation.uncertainty import Bootstrap
from fitgate.model.model import ForecastModel, Model, predict_unseen
from fitgate.monitoring.degradation import LEAST_ROWS, Errors
from fitgate.monitoring.limits import MIN_FACTOR
from fitgate.monitoring.profile import hash_series
from fitgate.promotion.challenger import Challenger, held_out_errors, held_out_rows
from fitgate.runtime.errors import count

MIN_GAIN = 0.01  # Two fits of one recipe differ by about this share of their error.
MAX_CHANCE = 0.25  # So that a few wild rows cannot excuse a far worse model.


@dataclass(frozen=True)
class ErrorRatio:
    """The sizes of the winner's errors and the champion's, and `where` they were measured.

    `chance` is the share by which their ratio may be off: half of its 95% interval.
    """

    metric: Metric
    ours: float
    theirs: float
    chance: float
    where: str

    @property
    def value(self) -> float:
        return self.ours / self.theirs

    def is_worse(self, tolerance: float) -> bool:
        return self.value - 1 > max(tolerance, self.chance)

    @property
    def is_better(self) -> bool:
        return 1 - self.value > max(MIN_GAIN, self.chance)

    def describe(self, tolerance: float, *, must_be_better: bool) -> str:
        """Return the comparison as a clause, which says whether it met what was asked."""
        metric = self.metric
        is_score = not metric.squared and metric.direction == "lower"
        show = metric.show if is_score else figure
        label = metric.label if is_score else f"error by {metric.label}"
        call = "not clearly better" if must_be_better else "not clearly worse"
        if self.is_worse(tolerance) or self.is_better:
            call = "clearly better" if self.is_better else "clearly worse"
        return (
            f"it is {call} than the champion {self.where}: {label} {show(self.ours)} against "
            f"{show(self.theirs)} ({self.value - 1:+.1%}; the tolerance is {100 * tolerance:g}% "
            f"and chance {self.chance:.1%})"
        )


def error_ratio(
    challenger: Challenger, champion: Model, is_old: np.ndarray | None
) -> ErrorRatio | None:
    """Compare the two in the best way that there is. `is_old` marks the champion's rows."""
    if name := recipe_of(challenger, champion):
        return _as_retrained(challenger, name)
    if not champion.card.terms:
        return _on_unseen_rows(challenger, champion)
    if not champion.track_record or _kind_of_split(challenger.model) != _kind_of_split(champion):
        return None
    return _by_record(challenger, champion, is_old)


def recipe_of(challenger: Challenger, champion: Model) -> str | None:
    """Return today's candidate with the champion's settings, if it has the champion's columns."""
    comparison, card = challenger.comparison, champion.card
    schema, candidates = comparison.dataset.schema, comparison.index.candidates
    columns = {column.name for column in (*schema.features, schema.key) if column}
    if not {column.name for column in card.reading.features} <= columns:
        return None
    # An effort fits its candidates' settings to the table's size, and they keep their names.
    is_same_effort = challenger.effort and challenger.effort == champion.lineage.effort
    if is_same_effort and card.candidate in comparison.fits:
        return card.candidate
    return next((name for name in comparison.fits if candidates[name].recipe == card.recipe), None)


def _as_retrained(challenger: Challenger, name: str) -> ErrorRatio | None:
    """Compare with the champion's candidate, `name`, on the same held-out rows."""
    comparison, metric = challenger.comparison, challenger.metric
    if not (sizes := _sizes(metric, challenger.errors(), challenger.errors(name))):
        return None
    chance = _chance_between(comparison, challenger.name, name, metric.name)
    rows = count(int(np.count_nonzero(comparison.dataset.split.folds[0])), "held-out row")
    return ErrorRatio(metric, *sizes, chance, f"as retrained today, on {rows}")


@memoized
def _chance_between(comparison: Comparison, one: str, other: str, metric: str) -> float:
    sample = comparison.sample
    blocks = sample.dataset.blocks(held_out_rows(sample))
    share = len(np.unique(blocks)) / held_out_blocks(comparison) if comparison.is_large else 1
    sides = held_out_errors(sample, one), held_out_errors(sample, other)
    return _chance(comparison.metrics[metric], *sides, blocks, share)


@memoized
def held_out_blocks(comparison: Comparison) -> int:
    """Return how many independent blocks the held-out rows make."""
    return len(pd.unique(comparison.dataset.blocks(held_out_rows(comparison))))


def _chance(
    metric: Metric, ours: Errors, theirs: Errors, blocks: np.ndarray, share: float = 1
) -> float:
    """Return `ErrorRatio.chance` for two models' errors on the same rows, by a block bootstrap.

    These rows hold the `share` of all the blocks that the ratio was measured on.
    """
    sizes = _sizes(metric, ours, theirs)
    if not sizes or np.array_equal(ours.predicted, theirs.predicted):
        return 0
    bootstrap = Bootstrap.draw(blocks, 200, 5000)
    pairs = (_sizes(metric, ours[drawn], theirs[drawn]) for drawn in bootstrap.samples)
    logs = [pair and math.log(pair[0] / pair[1]) for pair in pairs]
    interval = bootstrap.interval(math.log(sizes[0] / sizes[1]), logs)
    half_width = np.ptp(interval) / 2 * math.sqrt(share) if interval else 1
    return min(math.expm1(min(half_width, 1)), MAX_CHANCE)


def _by_record(
    challenger: Challenger, champion: Model, is_old: np.ndarray | None
) -> ErrorRatio | None:
    """Compare with the held-out errors that the champion stored, on its own rows if there are any.

    So a hard new month does not count against the winner.
    """
    dataset, metric, terms = challenger.comparison.dataset, challenger.metric, champion.card.terms
    assert terms
    # The champion's record leaves its far rows out.
    is_far = far_rows(challenger.comparison, challenger.name)
    held_out = held_out_rows(challenger.comparison)
    rows, whose = held_out[~is_far[held_out]], "the champion's rows"
    old_lines = [] if is_old is None else dataset.table.index[is_old]
    own = rows[dataset.rows.index[rows].isin(old_lines)]
    if len(own) < LEAST_ROWS:
        own, whose = rows, "its own rows"
    ours = held_out_errors(challenger.comparison, challenger.name)[np.isin(held_out, own)]
    if isinstance(champion, ForecastModel):
        series = hash_series(dataset.rows.iloc[own], champion.spec.series)
        theirs = champion.reference.forecast_errors(series, champion.spec.horizon)
    else:
        theirs = champion.reference.errors(champion.profile.dependence, champion.profile.group_size)
        if dataset.split.forward:  # It stored the errors of its later half.
            groups = dataset.split.groups
            ours = ours[groups[own] >= np.median(groups[groups <= groups[own].max()])]
    settings = plain(challenger.comparison.evaluate)
    if any(terms.evaluate[key] != settings[key] for key in ("cost", "metrics")):
        theirs = replace(theirs, recorded={})  # It was scored by other prices or functions.
    if not (sizes := _sizes(metric, ours, theirs)):
        return None
    chance = tie_limit(len(dataset.table))
    if metric.pooling_power < math.inf:
        record = theirs.record(metric)
        chance = min(chance, record.chance(record, power=metric.pooling_power))
    return ErrorRatio(metric, *sizes, chance, f"by its record, on {len(ours):,} of {whose}")


def _on_unseen_rows(challenger: Challenger, champion: Model) -> ErrorRatio | None:
    """A model of format 1 has no record, so it predicts rows that it was not trained on."""
    comparison, rows = challenger.comparison, held_out_rows(challenger.comparison)
    predicted = predict_unseen(champion, comparison.dataset.rows, comparison.actuals.values)[rows]
    if (is_unseen := ~np.isnan(predicted)).sum() < LEAST_ROWS:
        return None
    ours = held_out_errors(comparison, challenger.name)[is_unseen]
    theirs = replace(ours, predicted=predicted[is_unseen])
    levels = [np.abs(side.predicted).mean() for side in (ours, theirs)]
    if max(levels) > MIN_FACTOR * min(levels):  # It predicts on another scale.
        return None
    if not (sizes := _sizes(metric := challenger.metric, ours, theirs)):
        return None
    chance = _chance(metric, ours, theirs, comparison.dataset.blocks(rows[is_unseen]))
    return ErrorRatio(metric, *sizes, chance, f"on {count(len(ours), 'row')} that it never saw")


def _sizes(metric: Metric, ours: Errors, theirs: Errors) -> tuple[float, float] | None:
    """Return the size of both sides' errors, or None where the metric is undefined for either."""
    scores = ours.score(metric), theirs.score(metric)
    if scores[0] is None or scores[1] is None:
        return None
    # A perfect model's errors are rounding, which grows with the numbers.
    rounding = 1e-7 * (np.abs(ours.actual.values).mean() if metric.unit == "target" else 1) + 1e-300
    return (
        max(metric.error_size(scores[0], ours.actual), rounding),
        max(metric.error_size(scores[1], theirs.actual), rounding),
    )


def _kind_of_split(model: Model) -> tuple[object, ...]:
    """Return how rows were held out: one by one, by which groups, or how far ahead in time."""
    assert model.card.terms
    split, forecast = model.card.terms.split, model.card.forecast
    by_rows = split["method"] not in ("group", "time")
    return () if by_rows else (split["method"], split["column"], forecast and forecast.horizon)
