"""Groups of neighbouring rows, whose means stand for those rows in a kernel model."""

import numpy as np

from fitgate.runtime.learners.kernel import distances

BLOCK_ROWS = 1_000  # Neighbours are sought within blocks of this size, so time is linear in rows.


def group_neighbours(x: np.ndarray, size: int) -> np.ndarray:
    """Return a group number for each row. A group has from `size` to `2 * size - 1` rows.

    This is microaggregation: the outermost row that is left takes its nearest neighbours.
    """
    if size == 1:
        return np.arange(len(x))
    groups, number = np.empty(len(x), int), 0
    for block in _blocks(x, np.arange(len(x)), max(BLOCK_ROWS, 2 * size)):
        apart = distances(x[block], x[block])
        left = np.argsort(-apart.sum(axis=1), kind="stable")  # The outermost first.
        while len(left):
            nearest = np.argsort(apart[left[0], left], kind="stable")
            taken = nearest[:size] if len(left) >= 2 * size else nearest
            groups[block[left[taken]]] = number
            left, number = np.delete(left, taken), number + 1
    return groups


def group_means(x: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return the mean row of each group."""
    sums = np.zeros((groups.max() + 1, x.shape[1]))
    np.add.at(sums, groups, x)
    return np.asarray(sums / np.bincount(groups)[:, None])


def _blocks(x: np.ndarray, rows: np.ndarray, most: int) -> list[np.ndarray]:
    """Halve the rows along their widest column until no block has more than `most`."""
    if len(rows) <= most:
        return [rows]
    widest = x[rows].var(axis=0).argmax()
    halves = np.array_split(rows[np.argsort(x[rows, widest], kind="stable")], 2)
    return [block for half in halves for block in _blocks(x, half, most)]
