"""A model's errors by the values of one column, so that its weak spots can be named."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fitgate.runtime.privacy import MIN_ROWS

MOST_SEGMENTS = 12
MOST_WEAK = 40
BLANK = "(blank)"


@dataclass(frozen=True)
class Segment:
    label: str
    rows: int
    mae: float
    bias: float
    is_biased: bool  # Large beside its MAE, and beyond chance.
    is_weak: bool  # Its MAE is well above that of all rows, and beyond chance.
    excess: float  # The share of all error that would go, were it as good as the average.


@dataclass(frozen=True)
class Grouping:
    """Rows by label, or by quarter of a column with many numbers or dates."""

    codes: np.ndarray
    labels: list[str]  # The last is for blanks.
    is_ordered: bool

    @classmethod
    def of(cls, values: pd.Series) -> "Grouping":
        is_ordered, given = values.dtype.kind in "fM", values.notna().to_numpy()
        codes, distinct = pd.factorize(values, sort=True)
        show = "{:.8g}".format if values.dtype.kind == "f" else _moment if is_ordered else str
        if is_ordered and len(distinct) > MOST_SEGMENTS:
            counts = np.bincount(codes[given])
            quarter = 4 * (np.cumsum(counts) - counts) // counts.sum()
            _, firsts, quarter = np.unique(quarter, return_index=True, return_inverse=True)
            ends = zip(distinct[firsts], distinct[np.append(firsts[1:], 0) - 1], strict=True)
            labels = [" to ".join(dict.fromkeys(map(show, pair))) for pair in ends]
            codes = quarter[codes]
        else:
            labels = list(map(show, distinct))
        return cls(np.where(given, codes, len(labels)), [*labels, BLANK], is_ordered)

    def segments(
        self, errors: np.ndarray, weights: np.ndarray | None = None, rows: np.ndarray | None = None
    ) -> list[Segment]:
        """In the column's order; or, for labels, the weakest first and the plain ones as one."""
        if not len(errors):
            return []
        codes = self.codes if rows is None else self.codes[rows]
        weights = np.ones(len(errors)) if weights is None else weights
        sizes = np.abs(errors)
        terms = (None, weights, weights**2, weights * sizes, weights * errors, weights * errors**2)
        sums = np.array([np.bincount(codes, term, len(self.labels)) for term in terms], float)
        whole, shown, groups = sums.sum(axis=1), np.flatnonzero(sums[0]), {}
        if not self.is_ordered:
            found = _describe(sums, whole)
            labelled = shown[shown < len(self.labels) - 1]
            # A label of one or two rows would show those rows.
            shown = _choose(labelled[np.bincount(self.codes)[labelled] >= MIN_ROWS], found)
            rest = np.setdiff1d(labelled, shown)
            weak = found["is_weak"][rest]
            groups = {"more weak labels": rest[weak], "other labels": rest[~weak]}
        parts: list[tuple[str, list[Any]]] = [(self.labels[code], [code]) for code in shown]
        parts += [(f"({len(of):,} {name})", list(of)) for name, of in groups.items() if len(of)]
        parts += [(BLANK, [-1])] if sums[0, -1] and not self.is_ordered else []
        found = _describe(np.column_stack([sums[:, of].sum(axis=1) for _, of in parts]), whole)
        return [
            Segment(label, **{key: values[at].item() for key, values in found.items()})
            for at, (label, _) in enumerate(parts)
        ]


def _describe(sums: np.ndarray, whole: np.ndarray) -> dict[str, np.ndarray]:
    """Each field of Segment, from sums over each group's rows and over all rows."""
    rows, sample_weight, squared_weight, size, error, square = sums
    usual = whole[3] / whole[1]
    usual_spread = np.sqrt(max(whole[5] / whole[1] - usual**2, 0))
    with np.errstate(all="ignore"):
        mae, bias, chance = (
            size / sample_weight,
            error / sample_weight,
            3 * np.sqrt(squared_weight) / sample_weight,
        )
        spread = np.sqrt(np.maximum(square / sample_weight - bias**2, 0))
        return {
            "rows": rows.astype(int),
            "mae": mae,
            "bias": bias,
            "is_biased": (rows >= 10) & (np.abs(bias) > np.maximum(chance * spread, mae / 4)),
            "is_weak": (rows >= 2) & (mae - usual > np.maximum(chance * usual_spread, usual / 4)),
            "excess": (mae - usual) * sample_weight / (whole[3] or 1),
        }


def _choose(codes: np.ndarray, found: dict[str, np.ndarray]) -> np.ndarray:
    """Every weak label, then the worst by two measures, then the commonest."""

    def top(key: str, among: np.ndarray, most: int) -> list[int]:
        return list(among[np.argsort(-found[key][among], kind="stable")[:most]])

    chosen = top("excess", codes[found["is_weak"][codes]], MOST_WEAK)
    chosen += top("mae", codes, 4) + top("excess", codes, 4)
    room = max(MOST_SEGMENTS, len(set(chosen))) + (len(codes) == MOST_SEGMENTS + 1)
    chosen = list(dict.fromkeys(chosen + top("rows", codes, room)))[:room]
    return np.array(top("mae", np.array(chosen, int), room), int)


def _moment(moment: pd.Timestamp) -> str:
    return str(moment).removesuffix(" 00:00:00")
