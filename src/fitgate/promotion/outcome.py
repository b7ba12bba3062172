"""From a comparison and a selection to an outcome: ship the winner, keep the champion, or stop."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from fitgate.config import Selection
from fitgate.evaluation.checks import Check
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.decision import Decision, Placing, State
from fitgate.model.model import Model
from fitgate.model.track_record import MOST_EARLIER_TABLES, Lineage
from fitgate.promotion.alternatives import Alternatives
from fitgate.promotion.challenger import Challenger
from fitgate.promotion.champion import Lost, meet, not_applicable
from fitgate.promotion.compatibility import check_compatibility
from fitgate.promotion.data import Validation, validate_table
from fitgate.promotion.nomination import challenger_of, check_fits, nominate, settled, without_tie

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
    alternatives: Alternatives
    refused: str | None = None  # The id of the model that `selection.accept` would ship.
    is_trial: bool = False  # It tells what would happen, and nothing goes into service.

    def under(self, metric: str) -> "Outcome":
        """Return the outcome as it would be with this `selection.metric`. It ships no model."""
        if metric == self.decision.metric:
            return self
        selection = self.selection.model_copy(update={"metric": metric})
        decision = self.alternatives.decision(metric)
        return replace(self, selection=selection, decision=decision).as_trial()

    def winner_by(self, metric: str) -> str | None:
        """Return the winner by a metric, or None if there is none or the metric cannot rank."""
        return self.under(metric).decision.winner if metric in self.metrics else None

    @property
    def metrics(self) -> list[str]:
        """The metrics that can rank the candidates, `selection.metric` first."""
        return [self.decision.metric, *self.alternatives.metrics]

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
    decision = nominate(comparison, selection, None if selection.pin else rival, effort)
    binds = selection.champion != "ignore"
    data = validate_table(comparison, rival, binds)
    of_table = list(data.checks)
    if rival and binds and decision.winner:
        of_table.append(check_compatibility(comparison.dataset, rival))

    def outcome(
        state: State, checks: list[Check], reason: Check | None, model: Model | None = in_service
    ) -> Outcome:
        checks = checks + ([reason] if reason else [])
        faults = [check for check in checks if check in of_table and check.status == "failed"]
        alternatives = Alternatives(comparison, selection, model, faults, effort)
        final = settled(comparison, decision, state, checks, model)
        return Outcome(comparison, selection, final, reason, model, data, alternatives)

    pinned = (
        not_applicable(f"selection.pin holds {selection.pin} in place") if selection.pin else None
    )
    if not decision.winner:
        return outcome("pinned" if pinned else "refused", data.checks + decision.checks, pinned)

    challenger = challenger_of(comparison, decision, selection, effort)
    is_comparable = all(check.status != "failed" for check in of_table)
    checks = of_table + check_fits(challenger, decision)
    if pinned:
        return outcome("pinned", checks, pinned)

    contest, model = meet(challenger, champion, superseded, data), challenger.model
    if in_service and in_service.is_intact and _is_same_model(in_service, model):
        return outcome("stayed", list(map(_accept, checks)), contest.check)
    if not is_comparable and contest.check.status == "passed":
        contest = replace(contest, check=not_applicable("the table has failed a check"))
    if contest.is_clear and rival:
        decision = without_tie(decision, rival)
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
