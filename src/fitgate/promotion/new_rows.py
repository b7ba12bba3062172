"""The check that the new rows are sound, by the monitor's validator."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fitgate.evaluation.checks import Check
from fitgate.model.model import ForecastModel, Model, RowModel
from fitgate.monitoring.batch import batch_of
from fitgate.monitoring.fault import Fault, clauses
from fitgate.monitoring.forecast_batch import batch_of_periods
from fitgate.monitoring.monitor import with_predictions
from fitgate.monitoring.validation import validate
from fitgate.monitoring.validation.references import RowReference, SeriesReference
from fitgate.runtime.intervals import OUTPUTS

NAME = "The new rows are sound"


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
