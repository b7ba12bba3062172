"""What to do about a decision, given the settings that it was made under."""

from fitgate.evaluation.gates import edits_to_pass
from fitgate.promotion.outcome import Outcome
from fitgate.report import wording
from fitgate.runtime.errors import count


def passed_over(outcome: Outcome) -> list[str]:
    """Return a sentence for each setting that kept a better candidate out, with its cost."""
    return list(filter(None, [_cost_of_choice(outcome), _barred(outcome)]))


def remedies(outcome: Outcome) -> list[str]:
    """Return a sentence for each failed check that has a remedy."""
    return list(dict.fromkeys(check.remedy for check in outcome.decision.refusals if check.remedy))


def override(outcome: Outcome) -> list[str]:
    """Return the sentence, if any, on how the winner could go into service all the same."""
    decision, selection = outcome.decision, outcome.selection
    if outcome.refused:
        how = "replace the `accept` line" if selection.accept else "add this line"
        return [
            f"To ship this one model all the same, {how} under `selection` in params.yaml: "
            f'accept: "{outcome.refused}"'
        ]
    if decision.winner and decision.placings[decision.winner].status == "winner":
        return [f"Remove `selection.pin` to let {decision.winner} challenge the pinned model."]
    return []


def _cost_of_choice(outcome: Outcome) -> str | None:
    """Say how far the winner is behind the best, if it was chosen by hand or as the simplest."""
    decision, metric = outcome.decision, outcome.comparison.metrics[outcome.decision.metric]
    margin = decision.margins.get(decision.best or "")
    if not margin or margin.behind >= 0 or decision.choice in ("fallback", "baseline"):
        return None
    interval = margin.interval and (-margin.interval[1], -margin.interval[0])
    cost = (
        f"That choice costs {metric.show(-margin.behind)} of {metric.label} against the best, "
        f"{decision.best}{wording.interval(metric, interval)}"
    )
    if not decision.refusals:
        return f"{cost}{': too close to call' if decision.best in decision.tied else ''}."
    undo = "`selection.candidate`" if decision.choice == "by hand" else "`selection.prefer`"
    return f"{cost}: remove {undo} to let the scores decide."


def _barred(outcome: Outcome) -> str | None:
    """Name what bars the candidates that score better than the winner, and how to admit one."""
    decision, comparison = outcome.decision, outcome.comparison
    if not decision.barred_ahead:
        return None
    name, *others = decision.barred_ahead
    metric, card = comparison.metrics[decision.metric], comparison.scores.candidates[name]
    who = f"{name}, the best of {count(1 + len(others), 'barred candidate')}," if others else name
    told = (
        f"{who} has a better {metric.label}, {metric.show(card.cv[metric.name])}, but "
        f"{decision.ineligible[name]}"
    )
    if name in comparison.scores.barred:
        return f"{told}."
    return f"{told}: to admit it, {edits_to_pass(card, comparison.metrics, outcome.selection)}."
