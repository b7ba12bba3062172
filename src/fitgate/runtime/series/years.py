"""What a series that has a week did at the same time of earlier years, and on earlier holidays."""

from dataclasses import dataclass

import numpy as np

from .panel import Panel
from .public_holidays import Holidays
from .smoothing import divide, fading_mean, median

YEARS = 3  # The fewest whose median sets one odd year aside.
WEEKS_A_YEAR = 365.2425 / 7
WEEKS_BACK = 161  # Three years, and the weeks around them.
AROUND = np.array([-2, -1, 0, 1, 2])  # The weeks whose median is the usual value of the middle one.
NOTABLE = 3  # Times the noise. A smaller surprise will not come again.
MOST_GROWTH = 2  # A ratio to a value near zero would blow up.
LAST_HOLIDAYS = 8


@dataclass(frozen=True)
class EarlierYears:
    """Looks back from forecasts. Every array has an entry for each forecast.

    Features are distances from the base forecast, with NaN where history is lacking.
    """

    panel: Panel
    series: np.ndarray
    origins: np.ndarray
    targets: np.ndarray
    base: np.ndarray
    noise: np.ndarray  # The size of an ordinary surprise.

    def moves(self) -> dict[str, np.ndarray]:
        """Return what the same weekday, the same date and the weeks around them suggest."""
        week = self.panel.spec.week
        years = WEEKS_A_YEAR * np.arange(1, YEARS + 1)
        same_weekday = self.targets[:, None] - week * years.round().astype(int)
        base, notable = self.base[:, None], NOTABLE * self.noise[:, None]

        weeks = self._weeks_around(same_weekday)
        usual = median(weeks)
        growth = self._growth(usual, base)
        surprise = (weeks[..., 2] - usual) * growth
        event = np.where(np.abs(surprise) <= notable, 0, surprise)

        dated_event = self._events(self._same_dates())[1]

        weeks_ahead = -((self.origins - self.targets) // week)
        before = median(
            self._weeks_around(same_weekday - week * (weeks_ahead[:, None] + 1))[..., :4]
        )
        drift = (median(weeks[..., 1:4]) - before) * self._growth(before, base)
        return {
            "weekday last year": surprise[:, 0],
            "weekday in earlier years": median(surprise),
            "event on the weekday": median(event),
            "event on the date": median(dated_event),
            "event on the date last year": dated_event[:, 0],
            "move last year": drift[:, 0],
            "move in earlier years": fading_mean(drift),
        }

    def holiday_moves(self, holidays: Holidays) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return the notable effect of each forecast's holiday, or 0, and the features.

        The effect is that of the same holiday or, if it has not been seen, of the last holidays.
        """
        at = self.panel.first[self.series] + self.targets - holidays.first
        surprises, events = np.full((2, 2, len(at)), np.nan)
        for kind, most in enumerate((YEARS, LAST_HOLIDAYS)):
            back = holidays.earlier(most, same_name=kind == 0)[at]
            near = np.flatnonzero(~np.isnan(back[:, 0]))
            too_far = 2 * WEEKS_BACK * self.panel.spec.week
            then = self.targets[near, None] - np.nan_to_num(back[near], nan=too_far).astype(int)
            surprises[kind, near], events[kind, near] = map(median, self._events(then, near))
        effect = np.nan_to_num(np.where(np.isnan(events[0]), events[1], events[0]))
        same, last = np.where(effect == 0, surprises, 0)
        return effect, {"holiday effect": effect, "same holiday": same, "last holidays": last}

    def _same_dates(self) -> np.ndarray:
        """Return the grid columns of each forecast's date and time in the years before."""
        frequency = self.panel.spec.frequency
        days = self.panel.times(self.series, self.targets).astype("M8[D]")[:, None]
        months = days.astype("M8[M]")
        then = (months - 12 * np.arange(1, YEARS + 1)).astype("M8[D]") + (days - months)
        weekdays = frequency.weekdays if frequency.unit == "weekday" else "1111111"
        days_back = np.busday_count(then, days, weekdays)
        return np.asarray(self.targets[:, None] - days_back * frequency.per_day)

    def _events(
        self, then: np.ndarray, which: np.ndarray | slice = np.s_[:]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the surprises at earlier grid columns, and what the notable ones mean for now.

        They may be on another weekday than the forecast, so it is the value that comes again. No
        surprise on a weekday of another kind, as on a Sunday for a Tuesday, tells nothing.
        """
        week = self.panel.spec.week
        base, notable = self.base[which, None], NOTABLE * self.noise[which, None]
        to_same_weekday = (self.targets[which, None] - then + week // 2) % week - week // 2
        weeks = self._weeks_around(then, which)
        value, usual = weeks[..., 2], median(weeks[..., AROUND != 0])
        usual_now = median(self._weeks_around(then + to_same_weekday, which))
        growth = self._growth(usual_now, base)
        surprise, move = (value - usual) * growth, value * growth - base
        is_notable = np.abs(surprise) > notable
        is_alike = np.abs(usual - usual_now) * growth <= notable
        event = np.where(is_notable & (move * surprise > 0), move, 0)
        return surprise, np.where(np.isnan(surprise) | ~(is_notable | is_alike), np.nan, event)

    def _weeks_around(
        self, columns: np.ndarray, which: np.ndarray | slice = np.s_[:]
    ) -> np.ndarray:
        """Return the values in the weeks around grid columns, as far as each origin knew them."""
        week = self.panel.spec.week
        origins = self.origins[which, None, None]
        at = columns[..., None] + week * AROUND
        values = self.panel.values[self.series[which, None, None], at.clip(0, self.panel.present)]
        is_known = (at >= 0) & (at <= origins) & (at > origins - WEEKS_BACK * week)
        return np.where(is_known, values, np.nan)

    @staticmethod
    def _growth(usual: np.ndarray, base: np.ndarray) -> np.ndarray:
        """Return how many times larger the series is now than it was."""
        return np.asarray(divide(np.abs(base), np.abs(usual), 1).clip(max=MOST_GROWTH))
