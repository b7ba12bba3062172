"""Classical seasonal decomposition. Each row of `past` is a whole number of seasons."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .smoothing import divide, ewma, james_stein, nancount, nanmean, nanrange

SEASONAL_DECAY = 0.85  # Per season, so that the indices follow a pattern that changes slowly.
RECENT_SEASONAL_DECAY = 0.5  # For the alternative indices, which follow a sudden change.
MIN_SEASONAL_INDEX = 0.05  # Dividing by a smaller index would blow up the noise.
MIN_WINDOW_COVERAGE = 0.95  # The share of its values that makes a moving average complete.


def subseries(values: np.ndarray, season: int) -> np.ndarray:
    """Return the seasonal subseries, with the axes series, period of the season, and cycle."""
    return values.reshape(len(values), -1, season).swapaxes(1, 2)


def repeat_cycle(cycle: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return the value at each step ahead of a repeating cycle that ends at the origin."""
    return np.take_along_axis(cycle, (steps - 1) % cycle.shape[1], axis=1)


def centred(cycle: np.ndarray) -> np.ndarray:
    return np.asarray(cycle - cycle.mean(axis=1, keepdims=True))


@dataclass(frozen=True)
class Seasonality:
    """Each series' seasonal effects: its multiplicative indices minus 1, or its additive ones."""

    is_multiplicative: np.ndarray  # True where all of a series' values are positive.
    effects: np.ndarray  # Already shrunk by `strength`.
    recent_effects: np.ndarray
    strength: np.ndarray  # From 0 to 1: the share of the effects' variance that is not noise.

    @classmethod
    def of(cls, past: np.ndarray, season: int) -> Self:
        """Average the detrended values of each period of the season, and shrink the averages."""
        is_multiplicative = np.nanmin(past, axis=1, keepdims=True) > 0
        trend = centred_moving_average(past, season)
        detrended = np.where(is_multiplicative, divide(past, trend, 1) - 1, past - trend)
        detrended = subseries(np.where(np.isnan(past), np.nan, detrended), season)
        effects = centred(ewma(detrended, SEASONAL_DECAY))
        recent_effects = centred(ewma(detrended, RECENT_SEASONAL_DECAY))

        remainder = (detrended - effects[..., None]).reshape(len(past), -1)
        cycles = nancount(past) / season
        sampling_variance = divide(nanmean(remainder**2), cycles - 1, np.inf)
        strength = james_stein(effects.var(axis=1), sampling_variance)
        return cls(is_multiplicative, effects * strength[:, None], recent_effects, strength)

    def adjust(self, past: np.ndarray) -> np.ndarray:
        """Return the seasonally adjusted values."""
        effects = np.tile(self.effects, past.shape[1] // self.effects.shape[1])
        indices = np.maximum(1 + effects, MIN_SEASONAL_INDEX)
        return np.asarray(np.where(self.is_multiplicative, past / indices, past - effects))

    def restore(self, adjusted: np.ndarray, steps: np.ndarray, recent: bool = False) -> np.ndarray:
        """Reseasonalise forecasts of the seasonally adjusted series."""
        effects = repeat_cycle(self.recent_effects if recent else self.effects, steps)
        return np.asarray(adjusted + effects * np.where(self.is_multiplicative, adjusted, 1))


def centred_moving_average(past: np.ndarray, season: int) -> np.ndarray:
    """Estimate the trend by a centred moving average of one season.

    At both ends the nearest complete average is extrapolated, or a trend would be taken for
    seasonality. The slope is the mean seasonal difference, shrunk where the differences disagree
    in sign. The result stays within the range of the series.
    """
    observed, time = ~np.isnan(past), np.arange(past.shape[1])
    counts = _centred_sums(observed, season)
    means = divide(_centred_sums(np.where(observed, past, 0), season), counts)
    mean_times = divide(_centred_sums(observed * time, season), counts)

    is_complete = counts >= counts.max(axis=1, keepdims=True) * MIN_WINDOW_COVERAGE
    first = is_complete.argmax(axis=1, keepdims=True)
    last = time[-1] - is_complete[:, ::-1].argmax(axis=1, keepdims=True)
    nearest = time.clip(first, last)
    level = np.take_along_axis(means, nearest, axis=1)
    periods_away = time - np.take_along_axis(mean_times, nearest, axis=1)

    differences = past[:, season:] - past[:, :-season]
    drift = nanmean(differences)
    agreement = divide(np.abs(drift), nanmean(np.abs(differences))) ** 2
    slope = (drift * agreement / season)[:, None]
    return np.asarray((level + slope * periods_away).clip(*nanrange(past)))


def _centred_sums(values: np.ndarray, season: int) -> np.ndarray:
    """Return the sum over the season around each period, in time that does not grow with it."""
    half, length = season // 2, values.shape[1]
    running = np.pad(values, [(0, 0), (half + 1, half + 1)]).cumsum(axis=1, dtype=float)
    sums = running[:, season:] - running[:, :-season]
    if season % 2:
        return np.asarray(sums[:, :length])
    return np.asarray((sums[:, :length] + sums[:, 1 : length + 1]) / 2)  # As in a 2 x m average.
