"""Encodes a column of labels: one-hot, or as each label's mean target (target encoding)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ..arrays import Arrays, Words, column_blocks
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
        words = Words.of(values)
        common = [words.labels[at] for at in np.flatnonzero(np.bincount(words.codes) >= MIN_ROWS)]
        one_hot = cls(tuple(sorted(common, key=lambda label: (label is not None, str(label)))))
        places = {label: place for place, label in enumerate(one_hot.labels)}
        label = np.array([places.get(label, -1) for label in words.labels])[words.codes]
        is_kept = label >= 0
        a_group = np.empty(len(common), sample.groups.dtype)  # Any one of each label's groups.
        a_group[label[is_kept]] = sample.groups[is_kept]
        if len(common) <= most and (a_group[label[is_kept]] != sample.groups[is_kept]).any():
            return one_hot, (label == np.arange(len(common))[:, None]).T

        fold, sources = sample.folds(seed)
        weights, sums = sample.totals(label, len(common), fold, len(sources))
        held_out = {rows: (sums @ sources.T) / (weights @ sources.T + rows) for rows in PRIOR_ROWS}
        prior = min(held_out, key=lambda p: np.vdot(held_out[p], weights * held_out[p] - 2 * sums))
        column = np.zeros((len(label), 1))
        column[is_kept, 0] = held_out[prior][label[is_kept], fold[is_kept]]
        return cls(one_hot.labels, sums.sum(axis=1) / (weights.sum(axis=1) + prior)), column


class LabelCells:
    """Where each label of several features goes in an encoder's matrix, and its value there.

    A label sets one cell of its row: its own column to 1, or its feature's column to its mean.
    """

    def __init__(self, features: Mapping[str, tuple[Labels, int]]) -> None:
        """`features` gives each one's encoding, and its first column in the matrix."""
        self._features: list[tuple[str, dict[Any, int], int]] = []
        columns: list[int] = []
        values: list[float] = []
        for name, (encoding, start) in features.items():
            unseen, count = len(columns), len(encoding.labels)
            places = {label: place for place, label in enumerate(encoding.labels, unseen + 1)}
            self._features.append((name, places, unseen))
            if encoding.means is None:
                columns += [start, *range(start, start + count)]
                values += [0, *[1] * count]
            else:
                columns += [start] * (1 + count)
                values += [0, *encoding.means]
        self._columns, self._values = np.array(columns, np.intp), np.array(values, float)

    def fill(self, out: np.ndarray, x: Arrays) -> None:
        """Write the labels of these rows into their matrix of zeros."""
        for block in column_blocks(len(self._features), len(x)):
            places: list[int] = []
            codes, starts = [], []
            for name, known, unseen in self._features[block]:
                words = x[name]
                codes.append(words.codes)
                starts.append(len(places))
                places += [known.get(label, unseen) for label in words.labels]
            held = np.array(codes) + np.array(starts)[:, None]
            columns, values = self._columns[places], self._values[places]
            out[np.arange(len(x)), columns[held]] = values[held]
