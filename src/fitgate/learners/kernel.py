"""Fits `kernel`: a Gaussian process that learns which columns, and which mixes of them, matter.

The model keeps no row. It is a sum of kernels around support points, each the mean of a few
neighbouring rows, with weights that are fitted to all the rows (the subset of regressors method).

That solution is cubic in the rows. So past `exact_rows` the trend is fitted through a few landmark
points, and what is left by solutions in overlapping neighbourhoods.
"""

import numpy as np
from scipy import linalg

from fitgate.learners.components import principal_axes
from fitgate.learners.kernel_settings import learn_settings, unpack
from fitgate.learners.support_points import group_means, group_neighbours, neighbourhoods
from fitgate.learners.task import Task
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.learners.kernel import Kernel, distances, mapped, matern
from fitgate.runtime.learners.learner import Linked, Widened, widened
from fitgate.runtime.privacy import MIN_ROWS

LANDMARKS = 300  # The trend's cost is the rows times the square of these.


def fit_kernel(
    task: Task,
    *,
    max_rows: int = 50_000,
    exact_rows: int = 3_000,
    steps: int = 72,
    neighbours: int = 500,
    rows_per_point: int = MIN_ROWS,
    components: int = 16,
    random_state: int | None = None,
) -> Linked:
    """Learn the hyperparameters, place the support points, and solve for their weights.

    It learns from at most `max_rows` rows, and takes `steps` steps to find the hyperparameters.
    Past `exact_rows`, `neighbours` is the size of each neighbourhood.
    """
    if min(max_rows, neighbours, rows_per_point) < 1:
        raise FitgateError("kernel needs max_rows, neighbours and rows_per_point of 1 or more.")
    rng = np.random.default_rng(task.seed if random_state is None else random_state)
    standard = task.sample.standard()
    drawn = rng.permutation(len(standard))[:max_rows]
    axes = principal_axes(task, components)
    x = widened(task.x[drawn], axes)
    y, sample_weight = standard[drawn], task.sample.sample_weight[drawn]
    settings = learn_settings(x, y, sample_weight, steps, rng)
    metric, slope, smooth, noise = unpack(settings, x.shape[1])

    x = mapped(x, metric)
    point_of_row = group_neighbours(x, rows_per_point)
    # Shuffled, so that the first points are a fair sample to use as landmarks.
    point_of_row = rng.permutation(point_of_row.max() + 1)[point_of_row]
    stored_points = group_means(x, point_of_row).astype(np.float32)  # Halves the model's size.
    points = stored_points.astype(float)

    def covariance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.asarray(matern(distances(a, b), smooth) + (slope * a) @ b.T)

    def solve(support: np.ndarray, rows: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Return the weights of the points numbered in `support` that best fit `target[rows]`."""
        prior = covariance(points[support], points[support])
        if len(support) == len(rows):  # Each point is a row, so this is the exact Gaussian process.
            rows = rows[np.argsort(point_of_row[rows])]
            return _cholesky_solve(prior, noise / sample_weight[rows], target[rows])
        root_weight = np.sqrt(sample_weight[rows])
        basis = covariance(x[rows], points[support]) * root_weight[:, None]
        moments = (target[rows] * root_weight) @ basis
        return _cholesky_solve(basis.T @ basis + noise * prior, 1e-9 * len(rows), moments)

    if len(y) <= max(exact_rows, neighbours):
        trend = np.empty(0)
        centres, members = points[:1].copy(), np.arange(len(points))[None]
    else:
        landmarks = np.arange(min(LANDMARKS, len(points)))
        trend = solve(landmarks, np.arange(len(y)), y)
        y = y - covariance(x, points[landmarks]) @ trend
        size = min(int(np.ceil(neighbours / rows_per_point)), len(points))
        centres, members = neighbourhoods(points, size)
    solved = [solve(near, np.flatnonzero(np.isin(point_of_row, near)), y) for near in members]
    weights = np.array(solved, np.float32)
    bounds = tuple(task.sample.standard(np.array(task.sample.bounds)))
    model = Kernel(metric, slope, smooth, stored_points, trend, centres, members, weights, bounds)
    return Linked(Widened(axes, model), scale=task.sample.deviation, centre=task.sample.centre)


def _cholesky_solve(matrix: np.ndarray, penalty: float | np.ndarray, y: np.ndarray) -> np.ndarray:
    """Solve (matrix + diag(penalty)) w = y for w, overwriting the matrix."""
    # Equal rows make the matrix singular, and rounding may then outweigh a small penalty.
    matrix[np.diag_indices_from(matrix)] += penalty + 1e-12 * np.trace(matrix)
    factor = linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    return np.asarray(linalg.cho_solve(factor, y, check_finite=False))
