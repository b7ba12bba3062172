"""Residual diagnostics: influential rows, bias, heteroscedasticity, coverage and calibration."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtr, betaincinv

from fitgate.evaluation.metric import Actuals
from fitgate.evaluation.scores import Coverage
from fitgate.evaluation.segments import MIN_EFFECT, MIN_ROWS_FOR_BIAS, Z_CRITICAL
from fitgate.evaluation.uncertainty import ALPHA
from fitgate.runtime.intervals import bins_of
from fitgate.runtime.privacy import MIN_ROWS

# Each of these decides whether the report gives a caution. They are judgements.
GROSS_BIAS = 0.5  # Of a non-negative target's mean. Such a bias needs no test.
MAX_MISS_RATIO = 1.25  # An interval's rate of misses over its nominal rate.
COVERAGE_ALPHA = 0.01  # Six tests are made, of all test rows and of each quintile.
MAX_ERROR_GROWTH = 2  # The MAE of the largest quintile of predictions over that of the smallest.
MIN_QUINTILE_ROWS = 10

MAX_CALIBRATION_BINS, MIN_ROWS_PER_BIN = 10, 20


def worst_rows(
    actual: pd.Series, predicted: np.ndarray, most: int, weights: np.ndarray | None = None
) -> pd.DataFrame:
    """Return the rows with the largest errors, each with its share of all squared error."""
    errors = predicted - actual.to_numpy()
    scaled = errors / (np.abs(errors).max() or 1)  # So that no square overflows.
    squared = scaled**2 * (1 if weights is None else weights)
    shares = pd.Series(squared / (squared.sum() or 1)).nlargest(most)
    at = shares.index.to_numpy()
    columns = {"predicted": predicted[at], "error": errors[at], "share": shares.to_numpy()}
    worst = actual.iloc[at].to_frame("actual").assign(**columns)
    return worst[worst["error"] != 0]


def is_biased(actual: Actuals, predicted: np.ndarray) -> bool:
    """Whether the mean error is a large share of the MAE, and significant by a z-test."""
    errors = predicted - actual.values
    bias, mae = actual.mean(errors), actual.mean(np.abs(errors))
    if len(errors) < MIN_ROWS_FOR_BIAS or abs(bias) <= MIN_EFFECT * mae:
        return False
    weights = np.ones(len(errors)) if actual.weights is None else actual.weights
    standard_error = np.linalg.norm(weights * (errors - bias)) / weights.sum()
    # The test has no power if a few huge targets are missed, as they inflate the standard error.
    is_gross = actual.values.min() >= 0 and abs(bias) > GROSS_BIAS * actual.mean(actual.values)
    return bool(is_gross or abs(bias) > Z_CRITICAL * standard_error)


def undercovers(coverage: Coverage, level: float) -> bool:
    """Whether an interval covers materially less than `level`, by a one-sided binomial test."""
    p_value = bdtr(round(coverage.covered * coverage.rows), coverage.rows, level)
    return bool(1 - coverage.covered > MAX_MISS_RATIO * (1 - level) and p_value < COVERAGE_ALPHA)


def heteroscedasticity(actual: Actuals, predicted: np.ndarray) -> tuple[float, float] | None:
    """Return the MAE in the smallest and the largest quintile of predictions, if it grows much."""
    quintiles, sizes = bins_of(np.abs(predicted), 5), np.abs(predicted - actual.values)
    ends = quintiles == quintiles.min(), quintiles == quintiles.max()
    if min(rows.sum() for rows in ends) < MIN_QUINTILE_ROWS:
        return None
    small, large = (float(actual[rows].mean(sizes[rows])) for rows in ends)
    return (small, large) if large > MAX_ERROR_GROWTH * small else None


def calibration(actual: Actuals, predicted: np.ndarray) -> pd.DataFrame:
    """Return a reliability diagram: the rows in quantile bins of their probability of yes.

    Each bin has its `rows`, its mean `predicted`, the share `observed`, and that share's Jeffreys
    interval from `low` to `high`. For privacy, a bin of under MIN_ROWS rows joins its neighbour.
    """
    wanted = int(np.clip(len(actual) // MIN_ROWS_PER_BIN, 1, MAX_CALIBRATION_BINS))
    bins = bins_of(predicted, wanted)
    if len(kept := np.flatnonzero(np.bincount(bins) >= MIN_ROWS)):
        bins = kept[np.searchsorted(kept, bins).clip(max=len(kept) - 1)]
    table = []
    for number in kept:
        part = actual[bins == number]
        observed = part.mean(part.values)
        yes, no = observed * len(part), (1 - observed) * len(part)
        low, high = betaincinv(yes + 0.5, no + 0.5, [ALPHA / 2, 1 - ALPHA / 2])
        table.append([len(part), part.mean(predicted[bins == number]), observed, low, high])
    return pd.DataFrame(table, columns=["rows", "predicted", "observed", "low", "high"])


@dataclass(frozen=True)
class InfluentialRows:
    """The fewest rows without which the model with the lower MAE would have the lower RMSE too."""

    rows: np.ndarray  # The most influential first.
    errors: np.ndarray  # For each of the two models, its error on each of these rows.
    closer: float  # The share of all rows on which the model with the lower MAE is closer.


def influential_rows(
    actual: Actuals, rows: np.ndarray, by_mae: np.ndarray, by_rmse: np.ndarray
) -> InfluentialRows:
    """Find the rows that make RMSE and MAE rank two models differently.

    `by_mae` and `by_rmse` are the predictions of each metric's winner. `rows` names the row of each
    prediction; with repeated folds a row has several.
    """
    first, second = by_mae - actual.values, by_rmse - actual.values
    weights = 1 if actual.weights is None else actual.weights
    excess = np.bincount(rows, weights * (first**2 - second**2))  # The first's, in squared error.
    descending = np.sort(excess)[::-1]  # Many times faster than an argsort of all rows.
    needed = np.argmax(np.cumsum(descending) >= excess.sum()) + 1
    largest = np.flatnonzero(excess >= descending[needed - 1])
    largest = largest[np.argsort(-excess[largest], kind="stable")][:needed]
    repeats = np.bincount(rows)[largest]
    errors = np.array([np.bincount(rows, each)[largest] / repeats for each in (first, second)])
    return InfluentialRows(largest, errors, float(actual.mean(np.abs(first) < np.abs(second))))
