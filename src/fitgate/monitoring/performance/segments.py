"""The errors of each segment, which is a bin of one column, against its own held-out MAE."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fitgate.evaluation.metric import Metric
from fitgate.monitoring.change_point import exponential_log_ratio
from fitgate.monitoring.degradation import ErrorRecord, Errors, RatioTest
from fitgate.monitoring.findings import Slice
from fitgate.monitoring.performance.promise import Promise
from fitgate.monitoring.profile import Profile
from fitgate.monitoring.summaries import BELOW, BEYOND, BLANK, FIRST_REGULAR, ColumnSummary
from fitgate.monitoring.thresholds import (
    DEGRADATION_ALPHA,
    HARD_LIMIT_RATIO,
    MIN_ADDED_ERROR,
    MIN_TEST_ROWS,
)
from fitgate.runtime.errors import quote
from fitgate.runtime.privacy import MIN_ROWS

SHOWN_COLUMNS = 3  # Unless `evaluate.segments` names them.
MAX_SEARCHED_ROWS = 50_000  # Enough to find a segment that adds MIN_ADDED_ERROR, in any column.


def by_segment(
    errors: Errors, rows: pd.DataFrame, promise: Promise, profile: Profile, moved: list[str]
) -> dict[str, list[Slice]]:
    """Score the segments of a few columns, with Bonferroni's correction for all that are tested.

    Unless `evaluate.segments` names the columns, all are searched for a segment that has failed.
    """
    names = [name for name in profile.segments or _ranked_columns(profile, moved) if name in rows]
    columns = [profile.columns[name] for name in names]
    test_count = sum(column.bin_count + len(column.rarer_labels) for column in columns)
    held_out, mae = promise.errors.unweighted(), promise.metrics["mae"]
    alpha = DEGRADATION_ALPHA / max(test_count, 1)
    tests = SegmentTests(errors, rows, held_out, held_out.record(mae), alpha, mae)
    if not profile.segments:
        sample = np.arange(0, len(errors), 1 + len(errors) // MAX_SEARCHED_ROWS)
        search = replace(tests, errors=errors[sample], rows=rows.iloc[sample])
        columns = sorted(columns, key=search.evidence_of_failure, reverse=True)[:SHOWN_COLUMNS]
    return {column.name: tests.slices(column) for column in columns}


def added_error(test: RatioTest, rows: int, mae: float) -> float:
    """Return the share that a failed part adds to the errors of `rows` rows with this promised MAE.

    A small series fails as a large one does, so it counts for no less than its share of the rows.
    """
    weight = max(1, test.expected.size / mae) if mae else 1
    return (test.ratio - 1) * weight * len(test.errors) / rows


@dataclass(frozen=True)
class SegmentTests:
    """The new `errors` of some `rows`, to test at the level `alpha` in each bin of a column."""

    errors: Errors
    rows: pd.DataFrame
    held_out: Errors  # Unweighted, as each bin's held-out MAE is.
    overall: ErrorRecord  # Of those.
    alpha: float
    mae: Metric  # In the target's unit.

    def evidence_of_failure(self, column: ColumnSummary) -> float:
        """Return the log likelihood ratio of a column's failed segments.

        It is largest for the column that isolates a failure in one bin.
        """
        failed = (test for _, rows, test in self._segments(column) if self._has_failed(rows, test))
        return sum(len(t.errors) * float(exponential_log_ratio(t.ratio, t.ratio)) for t in failed)

    def slices(self, column: ColumnSummary) -> list[Slice]:
        """Return a column's segments. A rarer label is among them only if it is worse."""
        segments, row_count = list(self._segments(column)), len(self.errors)
        failed = {label: test for label, rows, test in segments if self._has_failed(rows, test)}
        added = sum(added_error(test, row_count, self.overall.size) for test in failed.values())
        failures_matter = added >= MIN_ADDED_ERROR and row_count >= MIN_TEST_ROWS
        rarer, slices = set(map(quote, column.rarer_labels)), []
        for label, _, test in segments:
            if (is_worse := self._is_worse(test)) or label not in rarer:
                promised = test.expected.size if test.expected.rows else None
                matters = bool(failures_matter and label in failed)
                slices.append(Slice.of(label, test, promised, is_worse, matters=matters))
        return slices

    def _is_worse(self, test: RatioTest) -> bool:
        return test.expected.rows > 0 and test.is_significant(self.alpha)

    def _has_failed(self, rows: np.ndarray, test: RatioTest) -> bool:
        """Return whether a segment is worse, and past the hard limit with and without weights."""
        if test.ratio < HARD_LIMIT_RATIO or not self._is_worse(test):
            return False
        return replace(test, errors=self.errors[rows]).ratio >= HARD_LIMIT_RATIO

    def _segments(self, column: ColumnSummary) -> Iterator[tuple[str, np.ndarray, RatioTest]]:
        """Yield the name, rows and test of each bin and each rarer label that has MIN_ROWS rows."""
        values = self.rows[column.name]
        bins = column.bins(values)
        for at in [BELOW, *range(FIRST_REGULAR, column.bin_count), BEYOND, BLANK]:
            if len(rows := np.flatnonzero(bins == at)) >= MIN_ROWS:
                test = self._test(rows, column.errors[at], column.shares[at])
                yield column.bin_name(at), rows, test
        by_label = values.groupby(values, observed=True).indices if column.rarer_labels else {}
        for label, rows in by_label.items():
            if len(rows) >= MIN_ROWS and label in column.rarer_labels:
                yield quote(label), rows, self._test(rows, *column.rarer_labels[label])

    def _test(self, rows: np.ndarray, held_out_mae: float | None, share: float) -> RatioTest:
        """Return the test of a segment that had this `share` of the training rows."""
        held_out, errors = self.held_out, self.errors.unweighted()[rows]
        if held_out_mae is not None:
            count = max(1, round(share * len(held_out)))
            effective_size = held_out.dependence.effective_size(count, held_out.group_size)
            expected = replace(self.overall, size=held_out_mae, rows=effective_size)
        elif share:  # Too few of its rows were held out to promise anything.
            expected = replace(self.overall, rows=0)
        else:  # Rows of a sort that training never had get the promise for all rows.
            expected = self.overall
        # A segment's held-out MAE may have been small by luck, as where it had no rare outcome.
        floor = held_out.actual.target_kind.min_expected_mae(errors.predicted)
        return RatioTest(self.mae, errors, replace(expected, size=max(expected.size, floor)))


def _ranked_columns(profile: Profile, moved: Sequence[str]) -> list[str]:
    """Return the inputs that moved, then the others by how much their bins' held-out MAE varies."""
    usable = {n: c for n, c in profile.columns.items() if c.kind != "text" and not c.is_clock}
    by_variance = sorted(usable, key=lambda name: -_variance_of_mae(usable[name]))
    return [name for name in dict.fromkeys([*moved, *by_variance]) if name in usable]


def _variance_of_mae(column: ColumnSummary) -> float:
    errors, shares = np.array(column.errors, float), np.array(column.shares)
    known = ~np.isnan(errors) & (shares > 0)
    return float(np.cov(errors[known], aweights=shares[known], ddof=0)) if known.any() else 0
