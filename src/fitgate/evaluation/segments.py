"""Subgroup analysis: a model's errors by the values of one column, tested for weak segments."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from fitgate.evaluation.figures import cell_figure
from fitgate.evaluation.precision import FLOAT32_EPSILON
from fitgate.runtime.errors import count
from fitgate.runtime.learners.dates import in_days
from fitgate.runtime.privacy import MIN_ROWS, inner_range, rounded_like
from fitgate.runtime.target_kind import QUANTITY, TargetKind
from fitgate.runtime.times.frequency import moment

# A bias or a weak segment is reported only if it is both large and significant. These are
# judgements; the critical value is high since many segments are tested.
MIN_EFFECT = 0.25  # As a share of the MAE.
Z_CRITICAL = 3
MIN_ROWS_FOR_BIAS = 10  # Fewer do not give a reliable standard error.

# These keep a table short enough to read.
MAX_SEGMENTS = 12
MAX_WEAK_SEGMENTS = 40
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
    off_by: float  # What segments are ranked by: the MAE or, for probabilities, the absolute bias.
    is_weak: bool  # Its MAE is well above that of all rows or, for probabilities, it is biased.
    excess: float  # The share of the total error that it has beyond an average segment's.
    is_merged: bool  # It pools the labels that are not listed.


def exceeds_noise_floor(kind: TargetKind, bias: Any, mae: Any, rows: Any) -> Any:
    """Whether a bias is significant by the least standard error that this kind of target has."""
    return np.abs(bias) > Z_CRITICAL * kind.min_bias_error(mae, rows)


@dataclass(frozen=True)
class Grouping:
    """Rows grouped by label or, for a column of many numbers or dates, by quartile."""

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
        if is_ordered and len(distinct) > MAX_SEGMENTS:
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

        Numbers and dates come in their order. Labels come worst first, and unremarkable ones are
        pooled. For privacy, a segment of fewer than MIN_ROWS rows is left out.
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
        """Return the labels to show, and a mapping from the old codes to positions in those."""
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
    """Return the distinct quartiles of numbers or dates, rounded so that none discloses a cell."""
    given, is_dated = values[~np.isnan(values)], values.dtype.kind == "M"
    numbers = in_days(pd.Series(given)) if is_dated else given
    numbers = numbers.clip(*inner_range(numbers))
    cuts = np.unique(rounded_like(np.quantile(numbers, [0.25, 0.5, 0.75], method="lower"), numbers))
    return (cuts * 86_400).round().astype("M8[s]").astype(values.dtype) if is_dated else cuts


def _summarise(
    codes: np.ndarray, errors: np.ndarray, weights: np.ndarray, kind: TargetKind
) -> pd.DataFrame:
    """Return the statistics of a `Segment` for each code that has rows, indexed by code.

    Each segment gets two z-tests, with Kish's effective sample size: of its bias against 0, and of
    its MAE against that of all rows.
    """
    counts = np.bincount(codes)
    present = np.flatnonzero(counts)
    segment, rows = (np.cumsum(counts > 0) - 1)[codes], counts[present]
    weight = np.bincount(segment, weights)
    effective_rows = weight**2 / np.bincount(segment, weights**2)

    def segment_mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(segment, weights * values) / weight

    sizes = np.abs(errors)
    mae, bias = segment_mean(sizes), segment_mean(errors)
    overall_mae = np.average(sizes, weights=weights)
    is_exact = mae <= FLOAT32_EPSILON * overall_mae

    bias_se = np.sqrt(segment_mean((errors - bias[segment]) ** 2) / effective_rows)
    is_biased = np.abs(bias) > np.maximum(Z_CRITICAL * bias_se, MIN_EFFECT * mae)
    is_biased &= exceeds_noise_floor(kind, bias, mae, rows)
    is_biased &= (rows >= MIN_ROWS_FOR_BIAS) & ~is_exact
    mae, bias = np.where(is_exact, 0, mae), np.where(is_exact, 0, bias)

    if kind.is_judged_by_error_size:
        mae_se = np.sqrt(np.average((sizes - overall_mae) ** 2, weights=weights) / effective_rows)
        limit = overall_mae + np.maximum(Z_CRITICAL * mae_se, MIN_EFFECT * overall_mae)
        is_weak = np.minimum(mae, _trimmed_means(segment, sizes, weights)) > limit
        off_by, excess = mae, mae - overall_mae
    else:
        is_weak, off_by, excess = is_biased, np.abs(bias), np.abs(bias)
    statistics = {
        "rows": rows,
        "mae": mae,
        "bias": bias,
        "is_biased": is_biased,
        "off_by": off_by,
        "is_weak": is_weak,
        "excess": excess * weight / (weights @ sizes or 1),
    }
    return pd.DataFrame(statistics, present)


def _trimmed_means(segment: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each segment's weighted mean without its largest term; 0 if it has only one.

    One outlier should not make a segment weak. On 500 rows with 40 labels that bear on nothing,
    this cuts the tables with a weak label from 12% (48% with heavy tails) to 2%.
    """
    terms = weights * sizes
    largest = pd.Series(terms).groupby(segment).idxmax().to_numpy()
    total = np.bincount(segment, terms) - terms[largest]
    weight = np.bincount(segment, weights) - weights[largest]
    return np.asarray(total / np.where(np.bincount(segment) > 1, weight, np.inf))


def _worth_showing(summary: pd.DataFrame) -> list[int]:
    """Return the codes of the weak labels, the worst and the commonest, the worst first."""
    notable = {
        *summary.excess[summary.is_weak].nlargest(MAX_WEAK_SEGMENTS).index,
        *summary.off_by.nlargest(WORST_SHOWN).index,
        *summary.excess.nlargest(WORST_SHOWN).index,
    }
    common = summary.rows.drop(index=list(notable)).nlargest(max(MAX_SEGMENTS - len(notable), 0))
    off_by = summary.off_by.loc[sorted({*notable, *common.index})]
    return list(off_by.sort_values(ascending=False, kind="stable").index)
