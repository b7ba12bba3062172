"""A model's held-out errors, in the form that monitoring compares new errors with."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.metric import Actuals, Metric
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.monitoring.degradation import LEAST_ROWS, Errors
from fitgate.monitoring.dependence import Dependence
from fitgate.monitoring.error_summary import ErrorSummary
from fitgate.monitoring.profile import hash_series, recent_rows
from fitgate.runtime.records import Document
from fitgate.runtime.series.rows import ORIGIN, STEP

REFERENCE, ERRORS = "reference.json", "errors.npz"


class Facts(Document):
    """What the groups of an ErrorSummary cannot give exactly."""

    scores: dict[str, float | None] = {}  # By metric. The other fields are a forecast's.
    dependence: Dependence = Dependence()  # Of the forecasts from one origin.
    origins: int = 1
    repeats: float = 1  # How often each true value was forecast.
    by_step: dict[int, float] = {}  # The MAE up to each step ahead, over that of all steps.


@dataclass(frozen=True)
class Reference:
    facts: Facts
    summary: ErrorSummary

    @classmethod
    def of(cls, comparison: Comparison, name: str) -> "Reference":
        dataset, predicted = comparison.dataset, comparison.held_out(name)
        rows = np.flatnonzero(~np.isnan(predicted))
        if isinstance(dataset, SeriesDataset):
            series = hash_series(dataset.rows.iloc[rows], dataset.spec.series)
            steps, origins = (dataset.rows[column].to_numpy(int)[rows] for column in (STEP, ORIGIN))
            actual = comparison.actuals[rows]
            return cls.of_forecasts(actual, predicted[rows], series, steps, origins)
        rows = rows[recent_rows(dataset.split)[rows]]
        return cls.of_rows(comparison.actuals[rows], predicted[rows], comparison.metrics.values())

    @classmethod
    def of_rows(
        cls, actual: Actuals, predicted: np.ndarray, metrics: Iterable[Metric]
    ) -> "Reference":
        scores = {metric.name: metric(actual, predicted) for metric in metrics}
        return cls(Facts(scores=scores), ErrorSummary.of(actual, predicted))

    @classmethod
    def of_forecasts(
        cls,
        actual: Actuals,
        predicted: np.ndarray,
        series: np.ndarray,
        steps: np.ndarray,
        origins: np.ndarray,
    ) -> "Reference":
        sizes = np.abs(predicted - actual.values)
        # A bad time for the small series shows only in their own units.
        scaled = sizes if actual.scales is None else np.nan_to_num(sizes / actual.scales)
        dependences = (Dependence.in_groups(values, origins) for values in (sizes, scaled))
        up_to = pd.Series(sizes).groupby(steps).agg(["sum", "size"]).cumsum()
        up_to = up_to[up_to["size"] >= LEAST_ROWS]
        facts = Facts(
            dependence=max(dependences, key=lambda each: each.alike),
            origins=len(np.unique(origins)),
            repeats=len(sizes) / pd.MultiIndex.from_arrays([series, origins + steps]).nunique(),
            by_step=(up_to["sum"] / up_to["size"] / (sizes.mean() or 1)).to_dict(),
        )
        return cls(facts, ErrorSummary.of(actual, predicted, series))

    @classmethod
    def decode(cls, files: dict[str, bytes]) -> "Reference":
        return cls(Facts.decode(files[REFERENCE], REFERENCE), ErrorSummary.decode(files[ERRORS]))

    def encode(self) -> dict[str, bytes]:
        return {REFERENCE: self.facts.encode(), ERRORS: self.summary.encode()}

    def errors(self, dependence: Dependence, group_size: float) -> Errors:
        """Return the errors of a model that predicts single rows."""
        actual, predicted, _ = self.summary.rows()
        return Errors(actual, predicted, dependence, group_size, recorded=self.facts.scores)

    def forecast_errors(self, series: np.ndarray, steps: int) -> Errors:
        """Return the errors of these series, if they are enough, at up to this many steps ahead."""
        facts, (actual, predicted, groups) = self.facts, self.summary.rows()
        assert self.summary.series is not None
        factor = next((ratio for step, ratio in facts.by_step.items() if step >= steps), 1)
        predicted = actual.values + factor * (predicted - actual.values)
        rows = np.isin(self.summary.series[groups], series)
        rows |= rows.sum() < LEAST_ROWS
        group_size = max(1, rows.sum() / facts.origins)
        return Errors(actual[rows], predicted[rows], facts.dependence, group_size, facts.repeats)

    def mae_by_series(self) -> pd.Series:
        """Return each series' MAE, indexed by the hash of its keys."""
        actual, predicted, groups = self.summary.rows()
        assert self.summary.series is not None
        sizes = pd.Series(np.abs(predicted - actual.values))
        return sizes.groupby(self.summary.series[groups]).mean()
