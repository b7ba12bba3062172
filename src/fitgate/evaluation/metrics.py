"""Every built-in metric, declared once: a formula, and an entry in `metric_table`.

A formula takes `y`, the actual values with their weights, and `p`, the predictions. It averages
with `y.mean`, so that weights count.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fitgate.config import Cost
from fitgate.evaluation.metric import Actuals, Array, Metric, Undefined
from fitgate.runtime.target_kind import TargetKind
from fitgate.training.losses import POWERS, deviances, log_losses, row_losses


def _mae(y: Actuals, p: Array) -> Any:
    return y.mean(np.abs(p - y.values))


def _mse(y: Actuals, p: Array) -> Any:
    return y.mean(np.square(p - y.values))


def _rmse(y: Actuals, p: Array) -> Any:
    return np.sqrt(_mse(y, p))


def _r2(y: Actuals, p: Array) -> Any:
    if y.values.min() == y.values.max():
        raise Undefined("there is one row" if len(y) == 1 else "the target is constant")
    return 1 - _mse(y, p) / _mse(y, y.mean(y.values))


def _mape(y: Actuals, p: Array) -> Any:
    if not y.values.all():
        raise Undefined("a target is zero")
    return y.mean(np.abs((p - y.values) / y.values))


def _smape(y: Actuals, p: Array) -> Any:
    size = (np.abs(y.values) + np.abs(p)) / 2
    return y.mean(np.abs(p - y.values) / np.where(size > 0, size, 1))


def _mase(y: Actuals, p: Array) -> Any:
    if y.scales is None:
        raise Undefined("there are too few training rows to scale by")
    scaled = y.scales > 0  # A series that is new, or has never moved, has no scale.
    if not scaled.any():
        raise Undefined("the naive guess makes no error on the training rows")
    return y[scaled].mean(np.abs(p - y.values)[scaled] / y.scales[scaled])


def _wape(y: Actuals, p: Array) -> Any:
    if not y.values.any():
        raise Undefined("every target is zero")
    return _mae(y, p) / y.mean(np.abs(y.values))


def _refuse_negatives(y: Actuals, p: Array) -> None:
    if min(y.values.min(), p.min()) < 0:
        raise Undefined(f"a {'target' if y.values.min() < 0 else 'prediction'} is negative")


def _rmsle(y: Actuals, p: Array) -> Any:
    _refuse_negatives(y, p)
    return np.sqrt(y.mean(np.square(np.log1p(p) - np.log1p(y.values))))


def _deviance(y: Actuals, p: Array, power: float) -> Any:
    _refuse_negatives(y, p)
    if y.values[p == 0].any():
        raise Undefined("a prediction is zero where the target is not")
    return y.mean(deviances(y.values, p, power))


def _refuse_non_probabilities(y: Actuals, p: Array) -> None:
    if not np.isin(y.values, (0, 1)).all():
        raise Undefined("a target is neither 0 nor 1")
    if p.min() < 0 or p.max() > 1:
        raise Undefined("a prediction is below 0 or above 1")


def _log_loss(y: Actuals, p: Array) -> Any:
    _refuse_non_probabilities(y, p)
    return y.mean(log_losses(y.values, p))


def _brier(y: Actuals, p: Array) -> Any:
    _refuse_non_probabilities(y, p)
    return _mse(y, p)


def metric_table(cost: Cost, unit: str = "", kind: TargetKind | None = None) -> dict[str, Metric]:
    """Return the built-in metrics by name, with `cost` at these prices, for a target in `unit`.

    Given the `kind` of target, it leaves out those that have no meaning for it.
    """
    no_probability = "the target is not yes or no, or a prediction is no probability"
    no_deviance = "a value is negative, or a prediction is zero where the target is not"
    # fmt: off
    table = [
        Metric("log_loss", "Log loss", _log_loss,
               "Minus the log of the probability given to what happened. Sure misses cost most.",
               unit="score", undefined_when=no_probability, suits_probabilities=True),
        Metric("brier", "Brier score", _brier, "The mean squared error of a probability.",
               unit="score", limits=(0, 1), undefined_when=no_probability,
               squared=True, pooling_power=2, suits_probabilities=True),
        Metric("mae", "MAE", _mae, "How far off a prediction is on average.", is_distance=True),
        Metric("mse", "MSE", _mse, "The mean squared error. Ranks as RMSE does.",
               unit="target²", squared=True, pooling_power=2, outlier_sensitive=True,
               in_verdict=False, suits_probabilities=True),
        Metric("rmse", "RMSE", _rmse, "The root of MSE. Large errors count for more.",
               is_distance=True, pooling_power=2, outlier_sensitive=True,
               suits_probabilities=True),
        Metric("r2", "R²", _r2, "The share of squared error saved over guessing the mean.",
               direction="higher", unit="ratio", limits=(-math.inf, 1),
               undefined_when="the target is constant, or there is one row",
               squared=True, pooling_power=2, outlier_sensitive=True,
               suits_probabilities=True),
        Metric("gap", "Gap", lambda y, p: max(_rmse(y, p) - _mae(y, p), 0),
               "RMSE minus MAE. It grows as the errors become uneven.",
               direction=None, is_distance=True),
        Metric("mape", "MAPE", _mape, "The mean error as a share of the actual value.",
               unit="fraction", undefined_when="a target is zero", instead="wape, mase or mae"),
        Metric("smape", "sMAPE", _smape,
               "The mean error as a share of the mean size of actual and predicted.",
               unit="fraction", limits=(0, 2), in_verdict=False),
        Metric("wape", "WAPE", _wape, "The total error as a share of the total actual value.",
               unit="fraction", undefined_when="every target is zero", in_verdict=False),
        Metric("mase", "MASE", _mase,
               "MAE over that of a naive guess on the training rows, series by series.",
               unit="ratio", undefined_when="the naive guess makes no error"),
        Metric("rmsle", "RMSLE", _rmsle, "The RMSE of log(1 + value): errors as ratios.",
               unit="ratio", undefined_when="a target or a prediction is negative", instead="rmse",
               pooling_power=2),
        Metric("median_ae", "Median error", lambda y, p: y.median(np.abs(p - y.values)),
               "Half of the predictions are closer than this.", is_distance=True),
        Metric("max_error", "Max error", lambda y, p: np.abs(p - y.values).max(),
               "The worst miss.", is_distance=True, pooling_power=math.inf, outlier_sensitive=True),
        Metric("bias", "Bias", lambda y, p: y.mean(p - y.values),
               "The mean of predicted minus actual.",
               direction=None, limits=(-math.inf, math.inf), is_distance=True,
               suits_probabilities=True),
        Metric("cost", "Cost", lambda y, p: y.mean(row_losses("cost", y.values, p, cost)),
               "MAE with a price for each direction (`evaluate.cost`).",
               in_verdict=cost.under != cost.over),
        Metric("poisson", "Poisson deviance", partial(_deviance, power=POWERS["poisson"]),
               "For counts: a miss weighs less where more is expected.",
               undefined_when=no_deviance, instead="rmse",
               squared=True, pooling_power=2, in_verdict=False),
        Metric("tweedie", "Tweedie deviance", partial(_deviance, power=POWERS["tweedie"]),
               "The same for amounts that are often zero, with a power of 1.5.",
               unit="ratio", undefined_when=no_deviance, instead="rmse",
               squared=True, pooling_power=2, in_verdict=False),
    ]
    # fmt: on
    metrics = {each.name: replace(each, target_unit=unit) for each in table}
    if kind:
        for name in kind.redundant_metrics:
            metrics[name] = replace(metrics[name], in_verdict=False)
        for name in kind.meaningless_metrics:
            del metrics[name]
    return metrics
