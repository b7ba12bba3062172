"""New rows in order, and the test that some kind of cell has become too common among them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fitgate.monitoring import drift
from fitgate.monitoring.batch import Batch
from fitgate.monitoring.calendar import first_stray
from fitgate.monitoring.change_point import likeliest_run
from fitgate.monitoring.dependence import Dependence
from fitgate.monitoring.fault import Fault, FaultKind
from fitgate.monitoring.limits import EVENT_DAYS, GROSS_FACTOR, LEVEL, MIN_CELLS, MIN_SHARE
from fitgate.monitoring.summaries import SECONDS_A_DAY, measure
from fitgate.runtime.cells.text import cell_text
from fitgate.runtime.privacy import MIN_ROWS, outer_range
from fitgate.runtime.times.inference import without_year_jumps


@dataclass(frozen=True)
class Usual:
    """How common a kind of cell was: its `share` of `rows` rows, in groups of `group_size`.

    `tests` is the number of columns that are tested alike.
    """

    share: float
    rows: int
    dependence: Dependence = Dependence()  # noqa: RUF009
    group_size: float = 1
    tests: int = 1


@dataclass(frozen=True)
class Excess:
    """A `run` of a timeline's rows, which of them are marked, and the `evidence` beyond chance.

    It `is_seasonal` if the slow swings of the column could have brought it about, and `is_sudden`
    if it is gross or comes from one row to the next, as no season does.
    """

    run: slice
    marks: np.ndarray
    evidence: float
    is_seasonal: bool = False
    is_sudden: bool = False

    @classmethod
    def of(cls, marks: np.ndarray) -> Self | None:
        """Return the run from the first marked row to the last, for marks that need no test."""
        if not len(at := np.flatnonzero(marks)):
            return None
        run = slice(int(at[0]), int(at[-1]) + 1)
        return cls(run, marks[run], math.inf)

    @property
    def cells(self) -> np.ndarray:
        """The marked rows' positions in the timeline."""
        return np.flatnonzero(self.marks) + int(self.run.start)

    @property
    def share(self) -> float:
        return float(self.marks.mean())


@dataclass(frozen=True)
class Timeline:
    """Some of a batch's rows, oldest first: by time if it tells the time, or else as they stand.

    Attributes
    ----------
    order, times
        Each row's position in the batch, and its time as a number.
    """

    batch: Batch
    order: np.ndarray
    times: np.ndarray

    @classmethod
    def of(cls, batch: Batch) -> Self:
        times = np.arange(len(batch.rows), dtype=float)
        if batch.is_clock:  # A row without a time counts as the oldest.
            times = np.nan_to_num(measure(batch.rows[batch.time]), nan=-np.inf)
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
    def judged(self) -> "Timeline":
        """The rows that have a true value and a prediction."""
        return self[~np.isnan(self.actual + self.predicted)]

    def column(self, name: str) -> pd.Series:
        return self.batch.rows[name].iloc[self.order]

    def locate(self, evidence: np.ndarray) -> slice:
        """Return the likeliest run of changed rows. The rows of one time stay together."""
        edges = self._edges
        run = likeliest_run(np.add.reduceat(evidence, edges[:-1]))
        return slice(int(edges[run.start]), int(edges[run.stop]))

    def excess(self, marks: np.ndarray, usual: Usual) -> Excess | None:
        """Return the run in which marked rows are commoner than usual beyond chance, if any.

        This is Kulldorff's scan statistic for a Bernoulli model.
        Without times, the rows may be sorted by anything, so all of them together must show it.
        """
        if not marks.any() or usual.share >= 1:
            return None
        whole = self._evidence(marks, slice(0, len(self)), usual)
        if not self.batch.is_clock and whole < 0:
            return None
        floor = max(usual.share, 1 / (usual.rows + 2))

        def run_at(share: float) -> slice:
            share = min(max(share, floor), 1 - (1 - floor) / 100)
            marked, other = math.log(share / floor), math.log((1 - share) / (1 - floor))
            return self.locate(np.where(marks, marked, other))

        # Each guess at the share gives a run, and the best run's own share gives a better one.
        runs = [run_at(share) for share in (marks.mean(), (1 + floor) / 2)]
        run = max(runs, key=lambda run: self._evidence(marks, run, usual))
        run = run_at(marks[run].mean())
        evidence = self._evidence(marks, run, usual) if self.batch.is_clock else whole
        is_found = evidence >= 0 and marks[run].any()
        return Excess(run, marks[run], evidence) if is_found else None

    def is_material(self, found: Excess) -> bool:
        """Whether the marked cells are many, or go on to the last row and so will be."""
        is_many = found.marks.sum() >= max(MIN_CELLS, MIN_SHARE * len(self))
        return bool(is_many or (found.run.stop == len(self) and found.share > 0.5))

    def is_event(self, run: slice, factor: float) -> bool:
        """Whether a run is like a holiday or a storm: short, past, and no gross rise."""
        is_dated = self.batch.is_clock and self.batch.rows[self.batch.time].dtype.kind == "M"
        if not is_dated or run.stop == len(self):
            return False
        is_short = self.times[run.stop] - self.times[run.start] <= EVENT_DAYS * SECONDS_A_DAY
        return bool(is_short and 2 * (run.stop - run.start) < len(self) and factor < GROSS_FACTOR)

    def stray_times(self, earlier: np.ndarray) -> list[Fault]:
        """Find a mistyped year among the last rows, after the sorted times `earlier`."""
        if not (self.batch.time and self.batch.is_clock and len(self) and len(earlier)):
            return []
        times = without_year_jumps(np.append(earlier, np.fmax(self.times, earlier[-1])))
        start = (first_stray(times) or 0) - len(earlier)
        run = slice(start, len(self))
        return [self.fault(self.batch.time, "outliers", run)] if start > 0 else []

    def fault(self, column: str, kind: FaultKind, run: slice, **found: Any) -> Fault:
        """Return a fault of a run of these rows. `found` has its further fields."""
        cells = round((run.stop - run.start) * found.get("share", 1))
        return Fault(
            column=column,
            kind=kind,
            since=self._name(run.start, cells),
            until=self._name(run.stop - 1, cells) if run.stop < len(self) else None,
            rows=run.stop - run.start,
            everywhere=run.stop - run.start == len(self),
            **found,
        )

    @cached_property
    def _edges(self) -> np.ndarray:
        return np.flatnonzero(np.r_[True, self.times[1:] != self.times[:-1], True])

    def _evidence(self, marks: np.ndarray, run: slice, usual: Usual) -> float:
        """Return the log likelihood ratio of a run's share, less what chance gives at LEVEL."""
        rows, share = run.stop - run.start, marks[run].mean()
        sizes = float(usual.rows), float(rows)
        if usual.share:  # What has happened before may come in runs, as a sensor's outages do.
            effective_size = usual.dependence.effective_size
            sizes = (
                effective_size(usual.rows, usual.group_size),
                effective_size(rows, self.batch.group_size),
            )
        shares = np.array(usual.share), np.array(max(share, usual.share))
        # Bonferroni's correction, for the runs of this length that lie no farther from the end.
        runs = (len(self) - run.start) / rows
        return float(drift.log_likelihood_ratio(*shares, *sizes)) - math.log(
            runs * usual.tests / LEVEL
        )

    def _name(self, at: int, cells: int) -> str:
        """Name an end of a run of odd `cells` by its time or, if that shows a row, by its place."""
        batch, row = self.batch, self.order[at]
        if batch.is_clock and pd.notna(moment := batch.rows[batch.time].iloc[row]):
            if batch.is_series:
                return cell_text(moment)
            times = measure(batch.rows[batch.time])
            low, high = outer_range(times)
            is_ordinary = cells >= MIN_ROWS and low <= times[row] <= high
            if is_ordinary or np.sum(times == times[row]) >= MIN_ROWS:
                return cell_text(moment)
        return batch.locate(batch.rows.index[row])
