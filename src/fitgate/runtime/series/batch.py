"""The forecasts that features are being made for, and the history that they may look at."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .panel import ForecastSpec, Panel

# The window is whole cycles: enough to estimate each seasonal index, and few enough to be quick.
MIN_WINDOW_PERIODS = 96
WINDOW_CYCLES = 8
LONG_SEASON, WINDOW_LONG_SEASONS = 24, 4  # A long season, unless it is a week, gets fewer.


def window_length(spec: ForecastSpec) -> int:
    """Return the periods that are smoothed for a forecast: 14 weeks of days, or 8 of hours."""
    cycle = spec.seasonal_period
    cycles = WINDOW_CYCLES if spec.week or cycle <= LONG_SEASON else WINDOW_LONG_SEASONS
    return cycle * max(math.ceil(MIN_WINDOW_PERIODS / cycle), cycles)


@dataclass(frozen=True)
class Batch:
    """Pairs of a series and an origin, which is a column of the panel, with their steps ahead."""

    panel: Panel
    series: np.ndarray  # One column, with a row for each pair. So is `origins`.
    origins: np.ndarray
    steps: np.ndarray  # A row for each pair.

    @cached_property
    def targets(self) -> np.ndarray:
        """The panel's column for each pair and step."""
        return np.asarray(self.origins + self.steps)

    @cached_property
    def past(self) -> np.ndarray:
        """The window of the target up to each origin."""
        return self.window(self.panel.values, window_length(self.panel.spec))

    def window(self, grid: np.ndarray, length: int) -> np.ndarray:
        """Return a grid's last `length` periods up to each origin."""
        return self.lookup(grid, self.origins + np.arange(1 - length, 1))

    def lookup(self, grid: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return a grid's values at each pair's own columns, with NaN before the grid begins."""
        series = self.series.reshape(-1, *[1] * (columns.ndim - 1))
        return np.where(columns >= 0, grid[series, columns.clip(0)], np.nan)

    def periods(self, columns: np.ndarray) -> np.ndarray:
        """Return the frequency's number for each pair's own columns."""
        return np.asarray(self.panel.first[self.series] + columns)
