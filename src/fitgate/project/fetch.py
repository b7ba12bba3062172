"""Bringing the model in service to models/shipped, without a new decision."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import replace
from pathlib import Path

from fitgate.config import load_params
from fitgate.evaluation.comparison import Comparison
from fitgate.model.model import Model
from fitgate.project import loading, paths
from fitgate.project.champion import ChampionFinder
from fitgate.project.dvc_outputs import write_shipped
from fitgate.project.history import commits_recording
from fitgate.project.pipeline import write_pages
from fitgate.project.terminal import Terminal
from fitgate.promotion.champion import Lost
from fitgate.runtime.errors import FitgateError
from fitgate.tracking.store import LOCAL, open_store


def fetch(may_refit: bool, out: Terminal) -> None:
    """Write the champion that `select` would meet to models/shipped, and say which it is.

    With `may_refit`, one of which no copy can be had is fitted again, by the stages before select.
    """
    paths.enter()
    params = loading.checked_params()
    with open_store(params.tracking, paths.origin()) as store:
        finder = ChampionFinder.of(store, params.selection)
        found, named = finder.champion(), finder.named()
    if found is None:
        out.warn("There is no champion yet.")
        return
    model = found.stand_in if isinstance(found, Lost) else found
    if isinstance(found, Lost):
        if may_refit and named and not model:
            out.say("No copy of the champion can be had, so the pipeline runs to fit it again.")
            model = _fitted_again(finder, named.fingerprint)
        if not (model and named):
            raise FitgateError(f"Nothing was fetched: {found.reason}.")
        if model.card.fingerprint != named.fingerprint:
            out.warn("This machine fits the champion's recipe to other numbers, so the id differs.")
    assert model
    which = f"{model.card.candidate} ({model.card.fingerprint})"
    if not model.is_intact:
        raise FitgateError(f"Nothing was fetched: each copy of the champion, {which}, is damaged.")
    write_shipped(model)
    out.say(f"The champion, {which}, is in {paths.SHIPPED}.")


def _fitted_again(finder: ChampionFinder, wanted: str) -> Model | None:
    """Fit a model from today's table and settings or else from those of its commit."""
    if model := replace(finder, comparison=_compared(os.environ)).refit(wanted):
        return model
    for commit in commits_recording(wanted)[:1]:
        with _checkout_of(commit):
            comparison = _compared(os.environ | {"MLFLOW_TRACKING_URI": f"sqlite:///{LOCAL}"})
            return replace(finder, comparison=comparison).refit(wanted)
    return None


def _compared(environment: Mapping[str, str]) -> Comparison | None:
    """Run the stages that fit and score. They decide nothing, so the last verdict's pages stand."""
    pages = {path.name: path.read_text("utf-8") for path in paths.PAGES if path.exists()}
    if subprocess.run(
        [sys.executable, "-m", "dvc", "repro", "evaluate"], env=environment
    ).returncode:
        return None
    write_pages(pages)
    return loading.comparison(load_params(paths.PARAMS))


@contextmanager
def _checkout_of(commit: str) -> Iterator[None]:
    """Work in a temporary copy of the project as of a commit."""
    top, inside = (paths.git("rev-parse", what) for what in ("--show-toplevel", "--show-prefix"))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        paths.git("clone", "--quiet", "--shared", "--no-checkout", top, scratch)
        paths.git("-C", scratch, "checkout", "--quiet", commit)
        with chdir(Path(scratch, inside)):
            yield
