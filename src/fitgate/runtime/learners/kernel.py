"""A fitted Gaussian process with an exponential plus a linear kernel."""

from dataclasses import dataclass

import numpy as np

from .learner import blocks

BLOCK_CELLS = 60_000  # Of the kernel matrix at a time, which then stays in the processor's cache.


@dataclass(frozen=True)
class Kernel:
    """A trend through the first points, plus a solution for the neighbourhood that a row is in."""

    scales: np.ndarray
    slope: float
    points: np.ndarray
    trend: np.ndarray
    centres: np.ndarray  # Of the neighbourhoods.
    members: np.ndarray  # Each neighbourhood's points.
    weights: np.ndarray
    bounds: tuple[float, float]

    def predict(self, x: np.ndarray) -> np.ndarray:
        x, out = np.ascontiguousarray(x * self.scales), np.empty(len(x))
        cells = nearest(x, self.centres)
        for cell in np.unique(cells):
            points = self.points[np.r_[: len(self.trend), self.members[cell]]].astype(float)
            weights = np.r_[self.trend, self.weights[cell]]
            rows, far = np.flatnonzero(cells == cell), _right(points)
            near = _left(x[rows])
            out[rows] = x[rows] @ (self.slope * weights @ points)
            for block in blocks(len(rows), 1 + BLOCK_CELLS // len(points)):
                out[rows[block]] += _decay(_root(near[block] @ far)) @ weights
        return np.asarray(out.clip(*self.bounds))


def covariance(a: np.ndarray, b: np.ndarray, slope: float) -> np.ndarray:
    out = _decay(distances(a, b))
    out += (slope * a) @ b.T
    return out


def distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return _root(_left(a) @ _right(b))


def nearest(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    left, right = _left(x), _right(centres)
    return np.concatenate([(left[rows] @ right).argmin(axis=1) for rows in blocks(len(x), 500)])


def _left(a: np.ndarray) -> np.ndarray:
    # The small constant keeps the root from magnifying rounding error between equal rows.
    return np.column_stack([-2 * a, (a * a).sum(axis=1) + 1e-4, np.ones(len(a))])


def _right(b: np.ndarray) -> np.ndarray:
    return np.vstack([b.T, np.ones(len(b)), (b * b).sum(axis=1)])


def _root(squares: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(np.abs(squares, out=squares), out=squares))


def _decay(lengths: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(np.negative(lengths, out=lengths), out=lengths))
