"""A forecast's new rows: true values beside the forecasts that were logged, or would have been."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fitgate.config import Format
from fitgate.monitoring.batch import Batch, logged_columns
from fitgate.monitoring.calendar import first_outlying_time
from fitgate.monitoring.degradation import Errors
from fitgate.monitoring.profile import hash_series
from fitgate.monitoring.protocols import ShippedForecastModel
from fitgate.monitoring.thresholds import FLOAT_TOLERANCE
from fitgate.monitoring.wide_panel import WidePanel, steps_ahead
from fitgate.runtime.cells.schema import hash_rows
from fitgate.runtime.errors import FitgateError, count, quote, some
from fitgate.runtime.intervals import OUTPUTS
from fitgate.runtime.series.forecaster import required_columns
from fitgate.runtime.series.panel import ForecastSpec, stack
from fitgate.tables.extending import open_new_rows, read_rows

MAX_ORIGINS = 400  # Over a year of days. Each takes a forecast, so this bounds the time.


def read_periods(
    model: ShippedForecastModel, source: Path | pd.DataFrame, form: Format
) -> tuple[Batch, list[str]]:
    """Read a forecast's new rows, and return them with the reader's notices.

    Where the table has no logged forecasts, they are made again, as in a rolling-origin backtest.
    """
    spec, schema = model.spec, model.card.reading
    columns = required_columns(spec, schema)["history"]
    keys = tuple(c for c in columns if c.name in (spec.time, *spec.series))
    keyed = schema.model_copy(update={"features": keys})
    logged = logged_columns([c.name for c in columns], open_new_rows(source, form, keyed).names)
    rows, notices = read_rows(source, form, keyed, extra=[*columns, *logged])
    if rows[spec.time].hasnans:
        raise FitgateError(f"{quote(spec.time)} has a blank. Correct that row, or remove it.")
    batch = batch_of_periods(model, rows, [column.name for column in logged])
    if batch.steps > MAX_ORIGINS * spec.horizon:
        notices.append(f"Forecasts are made again for the last {MAX_ORIGINS} horizons only.")
    if (inflation := batch.error_inflation) > 1:
        notices.append(
            "The table lacks the periods just after the model's history, so it is forecast from "
            f"further back, and the promised errors are {inflation:.2g} times the backtest's. "
            "A fault may hide in so much room: for a sharper check, give every period since."
        )
    return batch, notices


def batch_of_periods(
    model: ShippedForecastModel, rows: pd.DataFrame, names: Sequence[str] = ()
) -> Batch:
    """Return typed rows as a batch. `names` are those of the columns that may log forecasts."""
    spec, history = model.spec, model.history
    rows = spec.align(rows).reindex(columns=rows.columns.union([spec.target], sort=False))
    is_logged = bool(names and names[0] in rows and rows[names[0]].notna().any())
    rows = _fill_zeros(spec, history, _combine_repeats(spec, rows), is_logged)
    steps = steps_ahead(spec, history, rows)
    observed_steps = steps[(steps > 0) & rows[spec.target].notna()]
    if is_logged:
        made, obstacle = rows.reindex(columns=names).set_axis(list(OUTPUTS), axis=1), None
    else:
        made, obstacle = _replay(model, history, rows, steps)
    # The forecasts from one origin are a group, since one shock reaches them all.
    periods = len(np.unique(steps[steps > 0]))
    return Batch(
        rows=rows,
        logged=made,
        actual=rows[spec.target].to_numpy(float),
        predicted=made["prediction"].to_numpy(),
        in_training=steps <= 0,
        is_logged=is_logged,
        has_features=False,
        time=spec.time,
        has_clock=True,
        is_forecast=True,
        group_size=(steps > 0).sum() * spec.horizon / max(periods, spec.horizon),
        steps=spec.horizon if is_logged else observed_steps.max(initial=0),
        error_inflation=1 if is_logged else _error_inflation(model, observed_steps),
        obstacle=obstacle,
    )


def hash_periods(rows: pd.DataFrame, spec: ForecastSpec) -> np.ndarray:
    """Return a hash of each row's series and period."""
    keys = rows[list(spec.series)].astype("str")
    return hash_rows(keys.assign(**{spec.time: spec.frequency.periods(rows[spec.time])}))


def _combine_repeats(spec: ForecastSpec, rows: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each series and period, combined by `forecast.repeats` as in training."""
    if not spec.repeats:
        return rows.reset_index(drop=True)
    numbers = dict.fromkeys(rows.select_dtypes(float).columns.difference([spec.time]), "mean")
    cells = rows.groupby(hash_periods(rows, spec), sort=False)
    combined = cells.agg(dict.fromkeys(rows, "first") | numbers | {spec.target: spec.repeats})
    combined[spec.target] = combined[spec.target].where(cells[spec.target].count() > 0)
    return combined.reset_index(drop=True)


def _fill_zeros(
    spec: ForecastSpec, history: pd.DataFrame, rows: pd.DataFrame, is_logged: bool
) -> pd.DataFrame:
    """Add the rows that `gaps: zero` implies. Without them every forecast would seem too low."""
    periods = spec.frequency.periods(rows[spec.time])[rows[spec.target].notna()]
    if spec.gaps != "zero" or is_logged or not len(periods):
        return rows
    past = np.unique(spec.frequency.periods(history[spec.time])[history[spec.target].notna()])
    every = np.sort(np.append(past, periods))
    outlier = first_outlying_time(every)  # Zeros up to a mistyped year would hide it.
    last = every[outlier - 1 if outlier else -1]
    grid = _all_series_at(spec, history, 0, np.arange(max(periods.min(), past[-1] + 1), last + 1))
    zeros = grid[~np.isin(hash_periods(grid, spec), hash_periods(rows, spec))]
    return stack(rows, zeros.assign(**{spec.target: 0.0}))


def _gap(steps: np.ndarray) -> int:
    """Return how many periods lie between the model's history and the first new row."""
    return int(steps[steps > 0].min()) - 1 if (steps > 0).any() else 0


def _error_inflation(model: ShippedForecastModel, steps: np.ndarray) -> float:
    """Return the factor by which a gap before the rows at these steps should raise their errors.

    The variance of the series' relative change over the gap is added to that of the errors.
    """
    spec, gap = model.spec, _gap(steps)
    if gap < spec.horizon:
        return 1
    past = model.history.dropna(subset=spec.target)
    logs, mean_lead = WidePanel.of(spec, past, past[:0]).logs, (spec.horizon + 1) // 2
    with_gap, without = (logs.usual_shift(1, lead) for lead in (gap + mean_lead, mean_lead))
    added_variance = np.fmax(pd.Series(with_gap**2 - without**2).mean(), 0)
    backtest = Errors(*model.reference.summary.rows())
    relative_error = backtest.absolute.sum() / (np.abs(backtest.actual.values).sum() or 1)
    inflation = math.sqrt(1 + added_variance / max(relative_error, FLOAT_TOLERANCE) ** 2)
    # Only the first origin's forecasts cross the gap. Later ones start from new true values.
    affected_share = np.mean((steps - 1) // spec.horizon == gap // spec.horizon)
    return 1 + float(affected_share) * (inflation - 1)


def _replay(
    model: ShippedForecastModel, history: pd.DataFrame, rows: pd.DataFrame, steps: np.ndarray
) -> tuple[pd.DataFrame, str | None]:
    """Return the forecast that the model would have given for each row, and what stopped it.

    It forecasts a horizon at a time, each from the true values before it, with no refit. Where
    the table begins later than the history ends, its own forecasts stand in for those between.
    """
    spec, made = model.spec, np.full((len(rows), len(OUTPUTS)), np.nan)
    has_actual, cells = rows[spec.target].notna().to_numpy(), hash_periods(rows, spec)
    if absent := [name for name in spec.known if name not in rows]:
        raise FitgateError(
            f"The table has no logged `prediction`, and lacks columns that a forecast needs: "
            f"{some(map(quote, absent))}."
        )
    table, obstacle = stack(history[:0], rows)[history.columns], None
    origins = np.unique((steps[has_actual & (steps > 0)] - 1) // spec.horizon) * spec.horizon
    gap, gap_rows = _gap(steps), [table[:0]]
    gap_origins = np.arange(0, gap if len(origins) else 0, spec.horizon)
    origins = np.union1d(gap_origins[:MAX_ORIGINS], origins[-MAX_ORIGINS:])
    for origin in origins.astype(int).tolist():
        earlier = stack(*gap_rows, table[(steps > 0) & (steps <= origin)])
        try:
            future = _future_rows(spec, history, table[steps <= origin + spec.horizon], origin)
            ahead = model.forecast_rows(earlier if origin else None, future)[0]
        except FitgateError as error:
            obstacle = f"No forecast can be made after {count(origin, 'new period')}. {error}"
            break
        outputs = ahead.iloc[:, -len(OUTPUTS) :].to_numpy(copy=True)
        if origin < gap:
            gap_rows.append(_as_observed(model, ahead, future, gap))
        if 0 < origin <= gap:
            outputs[:, 1:] = np.nan  # The intervals are not those of so many steps ahead.
        at = pd.Index(hash_periods(ahead, spec)).get_indexer(cells)
        wanted = (steps > origin) & (steps <= origin + spec.horizon) & (at >= 0)
        made[wanted] = outputs[at[wanted]]
    return pd.DataFrame(made, rows.index, list(OUTPUTS)), obstacle


def _as_observed(
    model: ShippedForecastModel, forecasts: pd.DataFrame, future: pd.DataFrame | None, gap: int
) -> pd.DataFrame:
    """Return the forecasts that fall in the gap as rows of history, with their known columns."""
    spec = model.spec
    rows = forecasts[[*spec.series, spec.time]].astype(dict.fromkeys(spec.series, "str"))
    rows[spec.target] = forecasts.iloc[:, -len(OUTPUTS)]
    rows = rows[steps_ahead(spec, model.history, rows) <= gap]
    if future is None:
        return rows
    known = future[list(spec.known)].set_axis(hash_periods(future, spec))
    return rows.join(known.reindex(hash_periods(rows, spec)).set_axis(rows.index))


def _future_rows(
    spec: ForecastSpec, history: pd.DataFrame, rows: pd.DataFrame, origin: int
) -> pd.DataFrame | None:
    """Return the `forecast.known` columns for the whole horizon after an origin.

    The table may end within that horizon, so each series' last values are carried forward.
    """
    if not spec.known:
        return None
    both = stack(rows, history)
    both = both[~pd.Series(hash_periods(both, spec)).duplicated()]
    ends = spec.frequency.periods(both[spec.time]) - steps_ahead(spec, history, both)
    grid = _all_series_at(spec, both, ends + origin, np.arange(1, spec.horizon + 1))
    given = both[both[list(spec.known)].notna().any(axis=1)]
    source, wanted = (
        part.assign(_series=hash_series(part, spec.series)).sort_values(spec.time)
        for part in (given, grid)
    )
    source = source[["_series", spec.time, *spec.known]]
    return pd.merge_asof(wanted, source, spec.time, by="_series").drop(columns="_series")


def _all_series_at(
    spec: ForecastSpec, rows: pd.DataFrame, starts: np.ndarray | int, periods: np.ndarray
) -> pd.DataFrame:
    """Return the keys and the time of each series at these periods after its entry in `starts`."""
    firsts = np.unique(hash_series(rows, spec.series), return_index=True)[1]
    grid = rows[list(spec.series)].iloc[firsts.repeat(len(periods))].reset_index(drop=True)
    at = np.broadcast_to(starts, len(rows))[firsts, None] + periods
    grid[spec.time] = spec.frequency.times(at.ravel())
    return grid.astype({spec.time: rows[spec.time].dtype})
