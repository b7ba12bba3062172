"""A seeded random search that sees only the rows of the fit it serves."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from fitgate.config import Search, Span
from fitgate.runtime.errors import cause
from fitgate.training.losses import row_losses
from fitgate.training.problem import Problem

INNER_FOLDS = 3


def tune(
    problem: Problem,
    search: Search,
    rows: np.ndarray,
    predict: Callable[[dict[str, Any], np.ndarray, np.ndarray], np.ndarray],
) -> dict[str, Any]:
    """Return the trial with the lowest loss over inner folds of `rows`.

    `predict` fits a trial on some rows and predicts others. A trial that fails is passed over.
    """
    inner = problem.split.within(rows, INNER_FOLDS, problem.seed)
    sample_weight = problem.sample_weight(search.loss)

    def loss(trial: dict[str, Any]) -> float:
        total = 0.0
        for fold in range(len(inner)):
            fitted, scored = (rows[part] for part in inner.fold(fold))
            predicted = predict(trial, fitted, scored)
            losses = row_losses(search.loss, problem.y[scored], predicted, problem.cost)
            total += (losses * sample_weight[scored]).sum()
        return total if np.isfinite(total) else np.inf

    results, failures = [], []
    for trial in draw_trials(search, problem.seed):
        try:
            results.append((loss(trial), trial))
        except MemoryError:
            raise
        except Exception as error:  # Each library has its own error for a setting it refuses.
            failures.append((trial, error))
    if not results:
        raise failures[0][1]
    if failures:
        trial, failure = failures[0]
        warnings.warn(f"the search passed over {trial}: {cause(failure)}", stacklevel=1)
    return min(results, key=lambda result: result[0])[1]


def draw_trials(search: Search, seed: int) -> list[dict[str, Any]]:
    """Draw distinct settings from the space; fewer than asked for if it is too small."""
    random = np.random.default_rng(seed)
    trials: dict[str, dict[str, Any]] = {}
    for _ in range(20 * search.trials):
        trial = {name: _draw(search.space[name], random) for name in sorted(search.space)}
        trials[repr(trial)] = trial
        if len(trials) == search.trials:
            break
    return list(trials.values())


def _draw(values: Span | list[Any], random: np.random.Generator) -> Any:
    if isinstance(values, list):
        return values[random.integers(len(values))]
    whole = isinstance(values.min, int) and isinstance(values.max, int)
    ends = np.array([values.min, values.max + whole], float)
    drawn = np.exp(random.uniform(*np.log(ends))) if values.log else random.uniform(*ends)
    return int(np.floor(drawn)) if whole else float(f"{drawn:.4g}")
