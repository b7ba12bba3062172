"""A seeded random search that sees only the rows of the fit it serves."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fitgate.config import Search, Span
from fitgate.training.problem import Problem

INNER_FOLDS = 3


def tune(
    problem: Problem,
    search: Search,
    rows: np.ndarray,
    train: Callable[[dict[str, Any], np.ndarray], Any],
) -> dict[str, Any]:
    """The trial with the lowest loss over folds made inside `rows`."""
    inner = problem.split.within(rows, INNER_FOLDS, problem.seed)

    def loss(trial: dict[str, Any]) -> float:
        total = 0.0
        for fold in range(len(inner)):
            fitted, scored = (rows[part] for part in inner.fold(fold))
            predicted = np.ravel(train(trial, fitted).predict(problem.x[scored]))
            total += problem.row_losses(search.loss, predicted - problem.y[scored]).sum()
        return total if np.isfinite(total) else np.inf

    return min(draw_trials(search, problem.seed), key=loss)


def draw_trials(search: Search, seed: int) -> list[dict[str, Any]]:
    """Distinct trials; fewer than asked for if the space is smaller than that."""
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
