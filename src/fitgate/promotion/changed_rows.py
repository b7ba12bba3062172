"""Whether the rows that the champion learnt from have been changed since."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from fitgate.evaluation.metric import figure
from fitgate.model.model import ForecastModel, RowModel
from fitgate.model.track_record import errors_by_slice
from fitgate.monitoring import drift
from fitgate.monitoring.degradation import LARGE, ErrorRecord
from fitgate.monitoring.forecast_batch import hash_periods
from fitgate.monitoring.limits import GROSS_FACTOR, LEVEL
from fitgate.monitoring.profile import hash_series
from fitgate.monitoring.validation.references import RowReference
from fitgate.promotion.table import Table
from fitgate.runtime.cells.text import cell_text
from fitgate.runtime.errors import quote, some

MAX_CHANGE = 0.1  # Of the champion's error or of a series' sum. Less is a few corrections.
SIGNAL_ROWS = 50_000  # They show an input's signal to within a hundredth.


def why_changed(table: Table) -> str | None:
    """Say how the champion's rows have changed, if by more than a few corrections."""
    model = table.champion
    if isinstance(model, ForecastModel):
        return _restated(table, model)
    if not table.is_old.any():
        return None
    found = _error_moved(table, model.as_kind(RowModel)), _signal_moved(table)
    return "; ".join(filter(None, found)) or None


def _error_moved(table: Table, model: RowModel) -> str | None:
    """Have the champion predict its rows again. Unchanged ones give the error that it stored."""
    record, promise = table.record, RowReference.of(model).promise
    # Rows that were added among the old ones would shift the sample of their period.
    slices, then = np.where(table.is_old, table.slices, -1), record.errors
    if (slices < 0).all() and table.is_old.sum() >= (1 - MAX_CHANGE) * record.rows:
        # They are in another order, so all are one slice.
        slices, parts = table.is_old - 1, list(then.values())
        then = {0: replace(_pooled(parts, [part.rows for part in parts]), rows=0)} if then else {}
    probe, target = record.probe(table.schema, table.rows, slices), table.schema.target.name
    now = errors_by_slice(table.rows.iloc[probe], target, slices[probe], model.predict_rows)
    if not then:  # Formats 2 and 3. On its own rows it should do no worse than it promised.
        then = dict.fromkeys(now, replace(promise, rows=0))
    if not (shared := sorted(now.keys() & then.keys())):
        return None
    counts = [now[at].rows for at in shared]
    ours, theirs = (_pooled([side[at] for at in shared], counts) for side in (now, then))
    allowed = MAX_CHANGE * max(theirs.size, promise.size)
    if counts != [then[at].rows for at in shared]:  # The samples differ.
        allowed = max(allowed, ours.chance(theirs, LEVEL) * theirs.size)
    change = abs(ours.size - theirs.size) if record.errors else ours.size - LARGE * theirs.size
    if change <= max(allowed, 1e-6 * table.target.abs().mean()):  # That is rounding.
        return None
    sizes = (figure(e.size, table.schema.target.unit, is_difference=True) for e in (ours, theirs))
    return "the champion's own rows have changed: its MAE on them is {}, and was {}".format(*sizes)


def _pooled(slices: list[ErrorRecord], counts: list[float]) -> ErrorRecord:
    size = float(np.average([each.size for each in slices], weights=counts))
    return ErrorRecord(size, sum(counts), slices[0].variation)


def _signal_moved(table: Table) -> str | None:
    """Find an input that says far more of the target than it did, as with hindsight, or less.

    The champion's errors do not show that where it had little use for the input.
    """
    profile, rows = table.champion.profile, table.rows[table.is_old]
    has_signals = table.champion.card.format > 2
    if not has_signals or len(rows) < (1 - MAX_CHANGE) * table.record.rows:
        return None
    rows = rows[:: 1 + len(rows) // SIGNAL_ROWS]
    ranks = rows[table.schema.target.name].rank().to_numpy()
    for column in table.schema.features:
        then = profile.columns[column.name]
        now = drift.signal(then.bins(rows[column.name]), ranks)
        has_moved = abs(now - then.signal) > max(MAX_CHANGE, 2 / math.sqrt(len(rows)))
        if has_moved and rows[column.name].notna().any():  # It may have been taken out.
            return (
                f"{quote(column.name)} explains {now:.0%} of the target in the champion's own "
                f"rows, where it explained {then.signal:.0%}"
            )
    return None


def _restated(table: Table, model: ForecastModel) -> str | None:
    """Name the series whose past differs much from the history that the champion carries."""
    spec, history = model.spec, model.history
    cells = table.target[table.is_old].groupby(hash_periods(table.rows[table.is_old], spec))
    today = cells.agg(spec.repeats or "first").where(cells.count() > 0)
    now, then = today.reindex(hash_periods(history, spec)).to_numpy(), history[spec.target]
    sizes = pd.DataFrame({"change": now - then, "now": now, "then": then}).abs()
    by_series = sizes.groupby(hash_series(history, spec.series))
    sums, largest = by_series.transform("sum"), by_series["then"].transform("max")
    # One late sale is a large share of a sparse series.
    allowed = np.maximum(MAX_CHANGE * sums["then"], GROSS_FACTOR * largest)
    is_restated = (sums["change"] > allowed) & (allowed > 0) & (sizes["change"] > 0)
    if not is_restated.any():
        return None
    rows, totals = history[is_restated], sizes[is_restated].sum()
    names = some(map(quote, dict.fromkeys(spec.series_names(rows))), 4)
    factor = f", to {totals['now'] / totals['then']:,.2g} times" if totals["then"] else ", from"
    return (
        f"since {cell_text(rows[spec.time].min())}, the past values of {quote(spec.target)}"
        f"{f' in {names}' if spec.series else ''} have changed{factor} what the champion learnt"
    )
