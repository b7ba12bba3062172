"""What a model keeps of its table and its errors, so that the gate can judge its successor."""

from typing import Self

import numpy as np

from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.periods import HeldOut, Period
from fitgate.files import fingerprint
from fitgate.monitoring.summaries import measure
from fitgate.runtime.records import Document, Record
from fitgate.tables.digests import Digest, sketch
from fitgate.training.dataset import Dataset

TRACK_RECORD, LINEAGE = "track_record.json", "lineage.json"
MOST_EARLIER_TABLES = 400  # Over a year of daily retrains.


class TrackRecord(Document):
    """Summaries of the whole table, and of the held-out errors by period."""

    time: str | None  # The column that positions come from; None where they count rows.
    first: float  # The positions of the oldest and the newest row.
    last: float
    rows: int
    digest: Digest
    sketch: tuple[int, ...] = ()
    periods: list[Period]

    @classmethod
    def of(cls, comparison: Comparison, name: str) -> Self:
        dataset, time = comparison.dataset, comparison.dataset.time
        return cls(
            time=time,
            first=measure(dataset.table[time]).min() if time else 0,
            last=positions(dataset).max(),
            rows=dataset.rows_learnt("all_rows"),
            digest=dataset.report.digest,
            sketch=() if time else sketch(dataset.schema.identify(dataset.rows)),
            periods=held_out(comparison, name).periods(list(comparison.metrics.values())),
        )

    @property
    def table(self) -> str:
        """A name for the table that does not change with the features or the cleaning rules."""
        return fingerprint(self.digest.hashes or self.rows)


class Accepted(Record):
    """A surprise in a column that a person accepted, in a table that ended at position `last`."""

    column: str
    last: float


class Lineage(Document):
    """What a model takes over from the champions before it.

    It is no part of the model's id, since one model can be reached from different champions.
    """

    loss: float = 0  # By how much its error is above the best of theirs, as a share of that.
    tables: tuple[str, ...] = ()  # Those that they learnt from, oldest first.
    accepted: tuple[Accepted, ...] = ()


def positions(dataset: Dataset) -> np.ndarray:
    """Return each row's time, with dates in seconds, or else its place in the file."""
    time = dataset.time
    return measure(dataset.rows[time]) if time else np.arange(len(dataset.rows), dtype=float)


def held_out(comparison: Comparison, name: str) -> HeldOut:
    """Return a candidate's predictions of the folds and the test, oldest first."""
    return HeldOut.of(positions(comparison.dataset), comparison.actuals, comparison.held_out(name))
