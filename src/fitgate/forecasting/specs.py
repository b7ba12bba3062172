"""Filling in what the `forecast` section leaves open: the time, the series' keys and the season."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from fitgate.config import Forecast
from fitgate.runtime.cells.text import find_column
from fitgate.runtime.errors import FitgateError, quote
from fitgate.runtime.series.frequency import Frequency
from fitgate.runtime.series.panel import ForecastSpec, Panel, number_series
from fitgate.runtime.series.window import divide

USUAL_SEASONS = (4, 7, 12, 24, 52)
LONGEST_GUESSED_SEASON = 400
_PARTS_OF_A_TIME = {"year", "quarter", "month", "week", "day", "hour"}
_PERIOD = re.compile(
    r"(^|[^a-z])(t|ds|time|period|step|date|year|quarter|month|week|day|hour)(?![a-z])"
)


def guess_keys(rows: pd.DataFrame, target: str, given: Forecast) -> Forecast:
    """The section with its time and its series, and each column under the table's own name."""

    def find(names: tuple[str, ...], key: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(find_column(n, rows, f"forecast.{key}") for n in names))

    known, series = find(given.known, "known"), find(given.series or (), "series")
    others = rows.drop(columns=list({target, *series}))
    time = find((given.time,), "time")[0] if given.time else _time(others)
    named = [target, time, *series, *known]
    if twice := [name for name in named if named.count(name) > 1]:
        raise FitgateError(
            f"forecast: {quote(twice[0])} can be only one of the target, the time, a key of the "
            "series and a known column."
        )
    if not (rows[time].dtype.kind == "M" or _is_whole(rows[time].dropna())):
        raise FitgateError(
            f"forecast.time: {quote(time)} must hold dates or whole numbers. Name another column, "
            "or correct data.types."
        )
    if given.series is None and not given.repeats:
        dated = rows[rows[time].notna()]
        series = guess_series(dated[time], dated.drop(columns=named))
        for part in (name for name in series if name.lower() in _PARTS_OF_A_TIME):
            raise FitgateError(
                f"The time seems to be split over {quote(time)} and {quote(part)}. Join them in "
                "one column, such as 2024-03, or name the series in forecast.series."
            )
    return given.model_copy(update={"time": time, "series": series, "known": known})


def make_panel(rows: pd.DataFrame, target: str, past: list[str], given: Forecast) -> Panel:
    """`given` has been through `guess_keys`."""
    time, keys, valued = str(given.time), given.series or (), rows[rows[target].notna()]
    series = number_series(valued, keys)[0]
    frequency = Frequency.of(valued[time], series)
    spans = pd.Series(frequency.periods(valued[time])).groupby(series).agg(["min", "max"])
    longest = int((spans["max"] - spans["min"]).max()) + 1
    cycles = [cycle for cycle in frequency.cycles if cycle < longest - given.horizon]
    settled = {"time": time, "series": keys, "season": 1}
    settled["ends"] = given.ends or ("together" if given.gaps == "zero" else _ends(spans))
    spec = ForecastSpec(
        **given.model_dump() | settled, target=target, past=past, frequency=frequency, cycles=cycles
    )
    panel = Panel.of(rows, spec)
    season = min(cycles, default=1) if frequency.unit != "number" else _season(panel)
    season = given.season or (season if season <= LONGEST_GUESSED_SEASON else 1)
    return replace(panel, spec=spec.model_copy(update={"season": season}))


def _is_whole(column: pd.Series) -> bool:
    return column.dtype.kind == "f" and bool(((column % 1 == 0) & (column.abs() < 2**53)).all())


def _time(rows: pd.DataFrame) -> str:
    """The date with the most values or else the numbers that are named as a time, or count up."""
    dates = [name for name in rows if rows[name].dtype.kind == "M"]
    whole = [name for name in rows if _is_whole(rows[name].dropna())]
    counting = [n for n in whole if 10 < rows[n].nunique() == rows[n].max() - rows[n].min() + 1]
    counts = [n for n in whole if _PERIOD.search(n.lower())] or counting * (len(counting) == 1)
    if not dates + counts:
        raise FitgateError(
            "There is no column of dates to forecast along. Name the column of dates or period "
            "numbers as forecast.time."
        )
    return str(rows[dates or counts].nunique().idxmax())


def guess_series(times: pd.Series, others: pd.DataFrame) -> tuple[str, ...]:
    """The columns that tell the rows of one time apart, and whose values last over time.

    A price or a flag tells rows apart too, but would cut the series into scraps.
    """
    periods, distinct = times.factorize(sort=True)
    codes = {
        str(name): column.factorize(use_na_sentinel=False)[0]
        for name, column in others.items()
        if (column.dtype.kind == "O" or _is_whole(column)) and column.nunique() <= len(times) / 3
    }

    def cells(keys: list[str]) -> tuple[int, float]:
        """How many pairs of a series and a time there are, and the share that follow another."""
        series = np.zeros(len(periods), np.int64)
        for key in keys:
            series = pd.factorize(series * len(periods) + codes[key])[0]
        filled = np.unique(series * (len(distinct) + 1) + periods)
        return len(filled), float((np.diff(filled) == 1).sum() / len(filled))

    keys: list[str] = []
    while (now := cells(keys))[0] < len(periods):
        ranks = {}
        for name in (name for name in codes if name not in keys):
            filled, unbroken = cells([*keys, name])
            is_label = others[name].dtype.kind == "O"
            if filled > 1.1 * now[0] and (is_label or unbroken > 0.6 * now[1] or not keys):
                ranks[name] = is_label, round(unbroken, 1), filled
        if not ranks:
            break
        keys.append(max(ranks, key=ranks.__getitem__))
    for key in list(keys):  # A region says nothing that its store does not.
        if cells([other for other in keys if other != key])[0] == now[0]:
            keys.remove(key)
    return tuple(name for name in codes if name in keys)


def _ends(spans: pd.DataFrame) -> str:
    """Series end apart where stopping early is the rule, or all are counted from one start."""
    early = spans["max"] < spans["max"].max()
    from_one_start = spans["min"].nunique() == 1 and early.sum() >= 10
    return "apart" if early.mean() > (0.2 if from_one_start else 0.5) else "together"


def _season(panel: Panel) -> int:
    """The usual season at which the series' changes repeat, before the test periods."""
    changes = np.diff(panel.values[:2000, : -panel.spec.horizon])
    known = ~np.isnan(changes)
    changes = np.where(known, changes, 0)
    changes -= known * divide(changes.sum(axis=1), known.sum(axis=1))[:, None]
    changes = divide(changes, np.abs(changes).max(axis=1, keepdims=True, initial=0))
    power = (changes**2).sum(axis=1)
    echoes = {
        lag: float(divide((changes[:, lag:] * changes[:, :-lag]).sum(axis=1), power).mean())
        for lag in USUAL_SEASONS
    }
    # Twice a season repeats about as well as the season does.
    bar = max(0.08, 3 / np.sqrt(known.sum() + 1), 0.85 * max(echoes.values()))
    return next((lag for lag, echo in echoes.items() if echo >= bar), 1)
