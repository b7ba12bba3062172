"""The check of the new rows. It calls the monitor's validator, so the two always agree."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fitgate.evaluation.checks import Check
from fitgate.model.model import ForecastModel, Model, RowModel
from fitgate.monitoring.batch import batch_of, with_predictions
from fitgate.monitoring.fault import Fault, clauses
from fitgate.monitoring.forecast_batch import batch_of_periods
from fitgate.monitoring.validation import validate
from fitgate.monitoring.validation.references import RowReference, SeriesReference
from fitgate.runtime.intervals import OUTPUTS

NAME = "The new rows are sound"
FAULTS_NAMED = 3


def check_new_rows(faults: Sequence[Fault], which_rows: str) -> Check:
    """Fail if the validator found any fault. `which_rows` names the rows that it was given."""
    if not faults:
        return Check.passed(NAME, f"no column is broken in {which_rows}")
    remedy = "Mend those rows, or leave them out until they are complete."
    return Check.failed(NAME, "; ".join(clauses(faults)[:FAULTS_NAMED]), remedy)


def find_faults(champion: Model, rows: pd.DataFrame, locate: Callable[[int], str]) -> list[Fault]:
    """Validate typed rows against the champion's reference. `locate` names a row by its index."""
    if isinstance(champion, ForecastModel):
        batch = batch_of_periods(champion, rows)
        new = batch.unseen
        return validate(SeriesReference.of(champion, new), new)
    assert isinstance(champion, RowModel)
    nothing_logged = pd.DataFrame(np.nan, rows.index, list(OUTPUTS))
    batch = batch_of(champion, rows, nothing_logged)
    batch = replace(with_predictions(champion, batch)[0], locate=locate)
    return validate(RowReference.of(champion), batch)
