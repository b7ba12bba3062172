"""The built-in models, and the pipeline that any model is fitted in."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeRegressor

from fitgate.runtime.learners.boosting import Boosting, native_names
from fitgate.runtime.learners.encoding import Encoder, Numbers
from fitgate.runtime.learners.smooth import Kernel, Ridge


@dataclass(frozen=True)
class Recipe:
    regressor: type
    numbers: Numbers | None = "scaled"  # None: the model ignores its features.
    one_hot: int = 100
    defaults: Callable[[int, int], dict[str, Any]] = lambda rows, columns: {}


def _forest(rows: int, columns: int) -> dict[str, Any]:
    """Settings that bound a forest's time and its size on disk."""
    drawn = min(rows, max(5000, rows // 8))
    sampled = {"bootstrap": True, "max_samples": drawn} if drawn < rows else {}
    leaf, share = max(2, drawn // 4000), min(0.5, 100 / columns)
    return {"n_estimators": 40, "max_features": share, "min_samples_leaf": leaf} | sampled


BUILT_IN: Mapping[str, Recipe] = {
    "mean": Recipe(DummyRegressor, None),
    "median": Recipe(DummyRegressor, None, defaults=lambda *_: {"strategy": "median"}),
    # Scaled, because LinearRegression silently drops directions that are small in raw units.
    "linear": Recipe(LinearRegression),
    "ridge": Recipe(Ridge, "tamed"),
    "huber": Recipe(Ridge, "tamed", defaults=lambda *_: {"epsilon": 1.35}),
    "kernel": Recipe(Kernel, "unskewed", 12),
    "tree": Recipe(DecisionTreeRegressor, "filled"),
    "random_forest": Recipe(RandomForestRegressor, "filled", 2, _forest),
    "extra_trees": Recipe(ExtraTreesRegressor, "filled", 2, _forest),
    "lightgbm": Recipe(Boosting, "raw", 12),
}


class LogTarget(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Fits the logarithm of the target, encoding included, and predicts in its own units."""

    def __init__(self, model: Pipeline, kind: str) -> None:
        self.model = model
        self.kind = kind

    def fit(self, x: np.ndarray, y: np.ndarray, **fit_params: Any) -> Self:
        if y.min() < 0 or (self.kind == "log" and y.min() == 0):
            raise ValueError(f"target_transform {self.kind} cannot take a target of {y.min():g}.")
        logs = np.log(y) if self.kind == "log" else np.log1p(y)
        # One far-out feature value would otherwise become an astronomical prediction.
        self.ceiling_ = float(logs.max() + np.log(2))
        self.model.fit(x, logs, **fit_params)
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        logs = np.minimum(self.model.predict(x), self.ceiling_)
        return np.asarray(np.exp(logs) if self.kind == "log" else np.expm1(logs.clip(min=0)))


def build(
    model: str | type,
    params: Mapping[str, Any],
    target_transform: str | None,
    *,
    categorical: Sequence[bool],
    rows: int,
    seed: int,
) -> Pipeline:
    recipe = _recipe(model)
    if recipe.regressor is Boosting:
        regressor = Boosting(dict(params), seed)
    else:
        # Repeatable, on one thread, and (for CatBoost) with no folder of logs in the project.
        wanted = {
            "random_state": seed,
            "n_jobs": 1,
            "thread_count": 1,
            "allow_writing_files": False,
        }
        known = _declared(recipe.regressor)
        ours = {name: value for name, value in wanted.items() if name in known}
        if "random_seed" in params:  # CatBoost's other name for it; both at once are refused.
            ours.pop("random_state", None)
        regressor = recipe.regressor(**ours | recipe.defaults(rows, len(categorical)) | {**params})
    steps = [("model", regressor)]
    if recipe.numbers:
        steps.insert(
            0, ("encode", Encoder(list(categorical), recipe.numbers, recipe.one_hot, seed))
        )
    if target_transform:
        steps = [("model", LogTarget(Pipeline(steps), target_transform))]
    return Pipeline(steps)


def fit(pipeline: Pipeline, x: np.ndarray, y: np.ndarray, *, stop: np.ndarray) -> None:
    """`stop` marks the rows on which boosting finds its number of trees."""
    last, key = pipeline[-1], "model__stop"
    if isinstance(last, LogTarget):
        last, key = last.model[-1], f"model__{key}"
    pipeline.fit(x, y, **{key: stop} if isinstance(last, Boosting) else {})


def parameter_names(model: str | type) -> set[str] | None:
    """The keys that `params` may have; None for a class that takes any."""
    regressor = _recipe(model).regressor
    if regressor is Boosting:
        return set(native_names())
    parameters = inspect.signature(regressor).parameters
    return None if any(p.kind is p.VAR_KEYWORD for p in parameters.values()) else set(parameters)


def _recipe(model: str | type) -> Recipe:
    return BUILT_IN[model] if isinstance(model, str) else Recipe(model)


def _declared(regressor: type) -> set[str]:
    """A class's parameters, with those that it hands on to its parents, as XGBoost does."""
    parameters = inspect.signature(vars(regressor).get("__init__", lambda **_: None)).parameters
    hands_on = any(p.kind is p.VAR_KEYWORD for p in parameters.values()) and regressor is not object
    return set(parameters).union(*map(_declared, regressor.__bases__ if hands_on else ()))
