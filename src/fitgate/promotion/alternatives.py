"""What would be decided next, were `selection.metric` changed."""

from dataclasses import dataclass, field

import numpy as np

from fitgate.config import Selection
from fitgate.evaluation.checks import Check
from fitgate.evaluation.comparison import ROUNDING, Comparison
from fitgate.evaluation.decision import Decision, State
from fitgate.model.model import Model
from fitgate.promotion.challenger import Challenger
from fitgate.promotion.champion import compare_errors
from fitgate.promotion.error_ratio import recipe_of
from fitgate.promotion.nomination import challenger_of, check_fits, nominate, settled, without_tie


@dataclass(frozen=True)
class Alternatives:
    """The decision by each other metric. Each is made when it is first asked for.

    It takes the steps of `conclude`, but packs no model. So it does not meet a champion whose
    recipe is not among today's candidates.
    """

    comparison: Comparison
    selection: Selection
    live: Model | None  # What is in service, and so the next run's champion.
    faults: list[Check]  # The checks that the table has failed, whatever the metric.
    effort: str | None
    _made: dict[str, Decision] = field(default_factory=dict, compare=False)

    @property
    def metrics(self) -> list[str]:
        """The other metrics that can rank these candidates."""
        left_out = (self.selection.metric, *self.comparison.scores.unsuitable)
        metrics = self.comparison.metrics
        return [name for name in metrics if metrics[name].direction and name not in left_out]

    def decision(self, metric: str) -> Decision:
        if metric not in self._made:
            self._made[metric] = self._decide(self.selection.model_copy(update={"metric": metric}))
        return self._made[metric]

    def _decide(self, selection: Selection) -> Decision:
        comparison = self.comparison
        champion = None if selection.pin or selection.champion == "ignore" else self.live
        decision = nominate(comparison, selection, champion, self.effort)
        checks = self.faults + decision.checks
        state: State = "refused"
        if decision.winner:
            challenger = challenger_of(comparison, decision, selection, self.effort)
            checks = self.faults + check_fits(challenger, decision)
            state = "refused" if any(check.status == "failed" for check in checks) else "shipped"
            if champion and _is_other_fit(challenger, champion):
                contest = compare_errors(challenger, champion, None)
                checks.append(contest.check)
                decision = without_tie(decision, champion) if contest.is_clear else decision
                if state == "shipped" and contest.check.status == "failed":
                    state = "kept" if contest.keeps_champion else "refused"
        state = "pinned" if selection.pin else state
        live = None if state == "shipped" else self.live
        return settled(comparison, decision, state, checks, live)


def _is_other_fit(challenger: Challenger, champion: Model) -> bool:
    """Whether the champion's recipe is among today's, and the winner is not the champion's fit.

    A blend that is all one member is that member's fit.
    """
    comparison, name = challenger.comparison, recipe_of(challenger, champion)
    if not name or comparison.fits[name] != champion.card.fit:
        return bool(name)
    ours, theirs = (comparison.sample.predictions(each).test for each in (challenger.name, name))
    return not np.allclose(ours, theirs, rtol=ROUNDING, atol=0)
