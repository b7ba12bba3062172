"""The defaults that a candidate's settings leave in effect, to be logged with its MLflow run."""

from collections.abc import Mapping
from typing import Any

from fitgate.config import Candidate
from fitgate.learners.built_in import BUILT_IN, signature_defaults
from fitgate.runtime.errors import FitgateError
from fitgate.training.own_code import import_object


def defaults_of(settings: Mapping[str, Any], rows: int) -> dict[str, Any]:
    """Return the defaults of a candidate and of its model as one flat mapping.

    Defaults that follow the table's size are those for `rows` rows. Left out are those of searched
    parameters, and those that only a fit settles, such as by the number of encoded columns.
    """
    model = settings["model"]
    key = "loss" if model == "blend" else "final"
    defaults = _model_defaults(model, settings["params"], rows)
    main_names = (BUILT_IN[model].names if model in BUILT_IN else None) or {}
    for searched in (settings.get("search") or {}).get("space", ()):
        defaults.pop(main_names.get(searched, searched), None)
    return defaults | {key: Candidate.model_fields[key].default}


def _model_defaults(model: str, given: Mapping[str, Any], rows: int) -> dict[str, Any]:
    if recipe := BUILT_IN.get(model):
        return recipe.defaults(rows, given) if recipe.defaults else signature_defaults(recipe.fit)
    if isinstance(model, str) and model.isidentifier():  # No path, as for a blend or a forecast's.
        return {}
    try:
        return signature_defaults(import_object(model, "candidates"))
    except (FitgateError, TypeError, ValueError):  # An object given in Python has no path.
        return {}
