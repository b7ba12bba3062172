"""Replacing one-off values, such as a holiday's, so that they bend no level or weekly profile."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .smoothing import divide, median, quantile

NEIGHBOURS = 5  # Weeks. A median of five takes up a new pattern in its third week.
# In upper quartiles of the absolute residuals: about 4.6 standard deviations of normal noise.
OUTLIER = 4


def without_outliers(past: np.ndarray, week: int) -> np.ndarray:
    """Return whole weeks of values with each outlier replaced by what was to be expected."""
    weeks = past.reshape(len(past), -1, week)
    expected = _median_polish(weeks).reshape(past.shape)
    residuals = np.abs(past - expected)
    # Closed hours and days without demand fit exactly, and would make any other value look odd.
    is_idle = (past == 0) & (expected == 0)
    limit = OUTLIER * quantile(np.where(is_idle, np.nan, residuals), 0.75)[:, None]
    return np.where(residuals > limit, expected, past)


def _median_polish(weeks: np.ndarray) -> np.ndarray:
    """Return each week's level with the effect of each place in the weeks around it.

    They are multiplied, or added in a series that has negative values.
    """
    is_signed = (weeks < 0).any(axis=(1, 2), keepdims=True)

    def without(part: np.ndarray) -> np.ndarray:
        return np.where(is_signed, weeks - part, divide(weeks, part, np.nan))

    levels = median(without(median(weeks.swapaxes(1, 2))[:, None]))[..., None]
    effects = median(sliding_window_view(without(levels), NEIGHBOURS, axis=1))
    ends = NEIGHBOURS // 2
    effects = np.pad(effects, [(0, 0), (ends, ends), (0, 0)], mode="edge")
    return np.asarray(np.where(is_signed, levels + effects, levels * effects))
