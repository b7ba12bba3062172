"""Numbers as people write them, read under both decimal marks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .units import undress

_UNGROUPED = r"(\d+M?\d*|M\d+)([eE][+-]?\d+)?"
_LAKH = r"[1-9]\d?(,\d\d)+,\d{3}"
_POINT = _UNGROUPED.replace("M", r"\.")
_WITH_POINT = rf"^[+-]?({_POINT}|([1-9]\d{{0,2}}([, ']\d{{3}})+|{_LAKH})(\.\d*)?)$"
_WITH_COMMA = rf"^[+-]?({_UNGROUPED.replace('M', ',')}|[1-9]\d{{0,2}}([. ']\d{{3}})+(,\d*)?)$"
_EITHER = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_DIGITS = r"(?:\d+(?:[., ']\d+)*|[.,]\d+)(?:[eE][+-]?\d{1,3})?"
_RESPELT = (("[\u2212\u2013]", "-"), ("\u2019", "'"), (r"(\pL)\.(\d)", r"\1. \2"))


@dataclass(frozen=True)
class Amounts:
    ways: np.ndarray
    units: dict[str, np.ndarray]  # For each unit, the positions of the texts that have it.
    bounds: np.ndarray  # Those such as "<0.5" and "5+".


def parse_numbers(texts: Sequence[str] | pa.Array) -> np.ndarray:
    """Two rows of values: the texts read with a decimal point, and with a decimal comma.

    NaN marks a text that is no number that way. "12" reads the same both ways, "1.5" only the
    first way, and "1.101" differently, which is what makes it ambiguous.
    """
    return parse_amounts(texts).ways


def parse_amounts(texts: Sequence[str] | pa.Array, unit: str = "") -> Amounts:
    """As `parse_numbers`, with each text's unit. `unit` is that of their column."""
    cells = _array(texts)
    ways = _both_ways(cells)
    rest = np.flatnonzero(np.isnan(ways).all(axis=0) & (np.asarray(pc.binary_length(cells)) > 0))
    units, bounds = dict[str, np.ndarray](), np.zeros(len(cells), bool)
    if len(rest):
        ways[:, rest], found, bounds[rest] = _undressed(cells.take(rest), unit)
        units = {name: rest[at] for name, at in found.items()}
    ways[np.isinf(ways)] = np.nan
    return Amounts(ways, units, bounds)


def plain_numbers(texts: Any) -> np.ndarray | None:
    """As `parse_numbers` but several times as fast, if all are blank or as a program wrote them."""
    cells = _array(texts)
    length = np.asarray(pc.binary_length(cells))
    given = cells if length.all() else pc.if_else(length > 0, cells, None)
    for way, mark in enumerate(".,"):
        try:
            pointed = pc.replace_substring(given, ",", ".") if way else given
            pc.cast(pointed[:20], pa.float64())  # A cast that fails still reads to the end.
            values = pc.cast(pointed, pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            continue
        at = np.asarray(pc.find_substring(cells, mark))
        if way and pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        values = np.where(np.isfinite(values), values, np.nan)
        other = np.where(at < 0, values, np.nan)
        grouped = np.flatnonzero((at > 0) & (length - at == 4))
        grouped = grouped[np.asarray(pc.match_substring_regex(cells.take(grouped), _EITHER))]
        other[grouped] = np.round(values[grouped] * 1000)
        return np.stack([other, values] if way else [values, other])
    return None


def _array(texts: Any) -> Any:
    cells = pa.array(texts, pa.large_string())
    return (cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells).fill_null("")


def _both_ways(cells: Any, powers: Any = None) -> np.ndarray:
    values = np.full((2, len(cells)), np.nan)
    for way, (pattern, thousands) in enumerate(((_WITH_POINT, ", '"), (_WITH_COMMA, ". '"))):
        valid = pc.match_substring_regex(cells, pattern)
        digits = cells.filter(valid)
        for mark in thousands:
            digits = pc.replace_substring(digits, mark, "")
        digits = pc.replace_substring(digits, ",", ".")
        if powers is not None:  # As an exponent, because 4.1 * 1e6 is not 4,100,000.
            digits = pc.binary_join_element_wise(digits, powers.filter(valid), _array([""])[0])
            digits = pc.replace_substring_regex(digits, "^.*[eE].*e.*$", "nan")
        values[way, np.asarray(valid)] = pc.cast(digits, pa.float64())
    return values


def _undressed(cells: Any, unit: str) -> tuple[np.ndarray, dict[str, np.ndarray], np.ndarray]:
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        # NFKC mends full-width digits and no-break spaces, but would make 102 of 10².
        cells = pc.utf8_normalize(pc.replace_substring_regex(cells, r"\d\p{No}", "?"), "NFKC")
    for pattern, replacement in _RESPELT:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    # Many cells share what stands around their digits, so each such frame is read only once.
    frames = pc.replace_substring_regex(
        cells, _DIGITS, "\0", max_replacements=1
    ).dictionary_encode()
    read = [undress(frame, unit) for frame in frames.dictionary.to_pylist()]
    which = np.asarray(frames.indices)
    signs, _, names, bounds = (np.array(part)[which] for part in zip(*read, strict=True))
    digits = pc.extract_regex(cells, f"(?P<digits>{_DIGITS})").flatten()[0].fill_null("")
    powers = _array([f"e{dressing.power}" if dressing.power else "" for dressing in read])
    ways = signs * _both_ways(digits, powers.take(which))
    # Nobody writes dollars or pounds to three places after a decimal comma.
    ways[1, np.isin(names, [*"$£¥₹"]) & (np.abs(ways[0]) > np.abs(ways[1]))] = np.nan
    is_read = ~np.isnan(ways).all(axis=0)
    at = np.flatnonzero(is_read & (names != ""))
    at = at[np.argsort(names[at], kind="stable")]
    found, starts = np.unique(names[at], return_index=True)
    return ways, dict(zip(found.tolist(), np.split(at, starts[1:]), strict=False)), bounds & is_read
