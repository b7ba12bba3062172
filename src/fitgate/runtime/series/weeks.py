"""The base forecast and the features of a series that has a week: one of days, hours or less.

A forecast is a *profile*, the usual value at each place in the week, plus a fading *departure*
from it. Other profiles and other memories give the features, as in window.py. Each row of `past` is
whole weeks of one series. `day` and `week` count periods.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from . import hours
from .outliers import without_outliers
from .smoothing import (
    ahead_in,
    by_phase,
    divide,
    fading_mean,
    fading_sums,
    fit_line,
    median,
    moving_average,
)
from .window import (
    ERROR_MEMORY,
    LEVEL_MEMORIES,
    Features,
    in_scales,
    share_of_zeros,
    skew,
    usual_error,
    weights_by_error,
)

STEADY_WEEKS, LATEST_WEEKS = 0.87, 0.5  # Memories from one week to the next.
RECENT_WEEKS = 3  # Where a day has several periods, these are enough for the departures.
LEAST_LOAD = 0.05  # Closed days say nothing of the level, and must not be divided by.

Moves = dict[str, np.ndarray]  # Distances from the base forecast, in the target's unit.
Ahead = tuple[np.ndarray, Moves, np.ndarray]  # The coming departure, other moves, the usual error.


@dataclass(frozen=True)
class Profile:
    """The usual value at each place in the week."""

    values: np.ndarray
    loads: np.ndarray  # What a departure that is a share comes to at each place. Their mean is 1.

    @classmethod
    def of(cls, past: np.ndarray, trend: np.ndarray, day: int, week: int, memory: float) -> Self:
        """Average the weeks, and shrink the weekdays towards the mean day by their noise."""
        is_signed = (past < 0).any(axis=1, keepdims=True)
        trend = np.where(np.isnan(past), np.nan, trend)
        level = fading_mean(trend, memory ** (1 / week))[:, None]

        def moved(values: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
            """Return values at another level. As a ratio, a closed hour stays at zero."""
            as_ratio = end * divide(values, start, 1)
            return np.asarray(np.where(is_signed, values - start + end, as_ratio))

        means, trends = (fading_mean(by_phase(a, week), memory, np.nan) for a in (past, trend))
        weekly = moved(means, trends, level)
        is_unseen = np.isnan(means)
        by_day = by_phase(np.where(is_unseen, np.nan, weekly), day)
        daily = np.tile(fading_mean(by_day, otherwise=np.nan), week // day)
        daily = np.where(np.isnan(daily), level, daily)
        weekly = np.where(is_unseen, daily, weekly)

        fitted = moved(np.tile(weekly, past.shape[1] // week), level, trend)
        noise = fading_mean((past - fitted) ** 2, memory ** (1 / week))
        weeks_seen = ((~np.isnan(past)).sum(axis=1) / week).clip(max=(1 + memory) / (1 - memory))
        chance_variance = divide(noise, weeks_seen - 1, np.inf)
        strength = (1 - divide(chance_variance, (weekly - daily).var(axis=1), np.inf)).clip(0, 1)
        values = daily + strength[:, None] * (weekly - daily)
        loads = np.where(is_signed, 1, divide(values, values.mean(axis=1, keepdims=True), 1))
        return cls(values, loads)


def week_features(past: np.ndarray, day: int, week: int, steps: np.ndarray) -> Features:
    """Return the base forecast, the scale and the features, each broadcastable to `steps`."""
    cleaned = without_outliers(past, week)
    trend = moving_average(cleaned, week)
    profile = Profile.of(cleaned, trend, day, week, STEADY_WEEKS)
    fitted = np.tile(profile.values, past.shape[1] // week)
    length = RECENT_WEEKS * week if day > 1 else past.shape[1]
    recent, departures = cleaned[:, -length:], (cleaned - fitted)[:, -length:]

    if day > 1:
        departure, moves, error = _hours_ahead(past - fitted, cleaned - fitted, day, week, steps)
    else:
        departure, moves, error = _days_ahead(departures, profile.loads, steps)
    base = ahead_in(profile.values, steps) + departure
    size = fading_mean(np.abs(recent), 0.95 ** (1 / day))
    seen = (~np.isnan(past)).sum(axis=1)
    scale = usual_error(recent, week, error, size, seen)[:, None]

    moves["median level"] = median(departures[:, -4 * week :])[:, None] - departure
    moves["trend"] = fit_line(departures, 0.97 ** (1 / day))[1] * (steps + week)
    moves["skew"] = skew(base, scale)
    latest = Profile.of(cleaned, trend, day, week, LATEST_WEEKS).values
    moves["latest weeks"] = ahead_in(_centred(latest - profile.values), steps)
    moves["season"] = ahead_in(_centred(profile.values), steps)
    by_week = by_phase(cleaned, week)
    for back in (1, 2):
        moves[f"week {back} back"] = ahead_in(by_week[..., -back], steps) - base
    moves["median of 4 weeks"] = ahead_in(median(by_week[..., -4:]), steps) - base
    moves["median of weeks"] = ahead_in(median(by_week), steps) - base
    moves |= _outliers(past - cleaned, day, week, steps)

    # Traits that drift slowly, such as the noise, would let trees memorise stretches of time.
    traits = {"zeros": share_of_zeros(recent, 0.95 ** (1 / day))[:, None]}
    if day > 1:
        moves |= {name: v - base for name, v in hours.other_days(past, day, week, steps).items()}
        traits |= hours.traits(past, base, day, week)
    return base, scale, {name: in_scales(move, scale) for name, move in moves.items()} | traits


def _centred(cycle: np.ndarray) -> np.ndarray:
    return np.asarray(cycle - cycle.mean(axis=1, keepdims=True))


def _hours_ahead(
    raw: np.ndarray, cleaned: np.ndarray, day: int, week: int, steps: np.ndarray
) -> Ahead:
    """Forecast the departures by kriging, from those without outliers and from the raw ones.

    An outlier may be the start of a heat wave or of a week's holiday, which only the raw ones show.
    """
    noise = hours.noise_by_time_of_day(cleaned, day)
    forecast = partial(hours.departure_ahead, noise=noise, week=week, steps=steps)
    departure = forecast(cleaned[:, -2 * week :], despike=False)
    others = {"profile": 0, "with outliers": forecast(raw[:, -RECENT_WEEKS * week :], despike=True)}
    for memory in LEVEL_MEMORIES:
        others[f"level {memory:g}"] = fading_mean(cleaned, memory ** (1 / day))[:, None]
    moves = {name: other - departure for name, other in others.items()}
    moves["last day's level"] = moves["level 0.02"] * 0.5 ** (steps / day)
    return departure, moves, fading_mean(np.abs(cleaned), 0.9 ** (1 / day))


def _days_ahead(departures: np.ndarray, loads: np.ndarray, steps: np.ndarray) -> Ahead:
    """Smooth the departures with each memory, as a share of the profile and as an amount.

    The forecast is their mean, weighted by how well each has forecast as far ahead as the step.
    """
    week, known = loads.shape[1], ~np.isnan(departures)
    # None is a whole week, at which a quirk of the origin's own weekday would seem to last.
    distances = sorted({1, (week + 1) // 2, week + week // 2})
    levels, errors = {}, []
    for kind, load in {"share": loads, "amount": np.ones_like(loads)}.items():
        past_loads = np.tile(load, departures.shape[1] // week)
        pair = np.where(known, [departures, past_loads], 0)
        for memory in LEVEL_MEMORIES:
            total, weight = (1 - memory) * fading_sums(pair, memory)
            path = total / np.maximum(weight, LEAST_LOAD)
            levels[f"level {kind} {memory:g}"] = path[:, -1:] * ahead_in(load, steps)
            misses = (departures[:, d:] - path[:, :-d] * past_loads[:, d:] for d in distances)
            errors.append([fading_mean(np.abs(miss), ERROR_MEMORY) for miss in misses])

    nearness = [np.interp(np.log(steps), np.log(distances), one) for one in np.eye(len(distances))]
    weights = np.einsum("lds,dsh->lsh", weights_by_error(np.array(errors)), nearness)
    departure = (weights * list(levels.values())).sum(axis=0)
    moves = {name: level - departure for name, level in levels.items()}
    # How much of a short memory lasts depends on the step, which a linear model cannot learn.
    short, middle, long = (levels[f"level share {memory}"] for memory in (0.02, 0.75, 0.97))
    moves["last day's share"] = (short - middle) * 0.5**steps
    moves["last week's share"] = (middle - long) * 0.85**steps
    return departure, moves, np.min(errors, axis=0).mean(axis=0)


def _outliers(removed: np.ndarray, day: int, week: int, steps: np.ndarray) -> Moves:
    """Return what cleaning took out, so that a learner can put back as much as tends to last."""
    return {
        "outlier a week back": ahead_in(removed[:, -week:], steps),
        "last outlier": removed[:, -1:] * 0.7 ** (steps / day),
        "recent outliers": fading_mean(removed[:, -week:], 0.6 ** (1 / day))[:, None],
        "mean outlier": fading_mean(removed)[:, None],
    }
