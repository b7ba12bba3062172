"""The reference: summaries of a model's held-out errors, which new errors are compared with."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from pydantic import Field

from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.disclosure import recorded_errors
from fitgate.evaluation.metric import Actuals, Metric
from fitgate.evaluation.scores import to_publish
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.monitoring.agreement import Agreement
from fitgate.monitoring.degradation import ErrorRecord, Errors
from fitgate.monitoring.dependence import Dependence
from fitgate.monitoring.error_summary import ErrorSummary
from fitgate.monitoring.profile import hash_series, reference_rows
from fitgate.monitoring.summaries import SECONDS_A_DAY, as_numbers
from fitgate.monitoring.thresholds import MIN_TEST_ROWS
from fitgate.runtime.privacy import MIN_ROWS, inner_range
from fitgate.runtime.records import Document
from fitgate.runtime.series.features import ORIGIN, STEP

REFERENCE, ERRORS = "reference.json", "errors.npz"
LEVEL_DAYS = 400  # A year, and the month before it that a change in level is measured from.
UNKNOWN_MODAL_SHARE = 0.5  # Synthetic rows repeat no value, so assume that the true ones often did.


class Statistics(Document):
    """The contents of reference.json: what cannot be computed exactly from an ErrorSummary."""

    # Of a model of single rows:
    agreement: Agreement | None = Field(None, alias="misses")  # Formats 2 and 3 lack it.
    levels: dict[float, float] = {}  # The last year's mean absolute target, by time in seconds.
    scores: dict[str, float | None] = {}  # The held-out score by each metric.
    # Of a forecast's backtest:
    dependence: Dependence = Dependence()  # Of all the errors from one origin.
    within_series: Dependence = Dependence()  # Of one series' errors from one origin.
    origins: int = 1
    repeats: float = 1  # How often each true value was forecast, on average.
    by_step: dict[int, float] = {}  # The MAE up to each step ahead, divided by that of all steps.


@dataclass(frozen=True)
class Reference:
    """The errors that a model made on held-out rows before it shipped, as summaries."""

    statistics: Statistics
    summary: ErrorSummary

    @classmethod
    def of(cls, comparison: Comparison, name: str) -> "Reference":
        """Summarise the errors of the candidate `name` on the folds and the test rows."""
        dataset, (actual, predicted) = comparison.dataset, recorded_errors(comparison, name)
        rows = np.flatnonzero(~np.isnan(predicted))
        if isinstance(dataset, SeriesDataset):
            series = hash_series(dataset.rows.iloc[rows], dataset.spec.series)
            steps, origins = (dataset.rows[column].to_numpy(int)[rows] for column in (STEP, ORIGIN))
            return cls.of_forecasts(actual[rows], predicted[rows], series, steps, origins)
        rows = rows[reference_rows(dataset.split)[rows]]
        reference = cls.of_rows(actual[rows], predicted[rows], comparison.metrics.values())
        if not dataset.time:
            return reference
        return reference.with_levels(dataset.rows[dataset.time], dataset.target)

    @classmethod
    def of_rows(
        cls, actual: Actuals, predicted: np.ndarray, metrics: Iterable[Metric]
    ) -> "Reference":
        scores = {m.name: to_publish(m.name, m(actual, predicted)) for m in metrics}
        statistics = Statistics(agreement=Agreement.of(actual.values, predicted), scores=scores)
        return cls(statistics, ErrorSummary.of(actual, predicted))

    @classmethod
    def of_forecasts(
        cls,
        actual: Actuals,
        predicted: np.ndarray,
        series: np.ndarray,
        steps: np.ndarray,
        origins: np.ndarray,
    ) -> "Reference":
        """Summarise a backtest. Each array has a value for each forecast."""
        errors = np.abs(predicted - actual.values)
        # A shock to the small series shows only in scaled errors, so the larger correlation counts.
        scaled = errors if actual.scales is None else np.nan_to_num(errors / actual.scales)
        by_origin = (Dependence.in_groups(values, origins) for values in (errors, scaled))
        paths = pd.MultiIndex.from_arrays([series, origins]).factorize()[0]
        true_values = pd.MultiIndex.from_arrays([series, origins + steps]).nunique()
        up_to_step = pd.Series(errors).groupby(steps).agg(["sum", "size"]).cumsum()
        up_to_step = up_to_step[up_to_step["size"] >= MIN_TEST_ROWS]
        statistics = Statistics(
            dependence=max(by_origin, key=lambda each: each.intraclass_correlation),
            within_series=Dependence.in_groups(_over_series_mean(errors, series), paths),
            origins=len(np.unique(origins)),
            repeats=len(errors) / true_values,
            by_step=(up_to_step["sum"] / up_to_step["size"] / (errors.mean() or 1)).to_dict(),
        )
        return cls(statistics, ErrorSummary.of(actual, predicted, series))

    @classmethod
    def decode(cls, files: dict[str, bytes]) -> "Reference":
        statistics = Statistics.decode(files[REFERENCE], REFERENCE)
        return cls(statistics, ErrorSummary.decode(files[ERRORS]))

    def encode(self) -> dict[str, bytes]:
        return {REFERENCE: self.statistics.encode(), ERRORS: self.summary.encode()}

    def with_levels(self, times: pd.Series, target: pd.Series) -> "Reference":
        """Add the mean absolute target of each day, pooling days until they have MIN_ROWS rows."""
        if times.dtype.kind != "M":
            return self
        rows = pd.DataFrame({"time": as_numbers(times), "level": np.abs(target.to_numpy())})
        rows = rows.apply(lambda column: column.clip(*inner_range(column.to_numpy())))
        days = rows["time"] // SECONDS_A_DAY
        by_day = rows.assign(rows=1).groupby(days).sum()
        newest_first = by_day.loc[days.max() - LEVEL_DAYS :][::-1]
        newer_rows = newest_first["rows"].cumsum() - newest_first["rows"]
        sums = newest_first.groupby(newer_rows // MIN_ROWS).sum()[::-1]
        levels = {
            float(round(time / count)): float(f"{level / count:.2g}")
            for time, level, count in sums[sums["rows"] >= MIN_ROWS].to_numpy()
        }
        return replace(self, statistics=self.statistics.model_copy(update={"levels": levels}))

    @cached_property
    def agreement(self) -> Agreement:
        """The stored one or, for formats 2 and 3, that of the synthetic rows."""
        if self.statistics.agreement:
            return self.statistics.agreement
        actual, predicted = self.summary.rows()
        synthetic = Agreement.of(actual.values, predicted)
        return synthetic.model_copy(update={"modal_share": UNKNOWN_MODAL_SHARE})

    def errors(self, dependence: Dependence, group_size: float) -> Errors:
        """Return synthetic rows with the held-out errors of a model that predicts single rows."""
        return Errors(*self.summary.rows(), dependence, group_size, recorded=self.statistics.scores)

    def forecast_errors(self, series: np.ndarray, steps: int, inflation: float = 1) -> Errors:
        """Return synthetic rows with the backtest's errors on these series, up to `steps` ahead.

        Near steps are easier, so the errors are scaled to the steps that the new rows reach, and
        by `inflation`. If these series have too few rows, all series are used.
        """
        statistics, (actual, predicted) = self.statistics, self.summary.rows()
        scale = inflation * self._relative_mae(steps)
        predicted = actual.values + scale * (predicted - actual.values)
        rows = np.isin(self.summary.series_by_row, series)
        rows |= rows.sum() < MIN_TEST_ROWS
        per_origin = max(1, rows.sum() / statistics.origins)
        return Errors(
            actual[rows], predicted[rows], statistics.dependence, per_origin, statistics.repeats
        )

    def by_series(self, steps: int, inflation: float) -> dict[int, ErrorRecord]:
        """Return each series' expected MAE up to `steps` ahead, by the hash of its keys.

        One series has too few errors to show their tails, so their variation is pooled.
        """
        statistics, series = self.statistics, self.summary.series_by_row
        errors = Errors(*self.summary.rows()).absolute
        variation = float(_over_series_mean(errors, series).var())
        records = {}
        for key, mae, rows in pd.Series(errors).groupby(series).agg(["mean", "size"]).itertuples():
            per_origin = max(1, rows / statistics.origins)
            effective_size = statistics.within_series.effective_size(rows, per_origin)
            size = mae * inflation * self._relative_mae(steps)
            records[int(key)] = ErrorRecord(size, effective_size / statistics.repeats, variation)
        return records

    def _relative_mae(self, steps: int) -> float:
        """Return the MAE up to this many steps ahead, divided by that of all steps."""
        return next((ratio for step, ratio in self.statistics.by_step.items() if step >= steps), 1)


def _over_series_mean(errors: np.ndarray, series: np.ndarray) -> np.ndarray:
    """Return each absolute error divided by its series' MAE, or 1 where that is 0."""
    means = pd.Series(errors).groupby(series).transform("mean").to_numpy()
    return np.asarray(np.divide(errors, means, out=np.ones(len(errors)), where=means > 0))
