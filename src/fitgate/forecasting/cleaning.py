"""Cleaning a table of series: as any other, but with its keys as labels and its blanks kept."""

from pathlib import Path

import numpy as np
import pandas as pd

from fitgate.config import Data, Forecast, Kind, Params, Splitting
from fitgate.files import fingerprint
from fitgate.forecasting.specs import guess_keys, make_panel
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.schema import Schema
from fitgate.runtime.cells.text import match_column, name_key
from fitgate.runtime.errors import FitgateError, count, quote, some
from fitgate.runtime.series.panel import ForecastSpec, Panel, number_series
from fitgate.runtime.times.forms import TimeForm
from fitgate.runtime.times.zones import (
    UTC_ZONE,
    mark_by_order,
    to_instants,
    to_local,
    zone_of_clock_changes,
)
from fitgate.tables.cleaning import Cleaned, clean_table, no_key
from fitgate.tables.extending import read_rows


def clean_series(params: Params, frame: pd.DataFrame | None = None) -> tuple[Cleaned, Panel]:
    """Clean the table, settle the forecast's spec, and return the rows and their panel.

    A first pass finds the time and the keys. If those were not read as a time and as labels, the
    table is cleaned again with their types fixed.
    """
    assert params.forecast
    cleaned = _clean(params, params.forecast, {}, frame)
    target = cleaned.report.target
    keys = guess_keys(cleaned.rows, target, params.forecast)
    time, series = str(keys.time), keys.series or ()
    kinds: dict[str, Kind] = {time: _kind_of_time(cleaned, time)}
    kinds |= {name: _kind(name, cleaned.rows[name]) for name in keys.known}
    kinds |= dict.fromkeys(series, "category")
    if not (params.forecast.time and kinds.items() <= cleaned.report.features.items()):
        cleaned = _clean(params, keys, kinds, frame)

    rows, report = cleaned.rows, cleaned.report
    if report.rows_kept < report.rows_read:
        rows = _with_blanks(cleaned, time, params.data, frame)
    time_column = next(column for column in cleaned.schema.features if column.name == time)
    rows, time_column, keys = _settle_zone(rows, time_column, keys)
    rows = _one_blank_a_period(rows, cleaned.rows.index, [*series, time])
    others = {name: kind for name, kind in report.features.items() if name not in kinds}
    past = [name for name, kind in others.items() if kind in ("number", "category")]
    try:
        panel = make_panel(rows, target, past, keys, keys.zone or time_column.zone)
    except FitgateError as error:
        if not (undated := report.rows_dropped.get(no_key(time))):
            raise
        # Filling the gaps that these rows leave would put zeros in place of their values.
        first = f"First correct {count(undated, 'row')} whose {quote(time)} is blank or unreadable."
        raise FitgateError(f"{first} {error}") from None
    rows = panel.spec.align(rows)

    unused = {
        name: "a date or text, which a forecast cannot use" for name in others if name not in past
    }
    used = (column for column in cleaned.schema.features if column.name not in unused)
    features = tuple(time_column if column.name == time else column for column in used)
    changes = {
        "features": {column.name: column.kind for column in features},
        "left_out": report.left_out | unused,
        "fingerprint": fingerprint(cleaned.schema.identify(rows), panel.spec.model_dump()),
        "rows_kept": len(rows),
        "rows_dropped": report.rows_dropped | {"no target": 0},
        "notices": report.notices + _notices(panel),
    }
    schema = cleaned.schema.model_copy(update={"features": features})
    return Cleaned(rows, schema, report.model_copy(update=changes)), panel


def describe(panel: Panel) -> list[str]:
    """Return sentences on what was guessed about the series, for the user to check."""
    spec = panel.spec
    keys = f"{len(panel.keys):,} series by {some(map(quote, spec.series))}"
    season = f"a season of {spec.season}" if spec.season > 1 else "no season"
    found = (
        f"Forecasting {keys if spec.series else 'one series'} along {quote(spec.time)}: a "
        f"value every {spec.frequency}, with {season}, {count(spec.horizon, 'period')} ahead."
    )
    past = (
        f"Used only as known when the forecast is made: {some(map(quote, spec.past))}. List "
        "any that you know in advance in forecast.known."
    )
    clock = f"The times follow the clock changes of {spec.zone}; see forecast.zone."
    holidays = "If public holidays matter, name the country in forecast.holidays, such as US."
    wanted = {clock: spec.zone, past: spec.past, holidays: spec.week and not spec.holidays}
    return [found, *(sentence for sentence, applies in wanted.items() if applies)]


def known_in_advance(schema: Schema, spec: ForecastSpec) -> Schema:
    """Return the schema with only the features that are given for the target's own period."""
    known = tuple(column for column in schema.features if column.name in spec.known)
    return schema.model_copy(update={"features": known})


def _clean(
    params: Params, keys: Forecast, kinds: dict[str, Kind], frame: pd.DataFrame | None
) -> Cleaned:
    """Clean the table with these columns' types fixed, whatever `data.types` says."""
    for name in filter(None, [keys.time, *(keys.series or ()), *keys.known]):
        if match_column(name, params.data.drop):
            raise FitgateError(f"forecast uses {quote(name)}, so take it out of data.drop.")
    types = {
        n: kind for n, kind in params.data.types.items() if name_key(n) not in map(name_key, kinds)
    }
    by_time = Splitting(method="time", column=keys.time) if keys.time else Splitting()
    data = params.data.model_copy(update={"types": types | kinds})
    return clean_table(data, params.clean, by_time, frame, is_series=True)


def _settle_zone(
    rows: pd.DataFrame, time: Column, keys: Forecast
) -> tuple[pd.DataFrame, Column, Forecast]:
    """Return the rows, their time column and the section, all on one zone's clock if there is one.

    Times with a zone are moved to `forecast.zone`, though those in UTC still go back in UTC. For
    times without one, `forecast.zone` is guessed.
    """
    if not time.form:
        if keys.zone:
            raise FitgateError(f"{quote(time.name)} holds no dates, so remove forecast.zone.")
        return rows, time, keys
    local = rows[time.name]
    if time.zone and keys.zone:
        local = to_local(to_instants(local, time.zone), keys.zone)
        given_back = time.zone if time.zone in ("UTC", UTC_ZONE) else keys.zone
        form = time.form.model_copy(update={"zone": given_back})
        time = time.model_copy(update={"zone": keys.zone, "form": form})
    elif not (time.zone or keys.zone):
        keys = keys.model_copy(update={"zone": zone_of_clock_changes(local) or None})
    if zone := keys.zone or time.zone:
        local = mark_by_order(local, number_series(rows, keys.series or ())[0], zone)
    return rows.assign(**{time.name: local}), time, keys


def _with_blanks(
    cleaned: Cleaned, time: str, data: Data, frame: pd.DataFrame | None
) -> pd.DataFrame:
    """Return the rows, with those that cleaning dropped put back without their targets.

    A blank or rejected target is missing, whereas a period with no row may mean zero. And the rows
    after the last target hold the planned values of the `known` columns.
    """
    schema, rows = cleaned.schema, cleaned.rows
    every = read_rows(Path(data.path or "") if frame is None else frame, data, schema)[0]
    both = pd.concat([rows, every.drop(index=rows.index).dropna(subset=[time])]).sort_index()
    return both.astype(dict.fromkeys(rows.select_dtypes("category"), "category"))


def _one_blank_a_period(rows: pd.DataFrame, kept: pd.Index, cell: list[str]) -> pd.DataFrame:
    """Return the `kept` rows, and one of the others for each series and period that has none."""
    is_kept = rows.index.isin(kept)
    is_spare = pd.concat([rows[is_kept], rows[~is_kept]]).duplicated(cell).reindex(rows.index)
    return rows[is_kept | ~is_spare]


def _kind_of_time(cleaned: Cleaned, time: str) -> Kind:
    """Return "date" or "number". 202312 is a number if another, like 202313, is no month."""
    times = cleaned.rows[time]
    forms = [column.form for column in cleaned.schema.features if column.name == time]
    has_others = times.hasnans or cleaned.report.rows_dropped.get(no_key(time))
    are_periods = forms == [TimeForm(pattern="%Y%m")] and has_others
    return "date" if times.dtype.kind == "M" and not are_periods else "number"


def _kind(name: str, known: pd.Series) -> Kind:
    if known.dtype.kind == "M":
        raise FitgateError(
            f"forecast.known: {quote(name)} holds dates. Give a number in its place, such as the "
            "days until then."
        )
    return "number" if known.dtype.kind == "f" else "category"


def _notices(panel: Panel) -> list[str]:
    counts, active = panel.counts[:, -1], panel.is_active[:, -1]
    is_median_zero = 2 * (panel.values == 0).sum(axis=1) > counts
    findings = {
        "Ended, so not forecast": ~active & (counts > 0),
        "No value yet, so not forecast": counts == 0,
        "Too new to be tested, but forecast": active & (counts <= panel.spec.horizon),
        "Mostly zero, where MASE and MAE favour a forecast of zero": active & is_median_zero,
    }
    notices = [
        f"{finding}: {panel.listed(which)}." for finding, which in findings.items() if which.any()
    ]
    if len(np.unique(panel.first)) > 1:
        notices.append(
            "The series end at different times, so each is tested on and forecast from its own "
            "last period. If those that stop early have ended, set forecast.ends to together."
        )
    elif active.sum() < (counts > 0).sum() / 2:
        notices.append(
            "Most series have ended. If they share no calendar, and each is to be forecast from "
            "its own last period, set forecast.ends to apart."
        )
    return notices
