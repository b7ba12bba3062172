"""A forecast's promise: its errors in the backtest, by series and by step."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fitgate.files import pack_arrays, unpack_arrays
from fitgate.judging.comparison import Comparison
from fitgate.judging.degradation import Errors
from fitgate.judging.dependence import Dependence, group_size
from fitgate.judging.duels import LEAST_ROWS
from fitgate.judging.metrics import Actuals
from fitgate.runtime.series.rows import ORIGIN, STEP
from fitgate.shipping.service.profile import Profile, hash_series, scales_of

BACKTEST = "backtest.npz"
MOST_ROWS = 30_000


@dataclass(frozen=True)
class Backtest:
    actual: np.ndarray
    predicted: np.ndarray
    scales: np.ndarray
    series: np.ndarray  # Hashes.
    steps: np.ndarray
    origins: np.ndarray

    @classmethod
    def of(cls, comparison: Comparison, name: str) -> Self:
        dataset, predicted = comparison.dataset, comparison.held_out(name)
        assert dataset.series
        judged = np.random.RandomState(0).permutation(dataset.split.held_out())[:MOST_ROWS]
        rows, scales = dataset.rows.iloc[judged], dataset.series.backtest.scales[judged]
        series = hash_series(rows, dataset.series.layout.series)
        steps, origins = (rows[column].to_numpy(np.int32) for column in (STEP, ORIGIN))
        actual = comparison.actuals.values[judged]
        return cls(actual, predicted[judged], scales, series, steps, origins)

    @classmethod
    def decode(cls, content: bytes) -> Self:
        return cls(**unpack_arrays(content))

    def encode(self) -> bytes:
        return pack_arrays(**vars(self))

    def errors(self, rows: np.ndarray) -> Errors:
        """Forecasts from one origin fail together, so each origin is a group."""
        actual, origins = Actuals(self.actual, None, self.scales)[rows], self.origins[rows]
        sizes = np.abs(self.predicted[rows] - actual.values)
        # A bad time for the small series shows only in their own units.
        scaled = np.nan_to_num(sizes / self.scales[rows])
        found = (Dependence.in_groups(values, origins) for values in (sizes, scaled))
        dependence = max(found, key=lambda each: each.alike)
        cells = pd.MultiIndex.from_arrays([self.series[rows], origins + self.steps[rows]])
        repeats = len(cells) / cells.nunique()
        return Errors(actual, self.predicted[rows], dependence, group_size(origins), repeats)

    def like(self, series: np.ndarray, steps: float) -> Errors:
        """Those of the same series and no more steps ahead, as far as that leaves enough."""
        rows = np.ones(len(self.actual), bool)
        for same in (np.isin(self.series, series), self.steps <= steps):
            rows &= same | ((rows & same).sum() < LEAST_ROWS)
        return self.errors(rows)


def profile_of_series(comparison: Comparison) -> Profile:
    """It has no columns: a forecast's inputs are its own past, which is meant to move."""
    dataset = comparison.dataset
    assert dataset.series
    keys = dataset.series.layout.series
    return Profile(series=keys, scales=scales_of(comparison, keys, dataset.split.test))
