"""A user's own model: a regressor class, an estimator, or a function that builds one."""

import inspect
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from fitgate.learners.other_boosters import (
    fit_stopping_early,
    has_own_categories,
    settings_of,
    stops_early,
    with_own_categories,
)
from fitgate.learners.text import fit_text
from fitgate.runtime.errors import FitgateError, cause
from fitgate.runtime.learners.encoding import Encoder
from fitgate.runtime.learners.learner import Foreign, Frame, Learner, Transformer
from fitgate.runtime.learners.sample import Sample


def fit_foreign(model: Any, params: Mapping[str, Any], sample: Sample, seed: int) -> Learner:
    """Fit a regressor class on encoded numbers, or any other model on the typed columns."""
    is_class = isinstance(model, type) and not issubclass(model, Pipeline)
    if is_class:
        estimator = model(**_quiet(model, params, seed) | {**params})
    else:
        estimator = _seeded(_build(model, params), seed)
    encoder: Transformer
    if has_own_categories(estimator):
        estimator, encoder, x = with_own_categories(estimator, sample, seed)
    elif is_class:
        encoder, x = Encoder("scaled").fit_transform(sample, seed, fit_text=fit_text)
    else:
        encoder = Frame(tuple((name, _labels(values)) for name, values in sample.x.items()))
        x = encoder.transform(sample.x)
    weights = {} if sample.weights is None else {_weight_key(estimator): sample.weights}
    try:
        if stops_early(estimator):
            fit_stopping_early(estimator, x, sample)
        else:
            estimator.fit(x, np.array(sample.y), **weights)
    except (TypeError, ValueError) as error:
        is_lone_object = _is_instance(model) and not isinstance(model, Pipeline)
        if not is_lone_object or _are_all_numbers(sample.x):
            raise
        raise FitgateError(
            f"{cause(error).rstrip('.')}. An estimator object gets labels, dates and blanks as "
            f"they are. To have them encoded, give the class {type(model).__name__} as `model`, "
            "and its settings as `params`."
        ) from error
    return Learner(encoder, Foreign(estimator))


def parameter_names(model: Any) -> set[str] | None:
    """Return the keys that `params` may have; None for a model that takes any."""
    if _is_instance(model):
        return set(settings_of(model))
    return None if _takes_any(model) else set(inspect.signature(model).parameters)


def _is_instance(model: Any) -> bool:
    return hasattr(model, "fit") and not isinstance(model, type)


def _are_all_numbers(x: pd.DataFrame) -> bool:
    return all(values.dtype.kind == "f" and not values.hasnans for _, values in x.items())


def _takes_any(function: Any) -> bool:
    return any(p.kind is p.VAR_KEYWORD for p in inspect.signature(function).parameters.values())


def _build(model: Any, params: Mapping[str, Any]) -> Any:
    """Return a fresh, unfitted estimator with these parameters."""
    built = model if _is_instance(model) else model(**params)
    if not (_is_instance(built) and hasattr(built, "predict")):
        raise FitgateError(f"it gives a {type(built).__name__}, not a model with fit and predict.")
    # A function may hand out the same object each time. CatBoost's `cat_features` fails `clone`.
    built = deepcopy(built) if has_own_categories(built) else clone(built, safe=False)
    return built.set_params(**params) if params and _is_instance(model) else built


def _seeded(estimator: Any, seed: int) -> Any:
    """Give the seed to each step that has none, so that a fit repeats."""
    unset = [
        k
        for k, v in settings_of(estimator).items()
        if k.split("__")[-1] == "random_state" and v is None
    ]
    if unset:
        estimator.set_params(**dict.fromkeys(unset, seed))
    return estimator


def _labels(values: pd.Series) -> tuple[Any, ...] | None:
    if values.dtype != "category":
        return None
    return tuple(values.cat.remove_unused_categories().cat.categories.tolist())


def _weight_key(estimator: Any) -> str:
    """Return the keyword of `fit` that takes weights to the regressor."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_key(last)}"
    if isinstance(estimator, TransformedTargetRegressor) and estimator.regressor is not None:
        return _weight_key(estimator.regressor)
    # scikit-learn's wrappers hand on every keyword or fail; other code might drop it in silence.
    hands_on = estimator.fit.__module__.startswith("sklearn.") and _takes_any(estimator.fit)
    if hands_on or "sample_weight" in inspect.signature(estimator.fit).parameters:
        return "sample_weight"
    raise FitgateError(
        f"{type(estimator).__name__}.fit has no sample_weight, so it cannot follow data.weight or "
        "data.exposure."
    )


def _quiet(regressor: type, params: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """Return the class's settings for a repeatable fit on one thread, which writes no log files."""
    wanted = {"random_state": seed, "n_jobs": 1, "thread_count": 1, "allow_writing_files": False}
    if "random_seed" in params:  # CatBoost's other name for it; both at once are refused.
        del wanted["random_state"]
    return {name: value for name, value in wanted.items() if name in _declared(regressor)}


def _declared(regressor: type) -> set[str]:
    """Return a class's parameters, with those that it hands on to its parents, as XGBoost does."""
    init = vars(regressor).get("__init__", lambda **_: None)
    parents = regressor.__bases__ if _takes_any(init) else ()
    return set(inspect.signature(init).parameters).union(*map(_declared, parents))
