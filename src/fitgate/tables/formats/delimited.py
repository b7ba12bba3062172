"""Delimited text, with the line that each row starts on."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fitgate.config import Format
from fitgate.runtime.errors import FitgateError, SettingError
from fitgate.tables.formats.header import HEAD, find_header
from fitgate.tables.formats.sheet import Batch, Numbered, Sheet, batch_rows, text_batch, to_columns

MAX_CELL_CHARACTERS = 1_000_000
MAX_LINE_CHARACTERS = 20_000_000


def open_text(path: Path, opener: Callable[[], IO[bytes]], form: Format, usual: str) -> Sheet:
    """`usual` is the encoding of a file that is not Unicode."""
    encoding = form.encoding or _encoding(path, opener, usual)
    csv.field_size_limit(MAX_CELL_CHARACTERS)

    def lines() -> Iterator[str]:
        with io.TextIOWrapper(opener(), encoding, newline="") as stream:
            line = stream.readline(MAX_LINE_CHARACTERS).removeprefix("\ufeff")
            while 0 < len(line) < MAX_LINE_CHARACTERS - 1:
                yield line
                line = stream.readline(MAX_LINE_CHARACTERS)
        if line:
            raise FitgateError(
                f"{path}: the limit for a line is {MAX_LINE_CHARACTERS:,} characters."
            )

    head = list(islice(lines(), 2 * HEAD))
    hint = re.match(r'"?sep=([^"\r\n])"?[\r\n]', "".join(head[:1]))  # Excel's way to name it.
    separator = form.separator or (hint[1] if hint else _separator(head))
    padding = re.compile(f'{re.escape(separator)} +"[^"\r\n,;]')
    padded = separator == " " or any(map(padding.search, head))
    skipped = form.skip_lines | ({1} if hint else set())

    def records(text: Iterable[str], first: int, last: float = math.inf) -> Iterator[Numbered]:
        """The records that start from line `first` to `last`."""
        text = (line.strip(" \r\n") + "\n" for line in text) if separator == " " else text
        # Strict, because otherwise one unclosed quote swallows the rest of the file.
        reader = csv.reader(text, delimiter=separator, skipinitialspace=padded, strict=True)
        line = first
        try:
            while line <= last and (cells := next(reader, None)) is not None:
                if line not in skipped:
                    yield line, cells
                line = first + reader.line_num
        except csv.Error as error:
            raise FitgateError(
                f"{path}, line {line}: a quoted cell does not end where it should, or a cell is "
                f"past the limit of {MAX_CELL_CHARACTERS:,} characters ({error}). "
                'Close the quote, and write a quote inside a cell as "".'
            ) from None

    # With commas and no quotes, a cell too many may be a decimal comma.
    row_names = separator != "," or "".join(head[-1:]).startswith('"')
    header = find_header(path, records(lines(), 1), form, row_names)
    names, width = header.names, len(header.names)

    def stream() -> Iterator[Batch]:
        numbered, first = enumerate(lines(), 1), 1
        while chunk := [text for _, text in islice(numbered, _size(first, header.line, width))]:
            span = range(first, first + len(chunk))
            is_plain = not padded and first > header.line and not any(n in span for n in skipped)
            if is_plain and (split := _split(chunk, separator, width)):
                yield text_batch(names, split, span)
            else:
                # A quoted cell may run on past the chunk.
                more = (chunk.append(text) or text for _, text in numbered)  # type: ignore[func-returns-value]
                found = records(chain(chunk[:], more), first, span[-1])
                at, columns, empty = to_columns(
                    path, (r for r in found if r[0] > header.line), width
                )
                yield text_batch(
                    names, [pa.array(c, pa.large_string()) for c in columns], at, empty
                )
            first += len(chunk)

    decimal = "." if separator == "," else None
    return Sheet(header.cells, names, stream, separator, decimal, encoding, notices=header.notices)


def _size(first: int, header: int, width: int) -> int:
    return header if first <= header else batch_rows(width)


def _split(lines: list[str], separator: str, width: int) -> list[Any] | None:
    """The columns, at Arrow's speed, if every line is one full row that no parser could mistake."""
    if width < 2 or not separator.isascii() or max(map(len, lines)) > MAX_CELL_CHARACTERS:
        return None
    text, mark = pa.array(lines, pa.large_string()), rf"\x{ord(separator):02x}"
    content, cell = "".join(lines).encode(), rf'("([^"]|"")*"|[^"{mark}]*)'
    if len(content) >= 2**30:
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


def _encoding(path: Path, opener: Callable[[], IO[bytes]], usual: str) -> str:
    with opener() as stream:
        blocks = iter(lambda: stream.read(2**18) + stream.readline(2**20), b"")
        sample = next((block for block in blocks if not block.isascii()), b"")
    matches = charset_normalizer.from_bytes(
        sample + b" " * (len(sample) % 2),  # A line of UTF-16 ends one byte after its line feed.
        cp_isolation=["utf_8", "utf_16", usual],
        threshold=math.inf,
    )
    # The library ranks by looks, and likes "mÂ²" better than "m²". Valid UTF-8 is no accident.
    best = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if best is None or (best.encoding == "cp1252" and best.chaos >= 1):
        raise SettingError(
            f"{path} is not text in UTF-8, UTF-16 or {usual}. Set data.encoding to its encoding, "
            "such as cp1251 or shift_jis, or save it as UTF-8 CSV."
        )
    return "utf_8_sig" if best.bom and best.encoding == "utf_8" else best.encoding


def _separator(head: list[str]) -> str:
    """The separator under which most records have the same number of cells."""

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
        return share if share >= 0.3 else 0

    # The comma comes late: on a tie it is the decimal mark of a file split by something else.
    best = max("\t;|,", key=agreement)
    return best if agreement(best) else " " if agreement(" ") else ","
