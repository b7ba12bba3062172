"""What a metric is, and the true values that it judges predictions by."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Array = np.ndarray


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
