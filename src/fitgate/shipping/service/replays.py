"""A forecast's new rows: true values beside the forecasts that were logged, or would have been."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fitgate.config import Format
from fitgate.runtime.cells.reading import hash_rows
from fitgate.runtime.errors import FitgateError, quote, some
from fitgate.runtime.predictor import OUTPUTS
from fitgate.runtime.series.ahead import stack
from fitgate.runtime.series.forecaster import columns_of
from fitgate.runtime.series.panel import Layout
from fitgate.shipping.service.arrivals import Arrivals, converter, logged_columns
from fitgate.shipping.service.profile import hash_series
from fitgate.tables.extending import read_rows

if TYPE_CHECKING:
    from fitgate.shipping.model import Model

MOST_ORIGINS = 100


def read_periods(
    model: "Model", source: Path | pd.DataFrame, form: Format
) -> tuple[Arrivals, list[str]]:
    layout, reading = model.layout, model.card.reading
    columns = columns_of(layout, reading)["history"]
    keys = tuple(c for c in columns if c.name in (layout.time, *layout.series))
    logged = logged_columns([column.name for column in columns])
    keyed = reading.model_copy(update={"features": keys})
    rows, notices = read_rows(source, form, keyed, converter(keyed), [*columns, *logged])
    if rows[layout.time].hasnans:
        raise FitgateError(f"{quote(layout.time)} has a blank. Correct that row, or remove it.")
    rows = rows.reindex(columns=rows.columns.union([layout.target], sort=False))
    names = [column.name for column in logged]
    is_logged = names[0] in rows and bool(rows[names[0]].notna().any())
    history = model.history
    rows = _completed(layout, history, _one_a_period(layout, rows), is_logged)
    ages = _ages(layout, history, rows)
    if is_logged:
        made = rows.reindex(columns=names).set_axis(list(OUTPUTS), axis=1)
    else:
        made, about = _replay(model, history, rows, ages)
        notices += about
    periods = len(np.unique(ages[ages > 0]))
    arrivals = Arrivals(
        rows=rows,
        logged=made,
        actual=rows[layout.target].to_numpy(float),
        learnt=ages <= 0,
        is_logged=is_logged,
        has_features=False,
        time=layout.time,
        group_size=(ages > 0).sum() * layout.horizon / max(periods, layout.horizon),
        steps=layout.horizon if is_logged else ages[rows[layout.target].notna()].max(initial=0),
    )
    return arrivals, notices


def hash_periods(rows: pd.DataFrame, layout: Layout) -> np.ndarray:
    """Return a hash of each row's series and period."""
    keys = rows[list(layout.series)].astype("str")
    return hash_rows(keys.assign(**{layout.time: layout.clock.periods(rows[layout.time])}))


def _one_a_period(layout: Layout, rows: pd.DataFrame) -> pd.DataFrame:
    if not layout.repeats:
        return rows.reset_index(drop=True)
    numbers = dict.fromkeys(rows.select_dtypes(float).columns.difference([layout.time]), "mean")
    cells = rows.groupby(hash_periods(rows, layout), sort=False)
    combined = cells.agg(dict.fromkeys(rows, "first") | numbers | {layout.target: layout.repeats})
    combined[layout.target] = combined[layout.target].where(cells[layout.target].count() > 0)
    return combined.reset_index(drop=True)


def _completed(
    layout: Layout, history: pd.DataFrame, rows: pd.DataFrame, is_logged: bool
) -> pd.DataFrame:
    """With the zeros that the table leaves out, without which every forecast would seem low."""
    periods = layout.clock.periods(rows[layout.time])[rows[layout.target].notna()]
    if layout.gaps != "zero" or is_logged or not len(periods):
        return rows
    end = layout.clock.periods(history[layout.time])[history[layout.target].notna()].max()
    grid = _grid(layout, history, 0, np.arange(max(periods.min(), end + 1), periods.max() + 1))
    zeros = grid[~np.isin(hash_periods(grid, layout), hash_periods(rows, layout))]
    return stack(rows, zeros.assign(**{layout.target: 0.0}))


def _ages(layout: Layout, history: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    """How many periods after the model's history each row lies."""
    past = history[history[layout.target].notna()]
    ends = pd.Series(layout.clock.periods(past[layout.time]))
    periods, series = layout.clock.periods(rows[layout.time]), hash_series(rows, layout.series)
    if layout.ends == "together":
        return np.asarray(periods - ends.max())
    ends = ends.groupby(hash_series(past, layout.series)).max().reindex(series).to_numpy()
    starts = pd.Series(periods).groupby(series).transform("min")
    return np.asarray(periods - np.where(np.isnan(ends), starts - 1, ends), int)


def _replay(
    model: "Model", history: pd.DataFrame, rows: pd.DataFrame, ages: np.ndarray
) -> tuple[pd.DataFrame, list[str]]:
    """Forecasts a horizon at a time, each from the true values before it, with no refit."""
    layout, made = model.layout, np.full((len(rows), len(OUTPUTS)), np.nan)
    valued, cells = rows[layout.target].notna().to_numpy(), hash_periods(rows, layout)
    if absent := [name for name in layout.known if name not in rows]:
        raise FitgateError(
            f"The table has no logged `prediction`, and lacks columns that a forecast needs: "
            f"{some(map(quote, absent))}."
        )
    table, notices = stack(history[:0], rows)[history.columns], []
    for origin in range(0, ages[valued].max(initial=0), layout.horizon)[:MOST_ORIGINS]:
        earlier = (ages > 0) & (ages <= origin)
        wanted = (ages > origin) & (ages <= origin + layout.horizon)
        try:
            if origin and not (earlier & valued).any():
                raise FitgateError("The table lacks the periods just after the model's history.")
            with model.running() as core:
                future = _plans(layout, history, table[ages <= origin + layout.horizon], origin)
                ahead = core.forecaster.forecast_rows(table[earlier] if origin else None, future)[0]
        except FitgateError as error:
            notices.append(f"Only the first {origin:,} periods after its history count. {error}")
            break
        at = pd.Index(hash_periods(ahead, layout)).get_indexer(cells)
        wanted &= at >= 0
        made[wanted] = ahead.iloc[at[wanted], -len(OUTPUTS) :]
    return pd.DataFrame(made, rows.index, list(OUTPUTS)), notices


def _plans(
    layout: Layout, history: pd.DataFrame, rows: pd.DataFrame, origin: int
) -> pd.DataFrame | None:
    """The known columns for a whole horizon. Where the table has no row, the last one stands."""
    if not layout.known:
        return None
    both = stack(rows, history)
    both = both[~pd.Series(hash_periods(both, layout)).duplicated()]
    ends = layout.clock.periods(both[layout.time]) - _ages(layout, history, both)
    grid = _grid(layout, both, ends + origin, np.arange(1, layout.horizon + 1))
    given = both[both[list(layout.known)].notna().any(axis=1)]
    source, wanted = (
        part.assign(_series=hash_series(part, layout.series)).sort_values(layout.time)
        for part in (given, grid)
    )
    source = source[["_series", layout.time, *layout.known]]
    return pd.merge_asof(wanted, source, layout.time, by="_series").drop(columns="_series")


def _grid(
    layout: Layout, rows: pd.DataFrame, starts: np.ndarray | int, periods: np.ndarray
) -> pd.DataFrame:
    """The keys and the time of each of the rows' series, at these periods after its start."""
    firsts = np.unique(hash_series(rows, layout.series), return_index=True)[1]
    grid = rows[list(layout.series)].iloc[firsts.repeat(len(periods))].reset_index(drop=True)
    at = np.broadcast_to(starts, len(rows))[firsts, None] + periods
    return grid.assign(**{layout.time: layout.clock.times(at.ravel())}).astype(
        {layout.time: rows[layout.time].dtype}
    )
