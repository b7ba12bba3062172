"""Replacing additive outliers, such as a holiday or an outage, in series with a weekly season."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .smoothing import divide, nanmedian, nanquantile

MEDIAN_WEEKS = 5  # A running median of five takes up a new weekly pattern in its third week.
# In upper quartiles of the absolute residuals: about 4.6 standard deviations of normal noise.
MAX_RESIDUAL = 4


def without_outliers(past: np.ndarray, week: int) -> np.ndarray:
    """Return whole weeks of values, with each outlier replaced by its fit from a median polish."""
    fitted = _median_polish(past.reshape(len(past), -1, week)).reshape(past.shape)
    residuals = np.abs(past - fitted)
    # Closed hours and days without demand fit exactly, and would make any other value an outlier.
    is_idle = (past == 0) & (fitted == 0)
    upper_quartile = nanquantile(np.where(is_idle, np.nan, residuals), 0.75)[:, None]
    return np.where(residuals > MAX_RESIDUAL * upper_quartile, fitted, past)


def _median_polish(weeks: np.ndarray) -> np.ndarray:
    """Fit a level for each week, and an effect for each period of the week, by medians.

    So a level shift is no outlier once it has lasted most of a week. The effects are running
    medians over the weeks. They are multiplicative, or additive if a series has negative values.
    """
    is_additive = (weeks < 0).any(axis=(1, 2), keepdims=True)

    def without(component: np.ndarray) -> np.ndarray:
        return np.where(is_additive, weeks - component, divide(weeks, component, np.nan))

    median_week = nanmedian(weeks.swapaxes(1, 2))[:, None]
    levels = nanmedian(without(median_week))[..., None]
    effects = nanmedian(sliding_window_view(without(levels), MEDIAN_WEEKS, axis=1))
    ends = MEDIAN_WEEKS // 2
    effects = np.pad(effects, [(0, 0), (ends, ends), (0, 0)], mode="edge")
    return np.asarray(np.where(is_additive, levels + effects, levels * effects))
