"""When two pieces of text are the same column name, label or missing value."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from ..errors import FitgateError, quote, suggest

# Missing in a number or date column. In a text column they are labels like any other.
MISSING = frozenset(
    {"", "?", "-", "--", "\u2013", "\u2014", ".", "..", "na", "n/a", "n.a.", "nan", "nat", "<na>"}
    | {"null", "none", "missing", "unknown", "\\n", "inf", "-inf", "+inf", "infinity", "-infinity"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"}
)
# The labels that a plain pd.read_csv turns into NaN.
LOST_BY_PANDAS = ("", "NA", "None", "N/A", "n/a", "NULL", "null", "NaN", "nan", "#N/A", "<NA>")


def cell_text(cell: Any) -> str:
    """A workbook's or a data frame's cell as a person would have typed it."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if cell is None or pd.isna(cell) is True:
        return ""
    text = str(cell.tolist() if isinstance(cell, np.ndarray) else cell)
    return text.removesuffix(".0").removesuffix(" 00:00:00")


def exact_text(cell: Any) -> str:
    """As `cell_text`, but a true number has no mark to mistake: 1.101 becomes 1101e-3."""
    text = cell_text(cell)
    if "." not in text or not isinstance(cell, float | np.floating | Decimal):
        return text
    digits, _, exponent = text.lower().partition("e")
    whole, _, fraction = digits.partition(".")
    return f"{whole}{fraction}e{int(exponent or 0) - len(fraction)}"


def distinct_texts(
    cells: pd.Series, spell: Callable[[Any], str] = cell_text
) -> tuple[np.ndarray, pd.Series]:
    """For each cell of any dtype, its position among the distinct texts; and those texts."""
    if cells.dtype == object or (
        isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.kind == "O"
    ):
        cells = pd.Series([spell(cell) for cell in cells], dtype="str")  # Lists have no hash.
    codes, distinct = cells.factorize(use_na_sentinel=False)
    if cells.dtype == "str":
        return codes, pd.Series(distinct).fillna("")
    return codes, pd.Series([spell(cell) for cell in distinct.array], dtype="str")


def tidy(text: str) -> str:
    """Text without the differences that nobody can see."""
    return unicodedata.normalize("NFC", " ".join(text.replace("\0", "").split()))


def name_key(name: str) -> str:
    return tidy(name).casefold()


def label_key(label: str) -> str:
    """What is left of a label after a spreadsheet or pandas has had it: 01001 equals 1001.0."""
    if re.fullmatch(r"-?[0-9]{1,15}([.,][0-9]+)?", label):
        return repr(float(label.replace(",", ".")))
    return re.sub(r"^(-?[0-9]+)\.0$", r"\1", label).casefold()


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
