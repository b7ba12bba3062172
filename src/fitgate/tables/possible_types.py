"""The types that a column might have, judged by a sample of its cells."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from fitgate.config import Kind
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.numbers import parse_amounts
from fitgate.runtime.cells.units import COUNT, DURATION, LETTERS, SECONDS, is_built_in, is_measure

NEARLY_ALL = 0.9  # Of a sample. The rest may be stray words.
FEW = 20  # So few distinct cells may well be labels, whatever they look like.
WORD_SHARE = 0.8  # Any word that follows this share of the numbers is their unit.
MEASURE_SHARE = 0.4  # For known units such as kg and lb, this share of the cells is enough.
MOST_RIVALS = 3  # Among more words than this, as in "12 Oak", the numbers are part of a name.
MORNING = 7  # Times with seconds that all stay below this hour are durations.

_PLAIN = r"[-+]?\d[\d.,]*(e[-+]?\d+)?"
_TWO_TIME_UNITS = r"\d+ ?[dhm][a-z]*\W*\d+ ?[hms].*"  # 1h 5min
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
    if not kind and (_are_codes_in_digits(sample) or _are_sizes(sample)):
        return
    is_plain = share(sample, _PLAIN) == 1
    units = Counter(filter(None, [] if is_plain else parse_amounts(sample).units.tolist()))
    time_units = units.keys() & SECONDS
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


def _unit(found: Counter[str], sample: list[str]) -> str:
    """Return the unit of a column's numbers, or "", given how many cells have each suffix.

    A column that mixes units gets its commonest, so that the mix is refused and not read as labels.
    """
    rows = len(sample)
    # 309 K alone is in the unit K, but beside 3 M, or outnumbered by 12K, it is 309,000.
    letters = [found[letter] for letter in LETTERS.values() if letter in found]
    has_multiples = len(letters) > 1 or found[COUNT] > sum(letters) or found["b"] > rows / 2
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
