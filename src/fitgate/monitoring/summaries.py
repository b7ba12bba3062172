"""One training column in a few numbers: its histogram, its range and some typical values."""

from collections import Counter
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field

from fitgate.config import Kind
from fitgate.evaluation.figures import figure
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

# Every histogram starts with three special bins: for blanks, for values below the range, and for
# values beyond it or unseen labels. The regular bins follow: deciles, or labels and then "rarer".
BLANK, BELOW, BEYOND, FIRST_REGULAR = range(4)
MAX_QUANTILE_BINS, MAX_LABEL_BINS = 10, 20
MAX_CODE_VALUES = 32  # A number with no more values may be a code, such as the day of a month.
RANGE_MARGIN = 0.1  # Of the range. The next sample's extremes are often a little farther out.
MAX_SAMPLED_ROWS, MAX_SAMPLED_TEXTS, MAX_WORDS = 50_000, 2000, 200  # These bound time and size.
MIN_TEXTS_WITH_WORD = 5  # A rarer word is not stored, as it may be a person's name.
SECONDS_A_DAY = 86_400

Value = float | str | None  # A date is in seconds.


class ColumnSummary(Range):
    """The distribution of one training column, from which no row can be read back.

    Numbers, dates and the lengths of texts are binned by deciles. Common labels have a bin each.
    """

    edges: tuple[float, ...] = ()  # The upper end of each regular bin but the last.
    median_and_spread: tuple[float, float] = Field((0, 0), alias="sizes")
    labels: tuple[str, ...] = ()  # The commonest.
    # Evenly spaced quantiles, for the background rows of explanations. They are sorted, so that
    # those of two columns make no row.
    points: tuple[Value, ...] = ()
    shares: tuple[float, ...] = ()  # By bin: its share of the rows,
    typical: tuple[Value, ...] = ()  # a value in it,
    errors: tuple[float | None, ...] = ()  # and the MAE of its held-out rows.
    # For labels without a bin of their own: the MAE of their held-out rows, and their share.
    rarer_labels: dict[str, tuple[float, float]] = Field({}, alias="rarer")
    dependence: Dependence = Dependence()  # Of the rows' bin numbers.
    longest_run: int | None = None  # Of equal values. Format 2 lacks it.
    target_r2: float = Field(0, alias="signal")  # See `binned_r2`.

    @classmethod
    def of(cls, values: pd.Series, is_clock: bool, points: int) -> Self:
        """Return a column's bins, range and up to `points` points, with nothing counted by bin."""
        kind, name = kind_of(values), str(values.name)
        sample = _sample(values.dropna(), MAX_SAMPLED_ROWS)
        points = int(np.clip(len(values) // MIN_ROWS, 1, points))  # More would give rows away.
        blanks = (None,) * round(points * values.isna().mean())
        # Each other point stands for an equal part of the values, and lies at its middle.
        middles = (np.arange(points - len(blanks)) + 0.5) / max(points - len(blanks), 1)
        if kind == "category" and len(counts := common_labels(sample)):
            at = np.searchsorted(counts.cumsum(), middles * counts.sum())
            labels = tuple(counts.index[:MAX_LABEL_BINS])
            return cls(name=name, kind=kind, labels=labels, points=(*counts.index[at], *blanks))
        if kind == "category" or np.isnan(inner_range(as_numbers(sample))[0]):
            return cls(name=name, kind=kind, points=(None,) * points)  # Too few values to store.

        unit, numbers = _rounding_unit(kind), as_numbers(values)
        low, high = unit * np.array(outer_range(numbers / unit))
        ordered = np.sort(as_numbers(sample)).clip(*inner_range(numbers))
        bins = int(np.clip(len(ordered) // MIN_ROWS, 1, MAX_QUANTILE_BINS))
        quantiles = ordered[np.arange(1, bins) * len(ordered) // bins]
        edges = np.unique(_rounded(quantiles, ordered, kind))
        median, spread = median_and_spread(ordered)
        given = (
            _synthetic_texts(sample, len(middles))
            if kind == "text"
            else _rounded(_representative_values(ordered, middles), ordered, kind)
        )
        return cls(
            name=name,
            kind=kind,
            is_clock=is_clock or kind == "date",
            low=low,
            high=high,
            edges=tuple(edges[edges < ordered[-1]]),
            median_and_spread=(rounded(median, median), rounded(spread, spread)),
            points=(*given, *blanks),
        )

    @property
    def bin_count(self) -> int:
        return FIRST_REGULAR + 1 + len(self.labels or self.edges)

    @property
    def is_code(self) -> bool:
        """Whether a number takes a few whole values, as a month or a flag does."""
        is_whole = not any(value % 1 for value in (self.low, *self.edges, self.high))
        return is_whole and self.high - self.low <= MAX_CODE_VALUES

    @property
    def numbers(self) -> np.ndarray:
        """The `points` of a column of numbers, without its blanks."""
        return np.array([point for point in self.points if point is not None], float)

    def bins(self, values: pd.Series, known: tuple[str, ...] = ()) -> np.ndarray:
        """Return each row's bin. Given all `known` labels, it tells unseen ones from rare ones."""
        if self.kind == "category":
            labels = values.cat.categories
            rank = pd.Index(self.labels, dtype="str").get_indexer(labels)  # -1 if not a common one.
            if_uncommon = np.where(labels.isin(known) | (not known), self.bin_count - 1, BEYOND)
            by_label = np.where(rank < 0, if_uncommon, FIRST_REGULAR + rank)
            return np.asarray(np.append(by_label, BLANK)[values.cat.codes])  # A blank's code is -1.
        numbers, margin = as_numbers(values), RANGE_MARGIN * (self.high - self.low)
        is_below = numbers < self.low - margin
        is_beyond = (numbers > self.high + margin) & (not self.is_clock)
        edges = self.edges + self._rounding(np.array(self.edges))
        regular = FIRST_REGULAR + np.searchsorted(edges, numbers)
        return np.select([np.isnan(numbers), is_below, is_beyond], [BLANK, BELOW, BEYOND], regular)

    def bin_name(self, at: int) -> str:
        """Return words for the values in a bin, such as "above 20 and up to 35"."""
        if self.kind == "category":
            return ["blank", "", "new or rare labels", *map(quote, self.labels), "rarer labels"][at]
        low, *edges, high = map(self._show, (self.low, *self.edges, self.high))
        regular = [f"up to {high}"]
        if edges:
            between = [f"above {start} and up to {end}" for start, end in pairwise(edges)]
            regular = [f"up to {edges[0]}", *between, f"above {edges[-1]}"]
        return ["blank", f"well below {low}", f"well above {high}", *regular][at]

    def _show(self, value: float) -> str:
        if self.kind == "date":
            return str(self.column([value])[0].date())
        # A year takes no comma, and a count no decimals.
        shown = f"{value:.0f}" if value % 1 == 0 and abs(value) < 10_000 else figure(value)
        return f"{shown} characters" if self.kind == "text" else shown

    def typical_values(self, values: pd.Series, bins: np.ndarray) -> tuple[Value, ...]:
        """Return a value for each regular bin: its median, its label, or a synthetic text."""
        special, regular = (None,) * FIRST_REGULAR, range(FIRST_REGULAR, self.bin_count)
        if self.kind == "category":
            rarer = common_labels(values[bins == regular[-1]]).index
            return (*special, *self.labels, min(rarer, default=None))
        if self.kind == "text":
            return (*special, *(self.points[at % len(self.points)] for at in regular))
        numbers = as_numbers(values)
        ordered = np.sort(numbers[bins >= FIRST_REGULAR]).clip(*inner_range(numbers))
        counts = np.bincount(bins, minlength=self.bin_count)[FIRST_REGULAR:]
        by_bin = np.split(ordered, counts.cumsum()[:-1])
        medians = [part[len(part) // 2] if len(part) else np.nan for part in by_bin]
        medians = _rounded(medians, ordered, self.kind)
        return (*special, *(None if np.isnan(median) else median for median in medians))

    def column(self, values: Any) -> pd.Series:
        """Return stored values, such as `points`, as a column of the type that the model takes."""
        if self.kind in ("category", "text"):
            words = pd.Series(values, dtype="str")
            return words.astype("category") if self.kind == "category" else words
        numbers = np.array(values, float)
        return pd.Series((numbers * 1e6).astype("M8[us]") if self.kind == "date" else numbers)


def as_numbers(values: pd.Series) -> np.ndarray:
    """Return a column as floats: dates in seconds, texts by their length, and blanks as NaN."""
    if values.dtype.kind == "M":
        return in_seconds(values)
    return np.asarray((values.str.len() if values.dtype == "str" else values).astype(float))


def kind_of(values: pd.Series) -> Kind:
    kinds: dict[str, Kind] = {"f": "number", "M": "date"}
    return kinds.get(values.dtype.kind, "category" if values.dtype == "category" else "text")


def median_and_spread(values: np.ndarray) -> tuple[float, float]:
    """Return the median absolute value and the interdecile range of the values that are not 0."""
    values = values[values != 0]
    if not len(values):
        return 0, 0
    return float(np.median(np.abs(values))), float(np.ptp(np.quantile(values, [0.1, 0.9])))


def binned_r2(bins: np.ndarray, ranks: np.ndarray) -> float:
    """Return the adjusted R² of a one-way ANOVA of the target's `ranks` on a column's `bins`."""
    centred, counts = ranks - ranks.mean(), np.bincount(bins)
    total_squares = np.square(centred).sum()
    degrees = len(ranks) - np.count_nonzero(counts)
    if not total_squares or degrees <= 0:
        return 0.0
    between_squares = (np.square(np.bincount(bins, centred)) / np.maximum(counts, 1)).sum()
    r2 = between_squares / total_squares
    return max(0.0, float(1 - (1 - r2) * (len(ranks) - 1) / degrees))


def _sample(values: pd.Series, size: int) -> pd.Series:
    if len(values) <= size:
        return values
    return values.iloc[np.random.default_rng(0).choice(len(values), size, replace=False)]


def _rounding_unit(kind: Kind) -> int:
    """Return what a column's numbers are rounded in: dates in days, so that whole ones stay so."""
    return SECONDS_A_DAY if kind == "date" else 1


def _rounded(figures: Any, ordered: np.ndarray, kind: Kind) -> list[float]:
    unit = _rounding_unit(kind)
    return [unit * each for each in rounded_like(np.divide(figures, unit), ordered / unit)]


def _representative_values(ordered: np.ndarray, middles: np.ndarray) -> np.ndarray:
    """Return the mean of each equal part of some sorted values or, of codes, its middle one."""
    if len(np.unique(ordered)) <= MAX_CODE_VALUES or not len(middles):
        return np.asarray(ordered[(middles * len(ordered)).astype(int)])
    # A part may end inside a row, so its sum comes from the interpolated running total.
    ends = np.linspace(0, len(ordered), len(middles) + 1)
    totals = np.interp(ends, np.arange(len(ordered) + 1), np.cumsum(np.append(0, ordered)))
    return np.asarray(np.diff(totals) / np.diff(ends))


def _synthetic_texts(texts: pd.Series, count: int) -> list[str]:
    """Return texts of the median length, drawn from the unigram distribution of common words."""
    split = [text.split() for text in _sample(texts, MAX_SAMPLED_TEXTS)]
    texts_with = Counter(word for words in set(map(frozenset, split)) for word in words)
    common = sorted(w for words in split for w in words if texts_with[w] >= MIN_TEXTS_WITH_WORD)
    length = min(int(np.median([len(words) for words in split])), MAX_WORDS)
    drawn = np.random.RandomState(0).randint(len(common) or 1, size=(count, length))
    return [" ".join(common[at] for at in row) if common else "" for row in drawn]
