"""A comparison: every candidate's fits, their predictions, and what those scored."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fitgate.config import Evaluate
from fitgate.evaluation.metric import Actuals, Metric
from fitgate.evaluation.project_metrics import project_metrics, unsuitable
from fitgate.evaluation.scales import mase_scales
from fitgate.evaluation.scores import Scorer, Scores
from fitgate.files import fingerprint
from fitgate.runtime.privacy import without_labels
from fitgate.training.dataset import Dataset
from fitgate.training.fit_cache import CacheIndex, Expense, FitCache, Predictions
from fitgate.training.subsets import probe_rows

ROUNDING = 1e-12  # Of a prediction's size. A model keeps twelve digits, since later ones are noise.


@dataclass(frozen=True)
class Fitted:
    """What training leaves, before anything is scored."""

    dataset: Dataset
    fit_cache: FitCache
    index: CacheIndex
    evaluate: Evaluate

    def __getstate__(self) -> dict[str, object]:
        """Pickle only the fields: the cached metrics hold functions that pickle cannot name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def fits(self) -> dict[str, str]:
        """The fingerprint of each candidate that could be fitted."""
        return {name: c.fit for name, c in self.index.candidates.items() if c.error is None}

    @cached_property
    def failures(self) -> dict[str, str]:
        """Why each other candidate could not, without any label that its error quotes."""
        errors = {name: c.error for name, c in self.index.candidates.items() if c.error}
        return {name: without_labels(error, self.dataset.table) for name, error in errors.items()}

    @property
    def fingerprint(self) -> str:
        return fingerprint(sorted(self.fits.items()), self.dataset.report.fingerprint)

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        target = self.dataset.schema.target
        return project_metrics(self.evaluate, target.unit, self.dataset.is_yes_no)

    @property
    def plain_error(self) -> Metric:
        """What judges features and data, whichever metric selects: MAE, or the Brier score.

        By RMSE one odd row would decide, and MAE favours wrong probabilities.
        """
        if self.dataset.is_yes_no:  # A metric of the user's own may have taken the name brier.
            return replace(self.metrics["mse"], label="Brier score")
        return self.metrics["mae"]

    @cached_property
    def actuals(self) -> Actuals:
        scales = mase_scales(self.dataset, self.evaluate)
        return Actuals(self.dataset.target.to_numpy(), self.dataset.weights, scales)

    def predictions(self, name: str) -> Predictions:
        return self.fit_cache.predictions(self.fits[name])

    def held_out(self, name: str) -> np.ndarray:
        """For each row, its prediction by a fit that did not see it; NaN where there is none."""
        rows = self.dataset.split.held_out()
        stored = self.predictions(name)
        predicted = np.full(len(self.dataset.rows), np.nan)
        predicted[rows] = np.concatenate([stored.cv[: len(rows) - len(stored.test)], stored.test])
        return predicted

    def importances(self, name: str) -> pd.Series:
        """Return how much `plain_error` grows when each feature is shuffled, the most first.

        These are a candidate's permutation importances on held-out rows.
        """
        features, probe = list(self.dataset.report.features), self.predictions(name).probe
        actual = self.actuals[probe_rows(self.dataset.split, len(features))]
        errors = np.array([self.plain_error.formula(actual, predicted) for predicted in probe])
        rises = errors[1:] - errors[0]
        rises[np.abs(rises) <= ROUNDING * np.abs(probe[0]).mean()] = 0
        by_feature = pd.Series(rises, pd.Index(features, name="feature"), name="importance")
        return by_feature.sort_values(ascending=False, kind="stable")


@dataclass(frozen=True)
class Comparison(Fitted):
    """Every candidate's fits with their scores: all that a decision is made from."""

    scores: Scores

    @classmethod
    def of(cls, fitted: Fitted, expenses: dict[str, Expense]) -> "Comparison":
        """Score the stored predictions. `expenses` is by the fingerprint of each fit."""
        index = fitted.index
        scorer = Scorer(
            fitted.metrics,
            fitted.actuals,
            fitted.dataset,
            fitted.evaluate.interval,
            index.floors["tested"],
        )
        scores = Scores(
            of=fitted.fingerprint,
            candidates={
                name: scorer.score(
                    fitted.predictions(name), fitted.fit_cache.spreads(fit), expenses[fit]
                )
                for name, fit in fitted.fits.items()
            },
            unsuitable=unsuitable(fitted.metrics, fitted.actuals, fitted.dataset.is_yes_no),
            ratio=scorer.ratio,
            baselines=[name for name in fitted.fits if index.candidates[name].baseline],
            barred={name: c.barred for name, c in index.candidates.items() if c.barred},
        )
        return cls(fitted.dataset, fitted.fit_cache, index, fitted.evaluate, scores)
