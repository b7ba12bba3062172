"""One row for each series, origin and step ahead, holding only what was known at the origin."""

import numpy as np
import pandas as pd

from .panel import ForecastSpec, Panel
from .window import FURTHEST, describe, divide, fading_mean, window_length

# Columns that go with the features and are not shown to a learner.
HIDDEN = SERIES, ORIGIN, CENTRE, UNIT, NAIVE, SEASONAL, PAST = tuple(
    f"fitgate:{name}"
    for name in ("series", "origin", "centre", "unit", "naive", "seasonal", "past")
)
STEP = "fitgate:step"
CHUNK_CELLS = 500_000
RECENT = 12  # The periods over which another column's usual value is taken.


def shown(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.drop(columns=list(HIDDEN), errors="ignore")


def reach(spec: ForecastSpec) -> int:
    """How many periods of history a forecast looks at."""
    longest = max(spec.cycles, default=0)
    return max(window_length(spec.season), 2 * longest + spec.horizon + RECENT)


def build(
    panel: Panel, series: np.ndarray, origins: np.ndarray, steps: np.ndarray, *, judged: bool
) -> pd.DataFrame:
    """The rows for pairs of a series and an origin. `steps` has a row of steps for each pair.

    Rows that are to be `judged` or forecast carry their past, for the models of one series.
    """
    width = window_length(panel.spec.season) + 4 * steps.shape[1]
    chunks = np.array_split(np.arange(len(series)), 1 + len(series) * width // CHUNK_CELLS)
    parts = [_part(panel, series[at], origins[at], steps[at]) for at in chunks if len(at)]
    rows = pd.concat(parts, ignore_index=True)
    if judged:
        past = _window(panel.values, series, origins, window_length(panel.spec.season))
        packed = pd.Categorical([values[np.isnan(values).argmin() :].tobytes() for values in past])
        rows[PAST] = packed.repeat(steps.shape[1])
    return rows


def _part(panel: Panel, series: np.ndarray, origins: np.ndarray, steps: np.ndarray) -> pd.DataFrame:
    spec, each = panel.spec, steps.shape[1]
    past = _window(panel.values, series, origins, window_length(spec.season))
    centre, unit, own = describe(past, spec.season, steps)
    for cycle in (cycle for cycle in spec.cycles if cycle != spec.season):
        own |= _echoes(panel, series, origins, steps, cycle, unit)
    numbers = {STEP: steps} | {f"{spec.target}: {name}": part for name, part in own.items()}

    row_series, row_origins = series.repeat(each), origins.repeat(each)
    targets = row_origins + steps.ravel()
    periods = panel.first[row_series] + targets
    calendar = spec.frequency.calendar(periods)
    if spec.season > 1 and spec.season not in spec.frequency.cycles:
        calendar["place in season"] = periods % spec.season
    given = {name: column.array.take(row_series) for name, column in panel.keys.items()}
    given |= {f"{spec.time}: {name}": part.astype(float) for name, part in calendar.items()}
    for name, grid in panel.columns.items():
        given[name] = panel.column(name, row_series, targets if name in spec.known else row_origins)
        if name not in panel.labels:
            recent = _window(grid, series, origins, RECENT)
            usual, size = (fading_mean(v, 0.9, np.nan)[:, None] for v in (recent, np.abs(recent)))
            change = np.reshape(given[name], steps.shape) - usual
            # As a share, a price cut means the same for a dear item and a cheap one.
            numbers[f"{name}: change"] = divide(change, np.abs(change) + size)
            if name in spec.known:
                before = grid[row_series, targets - 1].reshape(steps.shape) - usual
                numbers[f"{name}: change before"] = divide(before, np.abs(before) + size)

    naive = _latest(past)[:, None]
    cycles = past.reshape(len(past), -1, spec.season).swapaxes(1, 2)
    seasonal = np.take_along_axis(_latest(cycles), (steps - 1) % spec.season, 1)
    hidden = {SERIES: series[:, None], ORIGIN: origins[:, None], CENTRE: centre, UNIT: unit}
    hidden |= {NAIVE: naive, SEASONAL: np.where(np.isnan(seasonal), naive, seasonal)}

    def flat(parts: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {name: np.broadcast_to(part, steps.shape).ravel() for name, part in parts.items()}

    # Rounded, so that the last bits of a sum, which vary with the batch, tip no tree's split.
    small = {name: part.astype(np.float32).astype(float) for name, part in flat(numbers).items()}
    return pd.DataFrame(given | small | flat(hidden))


def _echoes(
    panel: Panel,
    series: np.ndarray,
    origins: np.ndarray,
    steps: np.ndarray,
    cycle: int,
    unit: np.ndarray,
) -> dict[str, np.ndarray]:
    """How far the series moved over the same steps, one and two turns of a longer cycle ago."""
    echoes, season = {}, max(panel.spec.season, 3)
    for turns in (1, 2):
        back = (-(-steps // cycle) + turns - 1) * cycle
        pairs, then = series.repeat(steps.shape[1]), (origins[:, None] - back).ravel()
        start = fading_mean(_window(panel.values, pairs, then, min(season, RECENT)), 1, np.nan)
        end = _window(panel.values, pairs, then + steps.ravel(), 1)[:, 0]
        moved = divide((end - start).reshape(steps.shape), unit)
        echoes[f"{turns * cycle} periods back"] = np.nan_to_num(moved).clip(-FURTHEST, FURTHEST)
    return echoes


def _window(grid: np.ndarray, series: np.ndarray, ends: np.ndarray, length: int) -> np.ndarray:
    at = ends[:, None] + np.arange(1 - length, 1)
    return np.where(at >= 0, grid[series[:, None], at.clip(0)], np.nan)


def _latest(values: np.ndarray) -> np.ndarray:
    """The last value that is not blank, along the last axis."""
    backwards = values[..., ::-1]
    at = np.isnan(backwards).argmin(axis=-1, keepdims=True)
    return np.asarray(np.take_along_axis(backwards, at, -1)[..., 0])
