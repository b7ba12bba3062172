"""Opening a file of text: its encoding and, if it is delimited, its separator and its header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import chardet

from fitgate.config import Format
from fitgate.runtime.errors import FitgateError, quote
from fitgate.tables.formats.dialect import MAX_CELL_CHARACTERS, Dialect
from fitgate.tables.formats.header import HEAD, find_header
from fitgate.tables.formats.json_lines import are_records, open_json_lines
from fitgate.tables.formats.sheet import Opener, Sheet
from fitgate.tables.formats.unread import refuse_by_start, unread

MAX_LINE_CHARACTERS = 20_000_000
LEAST_AGREEMENT = 0.3  # Of the first records, of which many may be titles and notes.
WESTERN = "cp1252"  # What Excel saves in western Europe and the Americas.
# With the code pages of East Asia to choose from too, chardet misread 38 of 394 tables in cp1252.
_ENCODINGS = [WESTERN, "ascii", "utf-8", "utf-8-sig"]
_ENCODINGS += [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
_BLOCK = 2**16  # Bytes.


def open_text(path: Path, opener: Opener, form: Format, usual: str | None) -> Sheet:
    """Open text. `usual` is its encoding if it is not Unicode and `form` gives none."""
    encoding, notices = (form.encoding, ()) if form.encoding else _encoding(path, opener, usual)
    head = list(islice(_lines(path, opener, encoding), 2 * HEAD))
    if are_records(head):
        sheet = open_json_lines(path, _lines(path, opener, encoding))
    else:
        refuse_by_start(path, "".join(head))
        sheet = _open_delimited(path, lambda: _lines(path, opener, encoding), head, form)
    return replace(sheet, encoding=encoding, notices=(*notices, *sheet.notices))


def _encoding(path: Path, opener: Opener, usual: str | None) -> tuple[str, tuple[str, ...]]:
    """Return the encoding of the first block beyond ASCII, and a notice if it is a guess."""
    with opener() as stream:
        blocks = iter(lambda: stream.read(_BLOCK) + stream.readline(_BLOCK), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    found = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)
    if not (encoding := found["encoding"]):
        refuse_by_start(path, sample.decode("latin-1"))
        raise unread(path, str(found["mime_type"]))
    if encoding != WESTERN or usual:
        return str(usual if encoding == WESTERN else encoding), ()
    words = re.split(r'[ \t\r\n,;|"]', sample.decode(WESTERN, "replace"))
    word = max(words, key=lambda word: (sum(c > "~" for c in word), word.isalpha()))
    return WESTERN, (
        f"{path.name} is not Unicode, and was read as {WESTERN}, in which it has {quote(word)}. "
        "If that looks wrong, set data.encoding.",
    )


def _open_delimited(
    path: Path, lines: Callable[[], Iterator[str]], head: list[str], form: Format
) -> Sheet:
    """Open the table whose `lines` start with those in `head`."""
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    hint = re.match(r'"?sep=([^"\r\n])"?[\r\n]', "".join(head[:1]))  # Excel's way to name it.
    separator = form.separator or (hint[1] if hint else _separator(head))
    padding = re.compile(f'{re.escape(separator)} +"[^"\r\n,;]')
    is_padded = separator == " " or any(map(padding.search, head))
    skip_lines = form.skip_lines | ({1} if hint else set())
    dialect = Dialect(path, separator, is_padded, skip_lines, form.multiline)
    # With commas and no quotes, a cell too many may be a decimal comma.
    row_names = separator != "," or "".join(head[-1:]).startswith('"')
    header = find_header(path, dialect.records(lines()), form, row_names)
    return Sheet(
        header.cells,
        header.names,
        lambda: dialect.chunks(lines(), header),
        separator,
        decimal="." if separator == "," else None,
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
