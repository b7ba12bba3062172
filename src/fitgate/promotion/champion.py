"""The winner meets the champion, under the policy in `selection.champion`."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fitgate.evaluation.checks import Check
from fitgate.model.model import Model
from fitgate.promotion.challenger import Challenger
from fitgate.promotion.compatibility import mismatch
from fitgate.promotion.data import Validation
from fitgate.promotion.error_ratio import error_ratio, recipe_of

NAMES = {"not_worse": "No worse than the champion", "better": "Better than the champion"}


@dataclass(frozen=True)
class Lost:
    """A champion that the project's records name, and whose files cannot be had."""

    reason: str
    # Today's fit of its recipe on its rows. It can be compared with, but is not that model.
    stand_in: Model | None = None


@dataclass(frozen=True)
class Contest:
    """How the winner's errors stood to the champion's."""

    check: Check
    keeps_champion: bool = False  # The winner failed only in not being better.
    is_clear: bool = False  # One of the two is clearly the better.


def meet(
    challenger: Challenger,
    champion: Model | Lost | None,
    superseded: Collection[str],
    data: Validation,
) -> Contest:
    policy, card = challenger.selection.champion, challenger.model.card

    if champion is None:
        return Contest(not_applicable("there is no champion yet"))
    if policy == "ignore":
        return Contest(not_applicable("selection.champion is ignore"))
    if isinstance(champion, Lost):
        if not champion.stand_in:
            return _refusal(policy, champion.reason)
        champion = champion.stand_in
    if card.fingerprint in superseded:
        return _refusal(
            policy,
            f"it has shipped before, and this clone does not know of {champion.card.fingerprint}, "
            "which has since replaced it on the server",
            "Bring this clone up to date with `git pull`.",
        )
    if card.fit == champion.card.fit or challenger.model.learners_id == champion.learners_id:
        return Contest(not_applicable("the winner is the champion already"))
    return compare_errors(challenger, champion, data.is_old)


def compare_errors(challenger: Challenger, champion: Model, is_old: np.ndarray | None) -> Contest:
    """Hold the winner's errors to the champion's. `is_old` marks the champion's rows."""
    policy = challenger.selection.champion
    if mismatch(challenger.comparison.dataset, champion.card):
        return Contest(not_applicable("the two predict different things"))
    if not (ratio := error_ratio(challenger, champion, is_old)):
        return _refusal(
            policy,
            "the champion cannot be compared: its held-out errors are missing or were measured "
            "another way, and its recipe is not among today's candidates",
            f"List {champion.card.candidate} under `candidates` as it was, with its columns.",
        )
    if policy == "better" and champion.load_error:
        policy = "not_worse"  # A model that does not load is not worth keeping on a tie.
    tolerance = challenger.selection.tolerance
    is_worse, is_better = ratio.is_worse(tolerance), ratio.is_better
    passes = is_better if policy == "better" else not is_worse
    detail = ratio.describe(tolerance, must_be_better=policy == "better")
    remedy = ""
    if is_worse and not challenger.is_held_back:
        remedy = _remedy_for_loss(challenger, champion)
    status: Literal["passed", "failed"] = "passed" if passes else "failed"
    check = Check(name=NAMES[policy], status=status, detail=detail, remedy=remedy)
    return Contest(check, policy == "better", is_worse or is_better)


def fallback(challenger: Challenger, champion: Model) -> str | None:
    """Return the champion's candidate, if the winner is clearly worse than that retrained.

    With the metric unchanged, that is no reason to stop: the retrain can go on with the candidate.
    """
    selection, terms = challenger.selection, champion.card.terms
    is_unchanged = terms and terms.selection["metric"] == selection.metric
    name = recipe_of(challenger, champion)
    if not (is_unchanged and selection.champion == "not_worse" and name) or name == challenger.name:
        return None
    ratio = error_ratio(challenger, champion, None)
    return name if ratio and ratio.is_worse(selection.tolerance) else None


def _remedy_for_loss(challenger: Challenger, champion: Model) -> str:
    recipes = {trained.recipe for trained in challenger.comparison.index.candidates.values()}
    if champion.card.recipe not in recipes:
        return f"List the champion, {champion.card.candidate}, under `candidates` as it was."
    return f"Set `selection.candidate` to {champion.card.candidate}, to ship that retrained."


def _refusal(policy: str, detail: str, remedy: str = "") -> Contest:
    return Contest(Check(name=NAMES[policy], status="failed", detail=detail, remedy=remedy))


def not_applicable(why: str) -> Check:
    return Check(name="Comparison with the champion", status="not applicable", detail=why)
