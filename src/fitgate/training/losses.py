"""What each row's error costs, for the searches and blends that minimise it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fitgate.config import Cost, Loss

POWERS = {"poisson": 1.0, "tweedie": 1.5}  # The variance grows as the mean to this power.
_MEDIAN_AIMS = {"quantile", "median", "combined_median", "mae", "l1", "regression_l1"}


def aims_at_median(model: Any, params: Mapping[str, Any]) -> bool:
    """Whether a model with these parameters aims at the median, or at another quantile."""
    return not _MEDIAN_AIMS.isdisjoint(
        map(str, (model, params.get("objective"), params.get("loss")))
    )


def row_losses(loss: Loss, actual: np.ndarray, predicted: np.ndarray, cost: Cost) -> np.ndarray:
    """Return each row's loss. For "rmse" that is its squared error, and for "mase" its error."""
    errors = predicted - actual
    if loss in POWERS:
        return deviances(actual, predicted, POWERS[loss])
    if loss == "log_loss":
        return log_losses(actual, predicted)
    if loss == "rmse":
        return np.asarray(errors**2)
    prices = np.where(errors < 0, cost.under, cost.over) if loss == "cost" else 1
    return np.asarray(prices * np.abs(errors))


def log_losses(y: np.ndarray, p: np.ndarray) -> np.ndarray:
    """Return each row's log loss. As in scikit-learn, even that of a sure miss is finite."""
    tiny = np.finfo(float).eps
    return np.asarray(-np.log(np.where(y == 1, p, 1 - p).clip(tiny, 1)))


def deviances(y: np.ndarray, p: np.ndarray, power: float) -> np.ndarray:
    """Return each row's Tweedie deviance; infinite where `p` is zero and `y` is not.

    scikit-learn gives only their mean.
    """
    with np.errstate(all="ignore"):
        if power == 1:
            half = np.where(y > 0, y * np.log(y / p), 0) - y + p
        else:
            cross = np.where(y > 0, y * p ** (1 - power), 0) / (1 - power)
            half = (y ** (2 - power) / (1 - power) + p ** (2 - power)) / (2 - power) - cross
    return np.asarray(2 * np.maximum(half, 0))  # Rounding can take it below 0.
