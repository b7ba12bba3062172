"""The folds of a rolling-origin evaluation, which origins.py lays out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitgate.training.splits import TRAIN_SCORE_ROWS, Split, sample_rows

SAMPLE_RUN_ROWS = 25  # Rows are sampled in runs, since a local model is fitted for each origin.


@dataclass(frozen=True)
class RollingSplit(Split):
    """A split in which a row is either scored or learnt from. `groups` is its target's period."""

    # The first fit that may learn from a row: a fold's, from 1; then the tested fit; then the fit
    # on all rows. A scored row has a number beyond those.
    first_fit: np.ndarray

    @cached_property
    def train(self) -> np.ndarray:
        return np.flatnonzero(self.first_fit <= self.per_repeat + 1)

    def fold(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        own = number + 1
        return np.flatnonzero(self.first_fit <= own), np.flatnonzero(self.folds[0] == own)

    def with_test(self, seed: int) -> "RollingSplit":
        return RollingSplit(self.groups, self.folds.clip(min=0), True, self.first_fit - 1)

    def train_score_rows(self) -> np.ndarray:
        """Return some of the folds' scored rows, since only those carry their past."""
        rows = self.scored()[0]
        runs = np.arange(len(rows)) // SAMPLE_RUN_ROWS
        sampled = sample_rows(np.unique(runs), TRAIN_SCORE_ROWS // SAMPLE_RUN_ROWS)
        return np.asarray(rows[np.isin(runs, sampled)])

    def checked_rows(self) -> np.ndarray:
        return np.empty(0, int)  # No row is both learnt from and scored.

    @cached_property
    def blend_folds(self) -> np.ndarray:
        return self.scored()[1]

    def blend_from(self, fold: int) -> np.ndarray:
        """Go by time and not by fold, since a fold's forecasts may pass the next one's origin."""
        last_learnt = self.groups[self.fold(fold)[0]].max()
        return np.asarray(self.groups[self.scored()[0]] <= last_learnt)
