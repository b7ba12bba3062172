"""Writing a number with its unit, in the same way in every message and page."""

import math
import unicodedata

from fitgate.runtime.cells.units import COUNT, DURATION, PERCENT

POINTS = (" pp", " percentage points")  # In a table, and in a sentence.
CENTS = 2  # The decimals of a sum of money, unless it has none or is less than 1.


def scale_of(unit: str) -> int:
    """Return what values in a column's unit are multiplied by when shown: 12% is held as 0.12."""
    return 100 if unit == PERCENT else 1


def unit_name(unit: str) -> str:
    """Return a column's unit as a reader knows it. A duration is held in seconds, 2K as 2000."""
    return {DURATION: "s", COUNT: ""}.get(unit, unit)


def titled(title: str, unit: str, *, is_difference: bool = False) -> str:
    """Return the title of some bare figures with any unit, such as "error ($)" or "error (pp)"."""
    name = POINTS[0].strip() if is_difference and unit == PERCENT else unit_name(unit)
    return f"{title} ({name})" if name else title


def figure(
    value: float,
    unit: str = "",
    *,
    is_difference: bool = False,
    brief: bool = False,
    significant: int = 4,
) -> str:
    """Write a number with its unit, as in "$45.60", "12.50%" or "1,200 kg".

    It has `significant` digits, or whole units if those are more; money has cents or none.
    A difference of percentages, such as an error, is in "percentage points", which `brief`
    shortens to "pp".
    """
    size = abs(value) * scale_of(unit)
    if 1e-4 <= size < 1e13:  # Beyond these, scientific notation is shorter.
        decimals = max(0, significant - 1 - math.floor(math.log10(size)))
        if decimals and size >= 1 and _is_money(unit):
            decimals = CENTS
        digits = f"{size:,.{decimals}f}"
    else:
        digits = f"{size:.{significant}g}"
    sign = "-" if value < 0 else ""
    if unit == PERCENT and is_difference:
        return f"{sign}{digits}{POINTS[0] if brief else POINTS[1]}"
    return _with_unit(sign, digits, unit)


def cell_figure(value: float, unit: str) -> str:
    """Write a cell's own value with its unit, and with the digits that tell it from others."""
    return _with_unit("-" if value < 0 else "", f"{abs(value) * scale_of(unit):.8g}", unit)


def _is_money(unit: str) -> bool:
    sign = unit.partition(" ")[0][-1:]
    return bool(sign) and unicodedata.category(sign) == "Sc"


def _with_unit(sign: str, digits: str, unit: str) -> str:
    if unit == PERCENT:
        return f"{sign}{digits}{PERCENT}"
    if _is_money(unit):
        currency, _, per = unit.partition(" ")
        cents = "0" if digits[-2:-1] == "." else ""
        return f"{sign}{currency}{digits}{cents} {per}".rstrip()
    return f"{sign}{digits} {unit_name(unit)}".rstrip()
