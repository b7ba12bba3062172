"""Writing a table back as it was typed, with new number columns, a batch at a time."""

import csv
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from fitgate.files import replacing
from fitgate.runtime.cells.text import cell_text
from fitgate.runtime.errors import FitgateError
from fitgate.tables.table import Batch, Table


@dataclass(frozen=True)
class Extended:
    table: Table
    header: Sequence[str]
    batches: Iterable[tuple[Batch, pd.DataFrame]]  # Each with its new columns.
    decimal: str


def write_table(content: Extended, path: Path | None) -> None:
    """Write in the format that the suffix names; without a path, as text to standard output."""
    if path is None:
        with open(sys.stdout.fileno(), "w", encoding="utf_8", newline="", closefd=False) as stream:
            return _write_text(content, stream, None)
    suffix = path.suffix.lower()
    if suffix == ".xls":
        raise FitgateError(f"{path}: fitgate does not write .xls. Name the file .xlsx.")
    with replacing(path) as scratch:
        if suffix == ".xlsx":
            _write_workbook(content, scratch)
        elif suffix == ".parquet":
            _write_parquet(content, scratch)
        else:
            # A file that was not plain UTF-8 came from Excel, which needs the BOM to reopen it.
            encoding = "utf_8" if content.table.encoding in ("utf_8", "ascii") else "utf_8_sig"
            with scratch.open("w", encoding=encoding, newline="") as stream:
                _write_text(content, stream, "\t" if suffix == ".tsv" else None)


def _rows(batch: Batch) -> Iterator[tuple[Any, ...]]:
    columns = (c.to_pylist() if isinstance(c, pa.Array) else c for c in batch.original)
    return zip(*columns, strict=True)


def _write_text(content: Extended, stream: TextIO, separator: str | None) -> None:
    own = content.table.separator
    writer = csv.writer(stream, delimiter=separator or own or ",", lineterminator="\n")
    writer.writerow(content.header)
    for batch, added in content.batches:
        writer.writerows(
            [*(row if own else map(cell_text, row))]
            + [repr(v).replace(".", content.decimal) if isinstance(v, float) else v for v in values]
            for row, values in zip(
                _rows(batch), added.astype(object).to_numpy().tolist(), strict=True
            )
        )


def _write_parquet(content: Extended, path: Path) -> None:
    writer = None
    for batch, added in content.batches:
        kept = [
            column
            if isinstance(column, pa.Array)
            else pa.array(map(cell_text, column), pa.string())
            for column in batch.original
        ]
        part = pa.table(
            [*kept, *(pa.array(values) for _, values in added.items())], names=list(content.header)
        )
        writer = writer or pq.ParquetWriter(path, part.schema)
        writer.write_table(part)
    if writer:
        writer.close()


def _write_workbook(content: Extended, path: Path) -> None:
    options = {"constant_memory": True, "remove_timezone": True, "nan_inf_to_errors": True}
    book = xlsxwriter.Workbook(path, options)
    sheet = book.add_worksheet()
    formats = {"date": "yyyy-mm-dd", "datetime": "yyyy-mm-dd hh:mm:ss", "time": "hh:mm:ss"}
    moments = {kind: book.add_format({"num_format": form}) for kind, form in formats.items()}

    def write(row: int, cells: Sequence[Any], digits_are_numbers: bool) -> None:
        for column, cell in enumerate(cells):
            if digits_are_numbers and isinstance(cell, str) and _PLAIN_NUMBER.fullmatch(cell):
                cell = float(cell)
            if moment := moments.get(type(cell).__name__):
                failed = sheet.write_datetime(row, column, cell, moment)
            elif isinstance(cell, int | float):
                failed = sheet.write(row, column, cell)
            else:  # Never write(), which would make a formula or a link of some texts.
                failed = cell_text(cell) and sheet.write_string(row, column, cell_text(cell))
            if failed:
                raise FitgateError(
                    "A workbook holds 1,048,576 rows and 32,767 characters a cell, and row "
                    f"{row + 1:,} is past that. Write a .csv or .parquet file."
                )

    write(0, content.header, False)
    rows = (
        (*row, *values)
        for batch, added in content.batches
        for row, values in zip(_rows(batch), added.astype(object).to_numpy().tolist(), strict=True)
    )
    is_plain_text = content.table.separator is not None and content.decimal == "."
    for row, cells in enumerate(rows, 1):
        write(row, cells, is_plain_text)
    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None


# No leading zero and few enough digits, so that a spreadsheet shows what was typed.
_PLAIN_NUMBER = re.compile(r"(?=.{1,15}$)-?(0|[1-9][0-9]*)(\.[0-9]+)?")
