"""Scoring predictions that were made anywhere."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.config import Cost
from fitgate.evaluation.metric import Actuals, Metric
from fitgate.evaluation.metrics import metric_table
from fitgate.evaluation.project_metrics import unsuitable
from fitgate.evaluation.scales import naive_error


@dataclass(frozen=True)
class Judged:
    metrics: dict[str, Metric]
    scores: dict[str, dict[str, float | None]]  # By column, then metric.
    undefined: dict[str, str]
    misleading: dict[str, str]


def score_predictions(
    actual: pd.Series,
    predicted: pd.DataFrame,
    cost: Cost,
    history: np.ndarray | None,
    season: int | None,
    weights: pd.Series | None = None,
) -> Judged:
    scale = None
    if history is not None and len(history):
        scale = naive_error(
            Actuals(history), np.arange(len(history)) if season else None, season or 1
        )
    scales = None if scale is None else np.full(len(actual), scale)
    y = Actuals(actual.to_numpy(), None if weights is None else weights.to_numpy(), scales)
    metrics = metric_table(cost)
    judged = {
        str(name): {key: metric.judge(y, values.to_numpy()) for key, metric in metrics.items()}
        for name, values in predicted.items()
    }
    return Judged(
        metrics,
        {name: {key: value for key, (value, _) in found.items()} for name, found in judged.items()},
        {key: why for found in judged.values() for key, (_, why) in found.items() if why},
        unsuitable(metrics, y),
    )
