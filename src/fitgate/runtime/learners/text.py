"""A column of free text, as what its terms say of the target, its topics and its length."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise, repeat
from typing import Any, Self

import numpy as np
import pandas as pd

from ..privacy import MIN_ROWS
from .labels import distinct
from .learner import blocks
from .sample import Sample

MOST_LETTERS = 5_000  # Of one text.
SPELT_LETTERS = 60  # A text this short is also taken by its spelling.
MOST_TERMS = 30_000
MOST_LEARNT_LETTERS = 5_000_000
TOPICS, TOPIC_TERMS, TOPIC_TEXTS = 24, 4_000, 4_000
BLOCK_TEXTS = 5_000
PENALTY = 0.7

# Thai, Chinese and Japanese put no spaces between words, so there each character counts as one.
# The scripts of India write vowels as marks, which `\w` leaves out.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"(?:[^\W{_UNSPACED}]|[\u0900-\u0dff])+|[^\s.,]")


@dataclass(frozen=True)
class Text:
    terms: tuple[str, ...]  # The commonest first.
    rarity: np.ndarray
    length: float  # The mean logarithm of it.
    effects: np.ndarray  # Of each term on the target.
    topics: np.ndarray  # A row for each of the commonest terms.

    @classmethod
    def fit(cls, values: pd.Series, sample: Sample, seed: int) -> tuple[Self, np.ndarray]:
        """Also returns the training rows' columns, in which no row has seen its own target."""
        codes, texts = _texts(values)
        rng, sizes = np.random.default_rng(seed), np.array([len(text) for text in texts])
        order = rng.permutation(len(texts))
        learnt = order[np.cumsum(sizes[order]) <= MOST_LEARNT_LETTERS]
        found = [_terms(texts[text]) for text in learnt]
        common = Counter(chain.from_iterable(found)).most_common(MOST_TERMS)
        counts = {term: count for term, count in common if count >= MIN_ROWS}
        rarity = (1 + np.log(len(found) / np.array([*counts.values()]))).astype("f4")
        length = float(np.log1p(sizes)[codes].mean())
        fitted = cls(tuple(counts), rarity, length, np.empty(0), np.empty(0))
        matrix = fitted._matrix(found)

        fold, sources = sample.folds(seed)
        cell, size = codes * len(sources) + fold, len(texts) * len(sources)
        sample_weight, sums = (
            np.bincount(cell, by, size).reshape(len(texts), -1)[learnt]
            for by in (sample.sample_weight, sample.sample_weight * sample.standard())
        )
        effects = _regress(matrix, sample_weight, sums, sources)
        fitted = replace(fitted, effects=effects[:, -1].copy(), topics=_topics(matrix, rng))

        out, by_fold = np.empty((len(texts), fitted._width)), np.empty((len(texts), len(sources)))
        rest = order[len(learnt) :]
        for part in [learnt, *(rest[block] for block in blocks(len(rest), BLOCK_TEXTS))]:
            if part is not learnt:
                matrix = fitted._matrix([_terms(texts[text]) for text in part])
            out[part], by_fold[part] = (
                fitted._columns(matrix, sizes[part]),
                matrix @ effects[:, :-1],
            )
        return fitted, np.column_stack([by_fold[codes, fold], out[codes, 1:]])

    def apply(self, values: pd.Series) -> np.ndarray:
        codes, texts = _texts(values)
        out = np.empty((len(texts), self._width))
        for block in blocks(len(texts), BLOCK_TEXTS):
            matrix = self._matrix([_terms(text) for text in texts[block]])
            out[block] = self._columns(matrix, np.array([len(text) for text in texts[block]]))
        return np.asarray(out[codes])

    @property
    def _width(self) -> int:
        return int(2 + self.topics.shape[1])

    def _columns(self, matrix: Any, sizes: np.ndarray) -> np.ndarray:
        topics = matrix[:, : len(self.topics)] @ self.topics
        return np.column_stack([matrix @ self.effects, np.log1p(sizes) - self.length, topics])

    def _matrix(self, found: Sequence[Sequence[str]]) -> Any:
        """A sparse row of length 1 for each text, with each term weighed by its rarity."""
        from scipy.sparse import csr_array  # Slow to import, and only text needs it.

        term = np.fromiter(map(self._index.get, chain.from_iterable(found), repeat(-1)), np.int32)
        row = np.repeat(np.arange(len(found)), [len(terms) for terms in found])[term >= 0]
        term = term[term >= 0]
        weights = self.rarity[term].astype(float)
        weights /= np.sqrt(np.bincount(row, weights**2))[row]
        starts = np.searchsorted(row, np.arange(len(found) + 1))
        return csr_array((weights, term, starts), (len(found), len(self.terms)))

    @cached_property
    def _index(self) -> dict[str, int]:
        return {term: place for place, term in enumerate(self.terms)}


def _texts(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    codes, found = distinct(values)
    return codes, [(text or "")[:MOST_LETTERS] for text in found]


def _terms(text: str) -> list[str]:
    """Words, their stems and their pairs, each once."""
    words = _WORD.findall(text.casefold())
    terms = [*words, *(f"{word[:4]}~" for word in words if len(word) > 3)]
    terms += map(" ".join, pairwise(words))
    if len(text) <= SPELT_LETTERS:
        spelt = f" {' '.join(words)} "
        terms += [f"~{spelt[start : start + 3]}" for start in range(len(spelt) - 2)]
    return list(dict.fromkeys(terms))


def _regress(
    matrix: Any, sample_weight: np.ndarray, sums: np.ndarray, sources: np.ndarray
) -> np.ndarray:
    """Ridge regressions for each fold and, last, for all rows, by conjugate gradients.

    `mass` and `sums` hold each text's weight and weighted target in each fold. The steps end once
    the folds' errors stop falling, which sets the strength of the shrinkage.
    """
    learns = np.vstack([sources, np.ones(len(sources))]).T
    weights, left = sample_weight @ learns, matrix.T @ (sums @ learns)
    best = effects = np.zeros_like(left)
    direction, fitted, least, worse = left, np.zeros_like(weights), 0.0, 0
    for _ in range(60):
        moved, before = matrix @ direction, (left**2).sum(axis=0) + 1e-30
        bent = matrix.T @ (weights * moved) + PENALTY * direction
        step = before / ((direction * bent).sum(axis=0) + 1e-30)
        effects, fitted, left = (
            effects + step * direction,
            fitted + step * moved,
            left - step * bent,
        )
        direction = left + (left**2).sum(axis=0) / before * direction
        error = np.vdot(fitted[:, :-1], sample_weight * fitted[:, :-1] - 2 * sums)
        best, least, worse = (effects, error, 0) if error < least else (best, least, worse + 1)
        if worse > 2:
            break
    return np.asarray(best, "f4")


def _topics(matrix: Any, rng: np.random.Generator) -> np.ndarray:
    """The main directions in which texts differ, by a randomised SVD."""
    some = matrix[:TOPIC_TEXTS, :TOPIC_TERMS]
    count = min(TOPICS, some.shape[0] // 12, some.shape[1])
    if not count:
        return np.zeros((0, 0), "f4")
    basis = rng.normal(size=(some.shape[1], count + 4))
    for _ in range(2):
        basis = np.linalg.qr(some.T @ (some @ basis))[0]
    scores = some @ basis
    values, vectors = np.linalg.eigh(scores.T @ scores / len(scores))
    return np.asarray(
        basis @ vectors[:, : -count - 1 : -1] / values[-count:].mean() ** 0.5 / 2, "f4"
    )
