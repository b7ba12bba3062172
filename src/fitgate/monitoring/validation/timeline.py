"""New rows in the order in which they came, and the naming of a run of them in a fault."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fitgate.monitoring.batch import Batch
from fitgate.monitoring.calendar import first_outlying_time
from fitgate.monitoring.change_point import cusum_run
from fitgate.monitoring.fault import Fault, FaultKind
from fitgate.monitoring.summaries import SECONDS_A_DAY, as_numbers
from fitgate.monitoring.thresholds import GROSS_LEVEL_RATIO, MAX_EVENT_DAYS
from fitgate.runtime.cells.text import cell_text
from fitgate.runtime.privacy import MIN_ROWS, outer_range
from fitgate.runtime.times.inference import without_year_jumps


@dataclass(frozen=True)
class Timeline:
    """Some of a batch's rows, oldest first: by its clock if it has one, or else as they stand."""

    batch: Batch
    order: np.ndarray  # Each row's position in the batch.
    times: np.ndarray  # Its time as a number or, without a clock, that position.

    @classmethod
    def of(cls, batch: Batch) -> Self:
        times = np.arange(len(batch.rows), dtype=float)
        if batch.has_clock:  # A row without a time counts as the oldest.
            times = np.nan_to_num(as_numbers(batch.rows[batch.time]), nan=-np.inf)
        order = np.argsort(times, kind="stable")
        return cls(batch, order, times[order])

    def __len__(self) -> int:
        return len(self.order)

    def __getitem__(self, rows: np.ndarray | slice) -> "Timeline":
        return Timeline(self.batch, self.order[rows], self.times[rows])

    @cached_property
    def actual(self) -> np.ndarray:
        return np.asarray(self.batch.actual[self.order])

    @cached_property
    def predicted(self) -> np.ndarray:
        return np.asarray(self.batch.predicted[self.order])

    @property
    def scored(self) -> "Timeline":
        """The rows that have a true value and a prediction."""
        return self[~np.isnan(self.actual + self.predicted)]

    def column(self, name: str) -> pd.Series:
        return self.batch.rows[name].iloc[self.order]

    def changed_run(self, log_ratios: np.ndarray) -> slice:
        """Return `cusum_run` of the rows' log likelihood ratios, with equal times kept together."""
        edges = self._time_edges
        run = cusum_run(np.add.reduceat(log_ratios, edges[:-1]))
        return slice(int(edges[run.start]), int(edges[run.stop]))

    def is_passing_event(self, run: slice, factor: float) -> bool:
        """Return whether a run is like a holiday or a storm: over, short, and no gross rise."""
        is_dated = self.batch.has_clock and self.batch.rows[self.batch.time].dtype.kind == "M"
        if not is_dated or run.stop == len(self):
            return False
        days = (self.times[run.stop] - self.times[run.start]) / SECONDS_A_DAY
        is_short = days <= MAX_EVENT_DAYS and run.stop - run.start < len(self) / 2
        return bool(is_short and factor < GROSS_LEVEL_RATIO)

    def outlying_times(self, earlier: np.ndarray) -> list[Fault]:
        """Find a mistyped year among the last rows, after the sorted times `earlier`."""
        if not (self.batch.time and self.batch.has_clock and len(self) and len(earlier)):
            return []
        times = without_year_jumps(np.append(earlier, np.fmax(self.times, earlier[-1])))
        start = (first_outlying_time(times) or 0) - len(earlier)
        run = slice(start, len(self))
        return [self.fault(self.batch.time, "outliers", run)] if start > 0 else []

    def fault(self, column: str, kind: FaultKind, run: slice, **fields: Any) -> Fault:
        """Return a fault of a run of these rows, with any further `fields`."""
        rows = run.stop - run.start
        cells = round(rows * fields.get("share", 1))
        since = self._name(run.start, cells)
        until = self._name(run.stop - 1, cells) if run.stop < len(self) else None
        span = {"since": since, "until": until, "rows": rows, "everywhere": rows == len(self)}
        return Fault(column=column, kind=kind, **span, **fields)

    @cached_property
    def _time_edges(self) -> np.ndarray:
        """The position of the first row of each time, and then the number of rows."""
        return np.flatnonzero(np.r_[True, self.times[1:] != self.times[:-1], True])

    def _name(self, at: int, cells: int) -> str:
        """Name an end of a run of odd `cells` by its time, unless that would disclose one row."""
        batch, row = self.batch, self.order[at]
        if batch.has_clock and pd.notna(time := batch.rows[batch.time].iloc[row]):
            if batch.is_forecast:
                return cell_text(time)
            times = as_numbers(batch.rows[batch.time])
            low, high = outer_range(times)
            is_ordinary = cells >= MIN_ROWS and low <= times[row] <= high
            if is_ordinary or np.sum(times == times[row]) >= MIN_ROWS:
                return cell_text(time)
        return batch.locate(batch.rows.index[row])
