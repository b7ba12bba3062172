"""Detecting changed values in the old rows, from the summaries that the champion stored of them."""

import math

import numpy as np
import pandas as pd

from fitgate.evaluation.figures import figure
from fitgate.evaluation.precision import FLOAT32_TOLERANCE
from fitgate.model.model import ForecastModel, RowModel
from fitgate.model.track_record import errors_by_slice
from fitgate.monitoring.degradation import ErrorRecord
from fitgate.monitoring.forecast_batch import hash_periods
from fitgate.monitoring.profile import hash_series
from fitgate.monitoring.summaries import binned_r2
from fitgate.monitoring.thresholds import GROSS_LEVEL_RATIO, LARGE_ERROR_RATIO, VALIDATION_ALPHA
from fitgate.monitoring.validation.references import RowReference
from fitgate.promotion.matching import MatchedTable
from fitgate.runtime.cells.text import cell_text
from fitgate.runtime.errors import quote, some

# Smaller changes count as ordinary corrections. Both values are judgements.
MAX_RELATIVE_CHANGE = 0.1  # In the champion's MAE, or in a series' past values.
MAX_R2_CHANGE = 0.1  # In the share of the target's variance that one input explains.
MAX_R2_ROWS = 50_000  # They give that share to within 0.01.
SERIES_NAMED = 4


def describe_changes(table: MatchedTable) -> str | None:
    """Say how the old rows have changed, or return None if by no more than a few corrections."""
    model = table.champion
    if isinstance(model, ForecastModel):
        return _revised_history(table, model)
    if not table.is_old.any():
        return None
    changes = _changed_error(table, model.as_kind(RowModel)), _changed_association(table)
    return "; ".join(filter(None, changes)) or None


def _changed_error(table: MatchedTable, champion: RowModel) -> str | None:
    """Compare the champion's MAE on a sample of its training rows with the MAE that it stored.

    The champion is a fixed function, so the same rows give the same MAE, and a change in either
    direction counts. If the sample is not the same, the change must be significant by an F-test.
    """
    record, target = table.record, table.schema.target
    slices, stored = np.where(table.is_old, table.slices, -1), record.errors
    is_reordered = (slices < 0).all() and table.has_most_old_rows
    if is_reordered:  # No block is intact, so all old rows form one slice.
        slices = np.where(table.is_old, 0, -1)
        parts = list(stored.values())
        stored = {0: _pooled(parts, [part.rows for part in parts])} if parts else {}
    sample = record.probe(table.schema, table.rows, slices)
    rows = table.rows.iloc[sample]
    measured = errors_by_slice(rows, target.name, slices[sample], champion.predict_rows)
    held_out = RowReference.of(champion).promise
    expected = stored or dict.fromkeys(measured, held_out)
    if not (shared := sorted(measured.keys() & expected.keys())):
        return None

    counts = [measured[at].rows for at in shared]
    now = _pooled([measured[at] for at in shared], counts)
    then = _pooled([expected[at] for at in shared], counts)
    is_same_sample = stored and not is_reordered and counts == [stored[at].rows for at in shared]
    # A model that overfits has almost no training error, so the held-out error sets a floor.
    tolerance = MAX_RELATIVE_CHANGE * max(then.size, held_out.size)
    margin = 0 if is_same_sample else now.margin_of_error(then, VALIDATION_ALPHA)
    sampling_error = margin * then.size
    rounding = FLOAT32_TOLERANCE * table.target.abs().mean()
    # Formats 2 and 3 stored only the held-out error, which is an upper bound.
    change = abs(now.size - then.size) if stored else now.size - LARGE_ERROR_RATIO * then.size
    if change <= max(tolerance, sampling_error, rounding):
        return None
    is_now, was = (figure(mae.size, target.unit, is_difference=True) for mae in (now, then))
    return f"the champion's own rows have changed: its MAE on them is {is_now}, and was {was}"


def _pooled(slices: list[ErrorRecord], counts: list[float]) -> ErrorRecord:
    """Return the mean error of some slices, weighted by `counts`."""
    size = float(np.average([each.size for each in slices], weights=counts))
    return ErrorRecord(size, sum(counts), slices[0].variation)


def _changed_association(table: MatchedTable) -> str | None:
    """Name an input whose R² with the target's ranks has changed, as when filled in with hindsight.

    The champion's error does not show that if the champion made little use of the input.
    """
    champion, rows = table.champion, table.rows[table.is_old]
    if champion.card.format <= 2 or not table.has_most_old_rows:  # Format 2 stored no R².
        return None
    rows = rows[:: 1 + len(rows) // MAX_R2_ROWS]
    ranks = rows[table.schema.target.name].rank().to_numpy()
    sampling_error = 2 / math.sqrt(len(rows))  # Two standard errors of a correlation.
    for column in table.schema.features:
        values, summary = rows[column.name], champion.profile.columns[column.name]
        now, then = binned_r2(summary.bins(values), ranks), summary.target_r2
        is_dropped = values.isna().all()
        if abs(now - then) > max(MAX_R2_CHANGE, sampling_error) and not is_dropped:
            return (
                f"{quote(column.name)} explains {now:.0%} of the target in the champion's own "
                f"rows, where it explained {then:.0%}"
            )
    return None


def _revised_history(table: MatchedTable, champion: ForecastModel) -> str | None:
    """Name the series whose past values differ from the history that the champion carries.

    A series' absolute revisions are summed, and compared with the sum of its absolute values.
    """
    spec, history = champion.spec, champion.history
    by_period = table.target[table.is_old].groupby(hash_periods(table.rows[table.is_old], spec))
    values = by_period.agg(spec.repeats or "first").where(by_period.count() > 0)
    now, then = values.reindex(hash_periods(history, spec)).to_numpy(), history[spec.target]
    sizes = pd.DataFrame({"revision": now - then, "now": now, "then": then}).abs()
    by_series = sizes.groupby(hash_series(history, spec.series))
    sums, largest = by_series.transform("sum"), by_series["then"].transform("max")
    # One late sale is a large share of a sparse series, so a few values may always change.
    tolerance = np.maximum(MAX_RELATIVE_CHANGE * sums["then"], GROSS_LEVEL_RATIO * largest)
    is_revised = (sums["revision"] > tolerance) & (tolerance > 0) & (sizes["revision"] > 0)
    if not is_revised.any():
        return None
    rows, totals = history[is_revised], sizes[is_revised].sum()
    names = some(map(quote, dict.fromkeys(spec.series_names(rows))), SERIES_NAMED)
    factor = f", to {totals['now'] / totals['then']:,.2g} times" if totals["then"] else ", from"
    return (
        f"since {cell_text(rows[spec.time].min())}, the past values of {quote(spec.target)}"
        f"{f' in {names}' if spec.series else ''} have changed{factor} what the champion learnt"
    )
