"""How large the error of a table's row is likely to be."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from . import storage
from .arrays import Arrays
from .learners.encoding import Encoder
from .learners.learner import BLOCK_ROWS, MatrixModel, blocks

LEAST_ROOT_SPREAD = 0.2  # Beside a mean of 1. No row's interval may shrink to nothing.


@dataclass(frozen=True)
class Spread:
    """A few small trees that say how large a row's error will be, beside the usual one."""

    encoder: Encoder
    trees: MatrixModel  # Of the encoded features and the prediction. They give the square root.

    def predict(self, x: pd.DataFrame | Arrays, predicted: np.ndarray) -> np.ndarray:
        x, roots = Arrays.of(x), np.empty(len(x))
        for rows in blocks(len(x), BLOCK_ROWS):
            columns = np.vstack([self.encoder.transform(x.part(rows)).T, predicted[rows]])
            roots[rows] = self.trees.predict(columns.T)
        return np.asarray(np.maximum(roots, LEAST_ROOT_SPREAD) ** 2)

    def encode(self) -> bytes:
        return storage.dumps((self.encoder, self.trees))

    @classmethod
    def decode(cls, content: bytes) -> Self:
        return cls(*storage.loads(content, pickles=False))
