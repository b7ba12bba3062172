"""Turns typed columns into a matrix that a regressor can take."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np
import pandas as pd

from ..arrays import Arrays, column_blocks
from ..privacy import MIN_ROWS, rounded
from .dates import CYCLES, Dates, in_days
from .labels import LabelCells, Labels
from .sample import Sample
from .scales import Numbers, Scale, Scales
from .text import Text

MAX_ONE_HOT_COLUMNS, MAX_ONE_HOT_CELLS = 1_000, 10_000_000  # These bound the matrix's memory.
RECENT_SHARE = 0.05  # In time, the future is predicted from at least this share of the rows.
# In time, a local model gets the place in the year once the coming weeks lead into a season that
# it has seen. To wait as long as a linear model must cost 4% on the tuning tables of
# benchmarks/dated.py, and to wait for the full year cost one cut of hotel rates 60%.
LOCAL_YEARS = 11 / 12
MAX_INPUT = 1e100  # Its cube is still a float.


class ColumnEncoder(Protocol):
    def apply(self, values: pd.Series) -> np.ndarray:
        """Return the matrix's columns for one feature, with a row for each value."""


FitText = Callable[[pd.Series, Sample, int], tuple[ColumnEncoder, np.ndarray]]


@dataclass(frozen=True)
class Number:
    """Encodes a column of numbers."""

    scale: Scale

    def apply(self, values: pd.Series) -> np.ndarray:
        return self.scale.apply(_floats(values))[:, None]


@dataclass(frozen=True)
class Block:
    """The columns of the matrix that one part makes from one feature."""

    name: str
    part: ColumnEncoder | Labels
    start: int
    end: int


@dataclass(frozen=True)
class Encoder:
    """Imputes, scales and encodes features, keeping them in their given order.

    Attributes:
        numbers: How far numbers are prepared. See `Scale`.
        one_hot: A category of up to this many labels gets a column for each, memory allowing.
        local: Whether the model can give a few rows a prediction of their own, as a tree can. Such
            a model has columns that rise with time held level. See `_end_of_trend`.
        months: Under a time split, how many months the dates must span for the day of the month
            to be a column. With few, a model can take one month's events for those of every month.
        one_hot_in_time: Under a time split, `one_hot` is at least this. There a label's mean comes
            from earlier rows alone, and so drifts.
        blocks: What a fit has learnt. An encoder without them is only a set of settings.
    """

    numbers: Numbers
    one_hot: int = 100
    local: bool = False
    months: float = 0
    one_hot_in_time: int = 0
    blocks: tuple[Block, ...] = ()

    @classmethod
    def plain(cls) -> Self:
        """Return an encoder that leaves numbers as they are, and gives a category one column."""
        return cls("raw", 0)

    def fit(self, sample: Sample) -> Self:
        """Return the encoder fitted to every feature but free text."""
        return self.fit_transform(sample)[0]

    def fit_transform(
        self,
        sample: Sample,
        seed: int = 0,
        monotonic: Collection[str] = (),
        fit_text: FitText | None = None,
    ) -> tuple[Self, np.ndarray]:
        """Return the fitted encoder, and the training rows encoded without their own targets.

        `monotonic` names the features under a constraint. Free text is left out unless `fit_text`
        is given: that function needs scikit-learn, so it is no part of a shipped model.
        """
        most = self._most_labels(sample)
        blocks: list[Block] = []
        columns = []
        for name, values in sample.x.items():
            parts: list[tuple[ColumnEncoder | Labels, np.ndarray]] = []
            if isinstance(values.dtype, pd.CategoricalDtype):
                parts = [Labels.fit(values, sample, most, seed)]
            elif values.dtype.kind != "O":
                part = self._fit_ordered(values, sample, name in monotonic)
                parts = [(part, part.apply(values))]
            elif fit_text:
                parts = [Labels.fit(values, sample, most, seed), fit_text(values, sample, seed)]
            for encoding, made in parts:
                start = blocks[-1].end if blocks else 0
                blocks.append(Block(name, encoding, start, start + made.shape[1]))
                columns.append(made)
        fitted = replace(self, blocks=tuple(blocks))
        out = fitted._zeros(len(sample.y))
        for block in reversed(blocks):
            out[:, block.start : block.end] = columns.pop()
        return fitted, out

    def transform(self, x: pd.DataFrame | Arrays) -> np.ndarray:
        """Return the matrix for new rows. Numbers are encoded together, and so are labels."""
        x, out = Arrays.of(x), self._zeros(len(x))
        names, starts, scales = self._numbers
        for block in column_blocks(len(names), len(x)):
            values = np.array([x[name] for name in names[block]], float).clip(-MAX_INPUT, MAX_INPUT)
            out.T[starts[block]] = scales.apply(values, block)
        self._labels.fill(out, x)
        for other, part in self._others:
            column = x[other.name] if isinstance(part, Text) else x.series(other.name)
            out[:, other.start : other.end] = part.apply(column)
        return out

    @cached_property
    def _numbers(self) -> tuple[list[str], np.ndarray, Scales]:
        """The features that are numbers, their places in the matrix, and their scales."""
        found = [(b, b.part.scale) for b in self.blocks if isinstance(b.part, Number)]
        starts = np.array([block.start for block, _ in found], np.intp)
        return [block.name for block, _ in found], starts, Scales([scale for _, scale in found])

    @cached_property
    def _labels(self) -> LabelCells:
        return LabelCells(
            {b.name: (b.part, b.start) for b in self.blocks if isinstance(b.part, Labels)}
        )

    @cached_property
    def _others(self) -> list[tuple[Block, ColumnEncoder]]:
        return [(b, b.part) for b in self.blocks if not isinstance(b.part, Number | Labels)]

    def _zeros(self, rows: int) -> np.ndarray:
        """Return a matrix to fill. It has at least one column, since regressors refuse none."""
        return np.zeros((rows, self.blocks[-1].end if self.blocks else 1), order="F")

    def _fit_ordered(self, values: pd.Series, sample: Sample, monotonic: bool) -> ColumnEncoder:
        """Fit the encoding of a column of numbers or dates."""
        ceiling = _end_of_trend(values, sample) if self.local else np.inf
        if values.dtype.kind != "M":
            return Number(Scale.of(_floats(values), self.numbers, ceiling))
        # Only the future lies outside the dates seen. A cycle would undo a monotonic date.
        least = np.inf if monotonic else 1.5 if sample.forward else 0.5
        rounds = dict.fromkeys(CYCLES, least)
        if sample.forward and not monotonic:
            rounds["month"] = max(least, self.months)
            rounds["year"] = LOCAL_YEARS if self.local else least
        return Dates.fit(values, self.numbers, rounds, ceiling)

    def _most_labels(self, sample: Sample) -> int:
        """Return the most labels of a one-hot category, when the smallest get the memory first."""
        x, wanted = sample.x, max(self.one_hot, self.one_hot_in_time * sample.forward)
        counts = np.sort([v.nunique(dropna=False) for _, v in x.select_dtypes("category").items()])
        too_many = counts[np.cumsum(counts) > min(MAX_ONE_HOT_COLUMNS, MAX_ONE_HOT_CELLS // len(x))]
        return int(min([wanted, *(too_many - 1)]))


def _end_of_trend(values: pd.Series, sample: Sample) -> float:
    """Return the value above which a column is held level: infinity, unless it rises with time.

    Every future row lies beyond the last date, so a tree or a kernel would give it the effect of
    the last few rows. Held level, the column cannot tell those from the other recent rows.
    """
    if not sample.forward:
        return np.inf
    numbers = in_days(values) if values.dtype.kind == "M" else _floats(values)
    in_order = numbers[np.argsort(sample.groups, kind="stable")]
    if not (np.diff(in_order) >= 0).all() or np.count_nonzero(np.diff(in_order)) < 2:
        return np.inf
    start = min(np.quantile(in_order, 1 - RECENT_SHARE, method="lower"), in_order[-MIN_ROWS])
    return rounded(start, RECENT_SHARE * (start - in_order[MIN_ROWS - 1]))


def _floats(values: pd.Series) -> np.ndarray:
    return np.asarray(values.to_numpy(float).clip(-MAX_INPUT, MAX_INPUT))
