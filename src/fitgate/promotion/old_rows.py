"""The check that the champion's own rows are as they were."""

import pandas as pd

from fitgate.evaluation.checks import Check
from fitgate.model.model import Model
from fitgate.model.track_record import PREDICTED_ROWS
from fitgate.promotion.changed_rows import why_changed
from fitgate.promotion.lost_rows import why_older, why_thinner
from fitgate.promotion.new_rows import faults_by
from fitgate.promotion.table import Table
from fitgate.runtime.errors import count, quote
from fitgate.tables.cleaning import DataReport

NAME = "The old rows are as they were"
UPDATE = "Unless you took rows out on purpose, update the table: `git pull`, `dvc pull`."


def check_age(champion: Model, rows: pd.DataFrame, report: DataReport) -> Check | None:
    """Return a failed check if a table is older than the champion's. That needs no prediction."""
    return _failed(why, UPDATE) if (why := why_older(champion, rows, report)) else None


def check_old_rows(table: Table, report: DataReport) -> Check:
    """Check that no rows have gone but the oldest, and that none has been changed."""
    if why := why_changed(table):
        return _failed(why + _cause(table, report), "Look for a change in how the table is made.")
    if why := why_thinner(table):
        return _failed(why, UPDATE)
    if not (found := int(table.is_old.sum())):
        why = "none of the champion's rows can be told in the table, so all count as new"
        return Check(name=NAME, status="not applicable", detail=why)
    detail = f"the champion finds {count(found, 'row')} as it left them"
    return Check(name=NAME, status="passed", detail=detail)


def _failed(detail: str, remedy: str) -> Check:
    return Check(name=NAME, status="failed", detail=detail, remedy=remedy)


def _cause(table: Table, report: DataReport) -> str:
    """Return a clause on the column that the validator blames in a sample of the old rows."""
    if table.champion.card.forecast:
        return ""
    rows = table.rows[table.is_old]
    faults = faults_by(table.champion, rows[:: 1 + len(rows) // PREDICTED_ROWS], report.locate)
    # Any change to one input puts the others out of step with what is left to explain.
    faults = [fault for fault in faults if fault.kind != "unrelated"]
    return "".join(f"; the values of {quote(f.column)} {f.detail}" for f in faults[:1])
