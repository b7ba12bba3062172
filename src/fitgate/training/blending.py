"""Weighted means of other candidates, learnt from their out-of-fold predictions.

There is little more to gain. In tuning, shrunk weights, bagged fold fits and a stacked
second level gained at most 0.2% on average, and weights chosen with the test in view under 1%.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from fitgate.config import Cost, Loss
from fitgate.runtime.card import Scope
from fitgate.runtime.learners.series import QuantileOffset
from fitgate.runtime.predictor import floored
from fitgate.training.fit_cache import Predictions
from fitgate.training.losses import POWERS, row_losses
from fitgate.training.problem import Problem

SAMPLE_ROWS = 25_000  # A few weights need no more to settle.
LEAST_WEIGHT = 0.02  # A member below this would add its size to the model and little else.
# Members are left out while that adds no more than this share to the loss. On 22 tables it saved a
# fifth of the time to predict, and cost 0.02% of the held-out error.
SPARE_LOSS = 0.001
REWEIGHTINGS = 15
# In units of the best member's MAE. Without these, one row could get an infinite weight.
LEAST_ERROR, LEAST_MEAN = 0.01, 0.001


@dataclass(frozen=True)
class Blend:
    """The members' weights, and anything that is added to their mean."""

    weights: np.ndarray
    offset: QuantileOffset | None

    def predict(self, problem: Problem, rows: np.ndarray, by_member: np.ndarray) -> np.ndarray:
        """Combine the members' predictions of these rows, which are stacked on the first axis."""
        mean = np.tensordot(self.weights, by_member, 1)
        if self.offset is None:
            return mean
        return floored(mean + self.offset.predict(problem.x.iloc[rows]), problem.floor)


def blend(
    problems: Mapping[Scope, Problem],
    members: Sequence[Predictions],
    loss: Loss,
    first_weights: np.ndarray,
) -> tuple[dict[Scope, Blend], Predictions]:
    """Return the blend that ships under each scope, and its predictions.

    Each row is blended with weights that were learnt without it, so the CV score stays honest.
    A forecast's first fold has no others to learn from, and gets `first_weights`.
    """
    problem, split = problems["tested"], problems["tested"].split
    rows, folds = split.scored()[0], split.blend_folds
    stacked = np.array([member.cv for member in members])

    cv = np.empty(len(rows))
    for fold in np.unique(folds):
        seen, own = split.blend_from(fold), folds == fold
        found = Blend(first_weights, None)
        if seen.any():
            found = _learn(problem, rows[seen], stacked[:, seen], loss)
        cv[own] = found.predict(problem, rows[own], stacked[:, own])

    tested = on_all_rows = _learn(problem, rows, stacked, loss)
    if split.forward and not problem.has_series:
        # The latest rows tell most of the next. They gain 3% on the tables of benchmarks/dated.py.
        predicted = np.hstack([stacked, [member.test for member in members]])
        on_all_rows = _learn(problems["all_rows"], np.append(rows, split.test), predicted, loss)
    places = {
        "test": (tested, split.test),
        "train": (tested, split.train_score_rows()),
        "probe": (tested, split.probe_rows(len(problem.inputs))),
        "new_subjects": (tested, problem.subjects.scored()),
        "refit": (on_all_rows, split.checked_rows()),
    }
    parts = {
        part: found.predict(problem, at, np.array([getattr(member, part) for member in members]))
        for part, (found, at) in places.items()
    }
    return {"tested": tested, "all_rows": on_all_rows}, Predictions(cv, **parts)


def _learn(problem: Problem, rows: np.ndarray, predicted: np.ndarray, loss: Loss) -> Blend:
    """Return the blend of least loss, given each member's held-out predictions of these rows."""
    thinned = slice(None, None, 1 + len(rows) // SAMPLE_ROWS)
    some, columns = rows[thinned], predicted[:, thinned].T
    y, row_weights = problem.y[some], problem.sample_weight(loss)[some]
    shrinkage = problem.blend_shrinkage(rows)

    def solve(used: np.ndarray) -> tuple[np.ndarray, float]:
        weights = np.zeros(len(predicted))
        weights[used] = _weights(y, columns[:, used], row_weights, loss, problem.cost, shrinkage)
        return weights, row_weights @ row_losses(loss, y, columns @ weights, problem.cost)

    weights, least = solve(problem.blend_members(rows, predicted, loss))
    if not problem.split.forward:  # In time, a member that adds little may matter next.
        weights = _pruned(weights, least * (1 + SPARE_LOSS), solve)
    if not weights.all():  # So that a candidate which it does not use makes no difference.
        weights = solve(weights > 0)[0]
    return Blend(weights, problem.blend_offset(rows, weights @ predicted, loss))


def _pruned(
    weights: np.ndarray, most_loss: float, solve: Callable[[np.ndarray], tuple[np.ndarray, float]]
) -> np.ndarray:
    """Leave out each member, the lightest first, that the rest can do without within `most_loss`.

    `solve` returns the best weights for the members that a mask marks, and their loss.
    """
    for member in np.argsort(weights, kind="stable"):
        others = (weights > 0) & (np.arange(len(weights)) != member)
        if weights[member] and others.any():
            without, loss = solve(others)
            weights = without if loss <= most_loss else weights
    return weights


def _weights(
    y: np.ndarray,
    predicted: np.ndarray,
    sample_weight: np.ndarray,
    loss: Loss,
    cost: Cost,
    shrinkage: float,
) -> np.ndarray:
    """Return the weights of least loss for the columns of `predicted`: non-negative, summing to 1.

    The method is iteratively reweighted least squares. Each round weights a row by its loss over
    its squared error or, for a deviance or the log loss, by the inverse of its variance.
    """
    errors = predicted - y[:, None]
    best_mae = np.abs(errors).mean(axis=0).min() or 1
    y, errors = y / best_mae, errors / best_mae

    row_weights = sample_weight
    for _ in range(1 if loss == "rmse" else REWEIGHTINGS):
        weights = _least_squares_weights(errors, row_weights, shrinkage)
        error = errors @ weights
        if loss in POWERS:
            row_weights = sample_weight / np.maximum(y + error, LEAST_MEAN) ** POWERS[loss]
        elif loss == "log_loss":
            probabilities = (y + error) * best_mae
            row_weights = sample_weight / (probabilities * (1 - probabilities))
        else:
            error = np.where(error < 0, -1, 1) * np.maximum(np.abs(error), LEAST_ERROR)
            row_weights = sample_weight * row_losses(loss, np.zeros(len(y)), error, cost) / error**2
    weights[weights < min(LEAST_WEIGHT, weights.max())] = 0
    return np.asarray(weights / weights.sum())


def _least_squares_weights(
    errors: np.ndarray, row_weights: np.ndarray, shrinkage: float
) -> np.ndarray:
    """Return the w that minimises |Ew|² + penalty |w|² where w >= 0 and sum(w) = 1.

    The penalty, which pulls towards equal weights, is `shrinkage` times the best member's squared
    error. Non-negative least squares, with (sum(w) - 1)² added, gives that w times a constant.
    """
    members = errors.shape[1]
    weighted = errors * np.sqrt(row_weights / row_weights.sum())[:, None]
    penalty = shrinkage * (weighted**2).sum(axis=0).min()
    design = np.vstack([weighted, np.sqrt(penalty) * np.eye(members), np.ones(members)])
    target = np.append(np.zeros(len(errors) + members), 1)
    weights = nnls(design, target, maxiter=100 * members)[0]
    return np.asarray(weights / weights.sum())
