"""Bringing the model in service to models/shipped, without a new decision."""

import subprocess
import sys

from fitgate.config import Params
from fitgate.evaluation.comparison import Comparison
from fitgate.files import Folder, write_text
from fitgate.model.mlmodel import MLMODEL
from fitgate.model.model import Model
from fitgate.project import history, loading, paths, records
from fitgate.project.champion import ChampionFinder
from fitgate.project.records import Recorded
from fitgate.project.terminal import Terminal
from fitgate.promotion.champion import Lost
from fitgate.runtime.errors import FitgateError
from fitgate.tracking.store import open_store


def fetch(may_refit: bool, out: Terminal) -> None:
    """Write the champion that `select` would meet to models/shipped, and say which it is.

    With `may_refit`, one of which no copy can be had is fitted again, by the stages before select.
    """
    paths.enter()
    params = loading.checked_params()
    found = _champion(params, None)
    if isinstance(found, Lost) and may_refit:
        out.say("No copy of the champion can be had, so the pipeline runs to fit it again.")
        _run_until_select()
        found = _champion(params, loading.comparison(params))
    if found is None:
        out.warn("There is no champion yet.")
        return
    if isinstance(found, Lost):
        if not found.stand_in:
            raise FitgateError(f"Nothing was fetched: {found.reason}.")
        out.warn("This machine fits the champion's recipe to other numbers, so the id differs.")
        found = found.stand_in
    named = f"{found.card.candidate} ({found.card.fingerprint})"
    if not found.is_intact:
        raise FitgateError(f"Nothing was fetched: each copy of the champion, {named}, is damaged.")
    Folder(paths.SHIPPED).become(found.files, last=MLMODEL)
    out.say(f"The champion, {named}, is in {paths.SHIPPED}.")


def _run_until_select() -> None:
    """Run the stages that fit and score. They decide nothing, so the last verdict's pages stand."""
    pages = {path: path.read_text("utf-8") for path in paths.PAGES if path.exists()}
    if subprocess.run([sys.executable, "-m", "dvc", "repro", "evaluate"]).returncode:
        raise FitgateError("The champion could not be fitted again; the lines above say why.")
    for path, text in pages.items():
        write_text(path, text)


def _champion(params: Params, comparison: Comparison | None) -> Model | Lost | None:
    last = records.read(Recorded, paths.SELECTION)
    with open_store(params.tracking, paths.origin()) as store:
        shipments = history.shipments(store)
        return ChampionFinder(store, comparison, params.selection, shipments, last).champion()
