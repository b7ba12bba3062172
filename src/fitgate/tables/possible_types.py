"""The types that a column might have, judged by a sample of its cells."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

import numpy as np

from fitgate.config import Kind
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.numbers import parse_amounts
from fitgate.runtime.cells.units import COUNT, DURATION, LETTERS, SECONDS, is_built_in, is_measure

NEARLY_ALL = 0.9  # Of a sample. The rest may be stray words.
FEW = 20  # So few distinct cells may well be labels, whatever they look like.
WORD_SHARE = 0.8  # Any word that follows this share of the numbers is their unit.
MEASURE_SHARE = 0.4  # For known units such as kg and lb, this share of the cells is enough.
MOST_RIVALS = 3  # Among more words than this, as in "12 Oak", the numbers are part of a name.
MOST_CLASSES = 120  # More distinct whole numbers than this are a quantity, even beside a 2A.
MOST_STAND_INS = 5  # Distinct words that may stand for a missing value in one column.
UNIQUE = 0.95  # A column is an id only if this share of the rows have a value of their own.
MORNING = 7  # Times with seconds that all stay below this hour are durations.

_PLAIN = r"[-+]?\d[\d.,]*(e[-+]?\d+)?"
_TWO_TIME_UNITS = r"\d+ ?[dhm][a-z]*\W*\d+ ?[hms].*"  # 1h 5min
_AMOUNT = r"\W{0,2}(\d+(?:[.,]\d+)*)\W{0,2}[A-Za-z]{0,12}\W{0,2}"  # With any flag.
# A flag that stands apart, unlike the letter of seat 12A: 412 p, 412 Dr, 412 (est) or 412*.
_FLAGGED = r".*\d( [a-z]{1,4}\.?| [A-Z][A-Za-z]?| ?[(\[]\w+[)\]]| ?[*†‡]+)"
_LIST = r"\d{1,3}(([,;|] ?| )[1-9]\d{0,2})+"
COMPACT_MONTH = r"(19|20)\d\d(0[1-9]|1[0-2])"  # 202401
COMPACT_DAY = rf"{COMPACT_MONTH}(0[1-9]|[12]\d|3[01])"
ID = re.compile(r"\b(id|uuid|guid|key|pid|sku)\b|#$")


def words(name: str) -> str:
    """Return a name as lower-case words: CustomerID and customer_id are both "customer id"."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower()))


def possible_types(name: str, sample: list[str], kind: Kind | None) -> Iterator[Column]:
    """Yield the number, duration and date types worth trying on a column, the likeliest first.

    `kind` is the one declared or suggested, if any. Codes such as 007 yield nothing, and so stay
    labels.
    """
    date = Column(name=name, kind="date")
    duration = Column(name=name, kind="number", unit=DURATION)
    if kind == "date" or (not kind and _are_days_in_digits(name, sample)):
        yield date
        return
    if not kind and (_are_codes_in_digits(sample) or _are_sizes(sample) or _are_lists(sample)):
        return
    is_plain = share(sample, _PLAIN) == 1
    units = Counter(filter(None, [] if is_plain else parse_amounts(sample).units.tolist()))
    # Capitals, as in 12 S and 3 W or 12 S and 3 H, are directions or the sides of a ledger.
    time_units = units.keys() & SECONDS if share(sample, r".*\d [A-Z]") < 0.5 else set()
    if len(time_units) > 1 or (time_units and _found(sample, _TWO_TIME_UNITS)):
        yield duration
    yield Column(name=name, kind="number", unit=_unit(units, sample))
    if kind or not _is_time_of_day(sample):
        yield duration
    if not kind and not _lacks_years(sample):
        yield date


def _found(sample: Iterable[str], pattern: str) -> list[re.Match[str]]:
    return list(filter(None, map(re.compile(pattern, re.ASCII).fullmatch, sample)))


def share(sample: Sequence[str], pattern: str) -> float:
    """Return the share of the sample that the pattern matches in full."""
    return len(_found(sample, pattern)) / max(len(sample), 1)


def _are_days_in_digits(name: str, sample: list[str]) -> bool:
    """Whether too many cells are written like 20240131 for chance, in a column that is no id."""
    is_varied = len(set(sample)) > FEW and not ID.search(words(name))
    return is_varied and share(sample, COMPACT_DAY) > NEARLY_ALL


def _are_codes_in_digits(sample: list[str]) -> bool:
    """Whether digits are padded codes, long ids or phone numbers."""
    if share(sample, _PLAIN) < 0.5:
        return False
    padded = _found(sample, r"0\d+")
    is_padded = len(padded) > 1 or any(len(n[0]) > 3 for n in padded)  # One 05 is a slip.
    is_long = len(_found(set(sample), r"-?\d{16,}(\.0)?")) > 1  # A float would round them.
    is_phone = share(sample, r"\+\d{10,15}") > NEARLY_ALL
    return (is_padded or is_long or is_phone) and share(sample, r"-?\d{16,}\.0|[^.,]*") > NEARLY_ALL


def _are_sizes(sample: list[str]) -> bool:
    """Whether a few labels such as 32A, 4G or 5Y fill the column, and not 10K or 2L."""
    is_lettered = share(sample, r"\d\d?[A-Z]") > NEARLY_ALL
    return is_lettered and len(set(sample)) <= FEW and share(sample, r"\d+[KML]") < NEARLY_ALL


def _are_lists(sample: list[str]) -> bool:
    """Whether cells such as 1,3 list the options that were ticked, and are no decimals.

    A list names no option twice. Its later options are those that other cells start with, or the
    next one: all of them or, if the lists are in order, most.
    """
    lists = [[*map(int, re.findall(r"\d+", cell[0]))] for cell in _found(set(sample), _LIST)]
    if not lists or share(sample, rf"\d{{1,3}}|{_LIST}") < NEARLY_ALL:
        return False
    options = {ticks[0] for ticks in lists} | {int(cell[0]) for cell in _found(sample, r"\d{1,3}")}
    # Options are numbered on from the first, unlike the 500 of 1,500 or the 50 of 2,50.
    options = {option for option in options if option - min(options) < 2 * len(options)}
    later = {option for ticks in lists for option in ticks[1:]}
    known = len(later & {*options, max(options) + 1}) / len(later)
    if later == {5} or any(len(set(ticks)) < len(ticks) for ticks in lists):  # 2,5 is a half.
        return False
    if lists == [*map(sorted, lists)]:
        return known > 0.5
    # A few decimals that range over all the digits may well keep to the rest by chance.
    return known == 1 and (max(options) < 8 or max(map(len, lists)) > 2 or len(lists) > 2 * FEW)


def _are_varied(values: Sequence[str]) -> bool:
    """Whether these numbers or dates are too many to be learnt as labels."""
    distinct = set(values)
    has_decimals = share(list(distinct), r"\W*\d+[.,]\d+\W*") > 0.5
    is_many = has_decimals or len(distinct) > min(MOST_CLASSES, len(values) / 2)
    return is_many and len(distinct) >= FEW


def stand_ins(sample: list[str]) -> set[str]:
    """Return the few words, such as "withheld", that stand among many numbers or dates.

    A capital letter among recurring whole numbers is rather one more class, as with gates 12 and B.
    """
    found = {cell for cell in set(sample) if not re.search(r"\d", cell)}
    values = [cell for cell in sample if cell not in found]
    if not 0 < len(found) <= MOST_STAND_INS or len(set(values)) < FEW:
        return set()
    return found if not _found(found, "[A-Z]{1,2}") or _are_varied(values) else set()


def are_quantities(name: str, sample: list[str]) -> bool:
    """Whether a column is mostly numbers, though too many of its cells have flags or are not."""
    digits = [cell[1] for cell in _found(sample, _AMOUNT)]
    numbers = list(compress(digits, np.isfinite(parse_amounts(digits).by_style).any(axis=0)))
    if ID.search(words(name)) or len(numbers) <= len(sample) / 2 or not _are_varied(numbers):
        return False
    others = [cell for cell in sample if not re.fullmatch(rf"\W?{_PLAIN}", cell)]
    is_mostly_bare = len(others) < len(sample) / 2
    if share(numbers, r"\d+") < 0.5:  # With decimals, unless these are sizes such as 1.6 TDI.
        return is_mostly_bare or len(set(numbers)) > min(MOST_CLASSES, len(numbers) / 2)
    if share(others, _FLAGGED) > 0.5:
        return True
    # Whole numbers beside 85123A or PC 17599 are codes, but only a prefix shows that they are ids.
    is_unique = len(set(sample)) > UNIQUE * len(sample)
    return is_mostly_bare and is_unique and share(others, r"[A-Z].*\d.*") < 0.5


def _unit(found: Counter[str], sample: list[str]) -> str:
    """Return the unit of a column's numbers, or "", given how many cells have each suffix.

    A column that mixes units gets its commonest, so that the mix is refused and not read as labels.
    """
    rows = len(sample)
    # 309 K alone is in the unit K, but beside 3 M, or outnumbered by 12K, it is 309,000.
    letters = [found[letter] for letter in {*LETTERS.values()} if letter in found]
    has_multiples = len(letters) > 1 or found[COUNT] > sum(letters) or found["b"] > rows / 2
    has_multiples |= {COUNT, "cr"} <= found.keys()  # Beside lakhs, Cr is no credit.
    if has_multiples and found.keys() <= {COUNT, "m", "b", *LETTERS.values()}:
        return COUNT
    unit = max(found.keys() - {COUNT}, key=lambda unit: (found[unit], unit), default="")
    if is_built_in(unit) or found[unit] >= WORD_SHARE * rows:
        return unit
    measured = sum(cells for other, cells in found.items() if is_measure(other))
    if is_measure(unit) and measured >= MEASURE_SHARE * rows:
        return unit
    is_worded = share(sample, r"[\d.,]+ \D{2,}") > NEARLY_ALL
    return unit if is_worded and len(found) <= MOST_RIVALS and len(set(sample)) > FEW else ""


def _is_time_of_day(sample: list[str]) -> bool:
    """Whether cells such as 9:41:00 are times of day. If not, they may be durations."""
    hours = [int(time[1]) for time in _found(sample, r"(\d{1,9}):\d\d(:\d\d(\.\d+)?)?")]
    if len(hours) <= len(sample) / 2 or max(hours) > 24 or _found(sample, r"-?\d+ days?,? .*"):
        return False
    return max(hours) >= MORNING or share(sample, r"\d+:\d\d") > 0.5


def _lacks_years(sample: list[str]) -> bool:
    """Whether the numbers in cells such as Jan-19 span a month's days, and so are no years."""
    numbers = [int(cell[1]) for cell in _found(sample, r"[A-Za-z]+\W*(\d\d?)")]
    return bool(numbers) and min(numbers) < 10 and 28 <= max(numbers) <= 31
