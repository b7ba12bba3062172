"""The geometry of the charts that carry users' names, which the page draws itself."""

from dataclasses import dataclass

from fitgate.config import BASELINES
from fitgate.judging.decision import Decision, rank
from fitgate.judging.metrics import Metric
from fitgate.judging.scores import Scorecard

COLOURS = ("#0b7a4b", "#c2571a", "#2563a8", "#9333a8", "#a8850b", "#c02652")
GREY = "#b4bcc7"


@dataclass(frozen=True)
class RankLine:
    name: str
    colour: str
    places: list[tuple[int, int]]  # The metric's position and the candidate's rank under it.


def rank_lines(outcome: Decision, cards: dict[str, Scorecard], by: list[Metric]) -> list[RankLine]:
    """A line for each candidate; those that win somewhere get a colour and are drawn last."""
    rankings = [rank(cards, metric) for metric in by]
    winners = dict.fromkeys(filter(None, [outcome.winner, *outcome.winners_by_metric.values()]))
    winners = winners or dict.fromkeys(ranking[0] for ranking in rankings if ranking)
    colours = {name: COLOURS[i % len(COLOURS)] for i, name in enumerate(winners)}
    return [
        RankLine(
            name,
            colours.get(name, GREY),
            [(i, ranking.index(name)) for i, ranking in enumerate(rankings) if name in ranking],
        )
        for name in sorted(
            outcome.ranking, key=lambda name: (name in colours, name == outcome.winner)
        )
    ]


def interval_bars(cards: dict[str, Scorecard], metric: Metric) -> dict[str, list[float]]:
    """Each CV interval's low end, score and high end, as percentages of a shared axis.

    The axis spans the better half, since a baseline would squeeze them into a corner.
    """
    spans = {}
    for name, card in cards.items():
        if (score := card.cv[metric.name]) is not None:
            low, high = card.intervals["cv"][metric.name] or (score, score)
            spans[name] = (low, score, high)
    rivals = sorted(
        (s for n, s in spans.items() if n not in BASELINES), key=lambda s: metric.sign * s[1]
    )
    if not rivals:
        return {}
    ends = [end for span in rivals[: max(3, len(rivals) // 2)] for end in span]
    start, width = min(ends), (max(ends) - min(ends)) or 1
    return {
        name: [min(max(100 * (end - start) / width, 0), 100) for end in span]
        for name, span in spans.items()
        if start <= span[1] <= start + width
    }
