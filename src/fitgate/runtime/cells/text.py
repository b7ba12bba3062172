"""When two pieces of text are the same column name, label or missing value."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from ..errors import FitgateError, quote, suggest

# Missing in a number or date column. In a text column they are labels like any other.
MISSING = frozenset(
    {"", "?", "-", "--", "\u2013", "\u2014", ".", "..", "na", "n/a", "n.a.", "nan", "nat", "<na>"}
    | {"null", "none", "missing", "unknown", "\\n", "inf", "-inf", "+inf", "infinity", "-infinity"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"}
)


def cell_text(cell: Any) -> str:
    """A workbook's or a data frame's cell as a person would have typed it."""
    if isinstance(cell, str):
        return cell
    if cell is None or cell != cell:
        return ""
    return str(cell).removesuffix(".0").removesuffix(" 00:00:00")


def exact_text(cell: Any) -> str:
    """As `cell_text`, but a true number never looks like thousands: 1.101 becomes 1.1010."""
    text = cell_text(cell)
    return text + "0" if isinstance(cell, float) and text[-4:-3] == "." else text


def tidy(text: str) -> str:
    """Text without the differences that nobody can see."""
    return unicodedata.normalize("NFC", " ".join(text.replace("\0", "").split()))


def name_key(name: str) -> str:
    return tidy(name).casefold()


def label_key(label: str) -> str:
    """What is left of a label after a spreadsheet or pandas has had it: 01001 equals 1001.0."""
    if re.fullmatch(r"-?[0-9]{1,15}([.,][0-9]+)?", label):
        return repr(float(label.replace(",", ".")))
    return label.casefold()


def match_column(name: str, names: Iterable[str]) -> str | None:
    """The column that `name` means, whatever its letter case and spacing."""
    names = list(names)
    if name in names:
        return name
    key = name_key(name)
    return next((other for other in names if name_key(other) == key), None)


def find_column(name: str, names: Iterable[str], where: str) -> str:
    names = list(names)
    found = match_column(name, names)
    if found is None:
        raise FitgateError(f"{where}: there is no column {quote(name)}. {suggest(name, names)}")
    return found
