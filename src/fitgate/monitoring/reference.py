"""A model's held-out errors, in the form that monitoring compares new errors with."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.far_rows import recorded_errors
from fitgate.evaluation.metric import Actuals, Metric
from fitgate.evaluation.scores import to_publish
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.monitoring.degradation import LEAST_ROWS, ErrorRecord, Errors
from fitgate.monitoring.dependence import Dependence
from fitgate.monitoring.error_summary import ErrorSummary
from fitgate.monitoring.misses import Misses
from fitgate.monitoring.profile import hash_series, recent_rows
from fitgate.monitoring.summaries import SECONDS_A_DAY, measure
from fitgate.runtime.privacy import MIN_ROWS, inner_range
from fitgate.runtime.records import Document
from fitgate.runtime.series.rows import ORIGIN, STEP

REFERENCE, ERRORS = "reference.json", "errors.npz"
LEVEL_DAYS = 400  # A year, and the month before it that a step is measured from.


class Statistics(Document):
    """The contents of reference.json: what cannot be computed exactly from an ErrorSummary.

    Attributes
    ----------
    misses
        How the true values stood to their predictions. Formats 2 and 3 lack it.
    levels
        In a table of dates, the target's mean size through its last year, by the time in seconds.
    scores
        The held-out score by each metric. A forecast has the other fields instead.
    dependence, within_series
        How alike the errors of the forecasts from one origin are: of all series, and of one.
    origins
        How many times the backtest forecast from.
    repeats
        How often each true value was forecast, on average.
    by_step
        The MAE up to each step ahead, divided by that of all steps.
    """

    misses: Misses | None = None
    levels: dict[float, float] = {}
    scores: dict[str, float | None] = {}
    dependence: Dependence = Dependence()
    within_series: Dependence = Dependence()
    origins: int = 1
    repeats: float = 1
    by_step: dict[int, float] = {}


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
        rows = rows[recent_rows(dataset.split)[rows]]
        found = cls.of_rows(actual[rows], predicted[rows], comparison.metrics.values())
        return (
            found.with_levels(dataset.rows[dataset.time], dataset.target) if dataset.time else found
        )

    @classmethod
    def of_rows(
        cls, actual: Actuals, predicted: np.ndarray, metrics: Iterable[Metric]
    ) -> "Reference":
        scores = {m.name: to_publish(m.name, m(actual, predicted)) for m in metrics}
        statistics = Statistics(misses=Misses.of(actual.values, predicted), scores=scores)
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
        sizes = np.abs(predicted - actual.values)
        # A bad time for the small series shows only in their own units.
        scaled = sizes if actual.scales is None else np.nan_to_num(sizes / actual.scales)
        dependences = (Dependence.in_groups(values, origins) for values in (sizes, scaled))
        up_to = pd.Series(sizes).groupby(steps).agg(["sum", "size"]).cumsum()
        up_to = up_to[up_to["size"] >= LEAST_ROWS]
        forecasts = pd.MultiIndex.from_arrays([series, origins]).factorize()[0]
        statistics = Statistics(
            dependence=max(dependences, key=lambda each: each.alike),
            within_series=Dependence.in_groups(_over_series_mean(sizes, series), forecasts),
            origins=len(np.unique(origins)),
            repeats=len(sizes) / pd.MultiIndex.from_arrays([series, origins + steps]).nunique(),
            by_step=(up_to["sum"] / up_to["size"] / (sizes.mean() or 1)).to_dict(),
        )
        return cls(statistics, ErrorSummary.of(actual, predicted, series))

    @classmethod
    def decode(cls, files: dict[str, bytes]) -> "Reference":
        return cls(
            Statistics.decode(files[REFERENCE], REFERENCE), ErrorSummary.decode(files[ERRORS])
        )

    def encode(self) -> dict[str, bytes]:
        return {REFERENCE: self.statistics.encode(), ERRORS: self.summary.encode()}

    def with_levels(self, times: pd.Series, target: pd.Series) -> "Reference":
        """Add the target's mean size by day or, where a day has few rows, by a few days."""
        if times.dtype.kind != "M":
            return self
        rows = pd.DataFrame({"time": measure(times), "size": np.abs(target.to_numpy())})
        rows = rows.apply(lambda column: column.clip(*inner_range(column.to_numpy())))
        days = rows["time"] // SECONDS_A_DAY
        by_day = rows.assign(rows=1).groupby(days).sum().loc[days.max() - LEVEL_DAYS :][::-1]
        sums = by_day.groupby((by_day["rows"].cumsum() - by_day["rows"]) // MIN_ROWS).sum()[::-1]
        levels = {
            float(round(time / count)): float(f"{size / count:.2g}")
            for time, size, count in sums[sums["rows"] >= MIN_ROWS].to_numpy()
        }
        return replace(self, statistics=self.statistics.model_copy(update={"levels": levels}))

    @cached_property
    def misses(self) -> Misses:
        """Those of the statistics or, failing that, of synthetic rows, which repeat no value."""
        if self.statistics.misses:
            return self.statistics.misses
        actual, predicted, _ = self.summary.rows()
        return Misses.of(actual.values, predicted).model_copy(update={"commonest": 0.5})

    def errors(self, dependence: Dependence, group_size: float) -> Errors:
        """Return synthetic rows with the held-out errors of a model that predicts single rows."""
        actual, predicted, _ = self.summary.rows()
        return Errors(actual, predicted, dependence, group_size, recorded=self.statistics.scores)

    def forecast_errors(self, series: np.ndarray, steps: int, growth: float = 1) -> Errors:
        """Return synthetic rows with the backtest's errors on these series, up to `steps` ahead.

        Near steps are easier, so the errors are scaled to the steps that the new rows reach, and
        by `growth`. If these series have too few rows, all series stand in.
        """
        statistics, (actual, predicted, groups) = self.statistics, self.summary.rows()
        assert self.summary.series is not None
        predicted = actual.values + growth * self._share_up_to(steps) * (predicted - actual.values)
        rows = np.isin(self.summary.series[groups], series)
        rows |= rows.sum() < LEAST_ROWS
        group_size = max(1, rows.sum() / statistics.origins)
        return Errors(
            actual[rows], predicted[rows], statistics.dependence, group_size, statistics.repeats
        )

    def by_series(self, steps: int, growth: float) -> dict[int, ErrorRecord]:
        """Return each series' expected MAE up to `steps` ahead, by the hash of its keys.

        One series has too few errors to show their tails, so all share one variation.
        """
        statistics, (actual, predicted, groups) = self.statistics, self.summary.rows()
        assert self.summary.series is not None
        series, sizes = self.summary.series[groups], np.abs(predicted - actual.values)
        variation = float(_over_series_mean(sizes, series).var())
        expected = {}
        for key, mae, rows in pd.Series(sizes).groupby(series).agg(["mean", "size"]).itertuples():
            effective = statistics.within_series.effective_size(
                rows, max(1, rows / statistics.origins)
            )
            size = mae * growth * self._share_up_to(steps)
            expected[int(key)] = ErrorRecord(size, effective / statistics.repeats, variation)
        return expected

    def _share_up_to(self, steps: int) -> float:
        """Return the MAE up to this many steps ahead, as a share of that of all steps."""
        return next((ratio for step, ratio in self.statistics.by_step.items() if step >= steps), 1)


def _over_series_mean(sizes: np.ndarray, series: np.ndarray) -> np.ndarray:
    """Return each error's size as a multiple of its series' MAE, or 1 where that is 0."""
    means = pd.Series(sizes).groupby(series).transform("mean").to_numpy()
    return np.asarray(np.divide(sizes, means, out=np.ones(len(sizes)), where=means > 0))
