"""The check that the challenger beats the baselines, on the folds and the test together."""

import math
from dataclasses import dataclass
from typing import Self

from fitgate.config import BASELINES
from fitgate.evaluation.checks import Check
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.encompassing import encompassing_p_value
from fitgate.evaluation.memo import memoized
from fitgate.evaluation.ranking import best_first, is_better
from fitgate.evaluation.scores import Values
from fitgate.evaluation.uncertainty import ALPHA
from fitgate.promotion.challenger import Challenger, pooled_errors
from fitgate.training.splits import sample_rows

# A forecast may have this share more error than a naive one. Nothing beats that on a random walk,
# and a fitted model loses a little to the variance of its estimates. The value is a judgement.
NAIVE_FORECAST_MARGIN = 0.1
MAX_TESTED_ROWS = 200_000  # Enough to detect a correlation of 0.005.


@dataclass(frozen=True)
class _Baselines:
    """The baselines' held-out scores by the selection metric, beside the challenger's."""

    own_score: float | None
    why_undefined: str
    scores: Values
    best: str
    unbeaten: list[str]  # They score at least as well as the challenger.
    superior: list[str]  # The unbeaten ones, less the naive forecasts within their margin.

    @classmethod
    def against(cls, challenger: Challenger) -> Self:
        comparison = challenger.comparison
        metric = comparison.metrics[challenger.selection.metric]
        errors = pooled_errors(comparison, challenger.name)
        score, perfect = errors.score(metric), metric.perfect_score(errors.actual)
        scores = {n: comparison.pooled_scores(n)[metric.name] for n in comparison.scores.baselines}

        def is_within_margin(name: str) -> bool:
            naive = scores[name]
            if name not in comparison.dataset.sound_baselines or score is None or naive is None:
                return False
            return abs(score - perfect) <= (1 + NAIVE_FORECAST_MARGIN) * abs(naive - perfect)

        best = best_first(scores, metric)[0]
        unbeaten = [name for name in scores if not is_better(metric, score, scores[name])]
        superior = [name for name in unbeaten if not is_within_margin(name)]
        why = metric.score_with_reason(errors.actual, errors.predicted)[1] if score is None else ""
        return cls(score, why, scores, best, unbeaten, superior)


def check_baselines(challenger: Challenger) -> Check:
    """Fail a challenger that does not beat every baseline, or whose lead is within chance.

    A forecast need only be non-inferior to the naive forecasts. A baseline that is itself put
    forward is exempt.
    """
    comparison, names = challenger.comparison, challenger.comparison.scores.baselines
    which = {1: "the baseline", 2: "both baselines"}.get(len(names), "all baselines")
    if challenger.name in names:
        return Check.not_applicable(f"Beats {which}", "it is itself a baseline")
    metric = comparison.metrics[challenger.selection.metric]
    baselines = _Baselines.against(challenger)

    def listed(names: list[str]) -> str:
        return " and ".join(f"{metric.show(baselines.scores[name])} for {name}" for name in names)

    verb, passes, result = "Beats", True, f"beats {listed(names)}"
    if baselines.superior:
        passes, result = False, f"does not beat {listed(baselines.superior)}"
    elif baselines.unbeaten:
        verb, result = "Matches", f"ties with {listed(baselines.unbeaten)}"
    elif is_lead_within_chance(comparison, challenger.name):
        passes, result = False, f"beats {listed([baselines.best])} by no more than chance"

    why = baselines.why_undefined
    shown = f"is undefined ({why}) and" if why else metric.show(baselines.own_score)
    remedy = (
        "Add columns that bear on the target, or more rows; or, to do without a model, set "
        f"`selection.candidate` to {baselines.best}."
    )
    return Check(
        name=f"{verb} {which}",
        status="passed" if passes else "failed",
        detail=f"on the folds and the test together, its {metric.label} {shown} {result}",
        remedy="" if challenger.is_held_back else remedy,
    )


@memoized
def is_lead_within_chance(comparison: Comparison, name: str) -> bool:
    """Whether a one-sided test finds no correlation of held-out predictions and true values.

    The best of many candidates often beats the mean by luck. Candidates are strongly correlated,
    so the p-value is multiplied by the root of their number (Tukey, Ciminera and Heyse) and not by
    the number (Bonferroni). Under an exposure it tests rates. Forecasts are not tested.
    """
    dataset = comparison.dataset
    if dataset.sound_baselines:
        return False
    rows = sample_rows(dataset.split.held_out(), MAX_TESTED_ROWS)
    column = dataset.schema.exposure
    exposure = dataset.rows[column].to_numpy()[rows] if column else 1
    actual = comparison.actuals.values[rows] / exposure
    predicted = comparison.held_out(name)[rows] / exposure
    mean = comparison.held_out("baseline_mean")[rows] / exposure
    p_value = encompassing_p_value(actual, predicted, mean, groups=dataset.split.groups[rows])
    candidates = len(comparison.fits) - len(comparison.scores.baselines)
    return p_value * math.sqrt(candidates) >= ALPHA


def fallback_baseline(challenger: Challenger) -> str | None:
    """Return the built-in baseline to ship in place of a forecast that is inferior to it."""
    if not (naive_forecasts := challenger.comparison.dataset.sound_baselines):
        return None
    baselines = _Baselines.against(challenger)
    is_built_in = baselines.best in (*naive_forecasts, *BASELINES)
    return baselines.best if baselines.superior and is_built_in else None
