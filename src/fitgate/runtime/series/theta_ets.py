"""The Theta method and Holt-Winters smoothing (ETS), for many series at once.

Neither optimises its parameters: each averages the forecasts of a grid of them, weighted by their
likelihood. Each row of `past` is whole seasons. The result has a column for each step ahead.
"""

from itertools import product

import numpy as np

from .decomposition import MIN_SEASONAL_INDEX, Seasonality
from .smoothing import divide, linear_trend, nancount, nanmean, ses_levels

# The grid. In Hyndman's notation BETAS are beta* and GAMMAS are gamma*, so each is from 0 to 1.
ALPHAS = (0.02, 0.08, 0.18, 0.32, 0.5, 0.72, 0.98)
BETAS = (0.0, 0.05, 0.25)
GAMMAS = (0.0, 0.1, 0.35)
PHIS = (0.85, 1.0)
INITIAL_VALUES = 10  # The initial level and trend are fitted to this many values, by convention.


def theta(past: np.ndarray, season: int, horizon: int) -> np.ndarray:
    """Forecast the seasonally adjusted series by SES with a drift of half its linear trend."""
    steps = np.tile(np.arange(1, horizon + 1), (len(past), 1))
    seasonality = Seasonality.of(past, season)
    adjusted = seasonality.adjust(past)
    n = nancount(past)
    drift = linear_trend(adjusted)[1] / 2
    forecasts, errors = [], []
    for alpha in ALPHAS:
        levels = ses_levels(adjusted, 1 - alpha)
        lag = (1 - (1 - alpha) ** n[:, None]) / alpha  # By which the level trails a trend.
        forecasts.append(levels[:, -1:] + drift * (steps - 1 + lag))
        errors.append(nanmean((adjusted[:, 1:] - levels[:, :-1]) ** 2))
    return seasonality.restore(_likelihood_average(np.array(forecasts), np.array(errors), n), steps)


def holt_winters(past: np.ndarray, season: int, horizon: int) -> np.ndarray:
    """Forecast by Holt-Winters with a damped trend, in error-correction form.

    The season is multiplicative where all values are positive, and additive elsewhere.
    """
    grid = np.array(list(product(ALPHAS, BETAS, GAMMAS if season > 1 else (0.0,), PHIS)))
    alpha, beta, gamma, phi = grid.T[..., None]
    observed = ~np.isnan(past)
    has_begun = observed.cumsum(axis=1) > 0
    lowest = np.nanmin(past, axis=1)
    is_multiplicative, min_level = lowest > 0, MIN_SEASONAL_INDEX * lowest

    def multiplier(level: np.ndarray) -> np.ndarray:
        """Return what turns a seasonal effect into the target's unit."""
        return np.where(is_multiplicative, np.maximum(level, min_level), 1)

    # Each state has the axes grid point and series.
    level, trend, effects = _initial_states(past, season)
    level, trend = np.tile(level, (len(grid), 1)), np.tile(trend, (len(grid), 1))
    effects = np.tile(effects.T[:, None], (1, len(grid), 1))
    sse = np.zeros_like(level)
    for t in range(int(has_begun.any(axis=0).argmax()), past.shape[1]):
        effect = effects[t % season]  # A view, which is updated in place.
        trend *= np.where(has_begun[:, t], phi, 1)
        level += trend * has_begun[:, t]
        error = np.where(observed[:, t], past[:, t] - level - effect * multiplier(level), 0)
        sse += error**2
        correction = alpha * error / np.maximum(1 + effect * is_multiplicative, MIN_SEASONAL_INDEX)
        level += correction
        trend += beta * correction
        effect += gamma * (1 - alpha) * error / multiplier(level)

    steps = np.arange(1, horizon + 1)
    levels = level + trend * np.cumsum(phi ** steps[:, None, None], axis=0)
    forecasts = levels + effects[(steps - 1) % season] * multiplier(levels)
    return _likelihood_average(forecasts.transpose(1, 2, 0), sse, nancount(past))


def _initial_states(past: np.ndarray, season: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the level and trend just before each series' first value, and its seasonal effects."""
    counts = (~np.isnan(past)).cumsum(axis=1)
    seasonality = Seasonality.of(past, season)
    early = np.where(counts <= max(INITIAL_VALUES, season), seasonality.adjust(past), np.nan)
    last_level, slope = linear_trend(early)
    age = (counts > 0).sum(axis=1)
    return last_level[:, 0] - slope[:, 0] * age, slope[:, 0], seasonality.effects


def _likelihood_average(forecasts: np.ndarray, sse: np.ndarray, n: np.ndarray) -> np.ndarray:
    """Average over the first axis, weighted by the Gaussian likelihood of n one-step errors."""
    weights = divide(sse.min(axis=0), sse, 1) ** (n / 2)
    return np.asarray((forecasts * weights[..., None]).sum(axis=0) / weights.sum(axis=0)[:, None])
