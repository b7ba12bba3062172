"""A column of numbers, filled in and brought to a scale that suits a model."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

SAMPLE_ROWS = 100_000  # Enough to place a median or a quantile.
LARGEST = 1e30  # Fits a float32, with room to add and multiply.

# Each adds to the one before: "raw" keeps blanks where training had some, "filled" gives them the
# median, "scaled" standardises, "tamed" pulls far-out values in, and "unskewed" puts long tails on
# a log scale.
Numbers = Literal["raw", "filled", "scaled", "tamed", "unskewed"]


@dataclass(frozen=True)
class Scale:
    """Never reverses the order of two values, so a monotonic model stays monotonic."""

    numbers: Numbers
    median: float = 0.0
    reach: float = 1.0  # A robust deviation.
    knee: float = 0.0  # Where a log scale sets in, if there is one.
    mean: float = 0.0
    factor: float = 1.0
    ceiling: float = np.inf  # Larger values count as this one.

    @classmethod
    def of(cls, column: np.ndarray, numbers: Numbers, ceiling: float = np.inf) -> Self:
        return replace(cls._fitted(np.minimum(column, ceiling), numbers), ceiling=ceiling)

    @classmethod
    def _fitted(cls, column: np.ndarray, numbers: Numbers) -> Self:
        if numbers == "raw":
            # LightGBM takes a blank for zero if it has learnt from none.
            return cls(numbers, float(np.median(column)))
        if len(column) > SAMPLE_ROWS:
            column = np.random.default_rng(0).choice(column, SAMPLE_ROWS, replace=False)
        present = column[~np.isnan(column)]
        if not len(present) or present.min() == present.max():
            return cls(numbers, factor=0.0)  # Training can learn nothing from it.
        low, median, high = np.quantile(present, [0.02, 0.5, 0.98])
        reach = (high - low) / 4 or np.median(np.abs(present[present != median] - median))
        scale = cls(numbers, float(median), float(reach))
        if numbers == "filled":
            # scikit-learn's trees work in float32. A power of two changes no digit.
            return replace(scale, factor=float(2 ** -np.round(np.log2(reach))))
        if numbers == "unskewed" and present.min() >= 0:
            skew = np.mean(((present - present.mean()) / (present.std() or 1)) ** 3)
            scale = replace(scale, knee=np.median(present[present > 0]) / 4 if skew > 1 else 0.0)
        shaped = scale._shape(column)
        return replace(scale, mean=shaped.mean(), factor=1 / (shaped.std() or np.inf))

    def apply(self, column: np.ndarray) -> np.ndarray:
        column = np.minimum(column, self.ceiling)
        if self.numbers == "raw":
            return np.where(np.isnan(column), self.median, column)
        return np.asarray(((self._shape(column) - self.mean) * self.factor).clip(-LARGEST, LARGEST))

    def _shape(self, column: np.ndarray) -> np.ndarray:
        column = np.where(np.isnan(column), self.median, column)
        if self.numbers in ("filled", "scaled"):
            return column
        # Unchanged within four robust deviations, so a trend carries on; never beyond seven.
        inside = column.clip(self.median - 4 * self.reach, self.median + 4 * self.reach)
        column = inside + self.reach * np.arcsinh(((column - inside) / self.reach).clip(-10, 10))
        return np.asarray(np.arcsinh(column / self.knee)) if self.knee else column
