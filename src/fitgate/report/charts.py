"""Data for the page's leaderboard under each metric, and for its chart of ranks by metric."""

from dataclasses import dataclass
from typing import Any

from fitgate.evaluation.margins import rank
from fitgate.evaluation.metric import Metric
from fitgate.evaluation.scores import Scores
from fitgate.promotion.outcome import Outcome
from fitgate.report import board, wording

MOST_LINES = 15  # More cannot be told apart.
LONGEST_LABEL = 26  # Letters that fit left of the chart.
COLOURS = 6  # As many as the style sheet has.


@dataclass(frozen=True)
class RankLine:
    """One candidate's line across the chart of ranks."""

    name: str
    label: str  # The name, cut to fit.
    colour: int | None
    places: list[tuple[int, int]]  # The metric's position and the candidate's rank under it.


def rank_lines(outcome: Outcome, by: list[Metric]) -> list[RankLine]:
    """Return a line for each of the best. A winner by any metric is coloured, and drawn last."""
    decision, cards = outcome.decision, outcome.comparison.scores.candidates
    winners = dict.fromkeys(filter(None, [decision.winner, *decision.winners_by_metric.values()]))
    shown = [n for at, n in enumerate(decision.ranking) if at < MOST_LINES or n in winners]
    rankings = [rank({name: cards[name] for name in shown}, metric) for metric in by]
    colours = {name: at % COLOURS for at, name in enumerate(winners)}
    labels = wording.shortened(shown, LONGEST_LABEL)
    return [
        RankLine(
            name,
            labels[name],
            colours.get(name),
            [(at, ranking.index(name)) for at, ranking in enumerate(rankings) if name in ranking],
        )
        for name in sorted(shown, key=lambda name: (name in colours, name == decision.winner))
    ]


def standings(outcome: Outcome, metric: Metric) -> dict[str, Any]:
    """Return the leaderboard as ranked by one metric, which report.js swaps in when it is picked.

    Each of its `rows` holds: the candidate's position under the primary metric; its note, CV score,
    interval and test score as text; its bar; and whether it leads and no check refused it.
    """
    decision, scores, notes = outcome.decision, outcome.comparison.scores, board.notes(outcome)
    positions, bars = {name: at for at, name in enumerate(notes)}, _bars(scores, metric)
    leader = decision.winner
    if metric.name != decision.metric:
        leader = decision.winners_by_metric.get(metric.name)
        notes = _notes_by_another_metric(notes, leader, decision.ties_by_metric[metric.name])
    if leader and decision.placings[leader].status == "refused":
        leader = None
    in_order = {name: scores.candidates[name] for name in notes if name in scores.candidates}
    rows = []
    for name in dict.fromkeys([*rank(in_order, metric), *notes]):
        cells = [notes[name], "n/a", "n/a", "n/a"]
        if card := in_order.get(name):
            interval = metric.between(card.intervals["cv"][metric.name], brief=True)
            cv, test = (metric.show(part[metric.name], brief=True) for part in (card.cv, card.test))
            cells[1:] = cv, interval, test
        rows.append([positions[name], cells, bars.get(name), name == leader])
    about = f"{metric.meaning} {str(metric.direction).capitalize()} is better."
    return {"label": metric.label, "about": about, "rows": rows}


def _notes_by_another_metric(
    notes: dict[str, str], leader: str | None, tied: list[str]
) -> dict[str, str]:
    """Put that metric's leader and ties in place of the decision's, and keep what has happened."""
    changed = {}
    for name, note in notes.items():
        fact = "" if note in ("winner", "ahead", "tied") else note
        place = "best" if name == leader else "tied" if name in tied else ""
        changed[name] = ", ".join(filter(None, [place, fact]))
    return changed


def _bars(scores: Scores, metric: Metric) -> dict[str, list[int]]:
    """Return each CV interval's low end, score and high end, as percentages of a shared axis.

    The axis spans the better half, since a baseline would squeeze them into a corner.
    """
    spans = {}
    for name, card in scores.candidates.items():
        if (score := card.cv[metric.name]) is not None:
            low, high = card.intervals["cv"][metric.name] or (score, score)
            spans[name] = (low, score, high)
    rivals = [span for name, span in spans.items() if name not in scores.baselines]
    rivals.sort(key=lambda span: metric.sign * span[1])
    if not rivals:
        return {}
    ends = [end for span in rivals[: max(3, len(rivals) // 2)] for end in span]
    start, width = min(ends), (max(ends) - min(ends)) or 1
    return {
        name: [round(min(max(100 * (end - start) / width, 0), 100)) for end in span]
        for name, span in spans.items()
        if start <= span[1] <= start + width
    }
