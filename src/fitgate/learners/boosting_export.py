"""A trained LightGBM model, in the form that predicts fastest."""

import re

import numpy as np

from fitgate.runtime.learners.masks import Masks
from fitgate.runtime.learners.trees import Booster

MOST_LOOKUP_BYTES = 1_000  # For one tree and row. Past this, walking the tree is faster.
MOST_TABLE_BYTES = 100_000_000
# The bits of a split's `decision_type`.
BLANKS_LEFT, ZEROS_ARE_BLANK, HAS_BLANKS = 2, 4, 8


def export(text: str) -> Masks | Booster:
    """Either gives the sum of the trees, before any link function."""
    text = text[: text.index("end of trees")] + "end of trees\n"
    leaves = int(_field(text, "num_leaves", 1).max())
    if not 1 < leaves <= 64 or "is_linear=1" in text:
        return Booster(text)
    kind = np.min_scalar_type(2**leaves - 1)
    feature, threshold, decision, left, right = (
        _field(text, name, leaves - 1)
        for name in ("split_feature", "threshold", "decision_type", "left_child", "right_child")
    )
    real, decision = left != 0, decision.astype(int)  # The root is no node's child.
    columns = np.unique(feature[real]).astype(int)
    bins, cuts, total = np.zeros(feature.shape, np.int32), [], 0
    for column in columns:
        splits = real & (feature == column)
        found, place = np.unique(threshold[splits], return_inverse=True)
        bins[splits], total = total + place + 1, total + len(found) + 2
        cuts.append(found)
    if (
        (decision & ZEROS_ARE_BLANK).any()
        or len(columns) * kind.itemsize > MOST_LOOKUP_BYTES
        or total * len(bins) * kind.itemsize > MOST_TABLE_BYTES
    ):
        return Booster(text)

    first, count = _spans(left.astype(int), right.astype(int), real)
    tree = np.arange(len(bins))[:, None]
    lost = (1 << count[tree, left.astype(int)].astype("u8")) - 1 << first[:, : leaves - 1].astype(
        "u8"
    )
    values = np.zeros((len(bins), leaves + 1), np.float32)
    # A leaf that a tree lacks has no place, so it falls into the spare last column.
    values[tree, first[:, : -leaves - 1 : -1]] = _field(text, "leaf_value", leaves)
    blanks_right = np.where(decision & HAS_BLANKS, ~decision & BLANKS_LEFT, threshold < 0) > 0
    keeps = ~(lost * real).astype(kind)
    return Masks(columns, tuple(cuts), bins, keeps, blanks_right, values[:, :-1])


def _field(text: str, name: str, width: int) -> np.ndarray:
    """A row for each tree, filled up with zeros."""
    lines = re.findall(rf"\n{name}=(.*)", text)
    table = np.zeros((len(lines), width))
    for row, line in zip(table, lines, strict=True):
        cells = line.split()
        row[: len(cells)] = cells
    return table


def _spans(left: np.ndarray, right: np.ndarray, real: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The place of each node's leftmost leaf, and how many leaves it has.

    LightGBM numbers a split after its parent and a leaf from -1 down, so one array holds both.
    """
    splits = left.shape[1]
    count = np.ones((len(left), 2 * splits + 1), int)
    first = -count
    first[:, [0, -1]] = 0  # The root, and the only leaf of a tree with no split.
    for node in reversed(range(splits)):
        t = np.flatnonzero(real[:, node])
        count[t, node] = count[t, left[t, node]] + count[t, right[t, node]]
    for node in range(splits):
        t = np.flatnonzero(real[:, node])
        first[t, left[t, node]] = first[t, node]
        first[t, right[t, node]] = first[t, node] + count[t, left[t, node]]
    return first, count
