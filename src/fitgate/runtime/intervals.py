"""Prediction intervals and quantiles, from the distribution of a model's held-out errors.

The *spread* says how large a row's error is likely to be. The *band* holds the quantiles of the
errors in spreads, so any quantile of a target is its prediction plus a multiple of its spread.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from .errors import FitgateError
from .records import Record

OUTPUTS = ("prediction", "lower", "upper")


class Band(Record):
    """Quantiles of the errors in spreads, for small to large predictions.

    Attributes:
        level: The share of actual values that `lower` and `upper` are to hold.
        centres: The predictions that the quantiles were measured around.
        levels: The levels that they were measured at. The card of an earlier format has none.
        errors: For each centre, the quantile at each level.
    """

    level: float
    centres: tuple[float, ...]
    levels: tuple[float, ...] = ()
    errors: tuple[tuple[float, ...], ...] = ()

    def around(self, predicted: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and upper bounds."""
        lower, upper = self.quantiles(predicted, spread, ends_of(self.level)).T
        return lower, upper

    def quantiles(
        self,
        predicted: np.ndarray,
        spread: np.ndarray,
        levels: Sequence[float],
        shift: np.ndarray | float = 0,
    ) -> np.ndarray:
        """Return a column of the target's quantiles for each level, which never cross.

        `shift` moves them all. The interval still holds its prediction.
        """
        rising, places, by_centre = _at_centres(tuple(levels), self.levels, self.errors)
        errors = np.array([np.interp(predicted, self.centres, own) for own in by_centre.T])
        values = predicted + shift + spread * errors
        low, high = ends_of(self.level)
        values[rising <= low] = np.minimum(values[rising <= low], predicted)
        values[rising >= high] = np.maximum(values[rising >= high], predicted)
        return np.asarray(np.maximum.accumulate(values)[places].T)


@lru_cache(16)
def _at_centres(
    wanted: tuple[float, ...], levels: tuple[float, ...], errors: tuple[tuple[float, ...], ...]
) -> tuple[np.ndarray, ...]:
    """Return the `wanted` levels sorted, each one's place there, and each centre's quantiles."""
    rising, places = np.unique(wanted, return_inverse=True)
    return rising, places, np.array([at_levels(rising, levels, own) for own in errors])


def ends_of(level: float) -> tuple[float, float]:
    """Return the levels of the two quantiles that bound an interval: 0.05 and 0.95 for 0.9."""
    return round(0.5 - level / 2, 12), round(0.5 + level / 2, 12)


def at_levels(wanted: Any, levels: Any, quantiles: Any) -> np.ndarray:
    """Return the quantiles at the `wanted` levels, from those at some rising `levels`.

    They are linear in the log odds of the level. Beyond the outermost, they go on at the mean slope
    from the middle to there, which makes a tail exponential.
    """
    wanted, known = _log_odds(wanted), _log_odds(levels)
    inside = wanted.clip(known[0], known[-1])
    values = np.interp(inside, known, quantiles)
    middle = (known[0] + known[-1]) / 2
    slopes = np.abs(values - np.interp(middle, known, quantiles)) / (known[-1] - middle)
    return np.asarray(values + slopes * (wanted - inside))


def _log_odds(levels: Any) -> np.ndarray:
    return np.asarray(np.log(np.divide(levels, np.subtract(1, levels))))


def quantile_columns(quantiles: Any) -> dict[str, float]:
    """Return the levels that a user asked for by their columns' names, such as q0.1, in order."""
    if quantiles is None:
        return {}
    is_list = isinstance(quantiles, Iterable) and not isinstance(quantiles, str)
    levels = set()
    for level in quantiles if is_list else [quantiles]:
        if not (isinstance(level, Real) and 0 < round(float(level), 12) < 1):
            raise FitgateError(
                f"A quantile is a number between 0 and 1, such as 0.9 for 90%, but got {level}."
            )
        levels.add(round(float(str(level)), 12))  # As typed, also for a float32 or 0.1 * 3.
    return {f"q{np.format_float_positional(level)}": level for level in sorted(levels)}


def bins_of(values: np.ndarray, bins: int) -> np.ndarray:
    """Return a bin number for each value. Bins have about equal counts; equal values share one."""
    return np.searchsorted(np.quantile(values, np.arange(1, bins) / bins), values, side="right")
