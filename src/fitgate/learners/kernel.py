"""A Gaussian process that learns which columns, and which mixes of them, matter.

The model keeps no row. It is a sum of kernels around support points, each the mean of a few
neighbouring rows, with weights that are fitted to all the rows (the subset of regressors method).

That solution is cubic in the rows. So past `exact_rows` the trend is fitted through a few landmark
points, and what is left by solutions in overlapping neighbourhoods.
"""

import numpy as np
from scipy import linalg

from fitgate.learners.support_points import group_means, group_neighbours
from fitgate.learners.task import Task
from fitgate.runtime.learners.kernel import Kernel, covariance, distances, mapped, nearest
from fitgate.runtime.learners.learner import Linked, blocks
from fitgate.runtime.privacy import MIN_ROWS

LANDMARKS = 300
OVERLAP = 4  # How many neighbourhoods a row is in, on average.
BATCH = 250
MIXING_PRIOR = 150
MOST_MIXED = 128  # Columns. Past this the metric is only a scale for each.


def fit_kernel(
    task: Task,
    *,
    max_rows: int = 50_000,
    exact_rows: int = 3_000,
    steps: int = 72,
    neighbours: int = 500,
    rows_per_point: int = MIN_ROWS,
    random_state: int | None = None,
) -> Linked:
    if min(max_rows, neighbours, rows_per_point) < 1:
        raise ValueError("kernel needs max_rows, neighbours and rows_per_point of 1 or more.")
    rng = np.random.default_rng(task.seed if random_state is None else random_state)
    rows, standard = rng.permutation(len(task.y))[:max_rows], task.sample.standard()
    x, y, sample_weight = task.x[rows], standard[rows], task.sample.sample_weight[rows]
    metric, slope, smooth, noise = _learn(x, y, sample_weight, steps, rng)
    x = mapped(x, metric)
    groups = group_neighbours(x, rows_per_point)
    shuffled = rng.permutation(groups.max() + 1)  # So that the first points are a fair sample.
    groups = shuffled[groups]
    points = group_means(x, groups).astype(np.float32)  # Halves the stored model.
    support = points.astype(float)

    def solve(at: np.ndarray, rows: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The weights of the support points `at` that best fit these rows' targets."""
        prior = covariance(support[at], support[at], slope, smooth)
        if len(at) == len(rows):  # Each point is a row, so this is the exact Gaussian process.
            rows = rows[np.argsort(groups[rows])]
            return _solve(prior, noise / sample_weight[rows], y[rows])
        root = np.sqrt(sample_weight[rows])
        basis = covariance(x[rows], support[at], slope, smooth) * root[:, None]
        return _solve(basis.T @ basis + noise * prior, 1e-9 * len(rows), (y[rows] * root) @ basis)

    if len(y) <= max(exact_rows, neighbours):
        trend, centres, members = np.empty(0), support[:1].copy(), np.arange(len(points))[None]
    else:
        landmarks = np.arange(min(LANDMARKS, len(points)))
        trend = solve(landmarks, np.arange(len(y)), y)
        y = y - covariance(x, support[landmarks], slope, smooth) @ trend
        size = min(-(-neighbours // rows_per_point), len(points))
        centres, members = _neighbourhoods(support, size)
    weights = [solve(near, np.flatnonzero(np.isin(groups, near)), y) for near in members]
    bounds = standard.min(), standard.max()
    cells = centres, members, np.array(weights, np.float32)
    centre, scale = task.moments
    return Linked(
        Kernel(metric, slope, smooth, points, trend, *cells, bounds), scale=scale, centre=centre
    )


def _learn(
    x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray, steps: int, rng: np.random.Generator
) -> tuple[np.ndarray, float, float, float]:
    """Climbs the marginal likelihood of small batches with Adam.

    Returns the metric, the linear kernel's weight, the smoothness and the noise.
    """
    width = x.shape[1]
    mixed = width if width <= MOST_MIXED else 0
    start = max(x.var(axis=0).sum(), 1) ** -0.5
    settings = np.r_[np.log([0.1, 0.05, 1, *[start] * width]), np.zeros(mixed**2)]
    mean = square = np.zeros_like(settings)
    rates = np.r_[np.full(3 + width, 0.2), np.full(mixed**2, 0.12 / width**0.5)]
    logs, mixing = settings[3 : 3 + width], settings[3 + width :].reshape(mixed, mixed)

    def current() -> tuple[np.ndarray, float, float, float]:
        slope, noise, odds = np.exp(settings[:3]).tolist()
        metric = (np.eye(width) + mixing) * np.exp(logs)[:, None] if mixed else np.exp(logs)
        return metric, slope, odds / (1 + odds), noise + 1e-6

    for step in range(1, steps + 1):
        metric, slope, smooth, noise = current()
        rows = rng.choice(len(y), min(len(y), 8_000), replace=False)
        if step % 3:  # Scattered rows show the trend; only neighbours show the detail.
            pool = mapped(x[rows], metric)
            rows = rows[np.argsort(distances(pool[:1], pool)[0], kind="stable")]
        rows = rows[:BATCH]
        a, target, noises = mapped(x[rows], metric), y[rows], noise / sample_weight[rows]
        distance, linear = distances(a, a), slope * a @ a.T
        near = np.exp(-distance)
        matrix = near * (1 + smooth * distance) + linear
        # With no noise in the target, the matrix would end up singular.
        matrix[np.diag_indices_from(matrix)] += noises.clip(min=1e-11 * np.trace(matrix))
        inverse = linalg.inv(matrix, assume_a="pos")
        fitted = inverse @ target
        # The likelihood's gradient in the kernel matrix, with the amplitude at its best.
        pull = np.outer(fitted, fitted) * len(a) / max(fitted @ target, 1e-12) - inverse
        near *= pull
        local = near * ((1 - smooth) / distance + smooth)
        by_point = 2 * ((local + slope * pull) @ a - local.sum(1)[:, None] * a)
        share = len(a) / len(y)  # Of the priors: for like scales, and for little mixing.
        by_scaled = by_point @ (np.eye(width) + mixing).T if mixed else by_point
        scaled = x[rows] * np.exp(logs)
        by_mixing = scaled[:, :mixed].T @ by_point[:, :mixed] - MIXING_PRIOR * share * mixing
        gradient = np.r_[
            np.vdot(pull, linear),
            noises @ pull.diagonal(),
            np.vdot(near, distance) * smooth * (1 - smooth),
            (by_scaled * scaled).sum(0) - (logs - logs.mean()) * share,
            by_mixing.ravel(),
        ]
        mean, square = 0.8 * mean + 0.2 * gradient, 0.95 * square + 0.05 * gradient**2
        pace = min(1, 2 * (1 - (step - 1) / steps)) / (1 - 0.8**step)
        settings += pace * rates * mean / (np.sqrt(square / (1 - 0.95**step)) + 0.01)
        logs.clip(max=7, out=logs)  # Beyond that, rounding swamps the distances.
    return current()


def _solve(matrix: np.ndarray, penalty: float | np.ndarray, target: np.ndarray) -> np.ndarray:
    # Equal rows make the matrix singular, and rounding may then outweigh a small penalty.
    matrix[np.diag_indices_from(matrix)] += penalty + 1e-12 * np.trace(matrix)
    factor = linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    return np.asarray(linalg.cho_solve(factor, target, check_finite=False))


def _neighbourhoods(x: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Centres from a few rounds of k-means, and the `size` points that serve each one's cell."""
    centres = x[: round(OVERLAP * len(x) / size)]
    for _ in range(3):  # scikit-learn's warns when rows repeat, and even cover is enough.
        cells = nearest(x, centres)
        centres = np.array([x[cells == cell].mean(axis=0) for cell in np.unique(cells)])
    # Going by distance alone, a cell would lose its own outlying rows to a dense neighbour's.
    head_start = 0.8 * np.linalg.norm(x - centres[nearest(x, centres)], axis=1)
    members = np.empty((len(centres), size), np.min_scalar_type(len(x)))
    for some in blocks(len(centres), 50):
        members[some] = np.argpartition(distances(centres[some], x) - head_start, size - 1)[
            :, :size
        ]
    return centres, np.sort(members)
