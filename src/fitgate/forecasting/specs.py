"""Filling in what the `forecast` section leaves open: the time, the series' keys and the season."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from fitgate.config import Forecast
from fitgate.runtime.cells.text import find_column
from fitgate.runtime.errors import FitgateError, quote
from fitgate.runtime.series.panel import ForecastSpec, Panel, number_series
from fitgate.runtime.series.smoothing import divide, nancount, nanmean
from fitgate.runtime.times.inference import infer_frequency

# Guessing the season.
MAX_GUESSED_SEASON = 400  # The window of history spans four seasons, so a longer one is slow.
USUAL_SEASONS = (4, 7, 12, 24, 52)  # Those that are tried where the times are period numbers.
MAX_SERIES_SAMPLED = 2000  # Enough to show a season, and it bounds the time.
MIN_AUTOCORRELATION = 0.08  # A weaker season is not worth modelling, however significant.
MIN_STANDARD_ERRORS = 3  # More than the usual 2, since several lags are tried.
MIN_SHARE_OF_BEST = 0.85  # A multiple of the season correlates about as well, so the shorter wins.

# Guessing the time and the keys.
MIN_COUNTED_PERIODS = 11  # Fewer consecutive whole numbers may well be a rating or a code.
MIN_ROWS_PER_KEY_VALUE = 3  # A column with more distinct values is an id or a measurement.
MIN_KEY_GAIN = 1.1  # A key must tell this many times as many rows apart as the keys before it.
MIN_KEY_CONTINUITY = 0.6  # A further numeric key must keep this share of the consecutive periods.
_PARTS_OF_A_TIME = {"year", "quarter", "month", "week", "day", "hour"}
_PERIOD = re.compile(
    r"(^|[^a-z])(t|ds|time|period|step|date|year|quarter|month|week|day|hour)(?![a-z])"
)


def guess_keys(rows: pd.DataFrame, target: str, given: Forecast) -> Forecast:
    """Return the section with its time and series filled in, and names spelt as in the table."""

    def find(names: tuple[str, ...], key: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(find_column(n, rows, f"forecast.{key}") for n in names))

    known, series = find(given.known, "known"), find(given.series or (), "series")
    others = rows.drop(columns=list({target, *series}))
    time = find((given.time,), "time")[0] if given.time else _guess_time(others)
    named = [target, time, *series, *known]
    if twice := [name for name in named if named.count(name) > 1]:
        raise FitgateError(
            f"forecast: {quote(twice[0])} can be only one of the target, the time, a key of the "
            "series and a known column."
        )
    if not (rows[time].dtype.kind == "M" or _is_whole(rows[time].dropna())):
        raise FitgateError(
            f"forecast.time: {quote(time)} must hold dates or whole numbers, but has cells such as "
            f"{quote(next(iter(rows[time].dropna()), ''))}. Write dates as 2024-01-31, name "
            "another column, or correct data.types."
        )
    if given.series is None:
        dated = rows[rows[time].notna()]
        series = guess_series(dated[time], dated.drop(columns=named))
        parts = [name for name in series if name.lower() in _PARTS_OF_A_TIME]
        if parts and not given.repeats:
            raise FitgateError(
                f"The time seems to be split over {quote(time)} and {quote(parts[0])}. Join them "
                "in one column, such as 2024-03, or name the series in forecast.series."
            )
        series = tuple(name for name in series if name not in parts)
    return given.model_copy(update={"time": time, "series": series, "known": known})


def make_panel(
    rows: pd.DataFrame, target: str, past: list[str], given: Forecast, zone: str = ""
) -> Panel:
    """Settle the frequency and the season, and return the rows as a panel.

    `given` comes from `guess_keys`. `past` names the columns that are not known in advance.
    `zone` is the clock that the times are on.
    """
    time, keys = str(given.time), given.series or ()
    valued = rows[rows[target].notna()]
    series = number_series(valued, keys)[0]
    frequency = infer_frequency(valued[time], series, zone, absent_is_zero=given.gaps == "zero")
    spans = pd.Series(frequency.periods(valued[time])).groupby(series).agg(["min", "max"])
    longest = int((spans["max"] - spans["min"]).max()) + 1
    cycles = [cycle for cycle in frequency.cycles if cycle < longest - given.horizon]
    # `apart` is never guessed: it lets a fit learn from dates that are in another series' test.
    settled = {"time": time, "series": keys, "season": 1, "ends": given.ends or "together"}
    spec = ForecastSpec(
        **given.model_dump() | settled, target=target, past=past, frequency=frequency, cycles=cycles
    )
    if given.holidays and frequency.unit == "number":
        raise FitgateError(
            f"forecast.holidays needs dates, and {quote(time)} holds period numbers. Name a column "
            "of dates in forecast.time, or remove forecast.holidays."
        )
    panel = Panel.of(spec.align(rows), spec)
    season = min(cycles, default=1) if frequency.unit != "number" else _guess_season(panel)
    season = given.season or (season if season <= MAX_GUESSED_SEASON else 1)
    return replace(panel, spec=spec.model_copy(update={"season": season}))


def _is_whole(column: pd.Series) -> bool:
    return column.dtype.kind == "f" and bool(((column % 1 == 0) & (column.abs() < 2**53)).all())


def _guess_time(rows: pd.DataFrame) -> str:
    """Return the column with most values among the dates, or else among the period numbers.

    Whole numbers are periods if they are named as a time, or are the only ones that count up.
    """
    dates = [name for name in rows if rows[name].dtype.kind == "M"]
    whole = [name for name in rows if _is_whole(rows[name].dropna())]
    named = [name for name in whole if _PERIOD.search(name.lower())]
    spans = {name: rows[name].max() - rows[name].min() + 1 for name in whole}
    counting = [n for n in whole if MIN_COUNTED_PERIODS <= rows[n].nunique() == spans[n]]
    choices = dates or named or (counting if len(counting) == 1 else [])
    if not choices:
        raise FitgateError(
            "There is no column of dates to forecast along. Name the column of dates or period "
            "numbers as forecast.time."
        )
    return str(rows[choices].nunique().idxmax())


def guess_series(times: pd.Series, others: pd.DataFrame) -> tuple[str, ...]:
    """Return the columns that tell the rows of one time apart, and whose values last over time.

    Keys are added greedily until no series has two rows at one time. A price or a flag tells rows
    apart too, but would cut the series into fragments. So labels are preferred to numbers, and
    then the column that leaves most periods consecutive.
    """
    periods = times.factorize(sort=True)[0]
    codes = {
        str(name): column.factorize(use_na_sentinel=False)[0]
        for name, column in others.items()
        if (column.dtype.kind == "O" or _is_whole(column))
        and column.nunique() * MIN_ROWS_PER_KEY_VALUE <= len(times)
    }

    def occupancy_by(keys: list[str]) -> tuple[int, float]:
        series = np.zeros(len(periods), np.int64)
        for key in keys:
            series = pd.factorize(series * len(periods) + codes[key])[0]
        return occupancy(series, periods)

    keys: list[str] = []
    cells, continuity = occupancy_by(keys)
    while cells < len(periods):
        ranks = {}
        for name in (name for name in codes if name not in keys):
            new_cells, new_continuity = occupancy_by([*keys, name])
            is_label = others[name].dtype.kind == "O"
            lasts = is_label or not keys or new_continuity > MIN_KEY_CONTINUITY * continuity
            if lasts and new_cells > MIN_KEY_GAIN * cells:
                ranks[name] = is_label, round(new_continuity, 1), new_cells
        if not ranks:
            break
        keys.append(max(ranks, key=ranks.__getitem__))
        cells, continuity = occupancy_by(keys)
    for key in list(keys):  # Drop a key that another determines, as a store does its region.
        if occupancy_by([other for other in keys if other != key])[0] == cells:
            keys.remove(key)
    return tuple(name for name in codes if name in keys)


def occupancy(series: np.ndarray, periods: np.ndarray) -> tuple[int, float]:
    """Count the cells of series by periods that have a row, and the share that follow another."""
    cells = np.unique(series * (periods.max() + 2) + periods)
    return len(cells), float((np.diff(cells) == 1).sum() / len(cells))


def _guess_season(panel: Panel) -> int:
    """Return the shortest usual lag at which the first differences are autocorrelated, or 1."""
    differences = np.diff(panel.values[:MAX_SERIES_SAMPLED, : -panel.spec.horizon])
    standard_error = 1 / np.sqrt(nancount(differences).sum() + 1)
    centred = np.nan_to_num(differences - nanmean(differences)[:, None])
    centred = divide(centred, np.abs(centred).max(axis=1, keepdims=True, initial=0))  # No overflow.
    squares = (centred**2).sum(axis=1)
    acf = {
        lag: float(divide((centred[:, lag:] * centred[:, :-lag]).sum(axis=1), squares).mean())
        for lag in USUAL_SEASONS
    }
    near_best = MIN_SHARE_OF_BEST * max(acf.values())
    needed = max(MIN_AUTOCORRELATION, MIN_STANDARD_ERRORS * standard_error, near_best)
    return next((lag for lag in USUAL_SEASONS if acf[lag] >= needed), 1)
