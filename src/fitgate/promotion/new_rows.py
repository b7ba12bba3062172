"""The check that the new rows are sound, by the monitor's validator."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fitgate.evaluation.checks import Check
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.margins import rank
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.model.model import ForecastModel, Model, RowModel
from fitgate.monitoring.batch import Batch, batch_of
from fitgate.monitoring.calendar import first_stray
from fitgate.monitoring.dependence import Dependence
from fitgate.monitoring.fault import Fault, clauses
from fitgate.monitoring.forecast_batch import batch_of_periods
from fitgate.monitoring.grid import steps_ahead
from fitgate.monitoring.monitor import with_predictions
from fitgate.monitoring.profile import Profile, recent_rows
from fitgate.monitoring.reference import Reference
from fitgate.monitoring.summaries import measure
from fitgate.monitoring.validation import validate
from fitgate.monitoring.validation.references import RowReference, SeriesReference
from fitgate.monitoring.validation.timeline import Timeline
from fitgate.runtime.intervals import OUTPUTS
from fitgate.runtime.series.rows import STEP, history_needed
from fitgate.runtime.times.inference import without_year_jumps

NAME = "The new rows are sound"
LAST_SHARE = 0.025  # Of a table's rows: its last period, unless its last time has more.
MIN_EARLIER_ROWS = 20  # Fewer held-out rows do not show what is usual.


def check_new_rows(faults: Sequence[Fault] | None, rows: str) -> Check:
    """Return the check of some `rows`, given their faults. With None, `rows` says why not."""
    if faults is None:
        return Check(name=NAME, status="not applicable", detail=rows)
    if not faults:
        return Check(name=NAME, status="passed", detail=f"no column is broken in {rows}")
    remedy = "Mend those rows, or leave them out until they are complete."
    return Check(name=NAME, status="failed", detail="; ".join(clauses(faults)[:3]), remedy=remedy)


def faults_by(champion: Model, rows: pd.DataFrame, locate: Callable[[int], str]) -> list[Fault]:
    """Validate some rows that the champion has typed, as `monitor` does."""
    if isinstance(champion, ForecastModel):
        batch = batch_of_periods(champion, rows)
        new = batch[~batch.learnt]
        return validate(SeriesReference.of(champion, new), new)
    assert isinstance(champion, RowModel)
    batch = batch_of(champion, rows, pd.DataFrame(np.nan, rows.index, list(OUTPUTS)))
    batch = replace(with_predictions(champion, batch)[0], locate=locate)
    return validate(RowReference.of(champion), batch)


def faults_of_last_period(comparison: Comparison) -> list[Fault] | None:
    """Validate a table's last period by the rest, as no champion can; None if it has no time.

    The candidate with the least plain error predicts it, so no change of metric alters the answer.
    """
    dataset = comparison.dataset
    if not dataset.time:
        return None
    table = dataset.table[dataset.table[dataset.schema.target.name].notna()]
    if faults := _mistyped_times(comparison, _batch(comparison, table, np.nan)):
        return faults
    predicted = comparison.held_out(rank(comparison.scores.candidates, comparison.plain_error)[0])
    if isinstance(dataset, SeriesDataset):
        return _of_series(comparison, dataset, predicted)
    times, actual = measure(table[dataset.time]), comparison.actuals
    is_last = times >= np.quantile(times, 1 - LAST_SHARE, method="higher")
    earlier = np.flatnonzero(recent_rows(dataset.split) & ~is_last & ~np.isnan(predicted))
    if len(earlier := earlier[np.argsort(times[earlier], kind="stable")]) < MIN_EARLIER_ROWS:
        return None
    errors = (predicted - actual.values)[earlier]
    held_out = Reference.of_rows(actual[earlier], predicted[earlier], [])
    held_out = held_out.with_levels(table[dataset.time][~is_last], dataset.target[~is_last])
    sizes, bias = map(Dependence.in_time, (np.abs(errors), errors))
    profile = Profile(bias_dependence=bias)
    reference = RowReference(
        dataset.schema.target.name, held_out, held_out.errors(sizes, 1), profile
    )
    faults = validate(reference, _batch(comparison, table[is_last], predicted[is_last]))
    return [fault.model_copy(update={"everywhere": False}) for fault in faults if not fault.until]


def _of_series(
    comparison: Comparison, dataset: SeriesDataset, predicted: np.ndarray
) -> list[Fault]:
    """Validate each series' last period, or day of them, beside its forecast in the test."""
    spec, panel, test = dataset.spec, dataset.panel, dataset.split.test
    periods = int(np.clip(spec.frequency.per_day, 1, spec.horizon))
    table = panel.table(history_needed(spec) + periods)
    history = table[steps_ahead(spec, table, table) <= -periods].dropna(subset=spec.target)
    last = test[dataset.rows[STEP].to_numpy()[test] > spec.horizon - periods]
    rows = panel.index(dataset.series[last], dataset.split.groups[last])
    rows = rows.assign(**{spec.target: comparison.actuals.values[last]})
    faults = validate(SeriesReference(spec, history), _batch(comparison, rows, predicted[last]))
    return [fault.model_copy(update={"everywhere": False}) for fault in faults if not fault.until]


def _mistyped_times(comparison: Comparison, batch: Batch) -> list[Fault]:
    """Find a few times far after all the others or, where no row means zero, far before them."""
    dataset, timeline = comparison.dataset, Timeline.of(batch)
    times = without_year_jumps(timeline.times)
    assert dataset.time
    if start := first_stray(times):
        return [timeline.fault(dataset.time, "outliers", slice(start, len(times)))]
    is_filled = isinstance(dataset, SeriesDataset) and dataset.spec.gaps == "zero"
    if is_filled and (later := first_stray(-times[::-1])):
        return [timeline.fault(dataset.time, "outliers", slice(0, len(times) - later))]
    return []


def _batch(comparison: Comparison, rows: pd.DataFrame, predicted: np.ndarray | float) -> Batch:
    dataset = comparison.dataset
    return Batch(
        rows=rows,
        logged=rows[[]],
        actual=rows[dataset.schema.target.name].to_numpy(),
        predicted=np.broadcast_to(predicted, len(rows)),
        learnt=np.zeros(len(rows), bool),
        is_logged=False,
        has_features=False,
        time=dataset.time,
        is_clock=True,
        group_size=1,
    )
