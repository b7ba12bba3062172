"""Finding the header among a file's first records, and rows that are not data."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fitgate.config import Format
from fitgate.runtime.cells.numbers import parse_numbers
from fitgate.runtime.cells.text import MISSING, name_key, tidy
from fitgate.runtime.errors import FitgateError, quote

MAX_COLUMNS = 10_000
_TOTAL = re.compile(
    r"(grand |sub)?(totals?|sum|summe|gesamt|average|mean)\b(.{0,20})|合计|合計|итого"
)

Head = Sequence[tuple[int, list[str]]]


def find_header(path: Path, head: Head, form: Format) -> tuple[int, list[str]]:
    """The header's line (0 for none) and its cells, from the first records that are not empty."""
    if not head:
        raise FitgateError(f"{path} is empty. Export the table again.")
    widest = max(max(_filled(cells)) + 1 for _, cells in head)
    if widest > MAX_COLUMNS:
        raise FitgateError(f"{path} has {widest:,} columns; the limit is {MAX_COLUMNS:,}.")
    if form.header == 0:
        return 0, list(form.columns) or [f"column_{i + 1}" for i in range(widest)]
    line = form.header or _first_full_line(head)
    cells = dict(head).get(line)
    if cells is None:
        raise FitgateError(f"{path}, line {line}: data.header points here, but it holds nothing.")
    body = [record for record in head if record[0] > line]
    numeric = _number_columns([row for _, row in body[1:] or body])
    if form.header is None and _reads_like_data(cells, numeric):
        raise FitgateError(
            f"{path}, line {line}: this looks like data, not a header. If the file has none, set "
            f"data.header to 0 and name the columns in data.columns. If it is the header, set "
            f"data.header to {line}."
        )
    if len(body) > 2 and _reads_like_words(body[0][1], numeric):
        raise FitgateError(
            f"{path}, line {body[0][0]}: words where the rows below have numbers, like a row of "
            f"units or a second header. Add {body[0][0]} to data.skip_lines or, if it holds the "
            f"column names, set data.header to {body[0][0]}."
        )
    return line, list(form.columns) or cells[: max(_filled(cells)) + 1]


def column_names(where: str, header: Sequence[str]) -> list[str]:
    if len(header) > MAX_COLUMNS:
        raise FitgateError(f"{where} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}.")
    names = [tidy(cell) or f"column_{i + 1}" for i, cell in enumerate(header)]
    # Names that differ in case alone stay apart: x and X are often two things.
    repeated = [name for name, times in Counter(names).items() if times > 1]
    if repeated:
        raise FitgateError(
            f"{where}: the column name {quote(repeated[0])} is repeated. Rename one, "
            "list all the names in data.columns or, if the header is another line, set data.header."
        )
    return names


def refuse_total(path: Path, line: int, columns: Sequence[Sequence[str]]) -> None:
    """Stop at a last row that sums up the others. `columns` hold the file's final rows."""
    last = [column[-1] for column in columns]
    at = min(_filled(last), default=0)
    word = name_key(last[at])
    if len(columns[at]) < 3 or not _TOTAL.fullmatch(word) or last[at] in columns[at][:-1]:
        return
    # "Total Recall" is a film, so the row must sum up those above, or be bare and have gaps.
    has_gaps = any(not column[-1].strip() and all(column[:-1]) for column in columns)
    is_bare = has_gaps and not _TOTAL.sub(r"\3", word).strip(" :")
    values = (_values(column) for column in columns)
    sums = (np.nansum(v[:-1]) / np.array([1, len(v) - 1]) - v[-1] for v in values)
    if is_bare or any((abs(off) < 0.006).any() for off in sums):
        raise total_error(path, line)


def total_error(path: Path | str, line: int) -> FitgateError:
    return FitgateError(
        f"{path}, line {line}: this looks like a Total row, not data. "
        f"Delete it, or add {line} to data.skip_lines."
    )


def _filled(cells: Sequence[str]) -> set[int]:
    return {position for position, cell in enumerate(cells) if cell.strip()}


def _first_full_line(head: Head) -> int:
    """Titles and export details fill few of the columns that the rows further down use."""
    lower = [_filled(cells) for _, cells in head[len(head) // 2 :]]
    seen = Counter(position for filled in lower for position in filled)
    often = max(1, len(lower) / 4)
    used = {position for position, times in seen.items() if times > often} or set(seen)
    for line, cells in head:
        covered = _filled(cells) & used
        # A column of row numbers often has no name.
        if len(covered) > 0.7 * len(used) or (covered and covered == used - {min(used)}):
            return line
    return head[0][0]


def _values(cells: Sequence[str]) -> np.ndarray:
    point, comma = parse_numbers([cell.strip() for cell in cells])
    return np.asarray(np.where(np.isnan(point), comma, point))


def _number_columns(rows: Sequence[list[str]]) -> list[int]:
    rows = rows[:20]
    width = max(map(len, rows), default=0)
    cells = [cell for row in rows for cell in row + [""] * (width - len(row))]
    numbers = np.isfinite(_values(cells)).reshape(len(rows), width).sum(axis=0)
    return [int(position) for position in np.flatnonzero(numbers > len(rows) / 2)]


def _reads_like_data(cells: list[str], numeric: list[int]) -> bool:
    given = [cells[i] for i in numeric if i < len(cells) and name_key(cells[i]) not in MISSING]
    values = _values(given)
    counting = len(values) > 2 and (np.diff(values) == 1).all()  # Years, or 0, 1, 2.
    return bool(given and np.isfinite(values).all() and not counting)


def _reads_like_words(cells: list[str], numeric: list[int]) -> bool:
    given = [cells[i] for i in numeric if i < len(cells) and name_key(cells[i]) not in MISSING]
    return bool(len(numeric) > 1 and given and np.isnan(_values(given)).all())
