"""Forecast combination by ridge regression, shrunk towards the base forecast."""

import numpy as np

from fitgate.runtime.learners.sample import Sample
from fitgate.runtime.learners.series import Combination
from fitgate.runtime.series.panel import ForecastSpec
from fitgate.runtime.series.smoothing import divide

RIDGE_PENALTY = 25  # 1 / 0.2², for a normal prior on each weight with a standard deviation of 0.2.
IRLS_ITERATIONS = 8
HUBER_THRESHOLD = 0.3  # In scales. Smaller errors count as squared, which steadies the iterations.


def effective_size(values: float, spec: ForecastSpec) -> float:
    """Return how many independent values these are worth: a day's n periods count as sqrt(n)."""
    return float(values / max(spec.frequency.per_day, 1) ** 0.5)


def fit_combination(sample: Sample, independent_values: float, *, median: bool) -> Combination:
    """Fit ridge regression with no intercept, for the target's mean or for its median.

    The columns and the target are already scaled. Many rows share a target, so the penalty grows
    with the rows for each independent value. The median is fitted by iteratively reweighted least
    squares (IRLS).
    """
    x, y = sample.x.to_numpy(float), sample.y
    # A forecast that differs from the base by more than the errors do is poor, and is shrunk more.
    relative_squares = divide(sample.sample_weight @ x**2, sample.sample_weight @ y**2)
    penalty = np.diag(relative_squares.clip(1)) * RIDGE_PENALTY * len(y) / independent_values
    precisions = np.full(len(y), 1 / max(float(np.mean(y**2)), HUBER_THRESHOLD**2))
    for _ in range(IRLS_ITERATIONS if median else 1):
        weighted = x.T * (precisions * sample.sample_weight)
        weights = np.linalg.solve(weighted @ x + penalty, weighted @ y)
        precisions = 1 / np.maximum(np.abs(y - x @ weights), HUBER_THRESHOLD)
    return Combination(tuple(sample.x.columns), weights)
