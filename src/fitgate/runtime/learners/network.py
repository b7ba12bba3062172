"""A fitted neural network: waves of each number, then a few dense layers."""

from dataclasses import dataclass

import numpy as np

from .learner import blocks

BLOCK_ROWS = 256  # At a time, which then stay in the processor's cache.
REACH = 5  # In standard deviations.


@dataclass(frozen=True)
class Network:
    """A multilayer perceptron whose inputs are the columns and some cosine waves of them.

    The waves let a small net follow sharp turns in one column (Gorishniy et al. 2022).

    Attributes:
        waved: The column of each wave.
        gates: A learnt factor for each column.
        waves: Three rows: each wave's frequency, phase and amplitude.
        weights: A matrix for each layer.
        biases: A vector for each layer.
        bounds: The least and the greatest prediction.
    """

    waved: np.ndarray
    gates: np.ndarray
    waves: np.ndarray
    weights: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]
    bounds: tuple[float, float]

    def predict(self, x: np.ndarray) -> np.ndarray:
        # In float64, or rounding would differ with the size of the batch.
        parts = [self.forward(softened(x[rows])) for rows in blocks(len(x), BLOCK_ROWS)]
        return np.asarray(np.concatenate(parts).clip(*self.bounds))

    def forward(self, x: np.ndarray, tape: list[np.ndarray] | None = None) -> np.ndarray:
        """Return the output for softened rows. The activation is z * (1 + tanh z), a scaled SiLU.

        For training, `tape` collects each layer's input and the slope of each activation.
        """
        frequency, phase, amplitude = self.waves
        angles = x[:, self.waved] * frequency + phase
        waves = np.cos(angles, dtype=phase.dtype) * amplitude  # In float32 it is 17 times as fast.
        values = np.hstack([x * self.gates, waves])
        for weights, bias in zip(self.weights[:-1], self.biases, strict=False):
            sums = values @ weights + bias
            gate = np.tanh(sums)
            gate += 1
            sums *= gate
            if tape is not None:
                tape += [values, (2 - gate) * sums + gate]
            values = sums
        if tape is not None:
            tape.append(values)
        return np.asarray(values @ self.weights[-1][:, 0] + self.biases[-1])


def softened(x: np.ndarray) -> np.ndarray:
    """Squash standardised inputs smoothly into ±REACH, so that no outlier dominates a layer."""
    return np.ascontiguousarray(x / np.sqrt(1 + (x / REACH) ** 2))
