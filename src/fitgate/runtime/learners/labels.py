"""A column of labels, as a column for each label or as each label's mean target."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from .sample import Sample

PRIOR_ROWS = 10  # A label's mean target is pulled to the overall mean as if by this many rows.


@dataclass(frozen=True)
class Labels:
    """A blank is a label of its own, called None. An unseen label gives zeros."""

    labels: tuple[Any, ...]
    means: np.ndarray | None = None  # None: a column for each label.

    @classmethod
    def fit(
        cls, values: pd.Series, sample: Sample, most: int, seed: int
    ) -> tuple[Self, np.ndarray]:
        """Also returns the training rows' columns. Up to `most` labels get a column each."""
        codes, found = distinct(values)
        seen = [found[code] for code in np.flatnonzero(np.bincount(codes))]
        spread = cls(tuple(sorted(seen, key=lambda label: (label is not None, str(label)))))
        label, count = spread._positions(values), len(seen)
        unit = np.empty(count, sample.units.dtype)
        unit[label] = sample.units
        # Labels that each lie within one unit say nothing about another unit.
        if count <= most and (unit[label] != sample.units).any():
            return spread, spread.apply(values)

        fold, sources = sample.folds(seed)
        cell, size = label * len(sources) + fold, count * len(sources)
        sums = np.bincount(cell, sample.standard() * sample.mass, size).reshape(count, -1)
        rows = np.bincount(cell, sample.mass, size).reshape(count, -1)
        # A training row gets the mean of other folds, or it would carry its own target.
        others = (sums @ sources.T) / (rows @ sources.T + PRIOR_ROWS)
        means = sums.sum(axis=1) / (rows.sum(axis=1) + PRIOR_ROWS)
        return cls(spread.labels, means), others[label, fold][:, None]

    def apply(self, values: pd.Series) -> np.ndarray:
        label = self._positions(values)
        if self.means is None:
            return np.asarray(label == np.arange(len(self.labels))[:, None]).T
        return np.asarray(np.where(label < 0, 0, self.means[label])[:, None])

    def _positions(self, values: pd.Series) -> np.ndarray:
        codes, found = distinct(values)
        return np.asarray(np.array([self._index.get(label, -1) for label in found])[codes])

    @cached_property
    def _index(self) -> dict[Any, int]:
        return {label: position for position, label in enumerate(self.labels)}


def distinct(values: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Each row's place in a list of the values that occur. The list ends with None, the blank."""
    codes, found = pd.factorize(values.array)
    return np.where(codes < 0, len(found), codes), [*found.tolist(), None]
