"""The model that a report is about."""

from dataclasses import dataclass, replace

import numpy as np

from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.metric import Metric
from fitgate.evaluation.scores import Scorecard
from fitgate.model.model import Model, predict_unseen
from fitgate.promotion.outcome import Outcome
from fitgate.promotion.statuses import candidate_in_service
from fitgate.runtime.cells.columns import Column
from fitgate.training.splits import Split


def best_candidate(outcome: Outcome) -> str:
    """Return the winner or, where no candidate is eligible, the best of them."""
    return outcome.decision.winner or [*outcome.decision.ranking, *outcome.comparison.fits][0]


@dataclass(frozen=True)
class ReportedModel:
    """A candidate or an earlier champion, with what the report knows of its errors."""

    name: str
    card: Scorecard | None  # None for a champion that is not among today's fits.
    predicted: np.ndarray  # For each row of `Comparison.sample`, a held-out prediction or NaN.
    scores: dict[str, dict[str, float | None]]
    target: Column

    def show(self, metric: Metric, value: float | None, *, brief: bool = False) -> str:
        """Write one of its errors in its target's unit, which may not be today's."""
        return replace(metric, target_unit=self.target.unit).show(value, brief=brief)

    def predicted_rows(self, among: np.ndarray | None = None) -> np.ndarray:
        """Return the rows that it has a held-out prediction for, of all rows or `among` some."""
        rows = np.arange(len(self.predicted)) if among is None else among
        return np.asarray(rows[~np.isnan(self.predicted[rows])])

    def representative_rows(self, split: Split) -> np.ndarray:
        """Return the held-out rows to judge bias and segments on.

        The early folds of a time split had little to learn from, so there it is the test rows.
        """
        return self.predicted_rows(split.test if split.forward else None)

    @classmethod
    def candidate(cls, comparison: Comparison, name: str) -> "ReportedModel":
        card, target = comparison.scores.candidates[name], comparison.dataset.schema.target
        return cls(name, card, comparison.sample.held_out(name), card.values, target)

    @classmethod
    def of(cls, outcome: Outcome) -> "ReportedModel":
        """Return the model in service or, where the run stops, the best candidate."""
        comparison = outcome.comparison
        if outcome.action == "keep" and outcome.model:
            name = candidate_in_service(comparison, outcome.model.card)
            return (
                cls.candidate(comparison, name) if name else cls._earlier(comparison, outcome.model)
            )
        return cls.candidate(comparison, best_candidate(outcome))

    @classmethod
    def _earlier(cls, comparison: Comparison, model: Model) -> "ReportedModel":
        """A champion that is not among today's fits is shown by the scores that it shipped with."""
        card, sample = model.card, comparison.sample
        test = sample.dataset.split.test
        predicted = predict_unseen(model, sample.dataset.rows, sample.actuals.values)
        scores = card.terms.scores if card.terms else {}
        if not scores and len(unseen := test[~np.isnan(predicted[test])]):
            pair = (sample.actuals[unseen], predicted[unseen])
            scores = {"test": {name: metric(*pair) for name, metric in comparison.metrics.items()}}
        return cls(card.candidate, None, predicted, scores, card.reading.target)
