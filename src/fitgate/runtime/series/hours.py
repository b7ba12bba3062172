"""What a series with several periods a day adds to its weekly profile. See weeks.py.

Each row of `past` is whole weeks of one series. `day` and `week` count periods.
"""

import numpy as np

from .kriging import krige
from .smoothing import ahead_in, by_phase, divide, extremes, fading_mean, levels_of, median

MOST_KRIGED = 1500  # Periods. The time grows as their square.
LEAST_NOISE = 0.05  # Of the mean noise, so that a closed hour's is not divided by.
SPIKE = 3  # In mean distances from a running median.
SIMILAR_DAYS_MEMORY = 0.8  # From one day to the next.
HOURS_ALIKE = 3  # Two weekdays are compared over about this many hours on either side.
ANALOG_SHARPNESS = 3  # An earlier day's weight falls as this power of its distance from today.
OTHER_WEEKDAY = 1.5  # What that distance is multiplied by, where it was another weekday.
HOUR_MEMORY = 0.9

Forecasts = dict[str, np.ndarray]


def noise_by_time_of_day(departures: np.ndarray, day: int) -> np.ndarray:
    """Return the usual size of a departure at each place in the day. It is never zero."""
    sizes = fading_mean(by_phase(np.abs(departures), day))
    mean = sizes.mean(axis=1, keepdims=True)
    return np.where(mean > 0, sizes + LEAST_NOISE * mean, 1)


def departure_ahead(
    departures: np.ndarray, noise: np.ndarray, week: int, steps: np.ndarray, *, despike: bool
) -> np.ndarray:
    """Forecast the departures from the profile, each measured in the noise of its time of day."""
    day = noise.shape[1]
    standard = (departures / np.tile(noise, departures.shape[1] // day))[:, -MOST_KRIGED:]
    levels = levels_of(standard, 0.5 ** (1 / day))
    standard = np.nan_to_num(np.where(np.isnan(standard), levels, standard))
    if despike:
        from scipy.ndimage import median_filter

        running = median_filter(standard, (1, 13), mode="mirror")
        limit = SPIKE * np.abs(standard - running).mean(axis=1, keepdims=True)
        standard = standard.clip(running - limit, running + limit)
    expected = krige(standard, day, week, int(steps.max()))
    return np.asarray(ahead_in(expected, steps) * ahead_in(noise, steps))


def other_days(past: np.ndarray, day: int, week: int, steps: np.ndarray) -> Forecasts:
    """Return forecasts from the same time of recent days, and of days like the coming ones."""
    by_day = by_phase(past, day)
    return _analogs(past, day, week, steps) | {
        "day 1 back": ahead_in(by_day[..., -1], steps),
        "median of a week's days": ahead_in(median(by_day[..., -week // day :]), steps),
        "similar weekdays": ahead_in(_similar_weekdays(past, day, week), steps),
    }


def _similar_weekdays(past: np.ndarray, day: int, week: int) -> np.ndarray:
    """Return a weekly profile in which weekdays share their last values as far as they are alike.

    So Monday tells of Tuesday, though not of Saturday. The method is non-local means.
    """
    weeks = by_phase(past, week)
    means = fading_mean(weeks, otherwise=np.nan)
    weeks_seen = (~np.isnan(past)).sum(axis=1) / week
    noise = fading_mean(((weeks - means[..., None]) ** 2).reshape(len(past), -1))
    by_chance = 2 * divide(noise, weeks_seen - 1)[:, None, None, None]

    days = means.reshape(len(past), -1, day)
    gaps = np.nan_to_num(days[:, :, None] - days[:, None]) ** 2
    hours = np.arange(day) * 24 / day
    near = np.exp(-(((hours[:, None] - hours) / HOURS_ALIKE) ** 2) / 2)
    excess = divide(gaps @ (near / near.sum(axis=0)), by_chance) - 1
    likeness = np.exp(-excess.clip(0) / 2)

    weights = ~np.isnan(past) * SIMILAR_DAYS_MEMORY ** (np.arange(past.shape[1])[::-1] // day)
    total, weight = (
        (likeness * by_phase(part, week).sum(axis=-1).reshape(days.shape)[:, None]).sum(axis=2)
        for part in (np.nan_to_num(past) * weights, weights)
    )
    return divide(total, weight, np.nan).reshape(means.shape)


def _analogs(past: np.ndarray, day: int, week: int, steps: np.ndarray) -> Forecasts:
    """Return what followed the earlier days that were most like the last: the method of analogs.

    After a holiday or in a heat wave, those are other days than the calendar's.
    """
    days = past.reshape(len(past), -1, day)
    gaps = days[:, -1:] - days[:, :-1]
    back = day * np.arange(gaps.shape[1], 0, -1)
    memory = HOUR_MEMORY ** (24 / day)
    distances = fading_mean(np.abs(gaps), memory, np.inf) * np.where(back % week, OTHER_WEEKDAY, 1)
    nearest = distances.min(axis=1, keepdims=True)
    likeness = divide(np.where(nearest < np.inf, nearest, 0), distances, 1) ** ANALOG_SHARPNESS

    offsets = steps[..., None] - back
    followed = past[np.arange(len(past))[:, None, None], offsets.clip(max=0) - 1]
    weights = likeness[:, None] * ((offsets <= 0) & ~np.isnan(followed))

    def mean(values: np.ndarray) -> np.ndarray:
        return divide((np.nan_to_num(values) * weights).sum(axis=-1), weights.sum(axis=-1), np.nan)

    analog = mean(followed)
    return {
        "analog": analog,
        "analog at today's level": analog + mean(fading_mean(gaps)[:, None]),
        "analog from the last value": analog + mean(gaps[:, None, :, -1]) * memory ** (steps - 1),
    }


def traits(past: np.ndarray, base: np.ndarray, day: int, week: int) -> dict[str, np.ndarray]:
    """Return what tells a learner which kind of series and hour a row is of."""

    def size(values: np.ndarray) -> np.ndarray:
        return fading_mean(np.abs(values), 0.93 ** (1 / day))[:, None]

    by_week = past[:, week:] - past[:, :-week]
    lowest, highest = extremes(past[:, -week:])
    return {
        "height": divide(base - lowest, highest - lowest, 0.5).clip(-1, 2),
        "weekliness": divide(size(by_week), size(by_week) + size(past[:, day:] - past[:, :-day])),
        "roughness": divide(size(np.diff(by_week)), size(by_week)),
        "recent roughness": divide(size(by_week[:, -day:]), size(by_week)),
    }
