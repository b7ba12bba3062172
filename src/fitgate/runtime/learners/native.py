"""The input of a booster that handles some categories itself."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Arrays
from .encoding import Encoder


@dataclass(frozen=True)
class NativeCategories:
    """A frame of encoded numbers, followed by columns of category codes.

    Boosters refuse a blank or an unseen label, so each of the two has a code, after the labels'.
    """

    encoder: Encoder  # Of the other features.
    categories: tuple[tuple[str, tuple[Any, ...]], ...]  # Each one's name and labels.

    def transform(self, x: pd.DataFrame | Arrays) -> pd.DataFrame:
        return self.beside(self.encoder.transform(x), Arrays.of(x).frame)

    def beside(self, numbers: np.ndarray, x: pd.DataFrame) -> pd.DataFrame:
        """Return the frame of these rows, whose other features are encoded as `numbers`."""
        names = {b.start: b.name for b in self.encoder.blocks if b.end - b.start == 1}
        columns = [(names.get(at, ""), values) for at, values in enumerate(numbers.T)]
        for name, labels in self.categories:
            codes = pd.Index(labels).get_indexer(x[name])
            codes = np.where(codes < 0, len(labels) + x[name].isna().to_numpy(), codes)
            columns.append((name, pd.Categorical.from_codes(codes, range(len(labels) + 2))))
        # XGBoost and LightGBM refuse some characters in a name.
        return pd.DataFrame(
            {n if n.isidentifier() else str(at): values for at, (n, values) in enumerate(columns)}
        )
