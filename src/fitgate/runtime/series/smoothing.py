"""Exponential smoothing and seasonal decomposition, for many series at once.

Each row of an array is one series, oldest first, with NaN where nothing is known. A `memory` is
the share of its weight that a value keeps one period later: 1 minus the usual smoothing factor.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

STEADY_MEMORY, LATEST_MEMORY = 0.85, 0.5  # From one season to the next.
WHOLE_SEASON = 0.95  # A moving average that has this share of its values counts as complete.
LEAST_FACTOR = 0.05  # Dividing by a smaller seasonal factor would blow up the noise.


def divide(above: np.ndarray, below: np.ndarray, otherwise: float = 0.0) -> np.ndarray:
    """Return `above / below` where `below` is positive, and `otherwise` elsewhere."""
    out = np.full(np.broadcast_shapes(above.shape, below.shape), otherwise, float)
    return np.asarray(np.divide(above, below, out=out, where=below > 0))


def fading_mean(values: np.ndarray, memory: float = 1.0, otherwise: float = 0.0) -> np.ndarray:
    """Return the exponentially weighted mean along the last axis; `otherwise` if all are blank."""
    weights = memory ** np.arange(values.shape[-1])[::-1]
    known = ~np.isnan(values)
    total = np.einsum("...i,i", np.where(known, values, 0), weights)
    return divide(total, np.einsum("...i,i", known.astype(float), weights), otherwise)


def quantile(values: np.ndarray, share: float) -> np.ndarray:
    """Return `np.nanquantile` along the last axis, without its loop over the series."""
    ordered = np.sort(values, axis=-1)  # Blanks go last.
    place = share * ((~np.isnan(values)).sum(axis=-1, keepdims=True) - 1).clip(0)
    below = np.take_along_axis(ordered, np.floor(place).astype(int), -1)
    above = np.take_along_axis(ordered, np.ceil(place).astype(int), -1)
    return np.asarray(below + (above - below) * (place % 1))[..., 0]


def median(values: np.ndarray) -> np.ndarray:
    """Return the median along the last axis of what is not blank; NaN if all are."""
    return quantile(values, 0.5)


def fading_sums(values: np.ndarray, memory: float) -> np.ndarray:
    """Return the exponentially weighted sum up to each period, along the last axis.

    SciPy's `lfilter` is no faster on many series, and takes a second to import.
    """
    sums = np.array(np.moveaxis(values, -1, 0), float, order="C")
    for period in range(1, len(sums)):
        sums[period] += memory * sums[period - 1]
    return np.moveaxis(sums, 0, -1)


def levels_of(values: np.ndarray, memory: float) -> np.ndarray:
    """Return simple exponential smoothing's level after each period."""
    known = ~np.isnan(values)
    total, weight = fading_sums(np.array([np.where(known, values, 0), known]), memory)
    levels = divide(total, weight, np.nan)
    # Over a long gap a short memory's weights round to nothing.
    levels[:, -1] = np.where(np.isnan(levels[:, -1]), fading_mean(values), levels[:, -1])
    return levels


def fit_line(values: np.ndarray, memory: float) -> tuple[np.ndarray, np.ndarray]:
    """Return a weighted least-squares line's height at the last period, and its slope."""
    time = np.where(np.isnan(values), np.nan, np.arange(1 - values.shape[1], 1))
    mean_time = fading_mean(time, memory)[:, None]
    mean_value = fading_mean(values, memory)[:, None]
    covariance = fading_mean((time - mean_time) * (values - mean_value), memory)
    variance = fading_mean((time - mean_time) ** 2, memory) + 1  # The 1 steadies a short line.
    slope = (covariance / variance)[:, None]
    return mean_value - slope * mean_time, slope


def by_phase(values: np.ndarray, season: int) -> np.ndarray:
    """Reshape whole seasons of values to (series, place in the season, season)."""
    return values.reshape(len(values), -1, season).swapaxes(1, 2)


def ahead_in(cycle: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return the value of each step ahead, from those of one cycle that ends at the origin."""
    return np.take_along_axis(cycle, (steps - 1) % cycle.shape[1], axis=1)


@dataclass(frozen=True)
class Seasonality:
    """The effect of each place in the season, by classical decomposition."""

    is_multiplicative: np.ndarray  # Where all values are positive, an effect is a share.
    steady: np.ndarray  # Over all seasons, times `strength`.
    latest: np.ndarray  # Mostly of the last season.
    strength: np.ndarray  # From 0 to 1: the share of the effects' variance that is not noise.

    @classmethod
    def of(cls, past: np.ndarray, season: int) -> Self:
        known = ~np.isnan(past)
        is_multiplicative = np.nanmin(past, axis=1, keepdims=True) > 0
        trend = moving_average(past, season)
        detrended = np.where(is_multiplicative, divide(past, trend, 1) - 1, past - trend)
        detrended = by_phase(np.where(known, detrended, np.nan), season)

        def mean_effects(memory: float) -> np.ndarray:
            means = fading_mean(detrended, memory)
            return np.asarray(means - means.mean(axis=1, keepdims=True))

        # Shrink the effects by the variance that means of pure noise would have.
        steady = mean_effects(STEADY_MEMORY)
        residuals = (detrended - steady[..., None]).reshape(len(past), -1)
        seasons_seen = known.sum(axis=1) / season
        chance_variance = divide(fading_mean(residuals**2), seasons_seen - 1, np.inf)
        strength = (1 - divide(chance_variance, steady.var(axis=1), np.inf)).clip(0, 1)
        shrunk = steady * strength[:, None]
        return cls(is_multiplicative, shrunk, mean_effects(LATEST_MEMORY), strength)

    def remove(self, past: np.ndarray) -> np.ndarray:
        """Return the seasonally adjusted values."""
        effects = np.tile(self.steady, past.shape[1] // self.steady.shape[1])
        factors = np.maximum(1 + effects, LEAST_FACTOR)
        return np.asarray(np.where(self.is_multiplicative, past / factors, past - effects))

    def add(self, level: np.ndarray, steps: np.ndarray, *, latest: bool = False) -> np.ndarray:
        """Return a level with the seasonal effect of each step ahead put back."""
        at_steps = ahead_in(self.latest if latest else self.steady, steps)
        return np.asarray(level + at_steps * np.where(self.is_multiplicative, level, 1))


def moving_average(past: np.ndarray, season: int) -> np.ndarray:
    """Return the centred mean over one season; towards either end, the nearest complete one.

    That one is carried on at the series' slope, as far as that is steady, or a trend would pass
    for a season.
    """
    known, time = ~np.isnan(past), np.arange(past.shape[1])
    parts = np.where(known, past, 0), known * time, known
    total, times, coverage = (_centred_sums(part, season) for part in parts)
    is_complete = coverage >= coverage.max(axis=1, keepdims=True) * WHOLE_SEASON
    first = is_complete.argmax(axis=1, keepdims=True)
    last = past.shape[1] - 1 - is_complete[:, ::-1].argmax(axis=1, keepdims=True)
    means, centres = (
        np.take_along_axis(divide(part, coverage), time.clip(first, last), axis=1)
        for part in (total, times)
    )
    changes = past[:, season:] - past[:, :-season]
    drift = fading_mean(changes)
    slope = drift * divide(np.abs(drift), fading_mean(np.abs(changes))) ** 2 / season
    return np.asarray((means + slope[:, None] * (time - centres)).clip(*extremes(past)))


def extremes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's least and greatest value that is not blank, as columns."""
    return np.fmin.reduce(values, axis=1)[:, None], np.fmax.reduce(values, axis=1)[:, None]


def _centred_sums(values: np.ndarray, season: int) -> np.ndarray:
    """Return the sum over the season around each period, in time that does not grow with it."""
    half, length = season // 2, values.shape[1]
    running = np.pad(values, [(0, 0), (half + 1, half + 1)]).cumsum(axis=1, dtype=float)
    sums = running[:, season:] - running[:, :-season]
    if season % 2:
        return np.asarray(sums[:, :length])
    # An even season has no middle period, so it takes one more and halves both ends.
    return np.asarray((sums[:, :length] + sums[:, 1 : length + 1]) / 2)
