"""Principal components, as more columns for `kernel` and `network`.

Where columns nearly copy each other, as sensors or the bands of a spectrum do, the signal often
lies in their small differences. Each component is scaled to a variance of 1, so those count too.
"""

import numpy as np

from fitgate.learners.task import Task
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.privacy import MIN_ROWS

SAMPLE_ROWS = 5_000  # Enough to place the first few components.
LEAST_VARIANCE = 1e-3  # Added to a component's, so that rounding is not scaled up to a signal.


def principal_axes(task: Task, most: int) -> np.ndarray:
    """Return the matrix that maps a row to its first components, up to `most` of them.

    They mix the continuous columns. In time there are none: where columns drift apart, scaling up
    their differences cost 1% on the tuning tables of benchmarks/dated.py.
    A component is left out if one row makes over 1 / MIN_ROWS of it: its axis points at that row.
    """
    if most < 0:
        raise FitgateError("components must be 0 or more.")
    x = task.x[:: 1 + len(task.x) // SAMPLE_ROWS]
    if not most or task.sample.forward or len(mixed := np.flatnonzero(is_continuous(x))) < 2:
        return np.zeros((x.shape[1], 0))
    centred = x[:, mixed] - x[:, mixed].mean(axis=0)
    variances, directions = np.linalg.eigh(centred.T @ centred / len(x))
    scaled = (directions / np.sqrt(np.abs(variances) + LEAST_VARIANCE))[:, ::-1][:, :most]
    squares = (centred @ scaled) ** 2
    is_shared = MIN_ROWS * squares.max(axis=0) < squares.sum(axis=0)
    axes = np.zeros((x.shape[1], is_shared.sum()))
    axes[mixed] = scaled[:, is_shared]
    return axes


def is_continuous(x: np.ndarray) -> np.ndarray:
    """Return whether each column has more than three values, going by about 2,000 rows."""
    return np.array([len(np.unique(column)) > 3 for column in x[:: 1 + len(x) // 2000].T])
