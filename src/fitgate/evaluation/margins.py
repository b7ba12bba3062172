"""The order of candidates on cross-validation, and when two are too close to call."""

import math

import numpy as np

from fitgate.evaluation.metric import Actuals, Metric
from fitgate.evaluation.scores import Scorecard
from fitgate.evaluation.uncertainty import Interval, fold_interval
from fitgate.runtime.records import Record

DIGITS = 12  # Of a score that count. In later ones, a blend differs from its only member.


class Margin(Record):
    """How far a candidate is behind the winner on cross-validation."""

    behind: float
    interval: Interval | None

    @property
    def is_clear(self) -> bool:
        """Whether the margin is beyond chance: its confidence interval leaves out zero."""
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]

    @property
    def is_nil(self) -> bool:
        """Whether the two score the same in every fold, as a blend and its only member do."""
        return self.behind == 0 and self.interval in (None, (0, 0))


def rank(cards: dict[str, Scorecard], metric: Metric) -> list[str]:
    """Return the candidates' names by CV score, best first, leaving out undefined scores."""
    scores = {name: card.cv[metric.name] for name, card in cards.items()}
    defined = [name for name, score in scores.items() if score is not None]
    return sorted(defined, key=lambda name: _badness(metric, scores[name]))


def is_better(metric: Metric, score: float | None, other: float | None) -> bool:
    """Whether a score beats another by more than rounding. Any score beats an undefined one."""
    return _badness(metric, score) < _badness(metric, other)


def _badness(metric: Metric, score: float | None) -> float:
    return math.inf if score is None else float(f"{metric.sign * score:.{DIGITS}g}")


def margin(
    card: Scorecard, leader: Scorecard, metric: Metric, ratio: float, comparisons: int
) -> Margin:
    """Return how far `card` is behind `leader`, with an interval from paired fold scores.

    `ratio` and `comparisons` are those of `fold_interval`.
    """

    def lead(own: float | None, leaders: float | None) -> float | None:
        if own is None or leaders is None:
            return None
        is_rounding = math.isclose(own, leaders, rel_tol=10**-DIGITS)
        return 0.0 if is_rounding else metric.sign * (own - leaders)

    behind = lead(card.cv[metric.name], leader.cv[metric.name]) or 0.0
    by_fold = list(map(lead, card.folds[metric.name], leader.folds[metric.name]))
    return Margin(behind=behind, interval=fold_interval(behind, by_fold, ratio, comparisons))


def tie_limit(rows: int) -> float:
    """The most error that a tied candidate may have beyond the winner's, as a share of that.

    Wild folds widen an interval until it holds zero, so a tie must also be small. The limit is
    about the most by which equally good models differ on this many rows.
    """
    return float(np.clip(3 / math.sqrt(rows), 0.05, 0.5))


def largest_tie(winner: Scorecard, metric: Metric, scored: Actuals) -> float:
    """Return `tie_limit` as a margin behind the winner, in the metric's own units."""
    perfect = metric(scored, scored.values) or 0
    error = abs((winner.cv[metric.name] or 0) - perfect)
    factor = 1 + tie_limit(len(scored))
    return error * ((factor**2 if metric.squared else factor) - 1)
