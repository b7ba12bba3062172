"""How large the error of a table's row is likely to be."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from . import storage
from .learners.encoding import Encoder
from .learners.sample import Sample

LEAST_ROOT_SPREAD = 0.2  # Beside a mean of 1. No row's interval may shrink to nothing.


@dataclass(frozen=True)
class Spread:
    """A small LightGBM model of how large a row's error will be, beside the usual one."""

    encoder: Encoder
    booster: Any

    @classmethod
    def fit(cls, sample: Sample, predicted: np.ndarray) -> "Spread | None":
        """Fit it to the errors of out-of-fold predictions. Return None if they are all zero."""
        import lightgbm

        # Square roots, so that a few huge errors do not decide the shape.
        size = np.sqrt(np.abs(sample.y - predicted))
        if not size.mean() > 0:
            return None
        settings = {"num_leaves": 8, "min_data_in_leaf": 50, "max_bin": 63, "learning_rate": 0.1}
        settings |= {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbose": -1}
        encoder = Encoder.plain().fit(sample)
        x = np.column_stack([encoder.transform(sample.x), predicted])
        return cls(encoder, lightgbm.train(settings, lightgbm.Dataset(x, size / size.mean()), 40))

    def predict(self, x: pd.DataFrame, predicted: np.ndarray) -> np.ndarray:
        matrix = np.column_stack([self.encoder.transform(x), predicted])
        roots = self.booster.predict(matrix, num_threads=1)
        return np.asarray(np.maximum(roots, LEAST_ROOT_SPREAD) ** 2)

    def encode(self) -> bytes:
        return b"\0".join([self.booster.model_to_string().encode(), storage.dumps(self.encoder)])

    @classmethod
    def decode(cls, content: bytes) -> "Spread":
        import lightgbm

        text, _, encoder = content.partition(b"\0")
        return cls(storage.loads(encoder, pickles=False), lightgbm.Booster(model_str=text.decode()))
