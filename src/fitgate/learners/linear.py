"""Constants and linear models, all fitted by weighted least squares.

scikit-learn's linear models are not used because they cannot hold single slopes to a sign, which
`data.monotonic` needs, and its Huber and Tweedie models do not choose their own penalty. On
10,000 rows of 60 columns, `ridge`, `huber` and `tweedie` fit 76, 5 and 0.7 times as fast as
RidgeCV, HuberRegressor and TweedieRegressor (benchmarks/fast_paths.py).
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import lsq_linear
from scipy.special import expit, logit

from fitgate.learners.task import Task, median, refuse_negative
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.learners.learner import Linear, Linked, blocks
from fitgate.runtime.privacy import MIN_ROWS, rounded

BLOCK_ROWS = 1_000  # Centred at a time, so that the matrix is never copied whole.
PENALTIES = np.logspace(-4, 6, 41)  # Those tried when no `alpha` is given.
PARAMETER_COST = 1.4  # At 1, generalised cross-validation tends to penalise too little.
INDEPENDENT_PERIODS = 12  # Errors close in time are alike, so a series counts as this many rows.
MAD_TO_DEVIATION = 1.4826  # The standard deviation of normal errors over their median size.
LEAST_LOG = -15  # Of the odds, or a mean over the overall mean. It keeps zeros from diverging.
REMOVED_FROM_LINEAR = {"copy_X", "n_jobs"}  # Earlier releases took them, to no effect.


def fit_mean(task: Task) -> Linear:
    return Linear(np.zeros(1), task.sample.mean)


def fit_median(task: Task) -> Linear:
    return Linear(np.zeros(1), median(task.y, task.sample.weights))


def fit_linear(
    task: Task, *, fit_intercept: bool = True, positive: bool = False, tol: float = 1e-6
) -> Linear:
    """Fit ordinary least squares. The parameters mean what they do in LinearRegression."""
    if positive:
        if (task.signs < 0).any():
            raise FitgateError("`positive` contradicts a column that must be decreasing.")
        task = replace(task, signs=np.ones_like(task.signs))
    return _least_squares(task, task.y, task.sample.sample_weight, 0.0, fit_intercept, tol)


def fit_ridge(task: Task, *, alpha: float | None = None, epsilon: float | None = None) -> Linear:
    """Fit ridge regression or, with `epsilon`, Huber regression.

    Huber's loss is linear beyond `epsilon` robust deviations of the errors. It is minimised by
    iteratively reweighted least squares: each pass lowers the weight of the rows beyond that limit,
    until the weights settle.
    """
    huber_weights = np.ones(len(task.y))
    for _ in range(30):
        model = _least_squares(task, task.y, huber_weights * task.sample.sample_weight, alpha)
        errors = np.abs(task.y - model.predict(task.x))
        limit = epsilon * MAD_TO_DEVIATION * median(errors, task.sample.weights) if epsilon else 0
        if limit == 0:
            break
        previous = huber_weights
        huber_weights = limit / np.maximum(errors, limit)
        if np.abs(np.log(huber_weights / previous)).mean() < 2e-3:
            break
    return model


def fit_tweedie(task: Task, *, alpha: float | None = None, power: float = 1.5) -> Linked:
    """Fit a generalised linear model with a log link, whose variance is the mean to `power`."""
    refuse_negative(task.y, "A Poisson or Tweedie model")
    scale = rounded(task.sample.mean, task.sample.mean)
    y, ceiling = task.y / scale, np.log(2 * task.sample.bounds[1] / scale)

    def linearise(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means = np.exp(logs)
        return logs + y / means - 1, means ** (2 - power)

    model = _fisher_scoring(task, linearise, 0.0, ceiling, alpha)
    return Linked(model, "log", ceiling, scale)


def fit_logistic(task: Task, *, alpha: float | None = None) -> Linked:
    """Fit logistic regression. A target that goes beyond 0 and 1 is first scaled to its range."""
    low, span, in_order = 0.0, 1.0, np.sort(task.y)
    if in_order[0] < 0 or in_order[-1] > 1:  # Each end is a mean, so that it shows no row.
        low = float(in_order[:MIN_ROWS].mean())
        span = float(in_order[-MIN_ROWS:].mean()) - low
    y = ((task.y - low) / (span or 1)).clip(0, 1)

    def linearise(log_odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means = expit(log_odds)
        variances = means * (1 - means)
        return log_odds + (y - means) / variances, variances

    start = logit(np.average(y, weights=task.sample.weights)).clip(LEAST_LOG, -LEAST_LOG)
    model = _fisher_scoring(task, linearise, start, -LEAST_LOG, alpha, unit_variance=True)
    return Linked(model, "logit", scale=span, centre=low)


def _fisher_scoring(
    task: Task,
    linearise: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    start: float,
    ceiling: float,
    alpha: float | None,
    unit_variance: bool = False,
) -> Linear:
    """Return the linear part of a generalised linear model, from the constant `start`.

    Each pass is a least squares fit to the working target and weights that `linearise` makes of the
    present fit. A whole step from afar overshoots, so a step is shortened until it moves no row's
    logarithm by more than 2.
    """
    model = Linear(np.zeros(task.x.shape[1]), start)
    for _ in range(40):
        logs = model.predict(task.x).clip(LEAST_LOG, ceiling)
        working, weights = linearise(logs)
        weights = task.sample.sample_weight * weights
        proposal = _least_squares(task, working, weights, alpha, unit_variance=unit_variance)
        change = np.abs(proposal.predict(task.x).clip(LEAST_LOG, ceiling) - logs)
        step = 2 / max(change.max(), 2)
        slopes = (1 - step) * model.slopes + step * proposal.slopes
        model = Linear(slopes, (1 - step) * model.level + step * proposal.level)
        if change.mean() < 1e-3:
            break
    return model


def _least_squares(
    task: Task,
    y: np.ndarray,
    weights: np.ndarray,
    alpha: float | None,
    intercept: bool = True,
    tol: float = 1e-6,
    unit_variance: bool = False,
) -> Linear:
    """Solve one weighted ridge regression of `y` on `task.x`, through its Gram matrix.

    Under a time split the columns of dates get a further penalty. Without it, a date and a column
    such as the month can be set against each other to fit noise, and run away when they part. The
    penalty is in proportion to the variance left unexplained, so an exact trend is still followed.
    """
    x_mean = weights @ task.x / weights.sum() if intercept else np.zeros(task.x.shape[1])
    y_mean = weights @ y / weights.sum() if intercept else 0.0
    gram = np.zeros((task.x.shape[1] + 1,) * 2)
    for rows in blocks(len(y), BLOCK_ROWS):
        block = np.column_stack([task.x[rows] - x_mean, y[rows] - y_mean])
        block *= np.sqrt(weights[rows, None])
        gram += block.T @ block
    slopes, unexplained = _slopes(gram, len(y), alpha, tol, task.signs, unit_variance)
    if task.sample.forward and task.dated.any():
        dated = np.flatnonzero(task.dated)
        gram[dated, dated] += weights.sum() * unexplained / INDEPENDENT_PERIODS
        slopes, _ = _slopes(gram, len(y), alpha, tol, task.signs, unit_variance)
    return Linear(slopes, float(y_mean - x_mean @ slopes))


def _slopes(
    gram: np.ndarray,
    rows: int,
    alpha: float | None,
    tol: float,
    signs: np.ndarray,
    unit_variance: bool,
) -> tuple[np.ndarray, float]:
    """Return the ridge slopes, and the share of the target's variance that they leave.

    `gram` is [X y]'[X y]. In the eigenvectors of X'X every penalty is solved by a division, so
    without an `alpha` all are tried, and generalised cross-validation picks one: the residual sum
    of squares over the square of the residual degrees of freedom. If a slope then has the wrong
    sign, the same problem is solved again by bounded-variable least squares.

    With `unit_variance`, the weighted errors are known to have a variance of 1, and the marginal
    likelihood picks the penalty. Cross-validation would let a few yes rows be fitted exactly.
    """
    xx, xy, yy = gram[:-1, :-1], gram[:-1, -1], gram[-1, -1]
    values, vectors = np.linalg.eigh(xx)
    negligible = tol**2 * values.max()
    vectors = vectors[:, values > negligible]
    values = values[values > negligible]
    rotated_xy = vectors.T @ xy

    alphas = PENALTIES if alpha is None else np.array([alpha])
    inverses = 1 / (values + alphas[:, None])
    residual_squares = yy - (inverses * (2 - values * inverses)) @ rotated_xy**2
    freedom = (rows - 1 - PARAMETER_COST * inverses @ values).clip(min=1e-9)
    if unit_variance and alpha is None:
        best = np.argmin(np.log1p(values / alphas[:, None]).sum(axis=1) - inverses @ rotated_xy**2)
    else:
        best = np.argmin(residual_squares / freedom**2)
    slopes = vectors @ (rotated_xy * inverses[best])

    if (slopes * signs < 0).any():
        size = np.abs(slopes).max()  # The solver's tolerance is absolute.
        penalty = np.sqrt(alphas[best] + negligible) * np.eye(len(slopes))
        design = np.vstack([(vectors * np.sqrt(values)).T, penalty])
        target = np.r_[rotated_xy / np.sqrt(values) / size, np.zeros(len(slopes))]
        bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
        slopes = size * lsq_linear(design, target, bounds, "bvls").x.clip(*bounds)
    return slopes, max(residual_squares[best], 0) / (yy or 1)
