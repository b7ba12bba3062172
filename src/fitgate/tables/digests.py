"""Knowing a table again inside a longer one, by hashes of long runs of its targets.

A hash covers so many rows that it cannot be looked up, and it is cut too short to be reversed.
"""

from typing import Self

import numpy as np
import pandas as pd

from fitgate.runtime.records import Record

SHORTEST_BLOCK = 64  # Even targets of 0 and 1 then have far more runs than there are hashes.
MOST_BLOCKS = 64
HASH_BITS = 40
_BASE = 0x9E3779B97F4A7C15  # Odd, so that it has an inverse modulo 2**64.


class Digest(Record):
    size: int = 0  # Rows in a block.
    hashes: str = ""  # Of each block in order, with spaces between them.

    @classmethod
    def of(cls, targets: np.ndarray) -> Self:
        size = min(len(targets), max(SHORTEST_BLOCK, -(-len(targets) // MOST_BLOCKS)))
        starts = sorted({*range(0, len(targets) - size, size), len(targets) - size})
        # A block of mostly one value could be guessed, and would be found in any sparse table.
        varied = [at for at in starts if np.count_nonzero(np.diff(targets[at : at + size])) > 8]
        hashes = _rolling_hashes(targets, size)[varied]
        return cls(size=size, hashes=" ".join(f"{value:x}" for value in hashes))

    def find(self, targets: np.ndarray) -> np.ndarray:
        """Mark the rows that repeat a run of the table's targets. Blank targets are passed over."""
        given, found = np.flatnonzero(~np.isnan(targets)), np.zeros(len(targets), bool)
        if not self.hashes or len(given) < self.size:
            return found
        known = np.array([int(value, 16) for value in self.hashes.split()], np.uint64)
        hashes = _rolling_hashes(targets[given], self.size)
        for start in np.flatnonzero(np.isin(hashes, known)):
            # A rolling window starts part of the way through a block.
            is_cut = start < self.size and hashes[start] != known[0]
            found[given[0 if is_cut else start : start + self.size]] = True
        return found


def sketch(row_hashes: np.ndarray) -> tuple[int, ...]:
    """Return the AMS sketch of some rows: for each bit of their hashes, the ones less the zeros.

    Two sketches tell roughly how many rows their tables share, in any order, but not which. There
    is none for a table so small that it would tell which, or so coarse that rows recur by chance.
    """
    ordered = np.sort(row_hashes)
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    if len(distinct) < max(SHORTEST_BLOCK, 0.9 * len(row_hashes)):
        return ()
    # Counting the values of each byte takes 8 passes over the rows, where each bit would take 64.
    octets = distinct.astype("<u8").view(np.uint8).reshape(-1, 8)
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
    ones = np.ravel([np.bincount(octet, minlength=256) @ bits for octet in octets.T])
    return tuple((2 * ones - len(distinct)).tolist())


def share_rows(one: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """Whether two sketches show, by four standard errors, that their tables have rows in common."""
    if not (one and other):
        return False
    cosine = np.dot(one, other) / (np.linalg.norm(one) * np.linalg.norm(other))
    return bool(cosine * np.sqrt(len(one)) > 4)


def _rolling_hashes(values: np.ndarray, size: int) -> np.ndarray:
    """Return Rabin and Karp's polynomial hash of each run of `size` values."""

    def powers(base: int) -> np.ndarray:
        return np.cumprod(np.full(len(values), base, np.uint64))

    terms = pd.util.hash_array(values + 0.0) * powers(_BASE)
    sums = np.cumsum(np.append(np.uint64(0), terms))
    runs = (sums[size:] - sums[:-size]) * powers(pow(_BASE, -1, 2**64))[: len(sums) - size]
    return np.asarray(pd.util.hash_array(runs) >> np.uint64(64 - HASH_BITS))
