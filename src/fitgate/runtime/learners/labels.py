"""A column of labels, as a column for each label or as each label's mean target."""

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
    """A blank is a label of its own, called None. An unseen label gives zeros.

    So does a label of fewer than MIN_ROWS rows, whose mean would give their targets away.
    """

    labels: tuple[Any, ...]
    means: np.ndarray | None = None  # None: a column for each label.

    @classmethod
    def fit(
        cls, values: pd.Series, sample: Sample, most: int, seed: int
    ) -> tuple[Self, np.ndarray]:
        """Also returns the training rows' columns. Up to `most` labels get a column each."""
        codes, found = distinct(values)
        counts = np.bincount(codes)
        seen = [found[code] for code in np.flatnonzero(counts >= MIN_ROWS)]
        spread = cls(tuple(sorted(seen, key=lambda label: (label is not None, str(label)))))
        label, count = spread._positions(values), len(seen)
        is_kept = label >= 0
        unit = np.empty(count, sample.groups.dtype)
        unit[label[is_kept]] = sample.groups[is_kept]
        # Labels that each lie within one unit say nothing about another unit.
        if count <= most and (unit[label[is_kept]] != sample.groups[is_kept]).any():
            return spread, spread.apply(values)

        fold, sources = sample.folds(seed)
        cell, size = (label * len(sources) + fold)[is_kept], count * len(sources)
        sums, rows = (
            np.bincount(cell, by[is_kept], size).reshape(count, len(sources))
            for by in (sample.standard() * sample.sample_weight, sample.sample_weight)
        )
        # A training row gets the mean of other folds, or it would carry its own target.
        others = {prior: (sums @ sources.T) / (rows @ sources.T + prior) for prior in PRIOR_ROWS}
        prior = min(others, key=lambda p: np.vdot(others[p], rows * others[p] - 2 * sums))
        means = sums.sum(axis=1) / (rows.sum(axis=1) + prior)
        column = np.zeros((len(label), 1))
        column[is_kept, 0] = others[prior][label[is_kept], fold[is_kept]]
        return cls(spread.labels, means), column

    def apply(self, values: pd.Series) -> np.ndarray:
        label = self._positions(values)
        if self.means is None:
            return np.asarray(label == np.arange(len(self.labels))[:, None]).T
        return np.asarray(np.append(self.means, 0)[label, None])

    def _positions(self, values: pd.Series) -> np.ndarray:
        codes, found = distinct(values)
        return np.asarray(np.array([self._index.get(label, -1) for label in found])[codes])

    @cached_property
    def _index(self) -> dict[Any, int]:
        return {label: position for position, label in enumerate(self.labels)}


def distinct(values: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Each row's place in a list of distinct values, which ends with None, the blank."""
    array = values.array
    if isinstance(array, pd.Categorical) and len(array.categories) <= 500 + len(array):
        codes, found = array.codes.astype(np.intp), array.categories  # Ten times as fast for a row.
    else:
        codes, found = pd.factorize(array)
    return np.where(codes < 0, len(found), codes), [*found.tolist(), None]
