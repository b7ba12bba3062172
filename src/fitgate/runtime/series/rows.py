"""One row for each series, origin and step ahead, holding only what was known at the origin.

Throughout, `series` and `origins` list pairs of a series and an origin, and `steps` has a row of
steps ahead for each pair.
"""

import numpy as np
import pandas as pd

from ..times.frequency import IN_THE_YEAR
from .known_effects import departures, known_effects
from .panel import ForecastSpec, Panel
from .smoothing import ahead_in, by_phase, divide, fading_mean
from .weeks import week_features
from .window import TRAITS, Features, in_scales, window_features, window_length
from .years import WEEKS_BACK, EarlierYears

STEP = "fitgate:step"
# The other columns named here go with the features, but no learner sees them.
SERIES = "fitgate:series"
ORIGIN = "fitgate:origin"
BASE = "fitgate:base"  # The base forecast and the series' scale, as window.py explains them.
SCALE = "fitgate:scale"
NAIVE = "fitgate:naive"  # The two baselines' forecasts.
SEASONAL = "fitgate:seasonal"
PAST = "fitgate:past"  # The values up to the origin, as bytes.
PANEL = "fitgate:panel"  # Where a learner finds the whole history; see history.py.

CHUNK_CELLS = 500_000  # Bounds the memory that the windows take.
RECENT = 12  # The periods over which another column's usual value is taken.


def learner_columns(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows with only the columns that a learner may see."""
    hidden = [SERIES, ORIGIN, BASE, SCALE, NAIVE, SEASONAL, PAST, PANEL]
    return rows.drop(columns=hidden, errors="ignore")


def distance_columns(rows: pd.DataFrame, spec: ForecastSpec, *, median: bool) -> list[str]:
    """Return the features that are distances: from the base forecast, or a column's usual value.

    Those that lead towards a median serve only for one. A sparse series' median is zero, and least
    squares would shrink a noisy base forecast towards it, and so miss the total.
    """
    traits = [f"{spec.target}: {trait}" for trait in TRAITS]
    starts = (f"{spec.target}: ", *(f"{name}: change" for name in spec.known + spec.past))
    others = {*traits, *spec.series, *spec.known, *spec.past}
    unwanted = () if median else (f"{spec.target}: median", f"{spec.target}: skew")
    distances = (name for name in rows if name.startswith(starts) and name not in others)
    return [name for name in distances if not name.startswith(unwanted)]


def history_needed(spec: ForecastSpec) -> int:
    """Return how many periods of history a forecast looks at."""
    if spec.week:
        return WEEKS_BACK * spec.week if _has_year(spec) or spec.holidays else window_length(spec)
    longest = max(spec.cycles, default=0)
    return max(window_length(spec), 2 * longest + spec.horizon + RECENT)


def make_rows(
    panel: Panel, series: np.ndarray, origins: np.ndarray, steps: np.ndarray
) -> pd.DataFrame:
    """Return a row of features for each pair and step."""
    width = window_length(panel.spec) * (1 + len(panel.spec.known) // 4) + 4 * steps.shape[1]
    chunks = np.array_split(np.arange(len(series)), 1 + len(series) * width // CHUNK_CELLS)
    parts = [_rows(panel, series[at], origins[at], steps[at]) for at in chunks if len(at)]
    return pd.concat(parts, ignore_index=True)


def horizon_rows(panel: Panel, series: np.ndarray, origins: np.ndarray) -> pd.DataFrame:
    """Return the rows for every step of the horizon, with PAST for the models of one series."""
    horizon = panel.spec.horizon
    rows = make_rows(panel, series, origins, np.tile(np.arange(1, horizon + 1), (len(series), 1)))
    windows = _window(panel.values, series, origins, window_length(panel.spec))
    from_first_value = [values[np.isnan(values).argmin() :].tobytes() for values in windows]
    rows[PAST] = pd.Categorical(from_first_value).repeat(horizon)
    return rows


def _rows(panel: Panel, series: np.ndarray, origins: np.ndarray, steps: np.ndarray) -> pd.DataFrame:
    spec = panel.spec
    past = _window(panel.values, series, origins, window_length(spec))
    features = _features_with_week if spec.week else _features_without_week
    if spec.known:
        before, ahead = _known_effects(panel, series, origins, steps, past)
        base, scale, of_target = features(panel, series, origins, steps, past - before)
        base, of_target["known effect"] = base + ahead, in_scales(ahead, scale)
    else:
        base, scale, of_target = features(panel, series, origins, steps, past)
    computed = {STEP: steps} | {f"{spec.target}: {name}": v for name, v in of_target.items()}
    computed |= _column_changes(panel, series, origins, steps)

    naive = _latest(past)[:, None]
    seasonal = ahead_in(_latest(by_phase(past, spec.season)), steps)
    hidden = {SERIES: series[:, None], ORIGIN: origins[:, None], BASE: base, SCALE: scale}
    hidden |= {NAIVE: naive, SEASONAL: np.where(np.isnan(seasonal), naive, seasonal)}

    columns = _given_columns(panel, series, origins, steps)
    for name, values in computed.items():
        # Rounded, so that the last bits of a sum, which vary with the batch, tip no tree's split.
        columns[name] = (
            np.broadcast_to(values.astype(np.float32), steps.shape).ravel().astype(float)
        )
    for name, values in hidden.items():
        columns[name] = np.broadcast_to(values, steps.shape).ravel()
    return pd.DataFrame(columns)


def _known_effects(
    panel: Panel, series: np.ndarray, origins: np.ndarray, steps: np.ndarray, past: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the effect of the `known` columns on the periods of `past`, and on the steps ahead."""
    spec, length, columns = panel.spec, past.shape[1], []
    for name in spec.known:
        grid = panel.columns[name]
        planned = grid[series[:, None], origins[:, None] + steps]
        values = np.hstack([_window(grid, series, origins, length), planned])
        columns.append(departures(values, ~np.isnan(past), are_labels=name in panel.labels))
    effects = known_effects(past, np.array(columns), spec.week or spec.season)
    return effects[:, :length], effects[:, length:]


def unexplained_past(panel: Panel, series: np.ndarray) -> np.ndarray:
    """Return the latest window of these series, without the effect of their `known` columns."""
    origins = np.full(len(series), panel.present)
    past = _window(panel.values, series, origins, window_length(panel.spec))
    if not panel.spec.known:
        return past
    steps = np.zeros((len(series), 1), int)
    return np.asarray(past - _known_effects(panel, series, origins, steps, past)[0])


def _has_year(spec: ForecastSpec) -> bool:
    """Whether the history of a series that has a week spans a year."""
    return max(spec.cycles, default=0) > spec.week


def _features_with_week(
    panel: Panel, series: np.ndarray, origins: np.ndarray, steps: np.ndarray, past: np.ndarray
) -> Features:
    spec, holidays = panel.spec, panel.holidays
    if holidays:
        at = (panel.first[series] + origins - holidays.first)[:, None]
        since = holidays.distances()[0][(at + np.arange(1 - past.shape[1], 1)).clip(0)]
        ordinary = np.where(since == 0, np.nan, past)
        past = np.where(np.isnan(ordinary).all(axis=1, keepdims=True), past, ordinary)
    past, clock_steps = _by_local_clock(panel, series, origins, steps, past)
    base, scale, features = week_features(past, spec.frequency.per_day, spec.week, clock_steps)

    # Where most values are zero, the scale is small beside any value that is not.
    noise = divide(scale, 1 - features["zeros"], np.inf)
    parts = series[:, None], origins[:, None], origins[:, None] + steps, base, noise
    earlier = EarlierYears(panel, *(np.broadcast_to(part, steps.shape).ravel() for part in parts))
    moves = earlier.moves() if _has_year(spec) else {}
    if holidays:
        effect, of_holidays = earlier.holiday_moves(holidays)
        base, moves = base + effect.reshape(steps.shape), moves | of_holidays
    features |= {name: in_scales(move.reshape(steps.shape), scale) for name, move in moves.items()}
    return base, scale, features


def _by_local_clock(
    panel: Panel, series: np.ndarray, origins: np.ndarray, steps: np.ndarray, past: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the past and the steps with 24 hours in every day, as people's habits have them."""
    if not panel.spec.frequency.zone:
        return past, steps
    length = past.shape[1]
    offsets = np.hstack([np.tile(np.arange(1 - length, 1), (len(past), 1)), steps])
    periods = (panel.first[series] + origins)[:, None] + offsets
    span = np.arange(periods.min(), periods.max() + 1)
    shown = panel.spec.frequency.on_local_clock(span)[periods - span[0]]
    shown -= shown[:, length - 1, None]
    at = (np.arange(length) + offsets[:, :length] - shown[:, :length]).clip(0, length - 1)
    return np.take_along_axis(past, at, axis=1), shown[:, length:].clip(1)


def _features_without_week(
    panel: Panel, series: np.ndarray, origins: np.ndarray, steps: np.ndarray, past: np.ndarray
) -> Features:
    base, scale, features = window_features(past, panel.spec.season, steps)
    for cycle in panel.spec.cycles:
        if cycle != panel.spec.season:
            features |= _earlier_moves(panel, series, origins, steps, cycle, scale)
    return base, scale, features


def _holiday_calendar(panel: Panel, periods: np.ndarray) -> dict[str, np.ndarray]:
    """Return the days to the nearest holidays or, for longer periods, how many they hold."""
    if not (holidays := panel.holidays):
        return {}
    at = periods - holidays.first
    if panel.spec.frequency.per_day:
        since, until = holidays.distances()
        return {"days since holiday": since[at], "days until holiday": until[at]}
    # A week or a month may be named for its first day or for its last.
    return {
        "holidays from": np.diff(holidays.so_far("left"))[at],
        "holidays up to": np.diff(holidays.so_far("right"))[at - 1],
    }


def _given_columns(
    panel: Panel, series: np.ndarray, origins: np.ndarray, steps: np.ndarray
) -> dict[str, object]:
    """Return each row's keys, its calendar, and the table's other columns as they were known."""
    spec = panel.spec
    series = series.repeat(steps.shape[1])
    origins = origins.repeat(steps.shape[1])
    targets = origins + steps.ravel()
    periods = panel.first[series] + targets
    calendar = spec.frequency.calendar(periods)
    if not set(spec.frequency.cycles) <= set(spec.cycles):
        # Part of a year looks like a trend, which would start again on 1 January.
        calendar = {name: part for name, part in calendar.items() if name not in IN_THE_YEAR}
    if spec.frequency.is_within_a_day:  # A date would let a learner memorise each day's weather.
        calendar = {name: part for name, part in calendar.items() if not name.startswith("day of")}
    if spec.season > 1 and spec.season not in spec.frequency.cycles:
        calendar["place in season"] = periods % spec.season
    calendar |= _holiday_calendar(panel, periods)
    columns: dict[str, object] = {name: key.array.take(series) for name, key in panel.keys.items()}
    columns |= {f"{spec.time}: {name}": part.astype(float) for name, part in calendar.items()}
    for name in panel.columns:
        columns[name] = panel.column(name, series, targets if name in spec.known else origins)
    return columns


def _column_changes(
    panel: Panel, series: np.ndarray, origins: np.ndarray, steps: np.ndarray
) -> dict[str, np.ndarray]:
    """Return how far each other column of numbers is from its usual value, from -1 to 1.

    As a share, a price cut means the same for a dear item and a cheap one.
    """
    targets = origins[:, None] + steps
    changes = {}
    for name, grid in panel.columns.items():
        if name in panel.labels:
            continue
        recent = _window(grid, series, origins, RECENT)
        usual = fading_mean(recent, 0.9, np.nan)[:, None]
        size = fading_mean(np.abs(recent), 0.9, np.nan)[:, None]
        periods = {"change": origins[:, None]}
        if name in panel.spec.known:
            periods = {"change": targets, "change before": targets - 1}
        for feature, at in periods.items():
            change = grid[series[:, None], at] - usual
            changes[f"{name}: {feature}"] = divide(change, np.abs(change) + size)
    return changes


def _earlier_moves(
    panel: Panel,
    series: np.ndarray,
    origins: np.ndarray,
    steps: np.ndarray,
    cycle: int,
    scale: np.ndarray,
) -> dict[str, np.ndarray]:
    """Return how far the series moved over the same steps one and two cycles ago, in scales.

    This is how a series learns of a cycle that is not its season.
    """
    series = series.repeat(steps.shape[1])
    level_periods = min(max(panel.spec.season, 3), RECENT)
    cycles_ahead = np.ceil(steps / cycle).astype(int)  # Going back less would pass the origin.
    moves = {}
    for turns in (1, 2):
        then = (origins[:, None] - (cycles_ahead + turns - 1) * cycle).ravel()
        start = fading_mean(_window(panel.values, series, then, level_periods), otherwise=np.nan)
        end = _window(panel.values, series, then + steps.ravel(), 1)[:, 0]
        moves[f"{turns * cycle} periods back"] = in_scales(
            (end - start).reshape(steps.shape), scale
        )
    return moves


def _window(grid: np.ndarray, series: np.ndarray, ends: np.ndarray, length: int) -> np.ndarray:
    """Return the `length` periods up to each end, with NaN before the grid begins."""
    at = ends[:, None] + np.arange(1 - length, 1)
    return np.where(at >= 0, grid[series[:, None], at.clip(0)], np.nan)


def _latest(values: np.ndarray) -> np.ndarray:
    """Return the last value that is not blank, along the last axis."""
    backwards = values[..., ::-1]
    at = np.isnan(backwards).argmin(axis=-1, keepdims=True)
    return np.asarray(np.take_along_axis(backwards, at, -1)[..., 0])
