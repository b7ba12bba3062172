"""Numbers as people write them, read under both decimal marks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_EXPONENT = r"([eE][+-]?\d{1,3})?"
_LAKH = r"[1-9]\d?(,\d\d)+,\d{3}"
_WITH_POINT = rf"^[+-]?((\d+|[1-9]\d{{0,2}}([, ']\d{{3}})+|{_LAKH})(\.\d*)?|\.\d+){_EXPONENT}$"
_WITH_COMMA = rf"^[+-]?((\d+|[1-9]\d{{0,2}}([. ']\d{{3}})+)(,\d+)?|,\d+){_EXPONENT}$"
_CURRENCY = r"(?:(?:US|CA|AU|NZ|HK|[ACR])?\p{Sc}|USD|EUR|GBP|CHF|JPY|INR|SEK|PLN|kr\.?|zł)"
_DRESSING = (
    ("\u2212", "-"),
    ("\u2019", "'"),
    (r"^\((.*)\)$", r"-\1"),  # An accountant's negative.
    (rf"^([+-]?) ?{_CURRENCY} ?", r"\1"),
    (rf" ?({_CURRENCY}|%)$", ""),
    (r"^\((.*)\)$", r"-\1"),  # The same, inside the currency sign.
    (r"^([\d.,]+)-$", r"-\1"),
)


def parse_numbers(texts: Sequence[str] | pa.Array) -> np.ndarray:
    """Two rows of values: the texts read with a decimal point, and with a decimal comma.

    NaN marks a text that is no number that way. "12" reads the same both ways, "1.5" only the
    first way, and "1.101" differently, which is what makes it ambiguous.
    """
    cells = pa.array(texts, pa.large_string())
    values = _both_ways(cells)
    dressed = np.isnan(values).all(axis=0)
    if dressed.any():
        values[:, dressed] = _undressed(cells.filter(dressed))
    values[np.isinf(values)] = np.nan
    return values


def _both_ways(cells: Any) -> np.ndarray:
    values = np.full((2, len(cells)), np.nan)
    for way, (pattern, thousands) in enumerate(((_WITH_POINT, ", '"), (_WITH_COMMA, ". '"))):
        valid = pc.match_substring_regex(cells, pattern)
        digits = cells.filter(valid)
        for mark in thousands:
            digits = pc.replace_substring(digits, mark, "")
        digits = pc.replace_substring(digits, ",", ".")
        values[way, np.asarray(valid)] = pc.cast(digits, pa.float64())
    return values


def _undressed(cells: Any) -> np.ndarray:
    cells = pc.utf8_normalize(cells, "NFKC")  # Full-width digits and no-break spaces.
    percent = np.asarray(pc.match_substring_regex(cells, r"%\)?$"))
    # Nobody writes dollars or pounds to three places after a decimal comma.
    grouped = np.asarray(pc.match_substring_regex(cells, r"^[-(]?[$£¥₹] ?[1-9]\d{0,2},\d{3}\)?$"))
    for pattern, replacement in _DRESSING:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    values = _both_ways(cells)
    values[:, percent] /= 100
    values[1, grouped] = np.nan
    return values
