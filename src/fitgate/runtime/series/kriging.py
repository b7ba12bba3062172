"""Simple kriging: Gaussian process forecasts, with a covariance that is fitted to each series.

The covariance is a weighted sum of fixed kernels. The weights maximise the debiased Whittle
likelihood (Sykulski et al. 2019), which takes one Fourier transform and no matrix inverse. Each row
of `past` varies around zero and has no NaN. `day` and `week` count periods.
"""

import numpy as np

# The kernels' length scales, in days. They span a wide range, and each series picks its mixture.
EXPONENTIAL_SCALES = (0.08, 0.4, 2, 20)
MATERN_SCALES = (0.08, 0.4, 3)  # Of the Matérn 3/2 kernel.
PERIODIC_WIDTHS = (0.01, 0.06, 0.2)  # How smooth a daily or weekly pattern is.
DAILY_SCALES, WEEKLY_SCALE = (1.5, 8, 200), 20  # How long it lasts.

UPDATES = 20  # Stopping early keeps some of every kernel: 50 were 1% worse on hourly sets.
JITTER = 1e-7  # Added to the diagonal, so that a series without noise can be solved too.
MIN_POWER = 1e-12  # Keeps the spectra positive.


def krige(past: np.ndarray, day: int, week: int, horizon: int) -> np.ndarray:
    """Return each series' conditional mean at each step ahead."""
    from scipy.linalg import solve_toeplitz

    length = past.shape[1]
    kernels = _kernels(np.arange(length + horizon) / day, week / day)
    autocovariances = _whittle_weights(past, kernels[:, :length]) @ kernels
    autocovariances[:, 0] *= 1 + JITTER
    forecasts = []
    for autocovariance, values in zip(autocovariances, past, strict=True):
        dual_weights = solve_toeplitz(autocovariance[:length], values)
        forecasts.append(np.convolve(autocovariance[1:], dual_weights, "valid"))
    return np.array(forecasts)


def _kernels(lags: np.ndarray, week: float) -> np.ndarray:
    """Return a row for each kernel, with its autocorrelation at these lags. All are in days."""

    def quasi_periodic(period: float, width: float, scale: float) -> np.ndarray:
        chord = np.sin(np.pi * lags / period) * period / np.pi
        return np.asarray(np.exp(-((chord / width) ** 2) / 2 - lags / scale))

    white_noise = [lags == 0]
    exponential = [np.exp(-lags / scale) for scale in EXPONENTIAL_SCALES]
    matern = [np.exp(-lags / scale) * (1 + lags / scale) for scale in MATERN_SCALES]
    daily = [quasi_periodic(1, width, scale) for width in PERIODIC_WIDTHS for scale in DAILY_SCALES]
    weekly = [quasi_periodic(week, width, WEEKLY_SCALE) for width in PERIODIC_WIDTHS]
    return np.array(white_noise + exponential + matern + daily + weekly)


def _whittle_weights(past: np.ndarray, kernels: np.ndarray) -> np.ndarray:
    """Return each kernel's variance in each series, fitted to the periodogram of its differences.

    Differences have a flatter spectrum than levels, so less power leaks between frequencies. The
    multiplicative updates are those of non-negative factorisation under Itakura-Saito divergence.
    """
    differences = np.diff(past)
    n = differences.shape[1]
    periodogram = np.abs(np.fft.rfft(differences))[:, 1:] ** 2 / n + MIN_POWER

    # Each kernel's expected periodogram, from its autocovariance after differencing.
    autocovariances = -np.diff(np.hstack([kernels[:, 1:2], kernels]), 2)
    tapered = autocovariances * (1 - np.arange(n) / n)
    spectra = (2 * np.fft.rfft(tapered).real - tapered[:, :1])[:, 1:].clip(MIN_POWER)

    variance = differences.var(axis=1, keepdims=True) + MIN_POWER
    weights = variance / autocovariances[:, 0] / len(kernels)  # Equal shares, to start with.
    for _ in range(UPDATES):
        inverse = 1 / (weights @ spectra)
        weights *= (periodogram * inverse**2) @ spectra.T / (inverse @ spectra.T)
    return np.asarray(weights)
