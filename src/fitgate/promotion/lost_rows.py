"""Detecting a stale table, and lost rows. A rolling window may drop the oldest rows."""

import numpy as np
import pandas as pd

from fitgate.model.model import Model, RowModel
from fitgate.model.track_record import table_name
from fitgate.monitoring.summaries import BEYOND, as_numbers
from fitgate.monitoring.thresholds import MIN_FAULT_SHARE
from fitgate.promotion.matching import MAX_LOST_SHARE, MatchedTable
from fitgate.runtime.cells.text import cell_text
from fitgate.runtime.errors import count, quote
from fitgate.runtime.privacy import inner_range
from fitgate.tables.cleaning import DataReport

# These are judgements.
MIN_SIZE_RATIO = 2 / 3  # A table's rows over the champion's. A rolling window keeps it near 1.
MIN_BIN_RATIO = 1 / 4  # The same for one bin of a column. A filter leaves next to none.
MIN_BIN_ROWS = 20  # A smaller bin can empty by chance.


def describe_staleness(champion: Model, rows: pd.DataFrame, report: DataReport) -> str | None:
    """Say if a table ends before the champion's, is an earlier model's, or is far shorter."""
    record, rows = champion.track_record, rows[rows[report.target].notna()]
    assert record
    if record.time in rows and rows[record.time].dtype.kind in "fM":
        times, is_date = as_numbers(rows[record.time]), rows[record.time].dtype.kind == "M"
        # For privacy, `record.last` is top-coded: `record.later` rows came after it.
        if times.max() < record.last or np.sum(times > record.last) < record.later:
            last = times.max() if champion.card.forecast else inner_range(times)[1]
            at = "at about" if record.later or last < times.max() else "at"
            ends = (pd.Timestamp(end, unit="s") if is_date else end for end in (last, record.last))
            ours, theirs = map(cell_text, ends)
            return f"the table ends {at} {ours}, and the champion's {at} {theirs}"
    name = table_name(report.digest, len(rows))
    if name != record.table and name in champion.lineage.tables:
        return "the table is that of an earlier model, which the champion has replaced"
    return _too_few(len(rows), record.rows, MIN_SIZE_RATIO)


def describe_losses(table: MatchedTable) -> str | None:
    """Say which old rows have gone, if many have and they are not the oldest."""
    record, champion = table.record, table.champion
    if record.period_rows:
        return _lost_by_period(table)
    if table.has_most_old_rows or _is_rolling_window(table):
        return None
    shares_rows = table.is_old.any() or (
        isinstance(champion, RowModel) and champion.shares_rows(table.rows)
    )
    if not shares_rows:  # A fresh sample has lost nothing.
        return None
    too_few = _too_few(int(table.target.count()), record.rows, 1 - MAX_LOST_SHARE)
    return too_few or _emptied_bin(table)


def _too_few(now: int, then: int, min_ratio: float) -> str | None:
    if now < min_ratio * then:
        return f"the table has {count(now, 'row')}, and the champion's had {then:,}"
    return None


def _lost_by_period(table: MatchedTable) -> str | None:
    """Compare each period's count of rows with the stored one, after the table's first period."""
    record = table.record
    periods = table.slices[(table.slices >= 0) & table.target.notna()]
    counts = np.bincount(periods, minlength=len(record.period_rows))
    first = periods.min(initial=len(counts))  # A rolling window may start within it.
    lost = int((record.period_rows - counts)[first + 1 :].clip(min=0).sum())
    if lost > MAX_LOST_SHARE * record.rows:
        return f"{lost:,} of the champion's rows have gone, and not the oldest"
    return None


def _is_rolling_window(table: MatchedTable) -> bool:
    """Whether the champion's oldest rows have gone, and its newest are still there."""
    record = table.record
    if record.time:
        return bool(as_numbers(table.rows[record.time]).min() > record.first)
    last_block = len((record.blocks or [record.digest])[0].hashes.split()) - 1
    return last_block in table.slices and 0 not in table.slices


def _emptied_bin(table: MatchedTable) -> str | None:
    """Name a bin of a column's histogram that has lost most of its rows, as to a filter."""
    profile = table.champion.profile
    min_rows = max(MIN_FAULT_SHARE * profile.rows, MIN_BIN_ROWS)
    for name, summary in profile.columns.items():
        if name not in table.rows or summary.is_clock or table.rows[name].isna().all():
            continue
        then = np.array(summary.shares) * profile.rows
        then[BEYOND] = 0  # That share is an estimate for future rows, and no count.
        now = np.bincount(summary.bins(table.rows[name]), minlength=summary.bin_count)
        is_emptied = (then >= min_rows) & (now < MIN_BIN_RATIO * then)
        if is_emptied.any():
            where = summary.bin_name(int(is_emptied.argmax()))
            return f"most of the champion's rows in which {quote(name)} is {where} have gone"
    return None
