"""From a comparison and a selection to an outcome: ship the winner, keep the champion, or stop."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from fitgate.config import Selection
from fitgate.evaluation.checks import Check
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.decision import CandidateStatus, Decision, State
from fitgate.model.model import Model
from fitgate.model.track_record import MOST_EARLIER_TABLES, Lineage
from fitgate.promotion.alternatives import Alternatives
from fitgate.promotion.challenger import Challenger
from fitgate.promotion.champion import MissingChampion, check_champion, not_compared
from fitgate.promotion.compatibility import check_compatibility
from fitgate.promotion.data_checks import DataChecks, check_data
from fitgate.promotion.nomination import challenger_of, check_fits, nominate, without_tie
from fitgate.promotion.statuses import finalise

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
    """A decision that has been through the gate, with all that it was made from."""

    comparison: Comparison
    selection: Selection
    decision: Decision
    reason: Check | None  # The comparison with the champion, which is also the last check.
    model: Model | None  # The model in service afterwards.
    data: DataChecks
    alternatives: Alternatives
    refused: str | None = None  # The id to give `selection.accept`, to override a failed check.
    is_trial: bool = False  # A dry run: nothing goes into service.

    def under(self, metric: str) -> "Outcome":
        """Return the outcome of a dry run with this `selection.metric`."""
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
        """Return this outcome as a dry run, in which no candidate has the status "shipped"."""
        statuses = dict(self.decision.placings)
        for name, old in statuses.items():
            if old.status == "shipped":
                statuses[name] = CandidateStatus(status="winner", reason=old.reason)
        state = "shipped" if self.decision.state == "renewed" else self.decision.state
        decision = self.decision.model_copy(update={"placings": statuses, "state": state})
        return replace(self, decision=decision, is_trial=True)

    @property
    def action(self) -> Action:
        return ACTIONS[self.decision.state]

    @property
    def refuses_rows(self) -> bool:
        """Whether the table failed a check, and no person has accepted it."""
        return self.data.has_failed and self.action != "ship"


def conclude(
    comparison: Comparison,
    selection: Selection,
    champion: Model | MissingChampion | None,
    superseded: Collection[str] = (),
    effort: str | None = None,
) -> Outcome:
    """Rank the candidates, and check the table, the winner's fits and its error in that order.

    Under `selection.pin`, `champion` is the pinned model. `superseded` holds the ids of models that
    a shared registry has replaced without this clone's knowledge, and which may not come back.
    `effort` is the effort that chose the candidates, unless the user listed them.
    """
    in_service = champion if isinstance(champion, Model) else None
    reference = champion.stand_in if isinstance(champion, MissingChampion) else champion
    must_match = selection.champion != "ignore"
    decision = nominate(comparison, selection, None if selection.pin else reference, effort)
    data = check_data(comparison, reference, must_match)
    data_checks = list(data.checks)
    if reference and must_match and decision.winner:
        data_checks.append(check_compatibility(comparison.dataset, reference))
    is_table_sound = not any(check.has_failed for check in data_checks)

    def outcome(
        state: State, checks: list[Check], reason: Check | None, model: Model | None = in_service
    ) -> Outcome:
        failed = [check for check in checks if check.has_failed and check in data_checks]
        alternatives = Alternatives(comparison, selection, model, failed, effort)
        final = finalise(comparison, decision, state, [*checks, *filter(None, [reason])], model)
        return Outcome(comparison, selection, final, reason, model, data, alternatives)

    challenger = challenger_of(comparison, decision, selection, effort) if decision.winner else None
    checks = data_checks + (check_fits(challenger, decision) if challenger else decision.checks)
    if selection.pin:
        pinned = not_compared(f"selection.pin holds {selection.pin} in place")
        return outcome("pinned", checks, pinned.check)
    if not challenger:
        return outcome("refused", checks, None)

    model, versus = challenger.model, check_champion(challenger, champion, superseded, data.is_old)
    if in_service and in_service.is_intact and _is_same_model(in_service, model):
        return outcome("stayed", [check.accepted() for check in checks], versus.check)
    if reference and versus.is_decisive:
        decision = without_tie(decision, reference)
    if not is_table_sound and versus.check.status == "passed":
        versus = not_compared("the table has failed a check")
    if selection.accept == model.card.fingerprint:
        checks = [check.accepted() for check in checks]
        versus = replace(versus, check=versus.check.accepted())
    if (state := versus.state(checks)) != "shipped":
        return replace(outcome(state, checks, versus.check), refused=model.card.fingerprint)

    predecessor = reference if must_match and is_table_sound else None
    model = model.with_lineage(_lineage(challenger, predecessor, data))
    if in_service and _is_same_fit(in_service, model):
        state = "stayed" if in_service.card.fingerprint == model.card.fingerprint else "renewed"
    return outcome(state, checks, versus.check, model)


def _lineage(challenger: Challenger, predecessor: Model | None, data: DataChecks) -> Lineage:
    """Return what a new model inherits: the earlier models' tables, and the accepted faults.

    A table that shipped in spite of a failed check has no predecessor, and starts a new lineage.
    """
    tables = list(predecessor.lineage.tables) if predecessor else []
    old, new = predecessor and predecessor.track_record, challenger.model.track_record
    if old and not (new and new.table == old.table):
        tables.append(old.table)
    tables = tables[-MOST_EARLIER_TABLES:]
    return Lineage(tables=tuple(tables), accepted=data.accepted, effort=challenger.effort)


def _is_same_fit(one: Model, other: Model) -> bool:
    """Whether two models predict alike, or were made from the same rows, settings and code.

    A user's own estimator may fit differently each time, which is no reason to replace it.
    """
    first, second = (
        m.card.model_dump(include={"fit", "scope", "reading", "data"}) for m in (one, other)
    )
    return first == second or one.learners_id == other.learners_id


def _is_same_model(one: Model, other: Model) -> bool:
    """Whether two models are the same fit, selected, evaluated and split by the same settings."""
    terms = {"terms": {"selection", "evaluate", "split"}}
    first, second = (model.card.model_dump(include=terms) for model in (one, other))
    return first == second and _is_same_fit(one, other)
