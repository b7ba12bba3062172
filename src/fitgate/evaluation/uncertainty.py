"""How far a score could move on other rows: corrected t intervals, and a block bootstrap."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

ALPHA = 0.05
LEAST_BLOCKS = 30  # In a resample, so that its mean is about normal however large the blocks.
LEAST_DEFINED = 0.9  # The share of resamples on which a statistic must have a value.
Interval = tuple[float, float]


def fold_interval(
    centre: float, folds: Sequence[float | None], ratio: float, comparisons: int = 1
) -> Interval | None:
    """Nadeau and Bengio's interval from fold scores, or from paired differences of them.

    Folds share training rows, so their variance counts 1/J + ratio times and not 1/J, where ratio
    is scored rows over fitted rows. Bonferroni's rule widens it for several comparisons.
    """
    values = [value for value in folds if value is not None]
    if len(values) < 2:
        return None
    with np.errstate(all="ignore"):
        standard_error = math.sqrt((1 / len(values) + ratio) * np.var(values, ddof=1))
    t_quantile = float(stdtrit(len(values) - 1, 1 - ALPHA / 2 / comparisons))
    half_width = t_quantile * standard_error
    return (centre - half_width, centre + half_width) if math.isfinite(half_width) else None


@dataclass(frozen=True)
class Bootstrap:
    """Resamples of some rows, drawn once and used for every statistic of those rows."""

    samples: list[np.ndarray]  # Each holds positions of rows, drawn a whole block at a time.
    stretch: float  # Turns the spread of a statistic over the samples into that over new rows.

    @classmethod
    def draw(cls, blocks: np.ndarray, times: int, most_rows: int) -> "Bootstrap":
        """Draw `times` resamples of at most about `most_rows` rows, given each row's block.

        This is the m-out-of-n bootstrap: drawing m of the n blocks, and shrinking the interval by
        sqrt(m / n), keeps the cost flat on a large table.
        """
        by_block = np.argsort(blocks, kind="stable")
        _, starts, sizes = np.unique(blocks[by_block], return_index=True, return_counts=True)
        total = len(starts)
        if total < 2:
            return cls([], 1)
        drawn = min(total, max(LEAST_BLOCKS, total * most_rows // len(blocks)))
        random = np.random.default_rng(0)
        picks = (random.integers(total, size=drawn) for _ in range(times))
        samples = [by_block[_ranges(starts[picked], sizes[picked])] for picked in picks]
        # Plain percentiles are too narrow with few blocks, as z is beside t.
        t_over_z = stdtrit(total - 1, 1 - ALPHA / 2) / ndtri(1 - ALPHA / 2)
        return cls(samples, float(t_over_z * math.sqrt(drawn / (total - 1))))

    def interval(self, centre: float, resampled: Sequence[float | None]) -> Interval | None:
        """Return a percentile interval around a statistic, from its value on each sample."""
        values = [value for value in resampled if value is not None]
        if not values or len(values) < LEAST_DEFINED * len(resampled):
            return None
        low, high = (np.quantile(values, [ALPHA / 2, 1 - ALPHA / 2]) - centre) * self.stretch
        return centre + min(float(low), 0), centre + max(float(high), 0)


def _ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return `range(start, start + size)` for each pair, joined end to end, without a loop."""
    offsets = np.cumsum(sizes) - sizes
    return np.asarray(np.repeat(starts - offsets, sizes) + np.arange(sizes.sum()))
