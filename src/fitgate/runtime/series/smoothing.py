"""Exponential smoothing and summary statistics along the last axis, all of which skip NaN.

A `decay` is the share of its weight that a value keeps one period later: 1 - alpha.
"""

import numpy as np


def divide(numerator: np.ndarray, denominator: np.ndarray, default: float = 0.0) -> np.ndarray:
    """Return the quotient where the denominator is positive, and `default` elsewhere."""
    out = np.full(np.broadcast_shapes(numerator.shape, denominator.shape), default, float)
    return np.asarray(np.divide(numerator, denominator, out=out, where=denominator > 0))


def james_stein(variance: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Return the factor that shrinks estimates: the share of their variance that is not noise."""
    return np.asarray((1 - divide(noise, variance, np.inf)).clip(0, 1))


def nancount(values: np.ndarray) -> np.ndarray:
    return np.asarray((~np.isnan(values)).sum(axis=-1))


def nanmean(values: np.ndarray, default: float = 0.0) -> np.ndarray:
    return ewma(values, 1.0, default)


def nanmedian(values: np.ndarray) -> np.ndarray:
    return nanquantile(values, 0.5)


def nanquantile(values: np.ndarray, level: float) -> np.ndarray:
    """Return what `np.nanquantile` does, without its loop over the series or its warnings."""
    ordered = np.sort(values, axis=-1)  # NaN sorts last.
    rank = level * (nancount(values)[..., None] - 1).clip(0)
    below = np.take_along_axis(ordered, np.floor(rank).astype(int), -1)
    above = np.take_along_axis(ordered, np.ceil(rank).astype(int), -1)
    return np.asarray(below + (above - below) * (rank % 1))[..., 0]


def nanrange(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's minimum and maximum, as columns."""
    return np.fmin.reduce(values, axis=1)[:, None], np.fmax.reduce(values, axis=1)[:, None]


def last_observed(values: np.ndarray) -> np.ndarray:
    """Return the last value that is not NaN, which is the naive forecast."""
    backwards = values[..., ::-1]
    age = np.isnan(backwards).argmin(axis=-1, keepdims=True)
    return np.asarray(np.take_along_axis(backwards, age, -1)[..., 0])


def ewma(values: np.ndarray, decay: float, default: float = 0.0) -> np.ndarray:
    """Return the exponentially weighted mean at the last period, or `default` if all are NaN."""
    weights = decay ** np.arange(values.shape[-1])[::-1]
    observed = ~np.isnan(values)
    total = np.einsum("...i,i", np.where(observed, values, 0), weights)
    return divide(total, np.einsum("...i,i", observed.astype(float), weights), default)


def discounted_sums(values: np.ndarray, decay: float) -> np.ndarray:
    """Return the exponentially weighted sum up to each period, of values without NaN.

    SciPy's `lfilter` is no faster on many series, and takes a second to import.
    """
    sums = np.array(np.moveaxis(values, -1, 0), float, order="C")
    for period in range(1, len(sums)):
        sums[period] += decay * sums[period - 1]
    return np.moveaxis(sums, 0, -1)


def ses_levels(values: np.ndarray, decay: float) -> np.ndarray:
    """Return the level of simple exponential smoothing (SES) after each period."""
    observed = ~np.isnan(values)
    total, weight = discounted_sums(np.array([np.where(observed, values, 0), observed]), decay)
    levels = divide(total, weight, np.nan)
    # Over a long gap, a small decay makes every weight underflow.
    levels[:, -1] = np.where(np.isnan(levels[:, -1]), nanmean(values), levels[:, -1])
    return levels


def linear_trend(values: np.ndarray, decay: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """Fit a line by discounted least squares. Return its level at the last period and its slope."""
    time = np.where(np.isnan(values), np.nan, np.arange(1 - values.shape[1], 1))
    mean_time = ewma(time, decay)[:, None]
    mean_value = ewma(values, decay)[:, None]
    covariance = ewma((time - mean_time) * (values - mean_value), decay)
    variance = ewma((time - mean_time) ** 2, decay)
    slope = (covariance / (variance + 1))[:, None]  # A ridge of 1 steadies the slope of few values.
    return mean_value - slope * mean_time, slope
