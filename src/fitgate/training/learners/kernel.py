"""A Gaussian process that learns a scale for each column.

The exact solution is cubic in the rows. So past `exact_rows` the trend is fitted through a few
landmark rows, and what is left by exact solutions in overlapping neighbourhoods.
"""

import numpy as np
from scipy import linalg

from fitgate.runtime.learners.kernel import Kernel, covariance, distances, nearest
from fitgate.runtime.learners.learner import Linked
from fitgate.training.learners.task import Task

LANDMARKS = 300
NEIGHBOURS = 500
BATCH = 250


def fit_kernel(
    task: Task,
    *,
    max_rows: int = 50_000,
    exact_rows: int = 3_000,
    steps: int = 72,
    random_state: int | None = None,
) -> Linked:
    rng = np.random.default_rng(task.seed if random_state is None else random_state)
    rows, standard = rng.permutation(len(task.y))[:max_rows], task.sample.standard()
    x, y, mass = task.x[rows], standard[rows], task.sample.mass[rows]
    scales, slope, noise = _learn(x, y, mass, steps, rng)
    points = (x * scales).astype(np.float32)  # Halves the stored model.
    x = points.astype(float)

    if len(y) <= max(exact_rows, NEIGHBOURS):
        trend, centres, members = np.empty(0), x[:1].copy(), np.arange(len(y))[None]
    else:
        marks, root = x[:LANDMARKS], np.sqrt(mass)
        basis = covariance(x, marks, slope)
        basis *= root[:, None]
        prior = noise * covariance(marks, marks, slope)
        trend = _solve(basis.T @ basis + prior, 1e-9 * len(y), (y * root) @ basis)
        y = y - basis @ trend / root
        centres = _cluster(x, round(2.2 * len(y) / NEIGHBOURS))
        members = np.sort(np.argpartition(distances(centres, x), NEIGHBOURS)[:, :NEIGHBOURS])
    weights = [_solve(covariance(x[c], x[c], slope), noise / mass[c], y[c]) for c in members]
    bounds = standard.min(), standard.max()
    cells = centres, members.astype(np.int32), np.array(weights)
    centre, scale = task.moments
    return Linked(Kernel(scales, slope, points, trend, *cells, bounds), scale=scale, centre=centre)


def _learn(
    x: np.ndarray, y: np.ndarray, mass: np.ndarray, steps: int, rng: np.random.Generator
) -> tuple[np.ndarray, float, float]:
    """Climbs the marginal likelihood of small batches with Adam, in the settings' logs."""
    start = max(x.var(axis=0).sum(), 1) ** -0.5
    logs = np.log(np.r_[np.full(x.shape[1], start), 0.1, 0.05])
    mean = square = np.zeros_like(logs)
    for step in range(1, steps + 1):
        scales, (slope, noise) = np.exp(logs[:-2]), np.exp(logs[-2:])
        rows = rng.choice(len(y), min(len(y), 8_000), replace=False)
        if step % 2 == 0:  # Scattered rows show the trend; only neighbours show the detail.
            pool = x[rows] * scales
            rows = rows[np.argsort(distances(pool[:1], pool)[0], kind="stable")]
        rows = rows[:BATCH]
        a, target, noises = x[rows] * scales, y[rows], noise / mass[rows]
        distance, linear = distances(a, a), slope * a @ a.T
        near = np.exp(-distance)
        inverse = linalg.inv(near + linear + np.diag(noises + 1e-6), assume_a="pos")
        fitted = inverse @ target
        # The likelihood's gradient in the kernel matrix, with the amplitude at its best.
        pull = np.outer(fitted, fitted) * len(a) / max(fitted @ target, 1e-12) - inverse
        local = pull * near / distance
        by_scale = 2 * (((local + slope * pull) @ a * a).sum(0) - local.sum(1) @ a**2)
        by_scale -= (logs[:-2] - logs[:-2].mean()) * len(a) / len(y)  # A prior for like scales.
        gradient = np.r_[by_scale, (pull * linear).sum(), noises @ pull.diagonal()]
        mean, square = 0.8 * mean + 0.2 * gradient, 0.95 * square + 0.05 * gradient**2
        rate = 0.2 * min(1, 2 * (1 - (step - 1) / steps)) / (1 - 0.8**step)
        logs += rate * mean / (np.sqrt(square / (1 - 0.95**step)) + 0.01)
    return np.exp(logs[:-2]), float(np.exp(logs[-2])), float(np.exp(logs[-1])) + 1e-6


def _solve(matrix: np.ndarray, penalty: float | np.ndarray, target: np.ndarray) -> np.ndarray:
    # Equal rows make the matrix singular, and rounding may then outweigh a small penalty.
    matrix[np.diag_indices_from(matrix)] += penalty + 1e-12 * np.trace(matrix)
    factor = linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    return np.asarray(linalg.cho_solve(factor, target, check_finite=False))


def _cluster(x: np.ndarray, count: int) -> np.ndarray:
    """A few rounds of k-means; scikit-learn's warns when rows repeat, and even cover is enough."""
    centres = x[:count]
    for _ in range(5):
        cells = nearest(x, centres)
        centres = np.array([x[cells == cell].mean(axis=0) for cell in np.unique(cells)])
    return centres
