"""Putting one candidate forward, and the steps of its decision that need no packed model."""

from functools import partial

from fitgate.config import Selection
from fitgate.evaluation.checks import Check
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.decision import Choice, Decision, State, decide
from fitgate.evaluation.project_metrics import check_suits_problem
from fitgate.model.model import Model
from fitgate.promotion.challenger import Challenger
from fitgate.promotion.champion import fallback
from fitgate.promotion.placings import placings
from fitgate.promotion.todays_fits import better_baseline, check_baselines, check_retrained_fit
from fitgate.runtime.errors import FitgateError, quote
from fitgate.training.baselines import COLUMN


def nominate(
    comparison: Comparison, selection: Selection, champion: Model | None, effort: str | None
) -> Decision:
    """Pick the winner or, if that is clearly worse, the champion's candidate or a baseline."""
    order, sample = [*comparison.index.candidates], comparison.sample
    check_suits_problem(selection, comparison.evaluate, comparison.dataset.schema.target, order)
    if selection.candidate:
        _check_choice(comparison, selection.candidate)
    scored = sample.actuals[sample.dataset.split.folds[0] > 0]
    by = partial(decide, comparison.scores, order, comparison.metrics, scored=scored)
    decision = by(selection)

    def instead(name: str, choice: Choice) -> Decision:
        chosen = by(selection.model_copy(update={"candidate": name}))
        return chosen.model_copy(update={"choice": choice})

    if not (decision.winner and decision.choice == "best"):
        return decision
    challenger = Challenger(comparison, decision.winner, selection, effort=effort)
    if champion and (name := fallback(challenger, champion)) and name not in decision.ineligible:
        return instead(name, "fallback")
    name = better_baseline(challenger)
    return instead(name, "baseline") if name else decision


def _check_choice(comparison: Comparison, name: str) -> None:
    """Refuse a `selection.candidate` that cannot be put into service."""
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
    """Return the winner, as the checks need it."""
    assert decision.winner
    best = decision.best if decision.best != decision.winner else None
    is_held_back = bool(decision.barred_ahead or (best and decision.margins[best].behind < 0))
    return Challenger(comparison, decision.winner, selection, is_held_back, effort)


def check_fits(challenger: Challenger, decision: Decision) -> list[Check]:
    """Return the checks that need no champion: the baselines, the user's gates and the retrain."""
    checks = [check_baselines(challenger), *decision.checks, check_retrained_fit(challenger)]
    return list(filter(None, checks))


def without_tie(decision: Decision, champion: Model) -> Decision:
    """Take the champion out of the ties. The gate has more rows than the folds, and settles it."""
    tied = [name for name in decision.tied if name != champion.card.candidate]
    return decision.model_copy(update={"tied": tied})


def settled(
    comparison: Comparison,
    decision: Decision,
    state: State,
    checks: list[Check],
    live: Model | None,
) -> Decision:
    """Return the decision with its checks, its state and every candidate's placing."""
    checked = decision.model_copy(update={"state": state, "checks": checks})
    placed = placings(comparison, checked, live.card if live else None)
    return checked.model_copy(update={"placings": placed})
