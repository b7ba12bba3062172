"""Telling a cell of several lines from rows that lie between two stray quotation marks."""

import re
from collections.abc import Sequence

from .text import MISSING

_FIGURE = re.compile(r"\W*\d[\W\d]*")  # A number, a date or a time.
_LINE_END = re.compile(r"\r\n?|\n")


def holds_rows(cells: Sequence[str], separator: str) -> bool:
    """Whether a record of several lines would be several rows if its quotes were plain characters.

    Its first line and a later one must each have a row's number of cells, and figures where the
    record has them. Without figures to go by, the first quote must be a cell of its own, as a
    ditto mark is.
    """
    spanning = [at for at, cell in enumerate(cells) if "\n" in cell or "\r" in cell]
    if not spanning:
        return False
    figures = {at for at, cell in enumerate(cells) if _FIGURE.fullmatch(cell)}.difference(spanning)

    def is_row(row: list[str]) -> bool:
        return len(row) == len(cells) and all(
            _FIGURE.fullmatch(row[at]) or row[at].strip().lower() in MISSING for at in figures
        )

    for at in spanning:
        first, *later = (line.split(separator) for line in _LINE_END.split(cells[at]))
        later[-1].extend(cells[at + 1 :])
        is_telling = bool(figures) or not first[0].strip()
        if is_telling and is_row([*cells[:at], *first]) and any(map(is_row, later)):
            return True
    return False
