"""Lines of delimited text as rows, with the line that each starts on."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice, takewhile
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fitgate.runtime.cells.quotes import holds_rows
from fitgate.runtime.errors import SettingError
from fitgate.tables.formats.header import Header
from fitgate.tables.formats.sheet import Chunk, Numbered, batch_rows, to_columns

MAX_CELL_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Dialect:
    """How one file's lines split into cells."""

    path: Path
    separator: str
    is_padded: bool  # Whether spaces after a separator belong to it.
    skip_lines: frozenset[int]
    multiline: bool | None  # Whether a quoted cell may span lines; None if the user has not said.

    def records(
        self, lines: Iterable[str], first: int = 1, last: float = math.inf
    ) -> Iterator[Numbered]:
        """Yield the records that start up to line `last`. The first of `lines` is line `first`."""
        if self.separator == " ":
            lines = (line.strip(" \r\n") + "\n" for line in lines)
        if self.multiline is False:
            numbers = takewhile(lambda line: line <= last, count(first))
            for line, text in zip(numbers, lines, strict=False):
                if line not in self.skip_lines:
                    yield line, self._cells_of_line(text)
            return
        # Strict, because otherwise one unclosed quote swallows the rest of the file.
        reader = csv.reader(
            lines, delimiter=self.separator, skipinitialspace=self.is_padded, strict=True
        )
        line = first
        try:
            while line <= last and (cells := next(reader, None)) is not None:
                end = first + reader.line_num - 1
                if end > line and self.multiline is None and holds_rows(cells, self.separator):
                    raise SettingError(
                        f"{self.path}, line {line}: a quote opens a cell that ends on line {end}, "
                        "though the lines look like rows. If they are rows, set data.multiline to "
                        "false. If they are one cell, set it to true."
                    )
                if line not in self.skip_lines:
                    yield line, cells
                line = end + 1
        except csv.Error as error:
            raise SettingError(
                f"{self.path}, line {line}: a quoted cell does not end where it should, or a cell "
                f"is past the limit of {MAX_CELL_CHARACTERS:,} characters ({error}). Close the "
                'quote, and write a quote inside a cell as "". Or, if each line is one row, set '
                "data.multiline to false."
            ) from None

    def _cells_of_line(self, line: str) -> list[str]:
        """Return one line's cells. A quote that encloses no cell is a character like any other."""
        mark = re.escape(self.separator)
        cell = rf'{" *" * self.is_padded}(?:"((?:[^"]|"")*+)"|([^{mark}]*)){mark}'
        found = re.findall(cell, line.rstrip("\r\n") + self.separator)
        return [quoted.replace('""', '"') or bare for quoted, bare in found]

    def chunks(self, lines: Iterator[str], header: Header) -> Iterator[Chunk]:
        """Yield the rows below the header, split by Arrow where it can and else by `csv`."""
        width = len(header.names)
        top = list(islice(lines, header.line))
        list(self.records(_running_on(top, lines), last=header.line))  # A name may have two lines.
        first = len(top) + 1
        while block := list(islice(lines, batch_rows(width))):
            at: Sequence[int] = range(first, first + len(block))
            has_skips = any(n in at for n in self.skip_lines) or (top and top[-1] in block)
            is_plain = not has_skips and not self.is_padded
            columns = split_plain_lines(block, self.separator, width) if is_plain else None
            skipped = Counter[str]()
            if columns is None:
                records = self.records(_running_on(block, lines), first, at[-1])
                at, texts, skipped = to_columns(self.path, records, header.cells)
                columns = [pa.array(column, pa.large_string()) for column in texts]
            cells = pa.table(columns, names=header.names).to_pandas(use_threads=False)
            yield Chunk(cells.set_axis(pd.Index(at, dtype="int64")), columns, skipped)
            first += len(block)


def _running_on(block: list[str], rest: Iterator[str]) -> Iterator[str]:
    """Yield a block's lines and then, while a quoted cell runs on, more, which join the block."""
    yield from block[:]
    for line in rest:
        block.append(line)
        yield line


def split_plain_lines(lines: list[str], separator: str, width: int) -> list[Any] | None:
    """Return the columns if every line is one full row that no parser could mistake; else None.

    On 500,000 cells this took 0.02 CPU seconds, and the way through the csv module 0.25.
    """
    if width < 2 or not separator.isascii() or max(map(len, lines)) > MAX_CELL_CHARACTERS:
        return None
    text, mark = pa.array(lines, pa.large_string()), rf"\x{ord(separator):02x}"
    content, cell = "".join(lines).encode(), rf'("([^"]|"")*"|[^"{mark}]*)'
    if len(content) >= 2**30:  # Arrow counts a block's bytes in 32 bits.
        return None
    is_empty = pc.match_substring_regex(text, rf'^[\s\pZ"{mark}]*$')
    if pc.any(is_empty).as_py() or (
        b'"' in content
        and not pc.all(pc.match_substring_regex(text, rf"^{cell}({mark}{cell})*\r?\n?$")).as_py()
    ):
        return None
    names = [str(position) for position in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(content) + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    return [column.combine_chunks() for column in table.columns]
