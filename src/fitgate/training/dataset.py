"""A table ready for training: typed rows, how they were read, and their split."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.config import Splitting
from fitgate.runtime.cells.reading import Reading
from fitgate.tables.cleaning import DataReport
from fitgate.training.splits import Split


@dataclass(frozen=True)
class Dataset:
    rows: pd.DataFrame  # Every column, features or not, indexed by line in the file.
    reading: Reading
    report: DataReport
    split: Split
    splitting: Splitting

    @property
    def features(self) -> pd.DataFrame:
        return self.rows[[column.name for column in self.reading.features]]

    @property
    def target(self) -> pd.Series:
        return self.rows[self.reading.target.name]

    @property
    def weights(self) -> np.ndarray | None:
        return self.rows[self.reading.weight.name].to_numpy() if self.reading.weight else None
