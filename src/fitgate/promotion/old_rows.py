"""The check that the champion's own rows are as they were."""

from fitgate.evaluation.checks import Check
from fitgate.model.track_record import PREDICTED_ROWS, table_name
from fitgate.promotion.changed_rows import why_changed
from fitgate.promotion.lost_rows import why_older, why_thinner
from fitgate.promotion.new_rows import faults_by
from fitgate.promotion.table import Table
from fitgate.runtime.errors import count, quote
from fitgate.tables.cleaning import DataReport

NAME = "The old rows are as they were"
UPDATE = "Unless you took rows out on purpose, update the table: `git pull`, `dvc pull`."


def check_old_rows(table: Table, report: DataReport) -> Check:
    """Check that no rows have gone but the oldest, and that none has been changed."""

    def failed(detail: str, remedy: str) -> Check:
        return Check(name=NAME, status="failed", detail=detail, remedy=remedy)

    if why := why_older(table, table_name(report.digest, int(table.target.count()))):
        return failed(why, UPDATE)
    if why := why_changed(table):
        return failed(why + _cause(table, report), "Look for a change in how the table is made.")
    if why := why_thinner(table):
        return failed(why, UPDATE)
    if not (found := int(table.is_old.sum())):
        why = "none of the champion's rows can be told in the table, so all count as new"
        return Check(name=NAME, status="not applicable", detail=why)
    detail = f"the champion finds {count(found, 'row')} as it left them"
    return Check(name=NAME, status="passed", detail=detail)


def _cause(table: Table, report: DataReport) -> str:
    """Return a clause on the column that the validator blames in a sample of the old rows."""
    if table.champion.card.forecast:
        return ""
    rows = table.rows[table.is_old]
    faults = faults_by(table.champion, rows[:: 1 + len(rows) // PREDICTED_ROWS], report.locate)
    return "".join(f"; the values of {quote(f.column)} {f.detail}" for f in faults[:1])
