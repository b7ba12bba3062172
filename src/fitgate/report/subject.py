"""The model that a report is about."""

from dataclasses import dataclass

import numpy as np

from fitgate.judging.comparison import Comparison
from fitgate.judging.scores import Scorecard
from fitgate.runtime.cells.columns import Column
from fitgate.shipping.evidence import Evidence
from fitgate.shipping.outcome import Outcome
from fitgate.training.splits import Split


@dataclass(frozen=True)
class Subject:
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
    def candidate(cls, comparison: Comparison, name: str) -> "Subject":
        card, target = comparison.scores.candidates[name], comparison.dataset.reading.target
        return cls(name, card, comparison.held_out(name), card.values, target)

    @classmethod
    def of(cls, outcome: Outcome) -> "Subject":
        """The model in service or, where the run stops, the best candidate, to show what failed."""
        comparison, decision = outcome.comparison, outcome.decision
        name = decision.winner or [*decision.ranking, *comparison.fits][0]
        if outcome.action == "keep" and outcome.model:
            evidence, card = Evidence(outcome.model, comparison), outcome.model.card
            if evidence.twin is None:
                predicted, test = evidence.held_out(), comparison.dataset.split.test
                known = test[~np.isnan(predicted[test])]
                scores = card.terms.scores if card.terms else {}
                if not scores and len(known):
                    pair = (comparison.actuals[known], predicted[known])
                    scores = {"test": {key: m(*pair) for key, m in comparison.metrics.items()}}
                return cls(card.candidate, None, predicted, scores, card.reading.target)
            name = evidence.twin
        return cls.candidate(comparison, name)
