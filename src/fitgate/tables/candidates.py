"""The ways in which a column might be read, from its name and a sample of its cells."""

import re
from collections.abc import Iterable, Iterator, Sequence

from fitgate.config import Kind
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.numbers import parse_amounts
from fitgate.runtime.cells.units import COUNT, DURATION, SECONDS, is_measure, needs_no_name

_PLAIN = r"[-+]?\d[\d.,]*(e[-+]?\d+)?"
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
    meaning = kind or _what_digits_stand_for(words(name), sample)
    if meaning == "date":
        yield date
    elif meaning != "category":
        units = {} if share(sample, _PLAIN) == 1 else parse_amounts(sample).units
        unit = _unit({unit: len(at) for unit, at in units.items()}, sample)
        if len(units.keys() & SECONDS) > 1:
            yield span
        yield Column(name=name, kind="number", unit=unit)
        if kind or not _is_time_of_day(words(name), sample):
            yield span
        if not kind and not _lacks_years(sample):
            yield date


def _found(sample: Iterable[str], pattern: str) -> list[re.Match[str]]:
    return list(filter(None, map(re.compile(pattern, re.ASCII).fullmatch, sample)))


def share(sample: Sequence[str], pattern: str) -> float:
    return len(_found(sample, pattern)) / max(len(sample), 1)


def _what_digits_stand_for(name: str, sample: list[str]) -> Kind | None:
    if share(sample, _PLAIN) < 0.5:
        return None
    is_moment, distinct = bool(_MOMENT.search(name)), len(set(sample))
    is_varied = distinct > 20 and not ID.search(name)
    month, day = r"(19|20)\d\d(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
    since_1970 = r"([6-9]\d{8}|[1-3]\d{9})(\d{3}){0,3}(\.\d+)?|1\.\d+e\+18"  # 1989 to 2096.
    on_the_hour = sum(int(n[1]) % 3600 == 0 for n in _found(sample, r"([12]\d{9})(000){0,3}"))
    if (
        (share(sample, month + day) > 0.9 and (is_moment or is_varied))
        or (is_moment and share(sample, rf"{month}({day}\d{{4}}(\d\d)?)?|{since_1970}") > 0.9)
        or ("date" in name.split() and share(sample, r"[2-6]\d{4}(\.\d+)?") > 0.9)
        or (distinct > 5 and on_the_hour == len(sample))
    ):
        return "date"
    is_postcode = _POSTCODE.search(name) and share(sample, r"\d{3}.*") > 0.9
    padded = _found(sample, r"0\d+")
    is_padded = len(padded) > 1 or any(len(n[0]) > 3 for n in padded)  # One 05 is a slip.
    is_long = len(_found(set(sample), r"-?\d{16,}(\.0)?")) > 1  # A float would round them.
    is_code = (is_padded or is_long) and share(sample, r"-?\d{16,}\.0|[^.,]*") > 0.9
    return "category" if is_postcode or is_code else None


def _unit(found: dict[str, int], sample: list[str]) -> str:
    """The unit that a column's numbers are in, from the count of rows that have each."""
    rows = len(sample)
    if (COUNT in found or found.get("b", 0) > rows / 2) and found.keys() <= {COUNT, "m", "b"}:
        return COUNT
    unit = max(found.keys() - {COUNT}, key=lambda unit: (found[unit], unit), default="")
    if needs_no_name(unit):
        return unit
    # Any word will do if nearly all have it. A mix of units must be seen too, to be refused.
    is_usual = found[unit] >= max(3, 0.8 * rows)
    measured = sum(times for other, times in found.items() if is_measure(other))
    is_worded = share(sample, r"[\d.,]+ \D{2,}") > 0.9 and len(found) < 4 and len(set(sample)) > 20
    return unit if is_usual or is_worded or (is_measure(unit) and measured >= 0.4 * rows) else ""


def _is_time_of_day(name: str, sample: list[str]) -> bool:
    """Whether cells such as 9:41:00 are on a day's clock. If not, they are durations."""
    hours = [int(clock[1]) for clock in _found(sample, r"(\d{1,9}):\d\d(:\d\d(\.\d+)?)?")]
    is_clock = len(hours) > len(sample) / 2 and max(hours) <= 24 and not _SPAN.search(name)
    is_clock = is_clock and not _found(sample, r"-?\d+ days?,? .*")
    return is_clock and (max(hours) >= 7 or share(sample, r"\d+:\d\d") > 0.5)


def _lacks_years(sample: list[str]) -> bool:
    """Whether the numbers in cells such as Jan-19 are days."""
    numbers = [int(cell[1]) for cell in _found(sample, r"[A-Za-z]+\W*(\d\d?)")]
    return bool(numbers) and min(numbers) < 10 and 28 <= max(numbers) <= 31
