"""Every metric, declared once: its formula, direction, unit, and when it is undefined."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fitgate.config import Cost, Evaluate, Selection
from fitgate.project import import_object
from fitgate.runtime.errors import FitgateError, cause, quote, suggest

Array = np.ndarray


class Undefined(Exception):  # noqa: N818
    """Raised by a formula, with the reason, where it has no value."""


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    formula: Callable[[Array, Array], Any]  # Of the actual and the predicted values.
    meaning: str
    # None: it can be gated, but a better model does not have more or less of it.
    direction: Literal["lower", "higher"] | None = "lower"
    unit: Literal["target", "target²", "fraction", "ratio"] = "target"
    limits: tuple[float, float] = (0, math.inf)
    undefined_when: str = ""
    instead: str = "mae"

    def judge(self, actual: Array, predicted: Array) -> tuple[float | None, str]:
        """The value, or None and the reason."""
        try:
            with np.errstate(all="ignore"):
                value = float(self.formula(actual, predicted))
        except Undefined as reason:
            return None, str(reason)
        return (value, "") if math.isfinite(value) else (None, "the result is not a finite number")

    def __call__(self, actual: Array, predicted: Array) -> float | None:
        return self.judge(actual, predicted)[0]

    @property
    def sign(self) -> int:
        """Times this, a lower score is a better one."""
        return -1 if self.direction == "higher" else 1

    def show(self, value: float | None) -> str:
        if value is None:
            return "n/a"
        if self.unit == "fraction":
            return f"{value:.2%}" if abs(value) < 1e4 else f"{value:.3g}"
        if self.unit == "ratio" and abs(value) < 100:
            return f"{value:.3f}"
        return figure(value)


def figure(value: float) -> str:
    """A number to four digits, or in whole units above a thousand."""
    if value == 0 or not 1e-4 <= abs(value) < 1e13:
        return f"{value:.4g}"
    return f"{value:,.{max(0, 3 - math.floor(math.log10(abs(value))))}f}"


def _mae(y: Array, p: Array) -> Any:
    return np.abs(p - y).mean()


def _mse(y: Array, p: Array) -> Any:
    return np.square(p - y).mean()


def _rmse(y: Array, p: Array) -> Any:
    return np.sqrt(_mse(y, p))


def _r2(y: Array, p: Array) -> Any:
    if y.min() == y.max():
        raise Undefined("there is one row" if len(y) == 1 else "the target is constant")
    return 1 - _mse(y, p) / y.var()


def _mape(y: Array, p: Array) -> Any:
    if not y.all():
        raise Undefined("a target is zero")
    return np.abs((p - y) / y).mean()


def _smape(y: Array, p: Array) -> Any:
    size = (np.abs(y) + np.abs(p)) / 2
    return (np.abs(p - y) / np.where(size > 0, size, 1)).mean()


def _rmsle(y: Array, p: Array) -> Any:
    if min(y.min(), p.min()) < 0:
        raise Undefined(f"a {'target' if y.min() < 0 else 'prediction'} is negative")
    return _rmse(np.log1p(y), np.log1p(p))


def metric_table(cost: Cost, scale: float | None) -> dict[str, Metric]:
    """The built-in metrics. `scale` is the naive error on the training rows, for MASE."""

    def mase(y: Array, p: Array) -> Any:
        if scale is None:
            raise Undefined("there are too few training rows to scale by")
        if scale == 0:
            raise Undefined("the naive guess makes no error on the training rows")
        return _mae(y, p) / scale

    def priced(y: Array, p: Array) -> Any:
        return (np.where(p < y, cost.under, cost.over) * np.abs(p - y)).mean()

    everything = (-math.inf, math.inf)
    # fmt: off
    table = [
        Metric("mae", "MAE", _mae, "How far off a prediction is on average."),
        Metric("mse", "MSE", _mse, "The mean squared error. Ranks as RMSE does.", unit="target²"),
        Metric("rmse", "RMSE", _rmse, "The root of MSE. Large errors count for more."),
        Metric("r2", "R²", _r2, "The share of squared error saved over guessing the mean.",
               "higher", "ratio", (-math.inf, 1), "the target is constant, or there is one row"),
        Metric("gap", "Gap", lambda y, p: max(_rmse(y, p) - _mae(y, p), 0),
               "RMSE minus MAE. It grows as the errors become uneven.", None),
        Metric("mape", "MAPE", _mape, "The mean error as a share of the actual value.",
               unit="fraction", undefined_when="a target is zero", instead="mase or mae"),
        Metric("smape", "sMAPE", _smape,
               "The mean error as a share of the mean size of actual and predicted.",
               unit="fraction", limits=(0, 2)),
        Metric("mase", "MASE", mase, "MAE over that of a naive guess on the training rows.",
               unit="ratio", undefined_when="the naive guess makes no error"),
        Metric("rmsle", "RMSLE", _rmsle, "The RMSE of log(1 + value): errors as ratios.",
               unit="ratio", undefined_when="a target or a prediction is negative", instead="rmse"),
        Metric("median_ae", "Median error", lambda y, p: np.median(np.abs(p - y)),
               "Half of the predictions are closer than this."),
        Metric("max_error", "Max error", lambda y, p: np.abs(p - y).max(), "The worst miss."),
        Metric("bias", "Bias", lambda y, p: (p - y).mean(),
               "The mean of predicted minus actual.", None, limits=everything),
        Metric("cost", "Cost", priced, "MAE with a price for each direction (`evaluate.cost`)."),
    ]
    # fmt: on
    return {metric.name: metric for metric in table}


def project_metrics(evaluate: Evaluate, scale: float | None) -> dict[str, Metric]:
    """The built-in metrics and the user's own."""
    metrics = metric_table(evaluate.cost, scale)
    for name, own in evaluate.metrics.items():
        if name in metrics:
            raise FitgateError(f"params.yaml, evaluate.metrics: {name} is built in. Rename yours.")
        formula = _guarded(import_object(own.function, f"evaluate.metrics.{name}"))
        limits = (-math.inf, math.inf)
        metrics[name] = Metric(name, name, formula, own.function, own.direction, limits=limits)
    return metrics


def _guarded(function: Callable[[Array, Array], Any]) -> Callable[[Array, Array], float]:
    def formula(y: Array, p: Array) -> float:
        try:
            return float(function(y.copy(), p.copy()))
        except Exception as error:  # The user's code.
            raise Undefined(f"it raised {cause(error)}") from None

    return formula


def check_selection(selection: Selection, metrics: dict[str, Metric]) -> None:
    for where, name in [("metric", selection.metric), *(("gates", g) for g in selection.gates)]:
        if name not in metrics:
            raise FitgateError(
                f"params.yaml, selection.{where}: there is no metric {quote(name)}. "
                + suggest(name, metrics)
            )
    if metrics[selection.metric].direction is None:
        raise FitgateError(
            f"params.yaml, selection.metric: {selection.metric} cannot rank models, since a very "
            "bad model can have none. Select by mae or rmse, and limit it under selection.gates."
        )


def unsuitable(metrics: dict[str, Metric], actual: Array) -> dict[str, str]:
    """The metrics that cannot judge any model on these targets, with the reason."""
    guess = np.abs(actual) * 1.1 + np.abs(actual).mean()  # Positive, and it varies as models do.
    reasons = {name: metric.judge(actual, guess)[1] for name, metric in metrics.items()}
    if not reasons["mape"]:
        weights = np.sort(1 / np.abs(actual))
        few = max(1, len(actual) // 20)
        share = weights[-few:].sum() / weights.sum()
        if share > max(0.5, 3 * few / len(actual)):  # One row of four may well carry half.
            reasons["mape"] = f"a few targets near zero carry {share:.0%} of its weight"
    return {name: reason for name, reason in reasons.items() if reason}


def naive_error(actual: Array, moments: Array | None, season: int) -> float | None:
    """MASE's scale: the error of the value a season earlier or, without time, of the median."""
    if moments is None:
        return float(np.abs(actual - np.median(actual)).mean())
    step = np.unique(moments, return_inverse=True)[1]
    means, later = np.bincount(step, actual) / np.bincount(step), step >= season
    return (
        float(np.abs(actual[later] - means[step[later] - season]).mean()) if later.any() else None
    )
