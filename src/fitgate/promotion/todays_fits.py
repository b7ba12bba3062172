"""The checks of the winner's own fits: against the baselines, and retrained on all rows."""

import math

import numpy as np

from fitgate.config import BASELINES
from fitgate.evaluation.checks import Check
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.margins import is_better
from fitgate.evaluation.memo import memoized
from fitgate.evaluation.metric import Metric
from fitgate.evaluation.scores import Values
from fitgate.evaluation.signal import chance_of_signal
from fitgate.evaluation.uncertainty import ALPHA
from fitgate.monitoring.degradation import HARD_LIMIT, Errors
from fitgate.promotion.challenger import Challenger, held_out_rows
from fitgate.runtime.errors import some
from fitgate.training.splits import sample_rows
from fitgate.training.subsets import checked_rows

# As a share of the baseline's error. A model that has nothing to learn loses a little by trying.
BASELINE_TIE = 0.1
MOST_TESTED_ROWS = 200_000  # These show a correlation of 0.005.


def check_baselines(challenger: Challenger) -> Check:
    """Refuse a winner that does not beat every baseline over the folds and the test together.

    Its lead must be more than chance. With a forecast's built-in baselines, a tie is enough.
    A baseline that is chosen by hand is not asked to beat itself, nor the others.
    """
    comparison, ours = challenger.comparison, challenger.errors()
    metric, baselines = comparison.metrics[challenger.selection.metric], comparison.scores.baselines
    title = "Beats " + {1: "the baseline", 2: "both baselines"}.get(len(baselines), "all baselines")
    if challenger.name in baselines:
        return Check(name=title, status="not applicable", detail="it is itself a baseline")
    scores, score = _baseline_scores(comparison, metric), ours.score(metric)
    why = score is None and metric.judge(ours.actual, ours.predicted)[1]
    unbeaten = [name for name in baselines if not is_better(metric, score, scores[name])]
    perfect = metric(ours.actual, ours.actual.values) or 0

    def is_tied(name: str) -> bool:
        theirs = scores[name]
        if name not in comparison.dataset.sound_baselines or score is None or theirs is None:
            return False
        return abs(score - perfect) <= (1 + BASELINE_TIE) * abs(theirs - perfect)

    ahead = [name for name in unbeaten if not is_tied(name)]
    rivals = " and ".join(
        f"{metric.show(scores[name])} for {name}" for name in ahead or unbeaten or baselines
    )
    best = _best(scores, metric)
    remedy = (
        "Add columns that bear on the target, or more rows; or, to do without a model, set "
        f"`selection.candidate` to {best}."
    )
    verb = "does not beat" if ahead else "ties with" if unbeaten else "beats"
    is_luck = not unbeaten and may_be_luck(comparison, challenger.name)
    if is_luck:
        rivals = f"{metric.show(scores[best])} for {best} by no more than chance"
    return Check(
        name=title.replace("Beats", "Matches") if unbeaten and not ahead else title,
        status="failed" if ahead or is_luck else "passed",
        detail=f"on the folds and the test together, its {metric.label} "
        f"{f'is undefined ({why}) and' if why else metric.show(score)} "
        f"{verb} {rivals}",
        remedy="" if challenger.is_held_back else remedy,
    )


@memoized
def may_be_luck(comparison: Comparison, name: str) -> bool:
    """Whether chance could explain how well a model of a table follows its held-out targets."""
    dataset = comparison.dataset
    if dataset.sound_baselines:
        return False
    rows = sample_rows(held_out_rows(comparison), MOST_TESTED_ROWS)
    exposure = dataset.schema.exposure
    per_row = dataset.rows[exposure].to_numpy()[rows] if exposure else 1
    predicted = map(comparison.held_out, (name, "baseline_mean"))
    rates = [values[rows] / per_row for values in (comparison.actuals.values, *predicted)]
    # The winner is the best of several that are much alike: Tukey, Ciminera and Heyse's adjustment.
    tries = math.sqrt(len(comparison.fits) - len(comparison.scores.baselines))
    return tries * chance_of_signal(*rates, groups=dataset.split.groups[rows]) >= ALPHA


def better_baseline(challenger: Challenger) -> str | None:
    """Return the built-in baseline that a forecast ships where the winner cannot match it."""
    comparison = challenger.comparison
    sound = comparison.dataset.sound_baselines
    if not sound or check_baselines(challenger).status != "failed":
        return None
    metric = comparison.metrics[challenger.selection.metric]
    best = _best(_baseline_scores(comparison, metric), metric)
    return best if best in (*sound, *BASELINES) else None


def _baseline_scores(comparison: Comparison, metric: Metric) -> Values:
    baselines = comparison.scores.baselines
    return {name: comparison.pooled_scores(name)[metric.name] for name in baselines}


def _best(scores: dict[str, float | None], metric: Metric) -> str:
    return min(scores, key=lambda name: (scores[name] is None, metric.sign * (scores[name] or 0)))


def check_retrained_fit(challenger: Challenger) -> Check | None:
    """Refuse a fit on all rows that the test rows have spoilt. None where no such fit ships.

    A wrong target among the test rows reaches no fit but this one, which is never scored. It
    shows when the fit misses training rows by far more than fits that never saw them.
    """
    ships = challenger.selection.ship == "all_rows"
    return check_fit_on_all_rows(challenger.comparison, challenger.name) if ships else None


@memoized
def check_fit_on_all_rows(comparison: Comparison, name: str) -> Check | None:
    split = comparison.dataset.split
    if not len(rows := checked_rows(split)):
        return None
    actual, predicted = comparison.actuals, comparison.held_out(name)
    retrained, errors = comparison.predictions(name).refit, predicted - actual.values
    mae = comparison.metrics["mae"]
    before, after = (Errors(actual[rows], p).size(mae) for p in (predicted[rows], retrained))
    # Where the test rows have moved as a whole, the fit should follow them.
    halves = np.array_split(split.test[np.argsort(split.groups[split.test], kind="stable")], 2)
    shift = max(abs(np.median(errors[half])) for half in halves if len(half)) * split.forward
    rounding = 1e-6 * np.abs(actual.values[rows]).mean()
    worst = split.test[np.argsort(-np.abs(errors[split.test]), kind="stable")[:3]]
    places = map(comparison.dataset.report.locate, comparison.dataset.rows.index[worst])
    return Check(
        name="Retraining on all rows does no harm",
        status="failed" if after > HARD_LIMIT * before + shift + rounding else "passed",
        detail=f"retrained with the test rows, its MAE on the other rows is {mae.show(after)}, "
        f"against {mae.show(before)} in cross-validation",
        remedy=f"Look for wrong targets among the test rows, first on {some(places)}; or set "
        "`selection.ship` to tested, for the fit that did not learn from them.",
    )
