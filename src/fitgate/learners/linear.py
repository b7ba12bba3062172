"""Constants and linear models, all by weighted least squares."""

from dataclasses import replace

import numpy as np
from scipy.optimize import lsq_linear

from fitgate.learners.task import Task, median, refuse_negative
from fitgate.runtime.learners.learner import Linear, Linked, blocks

BLOCK_ROWS = 1_000  # Centred at a time, so that the matrix is never copied whole.
# Errors that lie close in time are alike, so however many rows a series has, they say about as
# much about its course as this many independent ones.
STRETCHES = 12


def fit_mean(task: Task) -> Linear:
    return Linear(np.zeros(1), task.moments[0])


def fit_median(task: Task) -> Linear:
    return Linear(np.zeros(1), median(task.y, task.sample.weights))


def fit_linear(
    task: Task,
    *,
    fit_intercept: bool = True,
    positive: bool = False,
    tol: float = 1e-6,
    copy_X: bool = True,  # noqa: N803
    n_jobs: int | None = None,
) -> Linear:
    """Takes LinearRegression's parameters, the last two of which never change a result."""
    if positive and (task.signs < 0).any():
        raise ValueError("`positive` contradicts a column that must be decreasing.")
    task = replace(task, signs=np.ones_like(task.signs)) if positive else task
    return _solve(task, task.y, task.sample.sample_weight, 0.0, fit_intercept, tol)


def fit_ridge(task: Task, *, alpha: float | None = None, epsilon: float | None = None) -> Linear:
    """With `epsilon`, errors beyond that many robust deviations count linearly (Huber's loss).

    Reweighted least squares gets there in a few passes, where HuberRegressor needs hundreds.
    """
    trust = np.ones(len(task.y))
    for _ in range(30):
        model = _solve(task, task.y, trust * task.sample.sample_weight, alpha)
        errors = np.abs(task.y - model.predict(task.x))
        limit = epsilon * 1.4826 * median(errors, task.sample.weights) if epsilon else 0
        if limit == 0:
            break
        previous, trust = trust, limit / np.maximum(errors, limit)
        if np.abs(np.log(trust / previous)).mean() < 2e-3:
            break
    return model


def fit_tweedie(task: Task, *, alpha: float | None = None, power: float = 1.5) -> Linked:
    """A linear model of the mean's logarithm, where the variance goes as the mean to `power`."""
    refuse_negative(task.y, "A Poisson or Tweedie model")
    scale = task.moments[0]
    y, logs = task.y / scale, np.zeros(len(task.y))
    model, ceiling = Linear(np.zeros(task.x.shape[1]), 0.0), np.log(2 * y.max())
    for _ in range(40):
        means = np.exp(logs)
        aim = _solve(
            task, logs + y / means - 1, task.sample.sample_weight * means ** (2 - power), alpha
        )
        step = np.abs(aim.predict(task.x).clip(-15, ceiling) - logs)
        share = 2 / max(step.max(), 2)  # A whole step from afar overshoots.
        slopes = (1 - share) * model.slopes + share * aim.slopes
        model = Linear(slopes, (1 - share) * model.level + share * aim.level)
        logs = model.predict(task.x).clip(-15, ceiling)
        if step.mean() < 1e-3:
            break
    return Linked(model, "log", ceiling, scale)


def _solve(
    task: Task,
    y: np.ndarray,
    weights: np.ndarray,
    alpha: float | None,
    intercept: bool = True,
    tol: float = 1e-6,
) -> Linear:
    """Without an `alpha`, generalised cross-validation picks one."""
    x, total, root = task.x, weights.sum(), np.sqrt(weights)[:, None]
    centre, level = intercept * (weights @ x) / total, intercept * (weights @ y) / total
    gram = np.zeros((x.shape[1] + 1,) * 2)
    for rows in blocks(len(x), BLOCK_ROWS):
        block = np.column_stack([x[rows] - centre, y[rows] - level]) * root[rows]
        gram += block.T @ block
    slopes, unexplained = _slopes(gram, len(y), alpha, tol, task.signs)
    if task.sample.forward and task.dated.any():
        # A date and a column such as the month can be set against each other to fit noise, and
        # run away when they part. This penalty stops that, and fades as the fit nears exact.
        dated = np.flatnonzero(task.dated)
        gram[dated, dated] += total * unexplained / STRETCHES
        slopes = _slopes(gram, len(y), alpha, tol, task.signs)[0]
    return Linear(slopes, float(level - centre @ slopes))


def _slopes(
    gram: np.ndarray, rows: int, alpha: float | None, tol: float, signs: np.ndarray
) -> tuple[np.ndarray, float]:
    """The slopes, and the share of the target's variance that they leave."""
    values, vectors = np.linalg.eigh(gram[:-1, :-1])
    kept = values > tol**2 * values.max()
    values, vectors = values[kept], vectors[:, kept]
    moments = vectors.T @ gram[:-1, -1]
    alphas = np.logspace(-4, 6, 41) if alpha is None else np.array([alpha])
    inverse = 1 / (values + alphas[:, None])
    unexplained = gram[-1, -1] - (inverse * (2 - values * inverse)) @ moments**2
    # Counting each parameter 1.4 times cures the criterion's habit of penalising too little.
    freedom = (rows - 1 - 1.4 * inverse @ values).clip(min=1e-9)
    best = np.argmin(unexplained / freedom**2)
    slopes = vectors @ (moments * inverse[best])
    if (slopes * signs < 0).any():
        root, size = np.sqrt(values), np.abs(slopes).max()
        ridge = np.sqrt(alphas[best] + tol**2 * values.max()) * np.eye(len(slopes))
        design = np.vstack([(vectors * root).T, ridge])
        aim = np.r_[moments / root / size, np.zeros(len(slopes))]
        bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
        slopes = size * lsq_linear(design, aim, bounds, "bvls").x.clip(*bounds)
    return slopes, max(unexplained[best], 0) / (gram[-1, -1] or 1)
