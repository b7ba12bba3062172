"""Scoring stored predictions: each metric on each part of the split, with its interval."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from fitgate.evaluation.metric import Actuals, Metric
from fitgate.evaluation.uncertainty import Bootstrap, Interval, corrected_t_interval
from fitgate.runtime.intervals import Band, bins_of
from fitgate.runtime.predictor import floored
from fitgate.runtime.privacy import rounded
from fitgate.runtime.records import Document, Record
from fitgate.training.dataset import Dataset
from fitgate.training.fit_cache import Expense, Predictions, Spreads

MAX_RESAMPLED_ROWS = 1000  # This bounds the time that the bootstrap takes.
COVERAGE_BINS = 5  # Coverage is also given by quintile of the prediction.
PINBALL = "pinball"  # Unless a metric of the user's own has this name.
DECILES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)

Values = dict[str, float | None]
Repeated = dict[str, list[float | None]]  # By metric, its score on each fold or resample.


class Coverage(Record):
    """The empirical coverage and mean width of the prediction interval on some test rows."""

    rows: int
    covered: float
    width: float
    predictions: Interval  # The range of their predictions.


class Scorecard(Record):
    """One candidate's scores, their confidence intervals, and its prediction interval."""

    values: dict[str, Values]  # By part (cv, test, train and any new_subjects), then metric.
    undefined: dict[str, dict[str, str]]  # The reason for each None.
    intervals: dict[str, dict[str, Interval | None]]  # For cv and test.
    folds: Repeated
    band: Band  # What prediction intervals are made from.
    coverage: list[Coverage]  # Of all test rows, then of each quintile. Empty without intervals.
    expense: Expense
    new_subject_band: Band | None = None

    @property
    def cv(self) -> Values:
        return self.values["cv"]

    @property
    def test(self) -> Values:
        return self.values["test"]

    @property
    def published(self) -> dict[str, Values]:
        """The `values` in the form that may leave the project. See `to_publish`."""
        return {
            part: {name: to_publish(name, value) for name, value in values.items()}
            for part, values in self.values.items()
        }


class Scores(Document):
    """Every candidate's scorecard, as reports/scores.json holds them."""

    of: str  # The fingerprint of the results that were scored.
    candidates: dict[str, Scorecard]
    unsuitable: dict[str, str]  # Why a metric cannot judge these targets.
    ratio: float  # A fold's test rows over its training rows, for `corrected_t_interval`.
    baselines: list[str]
    barred: dict[str, str]  # Why a candidate may not ship, whatever it scores.


class Scorer:
    """Scores each candidate on the same targets, folds and resamples of the test rows."""

    def __init__(
        self,
        metrics: dict[str, Metric],
        y: Actuals,
        dataset: Dataset,
        level: float,
        floor: float | None,
    ) -> None:
        """`level` is that of the prediction intervals, and `floor` their least possible bound."""
        split = dataset.split
        rows, folds = split.scored()
        self._actual = {"cv": y[rows], "test": y[split.test], "train": y[split.train_score_rows()]}
        if dataset.subject_folds:
            self._actual["new_subjects"] = y[dataset.subject_folds.scored()]
        self._folds = [folds == fold for fold in np.unique(folds)]
        self._bootstrap = Bootstrap.draw(dataset.blocks(split.test), MAX_RESAMPLED_ROWS)
        self._metrics, self._dataset, self._level, self._floor = metrics, dataset, level, floor
        training_rows = sum(len(split.fold(fold)[0]) for fold in range(len(split)))
        self.test_train_ratio = len(rows) / training_rows

    def score(self, predictions: Predictions, spreads: Spreads, expense: Expense) -> Scorecard:
        """Score one candidate. Its CV score pools all out-of-fold predictions."""
        values, undefined = {}, {}
        for part, y in self._actual.items():
            values[part], undefined[part] = score_all(self._metrics, y, getattr(predictions, part))

        test = self._actual["test"]
        folds = self._on_subsets(self._actual["cv"], predictions.cv, self._folds)
        replicates = self._on_subsets(test, predictions.test, self._bootstrap.samples)
        t_interval = partial(corrected_t_interval, test_train_ratio=self.test_train_ratio)
        intervals = {
            "cv": self._intervals(t_interval, values["cv"], folds),
            "test": self._intervals(self._bootstrap.interval, values["test"], replicates),
        }

        band = self._dataset.band(self._dataset.errors(predictions, spreads, "tested"), self._level)
        coverage = []
        if self._dataset.target_kind.has_intervals:
            deciles = floored(band.quantiles(predictions.test, spreads.test, DECILES), self._floor)
            # The band is fitted to the folds, so only the test can score its quantiles.
            values["test"].setdefault(PINBALL, pinball_loss(test, deciles, DECILES))
            lower, upper = band.around(predictions.test, spreads.test)
            coverage = _coverage(test, predictions.test, floored(lower, self._floor), upper)
        return Scorecard(
            values=values,
            undefined=undefined,
            intervals=intervals,
            folds=folds,
            band=band,
            coverage=coverage,
            expense=expense,
            new_subject_band=self._dataset.new_subject_band(predictions, self._level),
        )

    def _on_subsets(self, y: Actuals, predicted: np.ndarray, subsets: list[np.ndarray]) -> Repeated:
        pairs = [(y[rows], predicted[rows]) for rows in subsets]
        return {name: [metric(*pair) for pair in pairs] for name, metric in self._metrics.items()}

    def _intervals(
        self, method: Callable[..., Interval | None], scores: Values, repeated: Repeated
    ) -> dict[str, Interval | None]:
        """Return each metric's confidence interval by a `method`, clipped to the metric's range."""
        intervals = {}
        for name, metric in self._metrics.items():
            interval = None if scores[name] is None else method(scores[name], repeated[name])
            intervals[name] = interval and tuple(np.clip(interval, *metric.limits))
        return intervals


def score_all(
    metrics: dict[str, Metric], actual: Actuals, predicted: np.ndarray
) -> tuple[Values, dict[str, str]]:
    """Return every metric's score, and the reason for each one that is None."""
    judged = {name: metric.score_with_reason(actual, predicted) for name, metric in metrics.items()}
    reasons = {name: reason for name, (_, reason) in judged.items() if reason}
    return {name: value for name, (value, _) in judged.items()}, reasons


def to_publish(metric: str, score: float | None) -> float | None:
    """Return a score for git, MLflow or a model. The largest error is rounded to 2 or 3 digits.

    If exact, it would disclose a row's target where the prediction is known, as a floor of 0 is.
    """
    return rounded(score, score) if metric == "max_error" and score else score


def pinball_loss(y: Actuals, quantiles: np.ndarray, levels: Sequence[float]) -> float:
    """Return the mean pinball loss of quantiles that have a column for each level."""
    shortfall, shares = y.values[:, None] - quantiles, np.array(levels)
    return float(y.mean(np.maximum(shares * shortfall, (shares - 1) * shortfall).mean(axis=1)))


def _coverage(y: Actuals, p: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> list[Coverage]:
    is_covered, bins = (lower <= y.values) & (y.values <= upper), bins_of(p, COVERAGE_BINS)
    subsets = [np.ones(len(p), bool), *(bins == each for each in np.unique(bins))]
    return [
        Coverage(
            rows=rows.sum(),
            covered=is_covered[rows].mean(),
            width=(upper - lower)[rows].mean(),
            predictions=(p[rows].min(), p[rows].max()),
        )
        for rows in subsets
    ]
