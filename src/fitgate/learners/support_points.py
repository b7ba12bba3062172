"""The support points that stand for the rows in a kernel model, and their neighbourhoods."""

import numpy as np

from fitgate.runtime.learners.kernel import distances, nearest
from fitgate.runtime.learners.learner import blocks

BLOCK_ROWS = 1_000  # Neighbours are sought within blocks of this size, so time is linear in rows.
OVERLAP = 4  # How many neighbourhoods a point is in, on average.


def group_neighbours(x: np.ndarray, size: int) -> np.ndarray:
    """Return a group number for each row. A group has from `size` to `2 * size - 1` rows.

    This is microaggregation: the outermost row that is left takes its nearest neighbours.
    """
    if size == 1:
        return np.arange(len(x))
    groups, number = np.empty(len(x), int), 0
    for block in _halve(x, np.arange(len(x)), max(BLOCK_ROWS, 2 * size)):
        apart = distances(x[block], x[block])
        left = np.argsort(-apart.sum(axis=1), kind="stable")  # The outermost first.
        while len(left):
            closest = np.argsort(apart[left[0], left], kind="stable")
            taken = closest[:size] if len(left) >= 2 * size else closest
            groups[block[left[taken]]] = number
            left = np.delete(left, taken)
            number += 1
    return groups


def group_means(x: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return the mean row of each group."""
    sums = np.zeros((groups.max() + 1, x.shape[1]))
    np.add.at(sums, groups, x)
    return np.asarray(sums / np.bincount(groups)[:, None])


def neighbourhoods(points: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the centres of overlapping neighbourhoods, and the numbers of each one's points.

    The centres come from three rounds of k-means, which spread them evenly enough; scikit-learn's
    warns when points repeat. Each takes the `size` points nearest to it. A point far from every
    centre gets a head start, or its own neighbourhood would drop it for those of a denser one.
    """
    centres = points[: round(OVERLAP * len(points) / size)]
    for _ in range(3):
        cells = nearest(points, centres)
        centres = np.array([points[cells == cell].mean(axis=0) for cell in np.unique(cells)])
    head_start = 0.8 * np.linalg.norm(points - centres[nearest(points, centres)], axis=1)
    members = np.empty((len(centres), size), np.min_scalar_type(len(points)))
    for some in blocks(len(centres), 50):
        remoteness = distances(centres[some], points) - head_start
        members[some] = np.argpartition(remoteness, size - 1)[:, :size]
    return centres, np.sort(members)


def _halve(x: np.ndarray, rows: np.ndarray, most: int) -> list[np.ndarray]:
    """Halve the rows along their widest column until no block has more than `most`."""
    if len(rows) <= most:
        return [rows]
    widest = x[rows].var(axis=0).argmax()
    halves = np.array_split(rows[np.argsort(x[rows, widest], kind="stable")], 2)
    return [block for half in halves for block in _halve(x, half, most)]
