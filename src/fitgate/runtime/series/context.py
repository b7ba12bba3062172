"""Each series' raw history, for a learner that reads it in place of the rows' features."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from .features import ORIGIN, PANEL, SERIES, STEP
from .panel import Panel


@dataclass(frozen=True)
class Context:
    """All that was known of one series at one origin, oldest first."""

    target: np.ndarray  # Up to the origin, with NaN where it is unknown.
    known: dict[str, np.ndarray]  # Over the same periods and a horizon more. Labels are text.
    horizon: int


@dataclass(frozen=True, eq=False)
class _Reference:
    """Lets a column point to a panel. Its text leaves the panel out, so it hashes the same."""

    panel: Panel = field(repr=False)


def with_panel(rows: pd.DataFrame, panel: Panel) -> pd.DataFrame:
    """Return the rows with the column that `context_of` needs, which takes a byte a row."""
    column = pd.Categorical.from_codes(np.zeros(len(rows), np.int8), [_Reference(panel)])
    return rows.assign(**{PANEL: column})


def context_of(rows: pd.DataFrame, max_periods: int) -> Context:
    """Return the context of rows that share a series and an origin, and differ in their step.

    The rows' own values of the `known` columns override the panel's, so that shuffling a column
    shows how much it matters.
    """
    panel: Panel = rows[PANEL].iloc[0].panel
    series, origin = int(rows[SERIES].iloc[0]), int(rows[ORIGIN].iloc[0])
    start = max(origin + 1 - max_periods, 0)
    start += int(np.isnan(panel.values[series, start : origin + 1]).argmin())
    periods = np.arange(start, origin + 1 + panel.spec.horizon)
    known = {}
    for name in panel.spec.known:
        values = np.array(panel.column(name, np.array(series), periods), object)
        values[origin - start + rows[STEP].to_numpy(int)] = rows[name].to_numpy(object)
        known[name] = values.astype(str if name in panel.labels else float)
    return Context(panel.values[series, start : origin + 1], known, panel.spec.horizon)
