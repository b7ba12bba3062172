"""The form that a column's times came in, so that a forecast's can go back in it."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Self

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ..records import Record
from .zones import to_instants, unmarked

TIME_INDEX = "time"  # The column that an index of times becomes, if it has no name.
# Those that `guess_datetime_format` does not know.
_OTHER_PATTERNS = ("%Y%m", "%b-%y", "%b %y", "%b %Y", "%B %Y", "%d-%b-%y", "%d.%m.%y")
_PERIOD_OF_A_YEAR = r"[12]\d{3}(Q[1-4])?"
MOST_PERIODS_A_YEAR = 13  # In an accounting calendar.
BARE_WEEKS = "%G-%V"  # 2023-51. One cell cannot show it, since 2023-11 is a month too.
BARE_MONTHS = "%Y-%-m"  # 2023-1. One cell cannot show it, since that is a semester too.
_BARE_WEEK = r"^((?:19|20)\d\d)-(0[1-9]|[1-4]\d|5[0-3])$"


class TimeForm(Record):
    """How times were given: as pandas Periods, as text in some pattern, or as datetimes."""

    period: str = ""  # The Periods' frequency, such as Q-MAR.
    pattern: str = ""  # As for strftime, with %q for the quarter and %:z for an offset like +01:00.
    zone: str = ""  # Empty for times that had neither a zone nor an offset.

    @classmethod
    def of_texts(cls, texts: pd.Series, times: pd.Series, zone: str, day_first: bool) -> Self:
        """Return a form that writes these typed times as these texts, or else that of datetimes."""
        last_day = times.iloc[0] + pd.Timedelta(days=6)
        forms = [cls(pattern=p, zone=zone) for p in _patterns(texts.iloc[0], day_first)]
        forms.append(cls(period=f"W-{last_day.day_name()[:3].upper()}"))
        wanted = _loosely(texts)
        fitting = [form for form in forms if _loosely(form.written(times, zone)) == wanted]
        exact = (form for form in fitting if form.written(times, zone).tolist() == texts.tolist())
        return next(chain(exact, fitting), cls(zone=zone))

    def clarify(self, texts: pd.Series) -> pd.Series:
        """Return the texts with those rewritten whose meaning only this form gives.

        2023-11 may be a week, and 2024Q1 a quarter of a year that ends in any month.
        """
        if self.pattern == BARE_WEEKS:
            return texts.str.replace(_BARE_WEEK, r"\1-W\2", regex=True)
        if self.pattern == BARE_MONTHS:
            return texts.str.replace(r"^(\d{4})-(\d)$", r"\1M\2", regex=True)
        if not self.period.startswith(("Q", "Y")):
            return texts
        is_period = texts.str.fullmatch(_PERIOD_OF_A_YEAR, case=False)
        starts = texts.where(is_period).astype(pd.PeriodDtype(self.period)).dt.start_time
        return texts.mask(is_period, starts.astype("str"))

    def values(self, times: pd.Series, zone: str) -> pd.Series:
        """Return typed times, on the clock of `zone`, as a frame should hold them.

        Text that named a day comes back as datetimes. A week, a month, a quarter or a date in
        digits stays as it was written, since no datetime would join to it.
        """
        if self.period:
            return times.dt.to_period(self.period)
        if self.pattern and ("%d" not in self.pattern or self._is_number):
            return self.written(times, zone)
        return self._datetimes(times, zone)

    def written(self, times: pd.Series, zone: str) -> pd.Series:
        """Return typed times as a text file or JSON should hold them. Datetimes stay datetimes."""
        if self.period:
            return self.values(times, zone).astype("str")
        if not self.pattern:
            return self._datetimes(times, zone)
        codes, distinct = self._datetimes(times, zone).factorize()
        texts = pd.Series([self._spell(time) for time in distinct], dtype="str")
        texts = texts.take(codes).set_axis(times.index)
        return texts.astype("int64") if self._is_number else texts

    @property
    def _is_number(self) -> bool:
        return bool(re.fullmatch(r"%Y(%[mdHMS])*", self.pattern))

    def _datetimes(self, times: pd.Series, zone: str) -> pd.Series:
        return to_instants(times, zone).dt.tz_convert(self.zone) if self.zone else unmarked(times)

    def _spell(self, time: pd.Timestamp) -> str:
        offset = re.sub(r"(\d\d)$", r":\1", time.strftime("%z"))
        pattern = self.pattern.replace("%q", str(time.quarter)).replace("%:z", offset)
        return str(time.strftime(pattern.replace("%-m", str(time.month))))


def _patterns(text: str, day_first: bool) -> Iterator[str]:
    """Yield the patterns that might have written this time."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of another order.
        guessed = guess_datetime_format(text, dayfirst=day_first and not text[:4].isdecimal())
    if guessed:
        for offset in ("%:z", "%z", "Z"):
            for fraction in ("000", "%f"):
                yield guessed.replace("%z", offset).replace("%f", fraction)
    if "w" in text.lower():
        yield re.sub(r"\d\d?", "%V", re.sub(r"\d{4}", "%G", text), count=1)
    if found := re.fullmatch(r"\d{4}(\W?[Mm])\d\d?", text):
        yield from (f"%Y{found[1]}%m", f"%Y{found[1]}%-m")
    if "q" in text.lower():
        yield re.sub(r"\d", "%q", re.sub(r"\d\d", "%y", re.sub(r"\d{4}", "%Y", text)))
    yield from _OTHER_PATTERNS
    yield "%d/%m/%y" if day_first else "%m/%d/%y"


def _loosely(texts: pd.Series) -> list[str]:
    """Return texts without leading zeros, which strftime cannot leave out on every system."""
    return [re.sub(r"(?<!\d)0(?=\d)", "", str(text)) for text in texts]


def as_periods(cells: pd.Series) -> pd.Series | None:
    """Return cells with a dtype of Periods if they are Periods, also as objects or categories."""
    values = getattr(cells.dtype, "categories", cells)
    is_periods = pd.api.types.infer_dtype(values) == "period"
    return pd.Series(pd.PeriodIndex(cells), cells.index) if is_periods else None


def are_bare_weeks(texts: set[str]) -> bool:
    """Whether distinct texts such as 2023-51 are weeks: too many in a year to be anything else."""
    if not all(re.match(_BARE_WEEK, text) for text in texts):
        return False
    in_a_year = Counter(text[:4] for text in texts)
    return max(in_a_year.values(), default=0) > MOST_PERIODS_A_YEAR


def are_bare_months(texts: set[str]) -> bool:
    """Whether distinct texts such as 2023-1 are months: they have all of 1 to 12, and no other."""
    found = [re.fullmatch(r"(?:19|20)\d\d-(\d\d?)", text) for text in texts]
    return {match and match[1] for match in found} == {str(month) for month in range(1, 13)}


def has_unnamed_times(frame: pd.DataFrame) -> bool:
    """Whether the frame's index holds times and has no name, and so becomes `TIME_INDEX`."""
    holds_times = isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex)
    return holds_times and frame.index.name is None and is_free(TIME_INDEX, frame.columns)


def is_free(name: str, names: pd.Index | list[str]) -> bool:
    """Whether none of the names is this one, in any letter case."""
    return name not in (str(other).strip().lower() for other in names)
