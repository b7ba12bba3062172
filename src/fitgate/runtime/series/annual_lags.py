"""Lag features from earlier years and earlier holidays, for a series with a weekly season.

An *anomaly* is a value minus the median of the same weekday in the weeks around it, rescaled by
the series' growth since. An *event* is an anomaly that stands out from the noise.
"""

from dataclasses import dataclass

import numpy as np

from .panel import Panel
from .public_holidays import Holidays
from .smoothing import divide, nanmean, nanmedian

WEEKS_A_YEAR = 365.2425 / 7
YEARS = 3  # The fewest whose median is robust to one odd year.
HISTORY_WEEKS = 161  # Those years, and the weeks around them.
WEEKS_AROUND = np.array([-2, -1, 0, 1, 2])  # A median of five is robust to two odd weeks.
MIN_EVENT_SIZE = 3  # Times the noise. A smaller anomaly is not expected to come again.
MAX_GROWTH = 2  # A ratio to a value near zero would blow up.
RECENT_HOLIDAYS = 8  # Those that stand in for a holiday that the series has not yet had.


@dataclass(frozen=True)
class AnnualLags:
    """Looks back from forecasts. Each array is one column, with a row for each forecast.

    Features are in the target's unit, to be added to the base forecast, and NaN without history.
    """

    panel: Panel
    series: np.ndarray
    origins: np.ndarray
    targets: np.ndarray
    base: np.ndarray
    noise: np.ndarray  # The size of an ordinary anomaly.

    def features(self) -> dict[str, np.ndarray]:
        """Return the anomalies and events of the same weekday and date, and the seasonal change."""
        week = self.panel.spec.week
        weeks_back = (WEEKS_A_YEAR * np.arange(1, YEARS + 1)).round().astype(int)
        same_weekday = self.targets - week * weeks_back
        around = self._weeks_around(same_weekday)
        usual = nanmedian(around)
        anomalies = (around[..., WEEKS_AROUND == 0][..., 0] - usual) * self._growth(usual)
        weekday_events = np.where(np.abs(anomalies) <= MIN_EVENT_SIZE * self.noise, 0, anomalies)
        _, date_events = self._anomalies_and_events(self._same_dates())

        # How the level moved in each year, from the four weeks up to the origin to the target.
        weeks_ahead = -((self.origins - self.targets) // week)
        around_origin = self._weeks_around(same_weekday - week * (weeks_ahead + 1))
        start = nanmedian(around_origin[..., :-1])
        changes = (nanmedian(around[..., 1:-1]) - start) * self._growth(start)
        return {
            "anomaly last year": anomalies[:, 0],
            "anomaly in earlier years": nanmedian(anomalies),
            "event on the weekday": nanmedian(weekday_events),
            "event on the date": nanmedian(date_events),
            "event on the date last year": date_events[:, 0],
            "change last year": changes[:, 0],
            "change in earlier years": nanmean(changes),
        }

    def holiday_features(self, holidays: Holidays) -> dict[str, np.ndarray]:
        """Return features for the forecasts on a holiday, or on the day before or after one.

        "holiday effect" is the median event of the same holiday or, if the series has not had it,
        of the last holidays. Where that is zero, the other two give the median anomalies.
        """
        same_anomaly, same_event = self._on_holidays(holidays, YEARS, same_name=True)
        any_anomaly, any_event = self._on_holidays(holidays, RECENT_HOLIDAYS, same_name=False)
        effect = np.nan_to_num(np.where(np.isnan(same_event), any_event, same_event))
        return {
            "holiday effect": effect,
            "anomaly on the same holiday": np.where(effect == 0, same_anomaly, 0),
            "anomaly on recent holidays": np.where(effect == 0, any_anomaly, 0),
        }

    def _on_holidays(self, holidays: Holidays, count: int, *, same_name: bool) -> np.ndarray:
        """Return the median anomaly and the median event of up to `count` earlier holidays."""
        periods = (self.panel.first[self.series] + self.targets)[:, 0]
        lags = holidays.lags(count, same_name=same_name)[periods - holidays.first]
        near = ~np.isnan(lags[:, 0])  # Few forecasts are near a holiday, so skip the others.
        arrays = self.series, self.origins, self.targets, self.base, self.noise
        subset = AnnualLags(self.panel, *(array[near] for array in arrays))
        beyond_history = 2 * HISTORY_WEEKS * self.panel.spec.week
        earlier = subset.targets - np.nan_to_num(lags[near], nan=beyond_history).astype(int)
        medians = np.full((2, len(near)), np.nan)
        medians[:, near] = nanmedian(np.array(subset._anomalies_and_events(earlier)))
        return medians

    def _same_dates(self) -> np.ndarray:
        """Return the panel's columns for each forecast's date and time in the earlier years."""
        frequency = self.panel.spec.frequency
        days = self.panel.times(self.series[:, 0], self.targets[:, 0]).astype("M8[D]")[:, None]
        months = days.astype("M8[M]")
        earlier = (months - 12 * np.arange(1, YEARS + 1)).astype("M8[D]") + (days - months)
        weekdays = frequency.weekdays if frequency.unit == "weekday" else "1111111"
        days_back = np.busday_count(earlier, days, weekdays)
        return np.asarray(self.targets - days_back * frequency.per_day)

    def _anomalies_and_events(self, earlier: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the anomalies at `earlier` columns, and what each one adds to the base forecast.

        The earlier day may be another weekday, so an event repeats its value, not its anomaly.
        An ordinary day adds 0. On an unlike weekday, as a Sunday is to a Tuesday, it gives NaN.
        """
        week, threshold = self.panel.spec.week, MIN_EVENT_SIZE * self.noise
        around = self._weeks_around(earlier)
        value = around[..., WEEKS_AROUND == 0][..., 0]
        usual = nanmedian(around[..., WEEKS_AROUND != 0])
        to_target_weekday = (self.targets - earlier + week // 2) % week - week // 2
        usual_on_target_weekday = nanmedian(self._weeks_around(earlier + to_target_weekday))
        growth = self._growth(usual_on_target_weekday)

        anomalies, from_base = (value - usual) * growth, value * growth - self.base
        is_event = np.abs(anomalies) > threshold
        is_like_weekday = np.abs(usual - usual_on_target_weekday) * growth <= threshold
        events = np.where(is_event & (from_base * anomalies > 0), from_base, 0)
        is_informative = ~np.isnan(anomalies) & (is_event | is_like_weekday)
        return anomalies, np.where(is_informative, events, np.nan)

    def _weeks_around(self, columns: np.ndarray) -> np.ndarray:
        """Return the values in the weeks around some columns, as far as each origin knew them."""
        week, origins = self.panel.spec.week, self.origins[..., None]
        at = columns[..., None] + week * WEEKS_AROUND
        values = self.panel.values[self.series[..., None], at.clip(0, self.panel.present)]
        is_known = (at >= 0) & (at <= origins) & (at > origins - HISTORY_WEEKS * week)
        return np.where(is_known, values, np.nan)

    def _growth(self, earlier_level: np.ndarray) -> np.ndarray:
        """Return the ratio of the base forecast to an earlier level."""
        return np.asarray(divide(np.abs(self.base), np.abs(earlier_level), 1).clip(max=MAX_GROWTH))
