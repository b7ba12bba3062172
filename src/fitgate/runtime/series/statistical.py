"""The Theta method and Holt-Winters smoothing, for many series at once.

Neither searches for its parameters. Each tries a grid of them on every series, and averages the
forecasts by their likelihood. Each row of `past` is whole seasons of one series, oldest first, with
NaN where nothing is known. The result has a column for each step ahead.
"""

from itertools import product

import numpy as np

from .smoothing import (
    LEAST_FACTOR,
    Seasonality,
    divide,
    fading_mean,
    fit_line,
    levels_of,
)

# How much of an error goes into the level, of that into the trend, and of the rest into the season.
LEVEL_RATES = (0.02, 0.08, 0.18, 0.32, 0.5, 0.72, 0.98)
TREND_RATES = (0.0, 0.05, 0.25)
SEASON_RATES = (0.0, 0.1, 0.35)
DAMPINGS = (0.85, 1.0)
FIRST_VALUES = 10  # The values that give the starting level and trend.


def theta(past: np.ndarray, season: int, horizon: int) -> np.ndarray:
    """Forecast by simple smoothing with a drift of half the slope, with the season taken out."""
    steps = np.tile(np.arange(1, horizon + 1), (len(past), 1))
    seasonality = Seasonality.of(past, season)
    adjusted = seasonality.remove(past)
    seen = (~np.isnan(past)).sum(axis=1)
    drift = fit_line(adjusted, memory=1.0)[1] / 2
    forecasts, errors = [], []
    for rate in LEVEL_RATES:
        levels = levels_of(adjusted, 1 - rate)
        lag = (1 - (1 - rate) ** seen[:, None]) / rate  # The mean age of what the level is made of.
        forecasts.append(levels[:, -1:] + drift * (steps - 1 + lag))
        errors.append(fading_mean((adjusted[:, 1:] - levels[:, :-1]) ** 2))
    return seasonality.add(_by_likelihood(np.array(forecasts), np.array(errors), seen), steps)


def holt_winters(past: np.ndarray, season: int, horizon: int) -> np.ndarray:
    """Forecast by a trend, and a season that is a factor where every value is positive."""
    season_rates = SEASON_RATES if season > 1 else (0.0,)
    grid = np.array(list(product(LEVEL_RATES, TREND_RATES, season_rates, DAMPINGS)))
    level_rate, trend_rate, season_rate, damping = grid.T[..., None]
    known = ~np.isnan(past)
    has_begun = known.cumsum(axis=1) > 0
    is_factor = np.nanmin(past, axis=1) > 0

    def sizes(level: np.ndarray) -> np.ndarray:
        """Return what a seasonal effect is a share of."""
        return np.where(is_factor, np.maximum(level, least_level), 1)

    least_level = LEAST_FACTOR * np.nanmin(past, axis=1)
    first_level, first_trend, first_effects = _starting_states(past, season)
    level, trend = (np.tile(state, (len(grid), 1)) for state in (first_level, first_trend))
    effects = np.tile(first_effects.T[:, None], (1, len(grid), 1))
    squares = np.zeros_like(level)
    for period in range(int(has_begun.any(axis=0).argmax()), past.shape[1]):
        effect = effects[period % season]
        trend *= np.where(has_begun[:, period], damping, 1)
        level += trend * has_begun[:, period]
        size = sizes(level)
        error = np.where(known[:, period], past[:, period] - level - effect * size, 0)
        squares += error**2
        move = level_rate * error / np.maximum(1 + effect * is_factor, LEAST_FACTOR)
        level += move
        trend += trend_rate * move
        effect += season_rate * (1 - level_rate) * error / sizes(level)

    ahead = np.arange(horizon)
    levels = level + trend * np.cumsum(damping ** (1 + ahead[:, None, None]), axis=0)
    forecasts = levels + effects[ahead % season] * sizes(levels)
    return _by_likelihood(forecasts.transpose(1, 2, 0), squares, known.sum(axis=1))


def _starting_states(past: np.ndarray, season: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the level and the trend just before each series' first value, and its effects."""
    seen = (~np.isnan(past)).cumsum(axis=1)
    seasonality = Seasonality.of(past, season)
    adjusted = seasonality.remove(past)
    height, slope = fit_line(np.where(seen <= max(FIRST_VALUES, season), adjusted, np.nan), 1.0)
    return height[:, 0] - slope[:, 0] * (seen > 0).sum(axis=1), slope[:, 0], seasonality.steady


def _by_likelihood(forecasts: np.ndarray, squares: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Average along the first axis, by the likelihood of normal errors with these squares."""
    weights = divide(squares.min(axis=0), squares, 1) ** (seen / 2)
    return np.asarray((forecasts * weights[..., None]).sum(axis=0) / weights.sum(axis=0)[:, None])
