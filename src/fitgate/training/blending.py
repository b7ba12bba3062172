"""Weighted means of other candidates, learnt from their out-of-fold predictions."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from fitgate.config import Cost, Loss
from fitgate.training.fit_cache import Predictions
from fitgate.training.losses import POWERS, row_losses
from fitgate.training.splits import Split

MOST_ROWS = 25_000
LEAST_WEIGHT = 0.02  # A member below this would add its size to the model and little else.


def blend(
    y: np.ndarray,
    sample_weight: np.ndarray | None,
    split: Split,
    cost: Cost,
    members: Sequence[Predictions],
    loss: Loss,
) -> tuple[np.ndarray, Predictions]:
    """Return the members' weights that ship, and the blend's predictions."""
    rows, folds = split.scored()
    stacked = np.column_stack([member.cv for member in members])

    def learn(seen: np.ndarray) -> np.ndarray:
        given = None if sample_weight is None else sample_weight[rows[seen]]
        return blend_weights(y[rows[seen]], stacked[seen], given, loss, cost)

    # Each fold is scored with weights from the other folds of its repeat, or the earlier ones.
    cv = np.empty(len(rows))
    for fold in range(len(split)):
        others = folds < fold if split.forward else folds != fold
        same_repeat = folds // split.per_repeat == fold // split.per_repeat
        cv[folds == fold] = stacked[folds == fold] @ learn(others & same_repeat)

    weights = learn(np.ones(len(rows), bool))
    test, train, probe, refit = (
        np.tensordot(weights, [getattr(member, part) for member in members], 1)
        for part in ("test", "train", "probe", "refit")
    )
    return weights, Predictions(cv, test, train, probe, refit)


def blend_weights(
    y: np.ndarray, stacked: np.ndarray, sample_weight: np.ndarray | None, loss: Loss, cost: Cost
) -> np.ndarray:
    """Return non-negative weights for the columns of `stacked`, summing to one, with least loss."""
    members, step = stacked.shape[1], 1 + len(y) // MOST_ROWS
    weights = np.full(members, 1 / members)
    if not len(y):
        return weights
    y = y[::step]
    errors = stacked[::step] - y[:, None]
    size = np.abs(errors).mean(axis=0).min() or 1
    y, errors = y / size, errors / size
    emphasis = counts = np.ones(len(y)) if sample_weight is None else sample_weight[::step]
    # Other losses are met by least squares again and again, each row weighted by loss / error²
    # or, for a deviance, by the inverse of its variance.
    for _ in range(1 if loss == "rmse" else 15):
        design = errors * np.sqrt(emphasis / emphasis.sum())[:, None]
        # Minimising |Ew|² + (sum(w) - 1)² gives the constrained weights times a constant.
        target = np.append(np.zeros(len(design)), 1)
        weights = nnls(np.vstack([design, np.ones(members)]), target, maxiter=100 * members)[0]
        weights /= weights.sum()
        left = errors @ weights
        if loss in POWERS:
            emphasis = counts / np.maximum(y + left, 0.001) ** POWERS[loss]
        else:
            left = np.where(left < 0, -1, 1) * np.maximum(np.abs(left), 0.01)
            emphasis = counts * row_losses(loss, np.zeros(len(y)), left, cost) / left**2
    weights[weights < min(LEAST_WEIGHT, weights.max())] = 0
    return np.asarray(weights / weights.sum())
