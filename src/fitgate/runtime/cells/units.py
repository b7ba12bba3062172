"""A number's affixes, which stand around its digits: sign, currency, multiple, unit or bound."""

import re
from typing import NamedTuple

PERCENT, DURATION = "%", "duration"
COUNT = "K"  # The unit of 1.2K and 3M, in whose company a small m means million.
# After a space these may be kelvin, molar, millimetres or a credit, so the number stays as it is.
LETTERS = {"K": "k", "M": "M", "MM": "MM", "Cr": "cr", "cr": "cr"}
CRORE = 7  # Its power of ten.

_SIGNS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹", "Rs": "₹"}
_CODES = (
    "USD|EUR|GBP|JPY|INR|CHF|CAD|AUD|NZD|HKD|SGD|CNY|RMB|KRW|SEK|NOK|DKK|PLN|CZK|HUF|RON|RUB|UAH|"
    "TRY|ILS|AED|SAR|EGP|NGN|KES|ZAR|BRL|MXN|ARS|CLP|IDR|MYR|THB|VND|PKR|BDT|LKR|TWD|PHP|COP|"
    "PEN|MAD|QAR|KWD|BGN|ISK|KZT|GHS|TZS|UGX"
)
_CURRENCY = rf"[A-Z]{{0,2}}\$|[¢-¥฿\u20a0-\u20c0元円원]|(?:{_CODES}|Rs|Rp|kr|zł|Kč)\b"
_POWERS = {  # Of ten.
    word: power
    for power, words in {
        3: "k K thousand Tsd",
        4: "万",
        5: "lakh Lakh lakhs Lakhs Lac Lacs",
        6: "M MM mn Mn mln million Million Mio",
        CRORE: "cr Cr crore Crore crores Crores",
        8: "億 亿",
        9: "bn Bn BN billion Billion Mrd",
        12: "tn trillion Trillion",
    }.items()
    for word in words.split()
}
# Elsewhere these are litres, metres, or flat 12B.
_POWERS_OF_MONEY = {"L": 5, "m": 6, "mm": 6, "b": 9, "B": 9, "T": 12}
_IN_LAKHS = ("₹", "PKR", "BDT", "LKR")  # With other money, Cr is a credit and L a litre.
SECONDS = {
    word: seconds
    for seconds, words in {
        1e-3: "ms millisecond",
        1: "s sec second",
        60: "m min minute",
        3600: "h hr hour",
        86_400: "d day",
        604_800: "w wk week",
    }.items()
    for word in words.split()
}
# Any word may be a column's one unit. Only these show that a column has two, and is not of codes.
_MEASURES = re.compile(
    r"[μmk]?g|(kilo)?gram|t|ton(ne)?|lb|pound|oz|ounce|[μnmck]?m[23]?|(kilo|centi)?met(er|re)|mi|"
    r"mile|in|inch(es?)?|ft[23]?|feet|yd|sq ?(m|ft|yd)|acre|ha|[mcd]?l|lit(er|re)|gal|cc|[kmgt]i?b|"
    r"°[cf]|[kmg]?wh?|hp|bhp|[km]?j|k?cal|[kmg]?hz|km/?h|kph|mph|m/s|mpg|kmpl|km/(l|kg)|[hkm]?pa|"
    r"m?bar|psi|pp[mb]|[μm]?g/(d?l|m3)|mmol/l|mo|month|y|yr|year|‰|bp"
)
# In these, a letter's case makes another unit: MW and mW, or Mb and MB.
_CASED = re.compile(r"([Mm](Wh?|J|Pa|Hz|V|A|N|Ω|Sv|Bq)|M[gm]|[KkMGT]b(it|ps)?)\b")
_AFFIXES = re.compile(
    r"(?P<bound>[<>≤≥~≈]=?)? ?"
    rf"(?P<outer>[-+(]?) ?(?:(?P<before>{_CURRENCY})\.?)? ?(?P<inner>[-+(]?)"  # -$5 or $-5
    r"\0(?:[.,]-)?(?P<plus>\+?)(?P<gap> ?)"  # The digits, as in 12,- or 5+
    rf"(?:(?P<power>{'|'.join(_POWERS | _POWERS_OF_MONEY)})(?:\.|\b)(?![/\w]))?(?P<more>\+?)"
    rf"(?P<closed>\)?) ?(?:(?P<after>{_CURRENCY})\.?)? ?"
    # One or two short words, as in km/h, m2 or sq. ft.
    r"(?P<unit>(?:[^\W\d_]|[%‰°/\"'])(?:[^\W\d_]|[23%°/.]){0,11}(?: [^\W\d_]{1,6}\.?)?)?"
    r"(?P<end>[-+)]?)"
)


class Affixes(NamedTuple):
    """What the affixes say. For "-$4M", the sign is -1, the power of ten 6 and the unit "$"."""

    sign: float = float("nan")  # NaN where this is no way to write a number.
    power: int = 0
    unit: str = ""
    is_bound: bool = False
    is_accounting: bool = False  # As in (7) or 7-, with no unit to show that it is an amount.


def parse_affixes(text: str, column_unit: str) -> Affixes:
    """Return the meaning of a cell's affixes. In `text`, a NUL stands for the digits.

    `column_unit` tells whether the m of "4m" is a million or a metre.
    """
    found = _AFFIXES.fullmatch(text)
    if not found:
        return Affixes()
    part = found.groupdict("")
    signs = part["outer"] + part["inner"] + part["closed"] + part["end"].strip("+")
    currencies = sorted({_SIGNS.get(part[side], part[side]) for side in ("before", "after")} - {""})
    if signs not in ("", "+", "-", "()"):
        return Affixes()
    money, unit = max(currencies, key=len, default=""), part["unit"]  # "$5 CAD" is in CAD.
    word, letter = part["power"], LETTERS.get(part["power"])
    power = _POWERS.get(word, 0)
    currency = money or (column_unit if is_money(column_unit) else "")
    if word.lower() in ("cr", "l") and currency and not currency.startswith(_IN_LAKHS):
        power, unit = 0, unit_key(f"{word} {unit}")
    elif currency or column_unit == COUNT:
        power, unit = _POWERS_OF_MONEY.get(word, power), unit_key(unit)
    elif letter and not unit and (part["gap"] or column_unit == letter):
        power, unit = 0, letter
    else:
        unit = unit_key(f"{word} {unit}" if word in _POWERS_OF_MONEY else unit)
    unit = f"{money} {unit}".strip() or (COUNT if power else "")
    return Affixes(
        sign=-1 if signs in ("-", "()") else 1,
        power=power - 2 if unit == PERCENT else power,
        unit=unit,
        is_bound=bool(part["bound"] or part["plus"] or part["more"] or part["end"] == "+"),
        is_accounting=not unit and (signs == "()" or part["end"] == "-"),
    )


def unit_key(unit: str) -> str:
    """Return one spelling for a unit's variants, such as kg for Kg and kgs."""
    unit = unit.strip().replace(".", "")
    return unit if _CASED.match(unit) else re.sub(r"(?<=[a-z]{2})s$", "", unit.lower())


def is_money(unit: str) -> bool:
    return bool(re.match(_CURRENCY, unit))


def is_built_in(unit: str) -> bool:
    """Whether any column may have this unit, unlike a word such as kg, which needs evidence."""
    return unit in ("", PERCENT, COUNT, DURATION, *LETTERS.values()) or is_money(unit)


def is_measure(unit: str) -> bool:
    """Whether this is a known unit of time, length, mass and so on, and not just any word."""
    return unit in SECONDS or bool(_MEASURES.fullmatch(unit.lower()) or _CASED.fullmatch(unit))
