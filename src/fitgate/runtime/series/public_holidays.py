"""Which periods are public holidays, from the package `holidays`."""

from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Self

import numpy as np
import pandas as pd

from ..errors import FitgateError, quote, suggest
from ..times.frequency import Frequency

MAX_DISTANCE = 4  # In days. It covers a long weekend, and a holiday further off counts as this far.


@cache
def holidays_in(code: str, year: int) -> dict[np.datetime64, str]:
    """Return the holidays' names by day, for a country such as US or a region such as DE-BY."""
    import holidays

    country, _, region = code.partition("-")
    countries = holidays.list_supported_countries()
    if country not in countries:
        raise FitgateError(
            f"there are no holidays for {quote(country)}. Give a country's ISO code, such as US, "
            "or add a region, as in DE-BY."
        )
    regions = {name.upper(): name for name in countries[country]}
    if region and region not in regions:
        raise FitgateError(f"{country} has no region {quote(region)}. {suggest(region, regions)}")
    # Left open, the language of the names would follow the machine's locale.
    language = holidays.country_holidays(country).default_language
    found = holidays.country_holidays(country, regions.get(region), language=language)
    # A coming day of a lunar calendar would be "Eid (estimated)", and so match no earlier Eid.
    found.estimated_label = "%s"
    found.get(date(year, 1, 1))  # Asking for a day fills in its year.
    return {np.datetime64(day): name for day, name in found.items()}


@dataclass(frozen=True)
class Holidays:
    """The holidays of a range of periods. Each result has an entry for each period."""

    first: int  # The number of the first period.
    days: np.ndarray  # The day on which each period begins.
    names: pd.Series  # Of every holiday in and around the periods, by day.

    @classmethod
    def of(cls, code: str, frequency: Frequency, first: int, last: int) -> Self:
        days = frequency.positions(np.arange(first, last + 1)).astype("M8[D]")
        years = range(days[0].item().year - 1, days[-1].item().year + 2)
        names = {day: name for year in years for day, name in holidays_in(code, year).items()}
        return cls(first, days, pd.Series(names, dtype=object).sort_index())

    @property
    def dates(self) -> np.ndarray:
        return np.array(list(self.names.index), "M8[D]")

    def is_holiday(self, periods: np.ndarray) -> np.ndarray:
        """Return whether each of these periods begins on a holiday."""
        return np.asarray(np.isin(self.days, self.dates)[periods - self.first])

    def count_before(self, side: str = "left") -> np.ndarray:
        """Return how many holidays came before each period's day, or with "right" up to it."""
        return np.asarray(pd.Index(self.dates).searchsorted(self.days, side))

    def distances(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the days since the last holiday, and until the next. Both are 0 on a holiday."""
        dates = np.hstack([self.days[0] - MAX_DISTANCE, self.dates, self.days[-1] + MAX_DISTANCE])
        since = self.days - dates[self.count_before("right")]
        until = dates[self.count_before() + 1] - self.days
        return since.astype(int).clip(max=MAX_DISTANCE), until.astype(int).clip(max=MAX_DISTANCE)

    def lags(self, count: int, *, same_name: bool) -> np.ndarray:
        """Return, for each period on or next to a holiday, the lags to `count` earlier such ones.

        Those are at the same time of day and on the same side of their holiday. A lag counts
        periods, and is NaN where there is none.
        """
        since, until = self.distances()
        offset = np.select([since == 0, since == 1, until == 1], [0, 1, -1], MAX_DISTANCE)
        table = pd.DataFrame({"offset": offset, "period": np.arange(len(offset))})
        table["time of day"] = table.groupby(self.days).cumcount()
        table["name"] = self.names.reindex(self.days - offset).to_numpy() if same_name else ""
        near = table[offset != MAX_DISTANCE]
        matching = near.groupby(["offset", "time of day", "name"])["period"]
        lags = np.full((len(table), count), np.nan)
        for back in range(count):
            lags[near.index, back] = matching.diff(back + 1)
        return lags
