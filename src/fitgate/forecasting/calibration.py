"""Empirical quantiles of a backtest's errors, as in weighted split conformal prediction.

The errors are clustered: there are few origins, and each one's errors run high or low together.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from fitgate.runtime.intervals import Band
from fitgate.training.calibration import make_band, pooled_quantiles, stored_levels, zero_band

# The weight of the oldest origin's errors, where the newest's is 1. Its fit had less to learn from,
# and its time was less like the future. On 21 sets, coverage was 4.0 points from 90% (root mean
# square), and 4.4 with equal weights.
OLDEST_ORIGIN_WEIGHT = 0.2
MIN_DEGREES_OF_FREEDOM = 3  # Below this, Student's t has no variance.


@dataclass(frozen=True)
class Origins:
    """The origin and the step of each of some errors."""

    origins: np.ndarray
    steps: np.ndarray

    @cached_property
    def ranks(self) -> np.ndarray:
        """For each error, the rank of its origin, from 0 for the oldest."""
        return np.asarray(np.unique(self.origins, return_inverse=True)[1])

    @cached_property
    def effective_count(self) -> float:
        """The number of origins whose horizons would cover the same periods without overlap."""
        return len(np.unique(self.origins + self.steps)) / len(np.unique(self.steps))

    def common_bias(self, biases: pd.Series) -> float:
        """Return the mean of the origins' biases, shrunk towards zero by James-Stein."""
        mean, sampling_variance = biases.mean(), biases.var() / self.effective_count
        return float(mean - sampling_variance / mean) if mean**2 > sampling_variance else 0.0


def calibrate_forecasts(errors: np.ndarray, at: Origins, level: float) -> Band:
    """Return the band of a backtest's errors, each of which has been divided by its spread.

    Their skew is kept, and so is a bias that the origins share. An origin's own bias may go the
    other way next time, so each error also counts with that bias reversed.
    """
    if not errors.any():
        return zero_band(level)
    biases = pd.Series(errors).groupby(at.ranks).median()
    own_bias = (biases - at.common_bias(biases)).to_numpy()[at.ranks]
    mirrored = np.append(errors, errors - 2 * own_bias)
    ages = 1 - at.ranks / max(at.ranks.max(), 1)
    weights = np.tile(OLDEST_ORIGIN_WEIGHT**ages, 2)

    levels = stored_levels(level)
    quantiles = pooled_quantiles(mirrored, levels, weights, copies=2)
    median = quantiles[levels == 0.5]
    widened = median + (quantiles - median) * _student_factors(errors, at, levels)
    return make_band(level, np.zeros(1), np.maximum.accumulate(widened)[None])


def _student_factors(errors: np.ndarray, at: Origins, levels: np.ndarray) -> np.ndarray:
    """Return Student's t over the normal quantile at each level, for the effective sample size.

    An origin's errors count as one if they move together, and each for itself if they do not.
    The variances that tell which are those of ranks, so that no wild error decides it.
    """
    ranks = pd.Series(errors).rank()
    between_origins = ranks.groupby(at.ranks).mean().var()
    per_origin = max(ranks.var() / between_origins, 1) if between_origins > 0 else 1
    effective_size = min(at.effective_count * per_origin, len(errors))
    student = stdtrit(max(effective_size - 1, MIN_DEGREES_OF_FREEDOM), levels)
    normal = ndtri(levels)
    return np.asarray(student / np.where(normal == 0, 1, normal))
