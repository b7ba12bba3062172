"""The one shape that every file format is read into, and the way there from rows of cells."""

import codecs
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import pandas as pd

from fitgate.runtime.cells.text import cell_text
from fitgate.runtime.errors import SettingError, count

BATCH_CELLS = 1_000_000  # In a chunk, which bounds the memory that `predict` needs.
MAX_WHOLE_BYTES = 1_000_000_000  # Of a file in a format that cannot be read a chunk at a time.
UNNAMED_INDEX = "__index_level_0__"  # Arrow's name for it, here the header of an index of times.

Opener = Callable[[], IO[bytes]]
Numbered = tuple[int, list[Any]]  # A record: the line that it starts on, and its cells.


@dataclass(frozen=True)
class Chunk:
    """Some consecutive rows of a table."""

    cells: pd.DataFrame  # Of any dtypes, indexed by line or row number.
    # The columns as the file holds them, for writing back: Arrow arrays, or a workbook's objects.
    original: list[Any]
    skipped: Counter[str] = field(default_factory=Counter)  # Rows that hold no data, by sort.


@dataclass(frozen=True)
class Sheet:
    """One opened table of any format. Each call of `stream` reads it from its start."""

    header: list[str]  # As typed.
    names: list[str]
    stream: Callable[[], Iterator[Chunk]]
    separator: str | None = None
    decimal: str | None = None  # The mark that this kind of file implies.
    encoding: str = "utf_8"
    noun: str = "line"  # What messages call a record: "row" in a frame or a Parquet file.
    notices: tuple[str, ...] = ()
    index: tuple[str, ...] = ()  # Unnamed index columns, which follow the others in `original`.
    metadata: dict[bytes, bytes] | None = None  # By which pandas knows its index again.

    @property
    def is_unicode(self) -> bool:
        return codecs.lookup(self.encoding).name.startswith(("utf", "ascii"))


def batch_rows(width: int) -> int:
    return max(1, BATCH_CELLS // max(width, 1))


def to_columns(
    path: Path, records: Iterable[Numbered], header: list[str]
) -> tuple[list[int], list[Sequence[Any]], Counter[str]]:
    """Return the records' line numbers, their cells by column, and a count of those skipped.

    Empty rows and repeats of the header are skipped. A ragged row stops the run.
    """
    lines, rows, skipped, width = [], [], Counter[str](), len(header)
    is_worded = width > 1 and any(name[:1].isalpha() for name in header)  # 0, 1, 2 may be data.
    for line, cells in records:
        # In a table of one column, a lone "" is a row with a blank, as pandas writes it.
        if _is_empty(cells) and not (width == 1 and cells == [""]):
            skipped["empty row"] += 1
            continue
        if is_worded and cells[:width] == header:  # As where exports were pasted together.
            skipped["repeated header"] += 1
            continue
        if len(cells) < width or (len(cells) > width and not _is_empty(cells[width:])):
            raise SettingError(
                f"{path}, line {line}: this row has {count(len(cells), 'cell')} but the header has "
                f"{width}. Correct the row, or add {line} to data.skip_lines unless other files "
                "have data on that line. If all rows are like this, set data.columns."
            )
        lines.append(line)
        rows.append(cells[:width] if len(cells) > width else cells)
    return lines, list(zip(*rows, strict=True)) or [()] * width, skipped


def _is_empty(cells: list[Any]) -> bool:
    return not any(cell_text(cell).strip() for cell in cells if cell != "")
