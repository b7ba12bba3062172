"""A fitted Gaussian process with a Matérn plus a linear kernel."""

from dataclasses import dataclass

import numpy as np

from .learner import blocks

BLOCK_CELLS = 60_000  # Of the kernel matrix at a time, which then stays in the processor's cache.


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
        x, out = mapped(x, self.metric), np.empty(len(x))
        cells = nearest(x, self.centres)
        for cell in np.unique(cells):
            points = self.points[np.r_[: len(self.trend), self.members[cell]]].astype(float)
            weights = np.r_[self.trend, self.weights[cell]]
            rows, far = np.flatnonzero(cells == cell), _right(points)
            near = _left(x[rows])
            out[rows] = x[rows] @ (self.slope * weights @ points)
            for block in blocks(len(rows), 1 + BLOCK_CELLS // len(points)):
                out[rows[block]] += _decay(_root(near[block] @ far), self.smooth) @ weights
        return np.asarray(out.clip(*self.bounds))


def mapped(x: np.ndarray, metric: np.ndarray) -> np.ndarray:
    """`metric` is a matrix or, for a wide table, a scale for each column."""
    return np.ascontiguousarray(x @ metric if metric.ndim == 2 else x * metric)


def covariance(a: np.ndarray, b: np.ndarray, slope: float, smooth: float) -> np.ndarray:
    out = _decay(distances(a, b), smooth)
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


def _decay(lengths: np.ndarray, smooth: float) -> np.ndarray:
    out = smooth * lengths
    out += 1
    out *= np.exp(np.negative(lengths, out=lengths), out=lengths)
    return out
