"""Fitting, blending and intervals where the rows are forecasts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from fitgate.config import Loss
from fitgate.files import fingerprint
from fitgate.forecasting.blends import blend_forecasts
from fitgate.runtime.intervals import Widening
from fitgate.runtime.learners.sample import Sample
from fitgate.runtime.learners.series import Local, QuantileOffset, Relative
from fitgate.runtime.series.rows import CENTRE, STEP, UNIT, shown
from fitgate.runtime.series.window import FURTHEST, divide
from fitgate.training.candidates import aims_at_quantile, is_local
from fitgate.training.fit_cache import Predictions, Spreads
from fitgate.training.problem import Problem

STRETCHES = 6  # Of time, dealt to two halves in turn, so that each half spans the whole history.


@dataclass(frozen=True, kw_only=True)
class ForecastProblem(Problem):
    season: int
    scales: np.ndarray  # MASE's, for each row.
    table: str  # Its fingerprint. A forecast ships with its history, which is part of the fit.

    has_series: ClassVar[bool] = True

    def fingerprint(self) -> str:
        return fingerprint(super().fingerprint(), self.table)

    def emphasis(self, loss: Loss) -> np.ndarray | None:
        if loss != "mase" or np.isnan(self.scales).all():
            return self.weights
        return np.where(self.scales > 0, np.nanmedian(self.scales) / self.scales, 1e-9)

    def fit(
        self, model: Any, params: Mapping[str, Any], transform: str | None, rows: np.ndarray
    ) -> Any:
        if transform:
            raise ValueError("a forecast scales each series itself. Remove target_transform.")
        if is_local(model):
            return Local(model, self.season)
        quantile = self.cost.quantile if aims_at_quantile(params.values()) else 0.5
        fit = partial(self.fit_sample, model, params, None)
        return _fit_relative(fit, self.sample(rows), quantile)

    def blend(
        self, members: Sequence[Predictions], loss: Loss
    ) -> tuple[np.ndarray, QuantileOffset | None, Predictions]:
        return blend_forecasts(self, members, loss)

    def spread(self, predictions: Predictions, is_baseline: bool) -> tuple[Widening, Spreads]:
        rows, x = self.split.scored()[0], self.x[[STEP, UNIT]]
        widening = Widening.fit(x.iloc[rows], self.y[rows] - predictions.cv)
        cv = widening.predict(x.iloc[rows], predictions.cv)
        return widening, Spreads(cv, widening.predict(x.iloc[self.split.test], predictions.test))


def _fit_relative(fit: Callable[[Sample], Any], sample: Sample, quantile: float) -> Relative:
    """Fit a model of each target's distance from a first guess, in its series' usual errors."""
    x = sample.x
    y = divide(sample.y - x[CENTRE].to_numpy(), x[UNIT].to_numpy()).clip(-FURTHEST, FURTHEST)
    sample, shift = replace(sample, x=shown(x), y=y), 0.0
    # Each period is the target of many rows, so a model takes its errors for smaller than they
    # will be, and stops short of an outer quantile. Periods that it has not seen say by how much.
    periods = np.unique(sample.groups, return_inverse=True)[1]
    if quantile != 0.5 and periods.max() >= STRETCHES:
        half = periods * STRETCHES // (periods.max() + 1) % 2 == 0
        errors = [
            y[own] - fit(sample.take(np.flatnonzero(~own))).predict(sample.x[own])
            for own in (half, ~half)
        ]
        shift = float(np.quantile(np.concatenate(errors), quantile))
    return Relative(fit(sample), shift)
