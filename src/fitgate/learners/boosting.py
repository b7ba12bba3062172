"""Fits `lightgbm`, with defaults that suit the table's size and with early stopping."""

from collections.abc import Mapping
from functools import partial
from math import ceil
from typing import Any

import numpy as np

from fitgate.learners.boosting_export import export
from fitgate.learners.boosting_names import REPEATABLE, by_main_names
from fitgate.learners.task import Task, median, refuse_negative
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.learners.learner import Linked
from fitgate.runtime.privacy import MIN_ROWS, rounded

LOG_LINK = {"poisson", "gamma", "tweedie"}  # These model the logarithm of the mean.
LINKED = {"binary", *LOG_LINK}  # And `binary` that of the odds.
SQUARED = {"regression", *LINKED}  # Their gradients grow with the error.
# LightGBM sets these objectives' leaves after growing a tree, which would undo a constraint.
RESETS_LEAVES = {"regression_l1", "quantile"}
MOST_SEARCH_RATE = 0.35  # A higher rate is too coarse to stand for a lower one.
FEW_STOP_ROWS = 1_000  # Fewer often stop far too soon, so the number of trees then has a floor.
MOST_BAGGED_ROWS = 250_000  # On 600,000 rows, bagging took a tenth longer and gained nothing.
SPARE_SHARE = 0.04  # To learn from so few rows more is not worth a second fit.


def fit_boosting(task: Task, **params: Any) -> Linked:
    """Find the number of trees by early stopping, then train that many on all the rows.

    Where stopping takes few of the rows, the stopped fit is the model. `num_iterations` is the most
    trees, and `early_stopping_round: 0` trains them all.
    The target is standardised, so Huber's `alpha` and the penalties are in units of its spread.
    """
    import lightgbm

    given, weights = by_main_names(params), task.sample.weights
    if given["objective"] == "mape":  # LightGBM's own treats every target below 1 as 1.
        if not task.y.all():
            raise FitgateError("objective mape cannot take a target of 0.")
        given["objective"] = "regression_l1"
        weights = task.sample.sample_weight / np.abs(task.y)
        weights /= weights.mean()
    objective = given["objective"]
    is_forest = given.get("boosting") == "rf"
    if objective in LOG_LINK:
        refuse_negative(task.y, f"objective {objective}")
    if objective == "binary" and not np.isin(task.y, (0, 1)).all():
        raise FitgateError("objective binary needs a yes/no target.")
    if is_forest and objective in LINKED:
        raise FitgateError(f"boosting rf cannot take objective {objective}.")
    settings = _task_defaults(task, objective) | boosting_defaults(len(task.y), given)
    centre = 0.0 if objective in LINKED else median(task.y, weights)
    scale = float(np.average(np.abs(task.y - centre), weights=weights)) or 1.0
    centre, scale = rounded(centre, scale), rounded(scale, scale)
    y = task.y if objective == "binary" else (task.y - centre) / scale
    if task.signs.any():
        settings["monotone_constraints"] = task.signs.tolist()
        if objective in RESETS_LEAVES:
            alpha = settings["alpha"] if objective == "quantile" else 0.5
            start = float(np.quantile(y, alpha, weights=weights, method="inverted_cdf"))
            y -= start  # With an objective of ours, LightGBM starts from 0.
            centre += start * scale
            settings |= {
                "objective": partial(_pinball, alpha),
                "metric": "quantile",
                "alpha": alpha,
            }

    trees, patience = settings.pop("num_iterations"), settings.pop("early_stopping_round")
    data = lightgbm.Dataset(task.x, y, weight=weights, params=settings | {"objective": "l2"})
    stop = task.sample.stop
    may_stop = patience > 0 and 0 < stop.sum() < len(y) - 1
    if may_stop and FEW_STOP_ROWS <= stop.sum() <= SPARE_SHARE * len(y):
        booster = _stop_early(settings, data, stop, trees, patience)
    else:
        trees = _count_trees(settings, data, stop, trees, patience) if may_stop else trees
        booster = lightgbm.train(settings, data, trees, keep_training_booster=True)
    trees = booster.best_iteration or booster.num_trees()
    model = export(booster.model_to_string(trees))
    if objective == "binary":
        return Linked(model, "logit")
    if objective in LOG_LINK:
        return Linked(model, "log", np.log(2 * task.sample.bounds[1] / scale), scale)
    return Linked(model, scale=scale / trees if is_forest else scale, centre=centre)


def _count_trees(
    settings: dict[str, Any], data: Any, stop: np.ndarray, most: int, patience: int
) -> int:
    """Return how many trees to train, up to `most`, by early stopping on the `stop` rows.

    The search runs at `stride` times the learning rate, so that one of its trees stands for that
    many and it costs a fraction of the fit. A tenth is added for the rows that it held out.
    """
    rate = settings["learning_rate"]
    stride = int(np.clip(MOST_SEARCH_RATE / rate, 1, 4))
    faster = settings | {"learning_rate": rate * stride}
    booster = _stop_early(faster, data, stop, ceil(most / stride), ceil(patience / stride))
    least = 4 / rate if stop.sum() < FEW_STOP_ROWS else 0
    return int(min(most, round(max(1.1 * stride * booster.best_iteration, least, 1))))


def _stop_early(
    settings: dict[str, Any], data: Any, stop: np.ndarray, most: int, patience: int
) -> Any:
    """Return a booster that learnt from all but the `stop` rows, which set its `best_iteration`."""
    import lightgbm

    gain = settings.get("early_stopping_min_delta", 0.0)
    return lightgbm.train(
        settings,
        data.subset(np.flatnonzero(~stop).tolist()),
        most,
        valid_sets=[data.subset(np.flatnonzero(stop).tolist())],
        callbacks=[lightgbm.early_stopping(patience, True, False, gain)],
        keep_training_booster=True,
    )


def _pinball(alpha: float, predicted: np.ndarray, data: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's gradient and Hessian for the quantile loss, as a LightGBM objective.

    The loss has no curvature, so the Hessian is that of reweighted least squares, with which a
    leaf's step grows with its errors.
    """
    errors = predicted - data.get_label()
    sample_weight = 1 if data.get_weight() is None else data.get_weight()
    slope = np.select([errors > 0, errors < 0], [1 - alpha, -alpha]) / min(alpha, 1 - alpha) ** 0.5
    typical = np.abs(errors).mean() or 1.0
    hessian = sample_weight * typical / np.maximum(np.abs(errors), typical)
    return sample_weight * slope * typical, hessian


def boosting_defaults(rows: int, params: Mapping[str, Any]) -> dict[str, Any]:
    """Return `params` under their main names, with the defaults that follow the number of rows."""
    given = by_main_names(params)
    squared = given["objective"] in SQUARED
    wants_bagging = "bagging_fraction" in given or given.get("boosting") == "rf"

    def by_size(*values: float) -> float:
        """Interpolate between the values for 1,000, 10,000, 32,000, 100,000 and a million rows."""
        return float(np.interp(np.log10(rows), [3, 4, 4.5, 5, 6], values))

    # Absolute losses take shorter steps than the squared loss at the same rate.
    rates = (0.04, 0.07, 0.085, 0.11, 0.17) if squared else (0.046, 0.095, 0.13, 0.14, 0.195)
    trees = (1000, 650, 480, 380, 200) if squared else (1000, 520, 350, 330, 200)
    settings = {
        "num_iterations": round(by_size(*trees)),
        "early_stopping_round": round(by_size(100, 60, 45, 30, 20)),
        "learning_rate": by_size(*rates),
        "num_leaves": round(by_size(12, 48, 63, 63, 64)),
        "min_data_in_leaf": round(min(by_size(3, 4, 6, 20, 50), max(rows / 20, MIN_ROWS))),
        "min_data_in_bin": 1 if rows < 100 else 3,
        "feature_pre_filter": False,  # With no column left, a custom objective would fail.
        "bagging_fraction": 0.8,
        "bagging_freq": int(rows >= 50 and (rows <= MOST_BAGGED_ROWS or wants_bagging)),
        "lambda_l2": 3.0,
        **REPEATABLE,
        "force_col_wise": not given.get("force_row_wise"),
    }
    if given["objective"] == "huber":
        settings |= {"boost_from_average": False, "learning_rate": 1.2 * by_size(*rates)}
    if given["objective"] == "binary":
        # LightGBM estimates a leaf's rows from their Hessians, of which none is over a quarter.
        settings["min_sum_hessian_in_leaf"] = MIN_ROWS / 4
    if "goss" in (given.get("boosting"), given.get("data_sample_strategy")):
        settings["bagging_freq"] = 0  # LightGBM refuses both at once.
    if given.get("boosting") == "dart":  # It rewrites earlier trees, so it cannot stop early.
        settings["early_stopping_round"] = 0
    return settings | given


def _task_defaults(task: Task, objective: str) -> dict[str, Any]:
    """Return the defaults that depend on the encoded columns, the constraints or the costs."""
    columns, squared = task.x.shape[1], objective in SQUARED
    return {
        "max_bin": 63 if columns > 200 else 255,
        "feature_fraction": float(np.clip(2.2 / np.sqrt(columns), 0.1, 0.65 if squared else 0.8)),
        "path_smooth": 10.0 if squared and not task.signs.any() else 0.0,
        "alpha": task.quantile if objective == "quantile" else 0.3,  # Otherwise only Huber's.
        "seed": task.seed,
    }
