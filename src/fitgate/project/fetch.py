"""Bringing the model in service to models/shipped, without a new decision."""

from fitgate.project import loading, paths
from fitgate.project.champion import ChampionFinder
from fitgate.project.dvc_outputs import write_shipped
from fitgate.project.refitting import compare_here
from fitgate.project.terminal import Terminal
from fitgate.promotion.champion import MissingChampion
from fitgate.runtime.errors import FitgateError
from fitgate.tracking.store import open_store


def fetch(may_refit: bool, out: Terminal) -> None:
    """Write the champion that `select` would meet to models/shipped, and say which it is.

    With `may_refit`, one of which no copy can be had is fitted again, by the stages before select.
    """
    paths.enter()
    params = loading.checked_params()
    with open_store(params.tracking, paths.origin()) as store:
        found = ChampionFinder.of(store, params.selection).champion()
    if isinstance(found, MissingChampion) and may_refit:
        out.say("No copy of the champion can be had, so the pipeline runs to fit it again.")
        comparison = compare_here()
        with open_store(params.tracking, paths.origin()) as store:
            found = ChampionFinder.of(store, params.selection, comparison).champion(out)
    if found is None:
        out.warn("There is no champion yet.")
        return
    if isinstance(found, MissingChampion):
        if not found.stand_in:
            raise FitgateError(f"Nothing was fetched: {found.reason}.")
        out.warn("This machine fits the champion's recipe to other numbers, so the id differs.")
        found = found.stand_in
    named = f"{found.card.candidate} ({found.card.fingerprint})"
    if not found.is_intact:
        raise FitgateError(f"Nothing was fetched: each copy of the champion, {named}, is damaged.")
    write_shipped(found)
    out.say(f"The champion, {named}, is in {paths.SHIPPED}.")
