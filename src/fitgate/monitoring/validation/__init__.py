"""The validator: whether new rows are sound. The gate and the monitor both call `validate`."""

import numpy as np

from fitgate.monitoring.batch import Batch
from fitgate.monitoring.fault import Fault
from fitgate.monitoring.summaries import measure
from fitgate.monitoring.validation.input_columns import Input
from fitgate.monitoring.validation.references import RowReference, SeriesReference
from fitgate.monitoring.validation.series import Series
from fitgate.monitoring.validation.target import Target
from fitgate.monitoring.validation.timeline import Timeline


def validate(reference: RowReference | SeriesReference, batch: Batch) -> list[Fault]:
    """Return the faults of some new rows, given what a model knows of sound ones.

    A broken input spoils the predictions, so the target is judged only if the inputs are sound.
    """
    if not len(rows := Timeline.of(batch)):
        return []
    if isinstance(reference, SeriesReference):
        return _of_series(reference, rows)
    if batch.is_clock:  # A row that newer ones have passed without its true value trains no model.
        rows = rows[~np.isnan(rows.actual) | (rows.times >= rows.judged.times.max(initial=-np.inf))]
    features = reference.features if batch.has_features else ()
    faults = [fault for column in features if (fault := Input(reference, column, rows).fault())]
    if clock := reference.profile.columns.get(batch.time or ""):
        faults += rows.stray_times(clock.numbers)
    if faults or not len(judged := rows.judged):
        return faults
    fault = Target(reference, judged).fault()
    if (not fault or fault.kind == "unrelated") and reference.rise(judged).is_significant():
        found = [f for column in features if (f := Input(reference, column, judged).unrelated())]
        fault = found[0] if len(found) == 1 else fault  # Several mean that the target is.
    return [fault] if fault else []


def _of_series(reference: SeriesReference, rows: Timeline) -> list[Fault]:
    spec, valued = reference.spec, rows[~np.isnan(rows.actual)]
    if faults := valued.stray_times(np.unique(measure(reference.past[spec.time]))):
        return faults
    inputs = reference.inputs
    for column in inputs.features if inputs else ():
        if inputs and column.name in rows.batch.rows:
            # A past column has no value yet for the periods to come, and moves with the target.
            own = valued if (is_past := column.name in spec.past) else rows
            if spec.gaps == "zero":  # A period that had no row has no inputs either.
                own = own[(own.actual != 0) | own.column(column.name).notna().to_numpy()]
            faults += filter(None, [Input(inputs, column, own).fault(only_certain=is_past)])
    return faults or (Series(reference, valued).faults() if len(valued) else [])
