"""The winner meets the champion, under the policy in `selection.champion`."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from fitgate.evaluation.checks import Check
from fitgate.model.model import Model
from fitgate.promotion.challenger import Challenger
from fitgate.promotion.pairing import Pairing
from fitgate.promotion.question import check_question
from fitgate.promotion.standing import standings

NAMES = {"not_worse": "No worse than the champion", "better": "Better than the champion"}


@dataclass(frozen=True)
class Lost:
    """A champion that the project's records name, and whose files cannot be had."""

    reason: str
    # Today's fit of its recipe on its rows. It can be compared with, but is not that model.
    stand_in: Model | None = None


@dataclass(frozen=True)
class Meeting:
    check: Check
    loss: float | None = None  # Against the best champion so far; None if they were not compared.
    keeps_champion: bool = False  # The winner failed only in not being better.
    is_clear: bool = False  # One of the two is clearly the better.


def meet(
    challenger: Challenger, champion: Model | Lost | None, superseded: Collection[str]
) -> Meeting:
    policy, card = challenger.selection.champion, challenger.model.card

    def refusal(detail: str, remedy: str = "") -> Meeting:
        return Meeting(Check(name=NAMES[policy], status="failed", detail=detail, remedy=remedy))

    if champion is None:
        return Meeting(not_applicable("there is no champion yet"))
    if policy == "ignore":
        return Meeting(not_applicable("selection.champion is ignore"))
    if isinstance(champion, Lost):
        if not champion.stand_in:
            return refusal(champion.reason)
        champion = champion.stand_in
    if card.fingerprint in superseded:
        return refusal(
            f"it has shipped before, and this clone does not know of {champion.card.fingerprint}, "
            "which has since replaced it on the server",
            "Bring this clone up to date with `git pull`.",
        )
    if card.fit == champion.card.fit:
        return Meeting(not_applicable("the winner is the champion already"), champion.lineage.loss)

    record = champion.track_record
    pairing = Pairing.of(challenger, record) if record and record.periods else None
    if surprise := check_question(challenger, champion, pairing):
        return Meeting(surprise)
    if not (found := standings(challenger, champion, pairing)):
        return refusal(
            "the champion cannot be compared: its held-out errors are missing or were measured "
            "another way, and its recipe is not among today's candidates",
            f"List {champion.card.candidate} under `candidates` as it was, with its columns.",
        )
    if policy == "better" and champion.load_error:
        policy = "not_worse"  # A model that does not load is not worth keeping on a tie.
    decisive = next((standing for standing in found if standing.is_worse), found[0])
    is_reseeded = (card.recipe, card.data) == (champion.card.recipe, champion.card.data)
    passes = decisive.is_better and not is_reseeded if policy == "better" else not decisive.is_worse
    detail = decisive.describe(must_be_better=policy == "better")
    if policy == "better" and is_reseeded and decisive.is_better:
        detail = "it differs from the champion in its seed or split alone, so its lead is luck"
    remedy = ""
    if decisive.is_worse and not challenger.is_held_back:
        remedy = _remedy_for_loss(challenger, champion)
    status: Literal["passed", "failed"] = "passed" if passes else "failed"
    check = Check(name=NAMES[policy], status=status, detail=detail, remedy=remedy)
    is_clear = decisive.is_worse or (decisive.is_better and not is_reseeded)
    return Meeting(check, found[0].loss, policy == "better", is_clear)


def _remedy_for_loss(challenger: Challenger, champion: Model) -> str:
    recipes = {trained.recipe for trained in challenger.comparison.index.candidates.values()}
    if champion.card.recipe not in recipes:
        return f"List the champion, {champion.card.candidate}, under `candidates` as it was."
    return "Look for a change in the features or the rows since the champion."


def not_applicable(why: str) -> Check:
    return Check(name="Comparison with the champion", status="not applicable", detail=why)
