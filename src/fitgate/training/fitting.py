"""One fit of one candidate, and every prediction wanted from it. This runs in a worker."""

import contextlib
import io
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from fitgate.config import Candidate
from fitgate.runtime import storage
from fitgate.runtime.card import Scope
from fitgate.runtime.errors import FitgateError, cause
from fitgate.runtime.features import derive
from fitgate.runtime.learners.series import Given
from fitgate.runtime.predictor import floored
from fitgate.training.baselines import COLUMN
from fitgate.training.candidates import resolve_model
from fitgate.training.fit_cache import Expense
from fitgate.training.problem import Problem
from fitgate.training.tuning import tune

CHUNK_CELLS = 1_000_000  # Bounds the memory that predicting takes.
TIMED_CELLS = 200_000  # The size of the batch on which a fit's speed of prediction is measured.

# A fold, or None for all the rows that the scope may learn from. Those of subjects come last.
FitPart = tuple[Scope, int | None]


@dataclass
class FitResult:
    """What a worker sends back from one fit: its predictions and learner, or its error."""

    predictions: dict[str, np.ndarray] = field(default_factory=dict)  # Named as in Predictions.
    model: bytes | None = None  # Set where this fit is part of what may ship.
    pickled: bool = False
    chosen: dict[str, Any] = field(default_factory=dict)  # What a search picked.
    expense: Expense | None = None  # Set where it learnt from all rows.
    warnings: list[str] = field(default_factory=list)
    error: str | None = None


def parts_to_fit(problems: dict[Scope, Problem], candidate: Candidate) -> list[FitPart]:
    """Return the fits that a candidate needs, the longest first, so that workers end together."""
    folds: dict[Scope, list[FitPart]] = {
        scope: [(scope, fold) for fold in range(len(problem.split))]
        for scope, problem in problems.items()
    }
    first, subjects = len(problems["tested"].split), len(problems["tested"].subjects)
    folds["tested"] += [("tested", first + fold) for fold in range(subjects)]
    if candidate.final == "average":
        return folds["all_rows"] + folds["tested"]
    return [("all_rows", None), ("tested", None), *folds["tested"]]


def fit_part(problem: Problem, candidate: Candidate, fold: int | None) -> FitResult:
    """Fit a candidate on one fold or, with None, on all the problem's training rows."""
    model = resolve_model(candidate.model)  # A worker that lacks it is at fault, not the candidate.
    if candidate.model == COLUMN:
        problem = replace(problem, columns=problem.given, x=problem.given, function=None)
    # One thread for each fit keeps the numbers the same whatever the number of workers.
    one_thread = _thread_pools(len(sys.modules)).limit(limits=1)
    quiet = contextlib.redirect_stdout(io.StringIO())  # Some libraries print every iteration.
    with one_thread, quiet, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            fit = _fit(problem, candidate, model, fold)
        except MemoryError:  # The machine's fault; it must not change who wins.
            raise
        except Exception as error:  # A candidate may be anyone's code, and the others go on.
            return FitResult(error=cause(error))
    fit.warnings = [cause(w.message) for w in caught if isinstance(w.message, UserWarning)]
    return fit


@lru_cache(1)
def _thread_pools(modules_imported: int) -> ThreadpoolController:
    """Find the native libraries' thread pools, anew after an import, which may have loaded one.

    The search takes about as long as a linear fit of a small table.
    """
    return ThreadpoolController()


def _fit(problem: Problem, candidate: Candidate, model: Any, fold: int | None) -> FitResult:
    split = problem.split
    if fold is None:
        part, rows, scored = "", split.train, None
    elif fold < len(split):
        part, (rows, scored) = "cv", split.fold(fold)
    else:
        part, (rows, scored) = "new_subjects", problem.subjects.fold(fold - len(split))
    rows = split.learnt(rows)

    def train(chosen: dict[str, Any], on: np.ndarray) -> Any:
        if candidate.model == COLUMN:
            return Given(**candidate.params)
        params = candidate.params | chosen
        return problem.fit(model, params, candidate.target_transform, problem.sample(on))

    def predict(learner: Any, at: np.ndarray) -> np.ndarray:
        chunks = np.array_split(at, 1 + len(at) * problem.x.shape[1] // CHUNK_CELLS)
        return np.concatenate([_checked(learner, problem.x.iloc[c], problem) for c in chunks])

    def try_out(trial: dict[str, Any], on: np.ndarray, at: np.ndarray) -> np.ndarray:
        return predict(train(trial, on), at)

    result = FitResult()
    start = time.process_time()
    if candidate.search:
        result.chosen = tune(problem, candidate.search, rows, try_out)
    learner = train(result.chosen, rows)
    seconds = time.process_time() - start
    if fold is None or (candidate.final == "average" and fold < split.per_repeat):
        result.model = storage.dumps(learner)
        result.pickled = storage.is_pickled(learner)

    if not len(split.test):  # It learnt from all rows, so it can be timed but never scored.
        result.expense = Expense(
            fit_seconds=seconds,
            predict_us=_microseconds_a_row(predict, learner, problem),
            size_mb=len(result.model or b"") / 1e6,
        )
        checked = problem.checked
        result.predictions["refit"] = predict(learner, checked) if len(checked) else np.empty(0)
        return result
    if scored is not None:
        result.predictions[part] = predict(learner, scored)
    if result.model:
        result.predictions["test"] = predict(learner, split.test)
        result.predictions["train"] = predict(learner, split.train_score_rows())
    if fold == split.per_repeat - 1:
        result.predictions["probe"] = _probe(problem, learner)
    return result


def _microseconds_a_row(
    predict: Callable[[Any, np.ndarray], np.ndarray], learner: Any, problem: Problem
) -> float:
    batch = int(np.clip(TIMED_CELLS // problem.x.shape[1], 200, 5000))
    learner, rows = problem.to_time(learner, np.resize(problem.split.train_score_rows(), batch))
    predict(learner, rows[:1])  # The first call may build tables.
    start = time.process_time()
    predict(learner, rows)
    return 1e6 * (time.process_time() - start) / len(rows)


def _checked(learner: Any, x: pd.DataFrame, problem: Problem) -> np.ndarray:
    predicted = learner.predict(x)
    if not np.isfinite(predicted).all():
        raise FitgateError("some predictions are NaN or infinite")
    return floored(predicted, problem.floor)


def _probe(problem: Problem, learner: Any) -> np.ndarray:
    """Predict some held-out rows as they are, then with each feature shuffled in turn.

    These are kept as predictions and not as scores, so that a blend's follow from its members'.
    Many copies of the rows go into one call, since a call costs much on a wide table.
    """
    features = len(problem.inputs)
    feature_of = {column: at for at, columns in enumerate(problem.inputs) for column in columns}
    rows = problem.columns.iloc[problem.split.probe_rows(features)]
    in_order = np.arange(len(rows))
    shuffled = np.random.default_rng(problem.seed).permutation(len(rows))

    def predict(copies: np.ndarray) -> np.ndarray:
        columns = {}
        for name, values in rows.items():
            is_shuffled = copies[:, None] == feature_of.get(name)
            columns[name] = values.array.take(np.where(is_shuffled, shuffled, in_order).ravel())
        return _checked(learner, derive(problem.function, pd.DataFrame(columns)), problem)

    copies = np.arange(-1, features)  # The feature that each copy shuffles; -1 for none.
    calls = min(len(copies), 1 + len(copies) * rows.size // (4 * CHUNK_CELLS))
    predicted = np.concatenate([predict(chunk) for chunk in np.array_split(copies, calls)])
    return predicted.reshape(len(copies), len(rows))
