"""Making a band from held-out errors: split conformal prediction, normalised by the spread."""

import numpy as np
from scipy.special import expit

from fitgate.runtime.intervals import Band, at_levels, bins_of, ends_of
from fitgate.runtime.privacy import MIN_ROWS

ROWS_PER_BIN = 100  # Leaves five errors beyond each end of a 90% interval.
MOST_BINS = 10
FAR_OUT = 2.5  # A first fold whose errors are this many times any other's is passed over.
_LOWER_LEVELS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
_TRIED_LEVELS = expit(np.linspace(-7, 7, 141))  # From 0.001 to 0.999, at most 2.5 points apart.
COUNTED_ROWS = 20_000  # Enough to count a share to within a third of a point.


def calibrate(actual: np.ndarray, predicted: np.ndarray, spread: np.ndarray, level: float) -> Band:
    """Return the band of these errors in each bin of the prediction.

    With bins, a level holds for small and large predictions alike.
    """
    errors = (actual - predicted) / spread
    bins, centres = _prediction_bins(predicted)
    levels, (low, high) = stored_levels(level), ends_of(level)
    # The interval's ends stay. Moved past a bunch of targets, such as a count's zeros, they would
    # hold their share overall and fall short for some predictions.
    inner = (low < levels) & (levels < high)
    corrected = _corrected_levels(levels[inner], errors, predicted, bins, centres)
    levels[inner] = corrected.clip(low, high)
    return make_band(level, centres, _quantiles_by_bin(errors, bins, levels))


def _corrected_levels(
    levels: np.ndarray,
    errors: np.ndarray,
    predicted: np.ndarray,
    bins: np.ndarray,
    centres: np.ndarray,
) -> np.ndarray:
    """Return the levels at which to take each bin's quantiles, for a band to hold `levels`.

    A band interpolates between the bins' centres. Where targets bunch on a few values, as ratings
    do, that moves a quantile past many rows at once. So each level is moved until as many rows lie
    under the interpolated quantile as under their own bin's.
    """
    tried = np.union1d(_TRIED_LEVELS, levels)
    by_level = _quantiles_by_bin(errors, bins, tried).T
    counted = slice(None, None, 1 + len(errors) // COUNTED_ROWS)
    own_bin = np.unique(bins, return_inverse=True)[1][counted]
    errors, predicted = errors[counted], predicted[counted]
    under_own = [np.sum(errors <= quantiles[own_bin]) for quantiles in by_level]
    under_band = [np.sum(errors <= np.interp(predicted, centres, each)) for each in by_level]
    # With the level added, the counts rise strictly, and a level stays where the two agree.
    wanted = np.interp(levels, tried, under_own + tried)
    return np.asarray(np.interp(wanted, under_band + tried, tried))


def _quantiles_by_bin(errors: np.ndarray, bins: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return np.array([pooled_quantiles(errors[bins == own], levels) for own in np.unique(bins)])


def calibrate_in_time(
    actual: np.ndarray, predicted: np.ndarray, spread: np.ndarray, level: float, folds: np.ndarray
) -> Band:
    """Return a band for rows that are split by time, where the future need not be like the past.

    A stretch of time runs high or low as a whole, and the next may do the opposite. So the band is
    as wide on both sides, never narrows as predictions grow, and holds in the worst fold.
    """
    sizes = np.abs(actual - predicted) / spread

    # The first fit had the least to learn from. Where it is far out, it says nothing of the last.
    first, *others = _by_group(sizes, folds, level)
    if len(others) > 1 and first > FAR_OUT * max(others):
        later = folds > folds.min()
        predicted, folds, sizes = predicted[later], folds[later], sizes[later]
    if not sizes.any():
        return zero_band(level)

    # A half-width for each bin, which never falls and is not zero beside any error.
    bins, centres = _prediction_bins(predicted)
    widths = np.maximum.accumulate(_by_group(sizes, bins, level)).clip(min=sizes.mean() / 100)
    # The errors in those widths, on both sides, of the fold in which they are largest.
    relative = sizes / np.interp(predicted, centres, widths)
    worst = relative[folds == np.unique(folds)[_by_group(relative, folds, level).argmax()]]
    shape = pooled_quantiles(np.append(-worst, worst), stored_levels(level), copies=2)
    return make_band(level, centres, np.outer(widths, (shape - shape[::-1]) / 2))


def stored_levels(level: float) -> np.ndarray:
    """Return the levels at which a band is stored, among them the ends of its interval."""
    lower = np.array([*_LOWER_LEVELS, ends_of(level)[0]])
    return np.unique(np.append(lower, 1 - lower).round(12))


def make_band(level: float, centres: np.ndarray, errors: np.ndarray) -> Band:
    """Return a band from each centre's quantiles at the stored levels, kept to six digits."""
    rounded = tuple(tuple(float(f"{error:.6g}") for error in own) for own in errors)
    levels = tuple(stored_levels(level))
    return Band(level=level, centres=tuple(centres), levels=levels, errors=rounded)


def zero_band(level: float) -> Band:
    """Return the band of a model that made no error."""
    return make_band(level, np.zeros(1), np.zeros((1, len(stored_levels(level)))))


def pooled_quantiles(
    errors: np.ndarray, levels: np.ndarray, weights: np.ndarray | None = None, copies: int = 1
) -> np.ndarray:
    """Return quantiles of the errors from which no row's error can be read back.

    The sorted errors are first averaged in runs of MIN_ROWS rows, where a row has `copies` errors.
    The i-th of n rows stands at the level i / (n + 1), whose coverage is unbiased.
    """
    count = len(errors) // (MIN_ROWS * copies)
    if count < 2:  # Too few to show a shape, so a logistic distribution stands in.
        return np.asarray(errors.mean() + np.abs(errors).mean() * np.log(levels / (1 - levels)))
    order = np.argsort(errors, kind="stable")
    weights = np.ones(len(errors)) if weights is None else weights[order] / weights.mean()
    positions = (weights.cumsum() - weights / 2 + copies / 2) / (len(errors) + copies)
    runs = np.arange(len(errors)) * count // len(errors)
    run_levels, run_errors = (
        np.bincount(runs, weights * values) / np.bincount(runs, weights)
        for values in (positions, errors[order])
    )
    return np.maximum.accumulate(at_levels(levels, run_levels, run_errors))


def _prediction_bins(predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each prediction's bin, and the median prediction of each bin."""
    bins = bins_of(predicted, int(np.clip(len(predicted) // ROWS_PER_BIN, 1, MOST_BINS)))
    return bins, _by_group(predicted, bins, 0.5)


def _by_group(values: np.ndarray, groups: np.ndarray, level: float) -> np.ndarray:
    """Return each group's quantile, with the i-th of n values at the level i / (n + 1)."""
    parts = (values[groups == group] for group in np.unique(groups))
    return np.array([np.quantile(part, level, method="weibull") for part in parts])
