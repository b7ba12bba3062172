"""Opening one sheet of a workbook, with the values that a person would see in it."""

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)
from xlsxwriter.utility import xl_cell_to_rowcol

from fitgate.config import Format
from fitgate.runtime.cells.text import cell_text, match_column
from fitgate.runtime.errors import FitgateError, SettingError, quote, suggest
from fitgate.tables.formats.formulas import BOOK, UNCALCULATED, uncalculated_cells
from fitgate.tables.formats.header import HEAD, find_header
from fitgate.tables.formats.sheet import (
    MAX_WHOLE_BYTES,
    Chunk,
    Numbered,
    Sheet,
    batch_rows,
    to_columns,
)

MAX_CELLS = 20_000_000  # From A1 to the last. Even an empty one takes 50 bytes.
MAX_SCANNED_BYTES = 50_000_000  # Scanning a larger sheet's XML for its span would be slow.
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')


def open_workbook(path: Path, stream: IO[bytes], form: Format, wanted: str) -> Sheet:
    """Open the sheet that `form` names, or else a visible one that has the column `wanted`."""
    content = io.BytesIO(stream.read(MAX_WHOLE_BYTES + 1))
    entries = zipfile.ZipFile(content).infolist() if zipfile.is_zipfile(content) else []
    if (size := max(len(content.getbuffer()), sum(e.file_size for e in entries))) > MAX_WHOLE_BYTES:
        raise FitgateError(
            f"{path} unpacks to {size / 1e9:.1f} GB; the limit for a workbook is "
            f"{MAX_WHOLE_BYTES / 1e9:g} GB. Save the table as CSV or Parquet."
        )
    for entry in entries:
        # The library makes room for the whole span at once, which one stray cell can make huge.
        if entry.filename.startswith("xl/worksheets/sheet") and entry.file_size < MAX_SCANNED_BYTES:
            _check_span(path, *_span(zipfile.ZipFile(content).read(entry)))
    try:
        content.seek(0)
        book = CalamineWorkbook.from_filelike(content)
        name = _sheet_name(path, book, form.sheet, wanted)
        sheet, merged = _load(path, book, name)
    except CalamineError as error:
        raise FitgateError(f"{path} cannot be opened as a workbook: {error}.") from None
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    if any(entry.filename == BOOK for entry in entries):
        _mark(rows, uncalculated_cells(zipfile.ZipFile(content), book.sheet_names.index(name)))

    def records(after: int) -> Iterator[Numbered]:
        return (r for r in islice(enumerate(rows, 1), after, None) if r[0] not in form.skip_lines)

    # A name may stand over two header rows, but a title must not spread over the columns.
    _unmerge(rows, [(first, last) for first, last in merged if first[1] == last[1]])
    header = find_header(path, records(0), form)
    _unmerge(rows, [(first, last) for first, last in merged if first[0] >= header.line])

    def chunks() -> Iterator[Chunk]:
        body, width = records(header.line), len(header.names)
        while chunk := list(islice(body, batch_rows(width))):
            lines, columns, skipped = to_columns(path, chunk, header.cells)
            named = dict(zip(header.names, columns, strict=True))
            cells = pd.DataFrame(named, pd.Index(lines, "int64"), dtype=object)
            yield Chunk(cells, columns, skipped)

    notices = header.notices
    if len(book.sheet_names) > 1 and form.sheet is None:
        notices = f"Read the sheet {quote(name)}; data.sheet picks another.", *notices
    return Sheet(header.cells, header.names, chunks, notices=notices)


def _load(path: Path, book: CalamineWorkbook, name: str) -> tuple[CalamineSheet, list[Any]]:
    """Return a sheet and its merged areas, of which some formats tell nothing."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    bottom, right = sheet.end or (0, 0)
    _check_span(path, bottom + 1, right + 1)
    return sheet, merged


def _span(xml: bytes) -> tuple[int, int]:
    """The last row and the last column that hold something in a sheet of an .xlsx file."""
    cells = _FILLED_CELL.findall(xml) or [(b"A", b"1")]
    names = {letters.decode() for letters, _ in cells}
    return int(cells[-1][1]), max(xl_cell_to_rowcol(f"{name}1")[1] + 1 for name in names)


def _check_span(path: Path, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise FitgateError(
            f"{path}: a sheet spans {rows:,} rows and {columns:,} columns; the limit is "
            f"{MAX_CELLS:,} cells. Delete stray cells far from the table, or save it as CSV."
        )


def _mark(rows: list[list[Any]], cells: list[tuple[int, int]]) -> None:
    """Write UNCALCULATED into these cells, which may lie beyond all that have a value."""
    for row, column in cells:
        rows.extend([""] * len(rows[0] if rows else []) for _ in range(row + 1 - len(rows)))
        rows[row].extend([""] * (column + 1 - len(rows[row])))
        rows[row][column] = UNCALCULATED


def _unmerge(rows: list[list[Any]], areas: list[Any]) -> None:
    """Give a merged cell's value to all that it covers, in rows that hold something else too."""
    for (top, left), (bottom, right) in areas:
        value = rows[top][left] if top < len(rows) and left < len(rows[top]) else ""
        for row in rows[top : bottom + 1] if value != "" else ():
            if any(cell != "" for cell in row[:left] + row[right + 1 :]):
                row[left : right + 1] = [value] * len(row[left : right + 1])


def _sheet_name(path: Path, book: CalamineWorkbook, asked: str | None, wanted: str) -> str:
    if asked is not None:
        if name := match_column(asked, book.sheet_names):
            return name
        hint = suggest(asked, book.sheet_names)
        raise FitgateError(f"{path} has no sheet {quote(asked)}. {hint}")

    def rows_with_wanted(name: str) -> int:
        head = book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=HEAD)
        found = any(match_column(wanted, map(cell_text, row)) for row in head)
        return len(head) if found else 0

    shown = SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible
    names = [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown]
    if not names:
        raise SettingError(f"{path} has no visible sheet of cells. Name one in data.sheet.")
    # A sheet of notes may name the columns too, but is shorter.
    return max(names, key=rows_with_wanted) if len(names) > 1 else names[0]
