"""A fitted Gaussian process with a Matérn plus a linear kernel."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .learner import blocks

BLOCK_CELLS = 40_000  # Of the kernel matrix at a time, which then stays in the processor's cache.


@dataclass(frozen=True)
class Kernel:
    """A trend through the first points, plus a solution for the neighbourhood that a row is in."""

    metric: np.ndarray  # Maps a row to the space that distances are taken in.
    slope: float
    smooth: float  # From 0 to 1, as the kernel goes from Matérn 1/2 to Matérn 3/2.
    points: np.ndarray
    trend: np.ndarray
    centres: np.ndarray  # Of the neighbourhoods.
    members: np.ndarray  # Each neighbourhood's points.
    weights: np.ndarray
    bounds: tuple[float, float]

    def predict(self, x: np.ndarray) -> np.ndarray:
        x = mapped(x, self.metric)
        left, cells = _left(x), nearest(x, self.centres)
        points, slopes = self._prepared
        out = (x * slopes[cells]).sum(axis=1)
        out += self._sum(left, points[: len(self.trend)], self.trend)
        order = np.argsort(cells)
        for rows in np.split(order, 1 + np.flatnonzero(np.diff(cells[order]))):
            members, weights = self.members[cells[rows[0]]], self.weights[cells[rows[0]]]
            near = points if len(members) == len(points) else points.take(members, axis=0)
            out[rows] += self._sum(left[rows], near, weights.astype(float))
        return np.asarray(out.clip(*self.bounds))

    def _sum(self, left: np.ndarray, right: np.ndarray, weights: np.ndarray) -> np.ndarray:
        out = np.empty(len(left))
        for rows in blocks(len(left), max(32, BLOCK_CELLS // (1 + len(right)))):
            out[rows] = _decay(_root(left[rows] @ right.T), self.smooth) @ weights
        return out

    @cached_property
    def _prepared(self) -> tuple[np.ndarray, np.ndarray]:
        """The points as `_sum` takes them, and the linear kernel's slopes in each neighbourhood."""
        points = self.points.astype(float)
        local = [
            weights @ points[at] for at, weights in zip(self.members, self.weights, strict=True)
        ]
        return _right(points), self.slope * (self.trend @ points[: len(self.trend)] + local)


def mapped(x: np.ndarray, metric: np.ndarray) -> np.ndarray:
    """`metric` is a matrix or, for a wide table, a scale for each column."""
    return np.ascontiguousarray(x @ metric if metric.ndim == 2 else x * metric)


def covariance(a: np.ndarray, b: np.ndarray, slope: float, smooth: float) -> np.ndarray:
    out = _decay(distances(a, b), smooth)
    out += (slope * a) @ b.T
    return out


def distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return _root(_left(a) @ _right(b).T)


def nearest(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    left, right = _left(x), _right(centres).T
    return np.concatenate([(left[rows] @ right).argmin(axis=1) for rows in blocks(len(x), 500)])


def _left(a: np.ndarray) -> np.ndarray:
    # The small constant keeps the root from magnifying rounding error between equal rows.
    return np.column_stack([-2 * a, (a * a).sum(axis=1) + 1e-4, np.ones(len(a))])


def _right(b: np.ndarray) -> np.ndarray:
    return np.column_stack([b, np.ones(len(b)), (b * b).sum(axis=1)])


def _root(squares: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(np.abs(squares, out=squares), out=squares))


def _decay(lengths: np.ndarray, smooth: float) -> np.ndarray:
    out: np.ndarray = smooth * lengths
    out += 1
    out *= np.exp(np.negative(lengths, out=lengths), out=lengths)
    return out
