"""Fits scikit-learn's tree and forests, and keeps them as arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from fitgate.learners.task import Task
from fitgate.runtime.learners.trees import Forest
from fitgate.runtime.privacy import MIN_ROWS


def fit_trees(regressor: type, task: Task, **params: Any) -> Forest:
    """Fit a scikit-learn tree or forest of the class `regressor`."""
    settings = {"random_state": task.seed} | tree_defaults(regressor, len(task.x), params)
    if regressor is not DecisionTreeRegressor:
        settings["max_features"] = min(0.5, 100 / task.x.shape[1])
    if task.signs.any():
        settings["monotonic_cst"] = task.signs
    fitted = regressor(**settings | params).fit(task.x, task.y, sample_weight=task.sample.weights)
    return export_forest([member.tree_ for member in getattr(fitted, "estimators_", [fitted])])


def tree_defaults(regressor: type, rows: int, params: Mapping[str, Any]) -> dict[str, Any]:
    """Return the defaults that differ from scikit-learn's.

    They bound a forest's time and its size on disk: on a large table each tree grows on a sample
    of the rows, and to about 4,000 leaves at most.
    """
    if regressor is DecisionTreeRegressor:
        return {"min_samples_leaf": MIN_ROWS}
    drawn = rows if params.get("bootstrap") is False else min(rows, max(5000, rows // 8))
    sampling = {"bootstrap": True, "max_samples": drawn} if drawn < rows else {}
    return {"n_estimators": 40, "min_samples_leaf": max(MIN_ROWS, drawn // 4000)} | sampling


def export_forest(trees: list[Any]) -> Forest:
    """Return the mean of scikit-learn `Tree`s, renumbered so that siblings lie side by side."""
    features, numbers, steps = [], [], []
    for tree in trees:
        splits = np.flatnonzero(tree.children_left >= 0)
        order = np.r_[0, np.c_[tree.children_left[splits], tree.children_right[splits]].ravel()]
        left = tree.children_left[order]
        is_leaf = left < 0
        features.append(np.where(is_leaf, -1, tree.feature[order]))
        numbers.append(
            np.where(is_leaf, tree.value[order, 0, 0] / len(trees), tree.threshold[order])
        )
        steps.append(np.where(is_leaf, 0, np.argsort(order)[left] - np.arange(len(order))))
    roots = np.cumsum([0, *map(len, steps[:-1])])
    return Forest(
        roots, np.hstack(features, dtype="i4"), np.hstack(numbers), np.hstack(steps, dtype="i4")
    )
