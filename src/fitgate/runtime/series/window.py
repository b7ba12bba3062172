"""Features from a series' recent past. Only values up to the origin come in here.

Seasonally adjusted exponential smoothing gives a *base forecast*, and the size of the series'
usual error is its *scale*. Most features are other simple forecasts, as their distance from the
base in scales. So series of any size teach one model, and even a linear one can weigh them up.

Each row of `past` is one series up to one origin, oldest first, with NaN where nothing is known.
"""

import math

import numpy as np

from .panel import ForecastSpec
from .smoothing import Seasonality, divide, fading_mean, fit_line, levels_of

LEVEL_MEMORIES = (0.02, 0.5, 0.75, 0.9, 0.97)
TREND_MEMORIES = (0.8, 0.93, 0.99)
SHARPNESS = 12  # A level's weight falls as this power of its error: to a third at 10% more.
DAMPING = 0.9
LAGS = (2, 3)  # Lag 1 is much the same as the level with the shortest memory.
FURTHEST = 30  # In scales. A jump beyond it would drown what the other rows teach.
ERROR_MEMORY = 0.98
MANY_ZEROS = 0.25  # Past this share, absolute errors favour a level that drops to zero at once.
# The features that describe a series. Every other one is a distance from the base forecast.
TRAITS = (
    "history",
    "season strength",
    "memory",
    "noise",
    "roughness",
    "recent roughness",
    "rises",
    "zeros",
    "height",
    "weekliness",
)

Features = tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]


def window_length(spec: ForecastSpec) -> int:
    """Return the periods to look at: at least 96, and 8 weeks, 8 short seasons or 4 long ones."""
    cycle = spec.week or spec.season
    return cycle * max(math.ceil(96 / cycle), 8 if spec.week or cycle <= 24 else 4)


def in_scales(distance: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Return a distance over its series' scale, within FURTHEST; 0 where either is unknown."""
    return np.asarray(np.nan_to_num(divide(distance, scale)).clip(-FURTHEST, FURTHEST))


def weights_by_error(errors: np.ndarray) -> np.ndarray:
    """Return weights that sum to 1 along the first axis, and fall steeply with the error."""
    weights = divide(errors.min(axis=0), errors, 1) ** SHARPNESS
    return np.asarray(weights / weights.sum(axis=0))


def skew(base: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Return about how far the mean may lie above the median: all of a sparse series' base."""
    return np.asarray(base * divide(scale, np.abs(base), 1).clip(max=1) ** 2)


def share_of_zeros(past: np.ndarray, memory: float) -> np.ndarray:
    """Return the fading share of the known values that are zero."""
    return fading_mean(np.where(np.isnan(past), np.nan, past == 0), memory)


def window_features(past: np.ndarray, season: int, steps: np.ndarray) -> Features:
    """Return the base forecast, the scale and the features, each broadcastable to `steps`."""
    seasonality = Seasonality.of(past, season)
    adjusted = seasonality.remove(past)

    # The level is a mean over several memories, weighted by how well each has forecast.
    paths = np.array([levels_of(adjusted, memory) for memory in LEVEL_MEMORIES])
    levels, misses = paths[..., -1], adjusted[:, 1:] - paths[..., :-1]
    errors = fading_mean(np.abs(misses), ERROR_MEMORY)
    least_error, zeros = errors.min(axis=0), share_of_zeros(past, 0.95)
    squared_errors = fading_mean(misses**2, ERROR_MEMORY)
    weights = weights_by_error(np.where(zeros > MANY_ZEROS, squared_errors, errors))
    level = (weights * levels).sum(axis=0)[:, None]
    base = seasonality.add(level, steps)

    seen = (~np.isnan(past)).sum(axis=1)
    size = fading_mean(np.abs(past), 0.95)
    scale = usual_error(past, season, least_error, size, seen)

    plain = _adjusted_forecasts(adjusted, levels, level, steps)
    forecasts = {name: seasonality.add(forecast, steps) for name, forecast in plain.items()}
    if season > 1:
        forecasts |= _seasonal_forecasts(past, seasonality, level, steps)
    forecasts["skew"] = base + skew(base, scale[:, None])
    features = {name: in_scales(value - base, scale[:, None]) for name, value in forecasts.items()}

    moves = np.diff(adjusted)
    traits = {
        "history": np.log(seen.clip(max=max(24, 3 * season))),  # Or it would stand for the time.
        "season strength": seasonality.strength,
        "memory": np.array(LEVEL_MEMORIES) @ weights,
        "noise": np.log(divide(scale, size, 1)),
        "roughness": divide(least_error, scale),
        "recent roughness": divide(fading_mean(np.abs(moves), 0.8), scale),
        "rises": fading_mean(np.sign(moves), 0.95),
        "zeros": zeros,
    }
    features |= {name: trait[:, None] for name, trait in traits.items()}
    return base, scale[:, None], features


def usual_error(
    past: np.ndarray, season: int, smoothing_error: np.ndarray, size: np.ndarray, seen: np.ndarray
) -> np.ndarray:
    """Return each series' usual error: the mean of smoothing's and of seasonal naive's.

    The latter is without the drift, or a trend's scale would leap once it had lasted a season.
    """
    changes = past[:, season:] - past[:, :-season]
    naive_error = fading_mean(np.abs(changes - fading_mean(changes, 0.97)[:, None]), 0.97)
    naive_error = np.where(naive_error > 0, naive_error, smoothing_error)
    # A few values show little of how a series moves, so a share of its size stands in.
    prior = size * 0.5**seen
    return np.asarray(np.maximum((smoothing_error + naive_error) / 2 + prior, 1e-9 * size))


def _adjusted_forecasts(
    adjusted: np.ndarray, levels: np.ndarray, level: np.ndarray, steps: np.ndarray
) -> dict[str, np.ndarray]:
    """Return simple forecasts of the seasonally adjusted series: levels, lags and trends."""
    forecasts = {}
    for memory, smoothed in zip(LEVEL_MEMORIES, levels, strict=True):
        forecasts[f"level {memory:g}"] = smoothed[:, None]
    for lag in LAGS:
        forecasts[f"lag {lag}"] = adjusted[:, -lag, None]
    damped_steps = DAMPING * (1 - DAMPING**steps) / (1 - DAMPING)
    for memory in TREND_MEMORIES:
        height, slope = fit_line(adjusted, memory)
        forecasts[f"line {memory:g}"] = height + slope * damped_steps
        forecasts[f"trend {memory:g}"] = level + slope * steps
    return forecasts


def _seasonal_forecasts(
    past: np.ndarray, seasonality: Seasonality, level: np.ndarray, steps: np.ndarray
) -> dict[str, np.ndarray]:
    """Return simple forecasts that treat the season in other ways than the base forecast does."""
    season = seasonality.steady.shape[1]
    phase = (steps - 1) % season
    last_mean = fading_mean(past[:, -season:], otherwise=np.nan)[:, None]
    mean_before = fading_mean(past[:, -2 * season : -season], otherwise=np.nan)[:, None]
    return {
        "no season": level,
        "latest season": seasonality.add(level, steps, latest=True),
        "season 1 back": np.take_along_axis(past, phase - season, axis=1),
        "season 2 back": np.take_along_axis(past, phase - 2 * season, axis=1),
        "season mean": seasonality.add(last_mean, steps),
        "season growth": seasonality.add(level, steps) + (last_mean - mean_before) * steps / season,
    }
