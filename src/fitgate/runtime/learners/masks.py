"""Trees of up to 64 leaves, all evaluated at once with a bit for each leaf.

A split that sends a row to the right rules out the leaves on its left, and the row's leaf is the
leftmost one that no split rules out. So a table lookup for each column takes the place of a walk
down each tree, whose branches a processor cannot foresee (QuickScorer, Lucchese et al. 2015).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .learner import blocks

TABLE_ROW_BYTES = 512  # The masks of this many bytes' worth of trees are looked up together.
WORKING_BYTES = 1_000_000  # About what stays in the processor's cache.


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
        """Return the bin of each value, with a row for each of `columns`."""
        values, (first_cuts, with_more) = x.T[self.columns], self._cuts
        bins = (~(values <= first_cuts)).astype(np.intp)  # Enough for one cut, as of a flag.
        for place, cuts in with_more:
            bins[place] = cuts.searchsorted(values[place])
        bins += np.isnan(values)
        bins += self._starts[:-1, None]
        return np.asarray(bins)

    @cached_property
    def _cuts(self) -> tuple[np.ndarray, list[tuple[int, np.ndarray]]]:
        """Each column's first cut, and the place and the cuts of each that has more."""
        with_more = [(place, cuts) for place, cuts in enumerate(self.cuts) if len(cuts) > 1]
        return np.array([cuts[:1] for cuts in self.cuts]), with_more

    @cached_property
    def _starts(self) -> np.ndarray:
        """The number of each column's first bin and, last, the number of bins."""
        return np.cumsum([0, *(len(cuts) + 2 for cuts in self.cuts)])

    @cached_property
    def _tables(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each batch of trees, a table of reachable leaves by bin and tree, and their values.

        A split's mask is entered at the first bin that goes right, and carried on from there
        through the column's higher bins.
        """
        starts, tables = self._starts, []
        for trees in blocks(len(self.bins), TABLE_ROW_BYTES // self.keeps.itemsize):
            bins, keeps, right = self.bins[trees], self.keeps[trees], self.blanks_right[trees]
            table = ~np.zeros((starts[-1], len(bins)), keeps.dtype)
            tree = np.indices(bins.shape)[0]
            np.bitwise_and.at(table, (bins, tree), keeps)
            blank = starts[np.searchsorted(starts, bins, "right")] - 1
            np.bitwise_and.at(table, (blank[right], tree[right]), keeps[right])
            for column in np.split(table, starts[1:-1]):
                np.bitwise_and.accumulate(column[:-1], out=column[:-1])
            tables.append((table, self.values[trees].astype(float)))
        return tables
