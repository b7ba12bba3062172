"""Gaussian process forecasts, with a covariance of its own for each series.

The covariance is a sum of fixed parts: noise, levels that fade at several speeds, and daily and
weekly patterns that do. Their variances maximise the debiased Whittle likelihood (Sykulski et al.
2019), which takes one Fourier transform and no matrix inverse. Each row of `past` is one series
that varies around zero, oldest first and without blanks. `day` and `week` count periods.
"""

import numpy as np

# All in days. They span the range in even ratios, and each series picks its own mixture.
ROUGH_LEVELS, SMOOTH_LEVELS = (0.08, 0.4, 2, 20), (0.08, 0.4, 3)
PATTERN_WIDTHS = (0.01, 0.06, 0.2)
DAILY_LIVES, WEEKLY_LIFE = (1.5, 8, 200), 20
UPDATES = 20  # Stopping early keeps some of every part: 50 were 1% worse on hourly sets.
TINY = 1e-12


def krige(past: np.ndarray, day: int, week: int, horizon: int) -> np.ndarray:
    """Return each series' expected value at each step ahead."""
    from scipy.linalg import solve_toeplitz

    length = past.shape[1]
    parts = _correlations(np.arange(length + horizon) / day, week / day)
    covariances = _variances(past, parts[:, :length]) @ parts
    covariances[:, 0] *= 1 + 1e-7  # So that a series without noise can be solved too.
    return np.array(
        [
            np.convolve(covariance[1:], solve_toeplitz(covariance[:length], values), "valid")
            for covariance, values in zip(covariances, past, strict=True)
        ]
    )


def _correlations(days: np.ndarray, week: float) -> np.ndarray:
    """Return a row for each part, with its correlation between values so many days apart."""

    def pattern(cycle: float, width: float, life: float) -> np.ndarray:
        apart = np.sin(np.pi * days / cycle) * cycle / np.pi
        return np.asarray(np.exp(-((apart / width) ** 2) / 2 - days / life))

    return np.array(
        [
            days == 0,
            *(np.exp(-days / life) for life in ROUGH_LEVELS),
            *(np.exp(-days / life) * (1 + days / life) for life in SMOOTH_LEVELS),
            *(pattern(1, width, life) for width in PATTERN_WIDTHS for life in DAILY_LIVES),
            *(pattern(week, width, WEEKLY_LIFE) for width in PATTERN_WIDTHS),
        ]
    )


def _variances(past: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Return each part's variance in each series, fitted to the periodogram of its changes.

    Changes have a flatter spectrum than values, so less of it leaks between frequencies. The
    updates are those of non-negative factorisation under the Itakura-Saito divergence.
    """
    changes = np.diff(past)
    count = changes.shape[1]
    periodogram = np.abs(np.fft.rfft(changes))[:, 1:] ** 2 / count + TINY
    of_changes = -np.diff(np.hstack([parts[:, 1:2], parts]), 2)
    tapered = of_changes * (1 - np.arange(count) / count)
    spectra = (2 * np.fft.rfft(tapered).real - tapered[:, :1])[:, 1:].clip(TINY)

    variances = (changes.var(axis=1, keepdims=True) + TINY) / of_changes[:, 0] / len(parts)
    for _ in range(UPDATES):
        inverse = 1 / (variances @ spectra)
        variances *= (periodogram * inverse**2) @ spectra.T / (inverse @ spectra.T)
    return np.asarray(variances)
