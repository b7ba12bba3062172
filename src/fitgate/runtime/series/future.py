"""The rows to forecast: a model's stored history, brought up to date with what the caller has."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import FitgateError, quote
from .batch import window_length
from .context import with_panel
from .features import SERIES, STEP, horizon_rows
from .panel import ForecastSpec, Panel, number_series, stack

# Under `gaps: zero`, a series that a newer history leaves out has had zeros, unless its share of
# zeros makes so long a run of them less likely than this. Then the history is taken to be partial.
MIN_ZERO_RUN_PROBABILITY = 0.001


@dataclass(frozen=True)
class Future:
    """The periods to forecast: their keys and times, their features, and notices for the user."""

    index: pd.DataFrame
    rows: pd.DataFrame
    notices: list[str]


def future_rows(
    spec: ForecastSpec,
    stored: pd.DataFrame,
    history: pd.DataFrame | None,
    future: pd.DataFrame | None,
) -> Future:
    """Return the next periods of each series that has not ended. All three tables are typed.

    `stored` is the history that the model carries. The caller's `history` overrides it, and
    `future` gives the columns that are known in advance.
    """
    table = stored if history is None else _merge_history(spec, stored, spec.align(history))
    if future is not None:
        _require_times(spec, future, "future")
        table = _merge_plans(spec, table, spec.align(future))
    panel = Panel.of(table, spec, is_new=True)
    active, new = panel.is_active[:, -1], panel.counts[:, -1] == 0
    left_out = {"have no history": new, "have ended": ~active & ~new}
    notices = [
        f"Left out {panel.listed(which)} that {why}."
        for why, which in left_out.items()
        if which.any()
    ]
    all_keys = number_series(stack(stored, panel.keys), spec.series)[1]
    if unnamed := len(all_keys) - len(panel.keys):
        notices.append(f"Left out {unnamed:,} series that the history does not name.")
    _require_known(panel)
    series = np.flatnonzero(active)
    rows = horizon_rows(panel, series, np.full(len(series), panel.present))
    index = panel.index(rows[SERIES].to_numpy(), panel.present + rows[STEP].to_numpy(int))
    return Future(index, with_panel(rows, panel), notices)


def _merge_history(spec: ForecastSpec, stored: pd.DataFrame, history: pd.DataFrame) -> pd.DataFrame:
    """Return `history` with the stored periods before it, and the stored plans after it."""
    time, target = spec.time, spec.target
    _require_times(spec, history, "history")
    if history[target].isna().all():
        raise FitgateError(f"The history has no value of {quote(target)}.")
    both = stack(stored, history)
    is_stored = np.arange(len(both)) < len(stored)
    has_value = both[target].notna().to_numpy()
    periods = pd.Series(spec.frequency.periods(both[time]))
    given = periods.where(~is_stored & has_value)
    start, end, stored_end = given.min(), given.max(), periods[is_stored & has_value].max()
    if spec.ends == "together" and start > stored_end + 1:
        raise FitgateError(
            f"The history begins at {spec.frequency.label(int(start))}, and the model's own ends "
            f"at {spec.frequency.label(int(stored_end))}. Add the periods between them."
        )

    # The span that the history covers for each row's series, or NaN if it leaves the series out.
    series = number_series(both, spec.series)[0]
    first, last = given.groupby(series).transform("min"), given.groupby(series).transform("max")
    if spec.gaps == "zero":
        is_zero = (both[target] == 0).where(is_stored & has_value).astype(float)
        run_probability = is_zero.groupby(series).transform("mean") ** (end - start + 1)
        is_covered = first.notna() | (run_probability > MIN_ZERO_RUN_PROBABILITY)
        first, last = first.mask(is_covered, start), last.mask(is_covered, end)
    is_plan = ~has_value & (periods > last) & ~_is_among(spec, both, history)
    return both[~is_stored | (periods < first) | is_plan]


def _merge_plans(spec: ForecastSpec, table: pd.DataFrame, plans: pd.DataFrame) -> pd.DataFrame:
    """Add plans to a table. They replace its earlier plans, but no row that has a target."""
    has_value = table[spec.target].notna()
    plans = plans[~_is_among(spec, plans, table[has_value])]
    return stack(table[has_value | ~_is_among(spec, table, plans)], plans)


def _is_among(spec: ForecastSpec, rows: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """Return whether `others` has a row for each row's series and period."""
    both = stack(*(table[[*spec.series, spec.time]] for table in (rows, others)))
    both[spec.time] = spec.frequency.periods(both[spec.time])
    cells = number_series(both, (*spec.series, spec.time))[0]
    return np.isin(cells[: len(rows)], cells[len(rows) :])


def _require_times(spec: ForecastSpec, table: pd.DataFrame, name: str) -> None:
    if (blank := table[spec.time].isna()).any():
        raise FitgateError(
            f"The {name}, row {table.index[blank][0]}: {quote(spec.time)} is blank or cannot be "
            "read. Correct the row, or remove it."
        )


def _require_known(panel: Panel) -> None:
    """Refuse to forecast without the coming values of a column in `forecast.known`.

    A blank passes only in a row that was given, and in a column that has had blanks lately.
    """
    length, active = panel.present + 1, panel.is_active[:, -1:]
    for name in panel.spec.known:
        blank = np.isnan(panel.columns[name])
        past_blanks = blank[:, :length] & ~np.isnan(panel.values)
        if past_blanks[:, -window_length(panel.spec) :].any():
            blank &= panel.row_numbers < 0
        blank[:, :length] = False
        panel.refuse(
            blank & active,
            f"has no {quote(name)} for",
            "It is in forecast.known, so give its coming values in a table with the series' keys "
            "and the time: `fitgate forecast --future TABLE`, or `future=` in Python.",
        )
