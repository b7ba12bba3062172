"""Choosing the challenger, and the steps of the gate that do not need it packed as a model."""

from fitgate.config import Selection
from fitgate.evaluation.checks import Check
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.decision import Choice, Decision, decide
from fitgate.evaluation.project_metrics import check_suits_problem
from fitgate.model.model import Model
from fitgate.promotion.baselines import check_baselines, fallback_baseline
from fitgate.promotion.challenger import Challenger
from fitgate.promotion.champion import fallback_champion
from fitgate.promotion.refit import check_refit
from fitgate.runtime.errors import FitgateError, quote
from fitgate.training.baselines import COLUMN


def nominate(
    comparison: Comparison, selection: Selection, champion: Model | None, effort: str | None
) -> Decision:
    """Pick the winner on cross-validation.

    If it is clearly worse than the champion's candidate or a naive forecast once the test rows
    count too, pick that one instead.
    """
    order, sample = [*comparison.index.candidates], comparison.sample
    check_suits_problem(selection, comparison.evaluate, comparison.dataset.schema.target, order)
    if selection.candidate:
        _refuse_unshippable(comparison, selection.candidate)
    cv_targets = sample.actuals[sample.dataset.split.folds[0] > 0]

    def decide_for(name: str, choice: Choice) -> Decision:
        by_name = selection.model_copy(update={"candidate": name})
        decision = decide(comparison.scores, order, comparison.metrics, by_name, cv_targets)
        return decision.model_copy(update={"choice": choice})

    decision = decide(comparison.scores, order, comparison.metrics, selection, cv_targets)
    if not decision.winner or decision.choice != "best":
        return decision
    challenger = Challenger(comparison, decision.winner, selection, effort)
    retrained = fallback_champion(challenger, champion) if champion else None
    if retrained and retrained not in decision.ineligible:
        return decide_for(retrained, "fallback")
    baseline = fallback_baseline(challenger)
    return decide_for(baseline, "baseline") if baseline else decision


def _refuse_unshippable(comparison: Comparison, name: str) -> None:
    """Raise if `selection.candidate` failed to fit, or repeats a column that no model is given."""
    where, candidates = f"selection.candidate: {quote(name)}", comparison.index.candidates
    if cause := comparison.failures.get(name):
        raise FitgateError(f"{where} cannot ship, as it failed to fit: {cause}")
    settings, dataset = candidates[name].settings, comparison.dataset
    if settings["model"] != COLUMN:
        return
    column = settings["params"]["name"]
    if column in dataset.baselines()[1].values():
        return
    if column not in [feature.name for feature in dataset.concurrent.features]:
        raise FitgateError(
            f"{where} repeats the column {quote(column)}, which a model is not given. Make it a "
            "feature: take it out of data.drop and, in a forecast, list it in forecast.known."
        )
    if comparison.fit_cache.entry(candidates[name].fit).function:
        raise FitgateError(
            f"{where} repeats the column {quote(column)}, which data.features could change. "
            "Remove data.features, of which this baseline has no need."
        )


def challenger_of(
    comparison: Comparison, decision: Decision, selection: Selection, effort: str | None
) -> Challenger:
    """Return a decision's winner as a challenger."""
    assert decision.winner
    best = decision.margins.get(decision.best or "")  # None if the best is the winner.
    is_held_back = bool(decision.barred_ahead or (best and best.behind < 0))
    return Challenger(comparison, decision.winner, selection, effort, is_held_back)


def check_fits(challenger: Challenger, decision: Decision) -> list[Check]:
    """Return the checks that need no champion: the baselines, the user's limits and the refit."""
    ships_refit = challenger.selection.ship == "all_rows"
    refit = check_refit(challenger.comparison, challenger.name) if ships_refit else None
    return [check_baselines(challenger), *decision.checks, *filter(None, [refit])]


def without_tie(decision: Decision, champion: Model) -> Decision:
    """Drop the champion from the ties, once the gate's larger sample has told the two apart."""
    tied = [name for name in decision.tied if name != champion.card.candidate]
    return decision.model_copy(update={"tied": tied})
