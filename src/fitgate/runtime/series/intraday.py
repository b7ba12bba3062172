"""Forecasts for a series with several periods a day, beside its profile in weekly_profile.py.

Each row of `past` is whole weeks. `day` and `week` count periods.
"""

from typing import NamedTuple

import numpy as np

from .base_forecast import LEVEL_DECAYS
from .decomposition import repeat_cycle, subseries
from .kriging import krige
from .smoothing import divide, ewma, nancount, nanmean, nanmedian, nanrange, ses_levels

# Kriging the residuals, whose time grows as the square of their number.
KRIGED_WEEKS = 2
RECENT_WEEKS = 3  # With so many periods a day, these are enough for the other estimates.
MAX_KRIGED_PERIODS = 1500
MIN_NOISE_SHARE = 0.05  # Of the mean noise. It is added, so that a closed hour's is not zero.
SPIKE_WINDOW = 13  # The periods in the running median of a Hampel filter.
MAX_SPIKE = 3  # In mean absolute deviations from that median.

# Decays per day.
LEVEL_PERSISTENCE = 0.5  # Of the last day's level, in filling gaps and in the days ahead.
MAE_DECAY = 0.9
STATISTIC_DECAY = 0.93
SIMILAR_DAYS_DECAY = 0.8

# Finding similar days.
BANDWIDTH_HOURS = 3  # Two weekdays are compared over about this many hours on either side.
ANALOGUE_DECAY = 0.9  # Per hour, so that a day's last hours count most in its distance from today.
ANALOGUE_EXPONENT = 3  # An earlier day's weight falls as this power of that distance.
OTHER_WEEKDAY_PENALTY = 1.5  # Multiplies the distance, if the day was another weekday than today.


class ResidualForecast(NamedTuple):
    """A forecast of the residuals from the weekly profile."""

    forecast: np.ndarray
    alternatives: dict[str, np.ndarray]  # Other forecasts, as differences from it.
    mae: np.ndarray  # The typical size of its errors.


def forecast_residuals(
    residuals: np.ndarray, with_outliers: np.ndarray, day: int, week: int, steps: np.ndarray
) -> ResidualForecast:
    """Forecast the residuals by kriging, after dividing them by their size at each time of day.

    An outlier may be the start of a heat wave or of a week's holiday, so the residuals
    `with_outliers` give an alternative, from which only short spikes are removed.
    """
    noise = nanmean(subseries(np.abs(residuals), day))
    mean_noise = noise.mean(axis=1, keepdims=True)
    noise = np.where(mean_noise > 0, noise + MIN_NOISE_SHARE * mean_noise, 1)

    def standardised(values: np.ndarray, weeks: int) -> np.ndarray:
        values = values[:, -weeks * week :]
        values = (values / np.tile(noise, values.shape[1] // day))[:, -MAX_KRIGED_PERIODS:]
        levels = ses_levels(values, LEVEL_PERSISTENCE ** (1 / day))
        return np.asarray(np.nan_to_num(np.where(np.isnan(values), levels, values)))

    def kriged(values: np.ndarray) -> np.ndarray:
        means = np.take_along_axis(krige(values, day, week, int(steps.max())), steps - 1, axis=1)
        return np.asarray(means * repeat_cycle(noise, steps))

    forecast = kriged(standardised(residuals, KRIGED_WEEKS))
    despiked = _hampel_filter(standardised(with_outliers, RECENT_WEEKS))
    others = {"no residual": np.zeros(1), "with outliers": kriged(despiked)}
    others |= {f"level {d}": ewma(residuals, d ** (1 / day))[:, None] for d in LEVEL_DECAYS}
    alternatives = {name: other - forecast for name, other in others.items()}
    last_day = alternatives[f"level {LEVEL_DECAYS[0]}"]
    alternatives["last day, fading"] = last_day * LEVEL_PERSISTENCE ** (steps / day)
    return ResidualForecast(forecast, alternatives, ewma(np.abs(residuals), MAE_DECAY ** (1 / day)))


def _hampel_filter(values: np.ndarray) -> np.ndarray:
    """Clip values to a band around their running median."""
    from scipy.ndimage import median_filter

    running = median_filter(values, (1, SPIKE_WINDOW), mode="mirror")
    limit = MAX_SPIKE * np.abs(values - running).mean(axis=1, keepdims=True)
    return np.asarray(values.clip(running - limit, running + limit))


def forecasts(past: np.ndarray, day: int, week: int, steps: np.ndarray) -> dict[str, np.ndarray]:
    """Return forecasts from the same time of recent days, and of similar days."""
    by_day = subseries(past, day)
    return _analogues(past, day, week, steps) | {
        "daily lag 1": repeat_cycle(by_day[..., -1], steps),
        "median day": repeat_cycle(nanmedian(by_day[..., -week // day :]), steps),
        "similar weekdays": repeat_cycle(_pooled_weekdays(past, day, week), steps),
    }


def _pooled_weekdays(past: np.ndarray, day: int, week: int) -> np.ndarray:
    """Return a weekly profile by non-local means: similar weekdays pool their recent values.

    So last Monday informs Tuesday's forecast, though not Saturday's.
    """
    by_week = subseries(past, week)
    means = nanmean(by_week, np.nan)
    noise = nanmean(((by_week - means[..., None]) ** 2).reshape(len(past), -1))
    variance_of_difference = 2 * divide(noise, nancount(past) / week - 1)[:, None, None, None]

    # These have the axes series, weekday, other weekday and time of day.
    days = means.reshape(len(past), -1, day)
    squares = np.nan_to_num(days[:, :, None] - days[:, None]) ** 2
    hours = np.arange(day) * 24 / day
    kernel = np.exp(-(((hours[:, None] - hours) / BANDWIDTH_HOURS) ** 2) / 2)
    chi_square = divide(squares @ (kernel / kernel.sum(axis=0)), variance_of_difference)
    similarity = np.exp(-(chi_square - 1).clip(0) / 2)

    def pooled_sum(values: np.ndarray) -> np.ndarray:
        by_weekday = subseries(values, week).sum(axis=-1).reshape(days.shape)
        return np.asarray((similarity * by_weekday[:, None]).sum(axis=2))

    days_ago = np.arange(past.shape[1])[::-1] // day
    weights = ~np.isnan(past) * SIMILAR_DAYS_DECAY**days_ago
    pooled = divide(pooled_sum(np.nan_to_num(past) * weights), pooled_sum(weights), np.nan)
    return pooled.reshape(means.shape)


def _analogues(past: np.ndarray, day: int, week: int, steps: np.ndarray) -> dict[str, np.ndarray]:
    """Forecast by the method of analogues: average what followed the days most like the last.

    After a holiday or in a heat wave, those are other days than the calendar suggests.
    """
    days = past.reshape(len(past), -1, day)
    differences = days[:, -1:] - days[:, :-1]
    lags = day * np.arange(differences.shape[1], 0, -1)
    decay = ANALOGUE_DECAY ** (24 / day)
    penalty = np.where(lags % week, OTHER_WEEKDAY_PENALTY, 1)
    distances = ewma(np.abs(differences), decay, np.inf) * penalty
    nearest = distances.min(axis=1, keepdims=True)
    similarity = divide(np.where(nearest < np.inf, nearest, 0), distances, 1) ** ANALOGUE_EXPONENT

    # These have the axes series, step and earlier day. An offset counts from the origin.
    offsets = steps[..., None] - lags
    successors = past[np.arange(len(past))[:, None, None], offsets.clip(max=0) - 1]
    weights = similarity[:, None] * ((offsets <= 0) & ~np.isnan(successors))

    def mean(values: np.ndarray) -> np.ndarray:
        return divide((np.nan_to_num(values) * weights).sum(axis=-1), weights.sum(axis=-1), np.nan)

    analogue = mean(successors)
    last_difference = mean(differences[:, None, :, -1])
    return {
        "analogue": analogue,
        "analogue at today's level": analogue + mean(nanmean(differences)[:, None]),
        "analogue from the last value": analogue + last_difference * decay ** (steps - 1),
    }


def statistics(past: np.ndarray, base: np.ndarray, day: int, week: int) -> dict[str, np.ndarray]:
    """Return features that tell a learner which kind of series, and of hour, it forecasts."""

    def size(values: np.ndarray) -> np.ndarray:
        return ewma(np.abs(values), STATISTIC_DECAY ** (1 / day))[:, None]

    weekly_differences = past[:, week:] - past[:, :-week]
    weekly_mae, daily_mae = size(weekly_differences), size(past[:, day:] - past[:, :-day])
    lowest, highest = nanrange(past[:, -week:])
    return {
        # 0 at last week's minimum and 1 at its maximum, and at most one such range outside.
        "height in range": divide(base - lowest, highest - lowest, 0.5).clip(-1, 2),
        "weekly against daily naive": divide(weekly_mae, weekly_mae + daily_mae),
        "roughness": divide(size(np.diff(weekly_differences)), weekly_mae),
        "volatility": divide(size(weekly_differences[:, -day:]), weekly_mae),
    }
