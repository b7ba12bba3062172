"""A fitted neural network: waves of each number, then a few dense layers."""

from dataclasses import dataclass

import numpy as np

from .learner import blocks

BLOCK_ROWS = 512  # At a time, which then stay in the processor's cache.
REACH = 5  # Inputs bend towards this many deviations.


@dataclass(frozen=True)
class Network:
    """The waves let a small net follow sharp turns in one column (Gorishniy et al. 2022)."""

    waved: np.ndarray  # The column of each wave.
    gates: np.ndarray  # A factor for each column.
    waves: np.ndarray  # Rows of frequencies, phases and amplitudes.
    weights: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]
    bounds: tuple[float, float]

    def predict(self, x: np.ndarray) -> np.ndarray:
        # In float64, or rounding would differ with the size of the batch.
        parts = [self.forward(softened(x[rows])) for rows in blocks(len(x), BLOCK_ROWS)]
        return np.asarray(np.concatenate(parts).clip(*self.bounds))

    def forward(self, x: np.ndarray, tape: list[np.ndarray] | None = None) -> np.ndarray:
        """`tape` collects each layer's input and, between layers, the activation's slope."""
        frequency, phase, amplitude = self.waves
        values = np.hstack(
            [x * self.gates, np.cos(x[:, self.waved] * frequency + phase) * amplitude]
        )
        for weights, bias in zip(self.weights[:-1], self.biases, strict=False):
            sums = values @ weights + bias
            gate = np.tanh(sums)
            gate += 1
            sums *= gate  # SiLU, up to a scale.
            if tape is not None:
                tape += [values, (2 - gate) * sums + gate]
            values = sums
        if tape is not None:
            tape.append(values)
        return np.asarray(values @ self.weights[-1][:, 0] + self.biases[-1])


def softened(x: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(x / np.sqrt(1 + (x / REACH) ** 2))
