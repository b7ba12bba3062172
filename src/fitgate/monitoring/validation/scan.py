"""Kulldorff's Bernoulli scan statistic: the run of rows in which marked cells are too common."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fitgate.monitoring.dependence import Dependence
from fitgate.monitoring.drift import binomial_log_ratio
from fitgate.monitoring.fault import Fault, FaultKind
from fitgate.monitoring.thresholds import MIN_FAULT_CELLS, MIN_FAULT_SHARE, VALIDATION_ALPHA
from fitgate.monitoring.validation.timeline import Timeline

MAX_UNMARKED_ODDS = 100  # One unmarked row is no stronger evidence than this against a run.


@dataclass(frozen=True)
class BaseRate:
    """The null hypothesis: the `share` of `rows` earlier rows that would have been marked."""

    share: float
    rows: int
    dependence: Dependence = Dependence()  # noqa: RUF009
    group_size: float = 1
    tests: int = 1  # How many columns get this test, for Bonferroni's correction.


@dataclass(frozen=True)
class Cluster:
    """A `run` of a timeline's rows with too many marked cells."""

    timeline: Timeline
    run: slice
    marks: np.ndarray  # For each row of the run.
    evidence: float  # Its log likelihood ratio, less the critical value.

    @classmethod
    def spanning(cls, timeline: Timeline, marks: np.ndarray) -> Self | None:
        """Return the run from the first marked row to the last, for marks that need no test."""
        if not len(at := np.flatnonzero(marks)):
            return None
        run = slice(int(at[0]), int(at[-1]) + 1)
        return cls(timeline, run, marks[run], math.inf)

    @property
    def cells(self) -> np.ndarray:
        """The marked rows' positions in the timeline."""
        return np.flatnonzero(self.marks) + int(self.run.start)

    @property
    def marked_rows(self) -> Timeline:
        return self.timeline[self.cells]

    @property
    def share(self) -> float:
        return float(self.marks.mean())

    @property
    def is_ongoing(self) -> bool:
        return bool(self.run.stop == len(self.timeline))

    @property
    def is_widespread(self) -> bool:
        """Whether the marked cells are many, or will be since most of the newest rows have one."""
        are_many = self.marks.sum() >= max(MIN_FAULT_CELLS, MIN_FAULT_SHARE * len(self.timeline))
        return bool(are_many or (self.is_ongoing and self.share > 1 / 2))

    def fault(self, column: str, kind: FaultKind, **fields: Any) -> Fault:
        return self.timeline.fault(column, kind, self.run, share=self.share, **fields)


def scan(rows: Timeline, marks: np.ndarray, base: BaseRate) -> Cluster | None:
    """Return the likeliest run with more marked rows than the base rate, if it is significant.

    Without a clock the rows may be sorted by anything, so the test is of all of them together.
    """
    if not marks.any() or base.share >= 1:
        return None

    def evidence_of(run: slice) -> float:
        return _evidence(rows, marks, run, base)

    overall = evidence_of(slice(0, len(rows)))
    if not rows.batch.has_clock and overall < 0:
        return None
    null_rate = max(base.share, 1 / (base.rows + 2))  # Laplace's estimate, if none was marked.

    def run_at(rate: float) -> slice:
        rate = min(max(rate, null_rate), 1 - (1 - null_rate) / MAX_UNMARKED_ODDS)
        if_marked, if_not = math.log(rate / null_rate), math.log((1 - rate) / (1 - null_rate))
        return rows.changed_run(np.where(marks, if_marked, if_not))

    # CUSUM needs the rate inside the run. Try a low and a high guess, then the better run's own.
    first_run = max(run_at(marks.mean()), run_at((1 + null_rate) / 2), key=evidence_of)
    run = run_at(marks[first_run].mean())
    evidence = evidence_of(run) if rows.batch.has_clock else overall
    return Cluster(rows, run, marks[run], evidence) if evidence >= 0 and marks[run].any() else None


def _evidence(rows: Timeline, marks: np.ndarray, run: slice, base: BaseRate) -> float:
    """Return the one-sided log likelihood ratio of a run's rate, less its critical value.

    That is Chernoff's bound at VALIDATION_ALPHA, with Bonferroni's correction for the columns, and
    for the runs of this length that lie no farther from the end.
    """
    length = run.stop - run.start
    # What has happened before may come in runs, as a sensor's outages do.
    dependence = base.dependence if base.share else Dependence()
    old_rows = dependence.effective_size(base.rows, base.group_size)
    new_rows = dependence.effective_size(length, rows.batch.group_size)
    rate = max(marks[run].mean(), base.share)
    log_ratio = float(binomial_log_ratio(base.share, rate, old_rows, new_rows))
    possible_runs = (len(rows) - run.start) / length
    return log_ratio - math.log(possible_runs * base.tests / VALIDATION_ALPHA)
