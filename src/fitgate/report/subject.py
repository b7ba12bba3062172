"""The model that a report is about."""

from dataclasses import dataclass

import numpy as np

from fitgate.shipping.evidence import Evidence
from fitgate.shipping.outcome import Outcome


@dataclass(frozen=True)
class Subject:
    name: str
    candidate: str | None  # None for a champion that is not among today's fits.
    predicted: np.ndarray  # For each of today's rows, a held-out prediction or NaN.
    scores: dict[str, dict[str, float | None]]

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
                return cls(card.candidate, None, predicted, scores)
            name = evidence.twin
        return cls(name, name, comparison.held_out(name), comparison.scores.candidates[name].values)
