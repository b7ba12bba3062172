"""Learners for forecasts: one model for all series, or a statistical one for each."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..series.outliers import without_outliers
from ..series.rows import BASE, PAST, SCALE, STEP, learner_columns
from ..series.smoothing import fading_mean
from ..series.statistical import holt_winters, theta

FEWEST_VALUES = 10  # With fewer, a starting level and trend are mostly noise.
BATCH_CELLS = 20_000  # Series times their season and horizon, which bounds the memory.
METHODS = {"theta": theta, "ets": holt_winters}
COMBINATIONS = ("combined_mean", "combined_median")


@dataclass(frozen=True)
class Given:
    """A baseline whose predictions are already in the column `name`."""

    name: str

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        return np.asarray(x[self.name], float)


@dataclass(frozen=True)
class Relative:
    """One model for all series, which predicts the distance from the base forecast in scales."""

    learner: Any
    shift: float
    start: "Combination | None" = None  # What the learner corrects, unless it is one itself.

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        distance = self.learner.predict(learner_columns(x)) + self.shift
        if self.start:
            distance = distance + self.start.predict(x)
        return np.asarray(x[BASE] + x[SCALE] * distance)


@dataclass(frozen=True)
class Combination:
    """A weighted sum of some columns."""

    columns: tuple[str, ...]
    weights: np.ndarray

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        return np.asarray((x[list(self.columns)].to_numpy(float) * self.weights).sum(axis=1))


@dataclass(frozen=True)
class QuantileOffset:
    """What a blend adds to its mean to reach a quantile: `size * scale * step ** power`."""

    size: float
    power: float

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.size * x[SCALE] * x[STEP] ** self.power)


@dataclass(frozen=True)
class Local:
    """A statistical model of each series. It is fitted as it predicts, on the past in the rows."""

    method: str
    season: int
    window: int  # The periods that it looks at: whole seasons.
    is_week: bool = False  # If the season is a week, outliers are replaced first.

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        which, packed = x[PAST].factorize()
        steps = x[STEP].to_numpy(int)
        horizon = int(steps.max(initial=1))
        ahead = np.full((len(packed), horizon), np.nan)
        size = 1 + BATCH_CELLS // (self.season + horizon)
        for start in range(0, len(packed), size):
            past = np.array([self._unpack(values) for values in packed[start : start + size]])
            ahead[start : start + size] = self._forecast(past, horizon)
        predicted = ahead[which, steps - 1]
        return np.asarray(np.where(np.isfinite(predicted), predicted, x[BASE]))

    def _unpack(self, packed: bytes) -> np.ndarray:
        values = np.frombuffer(packed)[-self.window :]
        return np.concatenate([np.full(self.window - len(values), np.nan), values])

    def _forecast(self, past: np.ndarray, horizon: int) -> np.ndarray:
        """Return each series' forecasts, or NaN where it has too few values."""
        if self.is_week:
            past = without_outliers(past, self.season)
        size = fading_mean(np.abs(past))[:, None]
        seen = (~np.isnan(past)).sum(axis=1)
        is_enough = (seen >= FEWEST_VALUES) & (size[:, 0] > 0)
        shows_season = seen >= self.season + max(self.season, FEWEST_VALUES)
        ahead = np.full((len(past), horizon), np.nan)
        for season, has_it in ((self.season, shows_season), (1, ~shows_season)):
            if (own := is_enough & has_it).any():
                with np.errstate(all="ignore"):  # A forecast that overflows is not used.
                    made = METHODS[self.method](past[own] / size[own], season, horizon)
                    ahead[own] = made * size[own]
        return ahead
