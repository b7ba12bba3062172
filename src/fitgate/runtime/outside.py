"""Which of a row's values are unlike any in training."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd

from .arrays import Arrays
from .cells.schema import Schema
from .records import Document, Record

PROFILE = "profile.json"
FLOAT32 = float(np.finfo(np.float32).eps)  # Of a value: what a trip through 32 bits can change.


class Range(Record):
    """The range of one training column.

    Attributes:
        is_clock: Whether it tells the time, so that later values are expected and are no drift.
        low, high: Its `outer_range`, with dates in seconds.
    """

    name: str
    kind: Literal["number", "category", "date", "text"]
    is_clock: bool = False
    low: float = 0
    high: float = 0

    def is_out_of_range(self, values: pd.Series | np.ndarray) -> np.ndarray:
        """Mark the values outside training's range. Time may run on for as long again."""
        if self.kind not in ("number", "date"):
            return np.zeros(len(values), bool)
        numbers = in_seconds(values) if self.kind == "date" else np.asarray(values, float)
        high = self.high + (self.high - self.low) if self.is_clock else self.high
        below, above = self._rounding(np.array([self.low, high]))
        return np.asarray((numbers < self.low - below) | (numbers > high + above))

    def _rounding(self, values: np.ndarray) -> np.ndarray:
        """Return how far a number may be from each of these, and still count as the same."""
        most = (self.high - self.low) / 1000 if self.kind == "number" else 0
        return np.asarray(np.minimum(FLOAT32 * np.abs(values), most))


class Ranges(Document):
    """The part of profile.json that a model reads itself."""

    columns: dict[str, Range] = {}


def mark_outside(
    schema: Schema, ranges: Mapping[str, Range], rows: Arrays
) -> dict[str, np.ndarray]:
    """Mark each feature's cells that training had nothing like: by range, label or blank."""
    marks = {}
    for column in schema.features:
        values = rows[name := column.name]
        if column.kind == "category":
            is_new = values.where(column.unseen(values.labels))
        else:
            is_new = column.is_parsed and ranges[name].is_out_of_range(values)
        marks[name] = np.where(rows.blanks(name), column.complete, is_new)
    return marks


def in_seconds(dates: pd.Series | np.ndarray) -> np.ndarray:
    """Return dates as seconds since 1970, with NaN for a blank."""
    return np.asarray((np.asarray(dates) - np.datetime64(0, "us")) / np.timedelta64(1, "s"))
