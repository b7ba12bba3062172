"""Whether the target or a forecast's inputs are broken, by the gate's own check of soundness.

That check compares the newest rows with earlier ones. A forecast carries its recent history for
them. For held-out errors, made-up rows stand in, drawn from the summaries that a model holds.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fitgate.evaluation.soundness import (
    Break,
    column_break,
    holiday_excuses,
    new_zeros,
    outcome_break,
    stray_times,
    target_break,
)
from fitgate.monitoring.batch import Batch
from fitgate.monitoring.degradation import Errors, Rise
from fitgate.monitoring.findings import Fault, Slice
from fitgate.monitoring.profile import hash_series
from fitgate.monitoring.reference_metrics import MAE
from fitgate.monitoring.summaries import measure
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.text import cell_text
from fitgate.runtime.errors import quote, some
from fitgate.runtime.series.panel import ForecastSpec
from fitgate.runtime.times.inference import without_year_jumps

# A large batch is screened on an even sample and its newest rows, this many of each. Only what
# looks broken there is examined whole.
SCREENED_ROWS = 5000

Found = TypeVar("Found")


@dataclass(frozen=True)
class Timeline:
    """A batch's rows oldest first: in order of time if it tells the time, or else of the table."""

    batch: Batch

    @cached_property
    def order(self) -> np.ndarray:
        """The position in the batch of each row, oldest first."""
        return np.argsort(self._times, kind="stable")

    @cached_property
    def starts(self) -> np.ndarray:
        """Where a fault may begin: anywhere but within one time."""
        times = self._times[self.order]
        return np.flatnonzero(np.append(True, times[1:] != times[:-1]))

    def screen(self, test: Callable[[np.ndarray, np.ndarray], Found | None]) -> Found | None:
        """Return what a test finds, given the rows' positions, oldest first, and the `starts`."""
        total = len(self.order)
        if total > 2 * SCREENED_ROWS:
            newest = total - SCREENED_ROWS
            at = np.append(np.arange(0, newest, newest // SCREENED_ROWS), np.arange(newest, total))
            times = np.searchsorted(self.starts, at, "right")
            if not test(self.order[at], np.flatnonzero(np.diff(times, prepend=0))):
                return None
        return test(self.order, self.starts)

    def fault(self, column: str, found: Break) -> Fault:
        """Return a break among these rows as a fault, with the time or row at which it starts."""
        batch, first = self.batch, self.order[found.start]
        moment = batch.rows[batch.time].iloc[first] if batch.is_clock else None
        return Fault(
            column=column,
            kind=found.kind,
            factor=found.factor,
            since=f"row {batch.rows.index[first]:,}" if pd.isna(moment) else cell_text(moment),
            rows=len(self.order) - found.start,
            everywhere=found.start == 0,
            detail=found.looks,
        )

    @cached_property
    def _times(self) -> np.ndarray:
        """Each row's time as a number. One without a time counts as the oldest."""
        batch = self.batch
        if not batch.is_clock:
            return np.arange(len(batch.rows))
        return np.asarray(np.nan_to_num(measure(batch.rows[batch.time]), nan=-np.inf))


def after(earlier: int, found: Break | None) -> Break | None:
    """Return a break with its start counted from the end of `earlier` rows before the batch."""
    return found and replace(found, start=found.start - earlier)


def in_swings(values: np.ndarray, effective_size: float) -> np.ndarray:
    """Return an order for made-up values in which they swing slowly, as dependent rows do.

    The mean of a batch with this effective sample size then varies as much as the mean of a stretch
    of them. This is a Gaussian copula. The order ends halfway through a swing, at the usual level.
    """
    ranks = np.argsort(np.argsort(values, kind="stable"))
    alike = min(1, 1 / effective_size)
    noise = np.random.default_rng(0).normal(size=len(values))
    score = np.sqrt(alike) * ndtri((ranks + 0.5) / len(values)) + np.sqrt(1 - alike) * noise
    return np.roll(np.argsort(score), len(values) // 2)


def target_fault(
    timeline: Timeline, target: Column, now: Errors, then: Errors, zeros: float, swing_size: float
) -> Fault | None:
    """Test the true values against their predictions, after rows like the held-out errors `then`.

    `zeros` is the share of held-out targets that were 0, and `swing_size` the effective sample
    size of the batch's bias.
    """

    def test(rows: np.ndarray, starts: np.ndarray) -> Break | None:
        length = max(len(rows), min(len(then), SCREENED_ROWS))
        drawn = np.resize(np.random.default_rng(0).permutation(len(then)), length)
        actual, predicted = then.actual.values[drawn], then.predicted[drawn]
        actual[np.argsort(np.abs(actual))[: round(zeros * length)]] = 0
        relative = (actual - predicted) / (np.abs(actual) + np.abs(predicted) + 1e-300)
        order = in_swings(relative, swing_size)
        found = target_break(
            np.append(actual[order], now.actual.values[rows]),
            np.append(predicted[order], now.predicted[rows]),
            starts + length,
            timeline.batch.is_clock,
            target.unit,
        )
        return after(length, found)

    if not (found := timeline.screen(test)):
        return None
    if found.kind in ("outliers", "unrelated"):
        # Made-up rows are tamer than true ones, so the errors themselves must bear these out.
        errors = now[timeline.order[found.start :]]
        if not Rise(MAE, errors, then.expectation(MAE)).is_significant():
            return None
    return timeline.fault(target.name, found)


def outcome_fault(timeline: Timeline, target: str, now: Errors, then: Errors) -> Fault | None:
    """As `target_fault`, for a yes/no target."""

    def test(rows: np.ndarray, starts: np.ndarray) -> Break | None:
        length = max(len(rows), min(len(then), SCREENED_ROWS))
        drawn = np.resize(np.random.default_rng(0).permutation(len(then)), length)
        found = outcome_break(
            np.append(then.actual.values[drawn], now.actual.values[rows]),
            np.append(then.predicted[drawn], now.predicted[rows]),
            starts + length,
            timeline.batch.is_clock,
        )
        return after(length, found)

    # A batch that is sorted by its outcome does not show which rows are newest.
    is_sorted = np.count_nonzero(np.diff(now.actual.values[timeline.order])) == 1
    if is_sorted and not timeline.batch.is_clock:
        found = test(timeline.order, timeline.starts[:1])
    else:
        found = timeline.screen(test)
    return timeline.fault(target, found) if found else None


def time_fault(timeline: Timeline, earlier: np.ndarray) -> Fault | None:
    """Test whether the last few times are mistyped, after sorted times of the model's table."""
    batch = timeline.batch
    if not (batch.time and batch.is_clock):
        return None
    times = measure(batch.rows[batch.time])[timeline.order]
    times = np.append(earlier, np.fmax(times, earlier[-1]))
    found = after(len(earlier), stray_times(without_year_jumps(times)))
    return timeline.fault(batch.time, found) if found and found.start > 0 else None


def is_ordinary(spec: ForecastSpec, history: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    """Return which of a forecast's rows no public holiday excuses from the tests of soundness."""
    on_holiday = np.concatenate([spec.on_holiday(part[spec.time]) for part in (history, rows)])
    actual = np.append(history[spec.target], rows[spec.target])
    return ~holiday_excuses(on_holiday, actual)[len(history) :]


def forecast_faults(
    spec: ForecastSpec, history: pd.DataFrame, new: Batch, failed: Mapping[int, Slice]
) -> Iterator[Fault]:
    """Test the target and the other columns after their history, and each failed series alone."""
    past = history[history[spec.target].notna()].sort_values(spec.time, kind="stable")
    past, new = past[is_ordinary(spec, history, past)], new[is_ordinary(spec, history, new.rows)]
    valued = new[~np.isnan(new.actual)]
    if fault := time_fault(Timeline(valued), np.unique(measure(past[spec.time]))):
        yield fault
    yield from _renamed_keys(spec, past, Timeline(valued))
    for name in (*spec.known, *spec.past):
        # The periods to come have no value yet of a column that is known only afterwards.
        timeline = Timeline(new if name in spec.known else valued)
        if name in new.rows and (found := _after_history(past[name], timeline, name)):
            yield timeline.fault(name, found)
    timeline = Timeline(valued)
    if found := _after_history(past[spec.target], timeline, spec.target):
        yield timeline.fault(spec.target, found)
        return
    past_series, series = hash_series(past, spec.series), hash_series(valued.rows, spec.series)
    for key, part in failed.items():
        timeline = Timeline(valued[series == key])
        earlier = past[spec.target][past_series == key]
        if found := _after_history(earlier, timeline, spec.target, with_zeros=True):
            own = {"series": [part.label] if spec.series else []}
            yield timeline.fault(spec.target, found).model_copy(update=own)


def _renamed_keys(spec: ForecastSpec, past: pd.DataFrame, timeline: Timeline) -> Iterator[Fault]:
    """Find a key in which new labels have replaced most of the known ones."""
    if not len(timeline.order):
        return
    for name in spec.series:
        labels = timeline.batch.rows[name].iloc[timeline.order].astype("str").fillna("")
        known = past[name].astype("str").fillna("").drop_duplicates()
        is_new = ~labels.isin(known).to_numpy()
        start = int(timeline.starts[timeline.starts <= is_new.argmax()][-1])
        gone = known[~known.isin(labels.iloc[start:])]
        if is_new[start:].mean() > 0.5 and 2 * len(gone) > len(known):
            now, then = (some(map(quote, own), 3) for own in (labels[is_new].unique(), gone))
            looks = f"are new labels ({now}), in place of {then}"
            yield timeline.fault(name, Break(start, "labels", looks))


def _after_history(
    past: pd.Series, timeline: Timeline, name: str, with_zeros: bool = False
) -> Break | None:
    """Test a column of the batch after its history, which is repeated until it is as long."""
    values = timeline.batch.rows[name].iloc[timeline.order]
    if not (len(past) and len(values)):
        return None
    earlier = [past] * (1 + len(values) // len(past))
    both = pd.concat([*earlier, values], ignore_index=True)
    length = len(both) - len(values)
    starts = timeline.starts + length
    zeros = new_zeros(both.to_numpy(), starts) if with_zeros else None
    return after(length, column_break(both, starts) or zeros)
