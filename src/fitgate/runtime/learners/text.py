"""Encodes a column of free text. `fitgate.learners.text` fits the encoding.

Each member of a blend reads the text for itself, at about 25 µs for a sentence new to the batch.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise, repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Words, column_blocks
from .learner import blocks

MOST_LETTERS = 5_000  # Of one text, which bounds the time that a row takes.
SPELT_LETTERS = 60  # A text this short is a name or a title, so its spelling counts too.
BLOCK_TEXTS = 5_000  # Split into terms at a time, which bounds the memory.

# Thai, Chinese and Japanese put no spaces between words, so there each character counts as one.
# The scripts of India write vowels as marks, which `\w` leaves out.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"(?:[^\W{_UNSPACED}]|[\u0900-\u0dff])+|[^\s.,]")


class SparseRows(NamedTuple):
    """A matrix in compressed sparse rows, so that a model of text needs no SciPy to predict."""

    values: np.ndarray
    columns: np.ndarray
    starts: np.ndarray

    def __matmul__(self, other: np.ndarray) -> np.ndarray:
        factors = np.atleast_2d(other.T)
        out = np.zeros((len(factors), len(self.starts) - 1))
        filled = np.flatnonzero(np.diff(self.starts))
        for block in column_blocks(len(factors), len(self.values)):
            terms = factors[block].take(self.columns, axis=1) * self.values
            out[block, filled] = np.add.reduceat(terms, self.starts[filled], axis=1)
        return out.T


@dataclass(frozen=True)
class Text:
    """Gives a text these columns: the target that its terms predict, its length, and its topics.

    Attributes:
        terms: The vocabulary, commonest first.
        rarity: Each term's inverse document frequency.
        length: The mean log length of the training texts.
        effects: Each term's coefficient in a regression of the target.
        topics: A column for each topic, with a row for each of the commonest terms.
    """

    terms: tuple[str, ...]
    rarity: np.ndarray
    length: float
    effects: np.ndarray
    topics: np.ndarray

    def apply(self, values: pd.Series | Words) -> np.ndarray:
        codes, texts = distinct_texts(values)
        return np.asarray(self.encode(texts)[codes])

    def encode(self, texts: list[str]) -> np.ndarray:
        """Return a row of the encoded columns for each of one or more texts."""
        parts = []
        for block in blocks(len(texts), BLOCK_TEXTS):
            matrix = self.tfidf([split_terms(text) for text in texts[block]])
            parts.append(self.columns(matrix, np.array([len(text) for text in texts[block]])))
        return np.vstack(parts)

    def columns(self, tfidf: Any, lengths: np.ndarray) -> np.ndarray:
        """Return the encoded columns of texts, from their TF-IDF matrix and their lengths."""
        topics = tfidf @ self._topics
        return np.column_stack([tfidf @ self.effects, np.log1p(lengths) - self.length, topics])

    def tfidf(self, texts: Sequence[Sequence[str]]) -> SparseRows:
        """Return a sparse row of unit length for each list of terms, weighting each by rarity."""
        term = np.fromiter(map(self._index.get, chain.from_iterable(texts), repeat(-1)), np.int32)
        row = np.repeat(np.arange(len(texts)), [len(terms) for terms in texts])[term >= 0]
        term = term[term >= 0]
        weights = self.rarity[term].astype(float)
        weights /= np.sqrt(np.bincount(row, weights**2))[row]
        starts = np.searchsorted(row, np.arange(len(texts) + 1))
        return SparseRows(weights, term, starts)

    @cached_property
    def _topics(self) -> np.ndarray:
        """`topics`, with a row of zeros for each rarer term."""
        return np.asfortranarray(
            np.pad(self.topics, [(0, len(self.terms) - len(self.topics)), (0, 0)])
        )

    @cached_property
    def _index(self) -> dict[str, int]:
        return {term: place for place, term in enumerate(self.terms)}


def distinct_texts(values: pd.Series | Words) -> tuple[np.ndarray, list[str]]:
    """Return each row's place in a list of the distinct texts, and that list. A blank is ""."""
    words = values if isinstance(values, Words) else Words.of(values)
    return words.codes, [(text or "")[:MOST_LETTERS] for text in words.labels]


def split_terms(text: str) -> list[str]:
    """Return a text's distinct words, stems, word pairs and, if it is short, letter trigrams."""
    words = _WORD.findall(text.casefold())
    terms = [*words, *(f"{word[:4]}~" for word in words if len(word) > 3)]
    terms += map(" ".join, pairwise(words))
    if len(text) <= SPELT_LETTERS:
        spelt = f" {' '.join(words)} "
        terms += [f"~{spelt[start : start + 3]}" for start in range(len(spelt) - 2)]
    return list(dict.fromkeys(terms))
