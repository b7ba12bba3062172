"""Where a model's errors come from: a few rows, or a pattern across all rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtr, betaincinv

from fitgate.evaluation.metric import Actuals
from fitgate.evaluation.scores import Coverage
from fitgate.evaluation.segments import LARGE, LEAST_ROWS_FOR_BIAS, STANDARD_ERRORS
from fitgate.runtime.intervals import bins_of
from fitgate.runtime.privacy import MIN_ROWS

CALIBRATION_BINS, ROWS_PER_BIN = 10, 20


def worst_rows(
    actual: pd.Series, predicted: np.ndarray, most: int, weights: np.ndarray | None = None
) -> pd.DataFrame:
    """Return the rows with the largest errors, each with its share of all squared error."""
    errors = predicted - actual.to_numpy()
    squared = (errors / (np.abs(errors).max() or 1)) ** 2 * (1 if weights is None else weights)
    shares = pd.Series(squared / (squared.sum() or 1)).nlargest(most)
    at = shares.index.to_numpy()
    columns = {"predicted": predicted[at], "error": errors[at], "share": shares.to_numpy()}
    worst = actual.iloc[at].to_frame("actual").assign(**columns)
    return worst[worst["error"] != 0]


def is_biased(actual: Actuals, predicted: np.ndarray) -> bool:
    """Whether the mean error is large beside the MAE, and not a matter of chance."""
    errors = predicted - actual.values
    bias = actual.mean(errors)
    weights = np.ones(len(errors)) if actual.weights is None else actual.weights
    chance = STANDARD_ERRORS * np.linalg.norm(weights * (errors - bias)) / weights.sum()
    # A few huge values make the standard error as large as the total that is missed.
    is_half_off = actual.values.min() >= 0 and abs(bias) > actual.mean(actual.values) / 2
    is_large = abs(bias) > LARGE * actual.mean(np.abs(errors))
    return bool(
        len(errors) >= LEAST_ROWS_FOR_BIAS and is_large and (abs(bias) > chance or is_half_off)
    )


def falls_short(part: Coverage, level: float) -> bool:
    """Whether an interval missed a quarter more often than it should, by a 1% binomial test."""
    by_chance = bdtr(round(part.covered * part.rows), part.rows, level)
    return bool(level - part.covered > (1 - level) / 4 and by_chance < 0.01)


def growth(actual: Actuals, predicted: np.ndarray) -> tuple[float, float] | None:
    """Return the MAE of the smallest and the largest fifth of predictions, if it over doubles."""
    fifths = bins_of(np.abs(predicted), 5)
    sizes = np.abs(predicted - actual.values)
    ends = [fifths == end for end in (fifths.min(), fifths.max())]
    small, large = (float(actual[rows].mean(sizes[rows])) for rows in ends)
    return (small, large) if min(map(np.sum, ends)) >= 10 and large > 2 * small else None


def calibration(actual: Actuals, predicted: np.ndarray) -> pd.DataFrame:
    """Return bins of rows by their probability of yes, none with fewer than MIN_ROWS rows.

    Each has its `rows`, its mean `predicted`, the share `observed`, and that share's 95% Jeffreys
    interval from `low` to `high`.
    """
    bins = bins_of(predicted, int(np.clip(len(actual) // ROWS_PER_BIN, 1, CALIBRATION_BINS)))
    sizes = np.bincount(bins)
    if len(large := np.flatnonzero(sizes >= MIN_ROWS)):  # Ties may leave a few rows by themselves.
        bins = large[np.searchsorted(large, bins).clip(max=len(large) - 1)]
    found = []
    for number in large:
        part = actual[bins == number]
        observed = part.mean(part.values)
        yes = observed * len(part)
        low, high = betaincinv(yes + 0.5, len(part) - yes + 0.5, [0.025, 0.975])
        found.append([len(part), part.mean(predicted[bins == number]), observed, low, high])
    return pd.DataFrame(found, columns=["rows", "predicted", "observed", "low", "high"])


@dataclass(frozen=True)
class Blame:
    """Why the model with the lower MAE has the higher RMSE."""

    rows: np.ndarray  # The fewest without which it would have the lower RMSE too, worst first.
    errors: np.ndarray  # For each model, its error on each of these rows.
    closer: float  # The share of all rows on which it is the closer of the two.


def blame(actual: Actuals, rows: np.ndarray, by_mae: np.ndarray, by_rmse: np.ndarray) -> Blame:
    """Find the fewest rows that make RMSE disagree with MAE about two models.

    `by_mae` and `by_rmse` are the predictions of each metric's winner. `rows` names the row of each
    prediction; with repeated folds a row has several.
    """
    ours, theirs = by_mae - actual.values, by_rmse - actual.values
    weights = 1 if actual.weights is None else actual.weights
    deficit = np.bincount(rows, weights * (ours**2 - theirs**2))
    falling = np.sort(deficit)[::-1]  # Many times faster than finding the order of all rows.
    needed = np.argmax(np.cumsum(falling) >= deficit.sum()) + 1
    worst = np.flatnonzero(deficit >= falling[needed - 1])
    few = worst[np.argsort(-deficit[worst], kind="stable")][:needed]
    times = np.bincount(rows)[few]
    errors = np.array([np.bincount(rows, side)[few] / times for side in (ours, theirs)])
    return Blame(few, errors, float(actual.mean(np.abs(ours) < np.abs(theirs))))
