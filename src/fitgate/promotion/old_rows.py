"""The check that the old rows, which the champion was trained on, are present and unchanged."""

import pandas as pd

from fitgate.evaluation.checks import Check
from fitgate.model.model import Model
from fitgate.model.track_record import PREDICTED_ROWS
from fitgate.promotion.changed_rows import describe_changes
from fitgate.promotion.lost_rows import describe_losses, describe_staleness
from fitgate.promotion.matching import MatchedTable
from fitgate.promotion.new_rows import find_faults
from fitgate.runtime.errors import count, quote
from fitgate.tables.cleaning import DataReport

NAME = "The old rows are as they were"
CANNOT_CHECK = Check.not_applicable(NAME, "the champion cannot judge this table")
UPDATE_REMEDY = "Unless you took rows out on purpose, update the table: `git pull`, `dvc pull`."


def check_staleness(champion: Model, rows: pd.DataFrame, report: DataReport) -> Check | None:
    """Return a failed check if a table is older than the champion's. The champion need not load."""
    detail = describe_staleness(champion, rows, report)
    return Check.failed(NAME, detail, UPDATE_REMEDY) if detail else None


def check_old_rows(table: MatchedTable, report: DataReport) -> Check:
    """Fail a table in which old rows have changed, or others than the oldest have gone."""
    if detail := describe_changes(table):
        remedy = "Look for a change in how the table is made."
        return Check.failed(NAME, detail + _likely_cause(table, report), remedy)
    if detail := describe_losses(table):
        return Check.failed(NAME, detail, UPDATE_REMEDY)
    if matched := int(table.is_old.sum()):
        return Check.passed(NAME, f"the champion finds {count(matched, 'row')} as it left them")
    detail = "none of the champion's rows can be told in the table, so all count as new"
    return Check.not_applicable(NAME, detail)


def _likely_cause(table: MatchedTable, report: DataReport) -> str:
    """Return a clause on the first fault that the validator finds in a sample of the old rows."""
    if table.champion.card.forecast:
        return ""
    rows = table.rows[table.is_old]
    faults = find_faults(table.champion, rows[:: 1 + len(rows) // PREDICTED_ROWS], report.locate)
    # A change in one input can make any other seem unrelated to the target.
    fault = next((fault for fault in faults if fault.kind != "unrelated"), None)
    return f"; the values of {quote(fault.column)} {fault.detail}" if fault else ""
