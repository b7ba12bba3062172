"""Scoring predictions from outside fitgate, for `fitgate score`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.config import Cost
from fitgate.evaluation.mase import naive_error
from fitgate.evaluation.metric import Actuals, Metric
from fitgate.evaluation.metrics import metric_table
from fitgate.evaluation.project_metrics import unsuitable
from fitgate.evaluation.scores import score_all


@dataclass(frozen=True)
class ScoredColumns:
    """Every built-in metric of some columns of predictions."""

    metrics: dict[str, Metric]
    scores: dict[str, dict[str, float | None]]  # By column, then metric.
    undefined: dict[str, str]  # By metric: why a score is None.
    misleading: dict[str, str]  # By metric: why it does not suit these targets.


def score_predictions(
    actual: pd.Series,
    predicted: pd.DataFrame,
    cost: Cost,
    history: np.ndarray | None,
    season: int | None,
    weights: pd.Series | None = None,
    unit: str = "",
) -> ScoredColumns:
    """Score each column of `predicted`. MASE needs `history`, the training rows' targets.

    `unit` is that of the actual values, in which the metrics write their scores.
    """
    scale = None
    if history is not None and len(history):
        times = np.arange(len(history)) if season else None
        scale = naive_error(Actuals(history), times, season or 1)
    scales = None if scale is None else np.full(len(actual), scale)
    y = Actuals(actual.to_numpy(), None if weights is None else weights.to_numpy(), scales)
    metrics = metric_table(cost, unit, y.target_kind)
    scores = {}
    undefined: dict[str, str] = {}
    for name, values in predicted.items():
        scores[str(name)], reasons = score_all(metrics, y, values.to_numpy())
        undefined |= reasons
    return ScoredColumns(metrics, scores, undefined, unsuitable(metrics, y, y.target_kind))
