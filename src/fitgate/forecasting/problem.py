"""Fitting, blending and intervals where the rows are forecasts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from fitgate.config import Candidate, Loss
from fitgate.files import fingerprint
from fitgate.forecasting.combining import fit_combination
from fitgate.learners.chronos import CHRONOS, make_chronos, refuse_too_much
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.learners.chronos import Chronos
from fitgate.runtime.learners.sample import Sample
from fitgate.runtime.learners.series import COMBINATIONS, Local, QuantileOffset, Relative
from fitgate.runtime.series.panel import Panel
from fitgate.runtime.series.rows import (
    BASE,
    ORIGIN,
    PAST,
    SCALE,
    SERIES,
    STEP,
    distance_columns,
    learner_columns,
)
from fitgate.runtime.series.smoothing import LEAST_FACTOR, divide
from fitgate.runtime.series.spread import SeriesSpread, step_power
from fitgate.runtime.series.window import in_scales, window_length
from fitgate.training.candidates import aims_at_quantile, is_local
from fitgate.training.fit_cache import Predictions, Spreads
from fitgate.training.losses import aims_at_median
from fitgate.training.problem import Problem
from fitgate.training.subsets import probe_rows

STRETCHES = 6  # Of time, dealt to two halves in turn, so that each half spans the whole history.
WEIGHT_DEVIATION = 0.3  # How far a blend's weight is expected to lie from an equal share.
OLDEST_WEIGHT = 0.25  # Of the oldest period's rows, beside 1 for the newest one's.
MOST_BIAS = 0.15  # As a share of the total, beyond the bias of the least biased member.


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
        return np.where(scales > 0, np.nanmedian(scales) / scales, 1e-9)

    def fit(
        self, model: Any, params: Mapping[str, Any], transform: str | None, sample: Sample
    ) -> Any:
        """Fit a model of each target's distance from the base forecast, in its series' scale."""
        if transform:
            raise FitgateError("a forecast scales each series itself. Remove target_transform.")
        spec = self.panel.spec
        if is_local(model):
            return Local(model, spec.week or spec.season, window_length(spec), spec.week > 0)
        if model == CHRONOS:
            known = len(self.panel.spec.known)
            refuse_too_much(self._forecast_lengths(params["context"]), known)
            return make_chronos(params, known)
        x = sample.x
        y = in_scales(sample.y - x[BASE].to_numpy(), x[SCALE].to_numpy())
        values: float = _distinct_targets(x[SERIES].to_numpy(), sample.groups)
        values /= max(spec.frequency.per_day, 1) ** 0.5  # The hours of a day move together.
        if isinstance(model, str):  # A user's own model may take no weights.
            sample = replace(sample, weights=_row_weights(x, sample.groups, self.panel))
        median = aims_at_median(model, params)
        distances = replace(sample, x=x[distance_columns(x, spec, median=median)], y=y)
        start = fit_combination(distances, values, median=median)
        if model in COMBINATIONS:
            return Relative(start, 0.0)
        # A combination is far ahead of the base, and hard for trees to learn, so they correct it.
        sample = replace(sample, x=learner_columns(x), y=y - start.predict(x))
        fit = partial(super().fit, model, params, None)
        quantile = self.cost.quantile if aims_at_quantile(params.values()) else 0.5
        return Relative(fit(sample), _quantile_shift(fit, sample, quantile), start)

    def _forecast_lengths(self, context: int) -> np.ndarray:
        """Return the periods of history and horizon in each forecast that a backtest asks for."""
        spec, pairs = self.panel.spec, self.x[[SERIES, ORIGIN]]
        scored = pairs[self.x[PAST].notna()].drop_duplicates()
        probed = pairs.iloc[probe_rows(self.split, len(self.inputs))].drop_duplicates()
        series, origins = np.vstack([scored, *[probed] * len(spec.known)]).T
        first_values = (self.panel.seen > 0).argmax(axis=1)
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
        return (
            np.array(suits) / sum(suits)
            if any(suits)
            else super().first_blend_weights(members, loss)
        )

    def blend_members(self, rows: np.ndarray, predicted: np.ndarray, loss: Loss) -> np.ndarray:
        """A blend for the mean leaves out the members whose totals are biased.

        On sparse demand a median is near zero, and squared errors are too noisy to rule it out.
        """
        if loss != "rmse":
            return super().blend_members(rows, predicted, loss)
        bias = np.abs((predicted - self.y[rows]).sum(axis=1))
        return np.asarray(bias <= bias.min() + MOST_BIAS * np.abs(self.y[rows]).sum())

    def blend_shrinkage(self, rows: np.ndarray) -> float:
        """Return a prior's pull, which weakens with the number of independent errors.

        The steps of one forecast move together, and so do the series of one period. Each counts
        for the root of its number.
        """
        periods = self.split.groups[rows]
        values = _distinct_targets(self.x[SERIES].to_numpy()[rows], periods)
        independent = np.sqrt(values * len(np.unique(periods)) / self.panel.spec.horizon)
        return float(1 / (independent * WEIGHT_DEVIATION**2))

    def blend_offset(
        self, rows: np.ndarray, predicted: np.ndarray, loss: Loss
    ) -> QuantileOffset | None:
        """Under uneven prices, return the multiple of the spread that reaches their quantile."""
        has_scale = self.x[SCALE].to_numpy()[rows] > 0
        if loss != "cost" or self.cost.quantile == 0.5 or not has_scale.any():
            return None
        x = self.x[[STEP, SCALE]].iloc[rows[has_scale]]
        errors = (self.y[rows] - predicted)[has_scale]
        power = step_power(x[STEP], errors, x[SCALE].to_numpy())
        in_spreads = errors / QuantileOffset(1, power).predict(x)
        return QuantileOffset(float(np.quantile(in_spreads, self.cost.quantile)), power)

    def spread(self, predictions: Predictions, is_baseline: bool) -> tuple[SeriesSpread, Spreads]:
        rows = self.split.scored()[0]
        x, season = self.x[[STEP, SCALE, PAST]], self.panel.spec.season
        model = SeriesSpread.fit(x.iloc[rows], self.y[rows] - predictions.cv, season)
        cv = model.predict(x.iloc[rows], predictions.cv)
        return model, Spreads(cv, model.predict(x.iloc[self.split.test], predictions.test))


def _row_weights(x: pd.DataFrame, periods: np.ndarray, panel: Panel) -> np.ndarray:
    """Return weights that favour newer periods, and undo the drift of each series' scale.

    A score counts an error the same whether or not its series was calm at the time.
    """
    usual_scale = x.groupby(SERIES)[SCALE].transform("mean")
    weights = divide(x[SCALE].to_numpy(), usual_scale.to_numpy(), 1).clip(LEAST_FACTOR)
    weights *= np.interp(periods, [periods.min(), periods.max()], [OLDEST_WEIGHT, 1])
    if panel.spec.frequency.is_within_a_day:
        # A row from the first weeks teaches distrust of a profile, which is wrong once it has more.
        seen = panel.seen[x[SERIES], x[ORIGIN]]
        enough = min(seen.max(), window_length(panel.spec) / 2)
        weights *= ((seen / enough) ** 2).clip(LEAST_FACTOR**2, 1)
    return np.asarray(weights / weights.mean())


def _distinct_targets(series: np.ndarray, periods: np.ndarray) -> int:
    """Count the pairs of a series and a period. Many rows forecast the same one."""
    return len(pd.unique(series * (periods.max() + 1) + periods))


def _quantile_shift(fit: Callable[[Sample], Any], sample: Sample, quantile: float) -> float:
    """Return how far a quantile model stops short of its quantile, by two-fold cross-validation.

    Each period is the target of many rows, so a model takes its errors for smaller than they will
    be. Periods that it has not seen say by how much.
    """
    periods = np.unique(sample.groups, return_inverse=True)[1]
    if quantile == 0.5 or periods.max() < STRETCHES:
        return 0.0
    stretches = periods * STRETCHES // (periods.max() + 1)
    errors = []
    for half in (0, 1):
        held_out = stretches % 2 == half
        learner = fit(sample.take(np.flatnonzero(~held_out)))
        errors.append(sample.y[held_out] - learner.predict(sample.x[held_out]))
    return float(np.quantile(np.concatenate(errors), quantile))
