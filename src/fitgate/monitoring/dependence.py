"""The effective sample size of rows that come in groups, or one after another in time.

It follows from the design effect: the variance of the rows' mean, divided by the variance that
as many independent rows would give.
"""

import math
from typing import Self

import numpy as np
from scipy.special import chdtri, ndtri, stdtrit

from fitgate.runtime.records import Record

LEAST_RUNS = 4  # A run length is measured only if the rows hold this many runs of it.
LEVEL = 0.005  # For each run length, of the test that rows in time are dependent at all.


class Dependence(Record):
    """How alike neighbouring rows are. The default is that of independent rows.

    Attributes
    ----------
    runs
        For rows in time, the design effects of 2, 4, 8... consecutive rows.
    alike
        For rows in groups, the intraclass correlation.
    """

    runs: tuple[float, ...] = ()
    alike: float = 0

    @classmethod
    def in_time(cls, values: np.ndarray) -> Self:
        """Estimate the dependence of values in order of time, by overlapping batch means."""
        lengths = 2 ** np.arange(1, (len(values) // LEAST_RUNS).bit_length())
        if not len(lengths) or not (variance := values.var()) > 0:
            return cls()
        totals = np.cumsum(np.append(0, values - values.mean()))
        # The sums of the runs of each length, starting a quarter of a run apart.
        run_sums = [(totals[n:] - totals[:-n])[:: n // 4 or 1] for n in lengths]
        run_variances = np.array([np.mean(np.square(sums)) for sums in run_sums])
        degrees = len(values) / lengths - 1
        effects = run_variances / (variance * lengths) * (1 + 1 / degrees)
        by_chance = chdtri(degrees, LEVEL) / degrees
        if (effects < by_chance).all():
            return cls()
        effects = np.maximum(effects * _t_correction(degrees), 1)
        return cls(runs=tuple(np.maximum.accumulate(effects).round(2)))

    @classmethod
    def in_groups(cls, values: np.ndarray, groups: np.ndarray) -> Self:
        """Estimate the intraclass correlation r from Kish's design effect, 1 + (size - 1) * r."""
        size, degrees = group_size(groups), int(np.count_nonzero(np.bincount(groups))) - 1
        if size == 1 or not degrees or not (variance := values.var()) > 0:
            return cls()
        group_sums = np.bincount(groups, values - values.mean())
        effect = np.square(group_sums).sum() / (variance * len(values)) * (1 + 1 / degrees)
        correlation = max(effect * _t_correction(degrees) - 1, 0) / (size - 1)
        return cls(alike=round(float(correlation), 4))

    def effective_size(self, rows: int, size: float) -> float:
        """Return the effective sample size of this many rows, in groups of this size."""
        if not self.runs:
            return rows / (1 + (min(size, rows) - 1) * self.alike)
        log_effects = np.log2([1, *self.runs])  # At runs of 2**0, 2**1, 2**2... rows.
        log_effect = np.interp(math.log2(rows), np.arange(len(log_effects)), log_effects)
        return rows / 2 ** float(log_effect)


def group_size(groups: np.ndarray) -> float:
    """The size of the group that the average row is in."""
    return float(np.square(np.bincount(groups)).sum() / len(groups))


def _t_correction(degrees: np.ndarray | int) -> np.ndarray:
    """Return (t / z)², which widens a variance that was estimated from few runs or groups."""
    return np.asarray(np.square(stdtrit(degrees, 0.975) / ndtri(0.975)))
