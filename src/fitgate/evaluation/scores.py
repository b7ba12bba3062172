"""Scoring stored predictions: each metric on each part of the split, with its interval."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fitgate.evaluation.metric import Actuals, Metric
from fitgate.evaluation.uncertainty import Bootstrap, Interval, fold_interval
from fitgate.runtime.intervals import Band, bins_of, calibrate, calibrate_in_time
from fitgate.runtime.predictor import floored
from fitgate.runtime.records import Document, Record
from fitgate.training.dataset import Dataset
from fitgate.training.fit_cache import Expense, Predictions, Spreads
from fitgate.training.subsets import train_score_rows

Values = dict[str, float | None]


class Coverage(Record):
    """How the prediction interval did on some test rows."""

    rows: int
    covered: float
    width: float
    predictions: Interval


class Scorecard(Record):
    values: dict[str, Values]  # By part (cv, test, train), then metric.
    undefined: dict[str, dict[str, str]]  # The reason for each None.
    intervals: dict[str, dict[str, Interval | None]]  # For cv and test.
    folds: dict[str, list[float | None]]
    band: Band
    coverage: list[Coverage]  # All test rows, then each fifth of them by prediction.
    expense: Expense

    @property
    def cv(self) -> Values:
        return self.values["cv"]

    @property
    def test(self) -> Values:
        return self.values["test"]


class Scores(Document):
    of: str  # The fingerprint of the results that were scored.
    candidates: dict[str, Scorecard]
    unsuitable: dict[str, str]
    ratio: float  # Scored rows over fitted rows in a fold.
    baselines: list[str]
    barred: dict[str, str]  # Why a candidate may not ship, whatever it scores.


@dataclass(frozen=True)
class Scorer:
    """What is the same for every candidate: the targets, the folds and the resamples."""

    metrics: dict[str, Metric]
    actual: dict[str, Actuals]
    fold_ends: np.ndarray
    ratio: float
    bootstrap: Bootstrap
    level: float
    floor: float | None
    calibrate: Callable[[np.ndarray, np.ndarray, np.ndarray, float], Band]

    @classmethod
    def of(
        cls,
        metrics: dict[str, Metric],
        y: Actuals,
        dataset: Dataset,
        level: float,
        floor: float | None,
    ) -> "Scorer":
        split = dataset.split
        actual = {"cv": y[split.scored()[0]], "test": y[split.test]}
        actual["train"] = y[train_score_rows(split)]
        fitted, scored = np.array([list(map(len, split.fold(n))) for n in range(len(split))]).T
        bootstrap = Bootstrap.draw(dataset.blocks(split.test), 200, 1000)
        ratio = float(scored.sum() / fitted.sum())
        in_time = partial(
            calibrate_in_time, folds=split.scored()[1], most_bins=dataset.interval_bins
        )
        band = in_time if split.forward else calibrate
        return cls(metrics, actual, np.cumsum(scored)[:-1], ratio, bootstrap, level, floor, band)

    def score(self, predictions: Predictions, spreads: Spreads, expense: Expense) -> Scorecard:
        judged = {
            part: {name: m.judge(y, getattr(predictions, part)) for name, m in self.metrics.items()}
            for part, y in self.actual.items()
        }
        values = {part: {n: v for n, (v, _) in found.items()} for part, found in judged.items()}
        fold_rows = np.split(np.arange(len(predictions.cv)), self.fold_ends)
        by_fold = [(self.actual["cv"][rows], predictions.cv[rows]) for rows in fold_rows]
        samples = [(self.actual["test"][s], predictions.test[s]) for s in self.bootstrap.samples]
        folds = {}
        intervals: dict[str, dict[str, Interval | None]] = {"cv": {}, "test": {}}
        for name, metric in self.metrics.items():
            folds[name] = [metric(*pair) for pair in by_fold]
            cv, test = values["cv"][name], values["test"][name]
            around_cv = None if cv is None else fold_interval(cv, folds[name], self.ratio)
            resampled = [metric(*pair) for pair in samples]
            around_test = None if test is None else self.bootstrap.interval(test, resampled)
            for part, interval in (("cv", around_cv), ("test", around_test)):
                intervals[part][name] = interval and tuple(np.clip(interval, *metric.limits))
        band = self.calibrate(self.actual["cv"].values, predictions.cv, spreads.cv, self.level)
        lower, upper = band.around(predictions.test, spreads.test)
        return Scorecard(
            values=values,
            undefined={
                p: {n: r for n, (_, r) in found.items() if r} for p, found in judged.items()
            },
            intervals=intervals,
            folds=folds,
            band=band,
            coverage=_coverage(
                self.actual["test"], predictions.test, floored(lower, self.floor), upper
            ),
            expense=expense,
        )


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
