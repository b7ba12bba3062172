"""One column of the training rows in a few numbers: its bins, its range and some typical values."""

from collections import Counter
from typing import Any, Self

import numpy as np
import pandas as pd

from fitgate.config import Kind
from fitgate.evaluation.metric import figure
from fitgate.monitoring import drift
from fitgate.monitoring.dependence import Dependence
from fitgate.runtime.errors import quote
from fitgate.runtime.privacy import MIN_ROWS, common_labels
from fitgate.runtime.records import Record

# Every column has these bins, and then its own: by value, or by label and one for all rarer labels.
BLANK, BELOW, BEYOND, OWN = range(4)  # An unseen label is BEYOND.
BINS, MOST_LABELS, FEW_VALUES = 10, 20, 32
LEEWAY = 0.1  # Of the range. The next sample's extremes are often a little farther out.
MOST_ROWS, MOST_TEXTS, COMMON = 50_000, 2000, 5

Value = float | str | None  # A date is in seconds.


class Summary(Record):
    name: str
    kind: Kind
    is_clock: bool = False  # It is expected to move on.
    low: float = 0  # These four are of a number, a date, or a text's length.
    high: float = 0
    edges: tuple[float, ...] = ()  # The upper end of each bin but the last.
    sizes: tuple[float, float] = (0, 0)
    labels: tuple[str, ...] = ()  # The commonest.
    # Evenly spread over the column and sorted, so that those of two columns make no row.
    points: tuple[Value, ...] = ()
    # For each bin: its share of the rows, a value in it, and the MAE of its held-out rows.
    shares: tuple[float, ...] = ()
    typical: tuple[Value, ...] = ()
    errors: tuple[float | None, ...] = ()
    dependence: Dependence = Dependence()
    signal: float = 0  # The share of the variance of the target's ranks that the bins explain.

    @classmethod
    def outline(cls, values: pd.Series, is_clock: bool, points: int) -> Self:
        """All but what is counted by bin."""
        kind, name = kind_of(values), str(values.name)
        sample = _sample(values.dropna(), MOST_ROWS)
        points = int(np.clip(len(values) // MIN_ROWS, 1, points))  # Or they would be its cells.
        blanks = (None,) * (round(points * values.isna().mean()) if len(sample) else points)
        if not len(sample):
            return cls(name=name, kind=kind, points=blanks)
        middles = (np.arange(points - len(blanks)) + 0.5) / max(points - len(blanks), 1)
        if kind == "category":
            if not len(counts := common_labels(sample)):
                return cls(name=name, kind=kind, points=(None,) * points)
            at = np.searchsorted(counts.cumsum(), middles * counts.sum())
            labels, spread = tuple(counts.index[:MOST_LABELS]), (*counts.index[at], *blanks)
            return cls(name=name, kind=kind, labels=labels, points=spread)
        ordered, everything = np.sort(measure(sample)), measure(values)
        bins = int(np.clip(len(ordered) // MIN_ROWS, 1, BINS))
        edges = np.unique(ordered[np.arange(1, bins) * len(ordered) // bins])
        made = _texts(sample, len(middles)) if kind == "text" else _points(ordered, middles)
        return cls(
            name=name,
            kind=kind,
            is_clock=is_clock or kind == "date",
            low=np.nanmin(everything),
            high=np.nanmax(everything),
            edges=tuple(edges[edges < ordered[-1]]),
            sizes=drift.sizes(ordered),
            points=(*made, *blanks),
        )

    @property
    def bin_count(self) -> int:
        return OWN + 1 + len(self.labels or self.edges)

    def bins(self, values: pd.Series, known: tuple[str, ...] = ()) -> np.ndarray:
        """Each row's bin. `known` are all of training's labels, if unseen ones are to be told."""
        if self.kind == "category":
            labels = values.cat.categories
            own = pd.Index(self.labels, dtype="str").get_indexer(labels)
            rare = np.where(labels.isin(known) | (not known), self.bin_count - 1, BEYOND)
            by_code = np.append(np.where(own < 0, rare, OWN + own), BLANK)
            return np.asarray(by_code[values.cat.codes])
        numbers, leeway = measure(values), LEEWAY * (self.high - self.low)
        beyond = (numbers > self.high + leeway) & (not self.is_clock)
        odd = [np.isnan(numbers), numbers < self.low - leeway, beyond]
        return np.select(odd, [BLANK, BELOW, BEYOND], OWN + np.searchsorted(self.edges, numbers))

    def bin_name(self, first: int, last: int | None = None) -> str:
        """What the rows in a bin, or in several neighbours, have in common."""
        if self.kind == "category":
            return ["blank", "", "new or rare labels", *map(quote, self.labels), "rarer labels"][
                first
            ]
        ends = (self.low, *self.edges, self.high)
        if self.kind == "date":
            shown = [str(day) for day in self.column(ends).dt.date]
        else:
            shown = [
                f"{end:.0f}" if end % 1 == 0 and abs(end) < 1e4 else figure(end) for end in ends
            ]
        unit, last = " characters" * (self.kind == "text"), first if last is None else last
        if first < OWN:
            return ("blank", f"well below {shown[0]}{unit}", f"well above {shown[-1]}{unit}")[first]
        above = [f"above {shown[first - OWN]}"] * (first > OWN)
        up_to = [f"up to {shown[last - OWN + 1]}"] * (last < self.bin_count - 1 or not above)
        return " and ".join(above + up_to) + unit

    def is_out_of_range(self, values: pd.Series) -> np.ndarray:
        """A clock may run on for as long again as it did in training."""
        if self.kind not in ("number", "date"):
            return np.zeros(len(values), bool)
        numbers, high = measure(values), self.high + self.is_clock * (self.high - self.low)
        return np.asarray((numbers < self.low) | (numbers > high))

    def typical_of(self, values: pd.Series, bins: np.ndarray) -> tuple[Value, ...]:
        """A value for each bin. That of a text's bin is made up."""
        step = -(-len(values) // MOST_ROWS)
        values, bins, own = values.iloc[::step], bins[::step], range(OWN, self.bin_count)
        if self.kind == "category":
            rarer = sorted(common_labels(values[bins == own[-1]]).index)
            return (*[None] * OWN, *self.labels, rarer[0] if rarer else None)
        if self.kind == "text":
            return (*[None] * OWN, *(self.points[at % len(self.points)] for at in own))
        numbers = measure(values)
        parts = (np.sort(numbers[bins == at]) for at in own)
        return (*[None] * OWN, *(part[len(part) // 2] if len(part) else None for part in parts))

    def column(self, values: Any) -> pd.Series:
        """Stored values, in the type that the model takes."""
        if self.kind in ("category", "text"):
            words = pd.Series(values, dtype="str")
            return words.astype("category") if self.kind == "category" else words
        numbers = np.array(values, float)
        return pd.Series((numbers * 1e6).astype("M8[us]") if self.kind == "date" else numbers)


def measure(values: pd.Series) -> np.ndarray:
    """Numbers as they are, dates in seconds and texts by their length; a blank is NaN."""
    if values.dtype.kind == "M":
        return np.asarray((values.to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, "s"))
    return np.asarray((values.str.len() if values.dtype == "str" else values).astype(float))


def kind_of(values: pd.Series) -> Kind:
    kinds: dict[str, Kind] = {"f": "number", "M": "date"}
    return kinds.get(values.dtype.kind, "category" if values.dtype == "category" else "text")


def _sample(values: pd.Series, most: int) -> pd.Series:
    return values.sample(most, random_state=0) if len(values) > most else values


def _points(ordered: np.ndarray, middles: np.ndarray) -> list[float]:
    """The means of equal slices, which keep the column's mean. Codes and dates stay possible."""
    distinct = np.unique(ordered)
    if len(distinct) <= FEW_VALUES or not len(middles):
        return list(ordered[(middles * len(ordered)).astype(int)])
    ends = np.linspace(0, len(ordered), len(middles) + 1)
    sums = np.interp(ends, np.arange(len(ordered) + 1), np.cumsum(np.append(0, ordered)))
    means = np.diff(sums) / np.diff(ends)
    step = next((step for step in (86_400, 1) if not (distinct % step).any()), None)
    return list(np.round(means / step) * step if step else means)


def _texts(texts: pd.Series, number: int) -> list[str]:
    """Made-up texts of the usual length, from the words that many different texts have."""
    split = [text.split() for text in _sample(texts, MOST_TEXTS)]
    spread = Counter(word for words in set(map(frozenset, split)) for word in words)
    common = sorted(word for words in split for word in words if spread[word] >= COMMON)
    length = min(int(np.median([len(words) for words in split])), 200)
    drawn = np.random.RandomState(0).randint(len(common) or 1, size=(number, length))
    return [" ".join(common[at] for at in row) if common else "" for row in drawn]
