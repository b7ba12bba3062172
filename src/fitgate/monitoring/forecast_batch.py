"""A forecast's new rows: true values beside the forecasts that were logged, or would have been."""

from pathlib import Path

import numpy as np
import pandas as pd

from fitgate.config import Format
from fitgate.monitoring.batch import Batch, logged_columns
from fitgate.monitoring.profile import hash_series
from fitgate.monitoring.served import ServedForecasts
from fitgate.runtime.cells.schema import hash_rows
from fitgate.runtime.errors import FitgateError, quote, some
from fitgate.runtime.predictor import OUTPUTS
from fitgate.runtime.series.ahead import stack
from fitgate.runtime.series.forecaster import columns_of
from fitgate.runtime.series.panel import ForecastSpec
from fitgate.tables.extending import read_rows

MOST_ORIGINS = 100


def read_periods(
    model: ServedForecasts, source: Path | pd.DataFrame, form: Format
) -> tuple[Batch, list[str]]:
    spec, schema = model.spec, model.card.reading
    columns = columns_of(spec, schema)["history"]
    keys = tuple(c for c in columns if c.name in (spec.time, *spec.series))
    logged = logged_columns([column.name for column in columns])
    keyed = schema.model_copy(update={"features": keys})
    rows, notices = read_rows(source, form, keyed, extra=[*columns, *logged])
    if rows[spec.time].hasnans:
        raise FitgateError(f"{quote(spec.time)} has a blank. Correct that row, or remove it.")
    rows = rows.reindex(columns=rows.columns.union([spec.target], sort=False))
    names = [column.name for column in logged]
    is_logged = names[0] in rows and bool(rows[names[0]].notna().any())
    history = model.history
    rows = _completed(spec, history, _one_a_period(spec, rows), is_logged)
    ages = _ages(spec, history, rows)
    if is_logged:
        made = rows.reindex(columns=names).set_axis(list(OUTPUTS), axis=1)
    else:
        made, about = _replay(model, history, rows, ages)
        notices += about
    periods = len(np.unique(ages[ages > 0]))
    batch = Batch(
        rows=rows,
        logged=made,
        actual=rows[spec.target].to_numpy(float),
        learnt=ages <= 0,
        is_logged=is_logged,
        has_features=False,
        time=spec.time,
        group_size=(ages > 0).sum() * spec.horizon / max(periods, spec.horizon),
        steps=spec.horizon if is_logged else ages[rows[spec.target].notna()].max(initial=0),
    )
    return batch, notices


def hash_periods(rows: pd.DataFrame, spec: ForecastSpec) -> np.ndarray:
    """Return a hash of each row's series and period."""
    keys = rows[list(spec.series)].astype("str")
    return hash_rows(keys.assign(**{spec.time: spec.frequency.periods(rows[spec.time])}))


def _one_a_period(spec: ForecastSpec, rows: pd.DataFrame) -> pd.DataFrame:
    if not spec.repeats:
        return rows.reset_index(drop=True)
    numbers = dict.fromkeys(rows.select_dtypes(float).columns.difference([spec.time]), "mean")
    cells = rows.groupby(hash_periods(rows, spec), sort=False)
    combined = cells.agg(dict.fromkeys(rows, "first") | numbers | {spec.target: spec.repeats})
    combined[spec.target] = combined[spec.target].where(cells[spec.target].count() > 0)
    return combined.reset_index(drop=True)


def _completed(
    spec: ForecastSpec, history: pd.DataFrame, rows: pd.DataFrame, is_logged: bool
) -> pd.DataFrame:
    """With the zeros that the table leaves out, without which every forecast would seem low."""
    periods = spec.frequency.periods(rows[spec.time])[rows[spec.target].notna()]
    if spec.gaps != "zero" or is_logged or not len(periods):
        return rows
    end = spec.frequency.periods(history[spec.time])[history[spec.target].notna()].max()
    grid = _grid(spec, history, 0, np.arange(max(periods.min(), end + 1), periods.max() + 1))
    zeros = grid[~np.isin(hash_periods(grid, spec), hash_periods(rows, spec))]
    return stack(rows, zeros.assign(**{spec.target: 0.0}))


def _ages(spec: ForecastSpec, history: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    """How many periods after the model's history each row lies."""
    past = history[history[spec.target].notna()]
    ends = pd.Series(spec.frequency.periods(past[spec.time]))
    periods, series = spec.frequency.periods(rows[spec.time]), hash_series(rows, spec.series)
    if spec.ends == "together":
        return np.asarray(periods - ends.max())
    ends = ends.groupby(hash_series(past, spec.series)).max().reindex(series).to_numpy()
    starts = pd.Series(periods).groupby(series).transform("min")
    return np.asarray(periods - np.where(np.isnan(ends), starts - 1, ends), int)


def _replay(
    model: ServedForecasts, history: pd.DataFrame, rows: pd.DataFrame, ages: np.ndarray
) -> tuple[pd.DataFrame, list[str]]:
    """Forecasts a horizon at a time, each from the true values before it, with no refit."""
    spec, made = model.spec, np.full((len(rows), len(OUTPUTS)), np.nan)
    valued, cells = rows[spec.target].notna().to_numpy(), hash_periods(rows, spec)
    if absent := [name for name in spec.known if name not in rows]:
        raise FitgateError(
            f"The table has no logged `prediction`, and lacks columns that a forecast needs: "
            f"{some(map(quote, absent))}."
        )
    table, notices = stack(history[:0], rows)[history.columns], []
    for origin in range(0, ages[valued].max(initial=0), spec.horizon)[:MOST_ORIGINS]:
        earlier = (ages > 0) & (ages <= origin)
        wanted = (ages > origin) & (ages <= origin + spec.horizon)
        try:
            if origin and not (earlier & valued).any():
                raise FitgateError("The table lacks the periods just after the model's history.")
            future = _plans(spec, history, table[ages <= origin + spec.horizon], origin)
            ahead = model.forecast_rows(table[earlier] if origin else None, future)[0]
        except FitgateError as error:
            notices.append(f"Only the first {origin:,} periods after its history count. {error}")
            break
        at = pd.Index(hash_periods(ahead, spec)).get_indexer(cells)
        wanted &= at >= 0
        made[wanted] = ahead.iloc[at[wanted], -len(OUTPUTS) :]
    return pd.DataFrame(made, rows.index, list(OUTPUTS)), notices


def _plans(
    spec: ForecastSpec, history: pd.DataFrame, rows: pd.DataFrame, origin: int
) -> pd.DataFrame | None:
    """The known columns for a whole horizon. Where the table has no row, the last one stands."""
    if not spec.known:
        return None
    both = stack(rows, history)
    both = both[~pd.Series(hash_periods(both, spec)).duplicated()]
    ends = spec.frequency.periods(both[spec.time]) - _ages(spec, history, both)
    grid = _grid(spec, both, ends + origin, np.arange(1, spec.horizon + 1))
    given = both[both[list(spec.known)].notna().any(axis=1)]
    source, wanted = (
        part.assign(_series=hash_series(part, spec.series)).sort_values(spec.time)
        for part in (given, grid)
    )
    source = source[["_series", spec.time, *spec.known]]
    return pd.merge_asof(wanted, source, spec.time, by="_series").drop(columns="_series")


def _grid(
    spec: ForecastSpec, rows: pd.DataFrame, starts: np.ndarray | int, periods: np.ndarray
) -> pd.DataFrame:
    """The keys and the time of each of the rows' series, at these periods after its start."""
    firsts = np.unique(hash_series(rows, spec.series), return_index=True)[1]
    grid = rows[list(spec.series)].iloc[firsts.repeat(len(periods))].reset_index(drop=True)
    at = np.broadcast_to(starts, len(rows))[firsts, None] + periods
    return grid.assign(**{spec.time: spec.frequency.times(at.ravel())}).astype(
        {spec.time: rows[spec.time].dtype}
    )
