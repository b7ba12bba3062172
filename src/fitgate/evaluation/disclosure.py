"""Statistical disclosure control for the held-out errors that a model stores.

One extreme outlier dominates the scores, and its target could be worked out from them: R² and RMSE
give the targets' variance. So stored errors and scores leave such rows out.
"""

from dataclasses import replace

import numpy as np

from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.mase import mase_scales
from fitgate.evaluation.metric import Actuals
from fitgate.evaluation.scores import Values, score_all, to_publish
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.runtime.card import Card
from fitgate.runtime.privacy import is_far, top_coded


def outlying_rows(comparison: Comparison, name: str) -> np.ndarray:
    """Mark the rows whose target, or whose error by the candidate `name`, would be top-coded.

    A target near 0 dominates a relative error, so its logarithm is tested too. A forecast has no
    such rows, as the model carries its history anyway.
    """
    dataset, actual = comparison.dataset, comparison.actuals.values
    if isinstance(dataset, SeriesDataset) or not dataset.target_kind.has_outliers:
        return np.zeros(len(actual), bool)
    logs = np.log(actual) if actual.min() > 0 else actual
    return np.asarray(is_far(actual) | is_far(logs) | is_far(comparison.held_out(name) - actual))


def recorded_errors(comparison: Comparison, name: str) -> tuple[Actuals, np.ndarray]:
    """Return the true values and the held-out predictions, which are NaN for outlying rows."""
    dataset, actual = comparison.dataset, comparison.actuals
    left_out = outlying_rows(comparison, name)
    if left_out.any():  # They would show in the scale of MASE too.
        rows = dataset.rows.assign(**{dataset.schema.target.name: top_coded(actual.values)})
        scales = mase_scales(replace(dataset, rows=rows), comparison.evaluate)
        actual = replace(actual, scales=scales)
    weights = None if actual.weights is None else top_coded(actual.weights)
    return replace(actual, weights=weights), np.where(left_out, np.nan, comparison.held_out(name))


def recorded_scores(comparison: Comparison, name: str) -> dict[str, Values]:
    """Return a candidate's scores on the folds and on the test, without its outlying rows."""
    split, left_out = comparison.dataset.split, outlying_rows(comparison, name)
    if not left_out.any():
        return {part: comparison.scores.candidates[name].published[part] for part in ("cv", "test")}
    actual, scores = recorded_errors(comparison, name)[0], {}
    for part, rows in {"cv": split.scored()[0], "test": split.test}.items():
        predicted, kept = getattr(comparison.predictions(name), part), ~left_out[rows]
        metrics = comparison.metrics if kept.any() else {}
        values, _ = score_all(metrics, actual[rows[kept]], predicted[kept])
        scores[part] = {metric: to_publish(metric, value) for metric, value in values.items()}
    return scores


def with_full_scores(card: Card, comparison: Comparison) -> Card:
    """Return a card whose scores include the outlying rows, if its fit is in the comparison."""
    if not (card.terms and card.terms.far_rows) or comparison.fits.get(card.candidate) != card.fit:
        return card
    full = comparison.scores.candidates[card.candidate].published
    scores = {part: full[part] for part in card.terms.scores}
    terms = card.terms.model_copy(update={"scores": scores, "far_rows": 0})
    return card.model_copy(update={"terms": terms})
