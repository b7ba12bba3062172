"""Knowing a table again inside a longer one, by hashes of long runs or large sets of its rows.

A hash covers so many rows that it cannot be looked up, and it is cut too short to be reversed.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fitgate.runtime.cells.schema import hash_rows
from fitgate.runtime.privacy import MIN_ROWS
from fitgate.runtime.records import Record

SHORTEST_BLOCK = 64  # Even targets of 0 and 1 then have far more runs than there are hashes.
MOST_BLOCKS = 64
HASH_BITS = 40
BUCKET_ROWS = 16  # On average. One bucket in 60,000 then has too few to be stored.
MOST_IN_BUCKET = 44  # So many rows have a subset with a given checksum once in a million times.
MAX_COLLISION = 0.01  # That two rows share a value. A bucket then takes over 2**70 guesses.
COLLISION_ROWS = 10_000
_BASE = 0x9E3779B97F4A7C15  # Odd, so that it has an inverse modulo 2**64.


class Digest(Record):
    """Hashes of consecutive blocks of a column, which find them wherever their order is kept."""

    size: int = 0  # Rows in a block.
    hashes: str = ""  # Of each block in order, with spaces between them. 0 stands for none.

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        size = min(len(values), max(SHORTEST_BLOCK, -(-len(values) // MOST_BLOCKS)))
        starts = sorted({*range(0, len(values) - size, size), len(values) - size})
        # A block of mostly one value could be guessed, and would be found in any sparse table.
        is_varied = [np.count_nonzero(np.diff(values[at : at + size])) > 8 for at in starts]
        hashes = _rolling_hashes(values, size)[starts] * is_varied
        return cls(size=size, hashes=" ".join(f"{value:x}" for value in hashes))

    def blocks(self, values: np.ndarray) -> np.ndarray:
        """Return the number of the block that each row repeats, or -1. Blanks are passed over."""
        given, found = np.flatnonzero(~np.isnan(values)), np.full(len(values), -1)
        if not self.hashes or len(given) < self.size:
            return found
        known = np.array([int(value, 16) for value in self.hashes.split()], np.uint64)
        hashes = _rolling_hashes(values[given], self.size)
        for start in np.flatnonzero(np.isin(hashes, known[known > 0])):
            found[given[start : start + self.size]] = (known == hashes[start]).argmax()
        return found

    def find(self, values: np.ndarray) -> np.ndarray:
        """Mark the rows that repeat a run of the column."""
        blocks = self.blocks(values)
        found, first = blocks >= 0, int((blocks >= 0).argmax())
        if blocks[first : first + 1] > 0 and first < self.size:
            found[:first] = ~np.isnan(values[:first])  # A rolling window starts within a block.
        return found


@dataclass(frozen=True)
class Checksums:
    """The exclusive or of the rows' hashes in each bucket, which finds the rows in any order.

    A row's hash picks its bucket. Given a table that holds all of a bucket's rows and some others,
    Gaussian elimination tells which are which. Without all of them, the checksum tells nothing.
    """

    sums: np.ndarray

    @classmethod
    def of(cls, row_hashes: np.ndarray) -> Self:
        count = len(row_hashes) // BUCKET_ROWS
        sums = np.zeros(count, np.uint64)
        if count:
            buckets, hashes = _bucketed(row_hashes, count)
            np.bitwise_xor.at(sums, buckets, hashes)
            sums[np.bincount(buckets, minlength=count) < MIN_ROWS] = 0
        return cls(sums)

    def find(self, row_hashes: np.ndarray) -> np.ndarray:
        """Return 1 for a row that the table had, 0 for one that it had not, and NaN if unknown."""
        found = np.full(len(row_hashes), np.nan)
        if not len(self.sums):
            return found
        buckets, hashes = _bucketed(row_hashes, len(self.sums))
        places = pd.Series(buckets).groupby(buckets).cumcount().to_numpy()
        is_open = (np.bincount(buckets, minlength=len(self.sums)) <= MOST_IN_BUCKET) & (
            self.sums > 0
        )
        rows = np.flatnonzero(is_open[buckets])
        vectors = np.zeros((places[rows].max(initial=0) + 2, len(self.sums)), np.uint64)
        vectors[places[rows], buckets[rows]], vectors[-1] = hashes[rows], self.sums
        parts = (_subsets(part) for part in np.array_split(vectors, 1 + len(self.sums) // 2000, 1))
        subsets = np.concatenate(list(parts))[buckets[rows]]
        found[rows] = np.where(subsets > 0, (subsets >> places[rows].astype(np.uint64)) & 1, np.nan)
        return found


def identifying_columns(features: pd.DataFrame, target: pd.Series) -> list[str]:
    """Return the columns that `Checksums` may hash, or none if they would not tell rows apart.

    Whoever knew the rest of a table could solve the checksums for a column of few values, so each
    must have very many. The model narrows the target down, so that comes last and needs more.
    """

    def collision_chance(values: pd.Series) -> float:
        counts = values[:: 1 + len(values) // COLLISION_ROWS].value_counts(dropna=False).to_numpy()
        return float(counts @ (counts - 1) / max(counts.sum() * (counts.sum() - 1), 1))

    fine = features.loc[:, [collision_chance(v) <= MAX_COLLISION for _, v in features.items()]]
    choices = [fine] if fine.shape[1] else []
    choices += (
        [fine.assign(**{str(target.name): target})]
        if collision_chance(target) <= MAX_COLLISION / 10
        else []
    )
    return next((list(c) for c in choices if pd.Series(hash_rows(c)).duplicated().mean() < 0.1), [])


def _bucketed(row_hashes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's bucket, and a hash that is its own even among copies of it."""
    hashes = pd.Series(row_hashes)
    copies = (
        hashes.groupby(row_hashes).cumcount().to_numpy(np.uint64)
        if hashes.duplicated().any()
        else 0
    )
    own = pd.util.hash_array(row_hashes + copies)
    return (own % np.uint64(count)).astype(int), pd.util.hash_array(own)


def _subsets(vectors: np.ndarray) -> np.ndarray:
    """Return, as bits, which of each column's vectors add up to its last modulo 2; 0 if none do."""
    vectors, one = vectors.copy(), np.uint64(1)
    made_of = np.zeros_like(vectors)
    made_of[:-1] = one << np.arange(len(vectors) - 1, dtype=np.uint64)[:, None]
    for at, vector in enumerate(vectors[:-1]):
        has_pivot = (vectors[at + 1 :] & (vector & (~vector + one))) > 0  # Its lowest bit.
        vectors[at + 1 :] ^= vector * has_pivot
        made_of[at + 1 :] ^= made_of[at] * has_pivot
    return np.asarray(made_of[-1] * (vectors[-1] == 0))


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
    """Whether two sketches show, by three standard errors, that their tables share rows."""
    if not (one and other):
        return False
    cosine = np.dot(one, other) / (np.linalg.norm(one) * np.linalg.norm(other))
    return bool(cosine * np.sqrt(len(one)) > 3)


def _rolling_hashes(values: np.ndarray, size: int) -> np.ndarray:
    """Return Rabin and Karp's polynomial hash of each run of `size` values."""

    def powers(base: int) -> np.ndarray:
        return np.cumprod(np.full(len(values), base, np.uint64))

    terms = pd.util.hash_array(values + 0.0) * powers(_BASE)
    sums = np.cumsum(np.append(np.uint64(0), terms))
    runs = (sums[size:] - sums[:-size]) * powers(pow(_BASE, -1, 2**64))[: len(sums) - size]
    return np.asarray(pd.util.hash_array(runs) >> np.uint64(64 - HASH_BITS))
