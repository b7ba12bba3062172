"""Fitted trees. Each class predicts the sum over its trees."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .learner import blocks

WALKERS = 32_768  # Pairs of a row and a tree that go down together.
TREES_AT_ONCE = 25


@dataclass(frozen=True)
class Forest:
    """Deep trees over float32 columns with no blanks."""

    roots: np.ndarray
    features: np.ndarray  # For each node; -1 at a leaf.
    numbers: np.ndarray  # A node's threshold, or a leaf's value.
    steps: np.ndarray  # From a node to its left child, which its right child follows.

    def predict(self, x: np.ndarray) -> np.ndarray:
        x, out = np.ascontiguousarray(x, np.float32), np.zeros(len(x))
        # A few trees at a time stay in the processor's cache.
        for trees in blocks(len(self.roots), 1 + WALKERS // len(x)):
            for values in self.numbers[self._leaves(x, self.roots[trees])].reshape(-1, len(x)):
                out += values
        return out

    def _leaves(self, x: np.ndarray, roots: np.ndarray) -> np.ndarray:
        features, thresholds, children = self._nodes
        node, row = np.repeat(roots, len(x)), np.tile(np.arange(0, x.size, x.shape[1]), len(roots))
        leaves, walking = node.copy(), np.arange(len(node))
        while len(node):
            for _ in range(4):
                right = x.take(row + features.take(node)) > thresholds.take(node)
                node = children.take(node) + right
            leaves[walking] = node
            going = np.flatnonzero(self.steps.take(node) > 0)
            node, row, walking = node.take(going), row.take(going), walking.take(going)
        return leaves

    @cached_property
    def _nodes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A leaf leads to itself, so a walk need not look for its end at every step."""
        thresholds = np.where(self.features < 0, np.inf, self.numbers)
        # Rounded down, a threshold parts float32 values just as it did before.
        short = thresholds.astype(np.float32)
        short = np.where(short > thresholds, np.nextafter(short, -np.inf), short)
        return self.features.clip(min=0), short, np.arange(len(self.steps)) + self.steps


@dataclass(frozen=True)
class Booster:
    """LightGBM's own model, in its text format."""

    text: str

    def predict(self, x: np.ndarray) -> np.ndarray:
        x, out = np.ascontiguousarray(x), np.zeros(len(x))
        # A few trees at a time stay in the processor's cache, which is over twice as fast.
        for first in range(0, self._booster.num_trees(), TREES_AT_ONCE):
            out += self._booster.predict(x, first, TREES_AT_ONCE, raw_score=True, num_threads=1)
        return out

    @cached_property
    def _booster(self) -> Any:
        import lightgbm  # A second's work, which most models do not need.

        return lightgbm.Booster(model_str=self.text)
