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
from .series.rows import SCALE, STEP

ROWS_PER_BIN = 100  # Leaves five errors beyond each end of a 90% interval.
MOST_BINS = 10
FAR_OUT = 2.5  # A first fold whose errors are this many times any other's is passed over.
LEAST_ROOT_SPREAD = 0.2  # Beside a mean of 1. No row's interval may shrink to nothing.


class Band(Record):
    """How many spreads an interval reaches below and above each of some predictions (`centres`)."""

    level: float
    centres: tuple[float, ...]
    below: tuple[float, ...]
    above: tuple[float, ...]

    def around(self, predicted: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and upper bounds, interpolating between the centres."""
        below, above = (np.interp(predicted, self.centres, q) for q in (self.below, self.above))
        return predicted + spread * below, predicted + spread * above


def calibrate(actual: np.ndarray, predicted: np.ndarray, spread: np.ndarray, level: float) -> Band:
    """Return the band that holds the share `level` of these errors in each bin of the prediction.

    This is split conformal prediction, normalised by the spread. Rows whose spread is NaN were
    used up in learning it, and do not count.
    """
    usable = np.isfinite(spread)
    errors = ((actual - predicted) / spread)[usable]
    bins, centres = _prediction_bins(predicted[usable], MOST_BINS)
    below = _quantiles(errors, bins, 0.5 - level / 2).clip(max=0)
    above = _quantiles(errors, bins, 0.5 + level / 2).clip(min=0)
    return Band(level=level, centres=tuple(centres), below=tuple(below), above=tuple(above))


def calibrate_in_time(
    actual: np.ndarray,
    predicted: np.ndarray,
    spread: np.ndarray,
    level: float,
    folds: np.ndarray,
    most_bins: int,
) -> Band:
    """Return a band for rows that are split by time, where the future need not be like the past.

    A stretch of time runs high or low as a whole, and the next may do the opposite. So the band is
    as wide on both sides, never narrows as predictions grow, and holds in the worst fold.
    """
    usable = spread > 0
    if not usable.any():
        return Band(level=level, centres=(0,), below=(0,), above=(0,))
    predicted, folds = predicted[usable], folds[usable]
    sizes = np.abs(actual[usable] - predicted) / spread[usable]

    # The first fit had the least to learn from. Where it is far out, it says nothing of the last.
    first, *others = _quantiles(sizes, folds, level)
    if len(others) > 1 and first > FAR_OUT * max(others):
        later = folds > folds.min()
        predicted, folds, sizes = predicted[later], folds[later], sizes[later]

    # The shape: a half-width for each bin, which never falls and is not zero beside any error.
    bins, centres = _prediction_bins(predicted, most_bins)
    widths = np.maximum.accumulate(_quantiles(sizes, bins, level)).clip(min=sizes.mean() / 100)
    # The size: stretch that shape until it reaches the level in every fold.
    if widths.all():
        relative = sizes / np.interp(predicted, centres, widths)
        widths *= _quantiles(relative, folds, level).max()
    return Band(level=level, centres=tuple(centres), below=tuple(-widths), above=tuple(widths))


def _prediction_bins(predicted: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each prediction's bin, and the median prediction of each bin."""
    bins = bins_of(predicted, int(np.clip(len(predicted) // ROWS_PER_BIN, 1, most)))
    return bins, _quantiles(predicted, bins, 0.5)


def _quantiles(values: np.ndarray, groups: np.ndarray, level: float) -> np.ndarray:
    """Return each group's quantile at the positions i / (n + 1), whose coverage is unbiased."""
    parts = (values[groups == group] for group in np.unique(groups))
    return np.array([np.quantile(part, level, method="weibull") for part in parts])


def bins_of(values: np.ndarray, bins: int) -> np.ndarray:
    """Return a bin number for each value. Bins have about equal counts; equal values share one."""
    return np.searchsorted(np.quantile(values, np.arange(1, bins) / bins), values, side="right")


class Widening(Document):
    """A forecast's spread: its series' scale, times the step ahead to a power."""

    power: float

    @classmethod
    def fit(cls, x: pd.DataFrame, errors: np.ndarray) -> "Widening":
        """Find the power as the slope of log error on log step. A random walk's is 0.5."""
        scaled = np.abs(errors) / x[SCALE].where(x[SCALE] > 0)
        # Square roots, so that a few huge errors do not decide the shape.
        roots = np.sqrt(scaled).groupby(x[STEP].to_numpy()).mean()
        roots = roots[roots > 0]
        slope = np.polyfit(np.log(roots.index), np.log(roots), 1)[0] if len(roots) > 1 else 0
        # An interval always widens a little, and never faster than a wrong trend would make it.
        return cls(power=round(float(np.clip(2 * slope, 0.05, 1)), 3))

    def predict(self, x: pd.DataFrame, predicted: np.ndarray) -> np.ndarray:
        return np.asarray(x[SCALE] * x[STEP] ** self.power)


@dataclass(frozen=True)
class Spread:
    """A small LightGBM model of how large a row's error will be, beside the usual one."""

    encoder: Encoder
    booster: Any

    @classmethod
    def fit(cls, sample: Sample, predicted: np.ndarray) -> "Spread | None":
        """Fit it to the errors of out-of-fold predictions. Return None if they are all zero."""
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
        roots = self.booster.predict(matrix, num_threads=1)
        return np.asarray(np.maximum(roots, LEAST_ROOT_SPREAD) ** 2)

    def encode(self) -> bytes:
        return b"\0".join([self.booster.model_to_string().encode(), storage.dumps(self.encoder)])

    @classmethod
    def decode(cls, content: bytes) -> "Spread":
        import lightgbm

        text, _, encoder = content.partition(b"\0")
        return cls(storage.loads(encoder, pickles=False), lightgbm.Booster(model_str=text.decode()))
