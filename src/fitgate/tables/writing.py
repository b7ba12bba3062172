"""Writing a table back as it was typed, with new columns, a chunk at a time."""

import bz2
import codecs
import gzip
import lzma
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from fitgate.files import saving
from fitgate.runtime.cells.guard import guarded
from fitgate.runtime.cells.text import cell_text
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.times.forms import TIME_INDEX
from fitgate.tables.formats.sheet import UNNAMED_INDEX, Sheet

_PACKERS: dict[str, Callable[..., Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 3, file),
    ".bz2": partial(bz2.open, mode="wb"),
    ".xz": partial(lzma.open, mode="wb"),
}
_OTHER_FORMATS = {".xls", ".xlsm", ".ods", ".zip", ".zst", ".json", ".jsonl", ".feather"}
_OTHER_FORMATS |= {".html", ".md", ".py", ".ipynb", ".yaml", ".yml", ".toml", ".db"}
# No leading zero and few enough digits, so that a spreadsheet shows what was typed.
_PLAIN_NUMBER = re.compile(r"(?=.{1,15}$)-?(0|[1-9][0-9]*)(\.[0-9]+)?")


@dataclass(frozen=True)
class Extended:
    """What to write: the table that `sheet` describes, with new columns named `added`."""

    sheet: Sheet
    added: Sequence[str]
    chunks: Iterable[tuple[list[Any], list[pa.Array]]]  # The file's columns, and the new ones.
    has_decimal_commas: bool

    @property
    def header(self) -> list[str]:
        own = [TIME_INDEX if name == UNNAMED_INDEX else name for name in self.sheet.header]
        return [*own, *("" for _ in self.sheet.index), *self.added]


def check_output(path: Path) -> None:
    """Stop if the path's suffix names a format that cannot be written."""
    inner = Path(path.stem).suffix.lower() if path.suffix.lower() in _PACKERS else ""
    if path.suffix.lower() in _OTHER_FORMATS or inner in {*_OTHER_FORMATS, ".xlsx", ".parquet"}:
        raise FitgateError(
            f"{path}: fitgate does not write {inner}{path.suffix}. "
            "Name the file .csv, .tsv, .csv.gz, .xlsx or .parquet."
        )


def write_table(content: Extended, path: Path | None) -> None:
    """Write in the format that the suffix names; without a path, as text to standard output."""
    own = content.sheet.separator or ","
    if path is None:
        with open(sys.stdout.fileno(), "wb", closefd=False) as stream:
            return _write_text(content, stream, own)
    suffix = path.suffix.lower()
    with saving(path) as file:
        if suffix == ".xlsx":
            return _write_workbook(content, file)
        if suffix in (".parquet", ".pq"):
            return _write_parquet(content, file)
        inner = Path(path.stem).suffix.lower() if suffix in _PACKERS else suffix
        # Where the comma is the decimal mark, a .csv has semicolons.
        separator = {".tsv": "\t", ".tab": "\t", ".csv": ";" if own == ";" else ","}.get(inner, own)
        with _PACKERS.get(suffix, nullcontext)(file) as stream:
            # A file that was not plain UTF-8 came from Excel, which needs the BOM to reopen it.
            if codecs.lookup(content.sheet.encoding).name not in ("utf-8", "ascii"):
                stream.write(codecs.BOM_UTF8)
            _write_text(content, stream, separator)


def _cells(column: Any) -> Sequence[Any]:
    if isinstance(column, pa.ExtensionArray):  # Periods, which Arrow would list as ordinals.
        return list(column.to_pandas())
    return column.to_pylist() if isinstance(column, pa.Array) else column  # type: ignore[no-any-return]


def _texts(column: Any) -> pa.Array:
    """Return a column of any type as Arrow strings, with "" for a null."""
    quick = pa.types.is_large_string, pa.types.is_string, pa.types.is_integer, pa.types.is_floating
    if isinstance(column, pa.Array) and any(is_kind(column.type) for is_kind in quick):
        if pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_nan(column), None, column)
        return column.cast(pa.large_string()).fill_null("")
    return pa.array(map(cell_text, _cells(column)), pa.large_string())


def delimited(columns: Iterable[Any], separator: str) -> pa.Buffer:
    """Return lines of UTF-8, with quotes only around the cells that need them, and no formula.

    Arrow's own writer would quote every text, so its kernels join the lines here. On 500,000 cells
    this took 0.01 CPU seconds, and the csv module 0.11.
    """

    def join(*parts: Any, by: str = "") -> pa.Array:
        given = (pa.scalar(p, pa.large_string()) if isinstance(p, str) else p for p in (*parts, by))
        return pc.binary_join_element_wise(*given)

    def quoted(texts: pa.Array) -> pa.Array:
        held = bytes(texts.buffers()[2] or b"")  # Searched whole, as most columns need no quote.
        if separator != " " and not any(mark.encode() in held for mark in f'{separator}"\r\n'):
            return texts
        pattern = rf'[\x{{{ord(separator):x}}}"\r\n]' + ("|^$" if separator == " " else "")
        wrapped = join('"', pc.replace_substring(texts, '"', '""'), '"')
        return pc.if_else(pc.match_substring_regex(texts, pattern), wrapped, texts)

    lines = join(join(*(quoted(guarded(_texts(c))) for c in columns), by=separator), "\n")
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]


def _write_text(content: Extended, stream: IO[bytes], separator: str) -> None:
    def new(column: pa.Array) -> pa.Array:
        if content.has_decimal_commas and separator != "," and pa.types.is_floating(column.type):
            return pc.replace_substring(_texts(column), ".", ",")
        return _texts(column)

    stream.write(delimited(([name] for name in content.header), separator))
    for original, added in content.chunks:
        stream.write(delimited([*original, *map(new, added)], separator))


def _write_parquet(content: Extended, file: IO[bytes]) -> None:
    """Write Parquet, in which the columns of a Parquet input keep their types and index."""
    sheet, writer = content.sheet, None
    own = [typed or name for typed, name in zip(sheet.header, sheet.names, strict=True)]
    with ExitStack() as stack:
        for original, added in content.chunks:
            columns = [c if isinstance(c, pa.Array) else _texts(c) for c in original] + added
            names = [*own, *sheet.index, *content.added]
            part = pa.table(columns, names=names, metadata=sheet.metadata)
            writer = writer or stack.enter_context(pq.ParquetWriter(file, part.schema))
            try:
                writer.write_table(part.cast(writer.schema))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                problem = "A column has another type in each file, which Parquet cannot hold."
                raise FitgateError(f"{problem} Write a .csv file.") from None


def _write_workbook(content: Extended, file: IO[bytes]) -> None:
    """Write an .xlsx file. Plain numbers from a text file become numbers, and codes stay text."""
    book = xlsxwriter.Workbook(file, {"constant_memory": True})
    sheet = book.add_worksheet()
    formats = {"date": "yyyy-mm-dd", "time": "hh:mm:ss", "timedelta": "[h]:mm:ss"}
    formats |= dict.fromkeys(("datetime", "Timestamp"), "yyyy-mm-dd hh:mm:ss")
    time_formats = {kind: book.add_format({"num_format": form}) for kind, form in formats.items()}

    def write(row: int, cells: Sequence[Any], text_columns: int) -> None:
        for column, cell in enumerate(cells):
            is_typed = column < text_columns or isinstance(cell, Decimal)
            if is_typed and _PLAIN_NUMBER.fullmatch(str(cell)):
                cell = float(cell)
            # A sheet has no zone, no day before March 1900 and only 15 digits, so those are text.
            is_text = getattr(cell, "tzinfo", None) or (isinstance(cell, date) and cell.year < 1901)
            largest = 1e15 if type(cell) is int else 1e308
            if not is_text and (time_format := time_formats.get(type(cell).__name__)):
                failed = sheet.write_datetime(row, column, cell, time_format)
            elif isinstance(cell, int | float) and abs(cell) < largest:
                failed = sheet.write(row, column, cell)
            else:  # Never write(), which would make a formula or a link of some texts.
                failed = cell_text(cell) and sheet.write_string(row, column, cell_text(cell))
            if failed:
                raise FitgateError(
                    "A workbook holds 1,048,576 rows, 16,384 columns and 32,767 characters a cell, "
                    f"and row {row + 1:,} is past that. Write a .csv or .parquet file."
                )

    write(0, content.header, 0)
    rows = (
        row
        for original, added in content.chunks
        for row in zip(*map(_cells, original + added), strict=True)
    )
    is_plain_text = content.sheet.separator is not None and not content.has_decimal_commas
    for row, cells in enumerate(rows, 1):
        write(row, cells, len(content.sheet.header) if is_plain_text else 0)
    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None
