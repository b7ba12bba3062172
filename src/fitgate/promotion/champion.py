"""The check of the challenger's error against the champion's, under `selection.champion`.

Under `not_worse` the challenger fails if it is worse by more than `selection.tolerance` and by more
than chance. Under `better` it must show superiority, or the champion is kept. The champion's own
candidate is compared as retrained today, so new rows never make it better than itself.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from fitgate.evaluation.checks import Check
from fitgate.evaluation.decision import State
from fitgate.model.model import Model
from fitgate.promotion.challenger import Challenger
from fitgate.promotion.compatibility import target_mismatch
from fitgate.promotion.error_ratio import error_ratio, paired_ratio, retrained_champion

NAMES = {"not_worse": "No worse than the champion", "better": "Better than the champion"}


@dataclass(frozen=True)
class MissingChampion:
    """A champion that the project's records name, but whose files cannot be found."""

    reason: str
    # Its settings fitted to its rows again, with a different result. It serves for comparison.
    stand_in: Model | None = None


@dataclass(frozen=True)
class ChampionCheck:
    """The result of comparing the challenger with the champion."""

    check: Check
    state_if_failed: State = "refused"
    is_decisive: bool = False  # One of the two is clearly better.

    def state(self, other_checks: list[Check]) -> State:
        """Return whether the challenger ships, given the gate's other checks."""
        if any(check.has_failed for check in other_checks):
            return "refused"
        return self.state_if_failed if self.check.has_failed else "shipped"


def not_compared(why: str) -> ChampionCheck:
    return ChampionCheck(Check.not_applicable("Comparison with the champion", why))


def check_champion(
    challenger: Challenger,
    champion: Model | MissingChampion | None,
    superseded: Collection[str],
    is_old: np.ndarray | None,
) -> ChampionCheck:
    """Compare the errors, unless there is no other model to compare with or the policy waives it.

    A missing champion fails the check, and so does a challenger whose id is among `superseded`.
    """
    policy, model = challenger.selection.champion, challenger.model
    if champion is None:
        return not_compared("there is no champion yet")
    if policy == "ignore":
        return not_compared("selection.champion is ignore")
    if isinstance(champion, MissingChampion):
        if not champion.stand_in:
            return ChampionCheck(Check.failed(NAMES[policy], champion.reason))
        champion = champion.stand_in
    if model.card.fingerprint in superseded:
        detail = (
            f"it has shipped before, and this clone does not know of {champion.card.fingerprint}, "
            "which has since replaced it on the server"
        )
        remedy = "Bring this clone up to date with `git pull`."
        return ChampionCheck(Check.failed(NAMES[policy], detail, remedy))
    if model.card.fit == champion.card.fit or model.learners_id == champion.learners_id:
        return not_compared("the winner is the champion already")
    return compare_errors(challenger, champion, is_old)


def compare_errors(
    challenger: Challenger, champion: Model, is_old: np.ndarray | None = None
) -> ChampionCheck:
    """Apply the policy to the ratio of the errors. `is_old` marks the champion's training rows."""
    policy, tolerance = challenger.selection.champion, challenger.selection.tolerance
    if target_mismatch(challenger.comparison.dataset, champion.card):
        return not_compared("the two predict different things")
    if not (ratio := error_ratio(challenger, champion, is_old)):
        detail = (
            "the champion cannot be compared: its held-out errors are missing or were measured "
            "another way, and its recipe is not among today's candidates"
        )
        remedy = f"List {champion.card.candidate} under `candidates` as it was, with its columns."
        return ChampionCheck(Check.failed(NAMES[policy], detail, remedy))
    # A champion that does not load is not worth keeping on a tie.
    must_be_better = policy == "better" and not champion.load_error
    is_worse = ratio.is_worse(tolerance)
    passes = ratio.is_better if must_be_better else not is_worse
    check = Check(
        name=NAMES["better" if must_be_better else "not_worse"],
        status="passed" if passes else "failed",
        detail=ratio.describe(tolerance, must_be_better=must_be_better),
        remedy=_remedy(challenger, champion) if is_worse and not challenger.is_held_back else "",
    )
    return ChampionCheck(
        check, "kept" if must_be_better else "refused", is_worse or ratio.is_better
    )


def fallback_champion(challenger: Challenger, champion: Model) -> str | None:
    """Return the champion's retrained candidate, to ship in place of a clearly worse challenger.

    The challenger won on the folds, but can lose once the test rows count too. That need not stop a
    routine retrain, so this applies under `not_worse` while the metric is unchanged.
    """
    selection, terms = challenger.selection, champion.card.terms
    is_same_metric = terms and terms.selection["metric"] == selection.metric
    if selection.champion != "not_worse" or not is_same_metric:
        return None
    name = retrained_champion(challenger, champion)
    ratio = name and name != challenger.name and paired_ratio(challenger, name)
    return name if ratio and ratio.is_worse(selection.tolerance) else None


def _remedy(challenger: Challenger, champion: Model) -> str:
    recipes = {trained.recipe for trained in challenger.comparison.index.candidates.values()}
    if champion.card.recipe not in recipes:
        return f"List the champion, {champion.card.candidate}, under `candidates` as it was."
    return f"Set `selection.candidate` to {champion.card.candidate}, to ship that retrained."
