"""Ranking candidates on cross-validation, and testing the difference between two of them."""

import math

import numpy as np

from fitgate.evaluation.metric import Actuals, Metric
from fitgate.evaluation.precision import FLOAT64_TOLERANCE, SIGNIFICANT_DIGITS
from fitgate.evaluation.scores import Scorecard, Values
from fitgate.evaluation.uncertainty import Interval, corrected_t_interval
from fitgate.runtime.records import Record

# The equivalence margin, as a share of the winner's error, is 3 / sqrt(rows) within these bounds.
# That is about the most by which equally good models differ: tests/evaluation/test_uncertainty.py
# finds them not tied in under 5% of trials.
EQUIVALENCE_FACTOR = 3
EQUIVALENCE_BOUNDS = (0.05, 0.5)


class PairedDifference(Record):
    """How far a candidate's CV score is behind the leader's, with its confidence interval."""

    behind: float
    interval: Interval | None

    @property
    def is_significant(self) -> bool:
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]

    @property
    def is_zero(self) -> bool:
        """Whether the two score the same in every fold, as a blend and its only member do."""
        return self.behind == 0 and self.interval in (None, (0, 0))


def rank(cards: dict[str, Scorecard], metric: Metric) -> list[str]:
    """Return the candidates' names by CV score, best first, leaving out undefined scores."""
    scores = {name: card.cv[metric.name] for name, card in cards.items()}
    return [name for name in best_first(scores, metric) if scores[name] is not None]


def best_first(scores: Values, metric: Metric) -> list[str]:
    """Sort names by their scores. Equal scores keep their order, and undefined ones come last."""
    return sorted(scores, key=lambda name: _as_loss(metric, scores[name]))


def is_better(metric: Metric, score: float | None, other: float | None) -> bool:
    """Whether a score beats another by more than rounding. Any score beats an undefined one."""
    return _as_loss(metric, score) < _as_loss(metric, other)


def _as_loss(metric: Metric, score: float | None) -> float:
    return math.inf if score is None else float(f"{metric.sign * score:.{SIGNIFICANT_DIGITS}g}")


def paired_difference(
    card: Scorecard, leader: Scorecard, metric: Metric, test_train_ratio: float, comparisons: int
) -> PairedDifference:
    """Compare two candidates fold by fold, by the corrected resampled t-test."""

    def difference(score: float | None, leading: float | None) -> float | None:
        if score is None or leading is None:
            return None
        is_rounding = math.isclose(score, leading, rel_tol=FLOAT64_TOLERANCE)
        return 0.0 if is_rounding else metric.sign * (score - leading)

    behind = difference(card.cv[metric.name], leader.cv[metric.name]) or 0.0
    by_fold = list(map(difference, card.folds[metric.name], leader.folds[metric.name]))
    interval = corrected_t_interval(behind, by_fold, test_train_ratio, comparisons)
    return PairedDifference(behind=behind, interval=interval)


def equivalence_margin(rows: int) -> float:
    """Return the share by which a tied candidate's error may exceed the winner's.

    Without it, a poor candidate could tie by having folds so erratic that no test rejects it.
    """
    return float(np.clip(EQUIVALENCE_FACTOR / math.sqrt(rows), *EQUIVALENCE_BOUNDS))


def largest_tie(winner: Scorecard, metric: Metric, cv_targets: Actuals) -> float:
    """Return the equivalence margin as a difference from the winner's score."""
    error = abs((winner.cv[metric.name] or 0) - metric.perfect_score(cv_targets))
    ratio = 1 + equivalence_margin(len(cv_targets))
    return error * ((ratio**2 if metric.squared else ratio) - 1)
