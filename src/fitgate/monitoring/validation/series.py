"""Whether a forecast's new rows are broken. It takes two witnesses: the history and the model.

A value is broken if its series takes a step that has no precedent, and that was not forecast.
"""

import math
from dataclasses import dataclass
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
    ORDINARY_ERROR,
)
from fitgate.monitoring.steps import Levels, Step
from fitgate.monitoring.summaries import measure
from fitgate.monitoring.validation.references import SeriesReference
from fitgate.monitoring.validation.timeline import Timeline, Usual, rounded_factor
from fitgate.runtime.privacy import common_labels


def series_faults(reference: SeriesReference, timeline: Timeline) -> list[Fault]:
    """Return the faults of the times, or else of the keys and inputs, or else of the target."""
    spec, history = reference.spec, reference.history
    valued = timeline[~np.isnan(timeline.actual)]
    past = history[history[spec.target].notna()]
    if faults := valued.stray_times(np.unique(measure(past[spec.time]))):
        return faults
    series = Series(reference, timeline)
    found = [_new_labels(past, valued, name) for name in spec.series]
    for name in (name for name in (*spec.known, *spec.past) if name in timeline.batch.rows):
        # The periods to come have no value yet of a column that is known only afterwards.
        found.append(series.input_fault(name, past, timeline if name in spec.known else valued))
    return [fault for fault in found if fault] or series.target_faults()


def _new_labels(past: pd.DataFrame, rows: Timeline, name: str) -> Fault | None:
    """Find a column in which new labels have replaced most of the known ones."""
    labels, known = rows.column(name).astype("str"), past[name].astype("str").drop_duplicates()
    is_new = (~labels.isin(known) & labels.notna()).to_numpy()
    found = rows.excess(is_new, Usual(0, len(past)))
    if not (found and found.share > 0.5):
        return None
    gone = list(known[~known.isin(labels.iloc[found.run])].dropna())
    if 2 * len(gone) <= len(known):
        return None
    new = list(common_labels(labels[is_new]).index[:10])
    return rows.fault(name, "labels", found.run, share=found.share, labels=new, replaced=gone[:10])


@dataclass(frozen=True)
class Series:
    """The detectors that follow each series from its history into the new rows."""

    reference: SeriesReference
    rows: Timeline

    def target_faults(self) -> list[Fault]:
        """Return one fault of all the series if they have stepped together, and else each one's."""
        name = self.reference.spec.target
        levels = self._levels(name)
        steps = [step for step in levels.unprecedented() if self._tells_alone(step)]
        own = [(s, f) for s in steps if (f := self._fault(name, s, [s.series]))]
        every = np.arange(len(levels.values))
        others = np.setdiff1d(every, [step.series for step, _ in own])
        # A few broken series move the average too, so the others must show the step by themselves.
        for witnesses in [every] if 2 * len(others) < len(every) else [others, every]:
            steps = levels.pooled(witnesses).unprecedented()
            if not (steps and (together := self._fault(name, steps[0], witnesses))):
                return self._named(own)
        return [together] if together else []

    def input_fault(self, name: str, past: pd.DataFrame, rows: Timeline) -> Fault | None:
        """Find an input that has gone blank, or has changed in all the series together."""
        usual = Usual(past[name].isna().mean(), past[self.reference.spec.time].nunique())
        blanks = rows.excess(rows.column(name).isna().to_numpy(), usual)
        fault = None
        if blanks and rows.is_material(blanks):
            fault = rows.fault(name, "blanks", blanks.run, share=blanks.share)
        elif past[name].dtype.kind != "f":
            fault = _new_labels(past, rows, name)
        elif past[name].nunique() > 2:  # A flag is meant to jump.
            levels = self._levels(name)
            for step in levels.pooled().unprecedented():
                fault = self._fault(name, step, np.arange(len(levels.values)))
        if not (fault and len(judged := self.rows.judged) and self.reference.mae):
            return fault
        mae = np.abs(judged.actual - judged.predicted).mean()
        is_impossible = fault.kind == "unit" and abs(math.log10(abs(fault.factor or 1))) >= 1
        return fault if is_impossible or mae > ORDINARY_ERROR * self.reference.mae else None

    def _tells_alone(self, step: Step) -> bool:
        """Whether one series can show a fault. One that is often 0 comes and goes in bursts."""
        values = np.abs(self._grid.values(self.reference.spec.target)[step.series])
        past = values[self._grid.periods <= 0]
        is_intermittent = (past == 0).sum() > MIN_SHARE * (past >= 0).sum()
        return bool(
            not is_intermittent or np.nanmax(values[step.run]) > GROSS_FACTOR**2 * np.nanmax(past)
        )

    @cached_property
    def _grid(self) -> Grid:
        return Grid.of(self.reference.spec, self.reference.history, self.rows.batch.rows)

    def _levels(self, name: str) -> Levels:
        return self._grid.levels(name)

    def _fault(self, name: str, step: Step, series: np.ndarray | list[int]) -> Fault | None:
        """Return a step of some series as a fault, unless it is small, forecast or yearly."""
        grid, spec = self._grid, self.reference.spec
        values = grid.values(name)[series]
        cells = values[:, step.run]
        factor, is_zero = math.exp(step.size), not np.nansum(np.abs(cells))
        if name == spec.target and (missed := self._missed_by(step, series)) is not None:
            if missed ** np.sign(step.size) < CLEAR_FACTOR if missed > 0 else step.size > 0:
                return None
            is_small = 1 / MIN_FACTOR < factor < MIN_FACTOR
            factor = missed if is_small or not 1 / MIN_FACTOR < missed < MIN_FACTOR else factor
        if 1 / MIN_FACTOR < factor < MIN_FACTOR or self._is_yearly(values, step):
            return None
        rows = self.rows[np.isin(grid.new_series[self.rows.order], series)]
        rows = rows[rows.column(name).notna().to_numpy()]
        inside = np.flatnonzero(np.isin(grid.new_columns[rows.order], np.r_[step.run]))
        if not len(inside):
            return None
        run = slice(int(inside[0]), int(inside[-1]) + 1)
        has_passed = run.stop < len(rows) and len(inside) < MIN_CELLS
        is_gross = not 1 / GROSS_FACTOR < factor < GROSS_FACTOR
        if rows.is_event(run, factor) or (has_passed and not is_gross):
            return None
        if is_zero or not factor:
            return rows.fault(name, "zeros", run, value=0)
        return rows.fault(name, "unit", run, factor=rounded_factor(factor))

    def _missed_by(self, step: Step, series: np.ndarray | list[int]) -> float | None:
        """Return the true values over their forecasts, up to the first that could see the step."""
        grid, batch, horizon = self._grid, self.rows.batch, self.reference.spec.horizon
        origins = (grid.periods - 1) // horizon
        columns = np.r_[step.run][origins[step.run] == origins[step.run.start]]
        rows = np.isin(grid.new_series, series) & np.isin(grid.new_columns, columns)
        rows &= ~np.isnan(batch.actual + batch.predicted)
        forecast = batch.predicted[rows].sum()
        return float(batch.actual[rows].sum() / forecast) if forecast else None

    def _is_yearly(self, values: np.ndarray, step: Step) -> bool:
        """Whether these series took much the same step a year before."""
        times = self._grid.seconds
        if times is None:
            return False
        levels = pd.DataFrame(values, columns=times).mean().dropna()
        now, last_year = steps_at(levels, times[step.run.start], times[step.run.stop - 1])
        return any(explains(earlier, now, step.size) for earlier in last_year)

    def _named(self, found: list[tuple[Step, Fault]]) -> list[Fault]:
        """Return the faults of single series with their names, the largest step first."""
        spec, rows = self.reference.spec, self.rows.batch.rows
        faults = []
        for step, fault in sorted(found, key=lambda pair: -abs(pair[0].size)):
            first = rows.iloc[[(self._grid.new_series == step.series).argmax()]]
            own = {"series": spec.series_names(first), "everywhere": False} if spec.series else {}
            faults.append(fault.model_copy(update=own))
        return faults
