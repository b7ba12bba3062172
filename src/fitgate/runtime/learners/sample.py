"""The rows that one fit learns from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

FOLDS = 5
PERIODS = 20


@dataclass(frozen=True)
class Sample:
    x: pd.DataFrame  # Columns of float64, category, datetime64[us] and, for free text, str.
    y: np.ndarray
    weights: np.ndarray | None  # With a mean of about 1.
    groups: np.ndarray  # Rows with one value belong together: copies, a group or a moment.
    forward: bool  # Whether the split is by time, in which case the units are in time order.
    stop: np.ndarray  # True for the rows to stop early on.

    @property
    def sample_weight(self) -> np.ndarray:
        """The weights, or ones."""
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def take(self, rows: np.ndarray) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        parts = {name: getattr(self, name)[rows] for name in ("y", "groups", "stop")}
        return replace(self, x=self.x.iloc[rows], weights=weights, **parts)

    def folds(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's inner fold, and a matrix whose row i marks what fold i may learn from."""
        groups = np.unique(self.groups, return_inverse=True)[1]
        count = groups.max() + 1
        if self.forward:
            return groups * PERIODS // count, np.tri(PERIODS, k=-1)
        return np.random.default_rng(seed).permutation(count)[groups] % FOLDS, 1 - np.eye(FOLDS)

    def standard(self) -> np.ndarray:
        """The target with a mean of 0 and a deviation of 1."""
        centred = self.y - np.average(self.y, weights=self.weights)
        return np.asarray(centred / (np.sqrt(np.average(centred**2, weights=self.weights)) or 1))
