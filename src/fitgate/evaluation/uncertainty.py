"""How far a score could move on other rows: corrected t intervals, and a block bootstrap."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

ALPHA = 0.05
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
        error = math.sqrt((1 / len(values) + ratio) * np.var(values, ddof=1))
    reach = float(stdtrit(len(values) - 1, 1 - ALPHA / 2 / comparisons)) * error
    return (centre - reach, centre + reach) if math.isfinite(reach) else None


@dataclass(frozen=True)
class Bootstrap:
    samples: list[np.ndarray]  # Each holds positions of rows, drawn a whole block at a time.
    stretch: float

    @classmethod
    def draw(cls, blocks: np.ndarray, times: int, most_rows: int, seed: int = 0) -> "Bootstrap":
        order = np.argsort(blocks, kind="stable")
        _, starts, sizes = np.unique(blocks[order], return_index=True, return_counts=True)
        total = len(starts)
        if total < 2:
            return cls([], 1)
        # Drawing m of n blocks and shrinking by sqrt(m/n) keeps the cost flat on a large table.
        drawn = min(total, max(30, total * most_rows // len(blocks)))
        random, samples = np.random.default_rng(seed), []
        for _ in range(times):
            picks = random.integers(total, size=drawn)
            ends = np.cumsum(sizes[picks])
            shifts = np.repeat(starts[picks] - ends + sizes[picks], sizes[picks])
            samples.append(order[shifts + np.arange(ends[-1])])
        # Plain percentiles are too narrow with few blocks, as z is beside t.
        widen = stdtrit(total - 1, 1 - ALPHA / 2) / ndtri(1 - ALPHA / 2)
        return cls(samples, float(widen * math.sqrt(drawn / (total - 1))))

    def interval(self, centre: float, resampled: Sequence[float | None]) -> Interval | None:
        """An interval around a statistic, from its value on each of the samples."""
        values = [value for value in resampled if value is not None]
        if not values or len(values) < 0.9 * len(resampled):
            return None
        low, high = (np.quantile(values, [ALPHA / 2, 1 - ALPHA / 2]) - centre) * self.stretch
        return centre + min(float(low), 0), centre + max(float(high), 0)
