"""What MLflow's UI says in words: of each run, of a version, and of the experiment."""

from collections.abc import Callable

from fitgate.config import Cost
from fitgate.evaluation.checks import details
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.decision import Decision
from fitgate.evaluation.figures import figure
from fitgate.evaluation.metric import Metric
from fitgate.evaluation.metrics import metric_table
from fitgate.report import templating
from fitgate.runtime.card import Card
from fitgate.runtime.errors import count, quote

LONGEST_TAG = 1000  # Characters of a reason, which can quote a long error. MLflow limits a tag.
ACCEPTED = "accepted: "  # Starts the reason of a model that `selection.accept` forced through.
_CHOICES = {
    "simplest": "as the simplest",
    "by hand": "by hand",
    "fallback": "as the champion's candidate",
    "baseline": "as no candidate matches it",
}


def markdown(text: str) -> str:
    """Escape a sentence for MLflow's UI, which would show a backslash before a dollar sign."""
    return templating.markdown(text).replace(r"\$", "$")


def about_runs(
    comparison: Comparison, decision: Decision, champion: str | None, version: int | None
) -> dict[str, dict[str, str]]:
    """Return the tags of each candidate's run. One that a check refused gets no `winner`."""
    found = {}
    for name in comparison.index.candidates:
        placing = decision.placings.get(name)  # A decision of format 1 or 2 has none.
        status, why = (placing.status, placing.reason) if placing else ("", "")
        is_winner = name == decision.winner and not decision.refusals
        tags = {"winner": "true"} if is_winner else {}
        if is_winner and status != "pinned":
            status = "winner"
        if status == "refused":  # The UI shows only the start, so that must be the reason.
            why = details(decision.refusals)
        if name == champion:
            tags["champion"] = "true"
            status = ", ".join(dict.fromkeys(filter(None, ["champion", status])))
            why = f"version {version}; {why}"
        found[name] = tags | {"status": status or "behind", "why": why[:LONGEST_TAG]}
    return found


def about_earlier_champion(version: int) -> dict[str, str]:
    """Return the tags of a champion's run, where it is not among today's candidates."""
    why = f"version {version}, still in service; these scores are from its own, earlier run"
    return {"champion": "true", "status": "champion", "why": why}


def about_rollback(candidate: str, version: int) -> str:
    """Return a line of Markdown on the champion, for the time until the next decision."""
    return markdown(
        f"Champion: {candidate}, version {version}. It was rolled back to, and is pinned."
    )


def about_experiment(decision: Decision, metric: Metric, champion: tuple[str, int] | None) -> str:
    """Return a line of Markdown on the champion and the winner, gist first: the UI cuts it off."""
    live = f"Champion: {champion[0]}, version {champion[1]}." if champion else "No champion."
    if decision.state == "pinned":
        live += " selection.pin holds it in service."
    won = f"{decision.winner or 'Nothing'} won by CV {metric.label}"
    if decision.choice != "best":
        how = _CHOICES[decision.choice]
        won = f"{decision.winner} was chosen {how}"
    if not decision.refusals:
        return markdown(f"{live} {won}.")
    gist = f"Failed the check {quote(decision.refusals[0].name)}"
    won = f"{won}, but " if decision.winner else ""
    return markdown(f"{gist}: {won}{details(decision.refusals)[:LONGEST_TAG]}. {live}")


def about_version(card: Card, reason: str) -> tuple[dict[str, str], str | None]:
    """Return a version's tags and description: what it was chosen by, and what it scored.

    A model of format 1 records neither. `reason` says why it ships.
    """
    if card.terms is None:
        return {}, None
    chosen = str(card.terms.selection["metric"])
    tags = {"metric": chosen}
    leading, told = card.target_kind.usual_metrics[:2], []
    for part, scores in card.terms.scores.items():
        for key in dict.fromkeys([chosen, *leading]):
            if (value := scores.get(key)) is not None:
                label, show = display(key, card.reading.target.unit)
                told.append(f"{'CV' if part == 'cv' else part} {label} {show(value)}")
                if key == chosen:
                    tags[f"{part}_{key}"] = f"{value:.6g}"
    text = f"{card.candidate}, chosen by {chosen}: {', '.join(told)}."
    if far := card.terms.far_rows:
        text += f" These scores leave out {count(far, 'far row')}, which the run's include."
    text += f" It learnt from {card.rows:,} rows." if card.rows else ""
    if reason.startswith(ACCEPTED):
        text = f"The gate refused it, and it was {reason[:LONGEST_TAG]}. {text}"
    return tags, markdown(text)


def display(name: str, unit: str) -> tuple[str, Callable[[float], str]]:
    """Return a stored metric's label and the function that writes its values in `unit`.

    One of the user's own may no longer be defined, so it gets its name and plain figures.
    """
    metric = metric_table(Cost(), unit).get(name)
    return (metric.label, metric.show) if metric else (name, figure)
