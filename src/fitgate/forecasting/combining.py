"""Fits a linear combination of the simple forecasts that a forecast's features stand for."""

import numpy as np

from fitgate.runtime.learners.sample import Sample
from fitgate.runtime.learners.series import Combination
from fitgate.runtime.series.smoothing import divide

# A weight is expected within about 0.2 of zero, where the base forecast stands: 1 / 0.2² is 25.
PENALTY = 25
REWEIGHTINGS = 8
LEAST_ERROR = 0.3  # In scales. Smaller errors count as squared, which steadies the reweighting.


def fit_combination(sample: Sample, values: float, *, median: bool) -> Combination:
    """Fit ridge regression with no intercept, for the target's mean or for its median.

    The columns and the target are in scales, so they are not standardised. Many rows share a
    target, so the penalty goes by `values`, the number of distinct targets. The median is found by
    iteratively reweighted least squares.
    """
    matrix, y = sample.x.to_numpy(float), sample.y
    # A column that is larger than the errors is of a poor forecast, and should count for less.
    sizes = divide(sample.sample_weight @ matrix**2, sample.sample_weight @ y**2)
    penalty = np.diag(sizes.clip(1)) * PENALTY * len(y) / values
    row_weights = np.full(len(y), 1 / max(float(np.mean(y**2)), LEAST_ERROR**2))
    for _ in range(REWEIGHTINGS if median else 1):
        weighted = matrix.T * (row_weights * sample.sample_weight)
        weights = np.linalg.solve(weighted @ matrix + penalty, weighted @ y)
        row_weights = 1 / np.maximum(np.abs(y - matrix @ weights), LEAST_ERROR)
    return Combination(tuple(sample.x.columns), weights)
