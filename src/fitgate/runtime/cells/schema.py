"""What a model remembers of its training table, so that it reads new rows in the same way."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..arrays import Arrays
from ..errors import FitgateError, quote
from ..records import Document
from ..times.forms import TIME_INDEX, has_unnamed_times
from .columns import Column
from .reader import Converted as Converted
from .reader import Reader, convert_cells, find_columns


class Schema(Document):
    """The training table's columns by role, and the settings that its file was read with."""

    target: Column
    features: tuple[Column, ...]
    key: Column | None = None  # split.column
    weight: Column | None = None
    exposure: str | None = None  # The feature that the target is in proportion to.
    subject: str | None = None  # The feature that names a subject with several rows.
    missing: tuple[str, ...] = ()  # data.missing
    separator: str | None = None  # None unless the table was delimited text.
    encoding: str | None = None  # None if the table was in Unicode, which shows itself.
    date_order: str | None = None  # Only where the user declared it.

    def read(
        self,
        frame: pd.DataFrame,
        columns: Sequence[Column] | None = None,
        implied: str | None = ".",
    ) -> tuple[pd.DataFrame, list[str]]:
        """Return a frame's features as typed rows, and notices of what training never had.

        The frame may have any dtypes, and the rows keep its index. Give `columns` to read those
        in place of the features. `implied` is the decimal mark of text where nothing shows one.
        """
        rows, notices = self.read_arrays(frame, columns, implied)
        return rows.frame, notices

    def read_arrays(
        self,
        frame: pd.DataFrame,
        columns: Sequence[Column] | None = None,
        implied: str | None = ".",
    ) -> tuple[Arrays, list[str]]:
        """As `read`, with the rows as arrays."""
        reader = Reader(self.features if columns is None else columns, self.missing)
        has_named_index = any(name is not None for name in frame.index.names)
        whole = with_named_index(frame) if has_named_index or has_unnamed_times(frame) else frame
        cells, numbers = _select(whole, reader.columns), pd.RangeIndex(1, len(frame) + 1)
        rows = reader.read(cells, numbers, self.date_order, implied)
        rows.index = frame.index
        return rows, reader.notices("row {}".format)

    def convert(self, cells: pd.DataFrame, columns: Sequence[Column]) -> Converted:
        """Return what `convert_cells` makes of these columns, whose styles are settled.

        Later versions of fitgate call this on the copy that a model carries, so it must not change.
        """
        selected = pd.DataFrame(_select(cells, columns), cells.index, copy=False)
        return convert_cells(selected, columns, self.missing)

    def trained_on(self, rows: pd.DataFrame, fewest_rows: int = 1) -> "Schema":
        """Return the schema for a model fitted on `rows`, which tells nothing of other rows.

        It keeps no label of the split's key, and none that fewer than `fewest_rows` rows have.
        """
        key = self.key and self.key.model_copy(update={"labels": ()})
        was_typed = self.separator is None
        features = tuple(c.seen_in(rows[c.name], fewest_rows, was_typed) for c in self.features)
        return self.model_copy(update={"features": features, "key": key})

    def are_new_subjects(self, rows: pd.DataFrame | Arrays) -> np.ndarray:
        """Mark the rows whose subject is blank, or none that a model has learnt."""
        column = next(column for column in self.features if column.name == self.subject)
        rows = Arrays.of(rows)
        words = rows[column.name]
        return np.asarray(words.where(column.unseen(words.labels)) | rows.blanks(column.name))

    def identify(self, rows: pd.DataFrame) -> np.ndarray:
        """Return a hash of each row's features and target, by which copies are found."""
        return hash_rows(rows[[column.name for column in (*self.features, self.target)]])


def _select(frame: pd.DataFrame, columns: Sequence[Column]) -> dict[str, pd.Series]:
    """Return these columns of a frame, under training's names."""
    names = frame.columns
    found = find_columns(columns, names.tolist(), "The input")
    if not names.is_unique and (twice := set(found.values()) & set(names[names.duplicated()])):
        raise FitgateError(f"The input has two columns named {quote(twice.pop())}. Drop one.")
    columns_given = dict(frame.items())  # Quicker than a lookup by each name.
    return {name: columns_given[given] for name, given in found.items()}


def with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame with rows numbered from 1, and each named level of its index as a column.

    An index of times needs no name.
    """
    frame = frame.rename_axis(TIME_INDEX) if has_unnamed_times(frame) else frame
    numbered = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
    for level, name in enumerate(frame.index.names):
        if name is not None and name not in frame.columns:
            numbered[name] = frame.index.get_level_values(level).array
    return numbered


def hash_rows(rows: pd.DataFrame) -> np.ndarray:
    """Return a 64-bit hash of each row's values."""
    return np.asarray(pd.util.hash_pandas_object(rows, index=False))
