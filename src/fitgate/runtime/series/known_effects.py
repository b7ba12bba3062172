"""The effect that the `known` columns have had on each series, such as a promotion's.

Left in the history, it would pass for a level, a season or noise. So it is taken out before the
series is smoothed, and put back by the plans for the periods ahead.
"""

import numpy as np

from .smoothing import by_phase, divide, fading_mean, median

# An effect is ignored until its F statistic reaches this, and then shrunk by this over F. A weaker
# one is left to the learners, which pool the series. On eight real and made-up sets, 3 did as well
# as 8 or better.
LEAST_EVIDENCE = 3
RIDGE = 0.1  # In periods. It steadies columns that hardly move, or that move together.
FEWEST_SEASONS = 3  # With fewer, the mean at each place in the season would explain everything.


def departures(values: np.ndarray, is_seen: np.ndarray, *, are_labels: bool) -> np.ndarray:
    """Return how far a column is from its usual value in the first periods, those of `is_seen`.

    A label is 1 where it is not the usual one. A number is in standard deviations, or 0 if blank.
    It is held to the range that was seen, since that says nothing of what lies beyond.
    """
    if are_labels:
        values = np.nan_to_num(values, nan=-1)
    seen = np.where(is_seen, values[:, : is_seen.shape[1]], np.nan)
    if are_labels:  # The middle one of them in order is the commonest, if any has a majority.
        middle = is_seen.sum(axis=1, keepdims=True) // 2
        return np.asarray(values != np.take_along_axis(np.sort(seen), middle, axis=1), float)
    usual = median(seen)[:, None]
    lowest, highest = (end.reduce(seen, axis=1, keepdims=True) for end in (np.fmin, np.fmax))
    deviation = np.sqrt(fading_mean((seen - usual) ** 2))[:, None]
    return np.asarray(np.nan_to_num(divide(values.clip(lowest, highest) - usual, deviation)))


def known_effects(past: np.ndarray, columns: np.ndarray, season: int) -> np.ndarray:
    """Return the columns' summed effect in every period, by ridge regression within each series.

    `past` is whole seasons. `columns` has the axes column, series and period, and holds
    `departures` for the periods of `past` and then any others. Changes are regressed on changes, so
    that a wandering level is no evidence.
    """
    both = np.concatenate([past[None], columns[..., : past.shape[1]]])
    changes = np.diff(both, prepend=np.nan)
    is_known = ~np.isnan(changes[0])
    changes[:, ~is_known] = np.nan
    periods = is_known.sum(axis=1)
    has_season = periods >= FEWEST_SEASONS * season
    y, *x = (_without_season(change, season, has_season) for change in changes)

    design = np.stack(x, axis=-1)
    gram = design.swapaxes(1, 2) @ design + RIDGE * np.eye(len(x))
    slopes = np.linalg.solve(gram, design.swapaxes(1, 2) @ y[..., None])
    fitted = (design @ slopes)[..., 0]
    moving = (design != 0).any(axis=1).sum(axis=1)
    freedom = periods - moving - np.where(has_season, season, 1)
    noise = divide(((y - fitted) ** 2).sum(axis=1), freedom, np.inf)
    signal = divide((fitted**2).sum(axis=1), moving)
    trusted = (1 - divide(LEAST_EVIDENCE * noise, signal, 1)).clip(0)
    return np.asarray(np.einsum("csp,sc->sp", columns, slopes[..., 0] * trusted[:, None]))


def _without_season(changes: np.ndarray, season: int, has_season: np.ndarray) -> np.ndarray:
    """Subtract the mean at each place in the season, or else the one mean. A blank becomes 0."""
    by_place = np.tile(fading_mean(by_phase(changes, season)), changes.shape[1] // season)
    usual = np.where(has_season[:, None], by_place, fading_mean(changes)[:, None])
    return np.asarray(np.nan_to_num(changes - usual))
