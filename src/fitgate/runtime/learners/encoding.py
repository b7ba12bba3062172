"""Turns a matrix of numbers, category codes and blanks into what a regressor can take."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

SAMPLE_ROWS = 100_000  # enough to place a median or a quantile
MAX_ONE_HOT_COLUMNS = 1_000
MAX_ONE_HOT_CELLS = 10_000_000
PRIOR_ROWS = 10  # a label's mean target is pulled to the overall mean as if by this many rows
TARGET_FOLDS = 5

Numbers = Literal["raw", "filled", "scaled", "tamed", "unskewed"]


class Encoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Imputes, scales and encodes, keeping the columns in their given order.

    Each choice of `numbers` adds to the one before: "raw" keeps blanks, "filled" gives them the
    median, "scaled" standardises, "tamed" pulls far-out values in, and "unskewed" puts long-tailed
    columns on a log scale. A category of up to `one_hot` labels becomes a column a label, as far
    as memory allows; any other becomes its label's mean target. A blank is a label of its own.
    """

    def __init__(
        self, categorical: Sequence[bool], numbers: Numbers, one_hot: int, seed: int
    ) -> None:
        self.categorical = categorical
        self.numbers = numbers
        self.one_hot = one_hot
        self.seed = seed

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        self.fit_transform(x, y)
        return self

    def fit_transform(self, x: np.ndarray, y: np.ndarray, **_: Any) -> np.ndarray:
        rng = np.random.default_rng(self.seed)
        sample = rng.choice(len(x), min(len(x), SAMPLE_ROWS), replace=False)
        self.summary_ = np.array([self._summarise(column[sample]) for column in x.T])
        labels = {int(i): np.unique(_codes(x[:, i])) for i in np.flatnonzero(self.categorical)}
        # Flat arrays, since skops writes a file for each array it meets.
        self.labels_ = np.concatenate([np.empty(0), *labels.values()])
        self.offsets_ = np.cumsum([0, *(len(labels.get(i, ())) for i in range(x.shape[1]))])
        counts = np.diff(self.offsets_)
        fewest_first = np.argsort(counts, kind="stable")
        used = np.cumsum(counts[fewest_first])[np.argsort(fewest_first)]
        room = min(MAX_ONE_HOT_COLUMNS, MAX_ONE_HOT_CELLS // len(x))
        self.spread_ = (counts > 0) & (counts <= self.one_hot) & (used <= room)
        self.starts_ = np.cumsum([0, *np.where(self.spread_, counts, 1)])
        self.means_ = np.zeros(len(self.labels_))

        out = self.transform(x)
        target = (y - np.mean(y)) / (np.std(y) or 1.0)
        fold = rng.permutation(len(x)) % TARGET_FOLDS
        for i in np.flatnonzero((counts > 0) & ~self.spread_).tolist():
            label = np.searchsorted(labels[i], _codes(x[:, i]))
            cell, size = label * TARGET_FOLDS + fold, counts[i] * TARGET_FOLDS
            sums = np.bincount(cell, target, size).reshape(-1, TARGET_FOLDS)
            rows = np.bincount(cell, minlength=size).reshape(-1, TARGET_FOLDS)
            total, seen = sums.sum(axis=1), rows.sum(axis=1) + PRIOR_ROWS
            self.means_[self.offsets_[i] : self.offsets_[i + 1]] = total / seen
            # A training row gets the mean of the other folds, or it would carry its own target.
            others = (total[:, None] - sums) / (seen[:, None] - rows)
            out[:, self.starts_[i]] = others[label, fold]
        return out

    def transform(self, x: np.ndarray) -> np.ndarray:
        out = np.zeros((len(x), self.starts_[-1]), order="F")
        for i, start in enumerate(self.starts_[:-1]):
            if not self.categorical[i]:
                median, reach, knee, mean, deviation = self.summary_[i]
                shaped = self._shape(x[:, i], median, reach, knee)
                scale = self.numbers not in ("raw", "filled")
                out[:, start] = (shaped - mean) / deviation if scale else shaped
                continue
            span = slice(self.offsets_[i], self.offsets_[i + 1])
            labels, codes = self.labels_[span], _codes(x[:, i])
            label = np.searchsorted(labels, codes).clip(max=len(labels) - 1)
            known = labels[label] == codes
            if self.spread_[i]:
                out[np.arange(len(x)), start + label] = known
            else:
                out[:, start] = self.means_[span][label] * known
        return out

    def _summarise(self, column: np.ndarray) -> tuple[float, ...]:
        present = column[~np.isnan(column)]
        if not len(present) or present.min() == present.max():
            # An infinite deviation silences a column that training could learn nothing from.
            return 0.0, 1.0, 0.0, 0.0, np.inf
        low, median, high = np.quantile(present, [0.02, 0.5, 0.98])
        reach = (high - low) / 4 or np.median(np.abs(present[present != median] - median))
        knee = 0.0
        if self.numbers == "unskewed" and present.min() >= 0:
            skew = np.mean(((present - present.mean()) / present.std()) ** 3)
            knee = np.median(present[present > 0]) / 4 if skew > 1 else 0.0
        shaped = self._shape(column, median, reach, knee)
        return median, reach, knee, shaped.mean(), shaped.std() or np.inf

    def _shape(self, column: np.ndarray, median: float, reach: float, knee: float) -> np.ndarray:
        if self.numbers == "raw":
            return column
        column = np.where(np.isnan(column), median, column)
        if self.numbers in ("filled", "scaled"):
            return column
        # Unchanged within four robust deviations, so a trend carries on; never beyond seven.
        inside = column.clip(median - 4 * reach, median + 4 * reach)
        column = inside + reach * np.arcsinh((column - inside) / reach).clip(-3, 3)
        return np.asarray(np.arcsinh(column / knee)) if knee else column


def _codes(column: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(column), -2, column)
