"""The rows that one fit learns from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ..privacy import outer_range, rounded, top_coded, top_coded_columns
from ..target_kind import TargetKind

FOLDS = 5  # For cross-fitting an encoding, as in scikit-learn's TargetEncoder.
PERIODS = 20  # The same in time: more, since the first has nothing earlier to learn from.


@dataclass(frozen=True)
class Sample:
    """Typed features and their target, with what a fit must know of the split.

    Attributes:
        x: Columns of float64, category, datetime64[us] and, for free text, str.
        y: The target.
        weights: The rows' weights, with a mean of about 1; None if the table has none.
        groups: Rows with the same value are never split up: copies, a group, or one moment.
        forward: Whether the split is by time, in which case `groups` rises with time.
        stop: True for the rows that early stopping holds out.
    """

    x: pd.DataFrame
    y: np.ndarray
    weights: np.ndarray | None
    groups: np.ndarray
    forward: bool
    stop: np.ndarray

    @property
    def sample_weight(self) -> np.ndarray:
        """The weights, or ones."""
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @property
    def mean(self) -> float:
        """The weighted mean of the target."""
        return float(np.average(self.y, weights=self.weights))

    @cached_property
    def deviation(self) -> float:
        """The weighted standard deviation of the target, rounded for a model to store."""
        exact = float(np.sqrt(np.average((self.y - self.mean) ** 2, weights=self.weights)))
        return rounded(exact, exact)

    @property
    def centre(self) -> float:
        """The mean, rounded for a model to store."""
        return rounded(self.mean, self.deviation)

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """What a model may store as the least and the greatest target."""
        low, high = outer_range(self.y)
        return (low, high) if low < high else (-np.inf, np.inf)

    def standard(self, values: np.ndarray | None = None) -> np.ndarray:
        """Return the target, or other values in its unit, in deviations from the centre."""
        return np.asarray(
            ((self.y if values is None else values) - self.centre) / (self.deviation or 1)
        )

    def top_coded(self) -> Self:
        """Return the sample that a built-in model learns from, in which no cell stands far out."""
        y = top_coded(self.y) if TargetKind.of_values(self.y).has_outliers else self.y
        weights = None if self.weights is None else top_coded(self.weights)
        if weights is not None and not np.array_equal(weights, self.sample_weight):
            weights = weights / weights.mean()
        return replace(self, x=top_coded_columns(self.x), y=y, weights=weights)

    def take(self, rows: np.ndarray) -> Self:
        """Return the sample of the rows at these positions."""
        weights = None if self.weights is None else self.weights[rows]
        parts = {name: getattr(self, name)[rows] for name in ("y", "groups", "stop")}
        return replace(self, x=self.x.iloc[rows], weights=weights, **parts)

    def folds(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's fold for cross-fitting, and a matrix of the folds' sources.

        Row i of the matrix has a 1 for each fold that fold i may learn from: all the others or,
        under a time split, the earlier ones.
        """
        groups = np.unique(self.groups, return_inverse=True)[1]
        count = groups.max() + 1
        if self.forward:
            return groups * PERIODS // count, np.tri(PERIODS, k=-1)
        return np.random.default_rng(seed).permutation(count)[groups] % FOLDS, 1 - np.eye(FOLDS)

    def totals(self, codes: np.ndarray, count: int, fold: np.ndarray, folds: int) -> np.ndarray:
        """Return two tables by code and fold: the total weight, and the weighted standard target.

        `codes` gives each row a number below `count`, or -1 to leave it out.
        """
        tables = np.zeros((2, count + 1, folds))
        np.add.at(tables[0], (codes, fold), self.sample_weight)
        np.add.at(tables[1], (codes, fold), self.sample_weight * self.standard())
        return tables[:, :-1]
