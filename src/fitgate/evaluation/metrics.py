"""Every metric, declared once: its formula, direction, unit, and when it is undefined."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from fitgate.config import Cost, Evaluate, Selection, plain
from fitgate.runtime.errors import FitgateError, cause, quote, suggest
from fitgate.training.fit_cache import Expense
from fitgate.training.losses import POWERS, deviances, row_losses
from fitgate.training.own_code import import_object

Array = np.ndarray
# A metric of the user's own may take the name of any other.
ALWAYS_REPORTED = ("mae", "mse", "rmse", "r2", "gap", "bias")


@dataclass(frozen=True)
class Actuals:
    """True values, with what else a metric may need to know of each row."""

    values: Array
    weights: Array | None = None
    scales: Array | None = None  # MASE's: the error of a naive guess on the training rows.

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "Actuals":
        weights, scales = (None if a is None else a[rows] for a in (self.weights, self.scales))
        return Actuals(self.values[rows], weights, scales)

    def mean(self, of: Array) -> Any:
        return of.mean() if self.weights is None else (of * self.weights).sum() / self.weights.sum()

    def median(self, of: Array) -> Any:
        if self.weights is None:
            return np.median(of)
        # Both sides of the middle, so that a weight of two equals the row written twice.
        low, high = (
            np.quantile(s * of, 0.5, weights=self.weights, method="inverted_cdf") for s in (1, -1)
        )
        return (low - high) / 2


class Undefined(Exception):  # noqa: N818
    """Raised by a formula, with the reason, where it has no value."""


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    formula: Callable[[Actuals, Array], Any]  # Of the actual and the predicted values.
    meaning: str
    # None: it can be gated, but a better model does not have more or less of it.
    direction: Literal["lower", "higher"] | None = "lower"
    unit: Literal["target", "target²", "fraction", "ratio"] = "target"
    limits: tuple[float, float] = (0, math.inf)
    undefined_when: str = ""
    instead: str = "mae"

    def judge(self, actual: Actuals, predicted: Array) -> tuple[float | None, str]:
        """The value, or None and the reason."""
        try:
            with np.errstate(all="ignore"):
                value = float(self.formula(actual, predicted))
        except Undefined as reason:
            return None, str(reason)
        return (value, "") if math.isfinite(value) else (None, "the result is not a finite number")

    def __call__(self, actual: Actuals, predicted: Array) -> float | None:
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


def metric_table(cost: Cost) -> dict[str, Metric]:
    """The built-in metrics."""
    everything = (-math.inf, math.inf)
    no_deviance = "a value is negative, or a prediction is zero where the target is not"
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
               unit="fraction", undefined_when="a target is zero", instead="wape, mase or mae"),
        Metric("smape", "sMAPE", _smape,
               "The mean error as a share of the mean size of actual and predicted.",
               unit="fraction", limits=(0, 2)),
        Metric("wape", "WAPE", _wape, "The total error as a share of the total actual value.",
               unit="fraction", undefined_when="every target is zero"),
        Metric("mase", "MASE", _mase,
               "MAE over that of a naive guess on the training rows, series by series.",
               unit="ratio", undefined_when="the naive guess makes no error"),
        Metric("rmsle", "RMSLE", _rmsle, "The RMSE of log(1 + value): errors as ratios.",
               unit="ratio", undefined_when="a target or a prediction is negative", instead="rmse"),
        Metric("median_ae", "Median error", lambda y, p: y.median(np.abs(p - y.values)),
               "Half of the predictions are closer than this."),
        Metric("max_error", "Max error", lambda y, p: np.abs(p - y.values).max(),
               "The worst miss."),
        Metric("bias", "Bias", lambda y, p: y.mean(p - y.values),
               "The mean of predicted minus actual.", None, limits=everything),
        Metric("cost", "Cost", lambda y, p: y.mean(row_losses("cost", y.values, p, cost)),
               "MAE with a price for each direction (`evaluate.cost`)."),
        Metric("poisson", "Poisson deviance", partial(_deviance, power=POWERS["poisson"]),
               "For counts: a miss weighs less where more is expected.",
               undefined_when=no_deviance, instead="rmse"),
        Metric("tweedie", "Tweedie deviance", partial(_deviance, power=POWERS["tweedie"]),
               "The same for amounts that are often zero, with a power of 1.5.",
               unit="ratio", undefined_when=no_deviance, instead="rmse"),
    ]
    # fmt: on
    return {metric.name: metric for metric in table}


def project_metrics(evaluate: Evaluate) -> dict[str, Metric]:
    """The built-in metrics and the user's own."""
    metrics = metric_table(evaluate.cost)
    for name, own in evaluate.metrics.items():
        if name in ALWAYS_REPORTED:
            raise FitgateError(f"params.yaml, evaluate.metrics: {name} is built in. Rename yours.")
        formula = _guarded(import_object(own.function, f"evaluate.metrics.{name}"))
        meaning, limits = plain(own)["function"], (-math.inf, math.inf)
        metrics[name] = Metric(name, name, formula, meaning, own.direction, limits=limits)
    return metrics


def _guarded(function: Callable[..., Any]) -> Callable[[Actuals, Array], float]:
    def formula(y: Actuals, p: Array) -> float:
        weights = {} if y.weights is None else {"sample_weight": y.weights.copy()}
        try:
            return float(function(y.values.copy(), p.copy(), **weights))
        except Exception as error:  # The user's code.
            raise Undefined(f"it raised {cause(error)}") from None

    return formula


def check_selection(selection: Selection, metrics: dict[str, Metric]) -> None:
    limits = [*metrics, *Expense.model_fields]
    named = [
        ("metric", selection.metric, [*metrics]),
        *(("gates", g, limits) for g in selection.gates),
    ]
    for where, name, known in named:
        if name not in known:
            raise FitgateError(
                f"params.yaml, selection.{where}: there is no metric {quote(name)}. "
                + suggest(name, known)
            )
    if metrics[selection.metric].direction is None:
        raise FitgateError(
            f"params.yaml, selection.metric: {selection.metric} cannot rank models, since a very "
            "bad model can have none. Select by mae or rmse, and limit it under selection.gates."
        )


def unsuitable(metrics: dict[str, Metric], actual: Actuals) -> dict[str, str]:
    """The metrics that cannot judge any model on these targets, with the reason."""
    sizes = np.abs(actual.values)
    guess = sizes * 1.1 + sizes.mean()  # Positive, and it varies as models do.
    reasons = {name: metric.judge(actual, guess)[1] for name, metric in metrics.items()}
    if not reasons["mape"]:
        weights = np.sort(1 / sizes)
        few = max(1, len(actual) // 20)
        share = weights[-few:].sum() / weights.sum()
        if share > max(0.5, 3 * few / len(actual)):  # One row of four may well carry half.
            reasons["mape"] = f"a few targets near zero carry {share:.0%} of its weight"
    return {name: reason for name, reason in reasons.items() if reason}


def naive_error(actual: Actuals, moments: Array | None, season: int) -> float | None:
    """MASE's scale: the error of the value a season earlier or, without time, of the median."""
    if moments is None:
        return float(_mae(actual, actual.median(actual.values)))
    step = np.unique(moments, return_inverse=True)[1]
    means, later = np.bincount(step, actual.values) / np.bincount(step), step >= season
    return float(_mae(actual[later], means[step[later] - season])) if later.any() else None
