"""Encodes a column of dates: the time itself, and its place in the day, week, month and year."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from .scales import Numbers, Scale, Scales

YEAR = 365.2425


def _circle(turns: np.ndarray) -> list[np.ndarray]:
    """Return the sine and cosine of a place in a cycle, so that December lies beside January."""
    return [np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)]


def _months(days: np.ndarray) -> np.ndarray:
    return np.asarray(np.floor(days).astype("M8[D]"), "M8[M]")


# Each cycle's length in days, and its columns from the days since 1970.
CYCLES: dict[str, tuple[float, Callable[[np.ndarray], list[np.ndarray]]]] = {
    "day": (1, lambda days: [days % 1, *_circle(days % 1)]),
    "week": (7, lambda days: [np.floor(days) % 7 == day for day in range(7)]),
    "month": (30, lambda days: [np.floor(days) - _months(days).astype("M8[D]").astype(float)]),
    "year": (YEAR, lambda days: [_months(days).astype(int) % 12, *_circle(days // 1 / YEAR)]),
}


@dataclass(frozen=True)
class Dates:
    """The cycles that training kept, and a scale for each column. The first is the time itself."""

    cycles: tuple[str, ...]
    scales: tuple[Scale, ...] = ()

    @classmethod
    def fit(
        cls,
        values: pd.Series,
        numbers: Numbers,
        rounds: Mapping[str, float],
        ceiling: float = np.inf,
    ) -> Self:
        """Return an encoding with the cycles that the dates go round as often as `rounds` asks.

        Part of a cycle looks like a trend. A model that has both sets one against the other, and
        runs away as soon as they part. The time itself stops at `ceiling`, in days.
        """
        days = in_days(values)
        days = days[~np.isnan(days)]
        span = np.ptp(days) if len(days) else 0
        cycles = [name for name, (length, _) in CYCLES.items() if span >= rounds[name] * length]
        cycles = [name for name in cycles if name != "day" or (days % 1).any()]
        time, *parts = cls(tuple(cycles))._parts(values)
        # Pulling far-out values in would flatten a rare weekday or hour.
        plain: Numbers = numbers if numbers in ("raw", "filled") else "scaled"
        trend = Scale.of(time, numbers, ceiling)
        return cls(tuple(cycles), (trend, *(Scale.of(part, plain) for part in parts)))

    def apply(self, values: pd.Series) -> np.ndarray:
        time, *parts = self._parts(values)
        cycles = self._of_cycles.apply(np.array(parts)) if parts else np.empty(0)
        return np.array([self.scales[0].apply(time), *cycles]).T

    @cached_property
    def _of_cycles(self) -> Scales:
        return Scales(self.scales[1:])

    def _parts(self, values: pd.Series) -> list[np.ndarray]:
        """Return the columns before scaling."""
        days = in_days(values)
        blank, known = np.isnan(days), np.nan_to_num(days)
        parts = (part for name in self.cycles for part in CYCLES[name][1](known))
        return [days, *(np.where(blank, np.nan, part) for part in parts)]


def in_days(values: pd.Series) -> np.ndarray:
    """Return dates as days since 1970, with NaN for a blank."""
    return np.asarray((values.to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, "D"))
