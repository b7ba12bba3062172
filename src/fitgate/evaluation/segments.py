"""A model's errors by the values of one column, so that its weak spots can be named."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from fitgate.evaluation.metric import cell_figure
from fitgate.runtime.errors import count
from fitgate.runtime.learners.dates import in_days
from fitgate.runtime.privacy import MIN_ROWS, inner_range, rounded_like
from fitgate.runtime.target_kind import QUANTITY, TargetKind
from fitgate.runtime.times.frequency import moment

# A bias or a weakness is named only if it is both large and beyond chance.
LARGE = 0.25  # Of the MAE.
STANDARD_ERRORS = 3
LEAST_ROWS_FOR_BIAS = 10  # With fewer, their own standard error is not to be trusted.
NEGLIGIBLE = 1e-7  # Of a figure: what single precision cannot tell from nothing.
# These keep a table short enough to read.
MOST_SEGMENTS = 12
MOST_WEAK = 40
WORST_SHOWN = 4
BLANK = "(blank)"


@dataclass(frozen=True)
class Segment:
    """The errors of the rows that share a label, or a range of values."""

    label: str
    rows: int
    mae: float
    bias: float
    is_biased: bool
    # Its MAE or, for probabilities, the size of its bias: true ones near a half err most.
    off_by: float
    is_weak: bool  # Its MAE is well above that of all rows or, for probabilities, it is biased.
    excess: float  # The share of all error that would go, were it as good as the average.
    is_merged: bool  # It gathers labels that are not listed.


def exceeds_noise_floor(kind: TargetKind, bias: Any, mae: Any, rows: Any) -> Any:
    """Whether a bias is significant by the least standard error that this kind of target has."""
    return np.abs(bias) > STANDARD_ERRORS * kind.min_bias_error(mae, rows)


@dataclass(frozen=True)
class Grouping:
    """Rows by label, or by quarter of a column with many numbers or dates."""

    codes: np.ndarray  # Each row's position in `labels`.
    labels: list[str]  # The last is for blanks.
    is_ordered: bool
    kind: TargetKind

    @classmethod
    def of(cls, values: pd.Series, kind: TargetKind = QUANTITY, unit: str = "") -> "Grouping":
        """Group rows by a column's values, whose labels show its `unit`."""
        is_ordered = values.dtype.kind in "fM"
        given = values.notna().to_numpy()
        codes, distinct = pd.factorize(values, sort=True)
        writers: dict[str, Any] = {"f": partial(cell_figure, unit=unit), "M": moment}
        show = writers.get(values.dtype.kind, str)
        if is_ordered and len(distinct) > MOST_SEGMENTS:
            cuts = _quartiles(values.to_numpy())
            codes, ends = cuts.searchsorted(values.to_numpy()), list(map(show, pd.Index(cuts)))
            between = [f"above {start} and up to {end}" for start, end in pairwise(ends)]
            labels = [f"up to {ends[0]}", *between, f"above {ends[-1]}"]
        else:
            labels = list(map(show, distinct))
        return cls(np.where(given, codes, len(labels)), [*labels, BLANK], is_ordered, kind)

    def segments(
        self, errors: np.ndarray, weights: np.ndarray | None = None, rows: np.ndarray | None = None
    ) -> list[Segment]:
        """Summarise the errors of `rows`, or of all rows, with blanks last.

        Numbers and dates come in their order. Labels come worst first, and those of no interest
        share a segment. One of fewer than MIN_ROWS rows would show them, and is left out.
        """
        if not len(errors):
            return []
        codes = self.codes if rows is None else self.codes[rows]
        weights = np.ones(len(errors)) if weights is None else weights
        labels = self.labels
        if not self.is_ordered:
            labels, merged = self._merge_labels(_summarise(codes, errors, weights, self.kind))
            codes = merged[codes]
        summary = _summarise(codes, errors, weights, self.kind)
        own, summary = set(self.labels), summary[summary.rows >= MIN_ROWS]
        summary["is_merged"] = [labels[code] not in own for code in summary.index]
        return [Segment(labels[code], *row) for code, *row in summary.itertuples()]

    def _merge_labels(self, summary: pd.DataFrame) -> tuple[list[str], np.ndarray]:
        """Return the labels to show, and for each of the column's codes its position in those."""
        blank = len(self.labels) - 1
        summary = summary.drop(index=blank, errors="ignore")
        shown = _worth_showing(summary[summary.rows >= MIN_ROWS])
        rest = summary.drop(index=shown)
        weak, other = rest.index[rest.is_weak], rest.index[~rest.is_weak]
        labels = [self.labels[code] for code in shown]
        labels.append(f"({count(len(weak), 'more weak label')})")
        labels.append(f"({count(len(other), 'other label')})")
        labels.append(BLANK)
        merged = np.full(len(self.labels), len(labels) - 1)
        merged[shown] = np.arange(len(shown))
        merged[weak] = len(shown)
        merged[other] = len(shown) + 1
        return labels, merged


def _quartiles(values: np.ndarray) -> np.ndarray:
    """Return the distinct quartiles of numbers or dates, rounded so that none is a row's own."""
    given, is_dated = values[~np.isnan(values)], values.dtype.kind == "M"
    numbers = in_days(pd.Series(given)) if is_dated else given
    numbers = numbers.clip(*inner_range(numbers))
    cuts = np.unique(rounded_like(np.quantile(numbers, [0.25, 0.5, 0.75], method="lower"), numbers))
    return (cuts * 86_400).round().astype("M8[s]").astype(values.dtype) if is_dated else cuts


def _summarise(
    codes: np.ndarray, errors: np.ndarray, weights: np.ndarray, kind: TargetKind
) -> pd.DataFrame:
    """Return the numbers of a Segment for each code that has rows, indexed by code."""
    counts = np.bincount(codes)
    present = np.flatnonzero(counts)
    groups, rows = (np.cumsum(counts > 0) - 1)[codes], counts[present]
    group_weight = np.bincount(groups, weights)
    sizes = np.abs(errors)
    overall_mae = np.average(sizes, weights=weights)
    size_deviation = np.sqrt(np.average((sizes - overall_mae) ** 2, weights=weights))
    mae = np.bincount(groups, weights * sizes) / group_weight
    bias = np.bincount(groups, weights * errors) / group_weight
    deviation = np.sqrt(np.bincount(groups, weights * (errors - bias[groups]) ** 2) / group_weight)
    effective_rows = group_weight**2 / np.bincount(groups, weights**2)
    by_chance = STANDARD_ERRORS / np.sqrt(effective_rows)  # In standard deviations.
    is_biased = np.abs(bias) > np.maximum(by_chance * deviation, LARGE * mae)
    # One wild row is no weak segment. On 500 rows with 40 labels that bear on nothing, leaving it
    # out cuts the tables with a weak label from 12% (48% with heavy tails) to 2%.
    worst = pd.Series(weights * sizes).groupby(groups).idxmax().to_numpy()
    others_weight = np.where(rows > 1, group_weight - weights[worst], np.inf)
    others_mae = (mae * group_weight - (weights * sizes)[worst]) / others_weight
    margin = np.maximum(by_chance * size_deviation, LARGE * overall_mae)
    is_weak = np.minimum(mae, others_mae) - overall_mae > margin
    is_exact = mae <= NEGLIGIBLE * overall_mae
    mae, bias = (np.where(is_exact, 0, value) for value in (mae, bias))
    is_biased &= (rows >= LEAST_ROWS_FOR_BIAS) & ~is_exact
    is_biased &= exceeds_noise_floor(kind, bias, mae, rows)
    off_by, usual = mae, overall_mae
    if not kind.is_judged_by_error_size:
        is_weak, off_by, usual = is_biased, np.abs(bias), 0
    numbers = {
        "rows": rows,
        "mae": mae,
        "bias": bias,
        "is_biased": is_biased,
        "off_by": off_by,
        "is_weak": is_weak,
        "excess": (off_by - usual) * group_weight / (weights @ sizes or 1),
    }
    return pd.DataFrame(numbers, present)


def _worth_showing(summary: pd.DataFrame) -> list[int]:
    """Return the codes of the weak labels, the worst and the commonest, the worst first."""
    notable = {
        *summary.excess[summary.is_weak].nlargest(MOST_WEAK).index,
        *summary.off_by.nlargest(WORST_SHOWN).index,
        *summary.excess.nlargest(WORST_SHOWN).index,
    }
    common = summary.rows.drop(index=list(notable)).nlargest(max(MOST_SEGMENTS - len(notable), 0))
    off_by = summary.off_by.loc[sorted({*notable, *common.index})]
    return list(off_by.sort_values(ascending=False, kind="stable").index)
