"""The rows to forecast: a model's stored history, brought up to date with what the caller has."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import FitgateError, quote
from .frequency import moment
from .panel import ForecastSpec, Panel, number_series
from .rows import build


@dataclass(frozen=True)
class Ahead:
    index: pd.DataFrame  # The series' keys and the time.
    rows: pd.DataFrame
    notices: list[str]


def ahead(
    spec: ForecastSpec,
    stored: pd.DataFrame,
    history: pd.DataFrame | None,
    future: pd.DataFrame | None,
) -> Ahead:
    """The next periods of each series. All three tables are typed."""
    table = stored if history is None else updated(spec, stored, history)
    if future is not None:
        _need_times(spec, future, "future")
        valued = table[spec.target].notna()
        future = future[~_is_among(spec, future, table[valued])]
        table = stack(table[valued | ~_is_among(spec, table, future)], future)
    panel = Panel.of(table, spec)
    live, new = panel.live[:, -1], panel.seen[:, -1] == 0
    left_out = {"have no history": new, "have ended": ~live & ~new}
    notices = [
        f"Left out {panel.listed(which)} that {why}."
        for why, which in left_out.items()
        if which.any()
    ]
    every = number_series(stack(stored, panel.keys), spec.series)[1]
    if unnamed := len(every) - len(panel.keys):
        notices.append(f"Left out {unnamed:,} series that the history does not name.")
    _need_known(panel)
    series, steps = np.flatnonzero(live), np.arange(1, spec.horizon + 1)
    origins = np.full(len(series), panel.present)
    rows = build(panel, series, origins, np.tile(steps, (len(series), 1)), judged=True)
    index = panel.index(series.repeat(len(steps)), panel.present + np.tile(steps, len(series)))
    return Ahead(index, rows, notices)


def updated(spec: ForecastSpec, stored: pd.DataFrame, history: pd.DataFrame) -> pd.DataFrame:
    """`history`, after the stored periods that come before it and with the stored plans."""
    time, target = spec.time, spec.target
    _need_times(spec, history, "history")
    if history[target].isna().all():
        raise FitgateError(f"The history has no value of {quote(target)}.")
    both = stack(stored, history)
    is_old = np.arange(len(both)) < len(stored)
    periods = pd.Series(spec.frequency.periods(both[time]))
    valued = both[target].notna().to_numpy()
    given = periods.where(~is_old & valued)
    if spec.ends == "together" and given.min() > (end := periods[is_old & valued].max()) + 1:
        first, last = spec.frequency.times(np.array([given.min(), end], int))
        raise FitgateError(
            f"The history begins at {moment(first)}, and the model's own ends at {moment(last)}. "
            "Add the periods between them."
        )
    series = number_series(both, spec.series)[0]
    # Where no row means zero, a series that the history does not name has had zeros.
    groups = given.groupby(series * (spec.gaps != "zero"))
    is_plan = ~valued & (periods > groups.transform("max")) & ~_is_among(spec, both, history)
    return both[~is_old | (periods < groups.transform("min")) | is_plan]


def stack(*tables: pd.DataFrame) -> pd.DataFrame:
    labelled = [name for name, column in tables[0].items() if column.dtype == "category"]
    loose = [t.astype({name: object for name in labelled if name in t}) for t in tables]
    return pd.concat(loose, ignore_index=True).astype(dict.fromkeys(labelled, "category"))


def _is_among(spec: ForecastSpec, rows: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """Whether the others hold each row's series and period."""
    both = stack(*(table[[*spec.series, spec.time]] for table in (rows, others)))
    both[spec.time] = spec.frequency.periods(both[spec.time])
    cells = number_series(both, (*spec.series, spec.time))[0]
    return np.isin(cells[: len(rows)], cells[len(rows) :])


def _need_times(spec: ForecastSpec, table: pd.DataFrame, name: str) -> None:
    if (blank := table[spec.time].isna()).any():
        raise FitgateError(
            f"The {name}, row {table.index[blank][0]}: {quote(spec.time)} is blank or cannot be "
            "read. Correct the row, or remove it."
        )


def _need_known(panel: Panel) -> None:
    """A blank passes only in a row that was given, and in a column that has had blanks."""
    length, live = panel.present + 1, panel.live[:, -1:]
    for name in panel.spec.known:
        blank = np.isnan(panel.columns[name])
        if (blank[:, :length] & ~np.isnan(panel.values)).any():
            blank &= panel.places < 0
        blank[:, :length] = False
        panel.refuse(
            blank & live,
            f"has no {quote(name)} for",
            "It is in forecast.known, so give its coming values in a table with the series' keys "
            "and the time: `fitgate forecast --future TABLE`, or `future=` in Python.",
        )
