"""scikit-learn's tree and forests, kept as arrays."""

from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from fitgate.learners.task import Task
from fitgate.runtime.learners.trees import Forest
from fitgate.runtime.privacy import MIN_ROWS


def fit_trees(regressor: type, task: Task, **params: Any) -> Forest:
    ours: dict[str, Any] = {"random_state": task.seed, "min_samples_leaf": MIN_ROWS}
    if task.signs.any():
        ours["monotonic_cst"] = task.signs
    if regressor is not DecisionTreeRegressor:
        ours |= bounded_settings(
            len(task.x), task.x.shape[1], whole=params.get("bootstrap") is False
        )
    fitted = regressor(**ours | params).fit(task.x, task.y, sample_weight=task.sample.weights)
    trees = [member.tree_ for member in getattr(fitted, "estimators_", [fitted])]
    features, numbers, steps = zip(*(_nodes(tree, len(trees)) for tree in trees), strict=True)
    roots = np.cumsum([0, *map(len, steps[:-1])])
    return Forest(roots, *map(np.concatenate, (features, numbers, steps)))


def bounded_settings(rows: int, columns: int, whole: bool) -> dict[str, Any]:
    """Settings that bound a forest's time and its size on disk."""
    drawn = rows if whole else min(rows, max(5000, rows // 8))
    sampled = {"bootstrap": True, "max_samples": drawn} if drawn < rows else {}
    leaf, share = max(MIN_ROWS, drawn // 4000), min(0.5, 100 / columns)
    return {"n_estimators": 40, "max_features": share, "min_samples_leaf": leaf} | sampled


def _nodes(tree: Any, trees: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A tree's nodes in an order that puts each pair of children side by side."""
    splits = np.flatnonzero(tree.children_left >= 0)
    order = np.r_[0, np.c_[tree.children_left[splits], tree.children_right[splits]].ravel()]
    left, place = tree.children_left[order], np.argsort(order)
    leaf = left < 0
    return (
        np.where(leaf, -1, tree.feature[order]).astype(np.int32),
        np.where(leaf, tree.value[order, 0, 0] / trees, tree.threshold[order]),
        np.where(leaf, 0, place[left] - np.arange(len(order))).astype(np.int32),
    )
