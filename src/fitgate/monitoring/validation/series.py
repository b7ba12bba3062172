"""Whether a forecast's target is broken: it has a significant level shift that was not forecast."""

import math

import numpy as np
import pandas as pd

from fitgate.monitoring import calendar
from fitgate.monitoring.fault import Fault
from fitgate.monitoring.level_shifts import LevelShift
from fitgate.monitoring.thresholds import (
    GROSS_LEVEL_RATIO,
    INTERMITTENT_ZERO_SHARE,
    MIN_FAULT_CELLS,
    MIN_LEVEL_RATIO,
    NOTICEABLE_LEVEL_RATIO,
    OUTLIER_LEVEL_RATIO,
    reaches_ratio,
)
from fitgate.monitoring.validation.references import SeriesReference
from fitgate.monitoring.validation.timeline import Timeline
from fitgate.monitoring.wide_panel import WidePanel


class SeriesValidator:
    """The tests of the target in a forecast's new `rows`, which all have a true value."""

    def __init__(self, reference: SeriesReference, rows: Timeline) -> None:
        self.spec, self.rows = reference.spec, rows
        self.panel = WidePanel.of(reference.spec, reference.past, rows.batch.rows)
        self.series = self.panel.new_series[rows.order]

    def faults(self) -> list[Fault]:
        """Return one fault of all the series if they have shifted together, and else each one's."""
        every = np.arange(len(self.panel.values))
        shifts = self.panel.logs.significant_shifts()
        shifts = [shift for shift in shifts if self._is_telling(shift.series, shift.run)]
        others = np.setdiff1d(every, [shift.series for shift in shifts])
        # A few broken series move the average too, so the others must show a shift by themselves.
        is_common = len(others) < len(every) / 2 or self._common_fault(others)
        if is_common and (fault := self._common_fault(every)):
            return [fault]
        faults, rows_of = [], pd.Series(self.series).groupby(self.series).indices
        for shift in sorted(shifts, key=lambda shift: -abs(shift.size)):
            rows = self.rows[rows_of[shift.series]]
            if fault := self._as_fault(shift, self.panel.values[[shift.series]], rows):
                first_row = rows.batch.rows.iloc[rows.order[:1]]
                names = self.spec.series_names(first_row) if self.spec.series else []
                faults.append(fault.model_copy(update={"series": names, "everywhere": False}))
        return faults

    def _common_fault(self, series: np.ndarray) -> Fault | None:
        """Find a fault in the average of some series."""
        shifts = self.panel.logs.chained_mean(series).significant_shifts()
        if not shifts or (len(series) == 1 and not self._is_telling(series[0], shifts[0].run)):
            return None
        rows = self.rows[np.isin(self.series, series)]
        return self._as_fault(shifts[0], self.panel.values[series], rows)

    def _is_telling(self, series: int, run: slice) -> bool:
        """Return whether a shift in this one series can show a fault.

        A ratio says little of an intermittent series, which often reaches or crosses 0. That must
        stay well above its largest value, or go far beyond it.
        """
        values = self.panel.values[series]
        past, during = values[self.panel.periods <= 0], values[run]
        past, during = past[~np.isnan(past)], during[~np.isnan(during)]
        reaching_zero = min((past <= 0).sum(), (past >= 0).sum())
        if reaching_zero <= INTERMITTENT_ZERO_SHARE * len(past):
            return True
        ratio = MIN_LEVEL_RATIO if len(during) >= MIN_FAULT_CELLS else OUTLIER_LEVEL_RATIO
        return bool(np.abs(during).mean() > ratio * np.abs(past).max())

    def _as_fault(self, shift: LevelShift, values: np.ndarray, rows: Timeline) -> Fault | None:
        """Return a shift in some series' `values` as a fault of their `rows`, unless it looks real.

        It does if it was forecast, is small, is a passing event, or came a year before too.
        """
        periods = self.panel.periods[self.panel.new_columns[rows.order]]
        first, last = self.panel.periods[shift.run][[0, -1]]
        if not len(inside := np.flatnonzero((first <= periods) & (periods <= last))):
            return None
        # Only forecasts from before the shift can tell: later ones start from it, and follow it.
        origins = (periods[inside] - 1) // self.spec.horizon
        forecast_before = rows[inside[origins == (first - 1) // self.spec.horizon]].scored
        if (factor := _unforecast_factor(shift, forecast_before)) is None:
            return None
        run = slice(int(inside[0]), int(inside[-1]) + 1)
        is_spike = run.stop < len(rows) and len(inside) < MIN_FAULT_CELLS
        if not reaches_ratio(factor, GROSS_LEVEL_RATIO if is_spike else MIN_LEVEL_RATIO):
            return None
        if rows.is_passing_event(run, factor) or (factor >= 0 and self._is_yearly(shift, values)):
            return None
        if factor == 0 or not rows.actual[inside].any():
            return rows.fault(self.spec.target, "zeros", run, value=0)
        return rows.fault(self.spec.target, "unit", run, factor=factor)

    def _is_yearly(self, shift: LevelShift, values: np.ndarray) -> bool:
        """Return whether some series' `values` had much the same shift a year before."""
        if (times := self.panel.seconds) is None:
            return False
        levels = pd.DataFrame(values, columns=times).mean().dropna()
        change, last_year = calendar.yearly_changes(levels, *times[shift.run][[0, -1]])
        return any(calendar.explains(earlier, change, shift.size) for earlier in last_year)


def _unforecast_factor(shift: LevelShift, rows: Timeline) -> float | None:
    """Return a shift's factor, or None if the forecasts of these rows foresaw it.

    The ratio of true values to forecasts estimates it best, if that is large enough for a fault.
    """
    if not (forecast := rows.predicted.sum()):
        return math.exp(shift.size)
    ratio = float(rows.actual.sum() / forecast)
    was_foreseen_rise = shift.size > 0 and ratio <= NOTICEABLE_LEVEL_RATIO
    was_foreseen_fall = shift.size <= 0 and ratio >= 1 / NOTICEABLE_LEVEL_RATIO
    if was_foreseen_rise or was_foreseen_fall:
        return None
    return ratio if reaches_ratio(ratio, MIN_LEVEL_RATIO) else math.exp(shift.size)
