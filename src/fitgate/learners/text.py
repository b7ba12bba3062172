"""Fits the encoding of a column of free text: TF-IDF, a ridge regression on it, and its SVD."""

from collections import Counter
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.linear_model import ridge_regression
from sklearn.utils.extmath import randomized_svd

from fitgate.runtime.learners.sample import Sample
from fitgate.runtime.learners.text import Text, distinct_texts, split_terms
from fitgate.runtime.privacy import MIN_ROWS, rounded

# These bound the time of a fit and the size of the model.
MOST_TERMS, MOST_LEARNT_LETTERS = 30_000, 5_000_000
TOPICS, TOPIC_TERMS, TOPIC_TEXTS = 24, 4_000, 4_000
TEXTS_PER_TOPIC = 12  # With fewer, a topic would describe single texts.
RIDGE_ALPHA = 0.7  # Of the ridge regression, whose rows have a length of 1.


def fit_text(values: pd.Series, sample: Sample, seed: int) -> tuple[Text, np.ndarray]:
    """Return the fitted encoding, and its columns for the training rows.

    A training row's first column is cross-fitted: it comes from a regression on other folds, or it
    would carry the row's own target. Each distinct text is handled once, with the total weight and
    the mean target of its rows.
    """
    codes, texts = distinct_texts(values)
    lengths = np.array([len(text) for text in texts])
    order = np.random.default_rng(seed).permutation(len(texts))
    learnt = order[np.cumsum(lengths[order]) <= MOST_LEARNT_LETTERS]
    terms = [split_terms(texts[code]) for code in learnt]
    commonest = Counter(chain.from_iterable(terms)).most_common(MOST_TERMS)
    counts = {term: count for term, count in commonest if count >= MIN_ROWS}
    rarity = (1 + np.log(len(terms) / np.array([*counts.values()]))).astype("f4")
    mean_length = rounded(np.log1p(lengths)[codes].mean(), 2)
    fitted = Text(tuple(counts), rarity, mean_length, np.empty(0), np.empty(0))
    matrix = csr_array(fitted.tfidf(terms), (len(terms), len(counts)))

    fold, sources = sample.folds(seed)
    weights, sums = sample.totals(codes, len(texts), fold, len(sources))
    effects = [
        _ridge(matrix, weights[learnt] @ source, sums[learnt] @ source)
        for source in [*sources, np.ones(len(sources))]
    ]
    fitted = replace(fitted, effects=effects.pop(), topics=_topics(matrix, seed))

    by_fold = replace(fitted, effects=np.column_stack(effects))
    columns = np.empty((len(texts), len(sources) + 1 + fitted.topics.shape[1]))
    columns[learnt] = by_fold.columns(matrix, lengths[learnt])
    if len(rest := order[len(learnt) :]):
        columns[rest] = by_fold.encode([texts[code] for code in rest])
    return fitted, np.column_stack([columns[codes, fold], columns[codes, len(sources) :]])


def _ridge(matrix: Any, weights: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Return each term's coefficient, given each text's weight and weighted sum of targets."""
    seen = np.flatnonzero(weights)
    if not matrix[seen].nnz:
        return np.zeros(matrix.shape[1], "f4")
    means = sums[seen] / weights[seen]
    effects = ridge_regression(
        matrix[seen], means, RIDGE_ALPHA, sample_weight=weights[seen], solver="lsqr", tol=1e-2
    )
    return np.asarray(effects, "f4")


def _topics(matrix: Any, seed: int) -> np.ndarray:
    """Return the main directions in which texts differ, as columns (latent semantic analysis).

    They are scaled so that the scores of texts along them have a root mean square of one half.
    """
    some = matrix[:TOPIC_TEXTS, :TOPIC_TERMS]
    count = min(TOPICS, some.shape[0] // TEXTS_PER_TOPIC, some.shape[1])
    if not count:
        return np.zeros((0, 0), "f4")
    _, values, directions = randomized_svd(
        some, count, n_oversamples=4, n_iter=2, random_state=seed
    )
    return np.asarray(directions.T / np.sqrt(np.mean(values**2) / some.shape[0]) / 2, "f4")
