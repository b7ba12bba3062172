"""Delimited text and workbooks as a stream of numbered records. No header is known yet."""

import csv
import glob
import io
import math
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
from python_calamine import CalamineError, CalamineWorkbook

from fitgate.config import Format
from fitgate.files import require_file
from fitgate.runtime.cells.text import cell_text, name_key
from fitgate.runtime.errors import FitgateError, quote, suggest

MAX_WORKBOOK_BYTES = 1_000_000_000
MAX_CELL_CHARACTERS = 1_000_000
HEAD = 100  # Records looked at to find the separator, the sheet and the header.
_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".xlsx", ".xlsm", ".xls", ".ods"}
_SUFFIXES |= {".parquet", ".pq", ".gz", ".bz2", ".xz", ".zst", ".zip"}

Numbered = tuple[int, list[Any]]


@dataclass(frozen=True)
class Source:
    records: Callable[[], Iterator[Numbered]]
    separator: str | None = None
    encoding: str = "utf_8"
    notices: tuple[str, ...] = ()


def files_of(path: Path) -> list[Path]:
    """The file itself, the tables in a folder, or the files that a pattern matches, in order."""
    if path.is_file():
        return [path]
    if path.is_dir():
        found = [file for file in path.rglob("*") if file.suffix.lower() in _SUFFIXES]
    elif re.search(r"[*?[]", str(path)):
        found = [Path(name) for name in glob.glob(str(path), recursive=True)]
    else:
        require_file(path)
    # Hidden files, Excel's lock files and Spark's markers are no part of the table.
    below = len(path.parts) if path.is_dir() else -1
    found = [f for f in found if f.is_file() and not any(p[0] in "._~" for p in f.parts[below:])]
    if not found:
        raise FitgateError(f"There is no table in {path}. Name a file, a folder or a pattern.")
    return sorted(found, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))


def open_text(path: Path, form: Format) -> Source:
    encoding = _encoding(path)
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    with path.open(encoding=encoding, newline="") as stream:
        head = "".join(islice(stream, 2 * HEAD))
    hint = re.match(r'"?sep=([^"\r\n])"?[\r\n]', head)  # Excel's way to name the separator.
    separator = form.separator or (hint[1] if hint else _separator(head))
    padded = separator == " " or bool(re.search(f'{re.escape(separator)} +"[^"\r\n,;]', head))

    def records() -> Iterator[Numbered]:
        with path.open(encoding=encoding, newline="") as stream:
            # Strict, because otherwise one unclosed quote swallows the rest of the file.
            reader = csv.reader(stream, delimiter=separator, skipinitialspace=padded, strict=True)
            line = 1
            try:
                for cells in reader:
                    if not (hint and line == 1):
                        yield line, cells
                    line = reader.line_num + 1
            except csv.Error as error:
                raise FitgateError(
                    f"{path}, line {line}: a quoted cell does not end where it should ({error}). "
                    'Close the quote, and write a quote inside a cell as "".'
                ) from None

    return Source(records, separator, encoding)


def _encoding(path: Path) -> str:
    with path.open("rb") as stream:
        # Only a block with more than ASCII tells encodings apart, and it must end on a character.
        blocks = iter(lambda: stream.read(2**20), b"")
        sample = next((block for block in blocks if not block.isascii()), b" ")
        while sample[-1] > 127 and (more := stream.read(2)):
            sample += more
    allowed = ["utf_8", "utf_16", "cp1252"]
    matches = charset_normalizer.from_bytes(sample, cp_isolation=allowed, threshold=math.inf)
    # The library ranks by looks, and likes "mÂ²" better than "m²". Valid UTF-8 is no accident.
    best = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if best is None:
        raise FitgateError(f"{path} is not a table that fitgate reads. Save it as UTF-8 CSV.")
    return "utf_8_sig" if best.bom and best.encoding == "utf_8" else best.encoding


def _separator(head: str) -> str:
    """The separator under which most records have the same number of cells."""

    def agreement(separator: str) -> float:
        reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator)
        try:
            widths = [len(cells) for cells in reader if "".join(cells).strip()]
        except csv.Error:
            return 0
        # Spaces also stand between words, so they must agree on every line.
        least, needed = (3, 1.0) if separator == " " else (2, 0.3)
        agreeing = Counter(width for width in widths if width >= least)
        share = max(agreeing.values(), default=0) / max(len(widths), 1)
        return share if share >= needed else 0

    # The comma comes late: on a tie it is the decimal mark of a file split by something else.
    best = max("\t;|,", key=agreement)
    return best if agreement(best) else " " if agreement(" ") else ","


def open_workbook(path: Path, form: Format, wanted: str) -> Source:
    """The sheet named in `form`, or else the first that has a cell reading `wanted`."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(entry.file_size for entry in archive.infolist())
            if size > MAX_WORKBOOK_BYTES:
                raise FitgateError(
                    f"{path} unpacks to {size / 1e9:.1f} GB; the limit for a workbook is "
                    f"{MAX_WORKBOOK_BYTES / 1e9:g} GB. Save the table as CSV or Parquet."
                )
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        name = _sheet_name(book, form.sheet, wanted, path)
        rows = _cells(book, name)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise FitgateError(f"{path} cannot be opened as a workbook: {error}.") from None
    chosen = len(book.sheet_names) > 1 and form.sheet is None
    notice = f"Read the sheet {quote(name)}; data.sheet picks another."
    return Source(lambda: enumerate(rows, 1), notices=(notice,) if chosen else ())


def _cells(book: CalamineWorkbook, name: str, rows: int | None = None) -> list[list[Any]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    return sheet.to_python(skip_empty_area=False, nrows=rows)


def _sheet_name(book: CalamineWorkbook, asked: str | None, wanted: str, path: Path) -> str:
    names = book.sheet_names
    if asked is not None:
        for name in names:
            if name_key(name) == name_key(asked):
                return name
        raise FitgateError(f"{path} has no sheet {quote(asked)}. {suggest(asked, names)}")

    def rows_with_wanted(name: str) -> int:
        head = _cells(book, name, HEAD)
        found = any(name_key(cell_text(cell)) == name_key(wanted) for row in head for cell in row)
        return len(head) if found else 0

    # A sheet of notes may name the columns too, but is shorter.
    return max(names, key=rows_with_wanted) if len(names) > 1 else names[0]
