"""The gate's checks of today's table. No setting of `selection` but `champion` bears on them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.evaluation.checks import Check
from fitgate.evaluation.comparison import Comparison
from fitgate.model.model import Model
from fitgate.monitoring.fault import Accepted, Fault
from fitgate.promotion import old_rows
from fitgate.promotion.compatibility import mismatch
from fitgate.promotion.last_period import early_times, faults_of_last_period
from fitgate.promotion.new_rows import check_new_rows, faults_by
from fitgate.promotion.old_rows import check_age, check_old_rows
from fitgate.promotion.table import Table
from fitgate.runtime.errors import count
from fitgate.tables.cleaning import DataReport

CANNOT_TELL = Check(
    name=old_rows.NAME, status="not applicable", detail="the champion cannot judge this table"
)


@dataclass(frozen=True)
class Validation:
    """What the gate found in a table.

    Attributes
    ----------
    faults
        Those of the new rows, as `monitor` reports them.
    accepted
        What will stand as accepted if a model of this table ships.
    is_old
        For each row of the table, whether the champion learnt from it; None if that is not known.
    """

    checks: list[Check]
    faults: tuple[Fault, ...] = ()
    accepted: tuple[Accepted, ...] = ()
    is_old: np.ndarray | None = None

    @property
    def failed(self) -> bool:
        return any(check.status == "failed" for check in self.checks)


def validate_table(comparison: Comparison, champion: Model | None, binds: bool) -> Validation:
    """Validate today's table by the champion or, where that cannot judge it, by itself.

    Unless the champion `binds`, it judges only a table that carries on its own.
    """
    dataset = comparison.dataset
    if not champion:
        return _without_champion(comparison)
    if champion.card.data == dataset.report.fingerprint:
        check = check_new_rows(None, "the table is the champion's own")
        return Validation([check], (), champion.accepted, np.ones(dataset.report.rows_kept, bool))
    if not (record := champion.track_record) or mismatch(dataset, champion.card):
        return _without_champion(comparison, CANNOT_TELL)
    if faults := early_times(comparison, record):
        return Validation([check_new_rows(faults, "")], tuple(faults))
    if not (found := ask_champion(champion, dataset.table, dataset.report)):
        older = binds and check_age(champion, dataset.table, dataset.report)
        return _without_champion(comparison, older or CANNOT_TELL)
    return found if binds or found.checks[-1].status == "passed" else _without_champion(comparison)


def ask_champion(champion: Model, rows: pd.DataFrame, report: DataReport) -> Validation | None:
    """Check that a cleaned table's new rows are sound, and the champion's own as they were.

    Returns None if the champion does not load, has no summaries, or cannot read the table.
    """
    if not (table := Table.of(champion, rows)):
        return None
    old = check_age(champion, rows, report) or check_old_rows(table, report)
    if not len(new := table.rows[~table.is_old]):
        check = check_new_rows(None, "the champion has seen every row")
        return Validation([check, old], (), champion.accepted, table.is_old)
    found = faults_by(champion, new, report.locate)
    faults = tuple(
        fault
        for fault in found
        if report.left_out.get(fault.column) != "in data.drop"
        and not any(known.covers(fault) for known in champion.accepted)
    )
    check = check_new_rows(faults, f"the {count(len(new), 'row')} that the champion has not seen")
    if found and not faults:
        check = check_new_rows(None, "their fault was accepted, or its column is dropped")
    return Validation([check, old], faults, _accepted(found), table.is_old)


def _without_champion(comparison: Comparison, *others: Check) -> Validation:
    faults = faults_of_last_period(comparison)
    rows = "the last period" if faults is not None else "no rows are known to be the newest"
    return Validation(
        [check_new_rows(faults, rows), *others], tuple(faults or ()), _accepted(faults or [])
    )


def _accepted(faults: list[Fault]) -> tuple[Accepted, ...]:
    """Return the faults that go on to the last row, and so may go on in the next."""
    return tuple(
        Accepted(column=f.column, kind=f.kind, factor=f.factor) for f in faults if not f.until
    )
