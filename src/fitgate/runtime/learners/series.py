"""Learners for forecasts: a global model of all series, or a local statistical model of each."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..series.features import BASE, PAST, SCALE, STEP, learner_columns
from ..series.outliers import without_outliers
from ..series.smoothing import nancount, nanmean
from ..series.theta_ets import INITIAL_VALUES, holt_winters, theta

MAX_LOCAL_CELLS = 20_000  # Series at a time, times season plus horizon. It bounds the memory.
METHODS = {"theta": theta, "ets": holt_winters}
COMBINATIONS = ("combined_mean", "combined_median")


@dataclass(frozen=True)
class Given:
    """A baseline whose predictions are already in the column `name`."""

    name: str

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        return np.asarray(x[self.name], float)


@dataclass(frozen=True)
class Combination:
    """A linear forecast combination, which predicts the base forecast's scaled error."""

    columns: tuple[str, ...]
    weights: np.ndarray

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        return np.asarray((x[list(self.columns)].to_numpy(float) * self.weights).sum(axis=1))


@dataclass(frozen=True)
class Global:
    """One model of all series: the base forecast, corrected by a combination and then a learner."""

    combination: Combination
    learner: Any = None  # Fitted to the combination's residuals.
    shift: float = 0.0  # Calibrates a learner of a quantile.

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        correction = self.combination.predict(x)
        if self.learner is not None:
            correction = correction + (self.learner.predict(learner_columns(x)) + self.shift)
        return np.asarray(x[BASE] + x[SCALE] * correction)


@dataclass(frozen=True)
class QuantileOffset:
    """What a blend adds to its mean to reach a quantile: `size * scale * step ** power`."""

    size: float
    power: float

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.size * x[SCALE] * x[STEP] ** self.power)


@dataclass(frozen=True)
class Local:
    """Theta or ETS, fitted to each series' past as it predicts.

    The base forecast stands in where a series is too short or all zeros, or a forecast overflows.
    """

    method: str
    season: int
    window: int  # The periods that it looks at: whole seasons.
    is_week: bool = False  # If the season is a week, outliers are replaced first.

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        which, packed = x[PAST].factorize()
        steps = x[STEP].to_numpy(int)
        horizon = int(steps.max(initial=1))
        forecasts = np.full((len(packed), horizon), np.nan)
        size = 1 + MAX_LOCAL_CELLS // (self.season + horizon)
        for start in range(0, len(packed), size):
            past = np.array([self._unpack(values) for values in packed[start : start + size]])
            forecasts[start : start + size] = self._forecast(past, horizon)
        predicted = forecasts[which, steps - 1]
        return np.asarray(np.where(np.isfinite(predicted), predicted, x[BASE]))

    def _unpack(self, packed: bytes) -> np.ndarray:
        values = np.frombuffer(packed)[-self.window :]
        return np.concatenate([np.full(self.window - len(values), np.nan), values])

    def _forecast(self, past: np.ndarray, horizon: int) -> np.ndarray:
        """Return each series' forecasts, or NaN. One with under two seasons is fitted with none."""
        if self.is_week:
            past = without_outliers(past, self.season)
        n, size = nancount(past), nanmean(np.abs(past))[:, None]
        can_fit = (n >= INITIAL_VALUES) & (size[:, 0] > 0)
        is_seasonal = n >= self.season + max(self.season, INITIAL_VALUES)
        forecasts = np.full((len(past), horizon), np.nan)
        for season, own in ((self.season, can_fit & is_seasonal), (1, can_fit & ~is_seasonal)):
            if own.any():
                with np.errstate(all="ignore"):
                    relative = METHODS[self.method](past[own] / size[own], season, horizon)
                    forecasts[own] = relative * size[own]
        return forecasts
