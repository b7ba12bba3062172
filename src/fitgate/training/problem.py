"""All that a fit may see: features, folds, and targets with the test rows' blanked out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.config import Cost, Loss
from fitgate.files import fingerprint
from fitgate.runtime.cells.reading import Reading
from fitgate.training.splits import Split

TRAIN_SCORE_ROWS = 2500


@dataclass(frozen=True)
class Problem:
    x: np.ndarray
    y: np.ndarray
    split: Split
    categorical: list[bool]
    owners: list[int]
    seed: int
    cost: Cost

    @classmethod
    def of(
        cls, rows: pd.DataFrame, reading: Reading, split: Split, seed: int, cost: Cost
    ) -> "Problem":
        y = rows[reading.target.name].to_numpy(copy=True)
        y[split.test] = np.nan
        return cls(reading.matrix(rows), y, split, reading.categorical, reading.owners, seed, cost)

    def fingerprint(self) -> str:
        arrays = (self.x, self.y, self.split.units, self.split.folds)
        return fingerprint(*arrays, self.categorical, self.owners, self.seed)

    def row_losses(self, loss: Loss, errors: np.ndarray) -> np.ndarray:
        """What each error (predicted minus actual) costs under a loss."""
        if loss == "rmse":
            return np.asarray(errors**2)
        prices = np.where(errors < 0, self.cost.under, self.cost.over) if loss == "cost" else 1
        return np.asarray(prices * np.abs(errors))


def train_score_rows(split: Split) -> np.ndarray:
    """The rows behind the train scores. A sample shows overfitting as well as all rows do."""
    return _sample(split.train, TRAIN_SCORE_ROWS)


def probe_rows(split: Split, features: int) -> np.ndarray:
    """The held-out rows whose features are shuffled to measure their importance."""
    return _sample(split.fold(split.per_repeat - 1)[1], int(np.clip(18_000 // features, 40, 500)))


def _sample(rows: np.ndarray, most: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(rows, min(most, len(rows)), replace=False))
