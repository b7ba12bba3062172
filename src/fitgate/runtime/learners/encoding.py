"""Turns typed columns into a matrix that a regressor can take."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
import pandas as pd

from .dates import Dates, in_days
from .labels import Labels
from .sample import Sample
from .scales import Numbers, Scale
from .text import Text

MAX_ONE_HOT_COLUMNS = 1_000
MAX_ONE_HOT_CELLS = 10_000_000
# In time, the future is predicted from at least this share of the rows. See docs/models.md.
RECENT_SHARE = 0.05
LARGEST = 1e100  # Its cube is still a float.


class ColumnEncoder(Protocol):
    def apply(self, values: pd.Series) -> np.ndarray:
        """One or more columns of the matrix."""


@dataclass(frozen=True)
class Number:
    scale: Scale

    def apply(self, values: pd.Series) -> np.ndarray:
        return self.scale.apply(_floats(values))[:, None]


@dataclass(frozen=True)
class Block:
    """The columns of the matrix that one part makes from one feature."""

    name: str
    part: ColumnEncoder
    start: int
    end: int


@dataclass(frozen=True)
class Encoder:
    """Imputes, scales and encodes, keeping the features in their given order."""

    numbers: Numbers
    one_hot: int  # A category of up to this many labels gets a column a label, memory allowing.
    text: bool = True
    blocks: tuple[Block, ...] = ()
    local: bool = False  # Whether the model can give a few rows a prediction of their own.

    @classmethod
    def plain(cls) -> Self:
        """Numbers as they are, one column for each category, and no text."""
        return cls("raw", 0, text=False)

    def fit(self, sample: Sample) -> Self:
        return self.fit_transform(sample)[0]

    def fit_transform(
        self, sample: Sample, seed: int = 0, monotonic: Collection[str] = ()
    ) -> tuple[Self, np.ndarray]:
        """The fitted encoder, and the training rows encoded without their own targets."""
        most = self._most_labels(sample.x)
        blocks: list[Block] = []
        columns = []
        for name, values in sample.x.items():
            for part, made in self._fit_parts(values, sample, most, seed, name in monotonic):
                start = blocks[-1].end if blocks else 0
                blocks.append(Block(name, part, start, start + made.shape[1]))
                columns.append(made)
        fitted = replace(self, blocks=tuple(blocks))
        out = fitted._blank(len(sample.y))
        for block in reversed(blocks):
            out[:, block.start : block.end] = columns.pop()
        return fitted, out

    def transform(self, x: pd.DataFrame) -> np.ndarray:
        out = self._blank(len(x))
        for block in self.blocks:
            out[:, block.start : block.end] = block.part.apply(x[block.name])
        return out

    def _blank(self, rows: int) -> np.ndarray:
        # Regressors refuse a matrix with no column.
        return np.zeros((rows, self.blocks[-1].end if self.blocks else 1), order="F")

    def _fit_parts(
        self, values: pd.Series, sample: Sample, most: int, seed: int, monotonic: bool
    ) -> list[tuple[ColumnEncoder, np.ndarray]]:
        part: ColumnEncoder
        if isinstance(values.dtype, pd.CategoricalDtype):
            return [Labels.fit(values, sample, most, seed)]
        if values.dtype.kind == "O":
            if not self.text:
                return []
            return [Labels.fit(values, sample, most, seed), Text.fit(values, sample, seed)]
        ceiling = _end_of_trend(values, sample) if self.local else np.inf
        if values.dtype.kind == "M":
            # A cycle would undo a monotonic date.
            rounds = np.inf if monotonic else 1.5 if sample.forward else 0.5
            part = Dates.fit(values, self.numbers, rounds, ceiling)
        else:
            part = Number(Scale.of(_floats(values), self.numbers, ceiling))
        return [(part, part.apply(values))]

    def _most_labels(self, x: pd.DataFrame) -> int:
        """The most labels that may be spread, when the smallest categories are served first."""
        counts = np.sort([v.nunique(dropna=False) for _, v in x.select_dtypes("category").items()])
        too_many = counts[np.cumsum(counts) > min(MAX_ONE_HOT_COLUMNS, MAX_ONE_HOT_CELLS // len(x))]
        return int(min([self.one_hot, *(too_many - 1)]))


def _end_of_trend(values: pd.Series, sample: Sample) -> float:
    """For a column that only rises with time, the value from which it is held level; or infinity.

    Every future row lies beyond the last date, so a tree or a kernel would give it the effect of
    the last few rows. Held level, the column cannot tell those from the other recent rows.
    """
    if not sample.forward:
        return np.inf
    numbers = in_days(values) if values.dtype.kind == "M" else _floats(values)
    in_order = numbers[np.argsort(sample.groups, kind="stable")]
    if not (np.diff(in_order) >= 0).all() or np.count_nonzero(np.diff(in_order)) < 2:
        return np.inf
    return float(np.quantile(in_order, 1 - RECENT_SHARE, method="lower"))


def _floats(values: pd.Series) -> np.ndarray:
    return np.asarray(values.to_numpy(float).clip(-LARGEST, LARGEST))
