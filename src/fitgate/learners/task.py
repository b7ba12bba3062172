"""What a built-in model is given to fit."""

from dataclasses import dataclass

import numpy as np

from fitgate.runtime.learners.sample import Sample


@dataclass(frozen=True)
class Task:
    x: np.ndarray  # The sample's features, encoded.
    sample: Sample
    signs: np.ndarray  # For each column: 1 or -1 if the prediction must be monotonic in it, or 0.
    dated: np.ndarray  # For each column, whether it comes from a date.
    seed: int
    quantile: float  # The one whose prediction costs least.

    @property
    def y(self) -> np.ndarray:
        return self.sample.y

    @property
    def moments(self) -> tuple[float, float]:
        """The target's mean and deviation, which `Sample.standard` takes out."""
        mean = np.average(self.y, weights=self.sample.weights)
        variance = np.average((self.y - mean) ** 2, weights=self.sample.weights)
        return float(mean), float(np.sqrt(variance))


def median(values: np.ndarray, weights: np.ndarray | None) -> float:
    if weights is None:
        return float(np.median(values))
    lower = np.quantile(values, 0.5, weights=weights, method="inverted_cdf")
    upper = -np.quantile(-values, 0.5, weights=weights, method="inverted_cdf")
    return float((lower + upper) / 2)


def refuse_negative(y: np.ndarray, what: str) -> None:
    if y.min() < 0 or not y.any():
        found = f"a target of {y.min():g}" if y.any() else "a target that is always 0"
        raise ValueError(f"{what} cannot take {found}.")
