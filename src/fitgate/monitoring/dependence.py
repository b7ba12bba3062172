"""How much less rows tell when they come in groups, or one after another in time."""

import math
from typing import Self

import numpy as np
from scipy.special import chdtri, ndtri, stdtrit

from fitgate.runtime.records import Record

LEAST_RUNS = 4


class Dependence(Record):
    """Design effects: the variance of a mean of rows, over what independent rows would give."""

    runs: tuple[float, ...] = ()  # In time: that of 2, 4, 8... rows in a row.
    alike: float = 0  # In groups: the correlation between two rows of one group.

    @classmethod
    def in_time(cls, values: np.ndarray) -> Self:
        """From the means of every run of each length. `values` are in order of time."""
        lengths = 2 ** np.arange(1, (len(values) // LEAST_RUNS).bit_length())
        if not len(lengths) or not (variance := values.var()) > 0:
            return cls()
        sums = np.cumsum(np.append(0, values - values.mean()))
        squares = [np.mean(np.square((sums[n:] - sums[:-n])[:: n // 4 or 1])) for n in lengths]
        free = len(values) / lengths - 1
        effects = squares / (variance * lengths) * (1 + 1 / free)
        if (effects < chdtri(free, 0.005) / free).all():  # No more than chance gives.
            return cls()
        effects = np.maximum.accumulate(np.maximum(effects * _caution(free), 1))
        return cls(runs=tuple(effects.round(2)))

    @classmethod
    def in_groups(cls, values: np.ndarray, groups: np.ndarray) -> Self:
        size, free = group_size(groups), int(np.count_nonzero(np.bincount(groups))) - 1
        if size == 1 or not free or not (variance := values.var()) > 0:
            return cls()
        sums = np.bincount(groups, values - values.mean())
        effect = np.square(sums).sum() / (variance * len(values)) * (1 + 1 / free)
        return cls(alike=round(float(max(effect * _caution(free) - 1, 0) / (size - 1)), 4))

    def effective_size(self, rows: int, size: float) -> float:
        """How many independent rows these are worth, in groups of this size."""
        if not self.runs:
            return rows / (1 + (min(size, rows) - 1) * self.alike)
        known = np.arange(len(self.runs) + 1)
        return rows / 2 ** float(np.interp(math.log2(rows), known, np.log2([1, *self.runs])))


def group_size(groups: np.ndarray) -> float:
    """The size of the group that the average row is in."""
    return float(np.square(np.bincount(groups)).sum() / len(groups))


def _caution(free: np.ndarray | int) -> np.ndarray:
    """A variance from few runs or groups is itself unsure: widen it as t is wider than z."""
    return np.asarray(np.square(stdtrit(free, 0.975) / ndtri(0.975)))
