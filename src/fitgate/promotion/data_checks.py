"""The gate's checks of the table: its new rows are sound, and its old rows are unchanged.

Old rows are those that the champion was trained on. No metric bears on these checks.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.evaluation.checks import Check
from fitgate.evaluation.comparison import Comparison
from fitgate.model.model import Model
from fitgate.monitoring.fault import AcceptedFault, Fault, unaccepted
from fitgate.promotion.compatibility import target_mismatch
from fitgate.promotion.last_period import early_time_outliers, last_period_faults
from fitgate.promotion.matching import MatchedTable
from fitgate.promotion.new_rows import NAME as NEW_ROWS
from fitgate.promotion.new_rows import check_new_rows, find_faults
from fitgate.promotion.old_rows import CANNOT_CHECK, check_old_rows, check_staleness
from fitgate.runtime.errors import count
from fitgate.tables.cleaning import DataReport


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

    Unless the table `must_match` the champion's, the champion is used only if it does.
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
        return DataChecks(check_new_rows(faults, "the first periods"), faults=tuple(faults))
    if not (found := check_against_champion(champion, dataset.table, dataset.report)):
        stale = must_match and check_staleness(champion, dataset.table, dataset.report)
        return _check_last_period(comparison, stale or CANNOT_CHECK)
    matches = found.old_rows and found.old_rows.status == "passed"
    return found if matches or must_match else _check_last_period(comparison)


def check_against_champion(
    champion: Model, rows: pd.DataFrame, report: DataReport
) -> DataChecks | None:
    """Check a cleaned table's new and old rows, or return None if the champion cannot read it."""
    if not (table := MatchedTable.of(champion, rows)):
        return None
    old_rows = check_staleness(champion, rows, report) or check_old_rows(table, report)
    if not len(new := table.rows[~table.is_old]):
        new_rows = Check.not_applicable(NEW_ROWS, "the champion has seen every row")
        return DataChecks(new_rows, old_rows, accepted=champion.accepted, is_old=table.is_old)
    found = unaccepted(find_faults(champion, new, report.locate), champion.accepted)
    faults = tuple(fault for fault in found if report.left_out.get(fault.column) != "in data.drop")
    new_rows = check_new_rows(
        faults, f"the {count(len(new), 'row')} that the champion has not seen"
    )
    if found and not faults:
        why = "their fault was accepted, or its column is dropped"
        new_rows = Check.not_applicable(NEW_ROWS, why)
    return DataChecks(new_rows, old_rows, faults, _ongoing(found), table.is_old)


def _check_last_period(comparison: Comparison, old_rows: Check | None = None) -> DataChecks:
    if (faults := last_period_faults(comparison)) is None:
        new_rows = Check.not_applicable(NEW_ROWS, "no rows are known to be the newest")
        return DataChecks(new_rows, old_rows)
    new_rows = check_new_rows(faults, "the last period")
    return DataChecks(new_rows, old_rows, tuple(faults), _ongoing(faults))


def _ongoing(faults: Sequence[Fault]) -> tuple[AcceptedFault, ...]:
    """Return the faults that last to the table's end, and so may continue in the next table."""
    ongoing = (fault for fault in faults if not fault.until)
    return tuple(AcceptedFault(column=f.column, kind=f.kind, factor=f.factor) for f in ongoing)
