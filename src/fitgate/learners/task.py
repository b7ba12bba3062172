"""What the fit function of a built-in model is given, and helpers that several of them share."""

from dataclasses import dataclass

import numpy as np

from fitgate.runtime.errors import FitgateError
from fitgate.runtime.learners.sample import Sample


@dataclass(frozen=True)
class Task:
    """The training rows of one fit, encoded as the model's recipe asks.

    A fit must follow the weights and the seed, and store nothing that stands for fewer than
    MIN_ROWS rows: for the target's mean and range, take the sample's `centre` and `bounds`.

    Attributes:
        x: The features as a matrix of floats, with at least one row and one column.
        sample: The same rows before encoding, with their weights and early-stopping rows.
        signs: For each column, 1 or -1 if predictions must rise or fall with it, otherwise 0.
        dated: For each column, whether it was made from a date.
        seed: For whatever the fit draws at random.
        quantile: The quantile of the target that is cheapest to predict, by `evaluate.cost`.
    """

    x: np.ndarray
    sample: Sample
    signs: np.ndarray
    dated: np.ndarray
    seed: int
    quantile: float

    @property
    def y(self) -> np.ndarray:
        return self.sample.y


def median(values: np.ndarray, weights: np.ndarray | None) -> float:
    """Return the weighted median: where two values tie for it, the point midway between them."""
    if weights is None:
        return float(np.median(values))
    lower = np.quantile(values, 0.5, weights=weights, method="inverted_cdf")
    upper = -np.quantile(-values, 0.5, weights=weights, method="inverted_cdf")
    return float((lower + upper) / 2)


def refuse_negative(y: np.ndarray, what: str) -> None:
    """Raise a ValueError unless the target suits a model of the logarithm of its mean."""
    if y.min() < 0 or not y.any():
        found = "a negative target" if y.any() else "a target that is always 0"
        raise FitgateError(f"{what} cannot take {found}.")
