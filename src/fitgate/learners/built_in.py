"""The built-in models, and the one way in which any model is checked and fitted."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from fitgate.learners import boosting_names, foreign, linear
from fitgate.learners.boosting import NOT_MONOTONIC, fit_boosting
from fitgate.learners.forests import fit_trees
from fitgate.learners.kernel import fit_kernel
from fitgate.learners.network import fit_network
from fitgate.learners.task import Task
from fitgate.runtime.errors import quote, suggest
from fitgate.runtime.learners.dates import Dates
from fitgate.runtime.learners.encoding import Encoder
from fitgate.runtime.learners.learner import Learner, Linked, MatrixModel
from fitgate.runtime.learners.sample import Sample


@dataclass(frozen=True)
class Recipe:
    fit: Callable[..., MatrixModel]  # Takes a Task, and the candidate's params as keywords.
    encoder: Encoder | None  # None: the model ignores its features.
    monotonic: bool = True
    names: Collection[str] = ()  # Its parameters, where the signature of `fit` does not give them.

    @property
    def parameters(self) -> set[str]:
        return set(self.names or inspect.signature(self.fit).parameters) - {"task"}


def _trees(regressor: type) -> Recipe:
    names = set(inspect.signature(regressor).parameters) - {"monotonic_cst"}
    encoder = Encoder("filled", 100 if regressor is DecisionTreeRegressor else 2, local=True)
    return Recipe(partial(fit_trees, regressor), encoder, names=names)


BUILT_IN: Mapping[str, Recipe] = {
    "mean": Recipe(linear.fit_mean, None),
    "median": Recipe(linear.fit_median, None),
    # Scaled, or directions that are small in raw units would be lost to rounding.
    "linear": Recipe(linear.fit_linear, Encoder("scaled", 100)),
    "ridge": Recipe(linear.fit_ridge, Encoder("tamed", 100)),
    "huber": Recipe(partial(linear.fit_ridge, epsilon=1.35), Encoder("tamed", 100)),
    "poisson": Recipe(partial(linear.fit_tweedie, power=1.0), Encoder("unskewed", 100)),
    "tweedie": Recipe(linear.fit_tweedie, Encoder("unskewed", 100)),
    "kernel": Recipe(fit_kernel, Encoder("unskewed", 12, local=True), monotonic=False),
    "network": Recipe(fit_network, Encoder("unskewed", 30, local=True), monotonic=False),
    "tree": _trees(DecisionTreeRegressor),
    "random_forest": _trees(RandomForestRegressor),
    "extra_trees": _trees(ExtraTreesRegressor),
    "lightgbm": Recipe(fit_boosting, Encoder("raw", 12, local=True), names=boosting_names.NAMES),
}


def check_model(model: Any, params: Mapping[str, Any]) -> None:
    """Raises a ValueError that names a parameter which the model lacks or would not follow."""
    built_in = isinstance(model, str)
    known = BUILT_IN[model].parameters if built_in else foreign.parameter_names(model)
    name = model if built_in else getattr(model, "__name__", type(model).__name__)
    for key in params:
        if known is None or key in known:
            continue
        if built_in and (advice := boosting_names.REFUSED.get(key)):
            raise ValueError(f"{name} does not take {quote(key)}. {advice}")
        raise ValueError(f"{name} has no parameter {quote(key)}. {suggest(key, sorted(known))}")
    if built_in and model == "lightgbm":
        boosting_names.by_main_names(params)  # Checks the objective.


def honours_monotonic(model: Any, params: Mapping[str, Any]) -> bool:
    """Whether the model is sure to keep to `monotonic`."""
    breaks = any(
        on and boosting_names.NAMES.get(key) in NOT_MONOTONIC for key, on in params.items()
    )
    return isinstance(model, str) and BUILT_IN[model].monotonic and not breaks


def fit_model(
    model: Any,
    params: Mapping[str, Any],
    target_transform: str | None,
    sample: Sample,
    *,
    seed: int,
    monotonic: Mapping[str, int],
    quantile: float,
) -> Learner:
    """`model` is a built-in's name, a class, an estimator, or a function that builds one."""
    check_model(model, params)
    if not sample.sample_weight.any():
        raise ValueError("every row that it may learn from has a weight of 0.")
    if not sample.sample_weight.all():
        sample = sample.take(np.flatnonzero(sample.sample_weight))
    if target_transform:
        sample = replace(sample, y=_logs(sample.y, target_transform))
    if isinstance(model, str):
        signs = monotonic if honours_monotonic(model, params) else {}
        recipe = BUILT_IN[model]
        encoder, task = _encode(recipe.encoder, sample, seed, signs, quantile)
        learner = Learner(encoder, recipe.fit(task, **params))
    else:
        learner = foreign.fit_foreign(model, params, sample, seed)
    if not target_transform:
        return learner
    ceiling = float(sample.y.max() + np.log(2))
    return replace(learner, model=Linked(learner.model, target_transform, ceiling))


def _logs(y: np.ndarray, kind: str) -> np.ndarray:
    if y.min() < 0 or (kind == "log" and y.min() == 0):
        raise ValueError(f"target_transform {kind} cannot take a target of {y.min():g}.")
    return np.asarray(np.log(y) if kind == "log" else np.log1p(y))


def _encode(
    encoder: Encoder | None, sample: Sample, seed: int, signs: Mapping[str, int], quantile: float
) -> tuple[Encoder, Task]:
    if encoder is None:
        encoder, sample = Encoder.plain(), replace(sample, x=sample.x[[]])
    encoder, x = encoder.fit_transform(sample, seed, signs)
    by_column, dated = np.zeros(x.shape[1], int), np.zeros(x.shape[1], bool)
    for block in encoder.blocks:
        by_column[block.start] = signs.get(block.name, 0)
        dated[block.start : block.end] = isinstance(block.part, Dates)
    return encoder, Task(x, sample, by_column, dated, seed, quantile)
