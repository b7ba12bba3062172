"""What the stages up to train have left on disk, loaded for those that come after."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fitgate import project
from fitgate.files import fingerprint, read_document
from fitgate.judging.scores import Scores
from fitgate.runtime.errors import FitgateError
from fitgate.tables.cleaning import DataReport
from fitgate.training import cache
from fitgate.training.splits import Split


@dataclass(frozen=True)
class Results:
    data: DataReport
    index: cache.Index
    split: Split

    @classmethod
    def read(cls) -> "Results":
        index = read_document(cache.Index, cache.INDEX)
        results = cls(
            read_document(DataReport, project.DATA_REPORT), index, Split.read(project.SPLIT)
        )
        if not all(map(cache.is_whole, results.fits.values())):
            raise FitgateError(f"{project.CANDIDATES} is incomplete. Run `dvc repro`.")
        return results

    @property
    def fits(self) -> dict[str, str]:
        """The fingerprint of each candidate that could be fitted."""
        return {name: c.fit for name, c in self.index.candidates.items() if c.error is None}

    @property
    def failures(self) -> dict[str, str]:
        return {name: c.error for name, c in self.index.candidates.items() if c.error}

    @property
    def fingerprint(self) -> str:
        return fingerprint(sorted(self.fits.items()), self.data.fingerprint, self.split.folds)

    @cached_property
    def scores(self) -> Scores:
        scores = read_document(Scores, project.SCORES)
        if scores.of != self.fingerprint:
            raise FitgateError(f"{project.SCORES} is from an earlier run. Run `dvc repro`.")
        return scores

    @cached_property
    def target(self) -> pd.Series:
        return self.column(self.data.target)

    def column(self, name: str) -> pd.Series:
        """One column of the cleaned rows, indexed by line in the source file."""
        return pd.read_parquet(project.ROWS, columns=[name])[name]

    @cached_property
    def held_out_rows(self) -> np.ndarray:
        """Each row that has a prediction from a fit that did not see it: folds, then test."""
        rows, folds = self.split.scored()
        return np.concatenate([rows[folds < self.split.per_repeat], self.split.test])

    def held_out(self, name: str) -> tuple[pd.Series, np.ndarray]:
        """The actual and the predicted values of those rows."""
        rows, stored = self.held_out_rows, cache.read_predictions(self.fits[name])
        predicted = np.concatenate([stored.cv[: len(rows) - len(stored.test)], stored.test])
        return self.target.iloc[rows], predicted
