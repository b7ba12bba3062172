"""Making a forecast's band from its backtest, whose few origins each run high or low as a whole."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from fitgate.runtime.intervals import Band
from fitgate.training.calibration import make_band, pooled_quantiles, stored_levels, zero_band

# The weight of the oldest origin's errors beside the newest's. Its fit had less to learn from, and
# its time was less like the future. On 21 sets, coverage was 4.0 points from 90% (root mean
# square), and 4.4 with equal weights.
OLDEST_WEIGHT = 0.2
FEWEST_DEGREES = 3  # Below this, Student's t has no variance.


@dataclass(frozen=True)
class Origins:
    """The origin and the step of each of some errors."""

    origins: np.ndarray
    steps: np.ndarray

    @cached_property
    def numbers(self) -> np.ndarray:
        """For each error, the rank of its origin, from 0 for the oldest."""
        return np.asarray(np.unique(self.origins, return_inverse=True)[1])

    @cached_property
    def independent(self) -> float:
        """How many origins they are worth, as those within a horizon forecast the same periods."""
        return len(np.unique(self.origins + self.steps)) / len(np.unique(self.steps))

    def lasting_shift(self, shifts: pd.Series) -> float:
        """Return as much of the origins' mean shift as chance does not explain (James-Stein)."""
        mean, chance = shifts.mean(), shifts.var() / self.independent
        return float(mean - chance / mean) if mean**2 > chance else 0.0


def calibrate_forecasts(errors: np.ndarray, at: Origins, level: float) -> Band:
    """Return the band of a backtest's errors, which are given in spreads.

    Their skew is kept, and so is a shift that all origins share. An origin's own shift may go the
    other way next time, so each error also counts with that shift reversed.
    """
    if not errors.any():
        return zero_band(level)
    by_origin = pd.Series(errors).groupby(at.numbers)
    shifts = by_origin.median()
    passing = (shifts - at.lasting_shift(shifts)).to_numpy()[at.numbers]
    ages = 1 - at.numbers / max(at.numbers.max(), 1)
    levels = stored_levels(level)
    both = np.append(errors, errors - 2 * passing)
    quantiles = pooled_quantiles(both, levels, np.tile(OLDEST_WEIGHT**ages, 2), copies=2)
    median = quantiles[levels == 0.5]
    widened = median + (quantiles - median) * _small_sample_factors(errors, at, levels)
    return make_band(level, np.zeros(1), np.maximum.accumulate(widened)[None])


def _small_sample_factors(errors: np.ndarray, at: Origins, levels: np.ndarray) -> np.ndarray:
    """Return Student's t over the normal quantile at each level, for the effective sample size.

    An origin's errors count as one if they move together, and each for itself if they do not.
    Ranks measure that, so that no wild error decides it.
    """
    ranks = pd.Series(errors).rank()
    between = ranks.groupby(at.numbers).mean().var()
    per_origin = ranks.var() / between if between > 0 else 1
    effective = min(at.independent * max(per_origin, 1), len(errors))
    degrees = max(effective - 1, FEWEST_DEGREES)
    normal = ndtri(levels)
    return np.asarray(stdtrit(degrees, levels) / np.where(normal == 0, 1, normal))
