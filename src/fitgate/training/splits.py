"""Which rows are held out for the test, and which fold each of the others belongs to."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fitgate.config import Splitting
from fitgate.files import fingerprint
from fitgate.runtime.cells.schema import Schema, hash_rows
from fitgate.runtime.cells.text import cell_text, label_key
from fitgate.runtime.errors import FitgateError, count, quote

TEST = -1


@dataclass(frozen=True)
class Split:
    # Rows of one unit stay together: copies of a row, a group, or a moment (numbered in order).
    groups: np.ndarray
    # One row for each repeat: TEST, or a fold from 1. Fold 0 is the first stretch of time, which
    # has no past to be predicted from.
    folds: np.ndarray
    forward: bool
    # In a forecast, rows are either judged or learnt from. For each, the first fit that may learn
    # from it: a fold's, then the tested one, then the one that ships.
    learnt_from: np.ndarray | None = None

    @property
    def test(self) -> np.ndarray:
        return np.flatnonzero(self.folds[0] == TEST)

    @property
    def train(self) -> np.ndarray:
        if self.learnt_from is not None:
            return np.flatnonzero(self.learnt_from <= self.per_repeat + 1)
        return np.flatnonzero(self.folds[0] != TEST)

    @property
    def per_repeat(self) -> int:
        return int(self.folds[0].max())

    def __len__(self) -> int:
        return len(self.folds) * self.per_repeat

    def fold(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows that one fold fits on and the rows it scores, counting through all repeats."""
        folds, own = self.folds[number // self.per_repeat], number % self.per_repeat + 1
        others = folds < own if self.forward else folds != own
        others = others & (folds != TEST) if self.learnt_from is None else self.learnt_from <= own
        return np.flatnonzero(others), np.flatnonzero(folds == own)

    def scored(self) -> tuple[np.ndarray, np.ndarray]:
        """For each out-of-fold prediction, in the order they are stored: its row and its fold."""
        rows = [self.fold(number)[1] for number in range(len(self))]
        return np.concatenate(rows), np.repeat(np.arange(len(self)), list(map(len, rows)))

    def held_out(self) -> np.ndarray:
        """Each row that some fit predicts without having seen it: the first repeat, then test."""
        rows, folds = self.scored()
        return np.concatenate([rows[folds < self.per_repeat], self.test])

    def blocks(self, rows: np.ndarray) -> np.ndarray:
        """Number these rows by what a bootstrap draws whole: a group, or about sqrt(n) moments."""
        numbers = np.unique(self.groups[rows], return_inverse=True)[1]
        return numbers // math.isqrt(numbers.max() + 1) if self.forward else numbers

    def with_test(self, seed: int) -> "Split":
        """The split for fits that learn from the test rows too."""
        if self.learnt_from is None:
            return self.within(np.arange(len(self.groups)), self.per_repeat, seed)
        return Split(self.groups, self.folds.clip(min=0), True, self.learnt_from - 1)

    def within(self, rows: np.ndarray, folds: int, seed: int) -> "Split":
        """Folds among some rows alone, which keep the same units together."""
        groups = np.unique(self.groups[rows], return_inverse=True)[1]
        if groups.max() == 0:
            groups = np.arange(len(rows))
        order = np.arange(groups.max() + 1)
        folds = min(folds, len(order) - self.forward)
        return Split(groups, _deal(order, folds, seed, self.forward)[None, groups], self.forward)


def make_split(rows: pd.DataFrame, schema: Schema, how: Splitting) -> tuple[Split, list[str]]:
    """The split, and notices about it."""
    forward = how.method == "time"
    groups, keys, notices = _units(rows, schema, how)
    total = int(groups.max()) + 1
    if how.method == "stable":
        folds = _by_hash(keys, how)
    else:
        if how.method == "given":
            train = np.flatnonzero(~keys)
        elif forward:
            train = np.arange(_moments_before_test(groups, keys, schema, how))
        else:  # The same draw as scikit-learn's train_test_split.
            train = np.random.RandomState(how.seed).permutation(total)
            train = train[math.ceil(how.test_size * total) :]
        folds = np.full((how.repeats, total), TEST, np.int8)
        for repeat in range(how.repeats):
            folds[repeat, train] = _deal(train, how.folds, how.seed + repeat, forward)

    split = Split(groups, folds[:, groups], forward)
    needed = {TEST, *range(0 if forward else 1, how.folds + 1)}
    if len(split.train) < 2 * how.folds or any(set(np.unique(f)) != needed for f in folds):
        by_key = how.key and how.method != "given"
        what = f"distinct {quote(how.key)} value" if by_key else "distinct row"
        raise FitgateError(
            f"Too few rows: {count(total, what)} in {count(len(rows), 'row')} cannot fill a test "
            f"set and {how.folds} folds. Add rows, or lower split.folds in params.yaml."
        )
    return split, notices


def _units(rows: pd.DataFrame, schema: Schema, how: Splitting) -> tuple[np.ndarray, Any, list[str]]:
    """Each row's unit; each unit's key, which under `given` is whether it is test; and notices."""
    if schema.key is None:
        groups, notices = _copies(rows, schema)
        unused = ["split.column is not used, since split.method is random."] * bool(how.column)
        return groups, None, notices + unused
    values = rows[schema.key.name]
    if how.method == "given":
        copies, is_test = _copies(rows, schema)[0], _marked_test(values)
        groups, pairs = pd.factorize(2 * copies + is_test)
        repeats = np.isin(copies[is_test], copies[~is_test]).sum()
        notice = f"{count(repeats, 'test row')} repeat a training row, which flatters test scores."
        return groups, pairs % 2 == 1, [notice] if repeats else []
    if how.method == "time" and schema.key.kind not in ("number", "date"):
        raise FitgateError(
            f"params.yaml, split.column: {quote(schema.key.name)} holds labels, which have no "
            "order in time. Name a date or number column, or correct data.types."
        )
    if how.method == "stable":  # A row entered again under a new id follows its original.
        copies, own = _copies(rows, schema)[0], np.arange(len(rows))
        first = np.unique(copies, return_index=True)[1][copies]
        values = values.iloc[np.where(values.duplicated(keep=False), own, first)]
    groups, keys = values.factorize(sort=True)
    return groups, keys, []


def _marked_test(values: pd.Series) -> np.ndarray:
    marks = values.astype("str").str.lower()
    where = f"params.yaml, split.column: {quote(values.name)}"
    if len(others := values[~marks.isin(["train", "test"])]):
        raise FitgateError(f"{where} must hold train or test, but has {quote(others.iloc[0])}.")
    if marks.nunique() < 2:
        raise FitgateError(f"{where} must hold both train and test, but has only {marks.iloc[0]}.")
    return np.asarray(marks == "test")


def _moments_before_test(groups: np.ndarray, keys: pd.Index, schema: Schema, how: Splitting) -> int:
    if how.cutoff is None:
        earlier = np.cumsum(np.bincount(groups))
        nearest = np.abs(earlier - (1 - how.test_size) * len(groups)).argmin()
        return min(int(nearest) + 1, len(keys) - 1)
    assert schema.key
    cell = pd.DataFrame({schema.key.name: [how.cutoff]})
    cutoff = schema.read(cell, [schema.key])[0].iloc[0, 0]
    if not keys[0] < cutoff <= keys[-1]:
        raise FitgateError(
            f"params.yaml, split.cutoff: {quote(how.cutoff)} must be a {schema.key.kind} after "
            f"{cell_text(keys[0])} and no later than {cell_text(keys[-1])}."
        )
    return int(keys.searchsorted(cutoff))


def _deal(groups: np.ndarray, folds: int, seed: int, forward: bool) -> np.ndarray:
    """A fold for each unit: in order of time, or as scikit-learn's shuffled KFold deals them."""
    order = (
        np.arange(len(groups)) if forward else np.random.RandomState(seed).permutation(len(groups))
    )
    dealt = np.empty(len(groups), np.int8)
    for fold, members in enumerate(np.array_split(order, folds + forward), not forward):
        dealt[members] = fold
    return dealt


def _by_hash(keys: pd.Index, how: Splitting) -> np.ndarray:
    """Folds that depend on nothing but the key and the seed, so new rows move no old one."""
    hashes = [int(fingerprint(f"{how.seed} {label_key(cell_text(k))}".encode()), 16) for k in keys]
    mixed = np.array(hashes, np.uint64)
    is_test = mixed / 2.0**64 < how.test_size
    folds = []
    for _ in range(how.repeats):
        mixed = pd.util.hash_array(mixed)
        folds.append(np.where(is_test, TEST, (mixed % how.folds).astype(np.int8) + 1))
    return np.array(folds, np.int8)


def _copies(rows: pd.DataFrame, schema: Schema) -> tuple[np.ndarray, list[str]]:
    groups = pd.factorize(schema.identify(rows))[0]
    copies = len(rows) - int(groups.max()) - 1
    if copies > len(rows) / 2:
        # With a few coarse columns, equal rows arise by chance. Holding them out together would
        # hide whole combinations from training, so see how many shuffled columns produce.
        random = np.random.default_rng(0)
        names = [column.name for column in (*schema.features, schema.target)]
        shuffled = pd.DataFrame({n: rows[n].array[random.permutation(len(rows))] for n in names})
        if len(rows) - len(np.unique(hash_rows(shuffled))) > 0.8 * copies:
            notice = "The columns take so few values that rows are equal by chance, not copies."
            return np.arange(len(rows)), [f"{notice} Each row is split on its own."]
    notice = f"Kept {count(copies, 'repeated row')} on the same side as the original."
    return groups, [notice] if copies else []
