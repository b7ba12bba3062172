"""How training read its table: the types that ship in the model, and reading more rows by them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..errors import FitgateError, quote, some, suggest
from ..records import Document
from .columns import Column, read_words
from .notices import Tally, bound_notices
from .parsing import Parsed, parse
from .styles import StyleEvidence, settle
from .text import match_column

Converted = tuple[pd.DataFrame, dict[str, pd.Series]]


class Schema(Document):
    target: Column
    features: tuple[Column, ...]
    key: Column | None = None  # split.column
    weight: Column | None = None
    missing: tuple[str, ...] = ()
    separator: str | None = None
    encoding: str | None = None  # These two only where the user declared them.
    date_order: str | None = None

    def read(
        self, frame: pd.DataFrame, columns: Sequence[Column] | None = None
    ) -> tuple[pd.DataFrame, list[str]]:
        """Typed features, or other columns, from a frame of any dtypes; and notices."""
        columns = self.features if columns is None else columns
        cells = _pick(columns, with_named_index(frame))
        parsed = {c.name: parse(cells[c.name], c, self.missing) for c in columns if c.is_parsed}
        evidence = {c.name: StyleEvidence().add(parsed[c.name], c) for c in columns if c.is_parsed}
        asked = {"date": self.date_order}
        columns = settle(columns, evidence, "The input, row {}".format, asked, ".")
        rows, oddities = self._values(cells, columns, parsed)
        tally = Tally(columns)
        tally.add(cells, rows, oddities)
        return rows.set_axis(frame.index), tally.notices("row {}".format) + bound_notices(evidence)

    def convert(self, cells: pd.DataFrame, columns: Sequence[Column]) -> Converted:
        """Typed values in the columns' own styles, and by column the cells that are odd.

        An odd cell is a label that training did not see, or a word in place of a number or date.
        Later versions of fitgate call this on the copy that a model carries, so it must not change.
        """
        return self._values(_pick(columns, cells), columns, {})

    def _values(
        self, cells: pd.DataFrame, columns: Sequence[Column], parsed: Mapping[str, Parsed]
    ) -> Converted:
        values, oddities = {}, {}
        for column in columns:
            name = column.name
            if column.is_parsed:
                found = parsed.get(name) or parse(cells[name], column, self.missing)
                values[name] = found.values(column)
                if found.strays.any():
                    oddities[name] = found.rows(found.strays)
                continue
            words = values[name] = read_words(cells[name], column, self.missing)
            if column.kind == "category" and (unseen := {*words.cat.categories} - {*column.labels}):
                oddities[name] = words[words.isin(unseen)].astype("str")
        return pd.DataFrame(values, cells.index), oddities

    def trained_on(self, rows: pd.DataFrame, fewest_rows: int = 1) -> "Schema":
        """The same reading, knowing only these rows' blanks and labels of `fewest_rows` or more."""
        key = self.key and self.key.model_copy(update={"labels": ()})
        features = tuple(c.seen_in(rows[c.name], fewest_rows) for c in self.features)
        return self.model_copy(update={"features": features, "key": key})

    def identify(self, rows: pd.DataFrame) -> np.ndarray:
        """A hash of each row's features and target, equal for copies."""
        return hash_rows(rows[[column.name for column in (*self.features, self.target)]])


def with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its rows numbered from 1, and each named level of its index as a column."""
    numbered = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
    for level, name in enumerate(frame.index.names):
        if name is not None and name not in frame.columns:
            numbered[name] = frame.index.get_level_values(level).array
    return numbered


def _pick(columns: Sequence[Column], frame: pd.DataFrame) -> pd.DataFrame:
    """These columns of a frame, under their own names."""
    found = locate(columns, frame.columns, "The input")
    if twice := set(found.values()) & set(frame.columns[frame.columns.duplicated()]):
        raise FitgateError(f"The input has two columns named {quote(twice.pop())}. Drop one.")
    return frame[list(found.values())].set_axis(list(found), axis=1)


def hash_rows(rows: pd.DataFrame) -> np.ndarray:
    return np.asarray(pd.util.hash_pandas_object(rows, index=False))


def locate(columns: Sequence[Column], names: Iterable[Any], source: str) -> dict[str, Any]:
    """For each column, its name among `names`; an error that names any that are not there."""
    spare = {str(name): name for name in names}
    found = {column.name: spare.pop(column.name) for column in columns if column.name in spare}
    for column in columns:
        if column.name not in found:
            name = match_column(column.name, spare) or match_column(column.in_pandas, spare)
            found |= {column.name: spare.pop(name)} if name else {}
    if absent := [column.name for column in columns if column.name not in found]:
        hint = suggest(absent[0], spare)
        raise FitgateError(
            f"{source} lacks columns that the model needs: {some(map(quote, absent))}. "
            + (hint.replace("Did you mean", "Is it") if hint.startswith("Did") else "")
        )
    return found
