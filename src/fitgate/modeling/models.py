"""The built-in models: how each is built, what it accepts and how it is fitted."""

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
from threadpoolctl import threadpool_limits

from fitgate.modeling.boosting import Boosting
from fitgate.modeling.encoding import Encoder
from fitgate.modeling.smooth import Kernel, Ridge


@dataclass(frozen=True)
class Recipe:
    regressor: type
    numbers: Any = "scaled"
    one_hot: int = 100
    defaults: Callable[[int], dict[str, Any]] = lambda rows: {}


def _forest(rows: int) -> dict[str, Any]:
    return {"n_estimators": 40, "max_features": 0.5, "min_samples_leaf": max(2, rows // 5000)}


BUILT_IN: Mapping[str, Recipe] = {
    "mean": Recipe(DummyRegressor, None),
    "median": Recipe(DummyRegressor, None, defaults=lambda rows: {"strategy": "median"}),
    "linear": Recipe(LinearRegression),
    "ridge": Recipe(Ridge, "tamed"),
    "huber": Recipe(Ridge, "tamed", defaults=lambda rows: {"epsilon": 1.35}),
    "kernel": Recipe(Kernel, "unskewed", 12),
    "tree": Recipe(DecisionTreeRegressor, "filled"),
    "random_forest": Recipe(RandomForestRegressor, "filled", 2, _forest),
    "extra_trees": Recipe(ExtraTreesRegressor, "filled", 2, _forest),
    "lightgbm": Recipe(Boosting, "raw", 12),
}


class LogTarget(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, model: Pipeline, kind: str) -> None:
        self.model = model
        self.kind = kind

    def fit(self, x: np.ndarray, y: np.ndarray, **fit_params: Any) -> Self:
        if y.min() < 0 or (self.kind == "log" and y.min() == 0):
            raise ValueError(f"target_transform {self.kind} cannot take a target of {y.min():g}.")
        logs = np.log(y) if self.kind == "log" else np.log1p(y)
        self.ceiling_ = float(logs.max()) + 0.7
        self.model.fit(x, logs, **fit_params)
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        logs = np.minimum(self.model.predict(x), self.ceiling_)
        return np.asarray(np.exp(logs) if self.kind == "log" else np.expm1(logs))


def build(
    model: str | type,
    params: Mapping[str, Any],
    target_transform: str | None,
    *,
    categorical: Sequence[bool],
    rows: int,
    seed: int,
) -> Pipeline:
    recipe = BUILT_IN[model] if isinstance(model, str) else Recipe(model)
    if recipe.regressor is Boosting:
        regressor = Boosting(dict(params), seed)
    else:
        names = inspect.signature(recipe.regressor).parameters
        ours = {k: v for k, v in {"random_state": seed, "n_jobs": 1}.items() if k in names}
        regressor = recipe.regressor(**{**ours, **recipe.defaults(rows), **params})
    steps = [("model", regressor)]
    if recipe.numbers:
        flags = [bool(flag) for flag in categorical]
        steps.insert(0, ("encode", Encoder(flags, recipe.numbers, recipe.one_hot, seed)))
    if target_transform:
        steps = [("model", LogTarget(Pipeline(steps), target_transform))]
    return Pipeline(steps)


def parameter_names(model: str | type) -> set[str] | None:
    regressor = BUILT_IN[model].regressor if isinstance(model, str) else model
    return None if regressor is Boosting else set(inspect.signature(regressor).parameters)


def fit(pipeline: Pipeline, x: np.ndarray, y: np.ndarray, *, stop: np.ndarray, final: bool = True) -> None:
    last, prefix = pipeline[-1], "model__"
    if isinstance(last, LogTarget):
        last, prefix = last.model[-1], prefix * 2
    extra = {f"{prefix}stop": stop, f"{prefix}final": final} if isinstance(last, Boosting) else {}
    with threadpool_limits(1):
        pipeline.fit(x, y, **extra)
