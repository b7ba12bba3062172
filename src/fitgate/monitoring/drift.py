"""Whether a column's rows fall into its bins as they did in training, and how to undo it if not."""

import math

import numpy as np
from scipy.special import rel_entr

LEVEL = 0.002  # For all bins of all columns together.
LEAST_SHIFT = 0.02  # Of the rows.


def differs(
    then: np.ndarray, now: np.ndarray, rows_then: float, rows_now: float, columns: int
) -> bool:
    """Whether any of these shares has changed beyond chance, by a likelihood ratio test.

    Chernoff's bound stands in for the chi-squared tail, which is too thin for rare bins.
    """
    then, now = then.clip(0, 1), now.clip(0, 1)
    both = (rows_then * then + rows_now * now) / (rows_then + rows_now)
    evidence = sum(
        rows * (rel_entr(share, both) + rel_entr(1 - share, 1 - both))
        for rows, share in ((rows_then, then), (rows_now, now))
    )
    is_clear = evidence > math.log(columns * len(then) / LEVEL)
    return bool((is_clear & (np.abs(now - then) >= LEAST_SHIFT)).any())


def restore(bins: np.ndarray, then: np.ndarray, now: np.ndarray) -> np.ndarray:
    """A bin for each row that brings back the shares of `then`, moving as few rows as can be."""
    random, lacking = np.random.default_rng(0), np.maximum(then - now, 0)
    if not lacking.any():
        return bins
    stays = random.random(len(bins)) * now[bins] < then[bins]
    return np.where(stays, bins, random.choice(len(then), len(bins), p=lacking / lacking.sum()))


def signal(bins: np.ndarray, ranks: np.ndarray) -> float:
    """Return the share of the ranks' variance that the bins explain, beyond what chance would."""
    centred, counts = ranks - ranks.mean(), np.bincount(bins)
    used, total = counts > 0, np.square(centred).sum()
    if not total or used.sum() >= len(ranks):
        return 0.0
    left = 1 - (np.square(np.bincount(bins, centred))[used] / counts[used]).sum() / total
    return max(0.0, float(1 - left * (len(ranks) - 1) / (len(ranks) - used.sum())))


def sizes(values: np.ndarray) -> tuple[float, float]:
    """The typical size and spread of the values that are not 0, which a change of unit scales."""
    values = values[values != 0]
    if not len(values):
        return 0, 0
    return float(np.median(np.abs(values))), float(np.ptp(np.quantile(values, [0.1, 0.9])))


def unit_factor(then: tuple[float, float], now: tuple[float, float]) -> float | None:
    """The factor by which size and spread have both changed, if there is one."""
    if min(*then, *now) <= 0:
        return None
    size, spread = np.log(now) - np.log(then)
    is_scaled = abs(size) > math.log(1.5) and abs(spread - size) < abs(size) / 2
    return float(f"{math.exp(size):.2g}") if is_scaled else None
