"""Opening any input, be it files or a frame, as named columns that come a chunk at a time."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from fitgate.config import Data, Format
from fitgate.runtime.cells.text import match_column
from fitgate.runtime.errors import FitgateError, SettingError, count, quote, some
from fitgate.runtime.records import Record
from fitgate.tables.formats.formulas import UNCALCULATED
from fitgate.tables.formats.frames import open_frame
from fitgate.tables.formats.sheet import Chunk, Sheet
from fitgate.tables.sources import files_of, open_file, partitions, passed_over, reading_file

FILE_STEP = 10**10  # A row's index is its line, plus this much for each file before its own.
_FILES_OF_ROWS = ".parquet", ".pq", ".jsonl", ".ndjson"  # Others have numbered lines.
FRAME = "the table"  # The path of a table that came as a data frame.


class Places(Record):
    """How to tell the user where a row came from."""

    noun: str = "line"
    files: tuple[str, ...] = ()  # Only where there are several.

    def locate(self, index: int) -> str:
        """Return the place of the row with this index, as in "line 12" or "march.csv, line 12"."""
        file, line = divmod(int(index), FILE_STEP)
        if not self.files:
            return f"{self.noun} {line}"
        name = self.files[file]
        return f"{name}, {'row' if name.endswith(_FILES_OF_ROWS) else 'line'} {line}"

    def as_index(self, indices: pd.Index) -> pd.Index:
        """Return these rows' places as an index of `line`, and of `file` if there are several."""
        files, lines = divmod(indices.to_numpy(), FILE_STEP)
        if not self.files:
            return pd.Index(lines, name="line")
        return pd.MultiIndex.from_arrays(
            [pd.Index(self.files)[files], lines], names=["file", "line"]
        )


@dataclass(frozen=True)
class Table:
    """An opened input with the settings to read it by. For several files, `sheet` joins them."""

    path: str
    form: Format
    sheet: Sheet
    places: Places
    # Reading fills these: the columns that only later files have, and notices about those files.
    late_columns: set[str] = field(default_factory=set)
    late_notices: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return self.sheet.names

    @property
    def notices(self) -> tuple[str, ...]:
        """What to tell the user, once the table has been read."""
        return (*self.sheet.notices, *self.late_notices)

    @property
    def declared_styles(self) -> dict[str, str | None]:
        """The style that the user gave for each kind of column, and for negative numbers."""
        sign = "accounting" if self.form.accounting else None
        return {"number": self.form.decimal, "date": self.form.date_order, "sign": sign}

    def where(self, index: int) -> str:
        """Return a row's place with the table's path, as in "sales.csv, line 12"."""
        return f"{self.path}, {self.places.locate(index)}"

    def chunks(self, skipped: Counter[str]) -> Iterator[Chunk]:
        """Read the table from its start. Rows that hold no data are counted in `skipped`."""
        rows = 0
        for chunk in self.sheet.stream():
            skipped.update(chunk.skipped)
            rows += len(chunk.cells)
            if len(chunk.cells):
                yield chunk
        if not rows:
            raise FitgateError(f"{self.path} has a header but no rows.")

    def require_calculated(
        self, cells: pd.DataFrame, names: Collection[str], advice: str = ""
    ) -> None:
        """Stop if one of these columns holds a workbook's formula that has no result."""
        for name in (name for name in names if cells[name].dtype == object):
            at = [isinstance(cell, str) and cell == UNCALCULATED for cell in cells[name].tolist()]
            if any(at):
                raise SettingError(
                    f"{self.where(cells.index[at][0])}, column {quote(name)}: this formula was "
                    "never calculated. Open the workbook in a spreadsheet, recalculate all of it "
                    f"and save it. {advice}"
                )


def skip_notices(skipped: Counter[str]) -> list[str]:
    return [f"Skipped {count(rows, sort)}." for sort, rows in skipped.items()]


def join(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Return chunks as one frame. Where their dtypes differ, no long integer becomes a float."""
    mixed = [name for name in parts[0] if len({str(part[name].dtype) for part in parts}) > 1]
    return pd.concat([part.astype(dict.fromkeys(mixed, object)) for part in parts])


def frame_table(frame: pd.DataFrame, form: Format) -> Table:
    """Open a data frame, whose rows count from 1."""
    return Table(FRAME, form, open_frame(FRAME, frame), Places(noun="row"))


def open_table(path: Path, form: Format, wanted: str, usual_encoding: str | None = None) -> Table:
    """Open a file, a folder or a pattern.

    `wanted` is a column that the table should have, which picks a workbook's sheet.
    `usual_encoding` is that of text which is not Unicode.
    """
    files = files_of(path)

    def opened(file: Path) -> Sheet:
        return _with_columns(open_file(file, form, wanted, usual_encoding), partitions(path, file))

    sheet = opened(files[0])
    if files == [path]:
        places = Places(noun=sheet.noun)
    else:
        base = next(p for p in files[0].parents if all(p in file.parents for file in files))
        places = Places(files=tuple(file.relative_to(base).as_posix() for file in files))
        notices = f"Read {count(len(files), 'file')}: {some(places.files)}.", *passed_over(path)
        sheet = replace(sheet, notices=(*notices, *sheet.notices), index=(), metadata=None)
    joined = replace(sheet, stream=lambda: _stream(table, files, sheet, opened))
    table = Table(path.as_posix(), form, joined, places)
    return table


def _with_columns(sheet: Sheet, values: Mapping[str, str]) -> Sheet:
    """Return the sheet with a column of one value for each of these names that it lacks."""
    added = {name: value for name, value in values.items() if not match_column(name, sheet.names)}
    width = len(sheet.names)

    def stream() -> Iterator[Chunk]:
        for chunk in sheet.stream():
            texts = [pa.repeat(value, len(chunk.cells)) for value in added.values()]
            original = [*chunk.original[:width], *texts, *chunk.original[width:]]
            yield Chunk(chunk.cells.assign(**added), original, chunk.skipped)

    header, names = [*sheet.header, *added], [*sheet.names, *added]
    return replace(sheet, header=header, names=names, stream=stream)


def _stream(
    table: Table, files: list[Path], first: Sheet, opened: Callable[[Path], Sheet]
) -> Iterator[Chunk]:
    """Yield the chunks of each file in turn, with the first file's names and order of columns.

    A later file may have more columns, and may lack those in data.drop.
    """
    dropped = table.form.drop if isinstance(table.form, Data) else ()
    blanks = {name: "" for name in first.names if match_column(name, dropped)}
    is_unicode = first.is_unicode
    for position, file in enumerate(files):
        sheet = _with_columns(opened(file), blanks) if position else first
        found = [match_column(name, sheet.names) for name in first.names]
        if lacking := [name for name, theirs in zip(first.names, found, strict=True) if not theirs]:
            raise FitgateError(
                f"{file} has other columns than {files[0]}: it lacks {some(map(quote, lacking))}. "
                "Give every file those columns, or narrow data.path with a pattern like *.csv."
            )
        said = list(sheet.notices[:1] if is_unicode and not sheet.is_unicode else ())
        is_unicode &= sheet.is_unicode
        for name in (name for name in sheet.names if name not in found):
            if not match_column(name, [*table.late_columns, *dropped]):
                said.append(f"Left out {quote(name)}: {file.name} has it, but not {files[0].name}.")
            table.late_columns.add(name)
        table.late_notices.extend(notice for notice in said if notice not in table.late_notices)
        order = [sheet.names.index(str(name)) for name in found]
        with reading_file(file):
            for chunk in sheet.stream():
                cells = chunk.cells[found].set_axis(first.names, axis=1)
                cells.index += position * FILE_STEP
                original = [chunk.original[at] for at in order]
                index = chunk.original[len(sheet.names) :][: len(first.index)]
                yield Chunk(cells, original + index, chunk.skipped)
