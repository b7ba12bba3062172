"""Numbers as people write them, read under both decimal marks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .text import NO_TEXT, arrow_strings
from .units import parse_affixes

_EXPONENT = r"([eE][+-]?\d+)?"
_LAKH = r"[1-9]\d?(,\d\d)+,\d{3}"  # 1,34,000
_WITH_POINT = rf"(\d+\.?\d*|\.\d+){_EXPONENT}|([1-9]\d{{0,2}}([, ']\d{{3}})+|{_LAKH})(\.\d*)?"
_WITH_COMMA = rf"(\d+,?\d*|,\d+){_EXPONENT}|[1-9]\d{{0,2}}([. ']\d{{3}})+(,\d*)?"
_DIGITS = r"(?:\d+(?:[., ']\d+)*|[.,]\d+)(?:[eE][+-]?\d{1,3})?"
# A typographer's minus and apostrophe; and the dot of Rs.100, which is no decimal point.
_RESPELT = (("[\u2212\u2013]", "-"), ("\u2019", "'"), (r"(\pL)\.(\d)", r"\1. \2"))


class Amounts(NamedTuple):
    """Texts parsed as numbers.

    `by_style` has two rows: the values with a decimal point, and with a decimal comma. NaN marks a
    text that is no number in that style. "12" is the same in both, "1.5" fits only the first, and
    "1.101" is ambiguous.
    """

    by_style: np.ndarray
    units: np.ndarray  # Each text's, or "".
    bounds: np.ndarray  # Whether it is one such as "<0.5" or "5+".
    powers: np.ndarray  # The power of ten that its suffix stands for: 3 for K, and -2 for %.
    accounting: np.ndarray  # Whether it is one such as "(7)" or "7-".

    @classmethod
    def bare(cls, by_style: np.ndarray) -> "Amounts":
        """Return these values as amounts with no affixes."""
        kinds = str, bool, np.int8, bool
        return cls(by_style, *(np.zeros(by_style.shape[1], kind) for kind in kinds))


def parse_amounts(texts: Sequence[str] | pa.Array, unit: str = "") -> Amounts:
    """Parse texts such as "1,250", "$4M" and "<0.5 kg". `unit` is their column's, if known."""
    cells = _array(texts)
    amounts = Amounts.bare(_parse_digits(cells))
    rest = np.isnan(amounts.by_style).all(axis=0) & np.asarray(pc.not_equal(cells, NO_TEXT))
    if rest.any():
        found = _parse_with_affixes(cells.filter(rest), unit)
        # NumPy would cut the units to one letter.
        amounts = amounts._replace(units=amounts.units.astype(found.units.dtype))
        for whole, part in zip(amounts, found, strict=True):
            whole[..., rest] = part
    amounts.by_style[np.isinf(amounts.by_style)] = np.nan
    return amounts


def plain_numbers(texts: Any) -> np.ndarray | None:
    """Return `parse_amounts(texts).by_style` if all texts are blank or bare floats; else None.

    Most columns are such. On 500,000 of them this took 0.03 CPU seconds, and `parse_amounts` 0.14.
    """
    cells = _array(texts)
    by_style = _cast(cells)
    if by_style is None and not pc.any(pc.match_substring(cells, ".")).as_py():
        swapped = _cast(pc.replace_substring(cells, ",", "."))
        return None if swapped is None else swapped[::-1]
    return by_style


def _cast(cells: Any) -> np.ndarray | None:
    """Return the values in both styles, if Arrow can cast every cell to a float."""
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
    # Under a decimal comma, 1.101 is 1101. Only cells like that need the slow pattern.
    at = np.flatnonzero((point > 0) & (length - point == 4) & (np.abs(values) >= 1))
    if len(at):
        is_grouped = pc.match_substring_regex(cells.take(at), r"^[+-]?[1-9]\d?\d?\.\d{3}$")
        at = at[np.asarray(is_grouped)]
        with_comma[at] = np.round(values[at] * 1000)
    return np.stack([values, with_comma])


def _array(texts: Any) -> Any:
    cells = arrow_strings(texts)
    return cells.fill_null(NO_TEXT) if cells.null_count else cells


def _parse_digits(cells: Any, powers: Any = None) -> np.ndarray:
    """Return, in both styles, the values of cells that hold only digits, marks and a sign.

    `powers` are exponents to append to the text, such as "e6", as 4.1 * 1e6 is not 4,100,000.
    """
    values = np.full((2, len(cells)), np.nan)
    for style, (pattern, thousands) in enumerate(((_WITH_POINT, ", '"), (_WITH_COMMA, ". '"))):
        valid = pc.match_substring_regex(cells, f"^[+-]?({pattern})$")
        if not len(digits := cells.filter(valid)):
            continue
        for mark in thousands:
            digits = pc.replace_substring(digits, mark, "")
        digits = pc.replace_substring(digits, ",", ".")
        if powers is not None:
            digits = pc.binary_join_element_wise(digits, powers.filter(valid), NO_TEXT)
            digits = pc.replace_substring_regex(digits, "^.*[eE].*e.*$", "nan")  # As in 1e3K.
        values[style, np.asarray(valid)] = pc.cast(digits, pa.float64())
    return values


def _parse_with_affixes(cells: Any, unit: str) -> Amounts:
    """Parse cells that hold more than digits, by reading the digits and the affixes apart."""
    # Arrow compiles a pattern at each call, and one with a class of Unicode takes a millisecond.
    if pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.replace_substring_regex(cells, r"([A-Za-z])\.(\d)", r"\1. \2")
    else:
        # NFKC mends full-width digits and no-break spaces, but would make 102 of 10².
        cells = pc.utf8_normalize(pc.replace_substring_regex(cells, r"\d\p{No}", "?"), "NFKC")
        for pattern, replacement in _RESPELT:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    digits = _array(pc.extract_regex(cells, f"(?P<digits>{_DIGITS})").flatten()[0])
    # Many cells have the same affixes, so each distinct set is parsed only once.
    affixes = pc.replace_substring_regex(cells, _DIGITS, "\0", max_replacements=1)
    affixes = affixes.dictionary_encode()
    read = [parse_affixes(text, unit) for text in affixes.dictionary.to_pylist()]
    which = np.asarray(affixes.indices)
    signs, power, units, is_bound, is_accounting = (
        np.array(field)[which] for field in zip(*read, strict=True)
    )
    exponents = _array([f"e{each.power}" if each.power else "" for each in read]).take(which)
    by_style = signs * _parse_digits(digits, exponents if power.any() else None)
    # Nobody writes dollars or pounds to three places after a decimal comma.
    has_thousands_comma = np.abs(by_style[0]) > np.abs(by_style[1])
    by_style[1, np.isin(units, [*"$£¥₹"]) & has_thousands_comma] = np.nan
    is_read = ~np.isnan(by_style).all(axis=0)
    marks = (mark * is_read for mark in (is_bound, power, is_accounting))
    return Amounts(by_style, np.where(is_read, units, ""), *marks)
