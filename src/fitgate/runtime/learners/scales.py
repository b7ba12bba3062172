"""A column of numbers, filled in and brought to a scale that suits a model."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import Literal, Self

import numpy as np

from ..privacy import rounded

SAMPLE_ROWS = 100_000  # Enough to place a median or a quantile.
MAX_ENCODED = 1e30  # Fits a float32, with room to add and multiply.

Numbers = Literal["raw", "filled", "scaled", "tamed", "unskewed"]


@dataclass(frozen=True)
class Scale:
    """Prepares one column, never reversing two values, so a monotonic model stays monotonic.

    Attributes:
        numbers: How far to go; each adds to the one before. "raw" keeps blanks where training had
            some, "filled" gives them the median, "scaled" standardises, "tamed" pulls far-out
            values in, and "unskewed" puts a long tail to the right on a log scale.
        median: What a blank becomes.
        reach: A robust deviation: a quarter of the range of the middle 96% of the values.
        knee: Where the log scale sets in, or 0 for none.
        mean: Subtracted from the column once it is shaped.
        factor: What it is then multiplied by.
        ceiling: Larger values count as this one.
    """

    numbers: Numbers
    median: float = 0.0
    reach: float = 1.0
    knee: float = 0.0
    mean: float = 0.0
    factor: float = 1.0
    ceiling: float = np.inf

    @classmethod
    def of(cls, column: np.ndarray, numbers: Numbers, ceiling: float = np.inf) -> Self:
        """Return the scale fitted to a training column."""
        column = np.minimum(column, ceiling)
        if numbers == "raw":
            # LightGBM takes a blank for zero if it has learnt from none. Otherwise this is NaN.
            low, median, high = np.quantile(column, [0.25, 0.5, 0.75])
            return cls(numbers, rounded(median, high - low), ceiling=ceiling)
        if len(column) > SAMPLE_ROWS:
            column = np.random.default_rng(0).choice(column, SAMPLE_ROWS, replace=False)
        present = column[~np.isnan(column)]
        if not len(present) or present.min() == present.max():
            return cls(numbers, factor=0.0)  # Training can learn nothing from it.
        low, median, high = np.quantile(present, [0.02, 0.5, 0.98])
        reach = (high - low) / 4 or np.median(np.abs(present[present != median] - median))
        scale = cls(numbers, rounded(median, reach), rounded(reach, reach), ceiling=ceiling)
        if numbers == "filled":
            # scikit-learn's trees work in float32. A power of two changes no digit.
            return replace(scale, factor=float(2 ** -np.round(np.log2(reach))))
        if numbers == "unskewed" and present.min() >= 0:
            skew = np.mean(((present - present.mean()) / (present.std() or 1)) ** 3)
            knee = np.median(present[present > 0]) / 4 if skew > 1 else 0.0
            scale = replace(scale, knee=rounded(knee, knee))
        shaped = scale._shape(column)
        deviation = rounded(shaped.std(), shaped.std())
        return replace(
            scale, mean=rounded(shaped.mean(), deviation), factor=1 / (deviation or np.inf)
        )

    def apply(self, column: np.ndarray) -> np.ndarray:
        column = np.minimum(column, self.ceiling)
        if self.numbers == "raw":
            return np.where(np.isnan(column), self.median, column)
        scaled = (self._shape(column) - self.mean) * self.factor
        return np.asarray(scaled.clip(-MAX_ENCODED, MAX_ENCODED))

    def _shape(self, column: np.ndarray) -> np.ndarray:
        """Fill the blanks and, as far as `numbers` asks, pull in far-out values and a long tail."""
        column = np.where(np.isnan(column), self.median, column)
        if self.numbers in ("filled", "scaled"):
            return column
        # Unchanged within four robust deviations, so a trend carries on; never beyond seven.
        inside = column.clip(self.median - 4 * self.reach, self.median + 4 * self.reach)
        beyond = ((column - inside) / self.reach).clip(-10, 10)
        column = inside + self.reach * np.arcsinh(beyond, out=beyond, where=beyond != 0)
        is_logged = np.not_equal(self.knee, 0)
        np.divide(column, self.knee, out=column, where=is_logged)
        return np.asarray(np.arcsinh(column, out=column, where=is_logged))


class Scales:
    """Applies several scales that go equally far at once, each to its own row of a matrix."""

    def __init__(self, scales: Sequence[Scale]) -> None:
        self._numbers = scales[0].numbers if scales else "raw"
        self._fields = np.array([astuple(scale)[1:] for scale in scales], float).T[..., None]

    def apply(self, values: np.ndarray, which: slice = slice(None)) -> np.ndarray:
        """Prepare a row of values for each of the scales `which`."""
        return Scale(self._numbers, *self._fields[:, which]).apply(values)
