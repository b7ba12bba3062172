"""Whether today's table has lost rows of the champion's, other than the oldest."""

import numpy as np
import pandas as pd

from fitgate.model.model import Model
from fitgate.model.track_record import table_name
from fitgate.monitoring.limits import MIN_SHARE
from fitgate.monitoring.summaries import BEYOND, measure
from fitgate.promotion.table import Table
from fitgate.runtime.cells.text import cell_text
from fitgate.runtime.errors import count, quote
from fitgate.runtime.privacy import inner_range
from fitgate.tables.cleaning import DataReport

MAX_LOST = 0.1  # Of the champion's rows. Fewer are taken out as corrections.
MIN_LEFT = 2 / 3  # Of their number. A window that rolls on keeps about all of it.
MIN_IN_BIN = 20  # Fewer rows can leave a bin by chance.


def why_older(champion: Model, rows: pd.DataFrame, report: DataReport) -> str | None:
    """Say how a cleaned table is older than the champion's, or far shorter, if it is."""
    record, rows = champion.track_record, rows[rows[report.target].notna()]
    assert record
    name = table_name(report.digest, len(rows))
    if record.time in rows and rows[record.time].dtype.kind in "fM":
        times, is_date = measure(rows[record.time]), rows[record.time].dtype.kind == "M"
        if times.max() < record.last or np.sum(times > record.last) < record.later:
            last = times.max() if champion.card.forecast else inner_range(times)[1]
            at = "at about" if record.later or last < times.max() else "at"
            ends = (pd.Timestamp(end, unit="s") if is_date else end for end in (last, record.last))
            ours, theirs = map(cell_text, ends)
            return f"the table ends {at} {ours}, and the champion's {at} {theirs}"
    if name != record.table and name in champion.lineage.tables:
        return "the table is that of an earlier model, which the champion has replaced"
    return _fewer(len(rows), record.rows, MIN_LEFT)


def why_thinner(table: Table) -> str | None:
    """Say which rows have gone, if many have: by period, or else by the bins of the inputs."""
    record = table.record
    if record.period_rows:
        periods = table.slices[(table.slices >= 0) & table.target.notna()]
        now = np.bincount(periods, minlength=len(record.period_rows))
        start = periods.min(initial=len(now)) + 1  # A window may start within a period.
        lost = int((record.period_rows - now)[start:].clip(min=0).sum())
        if lost > MAX_LOST * record.rows:
            return f"{lost:,} of the champion's rows have gone, and not the oldest"
        return None
    is_found = table.is_old.sum() >= (1 - MAX_LOST) * record.rows
    if is_found or _has_rolled_on(table) or not table.is_related:
        return None
    return _fewer(int(table.target.count()), record.rows, 1 - MAX_LOST) or _emptied_bin(table)


def _fewer(now: int, then: int, share: float) -> str | None:
    if now < share * then:
        return f"the table has {count(now, 'row')}, and the champion's had {then:,}"
    return None


def _has_rolled_on(table: Table) -> bool:
    """Whether the champion's oldest rows have gone, and its newest are still there."""
    record = table.record
    if record.time:
        return bool(measure(table.rows[record.time]).min() > record.first)
    last = len((record.blocks or [record.digest])[0].hashes.split()) - 1
    return last in table.slices and 0 not in table.slices


def _emptied_bin(table: Table) -> str | None:
    """Name a range or a label that has lost three quarters of its rows, as to a filter."""
    profile = table.champion.profile
    for name, summary in profile.columns.items():
        if name not in table.rows or summary.is_clock:
            continue
        then = np.array(summary.shares) * profile.rows
        then[BEYOND] = 0  # Its share is an estimate for the rows to come.
        now = np.bincount(summary.bins(table.rows[name]), minlength=summary.bin_count)
        is_emptied = (now < then / 4) & (then >= max(MIN_SHARE * profile.rows, MIN_IN_BIN))
        if is_emptied.any() and table.rows[name].notna().any():
            where = summary.bin_name(int(is_emptied.argmax()))
            return f"most of the champion's rows in which {quote(name)} is {where} have gone"
    return None
