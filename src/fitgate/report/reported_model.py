"""The model that a report is about."""

from dataclasses import dataclass

import numpy as np

from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.scores import Scorecard
from fitgate.model.model import Model, predict_unseen
from fitgate.promotion.outcome import Outcome
from fitgate.runtime.cells.columns import Column
from fitgate.training.splits import Split


@dataclass(frozen=True)
class ReportedModel:
    name: str
    card: Scorecard | None  # None for a champion that is not among today's fits.
    predicted: np.ndarray  # For each of today's rows, a held-out prediction or NaN.
    scores: dict[str, dict[str, float | None]]
    target: Column

    def telling_rows(self, split: Split) -> np.ndarray:
        """Its held-out rows. Early folds of a time split knew little, so there only the test."""
        rows = split.test if split.forward else np.arange(len(self.predicted))
        return np.asarray(rows[~np.isnan(self.predicted[rows])])

    @classmethod
    def candidate(cls, comparison: Comparison, name: str) -> "ReportedModel":
        card, target = comparison.scores.candidates[name], comparison.dataset.schema.target
        return cls(name, card, comparison.held_out(name), card.values, target)

    @classmethod
    def of(cls, outcome: Outcome) -> "ReportedModel":
        """The model in service or, where the run stops, the best candidate, to show what failed."""
        comparison, decision = outcome.comparison, outcome.decision
        name = decision.winner or [*decision.ranking, *comparison.fits][0]
        if outcome.action == "keep" and outcome.model:
            card = outcome.model.card
            twin = next((n for n, fit in comparison.fits.items() if fit == card.fit), None)
            if twin is None:
                return cls._earlier(comparison, outcome.model)
            name = twin
        return cls.candidate(comparison, name)

    @classmethod
    def _earlier(cls, comparison: Comparison, model: Model) -> "ReportedModel":
        """A champion that is not among today's fits is shown by the scores that it shipped with."""
        card, test = model.card, comparison.dataset.split.test
        predicted = predict_unseen(model, comparison.dataset.rows, comparison.actuals.values)
        scores = card.terms.scores if card.terms else {}
        if not scores and len(unseen := test[~np.isnan(predicted[test])]):
            pair = (comparison.actuals[unseen], predicted[unseen])
            scores = {"test": {name: metric(*pair) for name, metric in comparison.metrics.items()}}
        return cls(card.candidate, None, predicted, scores, card.reading.target)
