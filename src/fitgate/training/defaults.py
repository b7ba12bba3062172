"""A candidate's settings with the defaults spelt out, for the record."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fitgate.config import Candidate
from fitgate.learners import boosting, boosting_names, forests
from fitgate.learners.built_in import BUILT_IN
from fitgate.learners.task import Task
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.learners.sample import Sample
from fitgate.runtime.privacy import MIN_ROWS
from fitgate.training.own_code import import_object

# These are settled only in a fit: by the encoded columns, the seed, the costs or the constraints.
_UNKNOWN = {"feature_fraction", "max_bin", "max_features", "alpha", "path_smooth", "seed"}


def in_effect(settings: Mapping[str, Any], rows: int) -> dict[str, Any]:
    """One flat mapping. Defaults that follow the table's size are those for `rows` rows."""
    model, given = settings["model"], dict(settings["params"])
    keys = ("loss",) if model == "blend" else ("final",)
    own = {key: Candidate.model_fields[key].default for key in keys} | dict(settings)
    searched = set((own.get("search") or {}).get("space", ()))
    if model == "lightgbm":  # A search may use any of a parameter's names.
        searched = {boosting_names.NAMES[key] for key in searched}
    defaults = _of_model(model, own.pop("params"), rows)
    return {key: value for key, value in defaults.items() if key not in searched} | given | own


def _of_model(model: str, given: Mapping[str, Any], rows: int) -> dict[str, Any]:
    if model == "blend":
        return {}
    if model not in BUILT_IN:
        try:
            return _in_signature(import_object(model, "candidates"))
        except (FitgateError, TypeError, ValueError):  # An object given in Python has no path.
            return {}
    fit = BUILT_IN[model].fit
    if model == "lightgbm":
        given, x, none = boosting_names.by_main_names(given), np.empty((rows, 1)), np.zeros(1)
        task = Task(x, Sample(pd.DataFrame(), none, None, none, False, none), none, none, 0, 0.5)
        sized = boosting.default_settings(task, given)
        return {key: value for key, value in sized.items() if key not in _UNKNOWN} | given
    if isinstance(fit, partial) and fit.args:  # A scikit-learn tree or forest.
        found = _in_signature(fit.args[0])
        if "n_estimators" not in found:
            return found | {"min_samples_leaf": MIN_ROWS}
        sized = forests.bounded_settings(rows, 1, whole=given.get("bootstrap") is False)
        return {key: value for key, value in (found | sized).items() if key not in _UNKNOWN}
    return _in_signature(fit)


def _in_signature(function: Callable[..., Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters.items()
    return {name: p.default for name, p in parameters if isinstance(p.default, int | float | str)}
