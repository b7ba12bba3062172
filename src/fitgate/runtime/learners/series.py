"""Learners for forecasts: one model for all series, or a statistical one for each."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..series.rows import BASE, PAST, SCALE, STEP, learner_columns

FEWEST_VALUES = 10  # statsmodels needs this many to find a starting level and trend.


def _theta(past: np.ndarray, season: int, steps: int) -> np.ndarray:
    from statsmodels.tsa.forecasting.theta import ThetaModel

    model = ThetaModel(past, period=season, deseasonalize=season > 1)
    return np.asarray(model.fit().forecast(steps))


def _ets(past: np.ndarray, season: int, steps: int) -> np.ndarray:
    """A damped trend, with a season that grows with the level where every value is positive."""
    from statsmodels.tsa.holtwinters import ExponentialSmoothing

    model = ExponentialSmoothing(
        past,
        trend="add",
        damped_trend=True,
        seasonal=None if season == 1 else "mul" if past.min() > 0 else "add",
        seasonal_periods=season,
        initialization_method="heuristic",
    )
    return np.asarray(model.fit(use_brute=False).forecast(steps))


METHODS: dict[str, Callable[[np.ndarray, int, int], np.ndarray]] = {"theta": _theta, "ets": _ets}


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

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        return np.asarray(
            x[BASE] + x[SCALE] * (self.learner.predict(learner_columns(x)) + self.shift)
        )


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

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        predicted, steps = x[BASE].to_numpy(copy=True), x[STEP].to_numpy(int)
        for packed, rows in x.groupby(PAST, observed=True).indices.items():
            past = pd.Series(np.frombuffer(packed)).interpolate().to_numpy()
            if len(past) < FEWEST_VALUES or past.min() == past.max():
                continue  # The base forecast stands.
            size = np.abs(past).mean()
            shows_season = len(past) >= self.season + max(self.season, FEWEST_VALUES)
            season = self.season if shows_season else 1
            # One series' slow convergence is no news; the scores say how good the forecasts are.
            with warnings.catch_warnings(record=True, action="ignore"), np.errstate(all="ignore"):
                ahead = METHODS[self.method](past / size, season, steps[rows].max()) * size
            if np.isfinite(ahead).all():
                predicted[rows] = ahead[steps[rows] - 1]
        return np.asarray(predicted)
