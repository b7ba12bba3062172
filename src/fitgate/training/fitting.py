"""One fit of one candidate, and every prediction wanted from it. This runs in a worker."""

import contextlib
import io
import pickle
import warnings
import zipfile
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fitgate.config import Candidate
from fitgate.runtime.errors import cause
from fitgate.training import models
from fitgate.training.candidates import resolve_model
from fitgate.training.problem import Problem, probe_rows, train_score_rows
from fitgate.training.tuning import tune

CHUNK_CELLS = 1_000_000


@dataclass
class Fit:
    predictions: dict[str, np.ndarray] = field(default_factory=dict)  # Named as in Predictions.
    model: bytes | None = None  # Set where this fit is part of what ships.
    chosen: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None


def folds_to_fit(problem: Problem, candidate: Candidate) -> list[int | None]:
    """The fits that a candidate needs: each fold, and None for a refit on all training rows."""
    return [*([None] if candidate.final == "refit" else []), *range(len(problem.split))]


def fit_fold(problem: Problem, candidate: Candidate, fold: int | None) -> Fit:
    resolve_model(candidate.model)  # A worker that lacks it is at fault, not the candidate.
    # One thread for each fit keeps the numbers the same whatever the number of workers.
    quiet = contextlib.redirect_stdout(io.StringIO())  # Some libraries print every iteration.
    with threadpool_limits(1), quiet, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            fit = _fit(problem, candidate, fold)
        except MemoryError:  # The machine's fault; it must not change who wins.
            raise
        except Exception as error:  # A candidate may be anyone's code, and the others go on.
            return Fit(error=cause(error))
    fit.warnings = [cause(w.message) for w in caught if isinstance(w.message, UserWarning)]
    return fit


def _fit(problem: Problem, candidate: Candidate, fold: int | None) -> Fit:
    split, fit = problem.split, Fit()
    rows, scored = (split.train, None) if fold is None else split.fold(fold)

    def train(chosen: dict[str, Any], on: np.ndarray) -> Any:
        pipeline = models.build(
            resolve_model(candidate.model),
            candidate.params | chosen,
            candidate.target_transform,
            categorical=problem.categorical,
            rows=len(on),
            seed=problem.seed,
        )
        inner = split.within(on, 10, problem.seed)
        stop = inner.folds[0] == inner.per_repeat
        models.fit(pipeline, problem.x[on], problem.y[on], stop=stop)
        return pipeline

    if candidate.search:
        fit.chosen = tune(problem, candidate.search, rows, train)
    pipeline = train(fit.chosen, rows)

    def predict(at: np.ndarray) -> np.ndarray:
        chunks = np.array_split(at, 1 + len(at) * problem.x.shape[1] // CHUNK_CELLS)
        return np.concatenate([_checked(pipeline, problem.x[chunk]) for chunk in chunks])

    if scored is not None:
        fit.predictions["cv"] = predict(scored)
    if fold == split.per_repeat - 1:
        fit.predictions["probe"] = _probe(problem, pipeline)
    if fold is None or (candidate.final == "average" and fold < split.per_repeat):
        fit.predictions |= {"test": predict(split.test), "train": predict(train_score_rows(split))}
        if candidate.model in models.BUILT_IN:
            import skops.io  # A second's work, which only a worker needs to do.

            fit.model = skops.io.dumps(pipeline, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
        else:
            fit.model = pickle.dumps(pipeline)
    return fit


def _checked(pipeline: Any, x: np.ndarray) -> np.ndarray:
    predicted = np.asarray(pipeline.predict(x), float).reshape(len(x))
    if not np.isfinite(predicted).all():
        raise ValueError("some predictions are NaN or infinite")
    return predicted


def _probe(problem: Problem, pipeline: Any) -> np.ndarray:
    """Predictions for some held-out rows: as they are, then with each feature shuffled in turn.

    These are predictions and not scores, so that a blend's follow from its members'.
    """
    features, owners = max(problem.owners) + 1, np.array(problem.owners)
    x = problem.x[probe_rows(problem.split, features)]
    shuffled = x[np.random.default_rng(problem.seed).permutation(len(x))]
    steps = np.arange(-1, features)
    results = [
        _checked(pipeline, np.vstack([np.where(owners == step, shuffled, x) for step in chunk]))
        for chunk in np.array_split(steps, min(len(steps), 1 + len(steps) * x.size // CHUNK_CELLS))
    ]
    return np.concatenate(results).reshape(len(steps), len(x))
