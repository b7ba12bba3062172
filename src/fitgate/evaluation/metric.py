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
        """Return the weighted mean of an array that has one value for each row."""
        return of.mean() if self.weights is None else (of * self.weights).sum() / self.weights.sum()

    def median(self, of: Array) -> Any:
        """Return the weighted median of an array that has one value for each row."""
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
    """A formula, and all that the rest of fitgate needs to know about it.

    The defaults suit a metric that is a mean over rows and is better when lower.

    Attributes:
        name: Its key in params.yaml and in the reports.
        label: Its name in a sentence or a table.
        formula: A function of the actual and the predicted values. It may raise `Undefined`.
        meaning: One sentence for the docs and the report.
        direction: Which way is better. None if it can be gated but cannot rank, as with bias.
        unit: How it changes with the target's unit. A fraction is shown as a percentage.
        limits: The lowest and highest possible score, to which its intervals are cut.
        undefined_when: For the docs: the cases in which the formula raises `Undefined`.
        instead: The metrics to suggest in those cases.
        is_distance: It is a difference of two target values, so it is shown in their unit.
        squared: It grows as the square of the errors, so tolerances apply to its square root.
        pooling_power: The power mean that combines the error sizes of several periods into that
            of all their rows: 1 for a plain mean, 2 for a mean of squares, infinity for a maximum.
        outlier_led: One wild row can decide it, so monitoring also asks MAE.
        in_verdict: The verdict says who would have won by it. False if it ranks as another does.
    """

    name: str
    label: str
    formula: Callable[[Actuals, Array], Any]
    meaning: str
    direction: Literal["lower", "higher"] | None = "lower"
    unit: Literal["target", "target²", "fraction", "ratio"] = "target"
    limits: tuple[float, float] = (0, math.inf)
    undefined_when: str = ""
    instead: str = "mae"
    is_distance: bool = False
    squared: bool = False
    pooling_power: float = 1
    outlier_led: bool = False
    in_verdict: bool = True

    def judge(self, actual: Actuals, predicted: Array) -> tuple[float | None, str]:
        """Return the score and an empty string, or None and the reason why it is undefined."""
        try:
            with np.errstate(all="ignore"):
                value = float(self.formula(actual, predicted))
        except Undefined as reason:
            return None, str(reason)
        return (value, "") if math.isfinite(value) else (None, "the result is not a finite number")

    def __call__(self, actual: Actuals, predicted: Array) -> float | None:
        return self.judge(actual, predicted)[0]

    def error_size(self, score: float, actual: Actuals) -> float:
        """Return how far a score is from perfect, on a scale that doubles when the errors do."""
        distance = abs(score - (self(actual, actual.values) or 0))
        return math.sqrt(distance) if self.squared else distance

    @property
    def sign(self) -> int:
        """1 or -1, such that a lower `sign * score` is always better."""
        return -1 if self.direction == "higher" else 1

    def show(self, value: float | None) -> str:
        """Format a score for people to read."""
        if value is None:
            return "n/a"
        if self.unit == "fraction":
            return f"{value:.2%}" if abs(value) < 1e4 else f"{value:.3g}"
        if self.unit == "ratio" and abs(value) < 100:
            return f"{value:.3f}"
        return figure(value)


def figure(value: float) -> str:
    """Format a number to four significant digits, or in whole units from a thousand."""
    if value == 0 or not 1e-4 <= abs(value) < 1e13:
        return f"{value:.4g}"
    return f"{value:,.{max(0, 3 - math.floor(math.log10(abs(value))))}f}"
