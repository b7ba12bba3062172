"""Confidence intervals: the corrected resampled t interval, and a block bootstrap."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

ALPHA = 0.05  # Every confidence interval is at 95%, by convention.
RESAMPLES = 200  # Few, since every metric of every candidate is computed on each.
MIN_BLOCKS = 30  # In a resample: the usual rule for a mean to be about normal.
MIN_DEFINED_SHARE = 0.9  # Of the resamples. A statistic that is undefined on more has no interval.

Interval = tuple[float, float]


def corrected_t_interval(
    estimate: float, folds: Sequence[float | None], test_train_ratio: float, comparisons: int = 1
) -> Interval | None:
    """Return Nadeau and Bengio's corrected resampled t interval, from scores or paired differences.

    The J folds share training rows, so the variance of their mean is (1/J + test_train_ratio) s²
    and not s²/J. The level is Bonferroni-adjusted for the number of `comparisons`.

    The correction assumes random splits of independent rows. It holds roughly for many groups of
    similar size. In time it describes the past folds, and not the next period.
    """
    values = [value for value in folds if value is not None]
    if len(values) < 2:
        return None
    with np.errstate(all="ignore"):
        variance = (1 / len(values) + test_train_ratio) * np.var(values, ddof=1)
    t_quantile = float(stdtrit(len(values) - 1, 1 - ALPHA / 2 / comparisons))
    half_width = t_quantile * math.sqrt(variance)
    return (estimate - half_width, estimate + half_width) if math.isfinite(half_width) else None


@dataclass(frozen=True)
class Bootstrap:
    """An m-out-of-n block bootstrap, drawn once so that all statistics of the rows are paired."""

    samples: list[np.ndarray]  # The row positions in each resample.
    scale: float  # The factor from a statistic's spread over these to its sampling spread.

    @classmethod
    def draw(cls, blocks: np.ndarray, max_rows: int) -> Self:
        """Resample whole blocks, given each row's block, up to about `max_rows` rows at a time.

        Drawing m of the n blocks, and scaling by sqrt(m / n), keeps the cost flat on a large table.
        """
        by_block = np.argsort(blocks, kind="stable")
        _, starts, sizes = np.unique(blocks[by_block], return_index=True, return_counts=True)
        n = len(starts)
        if n < 2:
            return cls([], 1)
        m = min(n, max(MIN_BLOCKS, n * max_rows // len(blocks)))
        random = np.random.default_rng(0)
        draws = (random.integers(n, size=m) for _ in range(RESAMPLES))
        samples = [by_block[_ranges(starts[drawn], sizes[drawn])] for drawn in draws]
        # Percentiles are too narrow with few blocks, so apply Student's and Bessel's corrections.
        t_over_z = stdtrit(n - 1, 1 - ALPHA / 2) / ndtri(1 - ALPHA / 2)
        return cls(samples, float(t_over_z * math.sqrt(m / (n - 1))))

    def interval(self, estimate: float, replicates: Sequence[float | None]) -> Interval | None:
        """Return the scaled percentile interval of a statistic. It always includes the estimate."""
        values = [value for value in replicates if value is not None]
        if not values or len(values) < MIN_DEFINED_SHARE * len(replicates):
            return None
        percentiles = np.quantile(values, [ALPHA / 2, 1 - ALPHA / 2])
        below, above = (percentiles - estimate) * self.scale
        return estimate + min(float(below), 0), estimate + max(float(above), 0)


def _ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return `range(start, start + size)` for each pair, joined end to end, without a loop."""
    offsets = np.cumsum(sizes) - sizes
    return np.asarray(np.repeat(starts - offsets, sizes) + np.arange(sizes.sum()))
