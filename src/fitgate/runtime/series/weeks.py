"""The base forecast and the features of a series that has a week: one of days, hours or less.

A forecast is a *profile*, the usual value at each place in the week, plus a smoothed *departure*
from it. Other profiles and other memories give the features, as in window.py. Each row of `past` is
whole weeks of one series. `day` and `week` count periods.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .outliers import without_outliers
from .smoothing import by_phase, divide, fading_mean, fading_sums, fit_line, median, moving_average
from .window import (
    LEVEL_MEMORIES,
    Features,
    in_scales,
    share_of_zeros,
    skew,
    usual_error,
    weights_by_error,
)

STEADY_WEEKS, LATEST_WEEKS = 0.87, 0.5  # Memories from one week to the next.
SHAPE_MEMORIES = (0.02, 0.6, 0.85)  # Of a day's shape, from one day to the next.
PERIOD_MEMORIES = (0.02, 0.6)  # From one period to the next. LEVEL_MEMORIES go by the day here.
RECENT_WEEKS = 3  # Where a day has several periods, these are enough for the departures.
LEAST_LOAD = 0.05  # Closed hours say nothing of the level, and must not be divided by.

Moves = dict[str, np.ndarray]  # Distances from the base forecast, in the target's unit.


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
    recent = cleaned[:, -RECENT_WEEKS * week :] if day > 1 else cleaned
    departures = recent - np.tile(profile.values, recent.shape[1] // week)
    usual, days = _ahead(profile.values, steps), steps / day

    levels, departure, errors = _departures_ahead(departures, profile.loads, day, steps)
    base = usual + departure
    size = fading_mean(np.abs(recent), 0.95 ** (1 / day))
    seen = (~np.isnan(past)).sum(axis=1)
    scale = usual_error(recent, week, errors.mean(axis=0), size, seen)[:, None]

    moves = {f"level {name}": level - departure for name, level in levels.items()}
    moves |= _fading_levels(levels, days, has_hours=day > 1)
    moves["median level"] = median(departures[:, -4 * week :])[:, None] - departure
    moves["trend"] = fit_line(departures, 0.97 ** (1 / day))[1] * (steps + week)
    moves["skew"] = skew(base, scale)
    latest = Profile.of(cleaned, trend, day, week, LATEST_WEEKS).values
    moves["latest weeks"] = _ahead(_centred(latest - profile.values), steps)
    moves["season"] = _ahead(_centred(profile.values), steps)
    by_week = by_phase(cleaned, week)
    for back in (1, 2):
        moves[f"week {back} back"] = _ahead(by_week[..., -back], steps) - base
    moves["median of 4 weeks"] = _ahead(median(by_week[..., -4:]), steps) - base
    moves["median of weeks"] = _ahead(median(by_week), steps) - base
    moves |= _outliers(past - cleaned, day, week, steps)
    if day > 1:
        moves |= _day_shapes(departures, day, steps)

    features = {name: in_scales(move, scale) for name, move in moves.items()}
    # Traits that drift slowly, such as the noise, would let trees memorise stretches of time.
    return base, scale, features | {"zeros": share_of_zeros(recent, 0.95 ** (1 / day))[:, None]}


def _ahead(cycle: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return the value of each step ahead, from those of one cycle that ends at the origin."""
    return np.take_along_axis(cycle, (steps - 1) % cycle.shape[1], axis=1)


def _centred(cycle: np.ndarray) -> np.ndarray:
    return np.asarray(cycle - cycle.mean(axis=1, keepdims=True))


def _departures_ahead(
    departures: np.ndarray, loads: np.ndarray, day: int, steps: np.ndarray
) -> tuple[Moves, np.ndarray, np.ndarray]:
    """Smooth the departures with each memory, as a share of the profile and as an amount.

    Returns each one's forecast; their mean, weighted by how well each has forecast as far ahead
    as the step; and the least mean error at each of a few distances, the nearest first.
    """
    week, known = loads.shape[1], ~np.isnan(departures)
    memories = {f"{memory:g}": memory ** (1 / day) for memory in LEVEL_MEMORIES}
    # None is a whole day or week, at which a quirk of the origin's own place would seem to last.
    distances = sorted({1, (week + 1) // 2, week + week // 2})
    if day > 1:
        memories |= {f"{memory:g} by period": memory for memory in PERIOD_MEMORIES}
        distances = sorted({1, max(day // 4, 1), day + (day + 3) // 4, 3 * day + day // 2})
    error_memory = 0.98 ** (day**-0.5)

    levels, errors = {}, []
    for kind, load in {"share": loads, "amount": np.ones_like(loads)}.items():
        past_loads = np.tile(load, departures.shape[1] // week)
        pair = np.where(known, [departures, past_loads], 0)
        for name, memory in memories.items():
            total, weight = (1 - memory) * fading_sums(pair, memory)
            path = total / np.maximum(weight, LEAST_LOAD)
            levels[f"{kind} {name}"] = path[:, -1:] * _ahead(load, steps)
            misses = (departures[:, d:] - path[:, :-d] * past_loads[:, d:] for d in distances)
            errors.append([fading_mean(np.abs(miss), error_memory) for miss in misses])

    nearness = [np.interp(np.log(steps), np.log(distances), one) for one in np.eye(len(distances))]
    weights = np.einsum("lds,dsh->lsh", weights_by_error(np.array(errors)), nearness)
    return levels, (weights * list(levels.values())).sum(axis=0), np.min(errors, axis=0)


def _fading_levels(levels: Moves, days: np.ndarray, *, has_hours: bool) -> Moves:
    """Return what a short memory adds to a longer one, dying away with the days ahead.

    How much of it lasts depends on the step, which a linear model cannot learn by itself.
    """
    moves = {}
    for kind in ("share", "amount") if has_hours else ("share",):
        day, week, month = (levels[f"{kind} {memory}"] for memory in (0.02, 0.75, 0.97))
        moves[f"last day's {kind}"] = (day - week) * 0.5**days
        moves[f"last week's {kind}"] = (week - month) * 0.85**days
        for hourly in (0.7, 0.93) if has_hours else ():
            last = levels[f"{kind} 0.02 by period"]
            moves[f"last period's {kind} {hourly}"] = (last - day) * hourly ** (24 * days)
    return moves


def _outliers(removed: np.ndarray, day: int, week: int, steps: np.ndarray) -> Moves:
    """Return what cleaning took out, so that a learner can put back as much as tends to last."""
    return {
        "outlier a week back": _ahead(removed[:, -week:], steps),
        "last outlier": removed[:, -1:] * 0.7 ** (steps / day),
        "recent outliers": fading_mean(removed[:, -week:], 0.6 ** (1 / day))[:, None],
        "mean outlier": fading_mean(removed)[:, None],
    }


def _day_shapes(departures: np.ndarray, day: int, steps: np.ndarray) -> Moves:
    """Return how the last days' hours departed from the profile: a second season, of a day."""
    by_day, days = by_phase(departures, day), steps / day
    soon = 0.85 ** (24 * days)
    moves = {"last move": (departures[:, -1:] - departures[:, -2:-1]) * soon}
    for memory in SHAPE_MEMORIES:
        shape = _ahead(_centred(fading_mean(by_day, memory)), steps)
        # The part of the last period's departure that is only its time of day.
        at_origin = _centred(fading_mean(by_day[..., :-1], memory))[:, -1:]
        moves[f"day shape {memory}"] = shape
        moves[f"day shape {memory} fading"] = shape * 0.5**days
        moves[f"day shape {memory} at origin"] = at_origin * soon
    return moves
