"""Scoring stored predictions: each metric on each part of the split, with its interval."""

from collections.abc import Sequence

import numpy as np

from fitgate.evaluation.metric import Actuals, Metric
from fitgate.evaluation.uncertainty import Bootstrap, Interval, fold_interval
from fitgate.runtime.intervals import Band, bins_of
from fitgate.runtime.predictor import floored
from fitgate.runtime.privacy import rounded
from fitgate.runtime.records import Document, Record
from fitgate.training.dataset import Dataset
from fitgate.training.fit_cache import Expense, Predictions, Spreads
from fitgate.training.subsets import train_score_rows

RESAMPLES, RESAMPLED_ROWS = 200, 1000  # Every metric of every candidate is computed on each.
PINBALL = "pinball"
DECILES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)

Values = dict[str, float | None]


class Coverage(Record):
    """How the prediction interval did on some test rows."""

    rows: int
    covered: float
    width: float
    predictions: Interval


class Scorecard(Record):
    """All that one candidate scored."""

    values: dict[str, Values]  # By part (cv, test, train and any new_subjects), then metric.
    undefined: dict[str, dict[str, str]]  # The reason for each None.
    intervals: dict[str, dict[str, Interval | None]]  # For cv and test.
    folds: dict[str, list[float | None]]
    band: Band
    coverage: list[Coverage]  # All test rows, then each fifth by prediction. Or none at all.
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
        """The `values` as `to_publish` gives them."""
        return {
            part: {name: to_publish(name, value) for name, value in values.items()}
            for part, values in self.values.items()
        }


class Scores(Document):
    """Every candidate's scorecard, as reports/scores.json holds them."""

    of: str  # The fingerprint of the results that were scored.
    candidates: dict[str, Scorecard]
    unsuitable: dict[str, str]  # Why a metric cannot judge these targets.
    ratio: float  # Scored rows over fitted rows in a fold.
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
        split = dataset.split
        rows, self._folds = split.scored()
        self._actual = {"cv": y[rows], "test": y[split.test], "train": y[train_score_rows(split)]}
        if dataset.subject_folds:
            self._actual["new_subjects"] = y[dataset.subject_folds.scored()]
        self._bootstrap = Bootstrap.draw(dataset.blocks(split.test), RESAMPLES, RESAMPLED_ROWS)
        self._metrics = metrics
        self._dataset = dataset
        self._level = level
        self._floor = floor
        self.ratio = len(rows) / sum(len(split.fold(fold)[0]) for fold in range(len(split)))

    def score(self, predictions: Predictions, spreads: Spreads, expense: Expense) -> Scorecard:
        """Return one candidate's scores, their confidence intervals, and its prediction band."""
        values, undefined = {}, {}
        for part, y in self._actual.items():
            values[part], undefined[part] = score_all(self._metrics, y, getattr(predictions, part))

        cv, test = self._actual["cv"], self._actual["test"]
        in_fold = [self._folds == fold for fold in np.unique(self._folds)]
        folds = self._on_subsets(cv, predictions.cv, in_fold)
        resampled = self._on_subsets(test, predictions.test, self._bootstrap.samples)
        intervals: dict[str, dict[str, Interval | None]] = {"cv": {}, "test": {}}
        for name, metric in self._metrics.items():
            on_cv, on_test = values["cv"][name], values["test"][name]
            around_cv = None if on_cv is None else fold_interval(on_cv, folds[name], self.ratio)
            around_test = (
                None if on_test is None else self._bootstrap.interval(on_test, resampled[name])
            )
            for part, interval in (("cv", around_cv), ("test", around_test)):
                intervals[part][name] = interval and tuple(np.clip(interval, *metric.limits))

        band = self._dataset.band(self._dataset.errors(predictions, spreads, "tested"), self._level)
        coverage = []
        if self._dataset.target_kind.has_intervals:
            deciles = floored(band.quantiles(predictions.test, spreads.test, DECILES), self._floor)
            # It judges the band, which is fitted to the folds. A user's metric may have its name.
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

    def _on_subsets(
        self, y: Actuals, predicted: np.ndarray, subsets: list[np.ndarray]
    ) -> dict[str, list[float | None]]:
        pairs = [(y[rows], predicted[rows]) for rows in subsets]
        return {name: [metric(*pair) for pair in pairs] for name, metric in self._metrics.items()}


def score_all(
    metrics: dict[str, Metric], actual: Actuals, predicted: np.ndarray
) -> tuple[Values, dict[str, str]]:
    """Return every metric's score, and the reason for each one that is None."""
    judged = {name: metric.judge(actual, predicted) for name, metric in metrics.items()}
    reasons = {name: reason for name, (_, reason) in judged.items() if reason}
    return {name: value for name, (value, _) in judged.items()}, reasons


def to_publish(metric: str, score: float | None) -> float | None:
    """Return a score for git, MLflow or a model. The largest error is rounded to 2 or 3 digits.

    It is one row's, and where that row's prediction is known, as a floor of 0 is, it is its target.
    """
    return rounded(score, score) if metric == "max_error" and score else score


def pinball_loss(y: Actuals, quantiles: np.ndarray, levels: Sequence[float]) -> float:
    """Return the mean pinball loss of quantiles that have a column for each level."""
    shortfall, shares = y.values[:, None] - quantiles, np.array(levels)
    return float(y.mean(np.maximum(shares * shortfall, (shares - 1) * shortfall).mean(axis=1)))


def _coverage(y: Actuals, p: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> list[Coverage]:
    fifths = bins_of(p, 5)
    return [
        Coverage(
            rows=rows.sum(),
            covered=((lower <= y.values) & (y.values <= upper))[rows].mean(),
            width=(upper - lower)[rows].mean(),
            predictions=(p[rows].min(), p[rows].max()),
        )
        for rows in [fifths >= 0, *(fifths == fifth for fifth in np.unique(fifths))]
    ]
