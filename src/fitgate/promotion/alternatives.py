"""What the next run would decide under each other `selection.metric`."""

from dataclasses import dataclass, field

import numpy as np

from fitgate.config import Selection
from fitgate.evaluation.checks import Check
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.decision import Decision, State
from fitgate.evaluation.precision import FLOAT64_TOLERANCE
from fitgate.model.model import Model
from fitgate.promotion.challenger import Challenger
from fitgate.promotion.champion import compare_errors
from fitgate.promotion.error_ratio import retrained_champion
from fitgate.promotion.nomination import challenger_of, check_fits, nominate, without_tie
from fitgate.promotion.statuses import finalise


@dataclass(frozen=True)
class Alternatives:
    """The decision under each other metric, made on first use.

    It follows `conclude` but packs no model, which is slow. So it compares with the champion only
    if the champion's candidate has been retrained.
    """

    comparison: Comparison
    selection: Selection
    in_service: Model | None  # The next run's champion.
    failed_data_checks: list[Check]  # No metric changes these.
    effort: str | None
    _decisions: dict[str, Decision] = field(default_factory=dict, compare=False)

    @property
    def metrics(self) -> list[str]:
        """The other metrics that can rank these candidates."""
        left_out = (self.selection.metric, *self.comparison.scores.unsuitable)
        metrics = self.comparison.metrics
        return [name for name in metrics if metrics[name].direction and name not in left_out]

    def decision(self, metric: str) -> Decision:
        if metric not in self._decisions:
            selection = self.selection.model_copy(update={"metric": metric})
            self._decisions[metric] = self._decide(selection)
        return self._decisions[metric]

    def _decide(self, selection: Selection) -> Decision:
        comparison = self.comparison
        champion = None if selection.pin or selection.champion == "ignore" else self.in_service
        decision = nominate(comparison, selection, champion, self.effort)
        checks = self.failed_data_checks + decision.checks
        state: State = "refused"
        if decision.winner:
            challenger = challenger_of(comparison, decision, selection, self.effort)
            checks = self.failed_data_checks + check_fits(challenger, decision)
            state = "refused" if any(check.has_failed for check in checks) else "shipped"
            if champion and _needs_comparison(challenger, champion):
                versus = compare_errors(challenger, champion)
                checks, state = [*checks, versus.check], versus.state(checks)
                decision = without_tie(decision, champion) if versus.is_decisive else decision
        state = "pinned" if selection.pin else state
        in_service = None if state == "shipped" else self.in_service
        return finalise(comparison, decision, state, checks, in_service)


def _needs_comparison(challenger: Challenger, champion: Model) -> bool:
    """Whether the champion's candidate was retrained, and the challenger is not the champion.

    Predictions decide and not names, since a blend may consist of the champion alone.
    """
    comparison, name = challenger.comparison, retrained_champion(challenger, champion)
    if not name or comparison.fits[name] != champion.card.fit:
        return bool(name)
    ours, theirs = (comparison.sample.predictions(each).test for each in (challenger.name, name))
    return not np.allclose(ours, theirs, rtol=FLOAT64_TOLERANCE, atol=0)
