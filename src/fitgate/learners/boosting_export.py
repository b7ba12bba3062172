"""Turns a trained LightGBM model into `Masks` where that predicts faster, or else a `Booster`.

It reads LightGBM's text format, which has a line for each attribute of a tree's splits or leaves.
"""

import re

import numpy as np

from fitgate.runtime.learners.masks import Masks, lookup_sizes
from fitgate.runtime.learners.trees import Booster

MOST_LOOKUP_BYTES = 1_000  # For one tree and row. Past this, walking the tree is faster.
MOST_TABLE_BYTES = 100_000_000  # The memory that `Masks` may take to predict.
BLANKS_LEFT, ZEROS_ARE_BLANK, HAS_BLANKS = 2, 4, 8  # The bits of a split's `decision_type`.


def export(text: str) -> Masks | Booster:
    """Return a model of the sum of the trees in `text`, before any link function."""
    text = text[: text.index("end of trees")] + "end of trees\n"
    # The header has each column's least and greatest value, which no prediction needs.
    text = re.sub(r"(?<=\nfeature_infos=).*", lambda line: re.sub(r"\S+", "none", line[0]), text)
    leaves = int(_attribute(text, "num_leaves", 1).max())
    decision = _attribute(text, "decision_type", leaves - 1).astype(int)
    if leaves > 64 or "is_linear=1" in text or (decision & ZEROS_ARE_BLANK).any():
        return Booster(text)
    if leaves == 1:  # A constant: one tree, with a split that rules out no leaf.
        nowhere, value = np.zeros((1, 1), np.uint8), _attribute(text, "leaf_value", 1).sum()
        return Masks(nowhere[0], (np.zeros(1),), nowhere, ~nowhere, nowhere > 0, nowhere + value)
    feature = _attribute(text, "split_feature", leaves - 1).astype(int)
    threshold = _attribute(text, "threshold", leaves - 1)
    left = _attribute(text, "left_child", leaves - 1).astype(int)
    right = _attribute(text, "right_child", leaves - 1).astype(int)
    is_split = left != 0  # Padding is 0, and so is the root, which is no node's child.

    columns = np.unique(feature[is_split])
    bins, cuts, bin_count = np.zeros(feature.shape, np.int32), [], 0
    for column in columns:
        splits = is_split & (feature == column)
        column_cuts, place = np.unique(threshold[splits], return_inverse=True)
        cuts.append(column_cuts)
        bins[splits] = bin_count + place + 1
        bin_count += len(column_cuts) + 2  # One more bin than cuts, and one for blanks.
    mask_type = np.min_scalar_type(2**leaves - 1)
    sizes = np.array(lookup_sizes(cuts)) * mask_type.itemsize
    lookup_bytes, table_bytes = len(sizes) * mask_type.itemsize, sizes.sum() * len(bins)
    if lookup_bytes > MOST_LOOKUP_BYTES or table_bytes > MOST_TABLE_BYTES:
        return Booster(text)

    ruled_out, values = np.zeros(bins.shape, mask_type), np.zeros((len(bins), leaves), np.float32)
    for tree, leaf_values in enumerate(_attribute(text, "leaf_value", leaves)):
        order: list[int] = []
        root = 0 if is_split[tree, 0] else ~0
        _visit(root, left[tree].tolist(), right[tree].tolist(), order, ruled_out[tree])
        values[tree, : len(order)] = leaf_values[order]
    # A split that saw no blank in training takes a blank for 0.
    blanks_right = np.where(decision & HAS_BLANKS, decision & BLANKS_LEFT == 0, threshold < 0)
    return Masks(columns, tuple(cuts), bins, ~ruled_out, blanks_right, values)


def _attribute(text: str, name: str, width: int) -> np.ndarray:
    """Return one attribute of the model as a table with a row for each tree, padded with zeros."""
    lines = re.findall(rf"\n{name}=(.*)", text)
    table = np.zeros((len(lines), width))
    for row, line in zip(table, lines, strict=True):
        cells = line.split()
        row[: len(cells)] = cells
    return table


def _visit(
    node: int, left: list[int], right: list[int], order: list[int], bits: np.ndarray
) -> None:
    """Walk a tree from left to right, appending the number of each leaf to `order`.

    For each split, `bits` gets a bit at the place in `order` of every leaf on the split's left.
    LightGBM writes leaf i as the child ~i, which is negative.
    """
    if node < 0:
        order.append(~node)
        return
    first = len(order)
    _visit(left[node], left, right, order, bits)
    bits[node] = 2 ** len(order) - 2**first
    _visit(right[node], left, right, order, bits)
