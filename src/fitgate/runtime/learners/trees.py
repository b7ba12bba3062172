"""Fitted trees. Each class predicts the sum over its trees."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..environment import require_lightgbm
from .learner import blocks

WALKERS = 32_768  # Pairs of a row and a tree that go down together.
LEVELS_AT_ONCE = 4  # Walked between checks for a leaf. Checking at each is 1.6 times as slow.
# With 300 trees of 127 leaves, batches make LightGBM 1.6 times as fast on 10,000 rows. On one row
# it is 0.2 times as fast, which loses under a millisecond (benchmarks/fast_paths.py).
TREES_AT_ONCE = 25


@dataclass(frozen=True)
class Forest:
    """Deep trees over float32 columns with no blanks, which predict without scikit-learn.

    40 extra trees predict 10,000 rows as fast as there, and one row 17 times as fast.

    Attributes:
        roots: The number of each tree's first node. The other arrays run over all the nodes.
        features: The column that a node splits on, or -1 at a leaf.
        numbers: A split's threshold, or a leaf's value.
        steps: How far on a node's left child is, or 0 at a leaf. Its right child comes next.
    """

    roots: np.ndarray
    features: np.ndarray
    numbers: np.ndarray
    steps: np.ndarray

    def predict(self, x: np.ndarray) -> np.ndarray:
        x, out = np.ascontiguousarray(x, np.float32), np.zeros(len(x))
        # A few trees at a time stay in the processor's cache.
        for trees in blocks(len(self.roots), 1 + WALKERS // len(x)):
            for values in self.numbers[self._leaves(x, self.roots[trees])].reshape(-1, len(x)):
                out += values
        return out

    def _leaves(self, x: np.ndarray, roots: np.ndarray) -> np.ndarray:
        """Return the leaf of each row in the first tree, then in the second, and so on."""
        features, thresholds, children = self._nodes
        node = np.repeat(roots, len(x))
        row_start = np.tile(np.arange(0, x.size, x.shape[1]), len(roots))
        leaves, walking = node.copy(), np.arange(len(node))
        while len(node):
            for _ in range(LEVELS_AT_ONCE):
                goes_right = x.take(row_start + features.take(node)) > thresholds.take(node)
                node = children.take(node) + goes_right
            leaves[walking] = node
            going = np.flatnonzero(self.steps.take(node) > 0)
            node, row_start, walking = node.take(going), row_start.take(going), walking.take(going)
        return leaves

    @cached_property
    def _nodes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each node's column, threshold and left child, such that a leaf leads to itself."""
        thresholds = np.where(self.features < 0, np.inf, self.numbers)
        return self.features.clip(min=0), thresholds, np.arange(len(self.steps)) + self.steps


@dataclass(frozen=True)
class Booster:
    """LightGBM's own model, in its text format, for the trees that `Masks` cannot hold."""

    text: str

    def __post_init__(self) -> None:
        require_lightgbm()  # So that a model fails when it is loaded, and not at each request.

    def predict(self, x: np.ndarray) -> np.ndarray:
        x, out = np.ascontiguousarray(x), np.zeros(len(x))
        # A few trees at a time stay in the processor's cache.
        for first in range(0, self._booster.num_trees(), TREES_AT_ONCE):
            out += self._booster.predict(x, first, TREES_AT_ONCE, raw_score=True, num_threads=1)
        return out

    @cached_property
    def _booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.text)
