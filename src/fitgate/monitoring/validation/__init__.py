"""Data validation: whether new rows are broken. The gate and the monitor both call `validate`.

Most faults are found by a scan statistic, which looks for a run of rows with too many odd cells.
No test can tell a real halving from a wrong one, so a first Christmas can be reported as a fault.
"""

import numpy as np

from fitgate.monitoring.batch import Batch
from fitgate.monitoring.fault import Fault
from fitgate.monitoring.summaries import as_numbers
from fitgate.monitoring.validation.inputs import InputValidator
from fitgate.monitoring.validation.references import RowReference, SeriesReference
from fitgate.monitoring.validation.series import SeriesValidator
from fitgate.monitoring.validation.target import target_fault
from fitgate.monitoring.validation.timeline import Timeline


def validate(reference: RowReference | SeriesReference, batch: Batch) -> list[Fault]:
    """Return the faults of some new rows, given what a model knows of sound ones.

    A broken input spoils the predictions, so the target is judged only if the inputs are sound.
    """
    if not len(rows := Timeline.of(batch)):
        return []
    if isinstance(reference, SeriesReference):
        return _faults_of_series(reference, rows)
    return _faults_of_rows(reference, rows)


def _faults_of_rows(reference: RowReference, rows: Timeline) -> list[Fault]:
    batch = rows.batch
    if batch.has_clock:  # A row that newer ones have passed without its true value trains no model.
        last_scored = rows.scored.times.max(initial=-np.inf)
        rows = rows[~np.isnan(rows.actual) | (rows.times >= last_scored)]
    features = reference.features if batch.has_features else ()
    faults = [f for column in features if (f := InputValidator(reference, column, rows).fault())]
    if time := reference.profile.columns.get(batch.time or ""):
        faults += rows.outlying_times(time.numbers)
    if faults or not len(scored := rows.scored):
        return faults

    fault = target_fault(reference, scored)
    if (not fault or fault.kind == "unrelated") and reference.mae_test(scored).is_significant():
        validators = (InputValidator(reference, column, scored) for column in features)
        misaligned = [f for validator in validators if (f := validator.misaligned())]
        if len(misaligned) == 1:  # If several inputs seem to be misaligned, the target is.
            return misaligned
    return [fault] if fault else []


def _faults_of_series(reference: SeriesReference, rows: Timeline) -> list[Fault]:
    spec, observed = reference.spec, rows[~np.isnan(rows.actual)]
    if faults := observed.outlying_times(np.unique(as_numbers(reference.past[spec.time]))):
        return faults
    if inputs := reference.inputs:
        for column in (column for column in inputs.features if column.name in rows.batch.rows):
            # A past column has no value yet for the periods to come, and moves with the target.
            is_past = column.name in spec.past
            given = observed if is_past else rows
            if spec.gaps == "zero":  # A period that had no row has no inputs either.
                given = given[(given.actual != 0) | given.column(column.name).notna().to_numpy()]
            if fault := InputValidator(inputs, column, given).fault(only_certain=is_past):
                faults.append(fault)
    if faults or not len(observed):
        return faults
    return SeriesValidator(reference, observed).faults()
