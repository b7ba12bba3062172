"""The profile: a model's summaries of its training columns, for monitoring and explanations."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd

from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.disclosure import recorded_errors
from fitgate.evaluation.mase import series_keys
from fitgate.evaluation.memo import memoized
from fitgate.evaluation.metric import Actuals
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.monitoring.dependence import Dependence, mean_group_size
from fitgate.monitoring.summaries import BEYOND, BLANK, ColumnSummary, binned_r2
from fitgate.runtime.arrays import Arrays
from fitgate.runtime.card import Scope
from fitgate.runtime.cells.schema import Schema, hash_rows
from fitgate.runtime.cells.text import match_column
from fitgate.runtime.outside import PROFILE as PROFILE
from fitgate.runtime.outside import mark_outside
from fitgate.runtime.predictor import threads
from fitgate.runtime.privacy import MIN_ROWS
from fitgate.runtime.records import Document
from fitgate.runtime.series.features import history_needed
from fitgate.runtime.series.panel import ForecastSpec
from fitgate.training.splits import TEST, Split

MIN_SEGMENT_ROWS = 10  # The MAE of fewer held-out rows is too noisy to compare a segment with.
MAX_RARER_LABELS = 1000  # That have no bin but an MAE of their own. It bounds the file's size.
# Explaining a row takes as many predictions as the background rows times the features squared.
BACKGROUND_ROWS, MAX_NARROW_FEATURES, PREDICTIONS_PER_EXPLANATION = 32, 20, 2_000_000


class Profile(Document):
    """The contents of profile.json: a summary of each column, and of the rows' dependence."""

    columns: dict[str, ColumnSummary] = {}  # The features, the segments and the series' keys.
    segments: tuple[str, ...] = ()  # The columns that `evaluate.segments` names.
    rows: int = 0
    group_size: float = 1  # See `mean_group_size`.
    dependence: Dependence = Dependence()  # Of the absolute errors.
    bias_dependence: Dependence = Dependence()  # Of the signed errors.
    series: tuple[str, ...] = ()  # The columns that identify a series.
    scales: dict[int, float] = {}  # The divisor of MASE, by the hash of each series.

    def encode(self) -> bytes:
        content = {"format": self.format} | self.model_dump(mode="json", exclude_defaults=True)
        return json.dumps(content, separators=(",", ":")).encode()

    def scales_for(self, rows: pd.DataFrame) -> np.ndarray | None:
        """Return the divisor of MASE for each row, or None if the rows do not name their series."""
        if not (self.scales and set(self.series) <= set(rows)):
            return None
        return np.asarray(pd.Series(hash_series(rows, self.series)).map(self.scales), float)

    def outside(self, schema: Schema, rows: pd.DataFrame) -> pd.DataFrame:
        """Mark each feature's cells that are out of range, a new label or a new blank."""
        return pd.DataFrame(mark_outside(schema, self.columns, Arrays.of(rows)), rows.index)


def reference_rows(split: Split) -> np.ndarray:
    """Mark the rows that the reference errors come from: all, or in time the later half.

    The early folds of a time split had little to learn from, so their errors are too large.
    """
    return np.asarray(split.groups >= (np.median(split.groups) if split.forward else 0))


@memoized
def profile_of_series(comparison: Comparison) -> bytes:
    """Summarise a forecast's keys and inputs in its recent periods, and its scales for MASE."""
    dataset = comparison.dataset
    assert isinstance(dataset, SeriesDataset)
    spec, rows = dataset.spec, dataset.split.held_out()
    history = dataset.panel.table(history_needed(spec)).dropna(subset=spec.target)
    scales = _mase_scales(dataset.rows[list(spec.series)].iloc[rows], comparison.actuals[rows])
    profile = profile_of_history(history, spec)
    return profile.model_copy(update={"series": spec.series, "scales": scales}).encode()


def profile_of_history(rows: pd.DataFrame, spec: ForecastSpec) -> Profile:
    """Summarise the keys and inputs in a forecast's history, for the validator."""
    rows = rows.sort_values(spec.time, kind="stable")
    periods, ranks = rows[spec.time].factorize()[0], rows[spec.target].rank().to_numpy()
    summarise = partial(_summary, groups=periods, in_time=True, ranks=ranks, points=BACKGROUND_ROWS)
    names = (*spec.series, *spec.known, *spec.past)
    columns = {name: summarise(rows[name], is_clock=False) for name in names}
    return Profile(columns=columns, rows=len(rows))


def profile_of(comparison: Comparison, name: str, scope: Scope) -> bytes:
    """Summarise the rows that the candidate `name` learns from under `scope`, and its errors."""
    profile = Profile.decode(_profile_of_inputs(comparison, scope), PROFILE)
    split, (actual, predicted) = comparison.dataset.split, recorded_errors(comparison, name)
    held_out = _in_order(split, reference_rows(split) & ~np.isnan(predicted))
    errors, groups = (predicted - actual.values)[held_out], split.groups[held_out]
    of_errors = {
        "columns": _with_bin_errors(profile.columns, comparison.sample, name, scope),
        "dependence": _dependence(np.abs(errors), groups, split.forward),
        "bias_dependence": _dependence(errors, groups, split.forward),
    }
    if actual.scales is not None:
        order = _in_order(split, np.ones(len(actual), bool))
        keys = comparison.dataset.rows[list(profile.series)].iloc[order]
        of_errors["scales"] = _mase_scales(keys, actual[order])
    return profile.model_copy(update=of_errors).encode()


@memoized
def _profile_of_inputs(comparison: Comparison, scope: Scope) -> bytes:
    """Return the part of a profile that is the same for every candidate."""
    dataset, split = comparison.dataset, comparison.dataset.split
    learnt = _in_order(split, _is_learnt(split, scope))
    features = [column.name for column in dataset.schema.features]
    asked = (match_column(s, dataset.rows.columns) for s in comparison.evaluate.segments)
    segments = tuple(filter(None, asked))
    series = series_keys(dataset, comparison.evaluate)
    names = list(dict.fromkeys([*features, *segments, *series]))
    groups, ranks = split.groups[learnt], dataset.target.iloc[learnt].rank().to_numpy()
    points = _background_rows(len(features))

    def summarise(name: str) -> ColumnSummary:
        values = dataset.rows[name].iloc[learnt]
        return _summary(values, name == dataset.time, groups, split.forward, ranks, points)

    with ThreadPoolExecutor(threads()) as pool:  # NumPy does most of this, without the GIL.
        summaries = pool.map(summarise, names)
    return Profile(
        columns=dict(zip(names, summaries, strict=True)),
        segments=segments,
        rows=len(learnt),
        group_size=mean_group_size(split.groups),
        series=series,
    ).encode()


def _with_bin_errors(
    columns: dict[str, ColumnSummary], comparison: Comparison, name: str, scope: Scope
) -> dict[str, ColumnSummary]:
    """Add the candidate's held-out MAE in each bin of each column."""
    split, (actual, predicted) = comparison.dataset.split, recorded_errors(comparison, name)
    held_out = _is_learnt(split, scope) & reference_rows(split) & ~np.isnan(predicted)
    rows, errors = comparison.dataset.rows[held_out], np.abs(predicted - actual.values)[held_out]
    summaries = {}
    for column, summary in columns.items():
        bins = summary.bins(rows[column])
        sums, counts = (np.bincount(bins, each, summary.bin_count) for each in (errors, None))
        by_bin = tuple(
            float(f"{total / count:.6g}") if count >= MIN_SEGMENT_ROWS else None
            for total, count in zip(sums, counts, strict=True)
        )
        rarer = {}
        if summary.kind == "category":
            is_rarer = bins == summary.bin_count - 1
            rarer = _label_errors(rows[column][is_rarer], errors[is_rarer], len(rows))
        summaries[column] = summary.model_copy(update={"errors": by_bin, "rarer_labels": rarer})
    return summaries


def _is_learnt(split: Split, scope: Scope) -> np.ndarray:
    return np.asarray((split.folds[0] != TEST) | (scope == "all_rows"))


def _in_order(split: Split, is_wanted: np.ndarray) -> np.ndarray:
    """Return the marked rows by group, which in a time split is the order of time."""
    rows = np.flatnonzero(is_wanted)
    return rows[np.argsort(split.groups[rows], kind="stable")]


def hash_series(rows: pd.DataFrame, keys: tuple[str, ...]) -> np.ndarray:
    """Return a hash of each row's series, which names it without storing its keys."""
    return hash_rows(rows[list(keys)].astype("str")) if keys else np.zeros(len(rows), np.uint64)


def _mase_scales(keys: pd.DataFrame, actual: Actuals) -> dict[int, float]:
    """Return each series' last divisor of MASE by its hash, if it has MIN_ROWS of these rows."""
    if actual.scales is None:
        return {}
    by_series = pd.Series(actual.scales).groupby(hash_series(keys, tuple(keys)))
    return dict(by_series.last()[by_series.size() >= MIN_ROWS].dropna().to_dict())


def _background_rows(features: int) -> int:
    """Return how many background rows explanations start from: fewer in a wide table."""
    if features <= MAX_NARROW_FEATURES:
        return BACKGROUND_ROWS
    return int(np.clip(PREDICTIONS_PER_EXPLANATION // features**2, 2, BACKGROUND_ROWS // 2))


def _dependence(values: np.ndarray, groups: np.ndarray, in_time: bool) -> Dependence:
    return Dependence.in_time(values) if in_time else Dependence.in_groups(values, groups)


def _summary(
    values: pd.Series,
    is_clock: bool,
    groups: np.ndarray,
    in_time: bool,
    ranks: np.ndarray,
    points: int,
) -> ColumnSummary:
    """Summarise a column. `groups` and the target's `ranks` have a value for each row."""
    # A number that only ever rose with time, such as a year or a running total, will rise on.
    is_clock |= in_time and values.dtype.kind == "f" and values.is_monotonic_increasing
    summary = ColumnSummary.of(values, is_clock, points)
    expected = bins = summary.bins(values)
    if summary.kind == "category":
        # The Good-Turing estimate: a new row's label is unseen as often as a training row's would
        # be if that row, or its whole group, were left out.
        by_label = pd.Series(groups).groupby(values.array)
        is_rare = by_label.transform("size") <= MIN_ROWS
        is_in_one_group = by_label.transform("min") == by_label.transform("max")
        expected = np.where((is_rare | is_in_one_group) & (bins != BLANK), BEYOND, bins)
    shares = np.bincount(expected, minlength=summary.bin_count) / len(bins)
    counted: dict[str, object] = {
        "shares": tuple(shares.round(6).tolist()),
        "typical": summary.typical_values(values, bins),
        "target_r2": round(binned_r2(bins, ranks), 4),
        "dependence": _dependence(bins.astype(float), groups, in_time),
    }
    if summary.kind == "number":
        run_edges = np.flatnonzero(np.diff(values.to_numpy(), prepend=np.nan, append=np.nan) != 0)
        counted["longest_run"] = int(np.diff(run_edges).max())
    return ColumnSummary(**dict(summary) | counted)


def _label_errors(
    labels: pd.Series, errors: np.ndarray, rows: int
) -> dict[str, tuple[float, float]]:
    """Return the MAE of each label that has enough errors, and its share of `rows`."""
    table = pd.Series(errors).groupby(labels.array, observed=True).agg(["mean", "size"])
    table = table[table["size"] >= MIN_SEGMENT_ROWS].nlargest(MAX_RARER_LABELS, "size")
    return {
        str(label): (float(f"{mae:.6g}"), round(size / rows, 6))
        for label, mae, size in table.itertuples()
    }
