"""A table ready for training: typed rows, their schema, and their split."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from fitgate.config import BASELINES, Splitting
from fitgate.runtime.card import Scope
from fitgate.runtime.cells.schema import Schema
from fitgate.runtime.intervals import Band
from fitgate.runtime.learners.exposure import error_scales
from fitgate.runtime.privacy import is_far
from fitgate.runtime.target_kind import TargetKind
from fitgate.tables.cleaning import DataReport
from fitgate.training.calibration import calibrate, calibrate_in_time, zero_band
from fitgate.training.fit_cache import Predictions, Spreads
from fitgate.training.splits import Split
from fitgate.training.subject_folds import SubjectFolds

if TYPE_CHECKING:
    from fitgate.training.problem import Problem


@dataclass(frozen=True)
class Dataset:
    """The rows that candidates learn from and are scored on.

    A forecast is a subclass whose rows are made from series. Training, evaluation and the gate ask
    a dataset for whatever differs between the two, and never which of them it is.
    """

    rows: pd.DataFrame  # Every column, features or not, indexed by line in the file.
    schema: Schema
    report: DataReport
    split: Split
    splitting: Splitting

    noun: ClassVar[str] = "row"  # What a message calls one of `rows`.
    # The built-in baselines that a winner need only tie with, and not beat.
    sound_baselines: ClassVar[tuple[str, ...]] = ()

    @property
    def table(self) -> pd.DataFrame:
        """The rows as the file has them."""
        return self.rows

    @property
    def features(self) -> pd.DataFrame:
        return self.rows[[column.name for column in self.schema.features]]

    @property
    def target(self) -> pd.Series:
        return self.rows[self.schema.target.name]

    @property
    def target_kind(self) -> TargetKind:
        return self.schema.target.target_kind

    @property
    def weights(self) -> np.ndarray | None:
        return self.rows[self.schema.weight.name].to_numpy() if self.schema.weight else None

    @property
    def time(self) -> str | None:
        """The column that orders the rows, if they are split by time."""
        return self.schema.key.name if self.schema.key and self.split.forward else None

    @cached_property
    def subject_folds(self) -> SubjectFolds:
        if not self.schema.subject:
            return SubjectFolds.none()
        return SubjectFolds.of(self.rows[self.schema.subject], self.split, self.splitting.seed)

    @property
    def scales(self) -> np.ndarray | None:
        """Each row's scale for MASE, where the dataset has its own; else `evaluate` decides."""
        return None

    @property
    def concurrent(self) -> Schema:
        """The schema with only the features that are given for the target's own moment."""
        return self.schema

    @property
    def segment_columns(self) -> list[str]:
        """The columns that errors can be grouped by."""
        return [name for name, kind in self.report.features.items() if kind != "text"]

    @property
    def row_labels(self) -> dict[str, str]:
        """The columns that a page may show to name a row, by their titles."""
        return {self.report.id: self.report.id} if self.report.id else {}

    def baselines(self) -> tuple[dict[str, str], dict[str, str]]:
        """Return the baselines by name: the models to fit, and the columns that hold the others."""
        constants = self.target_kind.baselines
        return {name: model for name, model in BASELINES.items() if model in constants}, {}

    def problem(self, **fields: Any) -> "Problem":
        """Return the problem of fitting to this kind of rows."""
        from fitgate.training.problem import Problem  # It imports every learner, which is slow.

        return Problem(**fields)

    def band(self, errors: pd.DataFrame, level: float) -> Band:
        """Return the band that a candidate's errors give, as `Dataset.errors` lists them."""
        if not self.target_kind.has_intervals:
            return zero_band(level)
        # The outermost quantiles would give a far row's error away.
        is_kept = ~is_far(((errors["actual"] - errors["predicted"]) / errors["spread"]).to_numpy())
        actual, predicted, spread, folds = (
            errors[name].to_numpy()[is_kept] for name in ("actual", "predicted", "spread", "fold")
        )
        if self.split.forward:
            return calibrate_in_time(actual, predicted, spread, level, folds)
        return calibrate(actual, predicted, spread, level)

    def new_subject_band(self, predictions: Predictions, level: float) -> Band | None:
        """Return the band that a candidate's errors on held-out subjects give, if it has any."""
        if not (self.subject_folds and self.target_kind.has_intervals):
            return None
        rows, predicted = self.subject_folds.scored(), predictions.new_subjects
        scales = error_scales(self.rows, self.schema.exposure)[rows]
        actual = self.target.to_numpy()[rows]
        is_kept = ~is_far((actual - predicted) / scales)
        return calibrate(actual[is_kept], predicted[is_kept], scales[is_kept], level)

    def errors(self, predictions: Predictions, spreads: Spreads, scope: Scope) -> pd.DataFrame:
        """Return the held-out predictions that a fit's band is made from, indexed by row.

        The tested fit has those of the folds, so that the test can judge its band. The fit on all
        rows has the test's as one more fold. A row that has no spread does not count.
        """
        rows, folds = self.split.scored()
        tested = self.split.test
        columns = {
            "predicted": np.append(predictions.cv, predictions.test),
            "spread": np.append(spreads.cv, spreads.test),
            "fold": np.append(folds, np.full(len(tested), len(self.split))),
        }
        errors = pd.DataFrame(columns, np.append(rows, tested))
        errors = errors.assign(actual=self.target.to_numpy()[errors.index])
        errors = errors if scope == "all_rows" else errors.iloc[: len(rows)]
        return errors[errors["spread"] > 0]

    def rows_learnt(self, scope: Scope) -> int:
        """Return how many of the table's rows a fit learns from."""
        return len(self.rows if scope == "all_rows" else self.split.learnt(self.split.train))

    def beside_target(self, name: str) -> np.ndarray:
        """Return a column's value in the table's row that holds each target."""
        return np.asarray(self.rows[name])

    def blocks(self, rows: np.ndarray) -> np.ndarray:
        """Return a block number for each of these rows, for a bootstrap to draw blocks whole."""
        return self.split.blocks(rows)
