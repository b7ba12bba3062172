"""What a metric is, and the true values that it scores predictions against."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fitgate.evaluation.figures import figure, scale_of
from fitgate.learners.task import median
from fitgate.runtime.cells.units import PERCENT
from fitgate.runtime.target_kind import TargetKind

Array = np.ndarray


@dataclass(frozen=True)
class Actuals:
    """True values, with each row's optional weight and scale."""

    values: Array
    weights: Array | None = None
    scales: Array | None = None  # The denominator of MASE: a naive forecast's training error.

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "Actuals":
        weights, scales = (None if a is None else a[rows] for a in (self.weights, self.scales))
        return Actuals(self.values[rows], weights, scales)

    @property
    def target_kind(self) -> TargetKind:
        return TargetKind.of_values(self.values)

    def mean(self, of: Array) -> Any:
        """Return the weighted mean of an array that has one value for each row."""
        if self.weights is None:
            return of.sum() / len(of)  # On a resample, this is much faster than `mean`.
        return (of * self.weights).sum() / self.weights.sum()

    def median(self, of: Array) -> Any:
        """Return the weighted median of an array that has one value for each row."""
        return median(of, self.weights)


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
            A score is of probabilities, which have no unit.
        limits: The lowest and highest possible score, to which its intervals are clipped.
        undefined_when: For the docs: the cases in which the formula raises `Undefined`.
        instead: The metrics to suggest in those cases.
        is_distance: It is a difference of two target values, so it is shown in their unit.
        squared: It grows as the square of the errors, so tolerances apply to its square root.
        pooling_power: The power mean that combines the error sizes of several periods into that
            of all their rows: 1 for a plain mean, 2 for a mean of squares, infinity for a maximum.
        outlier_sensitive: One outlier can dominate it, so monitoring also tests the MAE.
        in_verdict: The verdict says who would have won by it. False if it ranks as another does.
        suits_probabilities: True probabilities score best, as by a proper scoring rule.
        target_unit: The unit of the target that it scores, such as "$", to write its scores in.
    """

    name: str
    label: str
    formula: Callable[[Actuals, Array], Any]
    meaning: str
    direction: Literal["lower", "higher"] | None = "lower"
    unit: Literal["target", "target²", "fraction", "ratio", "score"] = "target"
    limits: tuple[float, float] = (0, math.inf)
    undefined_when: str = ""
    instead: str = "mae"
    is_distance: bool = False
    squared: bool = False
    pooling_power: float = 1
    outlier_sensitive: bool = False
    in_verdict: bool = True
    suits_probabilities: bool = False
    target_unit: str = ""

    def score_with_reason(self, actual: Actuals, predicted: Array) -> tuple[float | None, str]:
        """Return the score and an empty string, or None and the reason why it is undefined."""
        try:
            with np.errstate(all="ignore"):
                value = float(self.formula(actual, predicted))
        except Undefined as reason:
            return None, str(reason)
        return (value, "") if math.isfinite(value) else (None, "the result is not a finite number")

    def __call__(self, actual: Actuals, predicted: Array) -> float | None:
        return self.score_with_reason(actual, predicted)[0]

    def perfect_score(self, actual: Actuals) -> float:
        """Return the score of exact predictions: 0 for an error, and 1 for R²."""
        return self(actual, actual.values) or 0

    def error_size(self, score: float, actual: Actuals) -> float:
        """Return how far a score is from perfect, on a scale that doubles when the errors do."""
        distance = abs(score - self.perfect_score(actual))
        return math.sqrt(distance) if self.squared else distance

    @property
    def sign(self) -> int:
        """1 or -1, such that a lower `sign * score` is always better."""
        return -1 if self.direction == "higher" else 1

    @property
    def is_in_percent(self) -> bool:
        """Whether a score of 0.01 is written as 1 percent, or as 1 percentage point."""
        return self.unit == "fraction" or (self.is_distance and self.target_unit == PERCENT)

    def show(self, value: float | None, *, brief: bool = False) -> str:
        """Write a score for people to read; with `brief`, for a cell of a table."""
        if value is None:
            return "n/a"
        if self.is_distance:
            return figure(value, self.target_unit, is_difference=True, brief=brief)
        if self.unit == "fraction":
            return f"{value:z.2%}" if abs(value) < 1e4 else f"{value:.3g}"
        if self.unit == "ratio":
            return f"{value:z.3f}" if abs(value) < 100 else figure(value)
        power = 2 if self.unit == "target²" else 1
        return figure(value * scale_of(self.target_unit) ** power)

    def show_interval(self, interval: tuple[float, float] | None, *, brief: bool = False) -> str:
        """Write an interval, with any words of its unit once: "1.2 to 3.4 kg", or "$1 to $3"."""
        if interval is None:
            return "n/a"
        low, high = (self.show(end, brief=brief) for end in interval)
        return f"{low.partition(' ')[0]} to {high}"
