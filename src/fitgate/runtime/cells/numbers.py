"""Numbers as people write them, read under both decimal marks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .units import parse_affixes

_EXPONENT = r"([eE][+-]?\d+)?"
_LAKH = r"[1-9]\d?(,\d\d)+,\d{3}"  # 1,34,000
_WITH_POINT = rf"(\d+\.?\d*|\.\d+){_EXPONENT}|([1-9]\d{{0,2}}([, ']\d{{3}})+|{_LAKH})(\.\d*)?"
_WITH_COMMA = rf"(\d+,?\d*|,\d+){_EXPONENT}|[1-9]\d{{0,2}}([. ']\d{{3}})+(,\d*)?"
_DIGITS = r"(?:\d+(?:[., ']\d+)*|[.,]\d+)(?:[eE][+-]?\d{1,3})?"
# A typographer's minus and apostrophe; and the dot of Rs.100, which is no decimal point.
_RESPELT = (("[\u2212\u2013]", "-"), ("\u2019", "'"), (r"(\pL)\.(\d)", r"\1. \2"))


class Amounts(NamedTuple):
    """`ways` has two rows: the texts read with a decimal point, and with a decimal comma.

    NaN marks a text that is no number that way. "12" reads the same both ways, "1.5" only the
    first way, and "1.101" differently, which is what makes it ambiguous.
    """

    ways: np.ndarray
    units: np.ndarray  # Each text's, or "".
    bounds: np.ndarray  # Whether it is one such as "<0.5" or "5+".

    @classmethod
    def bare(cls, ways: np.ndarray) -> "Amounts":
        return cls(ways, np.zeros(ways.shape[1], str), np.zeros(ways.shape[1], bool))


def parse_amounts(texts: Sequence[str] | pa.Array, unit: str = "") -> Amounts:
    """`unit` is that of the texts' column."""
    cells = _array(texts)
    ways, units, bounds = Amounts.bare(_both_ways(cells))
    rest = np.isnan(ways).all(axis=0) & np.asarray(pc.not_equal(cells, ""))
    if rest.any():
        found = _undressed(cells.filter(rest), unit)
        units = units.astype(found.units.dtype)  # NumPy would cut them to one letter.
        ways[:, rest], units[rest], bounds[rest] = found
    ways[np.isinf(ways)] = np.nan
    return Amounts(ways, units, bounds)


def plain_numbers(texts: Any) -> np.ndarray | None:
    """The `ways` several times as fast, if every text is blank or as a program wrote it."""
    cells = _array(texts)
    ways = _cast(cells)
    if ways is None and not pc.any(pc.match_substring(cells, ".")).as_py():
        swapped = _cast(pc.replace_substring(cells, ",", "."))
        return None if swapped is None else swapped[::-1]
    return ways


def _cast(cells: Any) -> np.ndarray | None:
    length = np.asarray(pc.binary_length(cells))
    given = cells if length.all() else pc.if_else(length > 0, cells, None)
    try:
        given[:20].cast(pa.float64())  # A cast that fails still reads to the end.
        values = given.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    values = np.where(np.isfinite(values), values, np.nan)
    point = np.asarray(pc.find_substring(cells, "."))
    with_comma = np.where(point < 0, values, np.nan)
    # Under a decimal comma, 1.101 is 1101. Only cells with three places need the slow pattern.
    at = np.flatnonzero((point > 0) & (length - point == 4))
    at = at[np.asarray(pc.match_substring_regex(cells.take(at), r"^[+-]?[1-9]\d?\d?\.\d{3}$"))]
    with_comma[at] = np.round(values[at] * 1000)
    return np.stack([values, with_comma])


def _array(texts: Any) -> Any:
    cells = pa.array(texts, pa.large_string())
    return (cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells).fill_null("")


def _both_ways(cells: Any, powers: Any = None) -> np.ndarray:
    """`powers` are exponents to append, such as "e6", because 4.1 * 1e6 is not 4,100,000."""
    values = np.full((2, len(cells)), np.nan)
    for way, (pattern, thousands) in enumerate(((_WITH_POINT, ", '"), (_WITH_COMMA, ". '"))):
        valid = pc.match_substring_regex(cells, f"^[+-]?({pattern})$")
        digits = cells.filter(valid)
        for mark in thousands:
            digits = pc.replace_substring(digits, mark, "")
        digits = pc.replace_substring(digits, ",", ".")
        if powers is not None:
            nothing = pa.scalar("", pa.large_string())
            digits = pc.binary_join_element_wise(digits, powers.filter(valid), nothing)
            digits = pc.replace_substring_regex(digits, "^.*[eE].*e.*$", "nan")  # As in 1e3K.
        values[way, np.asarray(valid)] = pc.cast(digits, pa.float64())
    return values


def _undressed(cells: Any, unit: str) -> Amounts:
    """Cells that hold more than digits."""
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        # NFKC mends full-width digits and no-break spaces, but would make 102 of 10².
        cells = pc.utf8_normalize(pc.replace_substring_regex(cells, r"\d\p{No}", "?"), "NFKC")
    for pattern, replacement in _RESPELT:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    digits = pc.extract_regex(cells, f"(?P<digits>{_DIGITS})").flatten()[0].fill_null("")
    # Many cells share what stands around their digits, so each such frame is read only once.
    frames = pc.replace_substring_regex(cells, _DIGITS, "\0", max_replacements=1)
    frames = frames.dictionary_encode()
    read = pd.DataFrame([parse_affixes(frame, unit) for frame in frames.dictionary.to_pylist()])
    which = np.asarray(frames.indices)
    powers = _array([f"e{power}" if power else "" for power in read["power"]]).take(which)
    ways = read["sign"].to_numpy(float)[which] * _both_ways(digits, powers)
    units = np.array(read["unit"].tolist())[which]
    # Nobody writes dollars or pounds to three places after a decimal comma.
    ways[1, np.isin(units, [*"$£¥₹"]) & (np.abs(ways[0]) > np.abs(ways[1]))] = np.nan
    is_read = ~np.isnan(ways).all(axis=0)
    return Amounts(ways, np.where(is_read, units, ""), read["is_bound"].to_numpy()[which] & is_read)
