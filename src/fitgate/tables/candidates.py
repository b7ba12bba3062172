"""The ways in which a column might be read, from its name and a sample of its cells."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from fitgate.config import Kind
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.numbers import parse_amounts
from fitgate.runtime.cells.units import COUNT, DURATION, SECONDS, is_measure, needs_no_name

_PLAIN = r"[-+]?\d[\d.,]*(e[-+]?\d+)?"
_TWO_TIME_UNITS = r"\d+ ?[dhm][a-z]*\W*\d+ ?[hms].*"  # 1h 5min
_MONTH, _DAY = r"(19|20)\d\d(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
_SINCE_1970 = r"([6-9]\d{8}|[1-3]\d{9})(\d{3}){0,3}(\.\d+)?|1\.\d+e\+18"  # 1989 to 2096.
_SERIAL = r"[2-6]\d{4}(\.\d+)?"  # A spreadsheet's days.
_POSTCODE = re.compile(r"\b(zip|zip ?code|post ?code|postal|plz|fips)\b")
ID = re.compile(r"\b(id|uuid|guid|key|pid|sku)\b|#$")
_MOMENT = re.compile(
    r"\b(date|datum|day|month|period|dt|ts|(date)?time|timestamp|epoch|unix\w*|created|updated|"
    r"modified|start|end|login|signup|seen|when)\b|\b(at|on)$"
)
_SPAN = re.compile(
    r"\b(duration|elapsed|lap|length|runtime|wait|waiting|pace|spent|taken|delay|worked|total)\b|"
    r"^(trip|travel|ride|commute|race|session|call|response)( time)?$"
)


def words(name: str) -> str:
    """A column name as lower-case words: CustomerID and customer_id are both "customer id"."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower()))


def candidates(name: str, sample: list[str], kind: Kind | None) -> Iterator[Column]:
    """The ways to read a column other than as labels, the likeliest first."""
    date, span = Column(name=name, kind="date"), Column(name=name, kind="number", unit=DURATION)
    if kind == "date" or (not kind and _are_dates_in_digits(words(name), sample)):
        yield date
        return
    if not kind and (_are_codes_in_digits(words(name), sample) or _are_sizes(sample)):
        return
    is_plain = share(sample, _PLAIN) == 1
    units = Counter(filter(None, [] if is_plain else parse_amounts(sample).units.tolist()))
    time_units = units.keys() & SECONDS
    if len(time_units) > 1 or (time_units and _found(sample, _TWO_TIME_UNITS)):
        yield span
    yield Column(name=name, kind="number", unit=_unit(units, sample))
    if kind or not _is_time_of_day(words(name), sample):
        yield span
    if not kind and not _lacks_years(sample):
        yield date


def _found(sample: Iterable[str], pattern: str) -> list[re.Match[str]]:
    return list(filter(None, map(re.compile(pattern, re.ASCII).fullmatch, sample)))


def share(sample: Sequence[str], pattern: str) -> float:
    return len(_found(sample, pattern)) / max(len(sample), 1)


def _are_dates_in_digits(name: str, sample: list[str]) -> bool:
    if "date" in name.split() and share(sample, _SERIAL) > 0.9:
        return True
    if _MOMENT.search(name):
        return share(sample, rf"{_MONTH}({_DAY}(\d{{4}}|\d{{6}})?)?|{_SINCE_1970}") > 0.9
    distinct = len(set(sample))
    if distinct > 20 and not ID.search(name) and share(sample, _MONTH + _DAY) > 0.9:
        return True
    seconds = [int(cell[1]) for cell in _found(sample, r"([12]\d{9})(000){0,3}")]
    return distinct > 5 and sum(second % 3600 == 0 for second in seconds) == len(sample)


def _are_codes_in_digits(name: str, sample: list[str]) -> bool:
    if share(sample, _PLAIN) < 0.5:
        return False
    if _POSTCODE.search(name) and share(sample, r"\d{3}.*") > 0.9:
        return True
    if name.endswith("version") and _found(sample, r"\d+\.\d+0"):  # 1.10 is not 1.1.
        return True
    padded = _found(sample, r"0\d+")
    is_padded = len(padded) > 1 or any(len(n[0]) > 3 for n in padded)  # One 05 is a slip.
    is_long = len(_found(set(sample), r"-?\d{16,}(\.0)?")) > 1  # A float would round them.
    is_phone = share(sample, r"\+\d{10,15}") > 0.9
    return (is_padded or is_long or is_phone) and share(sample, r"-?\d{16,}\.0|[^.,]*") > 0.9


def _are_sizes(sample: list[str]) -> bool:
    """Whether a few labels such as 32A, 4G or 5Y fill the column, and not 10K or 2L."""
    is_lettered = share(sample, r"\d\d?[A-Z]") > 0.9
    return is_lettered and len(set(sample)) <= 12 and share(sample, r"\d+[KML]") < 0.9


def _unit(found: Counter[str], sample: list[str]) -> str:
    """The unit that a column's numbers are in, from the count of rows that have each."""
    rows = len(sample)
    if (COUNT in found or found["b"] > rows / 2) and found.keys() <= {COUNT, "m", "b"}:
        return COUNT
    unit = max(found.keys() - {COUNT}, key=lambda unit: (found[unit], unit), default="")
    if needs_no_name(unit) or found[unit] >= max(3, 0.8 * rows):  # Then any word will do.
        return unit
    # A mix of units must be seen too, to be refused.
    if is_measure(unit) and sum(found[other] for other in found if is_measure(other)) >= 0.4 * rows:
        return unit
    is_worded = share(sample, r"[\d.,]+ \D{2,}") > 0.9 and len(found) < 4 and len(set(sample)) > 20
    return unit if is_worded else ""


def _is_time_of_day(name: str, sample: list[str]) -> bool:
    """Whether cells such as 9:41:00 are on a day's clock. If not, they are durations."""
    hours = [int(clock[1]) for clock in _found(sample, r"(\d{1,9}):\d\d(:\d\d(\.\d+)?)?")]
    if len(hours) <= len(sample) / 2 or max(hours) > 24:
        return False
    if _SPAN.search(name) or _found(sample, r"-?\d+ days?,? .*"):
        return False
    return max(hours) >= 7 or share(sample, r"\d+:\d\d") > 0.5


def _lacks_years(sample: list[str]) -> bool:
    """Whether the numbers in cells such as Jan-19 are days."""
    numbers = [int(cell[1]) for cell in _found(sample, r"[A-Za-z]+\W*(\d\d?)")]
    return bool(numbers) and min(numbers) < 10 and 28 <= max(numbers) <= 31
