"""Prediction intervals, calibrated on out-of-fold errors.

A small model of the errors' size (the spread) says which rows are hard. Errors it has not seen,
divided by their spread, then give quantiles in bins of the prediction, so that the level holds
for small and large predictions alike.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from . import storage
from .learners.encoding import Encoder
from .learners.sample import Sample
from .records import Document, Record
from .series.rows import STEP, UNIT

SPREAD_NEEDS_ROWS = 1500
SPREAD_MOST_ROWS = 10_000
ROWS_PER_BIN = 100
MOST_BINS = 10
FAR_OUT = 2.5


class Band(Record):
    level: float
    centres: tuple[float, ...]
    below: tuple[float, ...]
    above: tuple[float, ...]

    def around(self, predicted: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        below, above = (np.interp(predicted, self.centres, q) for q in (self.below, self.above))
        return predicted + spread * below, predicted + spread * above


def calibrate(actual: np.ndarray, predicted: np.ndarray, spread: np.ndarray, level: float) -> Band:
    """A band from the rows that have a spread; the others were used up in learning it."""
    usable = np.isfinite(spread)
    errors, predicted = ((actual - predicted) / spread)[usable], predicted[usable]
    bins = bins_of(predicted, int(np.clip(len(predicted) // ROWS_PER_BIN, 1, MOST_BINS)))
    centres, below, above = [], [], []
    for members in (bins == number for number in np.unique(bins)):
        # Weibull's positions, i / (n + 1), are the ones whose expected coverage is exact.
        low, high = np.quantile(
            errors[members], [0.5 - level / 2, 0.5 + level / 2], method="weibull"
        )
        centres.append(np.median(predicted[members]))
        below.append(min(low, 0))
        above.append(max(high, 0))
    return Band(level=level, centres=tuple(centres), below=tuple(below), above=tuple(above))


def calibrate_in_time(
    actual: np.ndarray,
    predicted: np.ndarray,
    spread: np.ndarray,
    level: float,
    folds: np.ndarray,
    most_bins: int,
) -> Band:
    """The same where the future need not be like the past.

    A stretch of time runs high or low as a whole, and the next may do the opposite. So the band is
    as wide on both sides, never narrows as predictions grow, and holds in the worst fold.
    """
    usable = spread > 0
    if not usable.any():
        return Band(level=level, centres=(0,), below=(0,), above=(0,))
    predicted, folds = predicted[usable], folds[usable]
    sizes = np.abs(actual[usable] - predicted) / spread[usable]

    def quantiles(values: np.ndarray, groups: np.ndarray, of: float) -> np.ndarray:
        parts = (values[groups == group] for group in np.unique(groups))
        return np.array([np.quantile(part, of, method="weibull") for part in parts])

    # The first fit had the least to learn from. Where it is far out, it says nothing of the last.
    first, *others = quantiles(sizes, folds, level)
    if len(others) > 1 and first > FAR_OUT * max(others):
        later = folds > folds.min()
        predicted, folds, sizes = predicted[later], folds[later], sizes[later]
    bins = bins_of(predicted, int(np.clip(len(predicted) // ROWS_PER_BIN, 1, most_bins)))
    centres = quantiles(predicted, bins, 0.5)
    reach = np.maximum.accumulate(quantiles(sizes, bins, level)).clip(min=sizes.mean() / 100)
    if reach.all():
        reach *= quantiles(sizes / np.interp(predicted, centres, reach), folds, level).max()
    return Band(level=level, centres=tuple(centres), below=tuple(-reach), above=tuple(reach))


def bins_of(values: np.ndarray, bins: int) -> np.ndarray:
    """A bin for each value, of about equal counts; equal values share one."""
    return np.searchsorted(np.quantile(values, np.arange(1, bins) / bins), values, side="right")


class Widening(Document):
    """A forecast's spread: its series' usual miss, times the step to a power."""

    power: float

    @classmethod
    def fit(cls, x: pd.DataFrame, errors: np.ndarray) -> "Widening":
        # Square roots, so that a few huge errors do not decide the shape.
        roots = (
            np.sqrt(np.abs(errors) / x[UNIT].where(x[UNIT] > 0)).groupby(x[STEP].to_numpy()).mean()
        )
        roots = roots[roots > 0]
        slope = np.polyfit(np.log(roots.index), np.log(roots), 1)[0] if len(roots) > 1 else 0
        return cls(power=round(float(np.clip(2 * slope, 0.05, 1)), 3))

    def predict(self, x: pd.DataFrame, predicted: np.ndarray) -> np.ndarray:
        return np.asarray(x[UNIT] * x[STEP] ** self.power)


@dataclass(frozen=True)
class Spread:
    """The model of the errors' size."""

    encoder: Encoder
    booster: Any

    @classmethod
    def fit(cls, sample: Sample, predicted: np.ndarray) -> "Spread | None":
        """None where the errors have no size."""
        import lightgbm

        # Square roots, so that a few huge errors do not decide the shape.
        size = np.sqrt(np.abs(sample.y - predicted))
        if not size.mean() > 0:
            return None
        settings = {"num_leaves": 8, "min_data_in_leaf": 50, "max_bin": 63, "learning_rate": 0.1}
        settings |= {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbose": -1}
        encoder = Encoder.plain().fit(sample)
        x = np.column_stack([encoder.transform(sample.x), predicted])
        return cls(encoder, lightgbm.train(settings, lightgbm.Dataset(x, size / size.mean()), 40))

    def predict(self, x: pd.DataFrame, predicted: np.ndarray) -> np.ndarray:
        matrix = np.column_stack([self.encoder.transform(x), predicted])
        return np.asarray(np.maximum(self.booster.predict(matrix, num_threads=1), 0.2) ** 2)

    def encode(self) -> bytes:
        return b"\0".join([self.booster.model_to_string().encode(), storage.dumps(self.encoder)])

    @classmethod
    def decode(cls, content: bytes) -> "Spread":
        import lightgbm

        text, _, encoder = content.partition(b"\0")
        return cls(storage.loads(encoder, pickles=False), lightgbm.Booster(model_str=text.decode()))
