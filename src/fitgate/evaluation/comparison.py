"""A comparison: every candidate's fits, their predictions, and what those scored."""

from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property

import numpy as np
import pandas as pd

from fitgate.config import Evaluate
from fitgate.evaluation.mase import mase_scales
from fitgate.evaluation.memo import memoized
from fitgate.evaluation.metric import Actuals, Metric
from fitgate.evaluation.precision import FLOAT64_TOLERANCE
from fitgate.evaluation.project_metrics import project_metrics, unsuitable
from fitgate.evaluation.scores import Scorer, Scores, Values, score_all
from fitgate.files import fingerprint, pack_arrays, unpack_arrays
from fitgate.runtime.privacy import without_labels
from fitgate.tables.arrow import pack_rows, unpack_rows
from fitgate.training.dataset import Dataset
from fitgate.training.fit_cache import CacheIndex, Expense, FitCache, Predictions
from fitgate.training.splits import Split, sample_rows

SAMPLE_ROWS = 100_000  # They give a mean error to about 0.3%, finer than any plot or segment shows.
MIN_SAMPLED_PER_FOLD = 2000  # So that a small test set is not sampled down to nothing.


@dataclass(frozen=True)
class Fitted:
    """A dataset and every candidate's stored fits, before they are scored."""

    dataset: Dataset
    fit_cache: FitCache
    index: CacheIndex
    evaluate: Evaluate
    memo: dict[str, bytes] = field(default_factory=dict, init=False, repr=False)  # See `memoized`.

    def __getstate__(self) -> dict[str, object]:
        """Pickle only the fields: the cached metrics hold functions that pickle cannot name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def fits(self) -> dict[str, str]:
        """The fingerprint of each candidate that could be fitted."""
        return {name: c.fit for name, c in self.index.candidates.items() if c.error is None}

    @property
    @memoized
    def failures(self) -> dict[str, str]:
        """The error of each candidate that failed to fit, without any label that it quotes."""
        errors = {name: c.error for name, c in self.index.candidates.items() if c.error}
        return {name: without_labels(error, self.dataset.table) for name, error in errors.items()}

    @property
    def fingerprint(self) -> str:
        return fingerprint(sorted(self.fits.items()), self.dataset.report.fingerprint)

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        target = self.dataset.schema.target
        return project_metrics(self.evaluate, target.unit, self.dataset.target_kind)

    @property
    def plain_error(self) -> Metric:
        """The metric that judges features and data, whichever one selects."""
        name, label = self.dataset.target_kind.plain_error
        return replace(self.metrics[name], label=label)

    @cached_property
    def actuals(self) -> Actuals:
        scales = mase_scales(self.dataset, self.evaluate)
        return Actuals(self.dataset.target.to_numpy(), self.dataset.weights, scales)

    def predictions(self, name: str) -> Predictions:
        """Return a candidate's stored predictions. The caller must not change the arrays."""
        return self._read_predictions(self.fits[name])

    @cached_property
    def _read_predictions(self) -> Callable[[str], Predictions]:
        """A decision asks for them many times, but those of a large table would fill memory."""
        read = self.fit_cache.predictions
        return read if self.is_large else cache(read)

    @property
    def is_large(self) -> bool:
        return len(self.dataset.split.groups) > SAMPLE_ROWS

    def held_out(self, name: str) -> np.ndarray:
        """Return each row's prediction from its first fold or the test; NaN if it is in neither."""
        split, stored = self.dataset.split, self.predictions(name)
        rows, folds = split.scored()
        first_repeat = slice(np.searchsorted(folds, split.per_repeat))
        predicted = np.full(len(self.dataset.rows), np.nan)
        predicted[rows[first_repeat]] = stored.cv[first_repeat]
        predicted[split.test] = stored.test
        return predicted

    def importances(self, name: str) -> pd.Series:
        """Return permutation importances on held-out rows, by `plain_error`, the largest first."""
        features = pd.Index(list(self.dataset.report.features), name="feature")
        by_feature = pd.Series(self._importances(name), features, float, name="importance")
        return by_feature.sort_values(ascending=False, kind="stable")

    @memoized
    def _importances(self, name: str) -> list[float]:
        probe = self.predictions(name).probe  # As the rows are, then with each feature shuffled.
        actual = self.actuals[self.dataset.split.probe_rows(len(self.dataset.report.features))]
        errors = np.array([self.plain_error.formula(actual, predicted) for predicted in probe])
        increases = errors[1:] - errors[0]
        increases[np.abs(increases) <= FLOAT64_TOLERANCE * np.abs(probe[0]).mean()] = 0
        return list(increases.tolist())

    @memoized
    def pooled_scores(self, name: str) -> Values:
        """Return a candidate's score by each metric on the folds and the test together."""
        rows = self.dataset.split.held_out()
        return score_all(self.metrics, self.actuals[rows], self.held_out(name)[rows])[0]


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
            unsuitable=unsuitable(fitted.metrics, fitted.actuals, fitted.dataset.target_kind),
            ratio=scorer.test_train_ratio,
            baselines=[name for name in fitted.fits if index.candidates[name].baseline],
            barred={name: c.barred for name, c in index.candidates.items() if c.barred},
        )
        return cls(fitted.dataset, fitted.fit_cache, index, fitted.evaluate, scores)

    @cached_property
    def sample(self) -> "Comparison":
        """This comparison on about SAMPLE_ROWS random rows, or itself if it has no more.

        Only the rows, their split and their held-out predictions are sampled. Ask the whole
        comparison for scores, counts and importances.
        """
        if not self.is_large:
            return self
        kept, whole = unpack_arrays(self._sampled()), self.dataset
        split = Split(kept.pop("groups"), kept.pop("folds"), whole.split.forward)
        dataset = replace(whole, rows=unpack_rows(kept.pop("rows")), split=split)
        actuals = Actuals(dataset.target.to_numpy(), dataset.weights, kept.pop("scales", None))
        fits = FitCache(ChainMap({n: a.tobytes() for n, a in kept.items()}, self.fit_cache.files))
        return _Sample(dataset, fits, self.index, self.evaluate, self.scores, actuals)

    @memoized
    def _sampled(self) -> bytes:
        """Draw a sample stratified by fold, and pack its rows, split and predictions."""
        split = self.dataset.split
        share, folds = SAMPLE_ROWS / len(split.groups), split.folds[0]
        is_drawn = np.zeros(len(folds), bool)
        for fold in pd.unique(folds):
            rows = np.flatnonzero(folds == fold)
            is_drawn[sample_rows(rows, max(round(share * len(rows)), MIN_SAMPLED_PER_FOLD))] = True
        in_cv, in_test, files = is_drawn[split.scored()[0]], is_drawn[split.test], {}
        for name, fit in self.fits.items():
            stored = self.predictions(name)
            thinned = replace(stored, cv=stored.cv[in_cv], test=stored.test[in_test])
            files[f"{fit}/predictions.npz"] = np.frombuffer(pack_arrays(**vars(thinned)), np.uint8)
        return pack_arrays(
            rows=pack_rows(self.dataset.rows[is_drawn]),
            groups=np.unique(split.groups[is_drawn], return_inverse=True)[1],
            folds=split.folds[:, is_drawn],
            scales=self.actuals[is_drawn].scales,
            **files,
        )


@dataclass(frozen=True)
class _Sample(Comparison):
    sampled_actuals: Actuals  # Their scales for MASE come from the whole table.

    @property
    def is_large(self) -> bool:
        return False

    @property
    def actuals(self) -> Actuals:
        return self.sampled_actuals
