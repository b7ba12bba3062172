"""A fitted Gaussian process with a Matérn plus a linear kernel."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .learner import blocks

BLOCK_CELLS = 100_000  # Of the kernel matrix at a time, which then stays in the processor's cache.


@dataclass(frozen=True)
class Kernel:
    """Predicts a trend, plus the solution of the neighbourhood whose centre is nearest to the row.

    Attributes:
        metric: Maps a row to the space that the points are in. See `mapped`.
        slope: The factor of the linear kernel.
        smooth: From 0 to 1, as the kernel goes from Matérn 1/2 to Matérn 3/2.
        points: The support points.
        trend: The weights of the first few points, which count for every row. It may be empty.
        centres: A row for each neighbourhood.
        members: For each neighbourhood, the numbers of its points.
        weights: For each neighbourhood, the weights of those points.
        bounds: The least and the greatest prediction.
    """

    metric: np.ndarray
    slope: float
    smooth: float
    points: np.ndarray
    trend: np.ndarray
    centres: np.ndarray
    members: np.ndarray
    weights: np.ndarray
    bounds: tuple[float, float]

    def predict(self, x: np.ndarray) -> np.ndarray:
        x = mapped(x, self.metric)
        cells = nearest(x, self.centres) if len(self.centres) > 1 else np.zeros(len(x), int)
        left, points = _left(x), self._points
        out = self._matern_sum(left, points[: len(self.trend)], self.trend)
        out += np.einsum("ij,ij->i", x, self._slopes[cells])
        for cell in np.flatnonzero(np.bincount(cells)):
            rows, (members, weights) = np.flatnonzero(cells == cell), self._neighbourhoods[cell]
            out[rows] += self._matern_sum(left[rows], points[members], weights)
        return np.asarray(out.clip(*self.bounds))

    def _matern_sum(self, left: np.ndarray, right: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return, for each row, the weighted sum of its Matérn kernels with some points."""
        out = np.zeros(len(left))
        if not len(right):
            return out
        # With fewer rows than columns, BLAS spends much of its time on arranging the points.
        for rows in blocks(len(left), max(left.shape[1], BLOCK_CELLS // len(right))):
            out[rows] = matern(_root(left[rows] @ right.T), self.smooth) @ weights
        return out

    @cached_property
    def _points(self) -> np.ndarray:
        return _right(self.points.astype(float))

    @cached_property
    def _neighbourhoods(self) -> list[tuple[np.ndarray | slice, np.ndarray]]:
        """Each one's points and their weights. A slice of all the points saves copying them."""
        is_whole = self.members.shape[1] == len(self.points)
        return [
            (slice(None), weights[np.argsort(members)]) if is_whole else (members, weights)
            for members, weights in zip(self.members, self.weights.astype(float), strict=True)
        ]

    @cached_property
    def _slopes(self) -> np.ndarray:
        """A weighted sum of linear kernels is a plane: its slopes, for each neighbourhood."""
        points = self.points.astype(float)
        local = [w @ points[at] for at, w in zip(self.members, self.weights, strict=True)]
        return np.asarray(self.slope * (self.trend @ points[: len(self.trend)] + local))


def mapped(x: np.ndarray, metric: np.ndarray) -> np.ndarray:
    """Apply `metric` to rows. It is a matrix or, for a wide table, a scale for each column."""
    return np.ascontiguousarray(x @ metric if metric.ndim == 2 else x * metric)


def distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return sqrt(|a - b|² + 0.0001) for each row of `a` and each of `b`, by one matrix product.

    The small constant keeps the root from magnifying the rounding error between equal rows.
    """
    return _root(_left(a) @ _right(b).T)


def _left(a: np.ndarray) -> np.ndarray:
    return np.column_stack([-2 * a, (a * a).sum(axis=1) + 1e-4, np.ones(len(a))])


def _right(b: np.ndarray) -> np.ndarray:
    return np.column_stack([b, np.ones(len(b)), (b * b).sum(axis=1)])


def _root(squares: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(np.abs(squares, out=squares), out=squares))


def nearest(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the number of the centre that is nearest to each row."""
    return np.hstack([distances(x[rows], centres).argmin(axis=1) for rows in blocks(len(x), 500)])


def matern(distance: np.ndarray, smooth: float) -> np.ndarray:
    """Return (1 + smooth * distance) * exp(-distance). For speed, it overwrites `distance`."""
    out: np.ndarray = smooth * distance
    out += 1
    out *= np.exp(np.negative(distance, out=distance), out=distance)
    return out
