"""The base forecast and the features of a series without a weekly season, such as a monthly one.

The base forecast is simple exponential smoothing (SES) of the seasonally adjusted series. Most
features are other simple forecasts, each as its difference from the base forecast, divided by the
series' *scale*, which is its typical absolute error. So one model can learn from series of any
size, and a linear model of the features is a forecast combination.
"""

from typing import NamedTuple

import numpy as np

from .decomposition import Seasonality, repeat_cycle
from .smoothing import divide, ewma, linear_trend, nancount, nanmean, ses_levels

# The simple forecasts. Their decays, per period, run from the naive forecast to nearly the mean.
LEVEL_DECAYS = (0.02, 0.5, 0.75, 0.9, 0.97)
TREND_DECAYS = (0.8, 0.93, 0.99)
TREND_DAMPING = 0.9
LAGS = (2, 3)  # Lag 1 is much the same as the level with the smallest decay.

# Weighting the levels by their one-step errors.
ERROR_DECAY = 0.98
ERROR_EXPONENT = 12  # A weight falls as this power of the error: to a third at 10% more.
# With more zeros than this, squared errors are used. Absolute ones would favour a level of zero.
INTERMITTENT_ZERO_SHARE = 0.25

# The scale, and the statistics that describe a series.
NAIVE_ERROR_DECAY = 0.97
MIN_RELATIVE_SCALE = 1e-9  # Of the series' size, so that rounding errors are not magnified.
MAX_SCALED = 30  # In scales. A larger jump would outweigh all the other training rows.
STATISTIC_DECAY = 0.95  # About the last 20 periods.
VOLATILITY_DECAY = 0.8  # About the last 5.
MATURE_PERIODS, MATURE_SEASONS = 24, 3  # Counted further, a series' length would encode the date.
STATISTIC = "statistic"  # Starts the name of a feature that describes a series, and is no forecast.


class Features(NamedTuple):
    """Arrays with a row for each series and origin, and one column or one for each step ahead."""

    base: np.ndarray
    scale: np.ndarray
    columns: dict[str, np.ndarray]


def smoothing_features(past: np.ndarray, season: int, steps: np.ndarray) -> Features:
    """Return the base forecast, the scale and the features, from whole seasons up to the origin."""
    seasonality = Seasonality.of(past, season)
    adjusted = seasonality.adjust(past)

    # The level is a mean of SES at several decays, weighted by their one-step errors.
    paths = np.array([ses_levels(adjusted, decay) for decay in LEVEL_DECAYS])
    errors = adjusted[:, 1:] - paths[..., :-1]
    mae, mse = ewma(np.abs(errors), ERROR_DECAY), ewma(errors**2, ERROR_DECAY)
    zeros = zero_share(past, STATISTIC_DECAY)
    weights = inverse_error_weights(np.where(zeros > INTERMITTENT_ZERO_SHARE, mse, mae))
    level = (weights * paths[..., -1]).sum(axis=0)[:, None]
    base = seasonality.restore(level, steps)

    n, size = nancount(past), ewma(np.abs(past), STATISTIC_DECAY)
    scale = error_scale(past, season, mae.min(axis=0), size, n)

    forecasts = {f"level {d}": path[:, -1:] for d, path in zip(LEVEL_DECAYS, paths, strict=True)}
    forecasts |= {f"lag {lag}": adjusted[:, -lag, None] for lag in LAGS}
    forecasts |= _trend_forecasts(adjusted, level, steps)
    forecasts = {name: seasonality.restore(values, steps) for name, values in forecasts.items()}
    if season > 1:
        forecasts |= _seasonal_forecasts(past, seasonality, level, steps)
    forecasts["skew"] = base + skew(base, scale[:, None])
    columns = {name: scaled(values - base, scale[:, None]) for name, values in forecasts.items()}

    differences = np.diff(adjusted)
    statistics = {
        "length": np.log(n.clip(max=max(MATURE_PERIODS, MATURE_SEASONS * season))),
        "seasonal strength": seasonality.strength,
        "mean decay": np.array(LEVEL_DECAYS) @ weights,
        "relative scale": np.log(divide(scale, size, 1)),
        "one-step error": divide(mae.min(axis=0), scale),
        "volatility": divide(ewma(np.abs(differences), VOLATILITY_DECAY), scale),
        "direction": ewma(np.sign(differences), STATISTIC_DECAY),
        "zeros": zeros,
    }
    columns |= {f"{STATISTIC} {name}": values[:, None] for name, values in statistics.items()}
    return Features(base, scale[:, None], columns)


def _trend_forecasts(
    adjusted: np.ndarray, level: np.ndarray, steps: np.ndarray
) -> dict[str, np.ndarray]:
    """Return for each decay a damped linear trend, and the base level with that trend as drift."""
    damped_steps = TREND_DAMPING * (1 - TREND_DAMPING**steps) / (1 - TREND_DAMPING)
    forecasts = {}
    for decay in TREND_DECAYS:
        intercept, slope = linear_trend(adjusted, decay)
        forecasts[f"damped trend {decay}"] = intercept + slope * damped_steps
        forecasts[f"drift {decay}"] = level + slope * steps
    return forecasts


def _seasonal_forecasts(
    past: np.ndarray, seasonality: Seasonality, level: np.ndarray, steps: np.ndarray
) -> dict[str, np.ndarray]:
    """Return forecasts that treat the season in other ways than the base forecast does."""
    season = seasonality.effects.shape[1]
    last, before = past[:, -season:], past[:, -2 * season : -season]
    last_mean = nanmean(last, np.nan)[:, None]
    growth = last_mean - nanmean(before, np.nan)[:, None]
    return {
        "no season": level,
        "recent season": seasonality.restore(level, steps, recent=True),
        "seasonal lag 1": repeat_cycle(last, steps),
        "seasonal lag 2": repeat_cycle(before, steps),
        "last season's mean": seasonality.restore(last_mean, steps),
        "seasonal drift": seasonality.restore(level, steps) + growth * steps / season,
    }


def error_scale(
    past: np.ndarray, season: int, smoothing_mae: np.ndarray, size: np.ndarray, n: np.ndarray
) -> np.ndarray:
    """Return each series' scale: the mean of the MAEs of smoothing and of seasonal naive.

    Seasonal naive is taken with drift, or a trend's scale would leap once it had lasted a season.
    A few values show little, so a prior is added: the series' `size`, halved for each of its `n`.
    """
    differences = past[:, season:] - past[:, :-season]
    drift = ewma(differences, NAIVE_ERROR_DECAY)[:, None]
    naive_mae = ewma(np.abs(differences - drift), NAIVE_ERROR_DECAY)
    naive_mae = np.where(naive_mae > 0, naive_mae, smoothing_mae)
    scale = (smoothing_mae + naive_mae) / 2 + size * 0.5**n
    return np.asarray(np.maximum(scale, MIN_RELATIVE_SCALE * size))


def scaled(difference: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Return a difference over its series' scale, clipped to MAX_SCALED; 0 where either is NaN."""
    return np.asarray(np.nan_to_num(divide(difference, scale)).clip(-MAX_SCALED, MAX_SCALED))


def inverse_error_weights(errors: np.ndarray) -> np.ndarray:
    """Return combination weights that sum to 1 along the first axis, and fall with the error."""
    weights = divide(errors.min(axis=0), errors, 1) ** ERROR_EXPONENT
    return np.asarray(weights / weights.sum(axis=0))


def skew(base: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Return a proxy for mean minus median: the forecast times its squared relative error.

    It is at most the whole forecast, as for intermittent demand, whose median is zero.
    """
    return np.asarray(base * divide(scale, np.abs(base), 1).clip(max=1) ** 2)


def zero_share(past: np.ndarray, decay: float) -> np.ndarray:
    """Return the exponentially weighted share of the observed values that are zero."""
    return ewma(np.where(np.isnan(past), np.nan, past == 0), decay)
