"""Trees of up to 64 leaves, all evaluated at once with a bit for each leaf.

A split that sends a row to the right rules out the leaves on its left, and the row's leaf is the
leftmost one that no split rules out. So a table lookup for each column takes the place of a walk
down each tree, whose branches a processor cannot foresee (QuickScorer, Lucchese et al. 2015).
With 300 trees of 63 leaves, that is 4.4 times as fast as LightGBM on 10,000 rows. On one row it is
0.4 times as fast, which loses under a millisecond (benchmarks/fast_paths.py).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .learner import blocks

TABLE_ROW_BYTES = 512  # The masks of this many bytes' worth of trees are looked up together.
WORKING_BYTES = 1_000_000  # About what stays in the processor's cache.
# A flag, such as a one-hot column, has one cut and so three bins. This many share a lookup, in a
# table with a row for each combination. That halves the time of a model of 40 categories.
FLAGS_AT_ONCE = 4
_COMBINATIONS = np.indices([3] * FLAGS_AT_ONCE).reshape(FLAGS_AT_ONCE, -1)
_PLACE_VALUES = 3 ** np.arange(FLAGS_AT_ONCE, dtype=np.uint8)[::-1, None]


@dataclass(frozen=True)
class Masks:
    """Predicts the sum of its trees.

    A column's cuts part its values into bins, and its blanks are one bin more. Bins are numbered
    through all the columns. The last four attributes have a row for each tree.

    Attributes:
        columns: The columns that any tree splits on.
        cuts: For each of those, the sorted thresholds of its splits.
        bins: For each split, the first bin that goes right.
        keeps: For each split, a bit for each leaf that a row can still reach if it goes right.
        blanks_right: For each split, whether a blank goes right.
        values: For each leaf, from left to right.
    """

    columns: np.ndarray
    cuts: tuple[np.ndarray, ...]
    bins: np.ndarray
    keeps: np.ndarray
    blanks_right: np.ndarray
    values: np.ndarray

    def predict(self, x: np.ndarray) -> np.ndarray:
        bins, out = self._bins(x), np.zeros(len(x))
        for table, values in self._tables:
            before_first_leaf = np.arange(0, values.size, values.shape[1]) - 1
            for rows in blocks(len(x), 1 + WORKING_BYTES // (TABLE_ROW_BYTES * len(bins))):
                reachable = np.bitwise_and.reduce(table.take(bins[:, rows], axis=0))
                leaf = np.bitwise_count(reachable ^ (reachable - 1))  # The lowest set bit, from 1.
                out[rows] += values.take(before_first_leaf + leaf).sum(axis=1)
        return out

    def _bins(self, x: np.ndarray) -> np.ndarray:
        """Return the row of a table for each lookup and each row of `x`."""
        others, flags, flag_cuts, first_rows = self._layout
        values, bins = x.T[self.columns], np.empty((len(first_rows), len(x)), np.intp)
        for lookup, place in enumerate(others):
            bins[lookup] = self.cuts[place].searchsorted(values[place])
        blanks = np.isnan(values).view(np.uint8)
        bins[: len(others)] += blanks[others]
        digits = (values[flags] > flag_cuts) + 2 * blanks[flags]
        bins[len(others) :] = (digits * _PLACE_VALUES).sum(axis=1, dtype=np.uint8)
        bins += first_rows
        return bins

    @cached_property
    def _layout(self) -> tuple[np.ndarray, ...]:
        """The columns that are no flags, the flags in groups, their cuts, and each lookup's start.

        The last group is filled up with flags of the first, which rule out no leaf again.
        """
        counts = np.array([len(cuts) for cuts in self.cuts])
        others, flags = np.flatnonzero(counts > 1), np.flatnonzero(counts == 1)
        flags = np.resize(flags, (-(-len(flags) // FLAGS_AT_ONCE), FLAGS_AT_ONCE))
        cuts = np.array([cuts[0] for cuts in self.cuts])[flags, None]
        sizes = lookup_sizes(self.cuts)
        return others, flags, cuts, (np.cumsum(sizes) - sizes)[:, None]

    @cached_property
    def _tables(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each batch of trees, a table of reachable leaves by bin and tree, and their values.

        A split's mask is entered at the first bin that goes right, and carried on from there
        through the column's higher bins.
        """
        starts, tables = np.cumsum([0, *(len(cuts) + 2 for cuts in self.cuts)]), []
        others, flags, *_ = self._layout
        for trees in blocks(len(self.bins), TABLE_ROW_BYTES // self.keeps.itemsize):
            bins, keeps, right = self.bins[trees], self.keeps[trees], self.blanks_right[trees]
            table = ~np.zeros((starts[-1], len(bins)), keeps.dtype)
            tree = np.indices(bins.shape)[0]
            np.bitwise_and.at(table, (bins, tree), keeps)
            blank = starts[np.searchsorted(starts, bins, "right")] - 1
            np.bitwise_and.at(table, (blank[right], tree[right]), keeps[right])
            by_column = np.split(table, starts[1:-1])
            for column in by_column:
                np.bitwise_and.accumulate(column[:-1], out=column[:-1])
            by_group = np.bitwise_and.reduce(table[starts[flags, None] + _COMBINATIONS], axis=1)
            table = np.vstack([*(by_column[place] for place in others), *by_group])
            tables.append((table, self.values[trees].astype(float)))
        return tables


def lookup_sizes(cuts: Sequence[np.ndarray]) -> list[int]:
    """Return the rows that each lookup has in a table: the columns' own, and then the flags'."""
    own = [len(each) + 2 for each in cuts if len(each) > 1]
    return own + [_COMBINATIONS.shape[1]] * -(-(len(cuts) - len(own)) // FLAGS_AT_ONCE)
