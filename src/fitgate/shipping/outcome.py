"""From a comparison and a selection to an outcome: ship the winner, keep the champion, or stop."""

from dataclasses import dataclass, replace
from typing import Literal

from fitgate.config import Selection
from fitgate.judging.checks import Check
from fitgate.judging.comparison import Comparison
from fitgate.judging.decision import Decision, decide
from fitgate.shipping import vetoes
from fitgate.shipping.challenge import Challenge, Standing
from fitgate.shipping.contender import Contender
from fitgate.shipping.model import Model
from fitgate.shipping.packing import pack, rebuild

Action = Literal["ship", "keep", "stop"]
OVERRIDE = "To ship the winner all the same, set selection.champion to ignore."


@dataclass(frozen=True)
class Lost:
    """A champion that the project's records name, and whose files cannot be had."""

    reason: str


@dataclass(frozen=True)
class Outcome:
    comparison: Comparison
    selection: Selection
    decision: Decision  # With every check.
    action: Action
    reason: Check | None  # The comparison with the champion, if it came to that.
    model: Model | None  # What is in service afterwards.

    def with_reason(self, reason: Check | None) -> "Outcome":
        checks = [check for check in self.decision.checks if check is not self.reason]
        decision = self.decision.model_copy(
            update={"checks": checks + ([reason] if reason else [])}
        )
        return replace(self, decision=decision, reason=reason)


def conclude(
    comparison: Comparison, selection: Selection, champion: Model | Lost | None
) -> Outcome:
    """Under `selection.pin`, `champion` is the pinned model."""
    order, scored = [*comparison.index.candidates], comparison.dataset.split.folds[0] > 0
    decision = decide(
        comparison.scores, order, comparison.metrics, selection, comparison.actuals[scored]
    )
    action: Action = "stop"
    checks, reason = list(decision.checks), None
    model = champion if isinstance(champion, Model) else None
    if decision.winner:
        winner = Contender(comparison, decision.winner, comparison.metrics[selection.metric])
        checks.insert(1, vetoes.against_baselines(winner))
        if selection.ship == "all_rows" and (spoilt := vetoes.spoilt_refit(winner)):
            checks.append(spoilt)
    if selection.pin:
        action, reason = "keep", _not_applicable(f"selection.pin holds {selection.pin} in place")
    elif decision.winner and all(check.status != "failed" for check in checks):
        action, reason = _meet(winner, champion, selection.champion)
        if action == "ship":
            model = pack(comparison, decision.winner, selection.ship, selection)
    if action == "keep" and model:  # Packed as every clone would pack it today.
        model = rebuild(comparison, model.card.fingerprint, selection, exactly=True) or model
    decision = decision.model_copy(update={"checks": checks})
    return Outcome(comparison, selection, decision, action, None, model).with_reason(reason)


def _meet(winner: Contender, champion: Model | Lost | None, policy: str) -> tuple[Action, Check]:
    if champion is None:
        return "ship", _not_applicable("there is no champion yet")
    if policy == "ignore":
        return "ship", _not_applicable("selection.champion is ignore")
    standing: Standing
    standing, detail = (
        ("unknown", champion.reason)
        if isinstance(champion, Lost)
        else Challenge(winner, champion).result()
    )
    if standing == "same":
        return "ship", _not_applicable(detail)
    action: Action = "stop" if standing in ("worse", "unknown") else "ship"
    if policy == "better" and standing in ("worse", "too close"):
        action = "keep"
    return action, Check(
        name="Better than the champion" if policy == "better" else "No worse than the champion",
        status="passed" if action == "ship" else "failed",
        detail=detail,
        remedy=OVERRIDE,
    )


def _not_applicable(why: str) -> Check:
    return Check(name="Comparison with the champion", status="not applicable", detail=why)
