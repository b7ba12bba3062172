"""What a model keeps of its table, so that the gate can tell its rows from new and changed ones."""

from collections.abc import Callable
from typing import Self

import numpy as np
import pandas as pd

from fitgate.evaluation.metric import Actuals
from fitgate.files import fingerprint
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.monitoring.degradation import MAE, ErrorRecord, Errors
from fitgate.monitoring.fault import AcceptedFault
from fitgate.monitoring.summaries import as_numbers
from fitgate.runtime.cells.schema import Schema, hash_rows
from fitgate.runtime.privacy import MIN_ROWS, inner_range
from fitgate.runtime.records import Document
from fitgate.tables.digests import Digest, identifying_columns, sketch
from fitgate.training.dataset import Dataset

TRACK_RECORD, CHECKSUMS, LINEAGE = "track_record.json", "checksums.npz", "lineage.json"
MOST_EARLIER_TABLES = 400  # Over a year of daily retrains.
MOST_SLICES, ROWS_PER_SLICE = 40, 10
PREDICTED_ROWS = 2000  # Of its own table. They take a blend a fifth of a second.

Predict = Callable[[pd.DataFrame], pd.DataFrame]


class TrackRecord(Document):
    """Summaries of the whole table, and of the model's errors on the rows that it learnt from.

    Those errors are kept by slice: by period or, in a table that is not split by time, by block.

    Attributes
    ----------
    time, first, last
        The column that orders the rows, if any, and its oldest and newest value that MIN_ROWS
        rows reach, as numbers. A forecast's `last` is that of its history.
    earlier, later
        How many rows lie before `first` and after `last`. See `span`.
    salt
        Mixed into each row's hash, or two models' sums of them would differ by one row's hash.
    digest
        Of the targets as the file had them.
    sketch
        Of the cleaned rows, if they have no time.
    blocks
        Digests of their features and of their targets. Either finds a block if the other changes.
    period_ends, period_rows
        The last time of each period, and its rows.
    errors
        The MAE of each slice, on a sample. Formats 2 and 3 lack this and the three before it.
    identifying
        The columns by which the model's checksums know a row.
    constants
        The columns that were left out as they did not vary yet.
    """

    time: str | None
    first: float
    last: float
    earlier: int = 0
    later: int = 0
    salt: int = 0
    rows: int
    digest: Digest
    sketch: tuple[int, ...] = ()
    blocks: tuple[Digest, ...] = ()
    period_ends: tuple[float, ...] = ()
    period_rows: tuple[int, ...] = ()
    errors: dict[int, ErrorRecord] = {}
    identifying: tuple[str, ...] = ()
    constants: tuple[str, ...] = ()

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """Summarise a table. The `errors` are a model's, and are left for it to add."""
        schema, time, report = dataset.schema, dataset.time, dataset.report
        is_forecast = isinstance(dataset, SeriesDataset)
        rows = dataset.table[dataset.table[schema.target.name].notna()]
        exact = np.sort(as_numbers(rows[time])) if time else np.arange(len(rows), dtype=float)
        first, last = inner_range(exact)
        times = np.fmin(np.fmax(exact, first), np.inf if is_forecast else last)
        periods = int(np.clip(len(rows) // ROWS_PER_SLICE, 1, MOST_SLICES)) if time else 0
        ends = np.unique(times[np.arange(1, periods + 1) * len(rows) // max(periods, 1) - 1])
        record = cls(
            time=time,
            first=times[0],
            last=times[-1],
            earlier=np.sum(exact < times),
            later=np.sum(exact > times),
            salt=int(report.fingerprint[:12], 16),
            rows=len(rows),
            digest=report.digest,
            blocks=() if time else tuple(map(Digest.of, _features_and_targets(schema, rows))),
            period_ends=tuple(ends),
            period_rows=tuple(np.diff(times.searchsorted(ends, "right"), prepend=0)),
            identifying=tuple(
                () if is_forecast else identifying_columns(dataset.features, dataset.target)
            ),
            constants=tuple(name for name, why in report.left_out.items() if why == "constant"),
        )
        sums = () if time else sketch(record.salted(schema.identify(rows)))
        return record.model_copy(update={"sketch": sums})

    @property
    def table(self) -> str:
        return table_name(self.digest, self.rows)

    def salted(self, hashes: np.ndarray) -> np.ndarray:
        """Return rows' hashes as its sketch and checksums take them. Format 3 has no salt."""
        return pd.util.hash_array(hashes + np.uint64(self.salt)) if self.salt else hashes

    def span(self, times: np.ndarray) -> tuple[float, float]:
        """Return its table's very first and last time, as another table's `times` show them."""
        return -_last_of(-times, -self.first, self.earlier), _last_of(times, self.last, self.later)

    def slices(self, schema: Schema, rows: pd.DataFrame) -> np.ndarray:
        """Return the slice that each typed row is of, or -1 for one that the table had not."""
        if self.time:
            times = as_numbers(rows[self.time])
            periods = np.searchsorted(self.period_ends or [self.last], times.clip(max=self.last))
            first, last = self.span(times)
            return np.where((first <= times) & (times <= last), periods, -1)
        if not self.blocks:
            return self.digest.blocks(rows[schema.target.name].to_numpy())
        columns = _features_and_targets(schema, rows)
        found = [digest.blocks(values) for digest, values in zip(self.blocks, columns, strict=True)]
        return np.asarray(np.maximum(*found))

    def probe(self, schema: Schema, rows: pd.DataFrame, slices: np.ndarray) -> np.ndarray:
        """Return the positions of the typed rows that a model's errors are taken on.

        They are spread evenly over each slice's sorted rows, so they are the same in any order.
        """
        features, actual = _features_and_targets(schema, rows)
        order = np.lexsort([features, actual, slices])[np.count_nonzero(slices < 0) :]
        counts = np.bincount(slices[order])
        places = np.arange(len(order)) - (counts.cumsum() - counts)[slices[order]]
        every = 1 + self.rows // PREDICTED_ROWS
        return np.asarray(order[places % every == every // 2])


def errors_by_slice(
    rows: pd.DataFrame, target: str, slices: np.ndarray, predict: Predict
) -> dict[int, ErrorRecord]:
    """Return a model's errors on the typed rows of a probe, by their `slices`."""
    if not len(rows):
        return {}
    sizes = np.abs(predict(rows)["prediction"].to_numpy() - rows[target].to_numpy())
    sizes = np.fmin(sizes, inner_range(sizes)[1])  # Or one would show in its slice's mean.
    variation = float(f"{Errors(Actuals(0 * sizes), sizes).variation(MAE):.3g}")
    by_slice = pd.Series(sizes).groupby(slices)
    return {
        int(at): ErrorRecord(float(f"{size:.4g}"), count, variation)
        for at, size, count in by_slice.agg(["mean", "size"]).itertuples()
        if count >= MIN_ROWS
    }


class Lineage(Document):
    """What a model takes over from the champions before it.

    It is no part of the model's id, since one model can be reached from different champions.
    """

    tables: tuple[str, ...] = ()  # Those that they learnt from, oldest first.
    accepted: tuple[AcceptedFault, ...] = ()
    effort: str | None = None  # That at which `compare` chose its candidates, if it did.


def table_name(digest: Digest, rows: int) -> str:
    """Return a name for a table that does not change with the features or the cleaning rules."""
    return fingerprint(digest.hashes or rows)


def _last_of(times: np.ndarray, start: float, rows: int) -> float:
    """Return the last time after `start` that at most so many `rows` lead up to, or `start`."""
    later, counts = np.unique(times[times > start], return_counts=True)
    return float(later[counts.cumsum() <= rows].max(initial=start))


def _features_and_targets(schema: Schema, rows: pd.DataFrame) -> list[np.ndarray]:
    """Return two numbers for each row: a hash of its features, and its target."""
    features = hash_rows(rows[[column.name for column in schema.features]])
    return [features.astype(float), rows[schema.target.name].to_numpy()]
