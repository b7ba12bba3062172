"""Validating a table that has no champion: its last period, by the periods before it."""

import numpy as np
import pandas as pd

from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.margins import rank
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.model.track_record import TrackRecord
from fitgate.monitoring.batch import Batch
from fitgate.monitoring.calendar import first_stray
from fitgate.monitoring.degradation import LEAST_ROWS
from fitgate.monitoring.dependence import Dependence
from fitgate.monitoring.fault import Fault
from fitgate.monitoring.grid import steps_ahead
from fitgate.monitoring.profile import Profile, recent_rows
from fitgate.monitoring.reference import Reference
from fitgate.monitoring.summaries import measure
from fitgate.monitoring.validation import validate
from fitgate.monitoring.validation.references import RowReference, SeriesReference
from fitgate.monitoring.validation.timeline import Timeline
from fitgate.runtime.series.rows import STEP, history_needed
from fitgate.runtime.times.inference import without_year_jumps

LAST_SHARE = 0.025  # Of a table's rows: its last period, unless its last time has more.


def faults_of_last_period(comparison: Comparison) -> list[Fault] | None:
    """Validate a table's last period by the rest, as no champion can; None if it has no time.

    The candidate with the least plain error predicts it, so no change of metric alters the answer.
    """
    dataset = comparison.dataset
    if not dataset.time:
        return None
    table = dataset.table[dataset.table[dataset.schema.target.name].notna()]
    timeline = Timeline.of(_batch(comparison, table, np.nan))
    if faults := timeline.stray_times(timeline.times[:1]) or early_times(comparison):
        return faults
    predicted = comparison.held_out(rank(comparison.scores.candidates, comparison.plain_error)[0])
    if isinstance(dataset, SeriesDataset):
        return _of_series(comparison, dataset, predicted)
    times, actual = measure(table[dataset.time]), comparison.actuals
    is_last = times >= np.quantile(times, 1 - LAST_SHARE, method="higher")
    earlier = np.flatnonzero(recent_rows(dataset.split) & ~is_last & ~np.isnan(predicted))
    if len(earlier := earlier[np.argsort(times[earlier], kind="stable")]) < LEAST_ROWS:
        return None
    errors = (predicted - actual.values)[earlier]
    held_out = Reference.of_rows(actual[earlier], predicted[earlier], [])
    held_out = held_out.with_levels(table[dataset.time][~is_last], dataset.target[~is_last])
    promised = held_out.errors(Dependence.in_time(np.abs(errors)), 1)
    profile = Profile(bias_dependence=Dependence.in_time(errors))
    reference = RowReference(dataset.schema.target.name, held_out, promised, profile)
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


def early_times(comparison: Comparison, known: TrackRecord | None = None) -> list[Fault]:
    """Find a few times far before all others, and not `known`, if gaps become zeros."""
    dataset = comparison.dataset
    if not (isinstance(dataset, SeriesDataset) and dataset.spec.gaps == "zero"):
        return []
    rows = Timeline.of(_batch(comparison, dataset.table, np.nan))
    later = first_stray(-without_year_jumps(rows.times)[::-1])
    if not later or (known and rows.times[0] >= known.span(rows.times)[0]):
        return []
    return [rows.fault(dataset.time, "outliers", slice(0, len(rows) - later))]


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
        is_series=isinstance(dataset, SeriesDataset),
        locate=dataset.report.locate,
    )
