"""The design matrix: a row for each series, origin and step, from what was known at the origin.

A row has the series' keys, the calendar, the table's other columns, and features of the target.
"""

import numpy as np
import pandas as pd

from ..times.frequency import IN_THE_YEAR
from .annual_lags import HISTORY_WEEKS, AnnualLags
from .base_forecast import STATISTIC, Features, scaled, smoothing_features
from .batch import Batch, window_length
from .decomposition import repeat_cycle, subseries
from .panel import ForecastSpec, Panel
from .regressors import known_effects, relative_changes
from .smoothing import divide, last_observed, nanmean
from .weekly_profile import weekly_features

STEP = "fitgate:step"
# The other columns named here go with the features, but no regression model sees them.
SERIES = "fitgate:series"
ORIGIN = "fitgate:origin"
BASE = "fitgate:base"  # The base forecast and the series' scale; see base_forecast.py.
SCALE = "fitgate:scale"
NAIVE = "fitgate:naive"  # The naive and the seasonal naive forecast.
SEASONAL = "fitgate:seasonal"
PAST = "fitgate:past"  # The window of values up to the origin, as bytes.
PANEL = "fitgate:panel"  # Where a learner finds the whole history; see context.py.

MAX_BATCH_CELLS = 500_000  # Bounds the memory that the windows take.
# An earlier level is the mean of a season, within these bounds: steady, and yet local.
MIN_LEVEL_PERIODS, MAX_LEVEL_PERIODS = 3, 12


def learner_columns(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows with only the columns that a regression model may see."""
    hidden = [SERIES, ORIGIN, BASE, SCALE, NAIVE, SEASONAL, PAST, PANEL]
    return rows.drop(columns=hidden, errors="ignore")


def combination_columns(rows: pd.DataFrame, spec: ForecastSpec, *, median: bool) -> list[str]:
    """Return the features of a forecast combination: simple forecasts, and relative changes.

    A combination for the mean leaves out those that estimate a median. That is zero for
    intermittent demand, and least squares would shrink towards it and so understate the total.
    """
    given = {*spec.series, *spec.known, *spec.past}
    wanted = (f"{spec.target}: ", *(f"{name}: change" for name in spec.known + spec.past))
    kinds = [STATISTIC] if median else [STATISTIC, "median", "skew"]
    unwanted = tuple(f"{spec.target}: {kind}" for kind in kinds)
    derived = (name for name in rows if name not in given)
    return [name for name in derived if name.startswith(wanted) and not name.startswith(unwanted)]


def history_needed(spec: ForecastSpec) -> int:
    """Return how many periods of history a forecast looks at, and so a model must store."""
    if spec.week and (_spans_a_year(spec) or spec.holidays):
        return HISTORY_WEEKS * spec.week
    two_cycles = 2 * max(spec.cycles, default=0) + spec.horizon + MAX_LEVEL_PERIODS
    return max(window_length(spec), 0 if spec.week else two_cycles)


def make_rows(
    panel: Panel, series: np.ndarray, origins: np.ndarray, steps: np.ndarray
) -> pd.DataFrame:
    """Return the rows for pairs of a series and an origin. `steps` has a row for each pair."""
    # Roughly, the working cells of one pair.
    cells = window_length(panel.spec) * (1 + len(panel.spec.known) // 4) + 4 * steps.shape[1]
    parts = np.array_split(np.arange(len(series)), 1 + len(series) * cells // MAX_BATCH_CELLS)
    batches = (Batch(panel, series[at, None], origins[at, None], steps[at]) for at in parts)
    return pd.concat([_rows(batch) for batch in batches if len(batch.steps)], ignore_index=True)


def horizon_rows(panel: Panel, series: np.ndarray, origins: np.ndarray) -> pd.DataFrame:
    """Return the rows for every step of the horizon, with PAST for the models of one series."""
    steps = np.tile(np.arange(1, panel.spec.horizon + 1), (len(series), 1))
    windows = Batch(panel, series[:, None], origins[:, None], steps).past
    from_first_value = [values[np.isnan(values).argmin() :].tobytes() for values in windows]
    past = pd.Categorical(from_first_value).repeat(panel.spec.horizon)
    return make_rows(panel, series, origins, steps).assign(**{PAST: past})


def _rows(batch: Batch) -> pd.DataFrame:
    spec, past, steps = batch.panel.spec, batch.past, batch.steps
    target_features = _features_with_week if spec.week else _features_without_week
    if spec.known:
        past_effect, effect = known_effects(batch)
        base, scale, features = target_features(batch, past - past_effect)
        base, features["known effect"] = base + effect, scaled(effect, scale)
    else:
        base, scale, features = target_features(batch, past)
    features = {f"{spec.target}: {name}": values for name, values in features.items()}

    def flat(values: np.ndarray) -> np.ndarray:
        return np.broadcast_to(values, steps.shape).ravel()

    columns = _given_columns(batch)
    for name, values in ({STEP: steps} | features | relative_changes(batch)).items():
        # Rounded, so that the last bits of a sum, which vary with the batch, tip no tree's split.
        columns[name] = flat(values.astype(np.float32)).astype(float)

    naive = last_observed(past)[:, None]
    seasonal = repeat_cycle(last_observed(subseries(past, spec.season)), steps)
    hidden = {SERIES: batch.series, ORIGIN: batch.origins, BASE: base, SCALE: scale}
    hidden |= {NAIVE: naive, SEASONAL: np.where(np.isnan(seasonal), naive, seasonal)}
    return pd.DataFrame(columns | {name: flat(values) for name, values in hidden.items()})


def _features_without_week(batch: Batch, past: np.ndarray) -> Features:
    """Return the smoothing features, and lag features for each calendar cycle but the season.

    A lag feature is how far the series moved over the same steps, one and two cycles ago.
    """
    spec, values = batch.panel.spec, batch.panel.values
    base, scale, features = smoothing_features(past, spec.season, batch.steps)
    level_periods = np.clip(spec.season, MIN_LEVEL_PERIODS, MAX_LEVEL_PERIODS)
    for cycle in (cycle for cycle in spec.cycles if cycle != spec.season):
        cycles_ahead = np.ceil(batch.steps / cycle).astype(int)  # Fewer would pass the origin.
        for back in (1, 2):
            origins = batch.origins - (cycles_ahead + back - 1) * cycle
            before = batch.lookup(values, origins[..., None] + np.arange(1 - level_periods, 1))
            change = batch.lookup(values, origins + batch.steps) - nanmean(before, np.nan)
            features[f"change {back * cycle} periods ago"] = scaled(change, scale)
    return Features(base, scale, features)


def _features_with_week(batch: Batch, past: np.ndarray) -> Features:
    """Return the weekly features, and lag features from earlier years and holidays.

    Past holidays are left out of the profile, and a coming one's effect is added to the base.
    """
    spec, holidays, shape = batch.panel.spec, batch.panel.holidays, batch.steps.shape
    if holidays:
        periods = batch.periods(batch.origins + np.arange(1 - past.shape[1], 1))
        ordinary = np.where(holidays.is_holiday(periods.clip(holidays.first)), np.nan, past)
        past = np.where(np.isnan(ordinary).all(axis=1, keepdims=True), past, ordinary)
    past, steps = _on_local_clock(batch, past) if spec.frequency.zone else (past, batch.steps)
    base, scale, features = weekly_features(past, spec.frequency.per_day, spec.week, steps)

    # Where most values are zero, the scale is small beside any value that is not.
    noise = divide(scale, 1 - features[f"{STATISTIC} zeros"], np.inf)
    arrays = batch.series, batch.origins, batch.targets, base, noise
    annual = AnnualLags(batch.panel, *(np.broadcast_to(a, shape).reshape(-1, 1) for a in arrays))
    lags = annual.features() if _spans_a_year(spec) else {}
    if holidays:
        lags |= annual.holiday_features(holidays)
        base = base + lags["holiday effect"].reshape(shape)
    features |= {name: scaled(values.reshape(shape), scale) for name, values in lags.items()}
    return Features(base, scale, features)


def _spans_a_year(spec: ForecastSpec) -> bool:
    """Whether the history of a series with a weekly season is long enough to show an annual one."""
    return max(spec.cycles, default=0) > spec.week


def _on_local_clock(batch: Batch, past: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the past and the steps as if every day had 24 hours.

    A daily pattern follows the local clock, so a clock change must not shift it by an hour.
    """
    length = past.shape[1]
    elapsed = np.hstack([np.tile(np.arange(1 - length, 1), (len(past), 1)), batch.steps])
    periods = batch.periods(batch.origins + elapsed)
    span = np.arange(periods.min(), periods.max() + 1)
    on_clock = batch.panel.spec.frequency.on_local_clock(span)[periods - span[0]]
    on_clock -= on_clock[:, length - 1, None]  # Like `elapsed`, it now counts from the origin.
    sources = np.arange(length) + (elapsed - on_clock)[:, :length]
    past = np.take_along_axis(past, sources.clip(0, length - 1), axis=1)
    return past, on_clock[:, length:].clip(1)


def _given_columns(batch: Batch) -> dict[str, object]:
    """Return each row's keys, its calendar, and the table's other columns as they were known."""
    panel, spec, each = batch.panel, batch.panel.spec, batch.steps.shape[1]
    series, origins = batch.series.repeat(each), batch.origins.repeat(each)
    columns: dict[str, object] = {name: key.array.take(series) for name, key in panel.keys.items()}
    for name, values in _calendar(panel, batch.periods(batch.targets).ravel()).items():
        columns[f"{spec.time}: {name}"] = values.astype(float)
    for name in panel.columns:
        at = batch.targets.ravel() if name in spec.known else origins
        columns[name] = panel.column(name, series, at)
    return columns


def _calendar(panel: Panel, periods: np.ndarray) -> dict[str, np.ndarray]:
    """Return calendar features, with the days to the nearest holidays or else their number."""
    spec, frequency, holidays = panel.spec, panel.spec.frequency, panel.holidays
    calendar = frequency.calendar(periods)
    if not set(frequency.cycles) <= set(spec.cycles):
        # Over part of a year, the time of year looks like a trend that starts again on 1 January.
        calendar = {name: part for name, part in calendar.items() if name not in IN_THE_YEAR}
    if frequency.is_within_a_day:  # A date would let a learner memorise each day's weather.
        calendar = {name: part for name, part in calendar.items() if not name.startswith("day of")}
    if spec.season > 1 and spec.season not in frequency.cycles:
        calendar["period of season"] = periods % spec.season
    if holidays and frequency.per_day:
        since, until = (days[periods - holidays.first] for days in holidays.distances())
        calendar |= {"days since holiday": since, "days until holiday": until}
    elif holidays:  # A week or a month may be dated by its first day or by its last.
        at = periods - holidays.first
        calendar["holidays from"] = np.diff(holidays.count_before("left"))[at]
        calendar["holidays up to"] = np.diff(holidays.count_before("right"))[at - 1]
    return calendar
