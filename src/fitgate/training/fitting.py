"""One fit of one candidate, and every prediction wanted from it. This runs in a worker."""

import contextlib
import io
import time
import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from fitgate.config import Candidate
from fitgate.runtime import storage
from fitgate.runtime.card import Scope
from fitgate.runtime.errors import cause
from fitgate.runtime.features import derive
from fitgate.runtime.learners.series import Given
from fitgate.runtime.predictor import floored
from fitgate.training.baselines import COLUMN
from fitgate.training.candidates import resolve_model
from fitgate.training.problem import Problem
from fitgate.training.subsets import probe_rows, train_score_rows
from fitgate.training.tuning import tune

CHUNK_CELLS = 1_000_000
TIMED_CELLS = 200_000

FitKey = tuple[Scope, int | None]  # A fold, or None for all the rows that the scope may learn from.


@dataclass
class Fit:
    predictions: dict[str, np.ndarray] = field(default_factory=dict)  # Named as in Predictions.
    model: bytes | None = None  # Set where this fit is part of what may ship.
    pickled: bool = False
    chosen: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0
    seconds_a_row: float = 0
    warnings: list[str] = field(default_factory=list)
    error: str | None = None


def parts_to_fit(problems: dict[Scope, Problem], candidate: Candidate) -> list[FitKey]:
    """The fits that a candidate needs, the longest first."""
    folds: dict[Scope, list[FitKey]] = {
        scope: [(scope, fold) for fold in range(len(problem.split))]
        for scope, problem in problems.items()
    }
    if candidate.final == "average":
        return folds["all_rows"] + folds["tested"]
    return [("all_rows", None), ("tested", None), *folds["tested"]]


def fit_part(problem: Problem, candidate: Candidate, fold: int | None) -> Fit:
    model = resolve_model(candidate.model)  # A worker that lacks it is at fault, not the candidate.
    if candidate.model == COLUMN:
        problem = replace(problem, columns=problem.given, x=problem.given, function=None)
    # One thread for each fit keeps the numbers the same whatever the number of workers.
    quiet = contextlib.redirect_stdout(io.StringIO())  # Some libraries print every iteration.
    with threadpool_limits(1), quiet, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            fit = _fit(problem, candidate, model, fold)
        except MemoryError:  # The machine's fault; it must not change who wins.
            raise
        except Exception as error:  # A candidate may be anyone's code, and the others go on.
            return Fit(error=cause(error))
    fit.warnings = [cause(w.message) for w in caught if isinstance(w.message, UserWarning)]
    return fit


def _fit(problem: Problem, candidate: Candidate, model: Any, fold: int | None) -> Fit:
    split, fit, start = problem.split, Fit(), time.process_time()
    rows, scored = (split.train, None) if fold is None else split.fold(fold)

    def train(chosen: dict[str, Any], on: np.ndarray) -> Any:
        if candidate.model == COLUMN:
            return Given(**candidate.params)
        return problem.fit(
            model, candidate.params | chosen, candidate.target_transform, problem.sample(on)
        )

    def predict(learner: Any, at: np.ndarray) -> np.ndarray:
        chunks = np.array_split(at, 1 + len(at) * problem.x.shape[1] // CHUNK_CELLS)
        return np.concatenate([_checked(learner, problem.x.iloc[c], problem) for c in chunks])

    if candidate.search:
        fit.chosen = tune(problem, candidate.search, rows, lambda t, a, b: predict(train(t, a), b))
    learner = train(fit.chosen, rows)
    fit.seconds = time.process_time() - start
    if fold is None or (candidate.final == "average" and fold < split.per_repeat):
        fit.model, fit.pickled = storage.dumps(learner), storage.is_pickled(learner)

    if not len(split.test):  # It learnt from all rows, so it can be timed but never scored.
        timed = np.resize(
            train_score_rows(split), min(5000, max(200, TIMED_CELLS // problem.x.shape[1]))
        )
        predict(learner, timed[:1])  # The first call may build tables.
        start = time.process_time()
        predict(learner, timed)
        fit.seconds_a_row = (time.process_time() - start) / len(timed)
        rows = np.empty(0, int) if problem.checked is None else problem.checked
        fit.predictions["refit"] = predict(learner, rows) if len(rows) else np.empty(0)
        return fit
    wanted = {"cv": scored} if scored is not None else {}
    wanted |= {"test": split.test, "train": train_score_rows(split)} if fit.model else {}
    fit.predictions = {part: predict(learner, at) for part, at in wanted.items()}
    if fold == split.per_repeat - 1:
        fit.predictions["probe"] = _probe(problem, learner)
    return fit


def _checked(learner: Any, x: pd.DataFrame, problem: Problem) -> np.ndarray:
    predicted = learner.predict(x)
    if not np.isfinite(predicted).all():
        raise ValueError("some predictions are NaN or infinite")
    return floored(predicted, problem.floor)


def _probe(problem: Problem, learner: Any) -> np.ndarray:
    """Predictions for some held-out rows: as they are, then with each feature shuffled in turn.

    These are predictions and not scores, so that a blend's follow from its members'.
    """
    features = len(problem.inputs)
    owners = {name: at for at, names in enumerate(problem.inputs) for name in names}
    rows = problem.columns.iloc[probe_rows(problem.split, features)]
    same, shuffled = (
        np.arange(len(rows)),
        np.random.default_rng(problem.seed).permutation(len(rows)),
    )

    def predict(steps: np.ndarray) -> np.ndarray:
        columns = {
            name: values.array.take(
                np.where(steps[:, None] == owners.get(name), shuffled, same).ravel()
            )
            for name, values in rows.items()
        }
        return _checked(learner, derive(problem.function, pd.DataFrame(columns)), problem)

    steps = np.arange(-1, features)
    chunks = np.array_split(steps, min(len(steps), 1 + len(steps) * rows.size // (4 * CHUNK_CELLS)))
    return np.concatenate(list(map(predict, chunks))).reshape(len(steps), len(rows))
