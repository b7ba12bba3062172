"""Learners for forecasts: one model for all series, or a statistical one for each."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..series.rows import CENTRE, PAST, STEP, UNIT, shown

FEWEST_VALUES = 10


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
    """Predictions that were made elsewhere."""

    name: str

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        return np.asarray(x[self.name], float)


@dataclass(frozen=True)
class Relative:
    """A learner of the distance from a row's first guess, in the series' usual misses."""

    learner: Any
    shift: float

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        return np.asarray(x[CENTRE] + x[UNIT] * (self.learner.predict(shown(x)) + self.shift))


@dataclass(frozen=True)
class QuantileOffset:
    """What a blend adds to its mean in order to reach a quantile."""

    size: float
    power: float

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.size * x[UNIT] * x[STEP] ** self.power)


@dataclass(frozen=True)
class Local:
    """It learns nothing in advance, since each row carries its series' past."""

    method: str
    season: int

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        predicted, steps = x[CENTRE].to_numpy(copy=True), x[STEP].to_numpy(int)
        for packed, rows in x.groupby(PAST, observed=True).indices.items():
            past = pd.Series(np.frombuffer(packed)).interpolate().to_numpy()
            if len(past) < FEWEST_VALUES or past.min() == past.max():
                continue  # The smoothed level stands.
            size, season = np.abs(past).mean(), self.season
            if len(past) < max(2 * season, FEWEST_VALUES + season):
                season = 1
            # One series' slow convergence is no news; the scores say how good the forecasts are.
            with warnings.catch_warnings(record=True, action="ignore"), np.errstate(all="ignore"):
                ahead = METHODS[self.method](past / size, season, steps[rows].max()) * size
            if np.isfinite(ahead).all():
                predicted[rows] = ahead[steps[rows] - 1]
        return np.asarray(predicted)
