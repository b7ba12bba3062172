"""Finding the header among a file's first records."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from fitgate.config import Format
from fitgate.runtime.cells.numbers import parse_amounts
from fitgate.runtime.cells.text import MISSING, cell_text, name_key, tidy
from fitgate.runtime.errors import FitgateError, SettingError, count, quote
from fitgate.tables.formats.sheet import Numbered

MAX_COLUMNS = 10_000
HEAD = 100  # Records looked at to find the separator, the sheet and the header.
HEADER_SHARE = 0.7  # Of the columns in use, a header names more than this, and a title fewer.

Head = Sequence[tuple[int, list[str]]]  # The first records that are not empty, with their lines.


@dataclass(frozen=True)
class Header:
    line: int  # 0 for none.
    cells: list[str]  # As typed.
    names: list[str]
    notices: tuple[str, ...]


def find_header(
    path: Path, records: Iterable[Numbered], form: Format, row_names: bool = False
) -> Header:
    """Return a file's header, or stop where it is missing or a row of units follows it.

    With `row_names`, a header that is one cell short is taken for R's, which leaves the column of
    row names unnamed.
    """
    texts = ((n, list(map(cell_text, cells))) for n, cells in records if n >= (form.header or 0))
    head = list(islice((record for record in texts if "".join(record[1]).strip()), HEAD))
    line, cells = _locate(path, _with_row_names(head) if row_names else head, form)
    above = sum(number < line for number, _ in head)
    notice = f"Skipped {count(above, 'line')} above the header, which is line {line}."
    advice = "Or list all the names in data.columns or, if the header is another line, set "
    names = column_names(f"{path}, line {line}", cells, f"{advice}data.header.")
    return Header(line, cells, names, (notice,) if above else ())


def _with_row_names(head: Head) -> Head:
    """Return the records, with a blank first name if every row starts with a name of its own."""
    width = len(head[-1][1]) if head else 0
    start = next((at for at, (_, cells) in enumerate(head) if len(cells) == width), 0)
    if not start or len(head[start - 1][1]) != width - 1 or width > MAX_COLUMNS:
        return head
    (line, names), rows = head[start - 1], [cells for _, cells in head[start:]]
    is_named = len({row[0] for row in rows}) == len(rows) and all(len(r) == width for r in rows)
    is_data = np.isfinite(_values(rows[0][1:])).any()  # And not a header below a title.
    if is_named and is_data and any(row[-1].strip() for row in rows):
        return [*head[: start - 1], (line, ["", *names]), *head[start:]]
    return head


def _locate(path: Path, head: Head, form: Format) -> tuple[int, list[str]]:
    """Return the header's line and cells, having checked them against the numbers below."""
    if not head and not form.header:
        raise FitgateError(f"{path} is empty. Export the table again.")
    widest = max((max(_filled(cells)) + 1 for _, cells in head), default=0)
    if widest > MAX_COLUMNS:
        raise FitgateError(f"{path} has {widest:,} columns; the limit is {MAX_COLUMNS:,}.")
    if form.header == 0:
        return 0, list(form.columns) or [f"column_{i + 1}" for i in range(widest)]
    line = form.header or _first_full_line(head)
    cells = dict(head).get(line)
    if cells is None:
        raise SettingError(f"{path}, line {line}: data.header points here, but it holds nothing.")
    body = [record for record in head if record[0] > line]
    numeric = _number_columns([row for _, row in body[1:] or body])
    if form.header is None and _reads_like_data(_above(numeric, cells)):
        raise SettingError(
            f"{path}, line {line}: this looks like data, not a header. If the file has none, set "
            f"data.header to 0 and name the columns in data.columns. If it is the header, set "
            f"data.header to {line}."
        )
    first_row = _above(numeric, body[0][1] if len(body) > 2 else [])
    if len(numeric) > 1 and len(first_row) and np.isnan(first_row).all():
        raise SettingError(
            f"{path}, line {body[0][0]}: words where the rows below have numbers, like a row of "
            f"units or a second header. Add {body[0][0]} to data.skip_lines, unless other files "
            f"have data on that line. If it holds the names, set data.header to {body[0][0]}."
        )
    return line, list(form.columns) or cells[: max(_filled(cells)) + 1]


def column_names(where: str, header: Sequence[str], advice: str = "") -> list[str]:
    """Return a tidy name for each header cell, and column_3 for a blank third one.

    A repeated name stops the run, with any `advice` that suits this kind of table.
    """
    if len(header) > MAX_COLUMNS:
        raise FitgateError(f"{where} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}.")
    names = [tidy(cell) or f"column_{i + 1}" for i, cell in enumerate(header)]
    # Names that differ in case alone stay apart: x and X are often two things.
    repeated = [name for name, times in Counter(names).items() if times > 1]
    if repeated:
        raise SettingError(
            f"{where}: the column name {quote(repeated[0])} is repeated. Rename one. {advice}"
        )
    return names


def _filled(cells: Sequence[str]) -> set[int]:
    return {position for position, cell in enumerate(cells) if cell.strip()}


def _first_full_line(head: Head) -> int:
    """Return the first line that fills the columns which the rows further down use."""
    lower = [_filled(cells) for _, cells in head[len(head) // 2 :]]
    seen = Counter(position for filled in lower for position in filled)
    often = max(1, len(lower) / 4)
    used = {position for position, times in seen.items() if times > often} or set(seen)
    for line, cells in head:
        covered = _filled(cells) & used
        # A column of row numbers often has no name.
        if len(covered) > HEADER_SHARE * len(used) or (covered and covered == used - {min(used)}):
            return line
    return head[0][0]


def _values(cells: Sequence[str]) -> np.ndarray:
    point, comma = parse_amounts([cell.strip() for cell in cells]).by_style
    return np.asarray(np.where(np.isnan(point), comma, point))


def _number_columns(rows: Sequence[list[str]]) -> list[int]:
    """Return the positions of the columns that mostly hold numbers."""
    width = max(map(len, rows), default=0)
    cells = [cell for row in rows for cell in row + [""] * (width - len(row))]
    numbers = np.isfinite(_values(cells)).reshape(len(rows), width).sum(axis=0)
    return [int(position) for position in np.flatnonzero(numbers > len(rows) / 2)]


def _above(numeric: list[int], cells: list[str]) -> np.ndarray:
    """Return a row's values in the `numeric` columns, with NaN for a word and without blanks."""
    given = [cells[i] for i in numeric if i < len(cells)]
    return _values([cell for cell in given if name_key(cell) not in MISSING])


def _reads_like_data(values: np.ndarray) -> bool:
    counting = len(values) > 2 and (np.diff(values) == 1).all()  # Years, or 0, 1, 2.
    return bool(len(values) and np.isfinite(values).all() and not counting)
