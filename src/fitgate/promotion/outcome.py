"""From a comparison and a selection to an outcome: ship the winner, keep the champion, or stop."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from fitgate.config import Selection
from fitgate.evaluation.checks import Check
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.decision import Decision, State, decide
from fitgate.evaluation.project_metrics import check_suits_problem
from fitgate.model.model import Model
from fitgate.model.track_record import MOST_EARLIER_TABLES, Accepted, Lineage
from fitgate.promotion.challenger import Challenger
from fitgate.promotion.champion import Lost, Meeting, meet, not_applicable
from fitgate.promotion.newest_rows import check_newest_rows
from fitgate.promotion.placings import placings
from fitgate.promotion.todays_fits import check_baselines, check_retrained_fit
from fitgate.runtime.card import Card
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
    refused: str | None = None  # The id of the model that `selection.accept` would ship.

    @property
    def action(self) -> Action:
        return ACTIONS[self.decision.state]


def conclude(
    comparison: Comparison,
    selection: Selection,
    champion: Model | Lost | None,
    superseded: Collection[str] = (),
) -> Outcome:
    """Rank the candidates and put the winner through the gate.

    Under `selection.pin`, `champion` is the pinned model. `superseded` holds the ids of models
    that may not come back, since the champion replaced them without this clone's knowledge.
    """
    order, scored = [*comparison.index.candidates], comparison.dataset.split.folds[0] > 0
    check_suits_problem(selection, comparison.evaluate, comparison.dataset.schema.target, order)
    if selection.candidate:
        _check_choice(comparison, selection.candidate)
    decision = decide(
        comparison.scores, order, comparison.metrics, selection, comparison.actuals[scored]
    )
    in_service = champion if isinstance(champion, Model) else None
    rival = champion.stand_in if isinstance(champion, Lost) else champion

    def outcome(
        state: State, checks: list[Check], reason: Check | None, model: Model | None = in_service
    ) -> Outcome:
        checks = checks + ([reason] if reason else [])
        checked = decision.model_copy(update={"state": state, "checks": checks})
        placed = placings(comparison, checked, model.card if model else None)
        final = checked.model_copy(update={"placings": placed})
        return Outcome(comparison, selection, final, reason, model)

    pinned = (
        not_applicable(f"selection.pin holds {selection.pin} in place") if selection.pin else None
    )
    if not decision.winner:
        return outcome("pinned" if pinned else "refused", decision.checks, pinned)

    best = decision.best if decision.best != decision.winner else None
    is_held_back = bool(decision.barred_ahead or (best and decision.margins[best].behind < 0))
    challenger = Challenger(comparison, decision.winner, selection, is_held_back)
    newest_rows, accepted = check_newest_rows(challenger, rival.lineage.accepted if rival else ())
    checks = [newest_rows, check_baselines(challenger), *decision.checks]
    checks += filter(None, [check_retrained_fit(challenger)])
    if pinned:
        return outcome("pinned", checks, pinned)

    meeting, model = meet(challenger, champion, superseded), challenger.model
    if in_service and in_service.is_intact and _same_inputs(in_service.card, model.card):
        # A user's own estimator may fit differently each time, so the original stays.
        return outcome("stayed", list(map(_accept, checks)), meeting.check)
    if newest_rows.status == "failed" and meeting.check.status == "passed":
        why = "the champion's errors say nothing of newest rows that are unlike all before them"
        meeting = replace(meeting, check=not_applicable(why))
    if meeting.is_clear and rival:  # The gate has more rows than the folds, and settles their tie.
        tied = [name for name in decision.tied if name != rival.card.candidate]
        decision = decision.model_copy(update={"tied": tied})
    is_refused = any(check.status == "failed" for check in checks)
    if selection.accept == model.card.fingerprint:
        checks, meeting = list(map(_accept, checks)), _accept_meeting(meeting)
    elif is_refused or meeting.check.status == "failed":
        state: State = "kept" if meeting.keeps_champion and not is_refused else "refused"
        return replace(outcome(state, checks, meeting.check), refused=model.card.fingerprint)
    model = model.with_lineage(_lineage(model, rival, meeting, accepted))
    return outcome(_state_on_shipping(model, in_service), checks, meeting.check, model)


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
    if not before or (before.card.fit, before.card.scope) != (model.card.fit, model.card.scope):
        return "shipped"
    return "stayed" if before.card.fingerprint == model.card.fingerprint else "renewed"


def _accept(check: Check) -> Check:
    return check.model_copy(update={"status": "accepted"}) if check.status == "failed" else check


def _accept_meeting(meeting: Meeting) -> Meeting:
    """A model that a person accepts over the champion starts a new line of champions."""
    return Meeting(_accept(meeting.check)) if meeting.check.status == "failed" else meeting


def _lineage(
    model: Model, champion: Model | None, meeting: Meeting, accepted: tuple[Accepted, ...]
) -> Lineage:
    if champion is None or meeting.loss is None:
        return Lineage(accepted=accepted)
    old, new = (each.track_record and each.track_record.table for each in (champion, model))
    tables = (*champion.lineage.tables, *([old] if old and old != new else []))
    loss = round(max(meeting.loss, 0), 4)
    return Lineage(loss=loss, tables=tables[-MOST_EARLIER_TABLES:], accepted=accepted)


def _same_inputs(one: Card, other: Card) -> bool:
    """Whether two models were made from the same rows, recipe, code and terms."""
    settings = {"selection": True, "evaluate": True, "split": True}
    inputs = dict.fromkeys(("candidate", "fit", "scope", "reading", "data"), True)
    first, second = (c.model_dump(include=inputs | {"terms": settings}) for c in (one, other))
    return first == second
