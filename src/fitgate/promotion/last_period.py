"""Validating a table without a champion: its last period against the periods before it.

This catches a load that is not complete. In a table without a time, no rows are known to be last.
"""

import numpy as np
import pandas as pd

from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.ranking import rank
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.model.track_record import TrackRecord
from fitgate.monitoring.batch import Batch
from fitgate.monitoring.calendar import first_outlying_time
from fitgate.monitoring.dependence import Dependence
from fitgate.monitoring.fault import Fault
from fitgate.monitoring.profile import Profile, reference_rows
from fitgate.monitoring.reference import Reference
from fitgate.monitoring.summaries import as_numbers
from fitgate.monitoring.thresholds import MIN_TEST_ROWS
from fitgate.monitoring.validation import validate
from fitgate.monitoring.validation.references import RowReference, SeriesReference
from fitgate.monitoring.validation.timeline import Timeline
from fitgate.monitoring.wide_panel import steps_ahead
from fitgate.runtime.series.features import STEP, history_needed
from fitgate.runtime.times.inference import without_year_jumps

LAST_PERIOD_SHARE = 0.025  # Of the rows, or all at the last time if more. It is a judgement.


def last_period_faults(comparison: Comparison) -> list[Fault] | None:
    """Return mistyped times, or the faults that last to the table's end; None if it cannot tell.

    The expected values are the held-out predictions of the best candidate by a fixed metric, so the
    result does not depend on `selection.metric`.
    """
    dataset = comparison.dataset
    if not dataset.time:
        return None
    table = dataset.table[dataset.table[dataset.schema.target.name].notna()]
    timeline = Timeline.of(_batch(comparison, table))
    if faults := timeline.outlying_times(timeline.times[:1]) or early_time_outliers(comparison):
        return faults
    best = rank(comparison.scores.candidates, comparison.plain_error)[0]
    predicted = comparison.held_out(best)
    if isinstance(dataset, SeriesDataset):
        found: list[Fault] | None = _validate_last_forecasts(comparison, dataset, predicted)
    else:
        found = _validate_last_rows(comparison, table, predicted)
    return found and [f.model_copy(update={"everywhere": False}) for f in found if not f.until]


def _validate_last_rows(
    comparison: Comparison, table: pd.DataFrame, predicted: np.ndarray
) -> list[Fault] | None:
    """Validate the last rows' targets against the held-out errors of the recent rows before."""
    dataset, actual = comparison.dataset, comparison.actuals
    times = as_numbers(table[dataset.time])
    is_last = times >= np.quantile(times, 1 - LAST_PERIOD_SHARE, method="higher")
    earlier = np.flatnonzero(reference_rows(dataset.split) & ~is_last & ~np.isnan(predicted))
    if len(earlier) < MIN_TEST_ROWS:
        return None
    earlier = earlier[np.argsort(times[earlier], kind="stable")]
    errors = (predicted - actual.values)[earlier]
    held_out = Reference.of_rows(actual[earlier], predicted[earlier], [])
    held_out = held_out.with_levels(table[dataset.time][~is_last], dataset.target[~is_last])
    expected_errors = held_out.errors(Dependence.in_time(np.abs(errors)), 1)
    profile = Profile(bias_dependence=Dependence.in_time(errors))
    reference = RowReference(dataset.schema.target.name, held_out, expected_errors, profile)
    return validate(reference, _batch(comparison, table[is_last], predicted[is_last]))


def _validate_last_forecasts(
    comparison: Comparison, dataset: SeriesDataset, predicted: np.ndarray
) -> list[Fault]:
    """Validate each series' last period, or last day of periods, against its history."""
    spec, panel, test = dataset.spec, dataset.panel, dataset.split.test
    periods = int(np.clip(spec.frequency.per_day, 1, spec.horizon))
    table = panel.table(history_needed(spec) + periods)
    history = table[steps_ahead(spec, table, table) <= -periods].dropna(subset=spec.target)
    last = test[dataset.rows[STEP].to_numpy()[test] > spec.horizon - periods]
    rows = panel.index(dataset.series[last], dataset.split.groups[last])
    rows = rows.assign(**{spec.target: comparison.actuals.values[last]})
    return validate(SeriesReference(spec, history), _batch(comparison, rows, predicted[last]))


def early_time_outliers(comparison: Comparison, record: TrackRecord | None = None) -> list[Fault]:
    """Find a few times far before all others, unless the champion's `record` has them too.

    Under `forecast.gaps: zero`, a year mistyped into the past would add years of zeros.
    """
    dataset = comparison.dataset
    if not (isinstance(dataset, SeriesDataset) and dataset.spec.gaps == "zero"):
        return []
    rows = Timeline.of(_batch(comparison, dataset.table))
    backwards = -without_year_jumps(rows.times)[::-1]
    ordinary_rows = first_outlying_time(backwards)  # Counted from the end.
    if not ordinary_rows or (record and rows.times[0] >= record.span(rows.times)[0]):
        return []
    return [rows.fault(dataset.time, "outliers", slice(0, len(rows) - ordinary_rows))]


def _batch(
    comparison: Comparison, rows: pd.DataFrame, predicted: np.ndarray | float = np.nan
) -> Batch:
    """Return the times and targets of some rows as the validator takes them."""
    dataset = comparison.dataset
    return Batch(
        rows=rows,
        logged=rows[[]],
        actual=rows[dataset.schema.target.name].to_numpy(),
        predicted=np.broadcast_to(predicted, len(rows)),
        in_training=np.zeros(len(rows), bool),
        is_logged=False,
        has_features=False,
        time=dataset.time,
        has_clock=True,
        group_size=1,
        is_forecast=isinstance(dataset, SeriesDataset),
        locate=dataset.report.locate,
    )
