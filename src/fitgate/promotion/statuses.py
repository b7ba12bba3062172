"""Each candidate's status after the gate, with the reason that the leaderboard and MLflow show."""

from fitgate.evaluation.checks import Check, details
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.decision import CandidateStatus, Decision, State, Status
from fitgate.model.model import Model
from fitgate.runtime.card import Card


def finalise(
    comparison: Comparison,
    decision: Decision,
    state: State,
    checks: list[Check],
    in_service: Model | None,
) -> Decision:
    """Complete a decision with the gate's results. `in_service` is the champion after the run."""
    decision = decision.model_copy(update={"state": state, "checks": checks})
    serving = candidate_in_service(comparison, in_service.card if in_service else None)
    statuses = {}
    for name in dict.fromkeys([*decision.ranking, *comparison.index.candidates]):
        if name == decision.winner:
            status, reason = _winner_status(comparison, decision, name == serving)
        else:
            status, reason = _other_status(comparison, decision, name)
        if name == serving and state == "pinned":
            status, reason = "pinned", f"selection.pin holds it in service; {reason}"
        elif name == serving and name != decision.winner:
            status, reason = "champion", f"it stays in service; {reason}"
        statuses[name] = CandidateStatus(status=status, reason=reason)
    return decision.model_copy(update={"placings": statuses})


def candidate_in_service(comparison: Comparison, card: Card | None) -> str | None:
    """Return the candidate with the same fit as a model's card, preferring the card's own name."""
    matches = [name for name, fit in comparison.fits.items() if card and fit == card.fit]
    return card.candidate if card and card.candidate in matches else next(iter(matches), None)


def why_put_forward(comparison: Comparison, decision: Decision) -> str:
    """Say how the winner was picked, as in "best cross-validated MAE". Its score may follow."""
    score = f"cross-validated {comparison.metrics[decision.metric].label}"
    if decision.choice == "by hand":
        return f"chosen by hand (selection.candidate), with a {score}"
    if decision.choice == "fallback":
        return (
            f"the champion's candidate, as {decision.best} is clearly worse once the test rows "
            f"count too, with a {score}"
        )
    if decision.choice == "baseline":
        return f"a baseline, which no candidate matches, with a {score}"
    if decision.choice == "simplest":
        return f"the simplest candidate close to the best (selection.prefer), with a {score}"
    return f"best {'eligible ' if decision.barred_ahead else ''}{score}"


def _winner_status(
    comparison: Comparison, decision: Decision, is_serving: bool
) -> tuple[Status, str]:
    assert decision.winner
    metric = comparison.metrics[decision.metric]
    score = metric.show(comparison.scores.candidates[decision.winner].cv[metric.name])
    why = f"{why_put_forward(comparison, decision)} of {score}"
    if decision.refusals:
        return "refused", f"{why}, but {details(decision.refusals)}"
    if decision.state == "pinned":
        held_back = "" if is_serving else ", but selection.pin holds another model in service"
        return "winner", why + held_back
    if accepted := details(decision.accepted):
        why += f", and accepted by selection.accept although {accepted}"
    return "shipped" if decision.state == "shipped" else "champion", why


def _other_status(comparison: Comparison, decision: Decision, name: str) -> tuple[Status, str]:
    if name in comparison.failures:
        return "failed", comparison.failures[name]
    if name in decision.ineligible:
        return "not eligible", decision.ineligible[name]
    if name in comparison.scores.baselines:
        return "baseline", "a guess that needs no model"
    if not (margin := decision.margins.get(name)):
        return "behind", "not ranked"
    if margin.is_zero:
        return "tied" if name in decision.tied else "behind", f"scores as {decision.winner} does"
    gap = comparison.metrics[decision.metric].show(abs(margin.behind))
    is_ahead = margin.behind < 0
    reason = f"{gap} {'ahead of' if is_ahead else 'behind'} {decision.winner}"
    if name in decision.tied:
        return "tied", f"{reason}: too close to call"
    return "ahead" if is_ahead else "behind", reason
