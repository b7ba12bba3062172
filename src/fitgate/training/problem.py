"""All that a fit may see, and the ways to fit, blend and measure the spread of errors on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from fitgate.config import Cost, Loss
from fitgate.files import fingerprint
from fitgate.learners.built_in import fit_model
from fitgate.runtime import intervals
from fitgate.runtime.cells.schema import hash_rows
from fitgate.runtime.features import Function
from fitgate.runtime.learners.sample import Sample
from fitgate.runtime.learners.series import QuantileOffset
from fitgate.training.blending import blend
from fitgate.training.fit_cache import Predictions, Spreads
from fitgate.training.splits import Split

STOPPING_FOLDS = 10  # One of them is set aside to find how long to train.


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
    checked: np.ndarray | None = None  # Where there is no test: the rows to predict all the same.

    has_series: ClassVar[bool] = False  # Whether models of one series at a time can be fitted.

    def fingerprint(self) -> str:
        """Return a hash of everything here that could change a fit."""
        arrays = (hash_rows(self.x), self.y, self.weights, self.split.groups, self.split.folds)
        kinds = self.x.dtypes.astype(str).to_dict()
        return fingerprint(
            *arrays, kinds, self.split.forward, self.seed, self.monotonic, self.floor
        )

    def emphasis(self, loss: Loss) -> np.ndarray | None:
        """Return what each row's error counts for under this loss; None if all count the same."""
        return self.weights

    def sample(self, rows: np.ndarray) -> Sample:
        """Return these rows as a learner takes them."""
        inner = self.split.within(rows, STOPPING_FOLDS, self.seed)
        weights = None if self.weights is None else self.weights[rows] / self.weights[rows].mean()
        stop = inner.folds[0] == inner.per_repeat
        return Sample(self.x.iloc[rows], self.y[rows], weights, inner.groups, inner.forward, stop)

    def fit(
        self, model: Any, params: Mapping[str, Any], transform: str | None, rows: np.ndarray
    ) -> Any:
        """Return a learner that is fitted to these rows, and predicts from rows of `x`."""
        return self.fit_sample(model, params, transform, self.sample(rows))

    def fit_sample(
        self, model: Any, params: Mapping[str, Any], transform: str | None, sample: Sample
    ) -> Any:
        return fit_model(
            model,
            params,
            transform,
            sample,
            seed=self.seed,
            monotonic=self.monotonic,
            quantile=self.cost.quantile,
        )

    def blend(
        self, members: Sequence[Predictions], loss: Loss
    ) -> tuple[np.ndarray, QuantileOffset | None, Predictions]:
        """Return the members' weights, anything to add to their mean, and the predictions."""
        weights, predictions = blend(self.y, self.weights, self.split, self.cost, members, loss)
        return weights, None, predictions

    def spread(
        self, predictions: Predictions, is_baseline: bool
    ) -> tuple[intervals.Spread | intervals.Widening | None, Spreads]:
        """Fit a model of the errors' size on every other fold, and apply it to the rest."""
        rows, folds = self.split.scored()
        first = folds < self.split.per_repeat
        spreads = Spreads(np.where(first, 1.0, np.nan), np.ones(len(predictions.test)))
        if first.sum() < intervals.SPREAD_NEEDS_ROWS or is_baseline:
            return None, spreads
        learning, calibrating = (np.flatnonzero(first & (folds % 2 == odd)) for odd in (1, 0))
        most = min(intervals.SPREAD_MOST_ROWS, max(1000, 2_000_000 // self.x.shape[1]))
        learning = learning[:: 1 + len(learning) // most]
        calibrating = calibrating[:: 1 + len(calibrating) // (2 * most)]
        spread = intervals.Spread.fit(self.sample(rows[learning]), predictions.cv[learning])
        if spread:
            spreads.cv[:] = np.nan
            x = self.x.iloc[rows[calibrating]]
            spreads.cv[calibrating] = spread.predict(x, predictions.cv[calibrating])
            spreads.test[:] = spread.predict(self.x.iloc[self.split.test], predictions.test)
        return spread, spreads
