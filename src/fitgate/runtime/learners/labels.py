"""Encodes a column of labels: one-hot, or as each label's mean target (target encoding)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..privacy import MIN_ROWS
from .sample import Sample

# A label's mean is pulled to the overall mean as if by one of these numbers of rows: the best.
PRIOR_ROWS = (10, 3, 1, 0.3, 30)


@dataclass(frozen=True)
class Labels:
    """The labels that training kept and, unless they are one-hot, the mean target of each.

    A blank is a label of its own, called None. An unseen label gives zeros, and so does one of
    fewer than MIN_ROWS rows, whose mean would give their targets away.
    """

    labels: tuple[Any, ...]
    means: np.ndarray | None = None

    @classmethod
    def fit(
        cls, values: pd.Series, sample: Sample, most: int, seed: int
    ) -> tuple[Self, np.ndarray]:
        """Return the fitted encoding, and its columns for the training rows.

        Up to `most` labels are one-hot, unless each lies within one group, and so says nothing of
        another group. Otherwise a training row gets its label's mean in other folds, or it would
        carry its own target. The prior is the one with the least squared error across the folds.
        """
        codes, found = distinct(values)
        common = [found[code] for code in np.flatnonzero(np.bincount(codes) >= MIN_ROWS)]
        one_hot = cls(tuple(sorted(common, key=lambda label: (label is not None, str(label)))))
        label = one_hot._positions(values)
        is_kept = label >= 0
        a_group = np.empty(len(common), sample.groups.dtype)  # Any one of each label's groups.
        a_group[label[is_kept]] = sample.groups[is_kept]
        if len(common) <= most and (a_group[label[is_kept]] != sample.groups[is_kept]).any():
            return one_hot, one_hot.apply(values)

        fold, sources = sample.folds(seed)
        weights, sums = sample.totals(label, len(common), fold, len(sources))
        held_out = {rows: (sums @ sources.T) / (weights @ sources.T + rows) for rows in PRIOR_ROWS}
        prior = min(held_out, key=lambda p: np.vdot(held_out[p], weights * held_out[p] - 2 * sums))
        column = np.zeros((len(label), 1))
        column[is_kept, 0] = held_out[prior][label[is_kept], fold[is_kept]]
        return cls(one_hot.labels, sums.sum(axis=1) / (weights.sum(axis=1) + prior)), column

    def apply(self, values: pd.Series) -> np.ndarray:
        label = self._positions(values)
        if self.means is None:
            return np.asarray(label == np.arange(len(self.labels))[:, None]).T
        return np.asarray(np.append(self.means, 0)[label, None])

    def _positions(self, values: pd.Series) -> np.ndarray:
        """Return each row's place in `labels`, or -1."""
        codes, found = distinct(values)
        return np.asarray(np.array([self._index.get(label, -1) for label in found])[codes])

    @cached_property
    def _index(self) -> dict[Any, int]:
        return {label: position for position, label in enumerate(self.labels)}


def distinct(values: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Return each row's place in a list of distinct values, and the list, which ends with None.

    A category's own codes are faster than factorising, unless it has far more labels than rows.
    """
    array = values.array
    if isinstance(array, pd.Categorical) and len(array.categories) <= 500 + len(array):
        codes, found = array.codes.astype(np.intp), array.categories
    else:
        codes, found = pd.factorize(array)
    return np.where(codes < 0, len(found), codes), [*found.tolist(), None]
