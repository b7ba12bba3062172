"""What a series' recent past says of its future. Only values up to the origin come in here.

Each row of `past` is one series up to one origin, oldest first, with NaN where nothing is known.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import convolve1d
from scipy.signal import lfilter

MEMORIES = (0.02, 0.5, 0.75, 0.9, 0.97)  # How much of its weight a value keeps a period later.
TREND_MEMORIES = (0.8, 0.93, 0.99)
DAMPING = 0.9
LAGS = 3
FURTHEST = 30  # In usual misses. A jump beyond it would drown what the other rows teach.


def window_length(season: int) -> int:
    return season * max(-(-96 // season), 8 if season <= 24 else 4)


def divide(above: np.ndarray, below: np.ndarray, otherwise: float = 0.0) -> np.ndarray:
    out = np.full(np.broadcast_shapes(above.shape, below.shape), otherwise, float)
    return np.asarray(np.divide(above, below, out=out, where=below > 0))


def fading_mean(values: np.ndarray, memory: float = 1.0, otherwise: float = 0.0) -> np.ndarray:
    """The mean along the last axis, in which older values count for less and blanks for nothing."""
    weights, known = memory ** np.arange(values.shape[-1])[::-1], ~np.isnan(values)
    total = (np.where(known, values, 0) * weights).sum(axis=-1)
    return divide(total, (known * weights).sum(axis=-1), otherwise)


@dataclass(frozen=True)
class Seasons:
    """Each period's effect in the cycle: a share of the level if all is positive, or an amount."""

    shares: np.ndarray
    steady: np.ndarray  # Over all cycles, and shrunk as far as it could be noise.
    latest: np.ndarray
    strength: np.ndarray

    @classmethod
    def of(cls, past: np.ndarray, season: int) -> "Seasons":
        known, shares = ~np.isnan(past), np.nanmin(past, axis=1, keepdims=True) > 0
        kernel = np.convolve(np.ones(season), np.ones(2 - season % 2))
        total, seen = (
            convolve1d(part, kernel / kernel.sum(), mode="constant")
            for part in (np.where(known, past, 0), known.astype(float))
        )
        # Towards either end the level is that of the nearest whole cycle.
        whole = seen >= seen.max(axis=1, keepdims=True) * 0.95
        first, last = whole.argmax(axis=1), past.shape[1] - 1 - whole[:, ::-1].argmax(axis=1)
        nearest = np.arange(past.shape[1]).clip(first[:, None], last[:, None])
        trend = np.take_along_axis(divide(total, seen), nearest, axis=1)
        effects = np.where(shares, divide(past, trend, 1) - 1, past - trend)
        effects = np.where(known, effects, np.nan).reshape(len(past), -1, season).swapaxes(1, 2)
        steady, latest = (fading_mean(effects, memory) for memory in (0.85, 0.5))
        steady, latest = (part - part.mean(axis=1, keepdims=True) for part in (steady, latest))
        cycles = known.sum(axis=1) / season
        noise = fading_mean(((effects - steady[..., None]) ** 2).reshape(len(past), -1))
        chance = divide(divide(noise, cycles - 1, np.inf), steady.var(axis=1), np.inf)
        strength = (1 - chance).clip(0, 1)
        return cls(shares, steady * strength[:, None], latest, strength)

    def remove(self, past: np.ndarray) -> np.ndarray:
        effects = np.tile(self.steady, past.shape[1] // self.steady.shape[1])
        plain = np.where(self.shares, past / np.maximum(1 + effects, 0.05), past - effects)
        return np.asarray(plain)


def describe(
    past: np.ndarray, season: int, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    """A first guess at each of a row's `steps`, the size of a usual miss, and the features.

    Most features are other guesses, as their distance from the first in usual misses. So series
    of any size teach one model, and even a linear one can weigh the guesses up.
    """
    known = ~np.isnan(past)
    seasons = Seasons.of(past, season)
    plain = seasons.remove(past)
    phase = (steps - 1) % season

    def effect(of: np.ndarray, level: np.ndarray) -> np.ndarray:
        return np.asarray(np.take_along_axis(of, phase, 1) * np.where(seasons.shares, level, 1))

    def seasonal(level: np.ndarray) -> np.ndarray:
        return np.asarray(level + effect(seasons.steady, level))

    levels, misses = np.array([_smooth(plain, memory) for memory in MEMORIES]).swapaxes(0, 1)
    best = misses.min(axis=0)
    trust = divide(best, misses, 1) ** 12
    trust /= trust.sum(axis=0)
    level = (trust * levels).sum(axis=0)[:, None]
    centre = seasonal(level)

    seen, size = known.sum(axis=1), fading_mean(np.abs(past), 0.95)
    changes = fading_mean(np.abs(past[:, season:] - past[:, :-season]), 0.97)
    # A few values show little of how a series moves, so a share of its size stands in.
    unit = ((best + np.where(changes > 0, changes, best)) / 2 + size * 0.5**seen)[:, None]
    unit = np.maximum(unit, 1e-9 * size[:, None])

    guesses = {
        f"level {m:g}": seasonal(at[:, None]) for m, at in zip(MEMORIES, levels, strict=True)
    }
    for lag in range(2, LAGS + 1):
        guesses[f"lag {lag}"] = seasonal(plain[:, -lag, None])
    damped = DAMPING * (1 - DAMPING**steps) / (1 - DAMPING)
    for memory in TREND_MEMORIES:
        now, slope = _line(plain, memory)
        guesses[f"line {memory:g}"] = seasonal(now + slope * damped)
        guesses[f"trend {memory:g}"] = seasonal(level + slope * steps)
    if season > 1:
        guesses["no season"] = level
        guesses["latest season"] = level + effect(seasons.latest, level)
        for back in (1, 2):
            guesses[f"season {back} back"] = np.take_along_axis(past, phase - back * season, 1)
        year, before = (fading_mean(past[:, -n * season :][:, :season], 1, np.nan) for n in (1, 2))
        guesses["season mean"] = seasonal(year[:, None])
        guesses["season growth"] = centre + (year - before)[:, None] * steps / season
    features = {
        name: np.nan_to_num(divide(guess - centre, unit)).clip(-FURTHEST, FURTHEST)
        for name, guess in guesses.items()
    }
    moves = np.diff(plain)
    traits = {
        "history": np.log(seen.clip(max=max(24, 3 * season))),  # Or it would stand for the time.
        "season strength": seasons.strength,
        "memory": np.array(MEMORIES) @ trust,
        "noise": np.log(divide(unit[:, 0], size, 1)),
        "roughness": divide(best, unit[:, 0]),
        "recent roughness": divide(fading_mean(np.abs(moves), 0.8), unit[:, 0]),
        "rises": fading_mean(np.sign(moves), 0.95),
        "zeros": fading_mean(np.where(known, past == 0, np.nan), 0.95),
    }
    return centre, unit, features | {name: trait[:, None] for name, trait in traits.items()}


def _smooth(values: np.ndarray, memory: float) -> tuple[np.ndarray, np.ndarray]:
    """The smoothed level at the origin, and how far it has been missing the next value."""
    known = ~np.isnan(values)
    total, weight = (lfilter([1], [1, -memory], v) for v in (np.where(known, values, 0), known))
    levels = divide(total, weight, np.nan)
    misses = fading_mean(np.abs(values[:, 1:] - levels[:, :-1]), 0.98)
    # Over a long gap a short memory's weights round to nothing.
    return np.where(np.isnan(levels[:, -1]), fading_mean(values), levels[:, -1]), misses


def _line(values: np.ndarray, memory: float) -> tuple[np.ndarray, np.ndarray]:
    """A straight line through the values: its height at the origin, and its slope."""
    time = np.where(np.isnan(values), np.nan, np.arange(1 - values.shape[1], 1))
    middle, mean = (fading_mean(part, memory)[:, None] for part in (time, values))
    spread = fading_mean((time - middle) ** 2, memory) + 1  # The 1 steadies a line of few points.
    slope = (fading_mean((time - middle) * (values - mean), memory) / spread)[:, None]
    return mean - slope * middle, slope
