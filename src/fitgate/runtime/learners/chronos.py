"""Chronos, a pretrained network that forecasts a series from its history and learns nothing."""

import contextlib
import hashlib
import io
import warnings
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ..errors import FitgateError
from ..series.context import Context, context_of
from ..series.features import BASE, ORIGIN, SERIES, STEP
from .weights import Weights

MOST_REMEMBERED = 50_000  # Forecasts. It is more than the largest backtest that is allowed.


@dataclass(frozen=True)
class Chronos:
    """Predicts the median or the mean of the network's forecast."""

    weights: Weights
    objective: str
    context: int  # The most periods of history that it reads.
    remembers: bool = True  # Off only to measure its speed.

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        network = load_network(self.weights)
        forecast = network.recall if self.remembers else network.forecast
        predicted, steps = x[BASE].to_numpy(copy=True), x[STEP].to_numpy(int)
        # To measure importance, a row comes several times, with other values of the known columns.
        copy = x.groupby([SERIES, ORIGIN, STEP]).cumcount().to_numpy()
        for rows in x.groupby([SERIES, ORIGIN, copy]).indices.values():
            context = context_of(x.iloc[rows], self.context)
            if not np.isnan(context.target).all():  # Or the base forecast stands.
                predicted[rows] = forecast(context)[self.objective][steps[rows] - 1]
        return np.asarray(predicted)


class Network:
    """Loaded weights, and the forecasts that they have made in this process."""

    def __init__(self, weights: Weights) -> None:
        folder = weights.locate()
        import chronos

        with contextlib.redirect_stderr(io.StringIO()):  # It draws a progress bar.
            self._pipeline: Any = chronos.BaseChronosPipeline.from_pretrained(str(folder))
        self.takes_known = isinstance(self._pipeline, chronos.Chronos2Pipeline)
        if not self.takes_known and not isinstance(self._pipeline, chronos.ChronosBoltPipeline):
            raise FitgateError(f"{weights.source} is neither a Chronos-2 nor a Chronos-Bolt model.")
        self._made: dict[bytes, dict[str, np.ndarray]] = {}

    def recall(self, context: Context) -> dict[str, np.ndarray]:
        """Return `forecast(context)`, which is made once however many fits and members ask."""
        arrays = [context.target, np.array(context.horizon), *context.known.values()]
        key = b"".join(hashlib.sha256(array.tobytes()).digest() for array in arrays)
        made = self._made.get(key) or self.forecast(context)
        if len(self._made) >= MOST_REMEMBERED:
            self._made.clear()
        self._made[key] = made
        return made

    def forecast(self, context: Context) -> dict[str, np.ndarray]:
        """Return the "median" and the "mean" for each step of the horizon.

        It takes one series at a time on one thread, since the size of a batch and the number of
        threads both change the last digits.
        """
        import torch

        given: Any = torch.tensor(context.target, dtype=torch.float32)
        if self.takes_known:
            known, length = context.known.items(), len(context.target)
            given = {
                "target": given,
                "past_covariates": {name: values[:length] for name, values in known},
                "future_covariates": {name: values[length:] for name, values in known},
            }
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            with warnings.catch_warnings(action="ignore"):  # Of long horizons; the scores judge.
                made = self._pipeline.predict([given], prediction_length=context.horizon)[0]
        finally:
            torch.set_num_threads(threads)
        quantiles = made.numpy().astype(float).reshape(-1, context.horizon)
        levels = list(self._pipeline.quantiles)
        return {
            "median": quantiles[levels.index(0.5)].copy(),
            "mean": mean_of_quantiles(levels, quantiles),
        }


load_network = lru_cache(maxsize=2)(Network)


def mean_of_quantiles(levels: list[float], quantiles: np.ndarray) -> np.ndarray:
    """Return the mean of each column's distribution: the area under its quantile function.

    That is taken as straight between the levels, and as flat beyond the first and the last.
    """
    padded = np.pad(quantiles, ((1, 1), (0, 0)), mode="edge")
    return np.asarray(np.trapezoid(padded, [0, *levels, 1], axis=0))
