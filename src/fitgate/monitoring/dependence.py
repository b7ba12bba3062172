"""The effective sample size of rows that are clustered in groups, or autocorrelated in time.

It is the number of rows divided by the design effect: the variance of their mean, over the variance
that as many independent rows would give.
"""

import math
from typing import Self

import numpy as np
from pydantic import Field
from scipy.special import chdtri, ndtri, stdtrit

from fitgate.evaluation.uncertainty import ALPHA
from fitgate.runtime.records import Record

MIN_BATCHES = 4  # Of one length, to estimate their variance from.
INDEPENDENCE_ALPHA = 0.005  # For each of about ten batch lengths, so about 5% for all.


class Dependence(Record):
    """How correlated neighbouring rows are. The default is that of independent rows."""

    design_effects: tuple[float, ...] = Field((), alias="runs")  # Of 2, 4, 8... rows in time.
    intraclass_correlation: float = Field(0, alias="alike")  # Of rows in groups.

    @classmethod
    def in_time(cls, values: np.ndarray) -> Self:
        """Estimate the design effects of a time series by overlapping batch means.

        The values count as independent unless a chi-squared test rejects that at some batch length.
        """
        lengths = 2 ** np.arange(1, (len(values) // MIN_BATCHES).bit_length())
        if not len(lengths) or not (variance := values.var()) > 0:
            return cls()
        totals = np.cumsum(np.append(0, values - values.mean()))
        # Batches start a quarter of their length apart.
        batch_sums = [(totals[n:] - totals[:-n])[:: n // 4 or 1] for n in lengths]
        batch_variances = np.array([np.mean(np.square(sums)) for sums in batch_sums])
        degrees = len(values) / lengths - 1
        effects = batch_variances / (variance * lengths) * (1 + 1 / degrees)
        critical_values = chdtri(degrees, INDEPENDENCE_ALPHA) / degrees
        if (effects < critical_values).all():
            return cls()
        effects = np.maximum(effects * _t_correction(degrees), 1)
        return cls(design_effects=tuple(np.maximum.accumulate(effects).round(2)))

    @classmethod
    def in_groups(cls, values: np.ndarray, groups: np.ndarray) -> Self:
        """Estimate the intraclass correlation r from Kish's design effect, 1 + (size - 1) * r."""
        size = mean_group_size(groups)
        degrees = int(np.count_nonzero(np.bincount(groups))) - 1
        if size == 1 or not degrees or not (variance := values.var()) > 0:
            return cls()
        group_sums = np.bincount(groups, values - values.mean())
        effect = np.square(group_sums).sum() / (variance * len(values)) * (1 + 1 / degrees)
        correlation = max(effect * _t_correction(degrees) - 1, 0) / (size - 1)
        return cls(intraclass_correlation=round(float(correlation), 4))

    def effective_size(self, rows: int, group_size: float) -> float:
        """Return the effective sample size of this many rows, in groups of this size."""
        if not self.design_effects:
            return rows / (1 + (min(group_size, rows) - 1) * self.intraclass_correlation)
        log_effects = np.log2([1, *self.design_effects])  # Of 2**0, 2**1, 2**2... rows.
        log_effect = np.interp(math.log2(rows), np.arange(len(log_effects)), log_effects)
        return rows / 2 ** float(log_effect)


def mean_group_size(groups: np.ndarray) -> float:
    """Return the size-weighted mean of the groups' sizes, given each row's group number."""
    return float(np.square(np.bincount(groups)).sum() / len(groups))


def _t_correction(degrees: np.ndarray | int) -> np.ndarray:
    """Return (t / z)², which widens a variance that was estimated from few batches or groups."""
    return np.asarray(np.square(stdtrit(degrees, 1 - ALPHA / 2) / ndtri(1 - ALPHA / 2)))
