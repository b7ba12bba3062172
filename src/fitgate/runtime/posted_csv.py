"""Reading the CSV of a request as `fitgate predict` reads a file."""

import csv
import io
import logging
from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import pandas as pd

from .cells.columns import Column
from .cells.numbers import plain_numbers
from .cells.quotes import holds_rows
from .cells.schema import Schema
from .cells.styles import without_marks
from .cells.units import DURATION
from .errors import FitgateError, cause, count

SEPARATOR = ","  # The only one that MLflow takes.


def read_posted(text: str, schema: Schema, columns: Mapping[str, Column]) -> pd.DataFrame:
    """Return a frame that the model reads rightly. `columns` are its inputs, by their names here.

    The cells stay text, which the model reads with training's decimal marks. Where those do not
    hold for this CSV, its numbers are read here.
    """
    names, rows = _cells(text)
    # One block of objects is the quickest frame to make, and MLflow rebuilds each column anyway.
    cells = pd.DataFrame(rows, columns=names, dtype=object)
    numbers = {name: c for name, c in columns.items() if name in names and c.kind == "number"}
    if schema.separator == SEPARATOR or not _need_marks(rows[:, names.isin(numbers)], numbers):
        return cells
    cells = cells.astype("str")
    unmarked, implied = without_marks(list(numbers.values()), ".")
    typed, notices = schema.read(cells, unmarked, implied)
    for notice in notices:
        logging.getLogger("fitgate").warning(notice)
    for name, column in numbers.items():
        values = typed[column.name]
        cells[name] = pd.to_timedelta(values, "s") if column.unit == DURATION else values
    return cells


def _need_marks(cells: np.ndarray, numbers: Mapping[str, Column]) -> bool:
    """Whether these cells of number columns may read otherwise without training's marks."""
    if not cells.size:
        return False
    if any(column.style == "," for column in numbers.values()):
        return True
    by_style = plain_numbers(cells.ravel())
    return by_style is None or bool((np.isnan(by_style[0]) & ~np.isnan(by_style[1])).any())


def _cells(text: str) -> tuple[pd.Index, np.ndarray]:
    """Return the names that pandas gives the columns, and the cells as text.

    pandas itself would pad a short row, and shift the columns of a table whose rows are too long.
    """
    text = text.removeprefix("\ufeff")
    if not text.strip():
        raise FitgateError("The CSV cannot be read (it is empty).")
    try:
        header, *rows = filter(None, csv.reader(io.StringIO(text, newline=""), strict=True))
        names = _names(tuple(header))
    except (ValueError, csv.Error) as error:
        raise FitgateError(f"The CSV cannot be read ({cause(error)}).") from None
    for number, row in enumerate(rows, 1):
        if holds_rows(row, SEPARATOR):
            raise FitgateError(
                f"Row {number} has a quote that opens a cell of several lines, which look like "
                'rows. Write a quote that is a whole cell as """".'
            )
        if len(row) != len(names):
            raise FitgateError(
                f"Row {number} has {count(len(row), 'cell')}, and the header has {len(names)}. "
                "Separate cells with commas, and put quotes around any that holds a comma."
            )
    return names, np.array(rows, object).reshape(len(rows), len(names))


@lru_cache(16)
def _names(header: tuple[str, ...]) -> pd.Index:
    """Return a header with blank and repeated names as pandas spells them."""
    csv.writer(line := io.StringIO()).writerow(header)
    return pd.read_csv(io.StringIO(line.getvalue()), nrows=0).columns.astype(object)
