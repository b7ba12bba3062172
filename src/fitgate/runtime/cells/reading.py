"""How training read its table: the types that ship in the model and make its input matrix."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from ..errors import FitgateError, quote, some, suggest
from ..records import Document
from .columns import Column, convert
from .text import match_column

_DATE_PARTS = 9
_WEEKDAY = 1  # The one part of a date that is a category.


class Reading(Document):
    target: Column
    features: tuple[Column, ...]
    key: Column | None = None  # split.column
    missing: tuple[str, ...] = ()
    separator: str | None = None

    def convert(
        self, cells: pd.DataFrame, columns: Sequence[Column]
    ) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
        """Typed values from a frame of any dtypes, and by column the cells that are odd.

        An odd cell is a label that training did not see, or a word in place of a number or date.
        """
        found = locate(columns, cells.columns, "The input")
        values, oddities = {}, {}
        for column in columns:
            values[column.name], odd = convert(cells[found[column.name]], column, self.missing)
            if len(odd):
                oddities[column.name] = odd
        return pd.DataFrame(values), oddities

    def trained_on(self, rows: pd.DataFrame) -> "Reading":
        """The same reading, knowing only the labels in these rows."""

        def narrowed(column: Column) -> Column:
            seen = set(rows[column.name].unique()) if column.labels else set()
            labels = tuple(label for label in column.labels if label in seen)
            return Column(**column.model_dump() | {"labels": labels})

        key = self.key and self.key.model_copy(update={"labels": ()})
        return self.model_copy(update={"features": tuple(map(narrowed, self.features)), "key": key})

    def matrix(self, rows: pd.DataFrame) -> np.ndarray:
        """Features as floats: NaN is a blank, a label is its code, and an unseen label is -1."""
        matrix = np.empty((len(rows), len(self.owners)))
        parts = (part for column in self.features for part in _parts(column, rows[column.name]))
        for position, part in enumerate(parts):
            matrix[:, position] = part
        return matrix

    @property
    def owners(self) -> list[int]:
        """For each column of the matrix, the position of the feature it comes from."""
        widths = [_DATE_PARTS if column.kind == "date" else 1 for column in self.features]
        return [feature for feature, width in enumerate(widths) for _ in range(width)]

    @property
    def categorical(self) -> list[bool]:
        """For each column of the matrix, whether it holds codes."""
        date = [part == _WEEKDAY for part in range(_DATE_PARTS)]
        flags = {"number": [False], "category": [True], "date": date}
        return [flag for column in self.features for flag in flags[column.kind]]

    def identify(self, rows: pd.DataFrame) -> np.ndarray:
        """A hash of each row's features and target, equal for copies."""
        return hash_rows(rows[[column.name for column in (*self.features, self.target)]])

    def traces(self, rows: pd.DataFrame) -> np.ndarray:
        """Short hashes to know rows again by: of the whole row, its features, and its target."""
        parts = [column.name for column in self.features], [self.target.name]
        return np.stack([self.identify(rows), *(hash_rows(rows[p]) for p in parts)]).astype("u4")


def hash_rows(rows: pd.DataFrame) -> np.ndarray:
    return np.asarray(pd.util.hash_pandas_object(rows, index=False))


def locate(columns: Sequence[Column], names: Iterable[str], source: str) -> dict[str, str]:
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


def _parts(column: Column, values: pd.Series) -> Iterator[np.ndarray]:
    if column.kind == "number":
        yield values.to_numpy()
    elif column.kind == "category":
        values = values.astype("category")  # Parquet forgets the type of an empty column.
        codes = pd.Index(column.labels, dtype=object).get_indexer(values.cat.categories)
        yield np.append(codes, np.nan)[values.cat.codes]
    else:
        days = (values - np.datetime64(0, "us")) / np.timedelta64(1, "D")
        yield from (days, values.dt.day_of_week, values.dt.month, values.dt.day, days % 1)
        # The year and the day as circles, so that December lies beside January.
        for turn in (values.dt.day_of_year / 365.25, days % 1):
            yield from (np.sin(2 * np.pi * turn), np.cos(2 * np.pi * turn))
