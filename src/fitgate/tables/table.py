"""The one reader behind every command: a file or a frame as named columns, a batch at a time."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fitgate.config import Format
from fitgate.files import require_file
from fitgate.runtime.cells.reading import with_named_index
from fitgate.runtime.cells.text import cell_text
from fitgate.runtime.errors import FitgateError, cause, count
from fitgate.runtime.records import Record
from fitgate.tables.header import column_names, find_header, refuse_total
from fitgate.tables.sources import HEAD, Source, open_text, open_workbook

BATCH_CELLS = 500_000
FILE_STEP = 10**10  # A row's index is its line, plus this much for each file before its own.


class Places(Record):
    """How to tell the user where a row came from."""

    noun: str = "line"
    files: tuple[str, ...] = ()  # Only where there are several.

    def locate(self, index: int) -> str:
        file, line = divmod(int(index), FILE_STEP)
        return (f"{self.files[file]}, " if self.files else "") + f"{self.noun} {line}"


@dataclass(frozen=True)
class Batch:
    cells: pd.DataFrame  # Of any dtypes, indexed by line or row number.
    original: list[Any]  # The same columns as the file holds them, for writing back.
    empty_rows: int = 0


@dataclass(frozen=True)
class Table:
    path: str
    form: Format
    header: list[str]  # As typed.
    names: list[str]
    stream: Callable[[], Iterator[Batch]]
    separator: str | None = None
    encoding: str = "utf_8"
    decimal: str | None = None  # The mark that this kind of file implies.
    notices: tuple[str, ...] = ()
    places: Places = field(default_factory=Places)

    def where(self, index: int) -> str:
        return f"{self.path}, {self.places.locate(index)}"

    @property
    def asked(self) -> dict[str, str | None]:
        """The style that the user gave for each kind of column."""
        return {"number": self.form.decimal, "date": self.form.date_order}

    def batches(self) -> Iterator[Batch]:
        rows = 0
        try:
            for batch in self.stream():
                rows += len(batch.cells)
                yield batch
        except (UnicodeError, pa.ArrowException) as error:
            raise _unreadable(self.path, error) from None
        if not rows:
            raise FitgateError(f"{self.path} has a header but no rows.")

    def read(self) -> tuple[pd.DataFrame, int]:
        """All cells, and the number of empty rows passed over."""
        parts = [(batch.cells, batch.empty_rows) for batch in self.batches()]
        return pd.concat([cells for cells, _ in parts]), sum(empty for _, empty in parts)


def open_table(path: Path, form: Format, wanted: str) -> Table:
    """Open a file by what it holds, whatever its suffix. `wanted` is a column it should have."""
    require_file(path)
    with path.open("rb") as stream:
        magic = stream.read(4)
    try:
        if magic == b"PAR1":
            return _parquet(path, form)
        is_workbook = magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
        source = open_workbook(path, form, wanted) if is_workbook else open_text(path, form)
        return _records(path, form, source)
    except (UnicodeError, pa.ArrowException) as error:
        raise _unreadable(path, error) from None


def frame_table(frame: pd.DataFrame, form: Format) -> Table:
    cells = with_named_index(frame)
    # pd.read_csv makes up a name for a column without one.
    header = [re.sub(r"^Unnamed: \d+$", "", str(name)) for name in cells.columns]
    names = column_names("the table", header)
    batch = Batch(cells.set_axis(names, axis=1), [])
    rows = Places(noun="row")
    return Table("the table", form, header, names, lambda: iter([batch]), decimal=".", places=rows)


def _unreadable(path: Path | str, error: Exception) -> FitgateError:
    return FitgateError(f"{path} cannot be read ({cause(error)}). Export it again, as UTF-8 CSV.")


def _frame(
    names: list[str], columns: Sequence[Any], lines: Sequence[int], dtype: Any
) -> pd.DataFrame:
    series = [pd.Series(list(column), dtype=dtype) for column in columns]
    return pd.DataFrame(dict(zip(names, series, strict=True))).set_axis(pd.Index(lines, "int64"))


def _records(path: Path, form: Format, source: Source) -> Table:
    is_text = source.separator is not None
    texts = (
        (line, list(map(cell_text, cells)))
        for line, cells in source.records()
        if line not in form.skip_lines and line >= (form.header or 0)
    )
    head = list(islice((record for record in texts if "".join(record[1]).strip()), HEAD))
    header_line, header = find_header(path, head, form)
    names, width = column_names(f"{path}, line {header_line}", header), len(header)

    def batch(lines: list[int], rows: list[list[Any]], empty: int, last: bool) -> Batch:
        original = list(zip(*rows, strict=True)) or [()] * width
        text = original if is_text else [tuple(map(cell_text, column)) for column in original]
        if last and rows:
            refuse_total(path, lines[-1], text)
        return Batch(_frame(names, original, lines, "str" if is_text else object), original, empty)

    def stream() -> Iterator[Batch]:
        lines: list[int] = []
        rows: list[list[Any]] = []
        empty = 0
        for line, cells in source.records():
            if line <= header_line or line in form.skip_lines:
                continue
            # In a table of one column, a lone "" is a row with a blank, as pandas writes it.
            if not any(cell_text(c).strip() for c in cells) and not (width == 1 and cells == [""]):
                empty += 1
                continue
            if len(cells) != width:
                cells = _trimmed(path, line, cells, width)
            if len(rows) * width >= BATCH_CELLS:
                yield batch(lines, rows, empty, last=False)
                lines, rows, empty = [], [], 0
            lines.append(line)
            rows.append(cells)
        yield batch(lines, rows, empty, last=True)

    above = sum(line < header_line for line, _ in head)
    notice = f"Skipped {count(above, 'line')} above the header, which is line {header_line}."
    notices = source.notices + ((notice,) if above else ())
    decimal = "." if source.separator == "," else None
    return Table(
        str(path), form, header, names, stream, source.separator, source.encoding, decimal, notices
    )


def _trimmed(path: Path, line: int, cells: list[Any], width: int) -> list[Any]:
    if len(cells) < width or any(cell_text(cell).strip() for cell in cells[width:]):
        raise FitgateError(
            f"{path}, line {line}: this row has {count(len(cells), 'cell')} but the header has "
            f"{width}. Correct the row, or add {line} to data.skip_lines. If all rows are like "
            "this, set data.separator or data.columns."
        )
    return cells[:width]


def _parquet(path: Path, form: Format) -> Table:
    schema = pq.read_schema(path)
    header = [name for name in schema.names if not name.startswith("__index_level_")]
    names = column_names(str(path), header)

    def stream() -> Iterator[Batch]:
        first, size = 1, BATCH_CELLS // max(len(names), 1)
        for part in pq.ParquetFile(path, pre_buffer=False).iter_batches(size, columns=header):
            cells = pd.DataFrame(dict(zip(names, map(_series, part.columns), strict=True)))
            yield Batch(cells.set_axis(range(first, first + len(part))), part.columns)
            first += len(part)

    return Table(str(path), form, header, names, stream, decimal=".", places=Places(noun="row"))


def _series(column: pa.Array) -> pd.Series:
    if pa.types.is_integer(column.type):  # As floats, long ids would lose digits.
        return column.to_pandas(types_mapper=pd.ArrowDtype)
    cells = column.to_pandas(date_as_object=False)
    return cells.fillna("") if cells.dtype == "str" else cells  # Here a null is surely a blank.
