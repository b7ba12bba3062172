"""Learns a Gaussian process's hyperparameters by climbing the marginal likelihood.

For two rows a and b, mapped by the metric and a distance d apart, the kernel is

    (1 + smooth * d) * exp(-d) + slope * a.b

and each row has a noise variance of `noise` over its weight. The metric scales each column and
then mixes the columns, so the kernel can follow a direction that no single column gives.

The hyperparameters are one unconstrained vector: log slope, log noise, the log odds of smooth, a
log scale for each column and then, unless the table is wide, the mixing matrix less the identity.
"""

import numpy as np
from scipy import linalg

from fitgate.runtime.learners.kernel import distances, mapped

BATCH_ROWS = 250  # A step's cost is cubic in these.
POOL_ROWS = 8_000  # Searched for a batch of neighbours.
MIXING_PRIOR = 150  # The precision of the normal prior that holds the mixing near none.
MOST_MIXED = 128  # Columns. The mixing matrix grows with their square.
MOST_LOG_SCALE = 7  # Beyond this, rounding swamps the distances.
MOMENTUM, MEMORY = 0.8, 0.95  # Adam's decay rates, low because there are few steps.


def learn_settings(
    x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray, steps: int, rng: np.random.Generator
) -> np.ndarray:
    """Return the hyperparameters after `steps` steps of Adam, each on a small batch of rows.

    Scattered rows show the trend but only neighbours show the detail, so two batches in three are
    the rows nearest to a random one. Normal priors draw the log scales together and the mixing to
    zero. The learning rate falls to zero over the second half of the steps.
    """
    columns = x.shape[1]
    mixing_size = columns**2 if columns <= MOST_MIXED else 0
    scales = np.full(columns, max(x.var(axis=0).sum(), 1) ** -0.5)  # Rows start about 1 apart.
    settings: np.ndarray = np.r_[np.log([0.1, 0.05, 1]), np.log(scales), np.zeros(mixing_size)]
    rates = np.r_[np.full(3 + columns, 0.2), np.full(mixing_size, 0.12 / columns**0.5)]
    log_scales, mixing = np.split(settings[3:], [columns])  # Views, which follow each update.
    mean = square = np.zeros_like(settings)
    for step in range(1, steps + 1):
        rows = rng.choice(len(y), min(len(y), POOL_ROWS), replace=False)
        if step % 3:
            pool = mapped(x[rows], unpack(settings, columns)[0])
            rows = rows[np.argsort(distances(pool[:1], pool)[0], kind="stable")]
        rows = rows[:BATCH_ROWS]

        gradient = likelihood_gradient(settings, x[rows], y[rows], sample_weight[rows])
        prior_gradient = np.r_[log_scales.mean() - log_scales, -MIXING_PRIOR * mixing]
        gradient[3:] += prior_gradient * len(rows) / len(y)

        mean = MOMENTUM * mean + (1 - MOMENTUM) * gradient
        square = MEMORY * square + (1 - MEMORY) * gradient**2
        direction = mean / (1 - MOMENTUM**step) / (np.sqrt(square / (1 - MEMORY**step)) + 0.01)
        settings += min(1, 2 * (1 - (step - 1) / steps)) * rates * direction
        log_scales.clip(max=MOST_LOG_SCALE, out=log_scales)
    return settings


def unpack(settings: np.ndarray, columns: int) -> tuple[np.ndarray, float, float, float]:
    """Return the metric, slope, smooth and noise that a vector of hyperparameters stands for."""
    slope, noise, odds = np.exp(settings[:3]).tolist()
    log_scales, mixing = np.split(settings[3:], [columns])
    metric = np.exp(log_scales)
    if len(mixing):
        metric = (np.eye(columns) + mixing.reshape(columns, columns)) * metric[:, None]
    return metric, slope, odds / (1 + odds), noise + 1e-6


def likelihood_gradient(
    settings: np.ndarray, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray
) -> np.ndarray:
    """Return the gradient in `settings` of -n log(y' K^-1 y) - log det K, for these n rows.

    That is twice the log marginal likelihood, up to a constant, with the amplitude of the kernel
    matrix K at its best. Each `by_*` below is its gradient in what the name says.
    """
    metric, slope, smooth, noise = unpack(settings, x.shape[1])
    points = mapped(x, metric)
    distance = distances(points, points)
    decay = np.exp(-distance)
    linear = slope * points @ points.T
    noises = noise / sample_weight
    matrix = decay * (1 + smooth * distance) + linear
    # With no noise in the target, the matrix would end up singular.
    matrix[np.diag_indices_from(matrix)] += noises.clip(min=1e-11 * np.trace(matrix))
    inverse = linalg.inv(matrix, assume_a="pos")
    dual = inverse @ y

    by_matrix = np.outer(dual, dual) * len(y) / max(dual @ y, 1e-12) - inverse
    by_log_slope = np.vdot(by_matrix, linear)
    by_log_noise = noises @ by_matrix.diagonal()
    by_log_odds = np.vdot(by_matrix * decay, distance) * smooth * (1 - smooth)
    attraction = by_matrix * decay * ((1 - smooth) / distance + smooth)  # Of each pair of points.
    by_points = (attraction + slope * by_matrix) @ points - attraction.sum(1)[:, None] * points
    by_points *= 2  # A point is in both a row and a column of the matrix.
    by_scalars = [by_log_slope, by_log_noise, by_log_odds]
    if metric.ndim == 1:
        return np.concatenate([by_scalars, (by_points * points).sum(axis=0)])
    by_metric = x.T @ by_points
    by_log_scales = (by_metric * metric).sum(axis=1)
    by_mixing = by_metric * np.exp(settings[3 : 3 + len(metric), None])
    return np.concatenate([by_scalars, by_log_scales, by_mixing.ravel()])
