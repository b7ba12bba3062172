"""The rows to forecast: a model's stored history, brought up to date with what the caller has."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import FitgateError, quote
from .history import with_panel
from .panel import ForecastSpec, Panel, number_series
from .rows import SERIES, STEP, horizon_rows
from .window import window_length

# A series that a history does not name has had zeros, unless so many in a row are less likely.
MIN_CHANCE_OF_NO_ROWS = 0.001


@dataclass(frozen=True)
class Ahead:
    """The periods to forecast: what names each one, its features, and notices for the user."""

    index: pd.DataFrame  # The series' keys and the time.
    rows: pd.DataFrame
    notices: list[str]


def ahead(
    spec: ForecastSpec,
    stored: pd.DataFrame,
    history: pd.DataFrame | None,
    future: pd.DataFrame | None,
) -> Ahead:
    """Return the next periods of each live series. All three tables are typed.

    `stored` is the history that the model carries. The caller's `history` overrides it, and
    `future` gives the columns that are known in advance.
    """
    table = stored if history is None else _merge_history(spec, stored, spec.align(history))
    if future is not None:
        _need_times(spec, future, "future")
        valued, future = table[spec.target].notna(), spec.align(future)
        future = future[~_is_among(spec, future, table[valued])]
        table = stack(table[valued | ~_is_among(spec, table, future)], future)
    panel = Panel.of(table, spec, is_new=True)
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
    series = np.flatnonzero(live)
    rows = horizon_rows(panel, series, np.full(len(series), panel.present))
    index = panel.index(rows[SERIES].to_numpy(), panel.present + rows[STEP].to_numpy(int))
    return Ahead(index, with_panel(rows, panel), notices)


def _merge_history(spec: ForecastSpec, stored: pd.DataFrame, history: pd.DataFrame) -> pd.DataFrame:
    """Return `history` with the stored periods before it, and the stored plans after it."""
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
        first, last = (spec.frequency.label(int(period)) for period in (given.min(), end))
        raise FitgateError(
            f"The history begins at {first}, and the model's own ends at {last}. "
            "Add the periods between them."
        )
    series = number_series(both, spec.series)[0]
    spans = given.groupby(series)
    first, last = spans.transform("min"), spans.transform("max")
    if spec.gaps == "zero":
        # No row means zero, but a series that always sells is absent because the file is partial.
        zeros = (both[target] == 0)[is_old & valued].groupby(series[is_old & valued]).mean()
        chance = zeros.reindex(series).to_numpy() ** (given.max() - given.min() + 1)
        is_zero = first.notna() | (chance > MIN_CHANCE_OF_NO_ROWS)
        first, last = first.mask(is_zero, given.min()), last.mask(is_zero, given.max())
    is_earlier = periods < first
    is_plan = ~valued & (periods > last) & ~_is_among(spec, both, history)
    return both[~is_old | is_earlier | is_plan]


def stack(*tables: pd.DataFrame) -> pd.DataFrame:
    """Concatenate tables, keeping a column categorical even where their categories differ."""
    labelled = [name for name, column in tables[0].items() if column.dtype == "category"]
    loose = [t.astype({name: object for name in labelled if name in t}) for t in tables]
    return pd.concat(loose, ignore_index=True).astype(dict.fromkeys(labelled, "category"))


def _is_among(spec: ForecastSpec, rows: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """Return whether `others` has a row for each row's series and period."""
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
    """Refuse to forecast without the coming values of a column in `forecast.known`.

    A blank passes only in a row that was given, and in a column that has had blanks lately.
    """
    length, live = panel.present + 1, panel.live[:, -1:]
    for name in panel.spec.known:
        blank = np.isnan(panel.columns[name])
        if (blank[:, :length] & ~np.isnan(panel.values))[:, -window_length(panel.spec) :].any():
            blank &= panel.places < 0
        blank[:, :length] = False
        panel.refuse(
            blank & live,
            f"has no {quote(name)} for",
            "It is in forecast.known, so give its coming values in a table with the series' keys "
            "and the time: `fitgate forecast --future TABLE`, or `future=` in Python.",
        )
