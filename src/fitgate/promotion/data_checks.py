"""The gate's checks of the table: its new rows are sound, and its old rows are unchanged.

Old rows are those that the champion was trained on. New rows go through the monitor's
validator, so the gate and the monitor always agree. No metric bears on these checks.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fitgate.evaluation.checks import Check
from fitgate.evaluation.comparison import Comparison
from fitgate.model.model import ForecastModel, Model, RowModel
from fitgate.model.track_record import PREDICTED_ROWS
from fitgate.monitoring.batch import batch_of, with_predictions
from fitgate.monitoring.fault import AcceptedFault, Fault, clauses, unaccepted
from fitgate.monitoring.forecast_batch import batch_of_periods
from fitgate.monitoring.validation import validate
from fitgate.monitoring.validation.references import RowReference, SeriesReference
from fitgate.promotion.changed_rows import describe_changes
from fitgate.promotion.compatibility import target_mismatch
from fitgate.promotion.last_period import early_time_outliers, last_period_faults
from fitgate.promotion.lost_rows import describe_losses, describe_staleness
from fitgate.promotion.matching import MatchedTable
from fitgate.runtime.errors import count, quote
from fitgate.runtime.intervals import OUTPUTS
from fitgate.tables.cleaning import DataReport

NEW_ROWS, OLD_ROWS = "The new rows are sound", "The old rows are as they were"
CANNOT_CHECK = Check.not_applicable(OLD_ROWS, "the champion cannot judge this table")
UPDATE_REMEDY = "Unless you took rows out on purpose, update the table: `git pull`, `dvc pull`."
FAULTS_NAMED = 3


@dataclass(frozen=True)
class DataChecks:
    """What the gate found in a table."""

    new_rows: Check
    old_rows: Check | None = None
    faults: tuple[Fault, ...] = ()  # In the new rows, as `monitor` reports them.
    accepted: tuple[AcceptedFault, ...] = ()  # The faults that count as accepted if a model ships.
    is_old: np.ndarray | None = None  # For each row; None if that is not known.

    @property
    def checks(self) -> list[Check]:
        return [self.new_rows, *filter(None, [self.old_rows])]

    @property
    def has_failed(self) -> bool:
        return any(check.has_failed for check in self.checks)


def check_data(comparison: Comparison, champion: Model | None, must_match: bool) -> DataChecks:
    """Check a table against the champion or, failing that, its last period against the rest.

    Without `must_match`, a table whose old rows do not pass is checked as if it had no champion.
    """
    dataset = comparison.dataset
    if not champion:
        return _check_last_period(comparison)
    if champion.card.data == dataset.report.fingerprint:
        new_rows = Check.not_applicable(NEW_ROWS, "the table is the champion's own")
        is_old = np.ones(dataset.report.rows_kept, bool)
        return DataChecks(new_rows, accepted=champion.accepted, is_old=is_old)
    if not champion.track_record or target_mismatch(dataset, champion.card):
        return _check_last_period(comparison, CANNOT_CHECK)
    if faults := early_time_outliers(comparison, champion.track_record):
        return DataChecks(_check_new_rows(faults, "the first periods"), faults=tuple(faults))
    if not (found := check_against_champion(champion, dataset.table, dataset.report)):
        stale = must_match and _check_staleness(champion, dataset.table, dataset.report)
        return _check_last_period(comparison, stale or CANNOT_CHECK)
    matches = found.old_rows and found.old_rows.status == "passed"
    return found if matches or must_match else _check_last_period(comparison)


def check_against_champion(
    champion: Model, rows: pd.DataFrame, report: DataReport
) -> DataChecks | None:
    """Check a cleaned table's new and old rows, or return None if the champion cannot read it."""
    if not (table := MatchedTable.of(champion, rows)):
        return None
    old_rows = _check_staleness(champion, rows, report) or _check_old_rows(table, report)
    if not len(new := table.rows[~table.is_old]):
        new_rows = Check.not_applicable(NEW_ROWS, "the champion has seen every row")
        return DataChecks(new_rows, old_rows, accepted=champion.accepted, is_old=table.is_old)
    found = find_faults(champion, new, report.locate)
    in_use = [fault for fault in found if report.left_out.get(fault.column) != "in data.drop"]
    faults = tuple(unaccepted(in_use, champion.accepted))
    which_rows = f"the {count(len(new), 'row')} that the champion has not seen"
    new_rows = _check_new_rows(faults, which_rows)
    if found and not faults:
        why = "their fault was accepted, or its column is dropped"
        new_rows = Check.not_applicable(NEW_ROWS, why)
    # A fault that was accepted is handed on too, or it would stop the retrain after this one.
    return DataChecks(new_rows, old_rows, faults, _ongoing(found), table.is_old)


def _check_last_period(comparison: Comparison, old_rows: Check | None = None) -> DataChecks:
    if (faults := last_period_faults(comparison)) is None:
        new_rows = Check.not_applicable(NEW_ROWS, "no rows are known to be the newest")
        return DataChecks(new_rows, old_rows)
    new_rows = _check_new_rows(faults, "the last period")
    return DataChecks(new_rows, old_rows, tuple(faults), _ongoing(faults))


def _ongoing(faults: Sequence[Fault]) -> tuple[AcceptedFault, ...]:
    """Return the faults that last to the table's end, and so may continue in the next table."""
    ongoing = (fault for fault in faults if not fault.until)
    return tuple(AcceptedFault(column=f.column, kind=f.kind, factor=f.factor) for f in ongoing)


def _check_new_rows(faults: Sequence[Fault], which_rows: str) -> Check:
    """Fail if the validator found any fault. `which_rows` names the rows that it was given."""
    if not faults:
        return Check.passed(NEW_ROWS, f"no column is broken in {which_rows}")
    remedy = "Mend those rows, or leave them out until they are complete."
    return Check.failed(NEW_ROWS, "; ".join(clauses(faults)[:FAULTS_NAMED]), remedy)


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


def _check_staleness(champion: Model, rows: pd.DataFrame, report: DataReport) -> Check | None:
    """Return a failed check if a table is older than the champion's. The champion need not load."""
    detail = describe_staleness(champion, rows, report)
    return Check.failed(OLD_ROWS, detail, UPDATE_REMEDY) if detail else None


def _check_old_rows(table: MatchedTable, report: DataReport) -> Check:
    """Fail a table in which old rows have changed, or others than the oldest have gone."""
    if detail := describe_changes(table):
        remedy = "Look for a change in how the table is made."
        return Check.failed(OLD_ROWS, detail + _likely_cause(table, report), remedy)
    if detail := describe_losses(table):
        return Check.failed(OLD_ROWS, detail, UPDATE_REMEDY)
    if matched := int(table.is_old.sum()):
        return Check.passed(OLD_ROWS, f"the champion finds {count(matched, 'row')} as it left them")
    detail = "none of the champion's rows can be told in the table, so all count as new"
    return Check.not_applicable(OLD_ROWS, detail)


def _likely_cause(table: MatchedTable, report: DataReport) -> str:
    """Return a clause on the first fault that the validator finds in a sample of the old rows."""
    if table.champion.card.forecast:
        return ""
    rows = table.rows[table.is_old]
    faults = find_faults(table.champion, rows[:: 1 + len(rows) // PREDICTED_ROWS], report.locate)
    # A change in one input can make any other seem unrelated to the target.
    fault = next((fault for fault in faults if fault.kind != "unrelated"), None)
    return f"; the values of {quote(fault.column)} {fault.detail}" if fault else ""
