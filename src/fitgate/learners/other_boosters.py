"""What XGBoost, CatBoost and LightGBM's own estimators need for their categories and stopping."""

import inspect
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from fitgate.learners.text import fit_text
from fitgate.runtime.cells.text import find_column
from fitgate.runtime.learners.encoding import Encoder
from fitgate.runtime.learners.native import NativeCategories
from fitgate.runtime.learners.sample import Sample
from fitgate.runtime.privacy import MIN_ROWS

# The parameters that ask for each, by library: CatBoost, XGBoost, LightGBM.
_CATEGORIES = ("cat_features", "enable_categorical", "categorical_feature")
_STOPPING = (
    "od_wait",
    "od_pval",
    "use_best_model",
    "early_stopping_rounds",
    "early_stopping_round",
)
_STOP_WEIGHTS = ("sample_weight_eval_set", "eval_sample_weight")


def settings_of(estimator: Any) -> dict[str, Any]:
    """Return an estimator's parameters. A user's own class need not tell any."""
    return dict(estimator.get_params()) if hasattr(estimator, "get_params") else {}


def has_own_categories(estimator: Any) -> bool:
    return any(map(settings_of(estimator).get, _CATEGORIES))


def with_own_categories(
    estimator: Any, sample: Sample, seed: int
) -> tuple[Any, NativeCategories, pd.DataFrame]:
    """Return a booster that is set for the frame that it gets, the frame's encoder, and the frame.

    Its parameter lists the features by name or position or, if it is no list, means each category.
    """
    params, features = estimator.get_params(), sample.x.columns
    key = next(name for name in _CATEGORIES if params.get(name))
    own = list(sample.x.select_dtypes("category"))
    if isinstance(params[key], list | tuple):
        own = [
            features[name] if isinstance(name, int) else find_column(name, features, key)
            for name in params[key]
        ]
    counts = {name: sample.x[name].value_counts() for name in own}
    labels = tuple((name, tuple(n.index[n >= MIN_ROWS])) for name, n in counts.items())
    others = replace(sample, x=sample.x.drop(columns=own))
    encoder, numbers = Encoder("raw").fit_transform(others, seed, fit_text=fit_text)
    if key == "cat_features":
        params[key] = list(range(numbers.shape[1], numbers.shape[1] + len(labels)))
    params.pop("categorical_feature", None)  # LightGBM, like XGBoost, goes by a column's type.
    native = NativeCategories(encoder, labels)
    return type(estimator)(**params), native, native.beside(numbers, sample.x)


def stops_early(estimator: Any) -> bool:
    """Whether a booster, alone or at the end of a Pipeline, wants rows to stop its training by."""
    if isinstance(estimator, Pipeline):
        return stops_early(estimator[-1])
    if not any(map(settings_of(estimator).get, _STOPPING)):
        return False
    return not {"eval_set", "eval_X"}.isdisjoint(inspect.signature(estimator.fit).parameters)


def fit_stopping_early(estimator: Any, x: Any, sample: Sample) -> None:
    """Fit a booster to all but the sample's `stop` rows, on which it measures when to stop."""
    y, stop = np.array(sample.y), sample.stop
    learnt, held_out = x[~stop], x[stop]
    while isinstance(estimator, Pipeline):
        if len(estimator) > 1:
            steps = estimator[:-1]
            learnt, held_out = steps.fit_transform(learnt, y[~stop]), steps.transform(held_out)
        estimator = estimator[-1]
    known = inspect.signature(estimator.fit).parameters
    options: dict[str, Any] = {"eval_X": held_out, "eval_y": y[stop]}  # LightGBM's names.
    if "eval_X" not in known:
        options = {"eval_set": [(held_out, y[stop])]}
    if sample.weights is not None:
        options |= {name: [sample.weights[stop]] for name in _STOP_WEIGHTS if name in known}
        options["sample_weight"] = sample.weights[~stop]
    estimator.fit(learnt, y[~stop], **options)
