"""What a model remembers of its table: hashes to know each row again, and its held-out prediction.

A model that has learnt from every row can be judged on those rows only by these predictions.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.files import pack_arrays, unpack_arrays
from fitgate.judging.comparison import Comparison
from fitgate.judging.metrics import Actuals
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.reading import Reading, hash_rows
from fitgate.runtime.cells.text import name_key
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.series.panel import Layout
from fitgate.runtime.series.rows import STEP

MEMORY = "memory.npz"
GROUPS = 4  # The features are hashed in groups, so that a changed column spoils only its own.
TELLING = 0.98  # Some hashes know a row again if they tell this share of the rows apart.


@dataclass(frozen=True)
class Memory:
    hashes: np.ndarray  # One row for each group of features.
    actual: np.ndarray
    predicted: np.ndarray  # NaN in the first stretch of a time split.
    is_test: np.ndarray
    weights: np.ndarray | None = None
    scales: np.ndarray | None = None
    subjects: np.ndarray | None = None  # Under a group split, a hash of each group.

    @classmethod
    def of(cls, comparison: Comparison, name: str) -> "Memory":
        dataset, y = comparison.dataset, comparison.actuals
        if dataset.series:  # Its history tells what it has seen, so the test rows are enough.
            test = dataset.split.test
            hashes = hash_periods(dataset.rows.iloc[test], dataset.series.layout, STEP)[None]
            predicted, y = comparison.predictions(name).test, y[test]
            return cls(hashes, y.values, predicted, np.ones(len(test), bool), None, y.scales)
        reading, subjects = dataset.reading, None
        if reading.key and dataset.splitting.method == "group":
            subjects = np.unique(hash_rows(dataset.rows[[reading.key.name]]))
        hashes = np.array(
            [short_hash(dataset.rows[[c.name for c in g]]) for g in feature_groups(reading)]
        )
        is_test = np.isin(np.arange(len(y)), dataset.split.test)
        return cls(
            hashes, y.values, comparison.held_out(name), is_test, y.weights, y.scales, subjects
        )

    @classmethod
    def decode(cls, content: bytes) -> "Memory":
        return cls(**unpack_arrays(content))

    def encode(self) -> bytes:
        return pack_arrays(**vars(self))

    @property
    def actuals(self) -> Actuals:
        return Actuals(self.actual, self.weights, self.scales)

    def find(self, reading: Reading, rows: pd.DataFrame, actual: np.ndarray) -> np.ndarray:
        """For each row, its position in the remembered table, or -1.

        A row is found by all its columns or, should some be changed or gone, by any part of them
        that tells the remembered rows apart. A rating from 1 to 10 does not; a price may.
        """
        then, now = [short_hash(pd.DataFrame(self.actual))], [short_hash(pd.DataFrame(actual))]
        everything = combined_hash([*then, *self.hashes])
        for hashes, group in zip(self.hashes, feature_groups(reading), strict=True):
            try:
                now.append(short_hash(reading.convert(as_cells(rows, group), group)[0]))
            except FitgateError:  # One of the group's columns is gone.
                continue
            then.append(hashes)

        found, parts = np.full(len(rows), -1), range(len(now))
        choices = [
            [*parts],
            *([p for p in parts if p != out] for out in parts),
            *([p] for p in parts),
        ]
        needed = TELLING * len(pd.unique(everything))
        for chosen in filter(None, choices):
            known = pd.Series(combined_hash([then[p] for p in chosen])).drop_duplicates()
            if len(known) >= needed and (left := found < 0).any():
                at = pd.Index(known).get_indexer(combined_hash([now[p][left] for p in chosen]))
                found[left] = np.where(at < 0, -1, known.index[at])
        # The same targets in the same order, though rounded or in another unit.
        shared = min(len(actual), len(self.actual))
        steps = (np.diff(targets[:shared]) for targets in (actual, self.actual))
        if (found[:shared] < 0).any() and moves_with(next(steps), next(steps), 0.99):
            found[:shared] = np.where(found[:shared] < 0, np.arange(shared), found[:shared])
        return found

    def knows_subject(self, reading: Reading, rows: pd.DataFrame) -> np.ndarray:
        if self.subjects is None or not reading.key or reading.key.name not in rows:
            return np.zeros(len(rows), bool)
        keys = reading.convert(as_cells(rows, [reading.key]), [reading.key])[0]
        return np.isin(hash_rows(keys), self.subjects)


def moves_with(a: np.ndarray, b: np.ndarray, correlation: float) -> bool:
    """By rank too, so that one huge value in both cannot make it so."""
    pair = pd.DataFrame({"a": a, "b": b})
    return (
        len(a) >= 20
        and pair.corr().iloc[0, 1] > correlation
        and pair.rank().corr().iloc[0, 1] > 0.9
    )


def as_cells(rows: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
    """Typed rows for another reading to convert. A blank label is "", or it would pass for "NA"."""
    wanted = {name_key(column.name) for column in columns}
    cells = rows[[name for name in rows if name_key(name) in wanted]]
    labels = [name for name in cells if cells[name].dtype.kind not in "fM"]
    return cells.assign(**{name: cells[name].astype("str").fillna("") for name in labels})


def hash_periods(rows: pd.DataFrame, layout: Layout, *others: str) -> np.ndarray:
    """A hash of each row's series and period, and of any other columns named."""
    keys = rows[[*layout.series, *others]].astype(dict.fromkeys(layout.series, "str"))
    return hash_rows(keys.assign(**{layout.time: layout.clock.periods(rows[layout.time])}))


def feature_groups(reading: Reading) -> list[tuple[Column, ...]]:
    return [reading.features[at::GROUPS] for at in range(min(GROUPS, len(reading.features)))]


def short_hash(columns: pd.DataFrame) -> np.ndarray:
    return hash_rows(columns).astype(np.uint32)


def combined_hash(hashes: list[np.ndarray]) -> np.ndarray:
    return hash_rows(pd.DataFrame(dict(enumerate(hashes))))
