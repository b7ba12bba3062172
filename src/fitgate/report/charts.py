"""Data for the page's leaderboard under each metric, and for its chart of ranks by metric."""

from dataclasses import dataclass
from typing import Any

from fitgate.evaluation.checks import details
from fitgate.evaluation.metric import Metric
from fitgate.evaluation.scores import Scores
from fitgate.promotion.outcome import Outcome
from fitgate.promotion.statuses import candidate_in_service, why_put_forward
from fitgate.report import advice, board, wording

MOST_LINES = 15  # More cannot be told apart.
LONGEST_LABEL = 26  # Letters that fit left of the chart.
COLOURS = 6  # As many as the style sheet has.


@dataclass(frozen=True)
class RankLine:
    """One candidate's line across the chart of ranks."""

    name: str
    label: str  # The name, cut to fit.
    colour: int | None
    row: int  # Where its label stands.
    places: list[tuple[int, int]]  # The metric's position and the candidate's rank under it.
    wins: list[tuple[int, int]]  # Those of its places where it is the winner.


def rank_lines(outcome: Outcome, by: list[Metric]) -> list[RankLine]:
    """Return a line for each of the best, and for each metric's leader and winner.

    A winner is coloured, and drawn last.
    """
    decisions = [outcome.under(metric.name).decision for metric in by]
    winners = dict.fromkeys(filter(None, (each.winner for each in decisions)))
    notable = {*winners, *(name for each in decisions for name in each.ranking[:1])}
    scored = [n for n in outcome.decision.placings if any(n in each.ranking for each in decisions)]
    shown = [name for at, name in enumerate(scored) if at < MOST_LINES or name in notable]
    rankings = [[name for name in each.ranking if name in shown] for each in decisions]
    colours = {name: at % COLOURS for at, name in enumerate(winners)}
    labels, lines = wording.shortened(shown, LONGEST_LABEL), []
    for row, name in enumerate(shown):
        places = [(at, names.index(name)) for at, names in enumerate(rankings) if name in names]
        wins = [(at, place) for at, place in places if decisions[at].winner == name]
        lines.append(RankLine(name, labels[name], colours.get(name), row, places, wins))
    return sorted(lines, key=lambda line: (bool(line.wins), line.name == outcome.decision.winner))


def standings(outcome: Outcome, metric: Metric) -> dict[str, Any]:
    """Return the leaderboard as `select` would make it by one metric, for report.js to swap in.

    Each of its `rows` holds: the candidate's position under the primary metric; its note, CV score,
    interval and test score as text; its bar; and whether it wins and no check refuses it.
    """
    comparison, under = outcome.comparison, outcome.under(metric.name)
    decision, notes, bars = under.decision, board.notes(under), _bars(comparison.scores, metric)
    positions = {name: at for at, name in enumerate(outcome.decision.placings)}
    serving = candidate_in_service(comparison, outcome.model.card if outcome.model else None)
    if serving and notes[serving] not in ("shipped", "champion", "pinned") and under is not outcome:
        notes[serving] = ", ".join(filter(None, [notes[serving], "in service"]))
    rows = []
    for name, note in notes.items():
        cells = [note, "n/a", "n/a", "n/a"]
        if card := comparison.scores.candidates.get(name):
            interval = metric.show_interval(card.intervals["cv"][metric.name], brief=True)
            cv, test = (metric.show(part[metric.name], brief=True) for part in (card.cv, card.test))
            cells[1:] = cv, interval, test
        wins = name == decision.winner and not decision.refusals
        rows.append([positions[name], cells, bars.get(name), wins])
    about = f"{metric.meaning} {str(metric.direction).capitalize()} is better."
    return {"label": metric.label, "about": about, "rows": rows}


def caveats(outcome: Outcome) -> list[str]:
    """Return what keeps the top of a ranking out of service: a setting, or a failed check."""
    decision, told = outcome.decision, advice.passed_over(outcome)
    if decision.winner and decision.choice != "best":
        metric = outcome.comparison.metrics[decision.metric]
        score = metric.show(outcome.comparison.scores.candidates[decision.winner].cv[metric.name])
        why = why_put_forward(outcome.comparison, decision)
        told.insert(0, f"{decision.winner} is {why} of {score}.")
    if refusals := details(decision.refusals):
        told.append(f"Nothing new ships: {refusals}.")
    return told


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
