"""All that a fit may see, and the steps of training that a forecast does in its own way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from fitgate.config import Candidate, Cost, Loss
from fitgate.files import fingerprint
from fitgate.learners.built_in import fit_model
from fitgate.learners.spread import fit_spread
from fitgate.runtime.features import Function
from fitgate.runtime.learners.exposure import Rate, error_scales
from fitgate.runtime.learners.learner import Clipped
from fitgate.runtime.learners.sample import Sample
from fitgate.runtime.learners.series import QuantileOffset
from fitgate.runtime.row_spread import Spread
from fitgate.runtime.series.spread import SeriesSpread
from fitgate.runtime.target_kind import QUANTITY, TargetKind
from fitgate.training.fit_cache import Predictions, Spreads
from fitgate.training.losses import aims_at_median
from fitgate.training.splits import Split
from fitgate.training.stopping import hold_out
from fitgate.training.subject_folds import SubjectFolds

SPREAD_NEEDS_ROWS = 1500  # With fewer, every row is needed to calibrate the interval.
SPREAD_CELLS = 2_000_000  # Bounds the time that the model of the spread takes.


@dataclass(frozen=True, kw_only=True)
class Problem:
    """Features, folds and targets. Where the split has a test, its targets are blanked out."""

    columns: pd.DataFrame  # The typed features.
    function: Function | None  # The user's feature function.
    x: pd.DataFrame  # What that makes of them.
    y: np.ndarray
    weights: np.ndarray | None
    split: Split
    seed: int
    cost: Cost
    monotonic: dict[str, int]  # By column: 1 for increasing, -1 for decreasing.
    floor: float | None  # No prediction is below this.
    inputs: list[list[str]]  # For each of the table's features, the columns that come from it.
    given: pd.DataFrame  # The predictions of the baselines that need no fit.
    checked: np.ndarray  # The rows that the fit on all rows predicts, though it has seen them.
    target_kind: TargetKind = QUANTITY
    exposure: str | None = None  # The column of `x` that the target is in proportion to.
    subjects: SubjectFolds = field(default_factory=SubjectFolds.none)

    has_series: ClassVar[bool] = False  # Whether models of one series at a time can be fitted.

    def fingerprint(self) -> str:
        """Return a hash of everything here that could change a fit, but for the cells of `x`."""
        arrays = (self.y, self.weights, self.split.groups, self.split.folds)
        kinds = self.x.dtypes.astype(str).to_dict()
        settings = (self.split.forward, self.seed, self.monotonic, self.floor)
        roles = (self.target_kind.name, self.exposure, self.subjects.folds)
        return fingerprint(*arrays, kinds, *settings, *roles, self.split.max_rows)

    def sample_weight(self, loss: Loss) -> np.ndarray:
        """Return what each row's error counts for when a search or a blend minimises this loss."""
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def sample(self, rows: np.ndarray) -> Sample:
        """Return these rows as a learner takes them."""
        groups, stop = hold_out(self.split, rows, self.y[rows], self.seed)
        weights = None if self.weights is None else self.weights[rows] / self.weights[rows].mean()
        is_whole = np.array_equal(rows, np.arange(len(self.x)))  # Then no cell need be copied.
        x = self.x.copy(deep=False) if is_whole else self.x.iloc[rows]
        return Sample(x, self.y[rows], weights, groups, self.split.forward, stop)

    def fit(
        self, model: Any, params: Mapping[str, Any], transform: str | None, sample: Sample
    ) -> Any:
        """Return a learner that is fitted to the sample, and predicts from rows of `x`."""
        if self.exposure:  # As in Poisson regression: a rate, which each row tells by its exposure.
            exposures = sample.x[self.exposure].to_numpy()
            weights = sample.sample_weight * exposures
            x, rates = sample.x.drop(columns=self.exposure), sample.y / exposures
            sample = replace(sample, x=x, y=rates, weights=weights / weights.mean())
        learner = fit_model(
            model,
            params,
            transform,
            sample,
            seed=self.seed,
            monotonic=self.monotonic,
            quantile=self.cost.quantile,
        )
        predicts_mean = not (self.has_series or aims_at_median(model, params))
        if limits := self.target_kind.prediction_limits(sample.y, sample.mean, predicts_mean):
            learner = replace(learner, model=Clipped(learner.model, *limits))
        return Rate(learner, self.exposure) if self.exposure else learner

    def to_time(self, learner: Any, rows: np.ndarray) -> tuple[Any, np.ndarray]:
        """Return the learner and the rows by which to measure speed, given the usual ones."""
        return learner, rows

    def first_blend_weights(self, members: Sequence[Candidate], loss: Loss) -> np.ndarray:
        """Return a blend's weights for the first fold in time, which has no errors before it."""
        return np.full(len(members), 1 / len(members))

    def blend_members(self, rows: np.ndarray, predicted: np.ndarray, loss: Loss) -> np.ndarray:
        """Return whether a blend may use each member, given their predictions of these rows."""
        return np.ones(len(predicted), bool)

    def blend_shrinkage(self, rows: np.ndarray) -> float:
        """Return the pull towards equal weights in a blend that is learnt from these rows."""
        return 0.0

    def blend_offset(
        self, rows: np.ndarray, predicted: np.ndarray, loss: Loss
    ) -> QuantileOffset | None:
        """Return what a blend should add to its mean, given that mean for these rows."""
        return None

    def spread(
        self, predictions: Predictions, is_baseline: bool
    ) -> tuple[Spread | SeriesSpread | None, Spreads]:
        """Return a model of the size of a candidate's errors, if any, and each row's spread.

        It learns from the odd folds of the first repeat, which leaves the even ones to calibrate
        on.
        """
        rows, folds = self.split.scored()
        first_repeat = folds < self.split.per_repeat
        scales = error_scales(self.x, self.exposure)
        plain = Spreads(np.where(first_repeat, scales[rows], np.nan), scales[self.split.test])
        is_small = first_repeat.sum() < SPREAD_NEEDS_ROWS
        if is_small or is_baseline or not self.target_kind.has_intervals:
            return None, plain
        most = int(np.clip(SPREAD_CELLS // self.x.shape[1], 1000, 10_000))
        odd = _thinned(np.flatnonzero(first_repeat & (folds % 2 == 1)), most)
        even = _thinned(np.flatnonzero(first_repeat & (folds % 2 == 0)), 2 * most)
        errors = (self.y[rows[odd]] - predictions.cv[odd]) / plain.cv[odd]
        model = fit_spread(self.sample(rows[odd]), predictions.cv[odd], errors)
        if model is None:
            return None, plain
        cv = np.full(len(rows), np.nan)
        cv[even] = model.predict(self.x.iloc[rows[even]], predictions.cv[even])
        test = model.predict(self.x.iloc[self.split.test], predictions.test)
        return model, Spreads(cv * plain.cv, test * plain.test)


def _thinned(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[:: 1 + len(rows) // most]
