"""From a comparison and a selection to an outcome: ship the winner, keep the champion, or stop."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from fitgate.config import Selection
from fitgate.evaluation.checks import Check
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.decision import Decision, decide
from fitgate.model.model import Model
from fitgate.model.track_record import MOST_EARLIER_TABLES, Accepted, Lineage
from fitgate.promotion.challenger import Challenger
from fitgate.promotion.champion import Lost, Meeting, meet, not_applicable
from fitgate.promotion.newest_rows import check_newest_rows
from fitgate.promotion.todays_fits import check_baselines, check_retrained_fit
from fitgate.runtime.card import Card

Action = Literal["ship", "keep", "stop"]


@dataclass(frozen=True)
class Outcome:
    comparison: Comparison
    selection: Selection
    decision: Decision  # With every check.
    action: Action
    reason: Check | None  # The comparison with the champion, which is also the last check.
    model: Model | None  # What is in service afterwards.
    refused: str | None = None  # The id of the model that `selection.accept` would ship.

    def as_recorded(self, checks: list[Check], reason: Check | None) -> "Outcome":
        """Return the same outcome in the words of the run that first reached it."""
        decision = self.decision.model_copy(update={"checks": checks})
        return replace(self, decision=decision, reason=reason)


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
    decision = decide(
        comparison.scores, order, comparison.metrics, selection, comparison.actuals[scored]
    )
    in_service = champion if isinstance(champion, Model) else None
    rival = champion.stand_in if isinstance(champion, Lost) else champion

    def outcome(action: Action, checks: list[Check], reason: Check | None) -> Outcome:
        checked = decision.model_copy(update={"checks": checks + ([reason] if reason else [])})
        return Outcome(comparison, selection, checked, action, reason, in_service)

    pinned = (
        not_applicable(f"selection.pin holds {selection.pin} in place") if selection.pin else None
    )
    if not decision.winner:
        return outcome("keep" if pinned else "stop", decision.checks, pinned)

    challenger = Challenger(comparison, decision.winner, selection)
    newest_rows, accepted = check_newest_rows(challenger, rival.lineage.accepted if rival else ())
    checks = [newest_rows, check_baselines(challenger), *decision.checks]
    checks += filter(None, [check_retrained_fit(challenger)])
    if pinned:
        return outcome("keep", checks, pinned)

    meeting, model = meet(challenger, champion, superseded), challenger.model
    if in_service and in_service.is_intact and _same_inputs(in_service.card, model.card):
        # A user's own estimator may fit differently each time, so the original stays.
        return outcome("ship", list(map(_accept, checks)), meeting.check)
    is_refused = any(check.status == "failed" for check in checks)
    if selection.accept == model.card.fingerprint:
        checks, meeting = list(map(_accept, checks)), _accept_meeting(meeting)
    elif is_refused or meeting.check.status == "failed":
        action: Action = "keep" if meeting.keeps_champion and not is_refused else "stop"
        return replace(outcome(action, checks, meeting.check), refused=model.card.fingerprint)
    lineage = _lineage(model, rival, meeting, accepted)
    return replace(outcome("ship", checks, meeting.check), model=model.with_lineage(lineage))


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
