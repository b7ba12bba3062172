"""LightGBM with defaults that suit the table's size and a tree count found by early stopping."""

from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np

from fitgate.learners.boosting_export import export
from fitgate.learners.boosting_names import by_main_names
from fitgate.learners.task import Task, median, refuse_negative
from fitgate.runtime.learners.learner import Linked
from fitgate.runtime.privacy import MIN_ROWS

LOGGED = {"poisson", "gamma", "tweedie"}  # These model the mean's logarithm.
# LightGBM sets these objectives' leaves after growing a tree, which would undo a constraint.
RENEWED = {"regression_l1", "quantile"}
# With any of these set, LightGBM takes a constraint and then breaks it.
NOT_MONOTONIC = ("linear_tree", "path_smooth", "quant_train_renew_leaf", "zero_as_missing")


def fit_boosting(task: Task, **params: Any) -> Linked:
    """Finds the tree count on the `stop` rows, then trains on all rows.

    The target is standardised: Huber's `alpha` and the penalties are in units of its spread.
    """
    given, y, weights = by_main_names(params), task.y, task.sample.weights
    if given["objective"] == "mape":  # LightGBM's own treats every target below 1 as 1.
        if not y.all():
            raise ValueError("objective mape cannot take a target of 0.")
        weights = task.sample.sample_weight / np.abs(y)
        given["objective"], weights = "regression_l1", weights / weights.mean()
    logged = given["objective"] in LOGGED
    if logged:
        refuse_negative(y, f"objective {given['objective']}")
    settings = default_settings(task, given) | given
    centre = 0.0 if logged else median(y, weights)
    scale = float(np.average(np.abs(y - centre), weights=weights)) or 1.0
    y = (y - centre) / scale
    if task.signs.any():
        settings["monotone_constraints"] = task.signs.tolist()
        if given["objective"] in RENEWED:
            alpha = settings["alpha"] if given["objective"] == "quantile" else 0.5
            start = float(np.quantile(y, alpha, weights=weights, method="inverted_cdf"))
            y, centre = y - start, centre + start * scale
            settings |= {"objective": _pinball(alpha), "metric": "quantile", "alpha": alpha}

    trees, patience = settings.pop("num_iterations"), settings.pop("early_stopping_round")
    data = lightgbm.Dataset(task.x, y, weight=weights, params=settings | {"objective": "l2"})
    if 0 < task.sample.stop.sum() < len(y) - 1 and patience > 0:
        trees = _count_trees(settings, data, task.sample.stop, trees, patience)
    booster = lightgbm.train(settings, data, trees, keep_training_booster=True)
    if settings.get("boosting") in ("rf", "random_forest"):
        if logged:
            raise ValueError(f"boosting rf cannot take objective {given['objective']}.")
        scale /= booster.num_trees()
    model = export(booster.model_to_string())
    if logged:
        return Linked(model, "log", np.log(2 * y.max()), scale)
    return Linked(model, scale=scale, centre=centre)


def _count_trees(
    settings: dict[str, Any], data: lightgbm.Dataset, stop: np.ndarray, most: int, patience: int
) -> int:
    """Searches at up to four times the learning rate, so it costs a fraction of the fit."""
    rate = settings["learning_rate"]
    stride = int(np.clip(0.35 / rate, 1, 4))
    gain = settings.get("early_stopping_min_delta", 0.0)
    booster = lightgbm.train(
        {**settings, "learning_rate": rate * stride},
        data.subset(np.flatnonzero(~stop).tolist()),
        -(-most // stride),
        valid_sets=[data.subset(np.flatnonzero(stop).tolist())],
        callbacks=[lightgbm.early_stopping(-(-patience // stride), True, False, gain)],
        keep_training_booster=True,
    )
    # A few stopping rows often call a halt far too soon, hence the floor.
    floor = 4 / rate * (1 if stop.sum() < 1_000 else 0)
    return int(min(most, round(max(1.1 * stride * booster.best_iteration, floor, 1))))


def _pinball(alpha: float) -> Callable[[np.ndarray, Any], tuple[np.ndarray, np.ndarray]]:
    """The quantile loss, with steps that grow with the errors as reweighted least squares' do."""

    def objective(predicted: np.ndarray, data: Any) -> tuple[np.ndarray, np.ndarray]:
        errors, weights = predicted - data.get_label(), data.get_weight()
        sample_weight = 1 if weights is None else weights
        slope = (
            np.where(errors > 0, 1 - alpha, -alpha * (errors < 0)) / min(alpha, 1 - alpha) ** 0.5
        )
        typical = np.abs(errors).mean() or 1.0
        return sample_weight * slope * typical, sample_weight * typical / np.maximum(
            np.abs(errors), typical
        )

    return objective


def default_settings(task: Task, given: dict[str, Any]) -> dict[str, Any]:
    (rows, columns), objective = task.x.shape, given["objective"]
    squared = objective == "regression" or objective in LOGGED

    def by_size(*values: float) -> float:
        return float(np.interp(np.log10(rows), [3, 4, 4.5, 5, 6], values))

    # Absolute losses take shorter steps than the squared loss at the same rate.
    rates = (0.04, 0.07, 0.085, 0.11, 0.17) if squared else (0.046, 0.095, 0.13, 0.14, 0.195)
    trees = (1000, 650, 480, 380, 200) if squared else (1000, 520, 350, 330, 200)
    rate = by_size(*rates)
    settings = {
        "num_iterations": round(by_size(*trees)),
        "early_stopping_round": round(by_size(100, 60, 45, 30, 20)),
        "learning_rate": rate,
        "num_leaves": round(by_size(12, 48, 63, 63, 64)),
        "min_data_in_leaf": round(min(by_size(3, 4, 6, 20, 50), max(rows / 20, MIN_ROWS))),
        "min_data_in_bin": 1 if rows < 100 else 3,
        "max_bin": 63 if columns > 200 else 255,
        "feature_fraction": float(np.clip(2.2 / np.sqrt(columns), 0.1, 0.65 if squared else 0.8)),
        "feature_pre_filter": False,  # With no column left, a custom objective would fail.
        "bagging_fraction": 0.8,
        "bagging_freq": int(rows >= 50),
        "lambda_l2": 3.0,
        "path_smooth": 10.0 * (squared and not task.signs.any()),
        "seed": task.seed,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": not given.get("force_row_wise"),
        "verbosity": -1,
    }
    if objective == "quantile":
        settings["alpha"] = task.quantile
    if objective == "huber":
        settings |= {"alpha": 0.3, "boost_from_average": False, "learning_rate": rate * 1.2}
    if "goss" in (given.get("boosting"), given.get("data_sample_strategy")):
        settings["bagging_freq"] = 0
    if given.get("boosting") == "dart":  # It rewrites earlier trees, so it cannot stop early.
        settings["early_stopping_round"] = 0
    return settings
