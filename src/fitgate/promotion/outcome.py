"""From a comparison and a selection to an outcome: ship the winner, keep the champion, or stop."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from fitgate.config import Selection
from fitgate.evaluation.checks import Check
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.decision import Choice, Decision, Placing, State, decide
from fitgate.evaluation.project_metrics import check_suits_problem
from fitgate.model.model import Model
from fitgate.model.track_record import MOST_EARLIER_TABLES, Lineage
from fitgate.promotion.challenger import Challenger
from fitgate.promotion.champion import Lost, fallback, meet, not_applicable
from fitgate.promotion.compatibility import check_compatibility
from fitgate.promotion.data import Validation, validate_table
from fitgate.promotion.placings import placings
from fitgate.promotion.todays_fits import better_baseline, check_baselines, check_retrained_fit
from fitgate.runtime.errors import FitgateError, quote
from fitgate.training.baselines import COLUMN

Action = Literal["ship", "keep", "stop"]
ACTIONS: dict[State, Action] = {
    "shipped": "ship",
    "renewed": "ship",
    "stayed": "ship",
    "kept": "keep",
    "pinned": "keep",
    "refused": "stop",
}


@dataclass(frozen=True)
class Outcome:
    comparison: Comparison
    selection: Selection
    decision: Decision  # With every check, the state and the placings.
    reason: Check | None  # The comparison with the champion, which is also the last check.
    model: Model | None  # What is in service afterwards.
    data: Validation  # What was found in the table.
    refused: str | None = None  # The id of the model that `selection.accept` would ship.
    is_trial: bool = False  # It tells what would happen, and nothing goes into service.

    def as_trial(self) -> "Outcome":
        placed = {
            name: Placing(status="winner", reason=p.reason) if p.status == "shipped" else p
            for name, p in self.decision.placings.items()
        }
        state = "shipped" if self.decision.state == "renewed" else self.decision.state
        decision = self.decision.model_copy(update={"placings": placed, "state": state})
        return replace(self, decision=decision, is_trial=True)

    @property
    def action(self) -> Action:
        return ACTIONS[self.decision.state]

    @property
    def refuses_rows(self) -> bool:
        """Whether the table failed a check, and no person has accepted it."""
        return self.data.failed and self.action != "ship"


def conclude(
    comparison: Comparison,
    selection: Selection,
    champion: Model | Lost | None,
    superseded: Collection[str] = (),
    effort: str | None = None,
) -> Outcome:
    """Rank the candidates and put the winner through the gate.

    Under `selection.pin`, `champion` is the pinned model. `superseded` holds the ids of models
    that may not come back, since the champion replaced them without this clone's knowledge.
    `effort` is that at which the candidates were chosen, unless they were listed.
    """
    in_service = champion if isinstance(champion, Model) else None
    rival = champion.stand_in if isinstance(champion, Lost) else champion
    decision = _decide(comparison, selection, None if selection.pin else rival, effort)
    binds = selection.champion != "ignore"
    data = validate_table(comparison, rival, binds)

    def outcome(
        state: State, checks: list[Check], reason: Check | None, model: Model | None = in_service
    ) -> Outcome:
        checks = checks + ([reason] if reason else [])
        checked = decision.model_copy(update={"state": state, "checks": checks})
        placed = placings(comparison, checked, model.card if model else None)
        final = checked.model_copy(update={"placings": placed})
        return Outcome(comparison, selection, final, reason, model, data)

    pinned = (
        not_applicable(f"selection.pin holds {selection.pin} in place") if selection.pin else None
    )
    if not decision.winner:
        return outcome("pinned" if pinned else "refused", data.checks + decision.checks, pinned)

    best = decision.best if decision.best != decision.winner else None
    is_held_back = bool(decision.barred_ahead or (best and decision.margins[best].behind < 0))
    challenger = Challenger(comparison, decision.winner, selection, is_held_back, effort)
    checks = list(data.checks)
    if rival and binds:
        checks.append(check_compatibility(comparison.dataset, rival))
    is_comparable = all(check.status != "failed" for check in checks)
    checks += [check_baselines(challenger), *decision.checks]
    checks += filter(None, [check_retrained_fit(challenger)])
    if pinned:
        return outcome("pinned", checks, pinned)

    contest, model = meet(challenger, champion, superseded, data), challenger.model
    if in_service and in_service.is_intact and _is_same_model(in_service, model):
        return outcome("stayed", list(map(_accept, checks)), contest.check)
    if not is_comparable and contest.check.status == "passed":
        contest = replace(contest, check=not_applicable("the table has failed a check"))
    if contest.is_clear and rival:  # The gate has more rows than the folds, and settles their tie.
        tied = [name for name in decision.tied if name != rival.card.candidate]
        decision = decision.model_copy(update={"tied": tied})
    is_refused = any(check.status == "failed" for check in checks)
    if selection.accept == model.card.fingerprint:
        checks, contest = list(map(_accept, checks)), replace(contest, check=_accept(contest.check))
    elif is_refused or contest.check.status == "failed":
        state: State = "kept" if contest.keeps_champion and not is_refused else "refused"
        return replace(outcome(state, checks, contest.check), refused=model.card.fingerprint)
    # A table that a person accepts starts a new line of champions.
    model = model.with_lineage(
        _lineage(challenger, rival if binds and is_comparable else None, data)
    )
    return outcome(_state_on_shipping(model, in_service), checks, contest.check, model)


def _decide(
    comparison: Comparison, selection: Selection, champion: Model | None, effort: str | None
) -> Decision:
    """Pick the winner or, if that is clearly worse, the champion's candidate or a baseline."""
    order, scored = [*comparison.index.candidates], comparison.dataset.split.folds[0] > 0
    check_suits_problem(selection, comparison.evaluate, comparison.dataset.schema.target, order)
    if selection.candidate:
        _check_choice(comparison, selection.candidate)
    by = partial(
        decide, comparison.scores, order, comparison.metrics, scored=comparison.actuals[scored]
    )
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


def _state_on_shipping(model: Model, before: Model | None) -> State:
    """Tell a new model from the fit that is in service already."""
    if not (before and _is_same_fit(before, model)):
        return "shipped"
    return "stayed" if before.card.fingerprint == model.card.fingerprint else "renewed"


def _accept(check: Check) -> Check:
    return check.model_copy(update={"status": "accepted"}) if check.status == "failed" else check


def _lineage(challenger: Challenger, champion: Model | None, data: Validation) -> Lineage:
    tables = list(champion.lineage.tables) if champion else []
    old, new = (m and m.track_record and m.track_record.table for m in (champion, challenger.model))
    tables += [old] if old and old != new else []
    return Lineage(
        tables=tuple(tables[-MOST_EARLIER_TABLES:]),
        accepted=data.accepted,
        effort=challenger.effort,
    )


def _is_same_fit(one: Model, other: Model) -> bool:
    """Whether two models predict alike, or were made from the same rows, recipe and code.

    A user's own estimator may fit differently each time, which is no reason to replace it.
    """
    first, second = (
        m.card.model_dump(include={"fit", "scope", "reading", "data"}) for m in (one, other)
    )
    return first == second or one.learners_id == other.learners_id


def _is_same_model(one: Model, other: Model) -> bool:
    """Whether two models are the same fit on the same terms."""
    terms = {"terms": {"selection", "evaluate", "split"}}
    first, second = (model.card.model_dump(include=terms) for model in (one, other))
    return first == second and _is_same_fit(one, other)
