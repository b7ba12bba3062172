"""Statistics of one column's drift. `then` is of the training rows, and `now` of the new ones."""

import math

import numpy as np
from scipy.special import rel_entr

LEVEL = 0.002  # The chance of a false alarm, for all bins of all columns together.
LEAST_SHIFT = 0.02  # Of the rows. A large table makes smaller changes significant, to no use.


def differs(
    then: np.ndarray, now: np.ndarray, rows_then: float, rows_now: float, columns: int
) -> bool:
    """Return whether any bin's share of the rows has changed beyond chance.

    Each bin gets a likelihood ratio test of two proportions, with Bonferroni's correction for the
    bins of all `columns`. Chernoff's bound stands in for the chi-squared tail, which is too thin
    for rare bins. `rows_then` and `rows_now` are effective sample sizes.
    """
    log_ratio = log_likelihood_ratio(then, now, rows_then, rows_now)
    is_significant = log_ratio > math.log(columns * len(then) / LEVEL)
    return bool((is_significant & (np.abs(now - then) >= LEAST_SHIFT)).any())


def log_likelihood_ratio(
    then: np.ndarray, now: np.ndarray, rows_then: float, rows_now: float
) -> np.ndarray:
    """Return the evidence that two shares, of so many rows each, differ: half the G statistic."""
    then, now = then.clip(0, 1), now.clip(0, 1)
    pooled = (rows_then * then + rows_now * now) / (rows_then + rows_now)
    return np.asarray(
        sum(
            rows * (rel_entr(share, pooled) + rel_entr(1 - share, 1 - pooled))
            for rows, share in ((rows_then, then), (rows_now, now))
        )
    )


def restore(bins: np.ndarray, then: np.ndarray, now: np.ndarray) -> np.ndarray:
    """Return a bin for each row such that the shares are `then` again, moving the fewest rows.

    This is the maximal coupling: rows leave the bins that grew, at random, for those that shrank.
    """
    lacking = np.maximum(then - now, 0)
    if not lacking.any():
        return bins
    random = np.random.default_rng(0)
    stays = random.random(len(bins)) * now[bins] < then[bins]
    return np.where(stays, bins, random.choice(len(then), len(bins), p=lacking / lacking.sum()))


def signal(bins: np.ndarray, ranks: np.ndarray) -> float:
    """Return how much a column says about the target: the adjusted R² of its ranks on the bins."""
    centred = ranks - ranks.mean()
    total = np.square(centred).sum()
    counts = np.bincount(bins)
    degrees = len(ranks) - np.count_nonzero(counts)
    if not total or degrees <= 0:
        return 0.0
    explained = (np.square(np.bincount(bins, centred)) / np.maximum(counts, 1)).sum()
    return max(0.0, float(1 - (1 - explained / total) * (len(ranks) - 1) / degrees))


def sizes(values: np.ndarray) -> tuple[float, float]:
    """Return the median magnitude and the 10 to 90% range of the values that are not 0.

    A change of unit multiplies both by one factor, which ordinary drift seldom does.
    """
    values = values[values != 0]
    if not len(values):
        return 0, 0
    return float(np.median(np.abs(values))), float(np.ptp(np.quantile(values, [0.1, 0.9])))


def is_scaled(then: tuple[float, float], now: tuple[float, float]) -> bool:
    """Whether both of a column's `sizes` have changed by about one factor."""
    if min(*then, *now) <= 0:
        return False
    size, spread = np.log(now) - np.log(then)
    return bool(abs(spread - size) < abs(size) / 2)
