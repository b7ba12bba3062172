"""The validator: whether new rows are sound. The gate and the monitor both call `validate`."""

from fitgate.monitoring.batch import Batch
from fitgate.monitoring.fault import Fault
from fitgate.monitoring.validation.input_columns import input_faults, unrelated_inputs
from fitgate.monitoring.validation.references import RowReference, SeriesReference
from fitgate.monitoring.validation.series import series_faults
from fitgate.monitoring.validation.target import target_faults
from fitgate.monitoring.validation.timeline import Timeline


def validate(reference: RowReference | SeriesReference, batch: Batch) -> list[Fault]:
    """Return the faults of some new rows, given what a model knows of sound ones."""
    if not len(batch.rows):
        return []
    timeline = Timeline.of(batch)
    if isinstance(reference, SeriesReference):
        return series_faults(reference, timeline)
    # A broken input spoils the predictions, which is no fault of the target.
    faults = input_faults(reference, timeline) or target_faults(reference, timeline)
    if all(fault.kind == "unrelated" for fault in faults):
        return unrelated_inputs(reference, timeline) or faults
    return faults
