"""The model `chronos`: its settings, what it needs installed, and the limit on its work."""

import re
import warnings
from collections.abc import Mapping
from importlib import metadata
from typing import Any

import numpy as np

from fitgate.runtime.environment import CannotRunError
from fitgate.runtime.errors import FitgateError, quote, suggest
from fitgate.runtime.learners.chronos import Chronos, load_network
from fitgate.runtime.learners.weights import Weights, folder_revision

CHRONOS = "chronos"
REPOSITORY, REVISION = "amazon/chronos-2", "915ec4364a8c2ad819c5cbfaf17fb092943969b0"
PARAMETERS = ("objective", "context", "repository", "revision", "folder")
LIBRARIES = ("chronos-forecasting", "torch", "transformers")
LONGEST_CONTEXT = 2048
# On one core Chronos-2 took 0.10 s for a series of 100 periods and 0.44 s for one of 2,048. So a
# forecast costs as much as 450 periods more, and the limit is about an hour.
OVERHEAD_PERIODS = 450
MOST_PERIODS = 20_000_000


def complete_params(params: Mapping[str, Any]) -> dict[str, Any]:
    """Check a candidate's `params`, and return them with the defaults and the weights' revision."""
    for key in params:
        if key not in PARAMETERS:
            raise FitgateError(f"chronos has no parameter {quote(key)}. {suggest(key, PARAMETERS)}")
    full = {"objective": "median", "context": LONGEST_CONTEXT, **params}
    if full["objective"] not in ("median", "mean"):
        raise FitgateError('the objective of chronos is "median" or "mean".')
    if type(full["context"]) is not int or not 1 <= full["context"] <= LONGEST_CONTEXT:
        raise FitgateError(f"context must be a whole number from 1 to {LONGEST_CONTEXT}.")
    if "folder" in full:
        if full.keys() & {"repository", "revision"}:
            raise FitgateError("give chronos a folder, or a repository and a revision, not both.")
        folder = str(full["folder"])
        return full | {"folder": folder, "revision": folder_revision(folder)}
    if full.setdefault("repository", REPOSITORY) == REPOSITORY:
        full.setdefault("revision", REVISION)
    if not re.fullmatch("[0-9a-f]{40}", str(full.get("revision"))):
        raise FitgateError(
            "set revision to the 40-character hash of a commit, so that the weights cannot "
            f"change. Hugging Face lists those of {full['repository']} under its files' history."
        )
    return full


def installed_pins() -> tuple[str, ...]:
    """Return `name==version` for the libraries that run it; nothing if any is not installed."""
    try:  # A build's suffix, as in 2.13.0+cpu, is on no general index.
        return tuple(f"{name}=={metadata.version(name).partition('+')[0]}" for name in LIBRARIES)
    except metadata.PackageNotFoundError:
        return ()


def make_chronos(params: Mapping[str, Any], known: int) -> Chronos:
    """Load the weights that complete `params` name, for a table with this many known columns."""
    source = params.get("folder", params.get("repository"))
    weights = Weights(source, params["revision"], "folder" in params)
    try:
        network = load_network(weights)
    except CannotRunError as error:  # DVC does not notice an install or a download.
        raise FitgateError(f"{error} In a project, then run `dvc repro --force`.") from None
    if known and not network.takes_known:
        warnings.warn("Chronos-Bolt cannot use forecast.known; Chronos-2 does.", stacklevel=1)
    return Chronos(weights, params["objective"], params["context"])


def refuse_too_much(lengths: np.ndarray, known: int) -> None:
    """Refuse a backtest that would take hours. `lengths` has each forecast's periods."""
    periods = int((lengths * (1 + known) + OVERHEAD_PERIODS).sum())
    if periods > MOST_PERIODS:
        raise FitgateError(
            f"its {len(lengths):,} forecasts would read {periods:,} periods, and the limit is "
            f"{MOST_PERIODS:,}, about an hour's work. Lower its params.context or split.folds, "
            "or leave out series or known columns."
        )
