"""Reading the CSV of a request as `fitgate predict` reads a file."""

import csv
import io
import logging
from collections.abc import Mapping

import pandas as pd

from .cells.columns import Column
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
    cells = _cells(text)
    numbers = {name: c for name, c in columns.items() if name in cells and c.kind == "number"}
    if schema.separator == SEPARATOR or cells.empty or not numbers:
        return cells
    unmarked, implied = without_marks(list(numbers.values()), ".")
    rows, notices = schema.read(cells, unmarked, implied)
    for notice in notices:
        logging.getLogger("fitgate").warning(notice)
    for name, column in numbers.items():
        values = rows[column.name]
        cells[name] = pd.to_timedelta(values, "s") if column.unit == DURATION else values
    return cells


def _cells(text: str) -> pd.DataFrame:
    """Return the cells as text, under the names that pandas gives the columns.

    pandas itself would pad a short row, and shift the columns of a table whose rows are too long.
    """
    text = text.removeprefix("\ufeff")
    try:
        names = pd.read_csv(io.StringIO(text), nrows=0).columns
        _, *rows = filter(None, csv.reader(io.StringIO(text, newline=""), strict=True))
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
    return pd.DataFrame(rows, columns=names, dtype="str")
