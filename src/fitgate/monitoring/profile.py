"""The profile: a model's summaries of its training columns, for monitoring and explanations."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd

from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.far_rows import recorded_errors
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
from fitgate.training.splits import Split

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


def profile_of_series(comparison: Comparison, dataset: SeriesDataset) -> Profile:
    """Summarise a forecast's keys and inputs in its recent periods, and its scales for MASE."""
    spec, rows = dataset.spec, dataset.split.held_out()
    history = dataset.panel.table(history_needed(spec)).dropna(subset=spec.target)
    scales = scales_of(dataset.rows[list(spec.series)].iloc[rows], comparison.actuals[rows])
    profile = profile_of_history(history, spec)
    return profile.model_copy(update={"series": spec.series, "scales": scales})


def profile_of_history(rows: pd.DataFrame, spec: ForecastSpec) -> Profile:
    """Summarise the keys and inputs in a forecast's history, for the validator."""
    rows = rows.sort_values(spec.time, kind="stable")
    periods, ranks = rows[spec.time].factorize()[0], rows[spec.target].rank().to_numpy()
    summarise = partial(_summary, periods, True, np.full(len(rows), np.nan), ranks)
    names = (*spec.series, *spec.known, *spec.past)
    columns = {name: summarise(rows[name], False, _background_rows(1)) for name in names}
    return Profile(columns=columns, rows=len(rows))


def profile_of(comparison: Comparison, name: str, scope: Scope) -> Profile:
    """Summarise the rows that the candidate `name` learns from under `scope`, and its errors."""
    dataset, split = comparison.dataset, comparison.dataset.split
    actual, predicted = recorded_errors(comparison, name)
    signed = predicted - actual.values
    errors = np.abs(signed)
    errors[~recent_rows(split)] = np.nan
    order = np.argsort(split.groups, kind="stable")  # In a time split, the order of time.
    learnt = order[np.isin(order, split.train)] if scope == "tested" else order
    judged = order[~np.isnan(errors[order])]

    features = [column.name for column in dataset.schema.features]
    asked = (match_column(s, dataset.rows.columns) for s in comparison.evaluate.segments)
    segments = tuple(filter(None, asked))
    key = dataset.schema.key.name if dataset.schema.key and split.forward else None
    ranks = dataset.target.iloc[learnt].rank().to_numpy()
    summarise = partial(_summary, split.groups[learnt], split.forward, errors[learnt], ranks)
    points = _background_rows(len(features))
    series = series_keys(dataset, comparison.evaluate)
    names = list(dict.fromkeys([*features, *segments, *series]))
    with ThreadPoolExecutor(threads()) as pool:  # NumPy does most of this, without the GIL.
        summaries = pool.map(
            lambda n: summarise(dataset.rows[n].iloc[learnt], n == key, points), names
        )
    return Profile(
        columns=dict(zip(names, summaries, strict=True)),
        segments=segments,
        rows=len(learnt),
        group_size=group_size(split.groups),
        dependence=_dependence(errors[judged], split.groups[judged], split.forward),
        bias_dependence=_dependence(signed[judged], split.groups[judged], split.forward),
        series=series,
        scales=scales_of(dataset.rows[list(series)].iloc[order], actual[order]),
    )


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
    errors: np.ndarray,
    ranks: np.ndarray,
    values: pd.Series,
    is_clock: bool,
    points: int,
) -> Summary:
    """Summarise a column. `groups`, `errors` and the target's `ranks` have a value for each row."""
    # A number that only ever rose with time, such as a year or a running total, will rise on.
    is_clock |= forward and values.dtype.kind == "f" and values.is_monotonic_increasing
    summary = Summary.uncounted(values, is_clock, points)
    bins, judged = summary.bins(values), ~np.isnan(errors)
    tally = partial(np.bincount, minlength=summary.bin_count)
    sums, counts = tally(bins[judged], errors[judged]), tally(bins[judged])
    expected = bins
    if summary.kind == "category":
        # Good and Turing: a new row's label is unknown as often as a training row's would be
        # without that row, or without all the rows of its group.
        labels = pd.Series(groups).groupby(values.array)
        is_rare = labels.transform("size") <= MIN_ROWS
        is_local = labels.transform("min") == labels.transform("max")
        expected = np.where((is_rare | is_local) & (bins != BLANK), BEYOND, bins)
    counted: dict[str, object] = {
        "shares": tuple((tally(expected) / len(bins)).round(6).tolist()),
        "typical": summary.typical_of(values, bins),
        "errors": tuple(
            float(f"{total / rows:.6g}") if rows >= LEAST_IN_BIN else None
            for total, rows in zip(sums, counts, strict=True)
        ),
        "signal": round(drift.signal(bins, ranks), 4),
        "dependence": _dependence(bins.astype(float), groups, forward),
    }
    if summary.kind == "category":
        is_rarer = judged & (bins == summary.bin_count - 1)
        counted["rarer"] = _by_label(values[is_rarer], errors[is_rarer], int(judged.sum()))
    elif summary.kind == "number":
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
