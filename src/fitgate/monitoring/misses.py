"""How a model's held-out true values stood to their predictions, for the validator to compare."""

from typing import Self

import numpy as np
import pandas as pd

from fitgate.monitoring.limits import CLEAR_FACTOR, GROSS_FACTOR, IMPOSSIBLE_FACTOR, MIN_FACTOR
from fitgate.runtime.privacy import MIN_ROWS
from fitgate.runtime.records import Record
from fitgate.runtime.target_kind import YES_NO, TargetKind

IDLE = 0.05  # Of the mean prediction. Below it, as in closed hours, a ratio is one of noise.


class Misses(Record):
    """Summaries of some true values and their predictions, each to three digits.

    Attributes
    ----------
    size, level
        The mean absolute prediction, and the mean absolute true value over that.
    shares
        By the factors of `marks_of`, the share of the rows that were off by at least that.
    slope
        Of the true values on the predictions.
    commonest
        The share of the rows that hold the commonest true value other than 0.
    largest
        The size that a few true values reach.
    """

    size: float
    level: float
    shares: dict[float, float]
    slope: float
    commonest: float
    largest: float
    is_yes_no: bool

    @classmethod
    def of(cls, actual: np.ndarray, predicted: np.ndarray) -> Self:
        def rounded(value: float) -> float:
            return float(f"{value:.3g}")

        size, sizes = np.abs(predicted).mean(), np.sort(np.abs(actual))
        x, y = winsorised(predicted), winsorised(actual)
        marks = marks_of(actual, predicted)
        repeats = pd.Series(actual[actual != 0]).value_counts().to_numpy().max(initial=0)
        return cls(
            size=rounded(size),
            level=rounded(sizes.mean() / size) if size else 1,
            shares={factor: rounded(marked.mean()) for factor, marked in marks.items()},
            slope=rounded(x @ y / (x @ x)) if x.any() else 0,
            commonest=rounded(repeats / len(actual)),
            largest=float(f"{sizes[-MIN_ROWS:][0]:.2g}"),
            is_yes_no=TargetKind.of_values(actual) is YES_NO,
        )


def marks_of(actual: np.ndarray, predicted: np.ndarray) -> dict[float, np.ndarray]:
    """Mark the true values that are off their predictions by each of a ladder of factors.

    A factor below 1 marks those that are too low, and -1 those of the other sign.
    """
    sizes = np.abs([actual, predicted])
    is_busy = sizes.max(axis=0) > IDLE * sizes[1].sum() / max(len(actual), 1)
    marks = {-1.0: is_busy & (actual * predicted < 0)}
    for factor in (CLEAR_FACTOR, MIN_FACTOR, GROSS_FACTOR, IMPOSSIBLE_FACTOR):
        marks[float(factor)] = is_busy & (sizes[0] > factor * sizes[1])
        marks[1 / factor] = is_busy & (factor * sizes[0] < sizes[1])
    return marks


def winsorised(values: np.ndarray) -> np.ndarray:
    """Return values around their mean, with the outer 2% at each end drawn in."""
    clipped = values.clip(*np.quantile(values, [0.02, 0.98]))
    return np.asarray(clipped - clipped.mean())
