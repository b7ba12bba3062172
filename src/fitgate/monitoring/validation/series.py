"""Whether a forecast's target is broken. It takes two witnesses: the history and the model.

A series is broken if it takes a step that has no precedent, and that was not forecast.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fitgate.monitoring.calendar import explains, steps_at
from fitgate.monitoring.fault import Fault
from fitgate.monitoring.grid import Grid
from fitgate.monitoring.limits import (
    CLEAR_FACTOR,
    GROSS_FACTOR,
    MIN_CELLS,
    MIN_FACTOR,
    MIN_SHARE,
    is_beyond,
)
from fitgate.monitoring.steps import Step
from fitgate.monitoring.validation.references import SeriesReference
from fitgate.monitoring.validation.timeline import Timeline


@dataclass(frozen=True)
class Series:
    """The target of a forecast's new `rows`, which all have a true value."""

    reference: SeriesReference
    rows: Timeline

    def faults(self) -> list[Fault]:
        """Return one fault of all the series if they have stepped together, and else each one's."""
        spec, every = self.reference.spec, np.arange(len(self._grid.values))
        steps = [step for step in self._grid.levels.unprecedented() if self._tells_alone(step)]
        others = np.setdiff1d(every, [step.series for step in steps])
        # A few broken series move the average too, so the others must show the step by themselves.
        is_shared = 2 * len(others) < len(every) or self._together(others)
        if is_shared and (fault := self._together(every)):
            return [fault]
        faults, by_series = [], pd.Series(self._series).groupby(self._series).indices
        for step in sorted(steps, key=lambda step: -abs(step.size)):
            rows = self.rows[by_series[step.series]]
            if fault := self._fault(step, self._grid.values[[step.series]], rows):
                name = (
                    spec.series_names(rows.batch.rows.iloc[rows.order[:1]]) if spec.series else []
                )
                faults.append(fault.model_copy(update={"series": name, "everywhere": False}))
        return faults

    def _together(self, series: np.ndarray) -> Fault | None:
        rows = self.rows[np.isin(self._series, series)]
        steps = self._grid.levels.pooled(series).unprecedented()
        if not steps or (
            len(series) == 1 and not self._tells_alone(replace(steps[0], series=series[0]))
        ):
            return None
        return self._fault(steps[0], self._grid.values[series], rows)

    def _tells_alone(self, step: Step) -> bool:
        """Whether one series can show a fault. A ratio says little of one that often reaches 0."""
        signed = self._grid.values[step.series]
        values, before = np.abs(signed), signed[self._grid.periods <= 0]
        past = np.abs(before)
        is_intermittent = (
            min((before <= 0).sum(), (before >= 0).sum()) > MIN_SHARE * (past >= 0).sum()
        )
        during = values[step.run][~np.isnan(values[step.run])]
        # Such a series must stay well above its largest value, or go far beyond it.
        limit = np.nanmax(past) * (MIN_FACTOR if len(during) >= MIN_CELLS else GROSS_FACTOR**2)
        return bool(not is_intermittent or during.mean() > limit)

    def _fault(self, step: Step, values: np.ndarray, rows: Timeline) -> Fault | None:
        """Return a step of some series' `values` as a fault of their `rows`, unless it is real."""
        spec, periods = self.reference.spec, self._grid.periods[self._grid.new_columns[rows.order]]
        first, last = self._grid.periods[step.run][[0, -1]]
        if not len(inside := np.flatnonzero((first <= periods) & (periods <= last))):
            return None
        factor, run = math.exp(step.size), slice(int(inside[0]), int(inside[-1]) + 1)
        # Later forecasts start from the broken values, and follow them.
        is_unseen = (periods[inside] - 1) // spec.horizon == (first - 1) // spec.horizon
        unseen = rows[inside[is_unseen]].judged
        if forecast := unseen.predicted.sum():
            missed = unseen.actual.sum() / forecast
            if not (missed > CLEAR_FACTOR if step.size > 0 else missed < 1 / CLEAR_FACTOR):
                return None
            factor = missed if is_beyond(missed, MIN_FACTOR) else factor
        is_blip = run.stop < len(rows) and len(inside) < MIN_CELLS
        if not is_beyond(factor, GROSS_FACTOR if is_blip else MIN_FACTOR):
            return None
        if rows.is_event(run, factor) or (factor >= 0 and self._is_yearly(values, step)):
            return None
        if not (factor and rows.actual[inside].any()):
            return rows.fault(spec.target, "zeros", run, value=0)
        return rows.fault(spec.target, "unit", run, factor=factor)

    def _is_yearly(self, values: np.ndarray, step: Step) -> bool:
        """Whether some series took much the same step a year before."""
        if (times := self._grid.seconds) is None:
            return False
        levels = pd.DataFrame(values, columns=times).mean().dropna()
        now, last_year = steps_at(levels, times[step.run.start], times[step.run.stop - 1])
        return any(explains(earlier, now, step.size) for earlier in last_year)

    @cached_property
    def _grid(self) -> Grid:
        return Grid.of(self.reference.spec, self.reference.past, self.rows.batch.rows)

    @cached_property
    def _series(self) -> np.ndarray:
        return np.asarray(self._grid.new_series[self.rows.order])
