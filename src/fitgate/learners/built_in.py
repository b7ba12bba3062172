"""The built-in models, and the one way in which any model is checked and fitted."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from fitgate.learners import foreign, linear
from fitgate.learners.boosting import boosting_defaults, fit_boosting
from fitgate.learners.boosting_names import NAMES, NOT_MONOTONIC, REFUSED
from fitgate.learners.forests import fit_trees, tree_defaults
from fitgate.learners.kernel import fit_kernel
from fitgate.learners.network import fit_network
from fitgate.learners.task import Task
from fitgate.learners.text import fit_text
from fitgate.runtime.errors import FitgateError, quote, suggest
from fitgate.runtime.learners.dates import Dates
from fitgate.runtime.learners.encoding import Encoder
from fitgate.runtime.learners.learner import Learner, Linked, MatrixModel
from fitgate.runtime.learners.sample import Sample

Params = Mapping[str, Any]

# On the tuning tables of benchmarks/dated.py, the day of the month cost `kernel` and `network` 2%
# where the dates spanned fewer. It cost the trees nothing, so they can still learn a payday.
MONTHS = 24


@dataclass(frozen=True)
class Recipe:
    """All that fitgate knows of a built-in model. A new one needs only the first three fields.

    Attributes:
        meaning: What it is, for its row in docs/reference/models.md.
        fit: Takes a `Task` and, as keywords, a candidate's `params`. Its signature says which
            parameters there are, and their defaults. It returns a model of the encoded matrix: a
            frozen dataclass from a module of `runtime.learners`.
        encoder: How typed columns become that matrix; None for a model that ignores them.
        monotonic: Whether `fit` keeps to `Task.signs`. If not, the model is not eligible under
            `data.monotonic`.
        names: For a `fit` that hands `**params` on to a library: each name that it accepts, and
            the main name of that parameter.
        defaults: For such a `fit`, its defaults given the number of rows and the `params`. It
            raises a ValueError for `params` that make no sense.
    """

    meaning: str
    fit: Callable[..., MatrixModel]
    encoder: Encoder | None
    monotonic: bool = False
    names: Mapping[str, str] | None = None
    defaults: Callable[[int, Params], dict[str, Any]] | None = None


def signature_defaults(function: Callable[..., Any]) -> dict[str, Any]:
    """Return those defaults of a function or a class that are plain numbers or strings."""
    parameters = inspect.signature(function).parameters.items()
    return {name: p.default for name, p in parameters if isinstance(p.default, int | float | str)}


def _trees(meaning: str, regressor: type, one_hot: int) -> Recipe:
    """Return the recipe for a scikit-learn tree or forest."""

    def defaults(rows: int, params: Params) -> dict[str, Any]:
        found = signature_defaults(regressor) | tree_defaults(regressor, rows, params)
        found.pop("max_features", None)  # It depends on the encoded columns.
        return found

    names = {n: n for n in inspect.signature(regressor).parameters if n != "monotonic_cst"}
    encoder = Encoder("filled", one_hot, local=True)
    return Recipe(meaning, partial(fit_trees, regressor), encoder, True, names, defaults)


def _linear(meaning: str, fit: Callable[..., MatrixModel], encoder: Encoder | None) -> Recipe:
    return Recipe(meaning, fit, encoder, monotonic=True)


BUILT_IN: Mapping[str, Recipe] = {
    "mean": _linear("A constant, added as `baseline_mean`", linear.fit_mean, None),
    "median": _linear("A constant, added as `baseline_median`", linear.fit_median, None),
    # Scaled, or directions that are small in raw units would be lost to rounding.
    "linear": _linear("Least squares", linear.fit_linear, Encoder("scaled")),
    "ridge": _linear("Ridge, which picks its own penalty", linear.fit_ridge, Encoder("tamed")),
    "huber": _linear(
        "Ridge with Huber's loss", partial(linear.fit_ridge, epsilon=1.35), Encoder("tamed")
    ),
    "poisson": _linear(
        "Poisson regression", partial(linear.fit_tweedie, power=1.0), Encoder("unskewed")
    ),
    "tweedie": _linear("Tweedie regression", linear.fit_tweedie, Encoder("unskewed")),
    "logistic": _linear("Logistic regression", linear.fit_logistic, Encoder("unskewed")),
    "kernel": Recipe(
        "A Gaussian process that learns which columns matter",
        fit_kernel,
        Encoder("unskewed", 12, local=True, months=MONTHS, one_hot_in_time=64),
    ),
    "network": Recipe(
        "The mean of some small neural networks",
        fit_network,
        Encoder("unskewed", 30, local=True, months=MONTHS),
    ),
    "tree": _trees("One decision tree", DecisionTreeRegressor, one_hot=100),
    "random_forest": _trees("A forest of 40 trees", RandomForestRegressor, one_hot=2),
    "extra_trees": _trees("A forest of 40 extra trees", ExtraTreesRegressor, one_hot=2),
    "lightgbm": Recipe(
        "Gradient boosting, with settings that follow the table's size",
        fit_boosting,
        Encoder("raw", 12, local=True),
        monotonic=True,
        names=NAMES,
        defaults=boosting_defaults,
    ),
}


def check_model(model: Any, params: Params) -> None:
    """Raise a ValueError that names a parameter which the model lacks or would not follow."""
    recipe = BUILT_IN[model] if isinstance(model, str) else None
    name = model if recipe else getattr(model, "__name__", type(model).__name__)
    known = foreign.parameter_names(model) if recipe is None else _parameter_names(recipe)
    for key in params:
        if known is None or key in known:
            continue
        if recipe and key in REFUSED:
            raise FitgateError(f"{name} does not take {quote(key)}. {REFUSED[key]}")
        if name == "linear" and key in linear.REMOVED_FROM_LINEAR:
            raise FitgateError(
                f"linear no longer takes {quote(key)}, which had no effect. Delete it, or run "
                "`fitgate upgrade`."
            )
        raise FitgateError(f"{name} has no parameter {quote(key)}. {suggest(key, sorted(known))}")
    if recipe and recipe.defaults:
        recipe.defaults(1, params)  # For the errors that it raises.


def _parameter_names(recipe: Recipe) -> set[str]:
    return set(recipe.names or inspect.signature(recipe.fit).parameters) - {"task"}


def honours_monotonic(model: Any, params: Params) -> bool:
    """Return whether the model, with these parameters, is sure to keep to `data.monotonic`."""
    breaks = any(value and NAMES.get(key) in NOT_MONOTONIC for key, value in params.items())
    return isinstance(model, str) and BUILT_IN[model].monotonic and not breaks


def fit_model(
    model: Any,
    params: Params,
    target_transform: str | None,
    sample: Sample,
    *,
    seed: int,
    monotonic: Mapping[str, int],
    quantile: float,
) -> Learner:
    """Fit an encoder and a model to the rows of `sample` that have weight, and return the pair.

    `model` is a built-in's name, a class, an estimator, or a function that builds one. `monotonic`
    gives 1 or -1 for each feature that predictions must rise or fall with. With `target_transform`
    the model learns the target's logarithm, but the learner predicts in the target's own units.
    It then favours the typical value over the mean, and is capped at twice the largest target.
    """
    check_model(model, params)
    if not sample.sample_weight.any():
        raise FitgateError("every row that it may learn from has a weight of 0.")
    if not sample.sample_weight.all():
        sample = sample.take(np.flatnonzero(sample.sample_weight))
    if target_transform:
        sample = replace(sample, y=_logs(sample.y, target_transform))
    if isinstance(model, str):
        signs = monotonic if honours_monotonic(model, params) else {}
        recipe = BUILT_IN[model]
        encoder, task = _encode(recipe.encoder, sample.top_coded(), seed, signs, quantile)
        learner = Learner(encoder, recipe.fit(task, **params))
    else:
        learner = foreign.fit_foreign(model, params, sample, seed)
    if not target_transform:
        return learner
    ceiling = float(sample.bounds[1] + np.log(2))
    return replace(learner, model=Linked(learner.model, target_transform, ceiling))


def _logs(y: np.ndarray, kind: str) -> np.ndarray:
    if y.min() < 0 or (kind == "log" and y.min() == 0):
        found = "a negative target" if y.min() < 0 else "a target of 0"
        raise FitgateError(f"target_transform {kind} cannot take {found}.")
    return np.asarray(np.log(y) if kind == "log" else np.log1p(y))


def _encode(
    encoder: Encoder | None, sample: Sample, seed: int, signs: Mapping[str, int], quantile: float
) -> tuple[Encoder, Task]:
    """Return the fitted encoder, and the task that holds the training rows as it encodes them."""
    if encoder is None:
        encoder, sample = Encoder.plain(), replace(sample, x=sample.x[[]])
    encoder, x = encoder.fit_transform(sample, seed, signs, fit_text)
    by_column, dated = np.zeros(x.shape[1], int), np.zeros(x.shape[1], bool)
    for block in encoder.blocks:
        by_column[block.start] = signs.get(block.name, 0)
        dated[block.start : block.end] = isinstance(block.part, Dates)
    return encoder, Task(x, sample, by_column, dated, seed, quantile)
