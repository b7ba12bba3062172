"""Which rows are held out for the test, and which fold each of the others belongs to."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fitgate.config import Splitting
from fitgate.files import fingerprint
from fitgate.runtime.cells.schema import Schema, hash_rows
from fitgate.runtime.cells.text import cell_text, label_key
from fitgate.runtime.errors import FitgateError, count, quote

TEST = -1
BLEND_FOLDS = 5  # In time. Each is as many stretches.
TRAIN_SCORE_ROWS = 2500  # A sample shows overfitting as well as all rows do.
PROBE_PREDICTIONS = 18_000  # Rows times features, which bounds the time that importances take.
BY_CHANCE = 0.8  # Equal rows are no copies if shuffled columns give this share of as many.


@dataclass(frozen=True)
class Split:
    """The test rows and the cross-validation folds. Every method deals in row positions."""

    # Rows of one group stay together: copies of a row, a subject, or a moment (numbered in order).
    groups: np.ndarray
    # One row for each repeat: TEST, or a fold from 1. Fold 0 is never scored: it is the first
    # stretch of time, which has no past to be predicted from.
    folds: np.ndarray
    forward: bool  # It is by time, so a fold learns only from earlier ones.
    max_rows: int | None = field(default=None, kw_only=True)  # That one fit learns from.

    @cached_property
    def test(self) -> np.ndarray:
        return np.flatnonzero(self.folds[0] == TEST)

    @cached_property
    def train(self) -> np.ndarray:
        return np.flatnonzero(self.folds[0] != TEST)

    @cached_property
    def per_repeat(self) -> int:
        """The number of scored folds in one repeat; `len` counts those of all repeats."""
        return int(self.folds[0].max())

    def __len__(self) -> int:
        return len(self.folds) * self.per_repeat

    def fold(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that a fold fits on and those it scores, counting through all repeats."""
        repeat, place = divmod(number, self.per_repeat)
        folds = self.folds[repeat]
        own = place + 1
        others = folds < own if self.forward else folds != own
        return np.flatnonzero(others & (folds != TEST)), np.flatnonzero(folds == own)

    def learnt(self, rows: np.ndarray) -> np.ndarray:
        """Return those of the rows open to a fit that it learns from: all, or a random sample."""
        return sample_rows(rows, self.max_rows) if self.max_rows else rows

    def scored(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the row and the fold of each out-of-fold prediction, in their stored order."""
        return self._scored

    @cached_property
    def _scored(self) -> tuple[np.ndarray, np.ndarray]:
        places = range(1, self.per_repeat + 1)
        rows = [np.flatnonzero(folds == place) for folds in self.folds for place in places]
        numbers = np.arange(len(self), dtype=np.int16)
        return np.concatenate(rows), np.repeat(numbers, list(map(len, rows)))

    def held_out(self) -> np.ndarray:
        """Return the rows of the scored folds and the test, in the table's order."""
        return np.flatnonzero(self.folds[0])

    def blocks(self, rows: np.ndarray) -> np.ndarray:
        """Number these rows by what a bootstrap draws whole: a group, or about sqrt(n) moments."""
        numbers = np.unique(self.groups[rows], return_inverse=True)[1]
        return numbers // math.isqrt(numbers.max() + 1) if self.forward else numbers

    @cached_property
    def blend_folds(self) -> np.ndarray:
        """For each out-of-fold prediction, the fold that a blend's weights are kept from.

        In time these are interleaved stretches. The best single candidate is chosen with every
        fold in view, so a blend that saw only earlier ones would lose to luck: on the tuning tables
        of benchmarks/dated.py it won a quarter of the time, though it did best in the next period.
        """
        rows, folds = self.scored()
        if not self.forward:
            return folds
        moments = np.unique(self.groups[rows], return_inverse=True)[1]
        count = moments.max() + 1
        return np.asarray(moments * min(BLEND_FOLDS**2, count) // count % BLEND_FOLDS)

    def blend_from(self, fold: int) -> np.ndarray:
        """Mark the out-of-fold predictions from which a blend may learn its weights for a fold."""
        folds = self.blend_folds
        is_same_repeat = self.forward or folds // self.per_repeat == fold // self.per_repeat
        return np.asarray((folds != fold) & is_same_repeat)

    def train_score_rows(self) -> np.ndarray:
        """Return a sample of the rows whose targets the tested fit has learnt from."""
        return sample_rows(self.learnt(self.train), TRAIN_SCORE_ROWS)

    def checked_rows(self) -> np.ndarray:
        """Return a sample of the scored rows, to compare the fit on all rows with the folds'."""
        return sample_rows(np.flatnonzero(self.folds[0] > 0), TRAIN_SCORE_ROWS)

    def probe_rows(self, features: int) -> np.ndarray:
        """Return the held-out rows whose features are shuffled to measure their importance."""
        last_fold = self.fold(self.per_repeat - 1)[1]
        return sample_rows(last_fold, int(np.clip(PROBE_PREDICTIONS // features, 40, 500)))

    def with_test(self, seed: int) -> "Split":
        """Return the split for fits that learn from the test rows too."""
        return self.within(np.arange(len(self.groups)), self.per_repeat, seed)

    def within(self, rows: np.ndarray, folds: int, seed: int) -> "Split":
        """Return inner folds of these rows, by position among them, keeping groups together."""
        groups = np.unique(self.groups[rows], return_inverse=True)[1]
        if groups.max() == 0:
            groups = np.arange(len(rows))
        total = groups.max() + 1
        folds = min(folds, total - 1 if self.forward else total)
        return Split(groups, _deal(total, folds, seed, self.forward)[None, groups], self.forward)


def sample_rows(rows: np.ndarray, most: int) -> np.ndarray:
    """Return at most this many of the rows, in order, and the same ones every time."""
    return np.sort(np.random.default_rng(0).choice(rows, min(most, len(rows)), replace=False))


def make_split(rows: pd.DataFrame, schema: Schema, how: Splitting) -> tuple[Split, list[str]]:
    """Split the rows as `how` says. Return the split, and notices about it."""
    forward = how.method == "time"
    groups, keys, notices = _groups(rows, schema, how)
    total = int(groups.max()) + 1
    target, classes = rows[schema.target.name].to_numpy(), schema.target.target_kind.classes
    if how.method == "stable":
        folds = _by_hash(keys, how)
    elif classes and how.method in ("random", "group"):
        folds = _stratified(np.bincount(groups, target) / np.bincount(groups), how)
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
            folds[repeat, train] = _deal(len(train), how.folds, how.seed + repeat, forward)

    split = Split(groups, folds[:, groups], forward, max_rows=how.max_rows)
    needed = {TEST, *range(0 if forward else 1, how.folds + 1)}
    if len(split.train) < 2 * how.folds or any(set(np.unique(f)) != needed for f in folds):
        by_key = how.key and how.method != "given"
        what = f"distinct {quote(how.key)} value" if by_key else "distinct row"
        raise FitgateError(
            f"Too few rows: {count(total, what)} in {count(len(rows), 'row')} cannot fill a test "
            f"set and {how.folds} folds. Add rows, or lower split.folds in params.yaml."
        )
    for digit, label in enumerate(classes):
        if digit not in target[split.train]:
            raise FitgateError(
                f"No training row has {quote(label)} in {quote(schema.target.name)}, so there is "
                "nothing to learn it from. Add rows that have it, or split in another way."
            )
        if digit not in target[split.test]:
            notices.append(f"No test row has {quote(label)}, so the test scores say little.")
    return split, notices


def _groups(
    rows: pd.DataFrame, schema: Schema, how: Splitting
) -> tuple[np.ndarray, Any, list[str]]:
    """Return each row's group, each group's key (under `given`: is it test?), and notices."""
    if schema.key is None:
        groups, notices = _copies(rows, schema)
        if how.column:
            notices.append("split.column is not used, since split.method is random.")
        return groups, None, notices
    values = rows[schema.key.name]
    if how.method == "given":
        copies = _copies(rows, schema)[0]
        is_test = _marked_test(values)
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
        copies = _copies(rows, schema)[0]
        original = np.unique(copies, return_index=True)[1][copies]
        shares_key = values.duplicated(keep=False)
        values = values.iloc[np.where(shares_key, np.arange(len(rows)), original)]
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
    """Return how many of the distinct times, `keys`, come before the test."""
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


def _deal(groups: int, folds: int, seed: int, forward: bool) -> np.ndarray:
    """Return a fold for each group: in order of time, or as scikit-learn's shuffled KFold does."""
    order = np.arange(groups) if forward else np.random.RandomState(seed).permutation(groups)
    numbers = range(0 if forward else 1, folds + 1)
    dealt = np.empty(groups, np.int8)
    for number, members in zip(numbers, np.array_split(order, len(numbers)), strict=True):
        dealt[members] = number
    return dealt


def _stratified(shares: np.ndarray, how: Splitting) -> np.ndarray:
    """Return folds in which the test and each fold have the same share of yes, as near as can be.

    `shares` is each group's share of yes. The groups are put in that order, and dealt in turn.
    """

    def in_order(groups: np.ndarray, seed: int) -> np.ndarray:
        shuffled = np.random.RandomState(seed).permutation(groups)
        return shuffled[np.argsort(shares[shuffled], kind="stable")]

    total = len(shares)
    tested = math.ceil(how.test_size * total)
    evenly = ((np.arange(tested) + 0.5) * total / tested).astype(int)
    train = np.delete(in_order(np.arange(total), how.seed), evenly)
    folds = np.full((how.repeats, total), TEST, np.int8)
    for repeat in range(how.repeats):
        folds[repeat, in_order(train, how.seed + repeat)] = 1 + np.arange(len(train)) % how.folds
    return folds


def _by_hash(keys: pd.Index, how: Splitting) -> np.ndarray:
    """Return folds that depend only on the key and the seed, so new rows move no old one."""
    hashes = [int(fingerprint(f"{how.seed} {label_key(cell_text(k))}".encode()), 16) for k in keys]
    mixed = np.array(hashes, np.uint64)
    is_test = mixed / 2.0**64 < how.test_size
    folds = []
    for _ in range(how.repeats):
        mixed = pd.util.hash_array(mixed)
        folds.append(np.where(is_test, TEST, (mixed % how.folds).astype(np.int8) + 1))
    return np.array(folds, np.int8)


def _copies(rows: pd.DataFrame, schema: Schema) -> tuple[np.ndarray, list[str]]:
    """Return a group for each row, which its copies share, and notices about them."""
    groups = pd.factorize(schema.identify(rows))[0]
    copies = len(rows) - int(groups.max()) - 1
    if copies > len(rows) / 2:
        # With a few coarse columns, equal rows arise by chance. Holding them out together would
        # hide whole combinations from training, so see how many shuffled columns produce.
        random = np.random.default_rng(0)
        names = [column.name for column in (*schema.features, schema.target)]
        shuffled = pd.DataFrame({n: rows[n].array[random.permutation(len(rows))] for n in names})
        if len(rows) - len(pd.unique(hash_rows(shuffled))) > BY_CHANCE * copies:
            notice = "The columns take so few values that rows are equal by chance, not copies."
            return np.arange(len(rows)), [f"{notice} Each row is split on its own."]
    notice = f"Kept {count(copies, 'repeated row')} on the same side as the original."
    return groups, [notice] if copies else []
