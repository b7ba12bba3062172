"""Folds that hold whole subjects out, to measure the error on a subject that is new to a model."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.training.splits import Split

FOLDS = 5  # A fit has four fifths of the subjects. With fewer it would overstate the error.


@dataclass(frozen=True)
class SubjectFolds:
    """Grouped cross-validation of the training rows. Without a subject, it has no folds.

    Attributes:
        folds: The fold of each row's subject, or -1 for one that is never held out.
        may_learn: The rows that a fit may learn from, unless their subject is held out.
        may_score: The rows that are scored when their subject is held out.
    """

    folds: np.ndarray
    may_learn: np.ndarray
    may_score: np.ndarray

    @classmethod
    def none(cls) -> "SubjectFolds":
        return cls(*np.empty((3, 0), int))

    @classmethod
    def of(cls, subjects: pd.Series, split: Split, seed: int) -> "SubjectFolds":
        """Deal the subjects into folds. In time, earlier rows predict the later half."""
        may_learn = may_score = split.train
        if split.forward:
            is_later = split.folds[0][split.train] > split.per_repeat // 2
            may_learn, may_score = split.train[~is_later], split.train[is_later]
        codes = subjects.cat.codes.to_numpy()
        scored, learnt = np.setdiff1d(codes[may_score], -1), np.unique(codes[may_learn])
        if len(learnt) <= math.ceil(len(scored) / FOLDS):  # A fold could leave none to learn from.
            return cls.none()
        by_code = np.full(len(subjects.cat.categories) + 1, -1, np.int8)  # The last is for blanks.
        by_code[np.random.default_rng(seed).permutation(scored)] = np.arange(len(scored)) % FOLDS
        return cls(by_code[codes], may_learn, may_score)

    def __len__(self) -> int:
        return int(self.folds.max(initial=-1)) + 1

    def fold(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that a fold fits on, and those that it scores."""
        is_held_out = self.folds == number
        learnt, scored = self.may_learn, self.may_score
        return learnt[~is_held_out[learnt]], scored[is_held_out[scored]]

    def scored(self) -> np.ndarray:
        """Return the row of each prediction, in their stored order."""
        return np.concatenate([np.empty(0, int), *(self.fold(n)[1] for n in range(len(self)))])
