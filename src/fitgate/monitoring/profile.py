"""The profile: a model's summaries of its training columns, for monitoring and explanations."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd

from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.far_rows import recorded_errors
from fitgate.evaluation.memo import memoized
from fitgate.evaluation.metric import Actuals
from fitgate.evaluation.scales import series_keys
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.monitoring import drift
from fitgate.monitoring.dependence import Dependence, group_size
from fitgate.monitoring.summaries import BEYOND, BLANK, Summary
from fitgate.runtime.arrays import Arrays
from fitgate.runtime.card import Scope
from fitgate.runtime.cells.schema import Schema, hash_rows
from fitgate.runtime.cells.text import match_column
from fitgate.runtime.outside import PROFILE as PROFILE
from fitgate.runtime.outside import mark_outside
from fitgate.runtime.predictor import threads
from fitgate.runtime.privacy import MIN_ROWS
from fitgate.runtime.records import Document
from fitgate.runtime.series.panel import ForecastSpec
from fitgate.runtime.series.rows import history_needed
from fitgate.training.splits import TEST, Split

LEAST_IN_BIN = 10  # The MAE of fewer held-out rows is too noisy to hold a segment to.
MOST_RARER = 1000  # Labels with an MAE of their own, beyond the commonest. It bounds the file.


class Profile(Document):
    """The contents of profile.json: a summary of each column, and how the rows hang together."""

    columns: dict[str, Summary] = {}  # The features, and any other segments or keys of series.
    segments: tuple[str, ...] = ()
    rows: int = 0
    group_size: float = 1
    dependence: Dependence = Dependence()  # Of the size of the errors.
    bias_dependence: Dependence = Dependence()  # Of the errors with their signs.
    series: tuple[str, ...] = ()  # The columns that name one.
    scales: dict[int, float] = {}  # MASE's, by the hash of each series.

    def encode(self) -> bytes:
        content = {"format": self.format} | self.model_dump(mode="json", exclude_defaults=True)
        return json.dumps(content, separators=(",", ":")).encode()

    def scales_for(self, rows: pd.DataFrame) -> np.ndarray | None:
        """Return the divisor of MASE for each row, or None if the rows do not name their series."""
        if not (self.scales and set(self.series) <= set(rows)):
            return None
        return np.asarray(pd.Series(hash_series(rows, self.series)).map(self.scales), float)

    def outside(self, schema: Schema, rows: pd.DataFrame) -> pd.DataFrame:
        """Mark each feature's cells that training had nothing like: by range, label or blank."""
        return pd.DataFrame(mark_outside(schema, self.columns, Arrays.of(rows)), rows.index)


def recent_rows(split: Split) -> np.ndarray:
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
    scales = scales_of(dataset.rows[list(spec.series)].iloc[rows], comparison.actuals[rows])
    profile = profile_of_history(history, spec)
    return profile.model_copy(update={"series": spec.series, "scales": scales}).encode()


def profile_of_history(rows: pd.DataFrame, spec: ForecastSpec) -> Profile:
    """Summarise the keys and inputs in a forecast's history, for the validator."""
    rows = rows.sort_values(spec.time, kind="stable")
    periods, ranks = rows[spec.time].factorize()[0], rows[spec.target].rank().to_numpy()
    names, points = (*spec.series, *spec.known, *spec.past), _background_rows(1)
    columns = {name: _summary(periods, True, ranks, rows[name], False, points) for name in names}
    return Profile(columns=columns, rows=len(rows))


def profile_of(comparison: Comparison, name: str, scope: Scope) -> bytes:
    """Summarise the rows that the candidate `name` learns from under `scope`, and its errors."""
    profile = Profile.decode(_profile_of_inputs(comparison, scope), PROFILE)
    split, (actual, predicted) = comparison.dataset.split, recorded_errors(comparison, name)
    judged = _in_order(split, recent_rows(split) & ~np.isnan(predicted))
    errors, groups = (predicted - actual.values)[judged], split.groups[judged]
    found = {
        "columns": _with_errors(profile.columns, comparison.sample, name, scope),
        "dependence": _dependence(np.abs(errors), groups, split.forward),
        "bias_dependence": _dependence(errors, groups, split.forward),
    }
    if actual.scales is not None:
        order = _in_order(split, np.ones(len(actual), bool))
        keys = comparison.dataset.rows[list(profile.series)].iloc[order]
        found["scales"] = scales_of(keys, actual[order])
    return profile.model_copy(update=found).encode()


@memoized
def _profile_of_inputs(comparison: Comparison, scope: Scope) -> bytes:
    """Return the part of a profile that is the same for every candidate."""
    dataset, split = comparison.dataset, comparison.dataset.split
    learnt = _in_order(split, _is_learnt(split, scope))
    features = [column.name for column in dataset.schema.features]
    asked = (match_column(s, dataset.rows.columns) for s in comparison.evaluate.segments)
    segments = tuple(filter(None, asked))
    ranks = dataset.target.iloc[learnt].rank().to_numpy()
    summarise = partial(_summary, split.groups[learnt], split.forward, ranks)
    points = _background_rows(len(features))
    series = series_keys(dataset, comparison.evaluate)
    names = list(dict.fromkeys([*features, *segments, *series]))
    with ThreadPoolExecutor(threads()) as pool:  # NumPy does most of this, without the GIL.
        summaries = pool.map(
            lambda n: summarise(dataset.rows[n].iloc[learnt], n == dataset.time, points), names
        )
    return Profile(
        columns=dict(zip(names, summaries, strict=True)),
        segments=segments,
        rows=len(learnt),
        group_size=group_size(split.groups),
        series=series,
    ).encode()


def _with_errors(
    columns: dict[str, Summary], comparison: Comparison, name: str, scope: Scope
) -> dict[str, Summary]:
    """Add the candidate's held-out MAE in each bin of each column."""
    split, (actual, predicted) = comparison.dataset.split, recorded_errors(comparison, name)
    judged = _is_learnt(split, scope) & recent_rows(split) & ~np.isnan(predicted)
    rows, errors = comparison.dataset.rows[judged], np.abs(predicted - actual.values)[judged]
    found = {}
    for column, summary in columns.items():
        bins = summary.bins(rows[column])
        tally = partial(np.bincount, bins, minlength=summary.bin_count)
        by_bin = tuple(
            float(f"{total / count:.6g}") if count >= LEAST_IN_BIN else None
            for total, count in zip(tally(errors), tally(), strict=True)
        )
        rarer = {}
        if summary.kind == "category":
            is_rarer = bins == summary.bin_count - 1
            rarer = _by_label(rows[column][is_rarer], errors[is_rarer], len(rows))
        found[column] = summary.model_copy(update={"errors": by_bin, "rarer": rarer})
    return found


def _is_learnt(split: Split, scope: Scope) -> np.ndarray:
    return np.asarray((split.folds[0] != TEST) | (scope == "all_rows"))


def _in_order(split: Split, is_wanted: np.ndarray) -> np.ndarray:
    """Return the marked rows by group, which in a time split is the order of time."""
    rows = np.flatnonzero(is_wanted)
    return rows[np.argsort(split.groups[rows], kind="stable")]


def hash_series(rows: pd.DataFrame, keys: tuple[str, ...]) -> np.ndarray:
    """Return a hash of each row's series, which names it without storing its keys."""
    return hash_rows(rows[list(keys)].astype("str")) if keys else np.zeros(len(rows), np.uint64)


def scales_of(keys: pd.DataFrame, actual: Actuals) -> dict[int, float]:
    """Return each series' last divisor of MASE by its hash, if it has MIN_ROWS of these rows."""
    if actual.scales is None:
        return {}
    by_series = pd.Series(actual.scales).groupby(hash_series(keys, tuple(keys)))
    return dict(by_series.last()[by_series.size() >= MIN_ROWS].dropna().to_dict())


def _background_rows(features: int) -> int:
    """Return how many background rows explanations start from.

    Explaining a row costs this number times the features squared, so wide tables get fewer.
    """
    return 32 if features <= 20 else int(np.clip(2e6 // features**2, 2, 16))


def _dependence(values: np.ndarray, groups: np.ndarray, forward: bool) -> Dependence:
    return Dependence.in_time(values) if forward else Dependence.in_groups(values, groups)


def _summary(
    groups: np.ndarray,
    forward: bool,
    ranks: np.ndarray,
    values: pd.Series,
    is_clock: bool,
    points: int,
) -> Summary:
    """Summarise a column. `groups` and the target's `ranks` have a value for each row."""
    # A number that only ever rose with time, such as a year or a running total, will rise on.
    is_clock |= forward and values.dtype.kind == "f" and values.is_monotonic_increasing
    summary = Summary.uncounted(values, is_clock, points)
    expected = bins = summary.bins(values)
    if summary.kind == "category":
        # Good and Turing: a new row's label is unknown as often as a training row's would be
        # without that row, or without all the rows of its group.
        labels = pd.Series(groups).groupby(values.array)
        is_rare = labels.transform("size") <= MIN_ROWS
        is_local = labels.transform("min") == labels.transform("max")
        expected = np.where((is_rare | is_local) & (bins != BLANK), BEYOND, bins)
    shares = np.bincount(expected, minlength=summary.bin_count) / len(bins)
    counted: dict[str, object] = {
        "shares": tuple(shares.round(6).tolist()),
        "typical": summary.typical_of(values, bins),
        "signal": round(drift.signal(bins, ranks), 4),
        "dependence": _dependence(bins.astype(float), groups, forward),
    }
    if summary.kind == "number":
        changes = np.flatnonzero(np.diff(values.to_numpy(), prepend=np.nan, append=np.nan) != 0)
        counted["longest_run"] = int(np.diff(changes).max())
    return Summary(**dict(summary) | counted)


def _by_label(labels: pd.Series, errors: np.ndarray, rows: int) -> dict[str, tuple[float, float]]:
    """Return the MAE of each label that has enough errors, and its share of `rows`."""
    table = pd.Series(errors).groupby(labels.array, observed=True).agg(["mean", "size"])
    table = table[table["size"] >= LEAST_IN_BIN].nlargest(MOST_RARER, "size")
    return {
        str(label): (float(f"{mae:.6g}"), round(size / rows, 6))
        for label, mae, size in table.itertuples()
    }
