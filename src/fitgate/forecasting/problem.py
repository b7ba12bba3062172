"""Fitting, blending and intervals where the rows are forecasts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from fitgate.config import Candidate, Loss
from fitgate.files import fingerprint
from fitgate.forecasting.combining import effective_size, fit_combination
from fitgate.learners.chronos import CHRONOS, make_chronos, refuse_too_much
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.learners.chronos import Chronos
from fitgate.runtime.learners.sample import Sample
from fitgate.runtime.learners.series import COMBINATIONS, Global, Local, QuantileOffset
from fitgate.runtime.series.base_forecast import scaled
from fitgate.runtime.series.batch import window_length
from fitgate.runtime.series.features import (
    BASE,
    ORIGIN,
    PAST,
    SCALE,
    SERIES,
    STEP,
    combination_columns,
    learner_columns,
)
from fitgate.runtime.series.panel import Panel
from fitgate.runtime.series.smoothing import divide
from fitgate.runtime.series.spread import SeriesSpread, step_power
from fitgate.training.candidates import aims_at_quantile, is_local
from fitgate.training.fit_cache import Predictions, Spreads
from fitgate.training.losses import aims_at_median
from fitgate.training.problem import Problem

# The weights of training rows.
OLDEST_PERIOD_WEIGHT = 0.25  # Where the newest period's is 1.
MIN_RELATIVE_WEIGHT = 0.05  # No row is left out altogether.
CONSTANT_SERIES_WEIGHT = 1e-9  # It has no MASE, but weights must not sum to zero.

# Blends.
BLEND_PRIOR_DEVIATION = 0.3  # The prior standard deviation of a weight about its equal share.
MAX_EXCESS_BIAS = 0.15  # As a share of the total, beyond the bias of the least biased member.

# The blocks of time that are dealt in turn to two folds, so that each spans the whole history.
CALIBRATION_BLOCKS = 6


@dataclass(frozen=True, kw_only=True)
class ForecastProblem(Problem):
    """A problem in which targets, offsets and intervals are measured in each series' scale."""

    panel: Panel
    mase_scales: np.ndarray
    table: str  # Its fingerprint. A forecast ships with its history, which is part of the fit.

    has_series: ClassVar[bool] = True

    def fingerprint(self) -> str:
        return fingerprint(super().fingerprint(), self.table)

    def sample_weight(self, loss: Loss) -> np.ndarray:
        scales = self.mase_scales
        if loss != "mase" or np.isnan(scales).all():
            return super().sample_weight(loss)
        return np.where(scales > 0, np.nanmedian(scales) / scales, CONSTANT_SERIES_WEIGHT)

    def fit(
        self, model: Any, params: Mapping[str, Any], transform: str | None, sample: Sample
    ) -> Any:
        """Fit a model to the scaled errors of the base forecast, unless it reads raw history.

        A linear combination is far ahead of the base forecast, and hard for trees to learn. So it
        is always fitted first, and any other model is fitted to its residuals.
        """
        if transform:
            raise FitgateError("a forecast scales each series itself. Remove target_transform.")
        spec = self.panel.spec
        if is_local(model):
            return Local(model, spec.seasonal_period, window_length(spec), spec.week > 0)
        if model == CHRONOS:
            refuse_too_much(self._forecast_lengths(params["context"]), len(spec.known))
            return make_chronos(params, len(spec.known))
        x = sample.x
        y = scaled(sample.y - x[BASE].to_numpy(), x[SCALE].to_numpy())
        if isinstance(model, str):  # A user's own model may take no weights.
            sample = replace(sample, weights=_row_weights(x, sample.groups, self.panel))
        median = aims_at_median(model, params)
        forecasts = replace(sample, x=x[combination_columns(x, spec, median=median)], y=y)
        size = effective_size(_distinct_targets(x[SERIES].to_numpy(), sample.groups), spec)
        combination = fit_combination(forecasts, size, median=median)
        if model in COMBINATIONS:
            return Global(combination)
        residuals = replace(sample, x=learner_columns(x), y=y - combination.predict(x))
        fit = partial(super().fit, model, params, None)
        quantile = self.cost.quantile if aims_at_quantile(params.values()) else 0.5
        return Global(combination, fit(residuals), _conformal_shift(fit, residuals, quantile))

    def _forecast_lengths(self, context: int) -> np.ndarray:
        """Return the periods of history and horizon in each forecast that a backtest asks for."""
        spec, pairs = self.panel.spec, self.x[[SERIES, ORIGIN]]
        scored = pairs[self.x[PAST].notna()].drop_duplicates()
        probed = pairs.iloc[self.split.probe_rows(len(self.inputs))].drop_duplicates()
        series, origins = np.vstack([scored, *[probed] * len(spec.known)]).T
        first_values = (self.panel.counts > 0).argmax(axis=1)
        return np.asarray((origins + 1 - first_values[series]).clip(max=context) + spec.horizon)

    def to_time(self, learner: Any, rows: np.ndarray) -> tuple[Any, np.ndarray]:
        if isinstance(learner, Chronos):  # One forecast, made afresh, is long enough to time.
            last_forecast = self.split.scored()[0][-self.panel.spec.horizon :]
            return replace(learner, remembers=False), last_forecast
        return learner, rows

    def first_blend_weights(self, members: Sequence[Candidate], loss: Loss) -> np.ndarray:
        """Share the weight among the members that aim at what the loss asks for, if any do."""
        suits = [
            aims_at_quantile(member.params.values())
            if loss == "cost"
            else (loss in ("mae", "mase")) == aims_at_median(member.model, member.params)
            for member in members
        ]
        if not any(suits):
            return super().first_blend_weights(members, loss)
        return np.asarray(np.divide(suits, sum(suits)))

    def blend_members(self, rows: np.ndarray, predicted: np.ndarray, loss: Loss) -> np.ndarray:
        """A blend for the mean leaves out the members whose totals are biased.

        Intermittent demand has a median near zero, and squared errors are too noisy to rule it out.
        """
        if loss != "rmse":
            return super().blend_members(rows, predicted, loss)
        bias = np.abs((predicted - self.y[rows]).sum(axis=1))
        return np.asarray(bias <= bias.min() + MAX_EXCESS_BIAS * np.abs(self.y[rows]).sum())

    def blend_shrinkage(self, rows: np.ndarray) -> float:
        """Return the ridge penalty towards equal weights, which falls with the sample size.

        The errors of one forecast's steps are correlated, and so are those of one period's series.
        So n steps, or n series, count as sqrt(n) independent errors.
        """
        periods = self.split.groups[rows]
        values = _distinct_targets(self.x[SERIES].to_numpy()[rows], periods)
        independent = np.sqrt(values * len(np.unique(periods)) / self.panel.spec.horizon)
        return float(1 / (independent * BLEND_PRIOR_DEVIATION**2))

    def blend_offset(
        self, rows: np.ndarray, predicted: np.ndarray, loss: Loss
    ) -> QuantileOffset | None:
        """Under asymmetric costs, return the offset to the quantile that minimises them."""
        has_scale = self.x[SCALE].to_numpy()[rows] > 0
        if loss != "cost" or self.cost.quantile == 0.5 or not has_scale.any():
            return None
        x = self.x[[STEP, SCALE]].iloc[rows[has_scale]]
        errors = (self.y[rows] - predicted)[has_scale]
        power = step_power(x[STEP], errors, x[SCALE].to_numpy())
        normalised = errors / QuantileOffset(1, power).predict(x)
        return QuantileOffset(float(np.quantile(normalised, self.cost.quantile)), power)

    def spread(self, predictions: Predictions, is_baseline: bool) -> tuple[SeriesSpread, Spreads]:
        rows = self.split.scored()[0]
        x, season = self.x[[STEP, SCALE, PAST]], self.panel.spec.season
        model = SeriesSpread.fit(x.iloc[rows], self.y[rows] - predictions.cv, season)
        cv = model.predict(x.iloc[rows], predictions.cv)
        return model, Spreads(cv, model.predict(x.iloc[self.split.test], predictions.test))


def _row_weights(x: pd.DataFrame, periods: np.ndarray, panel: Panel) -> np.ndarray:
    """Return the weights of training rows, which rise linearly with time.

    They are also proportional to a row's scale over its series' mean scale, since a metric does
    not count an error for more because its series was calm at the time.
    """
    mean_scale = x.groupby(SERIES)[SCALE].transform("mean")
    weights = divide(x[SCALE].to_numpy(), mean_scale.to_numpy(), 1).clip(MIN_RELATIVE_WEIGHT)
    weights *= np.interp(periods, [periods.min(), periods.max()], [OLDEST_PERIOD_WEIGHT, 1])
    if panel.spec.frequency.is_within_a_day:
        # In a series' first weeks its profile is noisy, so those rows would teach distrust of it.
        counts = panel.counts[x[SERIES], x[ORIGIN]]
        enough = min(counts.max(), window_length(panel.spec) / 2)
        weights *= (counts / enough).clip(MIN_RELATIVE_WEIGHT, 1) ** 2
    return np.asarray(weights / weights.mean())


def _distinct_targets(series: np.ndarray, periods: np.ndarray) -> int:
    """Count the pairs of a series and a period. Many rows forecast the same one."""
    return len(pd.unique(series * (periods.max() + 1) + periods))


def _conformal_shift(fit: Callable[[Sample], Any], sample: Sample, quantile: float) -> float:
    """Return the conformal correction of a quantile model, by two-fold cross-validation.

    Each period is the target of many rows, so the model overfits and underestimates its errors.
    """
    periods = np.unique(sample.groups, return_inverse=True)[1]
    if quantile == 0.5 or periods.max() < CALIBRATION_BLOCKS:
        return 0.0
    blocks = periods * CALIBRATION_BLOCKS // (periods.max() + 1)
    errors = []
    for half in (0, 1):
        held_out = blocks % 2 == half
        learner = fit(sample.take(np.flatnonzero(~held_out)))
        errors.append(sample.y[held_out] - learner.predict(sample.x[held_out]))
    return float(np.quantile(np.concatenate(errors), quantile))
