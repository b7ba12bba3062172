"""Parsing many columns of plain numbers as one long column, which takes no more calls than one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import column_blocks
from .columns import Column
from .parsing import parse_plain
from .styles import SCALED

# Some columns' values by name, and how many of their cells are of each sort in `StyleEvidence`.
Read = tuple[dict[str, np.ndarray], list[int]]
_INT, _FLOAT = np.dtype(np.int64), np.dtype(np.float64)  # They are parsed alike.


def read_together(
    cells: Mapping[str, pd.Series], columns: Sequence[Column], markers: Sequence[str]
) -> Iterator[Read]:
    """Read the number columns whose cells raise no question of unit or decimal mark."""
    alike: dict[Any, list[Column]] = defaultdict(list)
    for column in columns:
        if column.kind == "number" and not column.outcomes and column.unit not in SCALED:
            dtype = cells[column.name].dtype
            alike[_FLOAT if dtype is _INT else dtype, column.style, column.unit].append(column)
    for (dtype, *_), group in alike.items():
        if dtype.kind in "iuf" or dtype == "str":
            for block in column_blocks(len(group), len(cells[group[0].name])):
                yield from _read(cells, group[block], markers)


def _read(
    cells: Mapping[str, pd.Series], columns: Sequence[Column], markers: Sequence[str]
) -> Iterator[Read]:
    """Read columns of one dtype and style at once or, if a cell is not plain, each half of them."""
    names = [column.name for column in columns]
    arrays = [cells[name].values for name in names]
    join = np.concatenate if isinstance(arrays[0], np.ndarray) else arrays[0]._concat_same_type
    if parsed := parse_plain(pd.Series(join(arrays), copy=False), markers):
        _, commas, ambiguous = sorts = [parsed.count(sort) for sort in parsed.sorts]
        if not ambiguous or (columns[0].style == "." and not commas):
            values = parsed.array(columns[0]).reshape(len(names), len(arrays[0]))
            yield dict(zip(names, values, strict=True)), sorts
            return
    if half := len(columns) // 2:
        yield from _read(cells, columns[:half], markers)
        yield from _read(cells, columns[half:], markers)
