"""Opening delimited text: its encoding, its separator and its header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from fitgate.config import Format
from fitgate.runtime.errors import FitgateError
from fitgate.tables.formats.dialect import MAX_CELL_CHARACTERS, Dialect
from fitgate.tables.formats.encoding import Opener, find_encoding
from fitgate.tables.formats.header import HEAD, find_header
from fitgate.tables.formats.sheet import Sheet

MAX_LINE_CHARACTERS = 20_000_000
LEAST_AGREEMENT = 0.3  # Of the first records, of which many may be titles and notes.


def open_text(path: Path, opener: Opener, form: Format, usual: str | None) -> Sheet:
    """Open delimited text. `usual` is its encoding if it is not Unicode and `form` gives none."""
    encoding = form.encoding or find_encoding(path, opener, usual)
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    head = list(islice(_lines(path, opener, encoding), 2 * HEAD))
    hint = re.match(r'"?sep=([^"\r\n])"?[\r\n]', "".join(head[:1]))  # Excel's way to name it.
    separator = form.separator or (hint[1] if hint else _separator(head))
    padding = re.compile(f'{re.escape(separator)} +"[^"\r\n,;]')
    is_padded = separator == " " or any(map(padding.search, head))
    dialect = Dialect(path, separator, is_padded, form.skip_lines | ({1} if hint else set()))
    # With commas and no quotes, a cell too many may be a decimal comma.
    row_names = separator != "," or "".join(head[-1:]).startswith('"')
    header = find_header(path, dialect.records(_lines(path, opener, encoding)), form, row_names)
    return Sheet(
        header.cells,
        header.names,
        lambda: dialect.chunks(_lines(path, opener, encoding), header),
        separator,
        decimal="." if separator == "," else None,
        encoding=encoding,
        notices=header.notices,
    )


def _lines(path: Path, opener: Opener, encoding: str) -> Iterator[str]:
    with io.TextIOWrapper(opener(), encoding, newline="") as stream:
        while line := stream.readline(MAX_LINE_CHARACTERS):
            if len(line) == MAX_LINE_CHARACTERS:
                raise FitgateError(
                    f"{path}: the limit for a line is {MAX_LINE_CHARACTERS:,} characters."
                )
            yield line.removeprefix("\ufeff")  # Files that were pasted together have a BOM each.


def _separator(head: list[str]) -> str:
    """Return the separator under which most records have the same number of cells."""

    def agreement(separator: str) -> float:
        is_space = separator == " "
        lines = (line.strip() for line in head) if is_space else head
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=is_space)
        try:
            widths = [len(cells) for cells in reader if "".join(cells).strip()]
        except csv.Error:
            return 0
        if is_space:  # Spaces also stand between words, so every line must agree, as R writes them.
            width = max(widths, default=0)
            return float(width > 2 and set(widths[1:]) <= {width} and widths[0] >= width - 1)
        agreeing = Counter(width for width in widths if width > 1)
        share = max(agreeing.values(), default=0) / max(len(widths), 1)
        return share if share >= LEAST_AGREEMENT else 0

    # The comma comes late: on a tie it is the decimal mark of a file split by something else.
    best = max("\t;|,", key=agreement)
    return best if agreement(best) else " " if agreement(" ") else ","
