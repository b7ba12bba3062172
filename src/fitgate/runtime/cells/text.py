"""When two pieces of text are the same column name, label or missing value."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import FitgateError, quote, suggest
from .guard import GUARD

# Missing in a number or date column. In a text column they are labels like any other.
MISSING = frozenset(
    {"", "?", "-", "--", "\u2013", "\u2014", ".", "..", "...", "…", ":"}
    | {"na", "n/a", "n.a.", "nan", "nat", "<na>"}
    | {"null", "none", "missing", "unknown", "\\n", "inf", "-inf", "+inf", "infinity", "-infinity"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"}
)
# The labels that a plain pd.read_csv turns into NaN.
LOST_BY_PANDAS = ("", "NA", "None", "N/A", "n/a", "NULL", "null", "NaN", "nan", "#N/A", "<NA>")
# The two values of a flag, by their spellings in lower case.
_FLAGS = dict.fromkeys(["0", "0.0", "false", "f", "no", "n", "falsch", "nein", "faux", "non"], "0")
_FLAGS |= dict.fromkeys(["1", "1.0", "true", "t", "yes", "y", "wahr", "ja", "vrai", "oui"], "1")
SUFFIX_IF_TAKEN = "_new"  # Of a column that is added to a table which has its name already.
_STRING = pa.large_string()
NO_TEXT = pa.scalar("", _STRING)


def cell_text(cell: Any) -> str:
    """Return a cell of any type as a person would have typed it: 3.0 as 3, a null as nothing."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if cell is None or pd.isna(cell) is True:
        return ""
    text = str(cell.tolist() if isinstance(cell, np.ndarray) else cell)
    return text.removesuffix(".0").removesuffix(" 00:00:00")


def exact_text(cell: Any) -> str:
    """As `cell_text`, but write the float 1.101 as 1101e-3, which has no mark to misread."""
    text = cell_text(cell)
    if "." not in text or not isinstance(cell, float | np.floating | Decimal):
        return text
    digits, _, exponent = text.lower().partition("e")
    whole, _, fraction = digits.partition(".")
    return f"{whole}{fraction}e{int(exponent or 0) - len(fraction)}"


def distinct_cells(
    cells: pd.Series, spell: Callable[[Any], str] = cell_text
) -> tuple[np.ndarray, list[str]]:
    """Return each cell's position among the distinct cells, and the text of those. A null is "".

    Columns repeat their values, so parsing only the distinct ones saves most of the work.
    """
    dtype = cells.dtype
    if dtype == "str":
        return _distinct_strings(cells.array)
    if dtype == np.dtype(object) or (isinstance(dtype, pd.ArrowDtype) and dtype.kind == "O"):
        return _distinct_strings([spell(cell) for cell in cells])  # Lists have no hash.
    codes, distinct = cells.array.factorize(use_na_sentinel=False)
    return codes, [spell(cell) for cell in distinct]


def _distinct_strings(strings: Any) -> tuple[np.ndarray, list[str]]:
    coded = arrow_strings(strings).dictionary_encode("encode")
    return coded.indices.to_numpy(), [text or "" for text in coded.dictionary.to_pylist()]


def arrow_strings(strings: Any) -> pa.Array:
    """Return a sequence of strings and nulls as one array of Arrow's."""
    cells = pa.array(strings, _STRING)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def distinct_texts(
    cells: pd.Series, spell: Callable[[Any], str] = cell_text
) -> tuple[np.ndarray, pd.Series]:
    """As `distinct_cells`, with the texts as a Series."""
    codes, texts = distinct_cells(cells, spell)
    return codes, pd.Series(texts, dtype="str")


def tidy(text: str) -> str:
    """Return the text with single spaces and one Unicode form, so that what looks equal is."""
    text = re.sub(GUARD, r"\1", text) if "'" in text else text
    return unicodedata.normalize("NFC", " ".join(text.replace("\0", "").split()))


def usual_width(text: str) -> str:
    """Return the text with full-width letters and half-width kana in their usual forms."""
    return re.sub("[\uff00-\uffef]+", lambda run: unicodedata.normalize("NFKC", run[0]), text)


def name_key(name: str) -> str:
    """Return a key that is equal for names that differ only in letter case, width and spacing."""
    return tidy(usual_width(name)).casefold()


def label_key(label: str) -> str:
    """Return a key that is equal for spellings of one label: Yes and yes, 01001 and 1001.0.

    A spreadsheet or pandas may have turned a code into a number between training and prediction.
    """
    if re.fullmatch(r"-?[0-9]{1,15}([.,][0-9]+)?", label):
        return repr(float(label.replace(",", ".")))
    return re.sub(r"^(-?[0-9]+)\.0$", r"\1", label).casefold()


def flag_digit(text: str) -> str:
    """Return "1" for a text such as True or yes, "0" for its opposite, and any other as it is."""
    return _FLAGS.get(text.lower(), text)


def outcome_key(text: str) -> str:
    """Return a key that is equal for spellings of a yes/no target's label: Yes, TRUE and 1."""
    return label_key(flag_digit(name_key(text)))


def are_flags(texts: Iterable[str]) -> bool:
    """Whether all texts but blanks spell a flag. Y or N beside T or F are the letters of a code."""
    spellings = set()
    for text in filter(None, texts):
        if text.lower() not in _FLAGS:
            return False
        spellings.add(text.lower())
    return not (spellings & {"y", "n"} and spellings & {"t", "f"})


def match_column(name: str, names: Iterable[str]) -> str | None:
    """Return the one of `names` that `name` means, in any letter case and spacing, or None."""
    names = list(names)
    if name in names:
        return name
    key = name_key(name)
    return next((other for other in names if name_key(other) == key), None)


def free_name(name: str, is_taken: Callable[[str], object]) -> str:
    """Return the name for an added column, with the suffix repeated until it is not taken."""
    while is_taken(name):
        name += SUFFIX_IF_TAKEN
    return name


def find_column(name: str, names: Iterable[str], where: str) -> str:
    """As `match_column`, but stop with a message that starts with `where` if there is none."""
    names = list(names)
    found = match_column(name, names)
    if found is None:
        raise FitgateError(f"{where}: there is no column {quote(name)}. {suggest(name, names)}")
    return found
