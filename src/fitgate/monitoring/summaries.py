"""One column of the training rows in a few numbers: its bins, its range and some typical values."""

from collections import Counter
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from fitgate.config import Kind
from fitgate.evaluation.metric import figure
from fitgate.monitoring import drift
from fitgate.monitoring.dependence import Dependence
from fitgate.runtime.errors import quote
from fitgate.runtime.outside import Range, in_seconds
from fitgate.runtime.privacy import (
    MIN_ROWS,
    common_labels,
    inner_range,
    outer_range,
    rounded,
    rounded_like,
)

# Every column has these bins, and then its own: by value, or by label and one for all rarer labels.
BLANK, BELOW, BEYOND, OWN = range(4)  # An unseen label is BEYOND. Its own bins start at OWN.
BINS, MOST_LABELS = 10, 20
FEW_VALUES = 32  # A number with no more distinct values may be a code, whose mean is meaningless.
LEEWAY = 0.1  # Of the range. The next sample's extremes are often a little farther out.
MOST_ROWS, MOST_TEXTS, MOST_WORDS = 50_000, 2000, 200  # These bound the time and the file's size.
COMMON = 5  # A word is stored only if this many different texts have it, so that no name is.
SECONDS_A_DAY = 86_400

Value = float | str | None  # A date is in seconds.


class Summary(Range):
    """The distribution of one training column, from which no row can be read back.

    Numbers, dates and the lengths of texts are cut into tenths. Labels have a bin each.

    Attributes
    ----------
    edges, sizes
        The upper end of each bin but the last, and `drift.sizes`.
    labels
        The commonest labels.
    points
        Values spread evenly over the column, for the background rows of explanations. They are
        sorted, so that those of two columns make no row.
    shares, typical, errors
        For each bin: its share of the rows, a value in it, and the MAE of its held-out rows.
    rarer
        For labels beyond the commonest: the MAE of their held-out rows, and their share of rows.
    dependence
        How alike the bins of neighbouring rows are.
    longest_run
        The most equal values in a row, which a model of format 2 does not know.
    signal
        The share of the variance of the target's ranks that the bins explain.
    """

    edges: tuple[float, ...] = ()
    sizes: tuple[float, float] = (0, 0)
    labels: tuple[str, ...] = ()
    points: tuple[Value, ...] = ()
    shares: tuple[float, ...] = ()
    typical: tuple[Value, ...] = ()
    errors: tuple[float | None, ...] = ()
    rarer: dict[str, tuple[float, float]] = {}
    dependence: Dependence = Dependence()
    longest_run: int | None = None
    signal: float = 0

    @classmethod
    def uncounted(cls, values: pd.Series, is_clock: bool, points: int) -> Self:
        """Return a column's bins, range and up to `points` points, with nothing counted by bin."""
        kind, name = kind_of(values), str(values.name)
        sample = _sample(values.dropna(), MOST_ROWS)
        if kind != "category" and np.isnan(inner_range(measure(sample))[0]):
            sample = sample[:0]
        points = int(np.clip(len(values) // MIN_ROWS, 1, points))  # More would give rows away.
        blanks = (None,) * (round(points * values.isna().mean()) if len(sample) else points)
        if not len(sample):
            return cls(name=name, kind=kind, points=blanks)
        # The quantile at the middle of each of the equal parts that a point stands for.
        middles = (np.arange(points - len(blanks)) + 0.5) / max(points - len(blanks), 1)
        if kind == "category":
            if not len(counts := common_labels(sample)):
                return cls(name=name, kind=kind, points=(None,) * points)
            at = np.searchsorted(counts.cumsum(), middles * counts.sum())
            labels = tuple(counts.index[:MOST_LABELS])
            return cls(name=name, kind=kind, labels=labels, points=(*counts.index[at], *blanks))
        unit, numbers = _unit(kind), measure(values)
        ordered = np.sort(measure(sample)).clip(*inner_range(numbers))
        bins = int(np.clip(len(ordered) // MIN_ROWS, 1, BINS))
        edges = np.unique(
            _rounded(ordered[np.arange(1, bins) * len(ordered) // bins], ordered, kind)
        )
        low, high = unit * np.array(outer_range(numbers / unit))
        is_text = kind == "text"
        made = (
            _texts(sample, len(middles))
            if is_text
            else _rounded(_points(ordered, middles), ordered, kind)
        )
        size, spread = drift.sizes(ordered)
        return cls(
            name=name,
            kind=kind,
            is_clock=is_clock or kind == "date",
            low=low,
            high=high,
            edges=tuple(edges[edges < ordered[-1]]),
            sizes=(rounded(size, size), rounded(spread, spread)),
            points=(*made, *blanks),
        )

    @property
    def bin_count(self) -> int:
        return OWN + 1 + len(self.labels or self.edges)

    @property
    def is_code(self) -> bool:
        """Whether a number takes few values, as a month or a flag does."""
        is_whole = not any(value % 1 for value in (self.low, *self.edges, self.high))
        return is_whole and self.high - self.low <= FEW_VALUES

    @property
    def numbers(self) -> np.ndarray:
        """The `points` of a column of numbers, without its blanks."""
        return np.array([point for point in self.points if point is not None], float)

    def bins(self, values: pd.Series, known: tuple[str, ...] = ()) -> np.ndarray:
        """Return each row's bin. Given all `known` labels, it tells unseen ones from rare ones."""
        if self.kind == "category":
            labels = values.cat.categories
            rank = pd.Index(self.labels, dtype="str").get_indexer(labels)  # -1 if not a common one.
            otherwise = np.where(labels.isin(known) | (not known), self.bin_count - 1, BEYOND)
            by_code = np.append(np.where(rank < 0, otherwise, OWN + rank), BLANK)  # A blank is -1.
            return np.asarray(by_code[values.cat.codes])
        numbers, leeway = measure(values), LEEWAY * (self.high - self.low)
        beyond = (numbers > self.high + leeway) & (not self.is_clock)
        odd = [np.isnan(numbers), numbers < self.low - leeway, beyond]
        edges = self.edges + self._rounding(np.array(self.edges))
        return np.select(odd, [BLANK, BELOW, BEYOND], OWN + np.searchsorted(edges, numbers))

    def bin_name(self, at: int) -> str:
        """Return words for the values in a bin, such as "above 20 and up to 35"."""
        if self.kind == "category":
            return ["blank", "", "new or rare labels", *map(quote, self.labels), "rarer labels"][at]
        low, *edges, high = map(self._show, (self.low, *self.edges, self.high))
        own = [f"up to {high}"]
        if edges:
            between = [f"above {start} and up to {end}" for start, end in pairwise(edges)]
            own = [f"up to {edges[0]}", *between, f"above {edges[-1]}"]
        return ["blank", f"well below {low}", f"well above {high}", *own][at]

    def _show(self, value: float) -> str:
        if self.kind == "date":
            return str(self.column([value])[0].date())
        # A year takes no comma, and a count no decimals.
        shown = f"{value:.0f}" if value % 1 == 0 and abs(value) < 1e4 else figure(value)
        return f"{shown} characters" if self.kind == "text" else shown

    def typical_of(self, values: pd.Series, bins: np.ndarray) -> tuple[Value, ...]:
        """Return a value for each bin: its median, its label, or a made-up text."""
        own = range(OWN, self.bin_count)
        if self.kind == "category":
            rarer = sorted(common_labels(values[bins == own[-1]]).index)
            return (*[None] * OWN, *self.labels, rarer[0] if rarer else None)
        if self.kind == "text":
            return (*[None] * OWN, *(self.points[at % len(self.points)] for at in own))
        # The bins follow the values, so in the sorted column each is one run.
        numbers = measure(values)
        ordered = np.sort(numbers[bins >= OWN]).clip(*inner_range(numbers))
        parts = np.split(ordered, np.bincount(bins, minlength=own.stop)[OWN:-1].cumsum())
        medians = _rounded(
            [part[len(part) // 2] if len(part) else np.nan for part in parts], ordered, self.kind
        )
        return (*[None] * OWN, *(None if np.isnan(median) else median for median in medians))

    def column(self, values: Any) -> pd.Series:
        """Return stored values, such as `points`, as a column of the type that the model takes."""
        if self.kind in ("category", "text"):
            words = pd.Series(values, dtype="str")
            return words.astype("category") if self.kind == "category" else words
        numbers = np.array(values, float)
        return pd.Series((numbers * 1e6).astype("M8[us]") if self.kind == "date" else numbers)


def measure(values: pd.Series) -> np.ndarray:
    """Return a column as floats: dates in seconds, texts by their length, and blanks as NaN."""
    if values.dtype.kind == "M":
        return in_seconds(values)
    return np.asarray((values.str.len() if values.dtype == "str" else values).astype(float))


def kind_of(values: pd.Series) -> Kind:
    kinds: dict[str, Kind] = {"f": "number", "M": "date"}
    return kinds.get(values.dtype.kind, "category" if values.dtype == "category" else "text")


def _sample(values: pd.Series, most: int) -> pd.Series:
    if len(values) <= most:
        return values
    return values.iloc[np.random.default_rng(0).choice(len(values), most, replace=False)]


def _unit(kind: Kind) -> int:
    """Return what a column's numbers are rounded in: dates in days, so that whole ones stay so."""
    return SECONDS_A_DAY if kind == "date" else 1


def _rounded(figures: Any, ordered: np.ndarray, kind: Kind) -> list[float]:
    unit = _unit(kind)
    return [unit * each for each in rounded_like(np.divide(figures, unit), ordered / unit)]


def _points(ordered: np.ndarray, middles: np.ndarray) -> np.ndarray:
    """Return a point for each equal part of some sorted values: its mean, or a code's own value."""
    if len(np.unique(ordered)) <= FEW_VALUES or not len(middles):
        return np.asarray(ordered[(middles * len(ordered)).astype(int)])
    # A part may end inside a row, so its sum comes from the interpolated running total.
    ends = np.linspace(0, len(ordered), len(middles) + 1)
    totals = np.interp(ends, np.arange(len(ordered) + 1), np.cumsum(np.append(0, ordered)))
    return np.asarray(np.diff(totals) / np.diff(ends))


def _texts(texts: pd.Series, number: int) -> list[str]:
    """Return made-up texts of the usual length, from words that many different texts have."""
    split = [text.split() for text in _sample(texts, MOST_TEXTS)]
    texts_with = Counter(word for words in set(map(frozenset, split)) for word in words)
    common = sorted(word for words in split for word in words if texts_with[word] >= COMMON)
    length = min(int(np.median([len(words) for words in split])), MOST_WORDS)
    drawn = np.random.RandomState(0).randint(len(common) or 1, size=(number, length))
    return [" ".join(common[at] for at in row) if common else "" for row in drawn]
