"""Bringing the cache up to date: fit what is missing, and store each candidate as it finishes."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from fitgate.config import BASELINES
from fitgate.runtime import intervals
from fitgate.training import cache
from fitgate.training.blending import blend
from fitgate.training.cache import Entry, Predictions, Spreads
from fitgate.training.candidates import Plan
from fitgate.training.fitting import Fit, folds_to_fit
from fitgate.training.models import BUILT_IN
from fitgate.training.problem import Problem
from fitgate.training.workers import Task, run_fits


def missing_fits(problem: Problem, plans: dict[str, Plan]) -> list[Task]:
    singles = {p.fit: p.candidate for p in plans.values() if p.candidate.model != "blend"}
    return [
        (fit, candidate, fold)
        for fit, candidate in singles.items()
        if not cache.is_whole(fit)
        for fold in folds_to_fit(problem, candidate)
    ]


def train(
    problem: Problem,
    plans: dict[str, Plan],
    tasks: list[Task],
    on_fit: Callable[[int], None],
    on_done: Callable[[str], None],
) -> dict[str, str]:
    """Run the tasks, then the blends. Returns the cause of each failed fit, by fingerprint."""
    by_fit = {plan.fit: plan for plan in plans.values()}
    arrived: dict[str, dict[int | None, Fit]] = defaultdict(dict)
    errors: dict[str, str] = {}
    with threadpool_limits(1):
        for (fit, _, fold), result in run_fits(problem, tasks):
            on_fit(1)
            arrived[fit][fold] = result
            folds = folds_to_fit(problem, by_fit[fit].candidate)
            if len(arrived[fit]) == len(folds):
                fits = [arrived[fit].pop(fold) for fold in folds]
                if failures := [result.error for result in fits if result.error]:
                    errors[fit] = failures[0]
                else:
                    _store_single(problem, by_fit[fit], fits)
                    on_done(fit)

        for fit, plan in by_fit.items():
            if plan.candidate.model != "blend":
                continue
            members = {m: plans[m] for m in plan.candidate.of if plans[m].fit not in errors}
            if not members:
                errors[fit] = "every candidate in the blend failed"
            elif not cache.is_whole(fit) or list(cache.read_entry(fit).chosen) != list(members):
                _store_blend(problem, plan, members)
                on_done(fit)
    return errors


def _store_single(problem: Problem, plan: Plan, fits: list[Fit]) -> None:
    def collect(part: str) -> list[np.ndarray]:
        return [fit.predictions[part] for fit in fits if part in fit.predictions]

    predictions = Predictions(
        cv=np.concatenate(collect("cv")),
        test=np.mean(collect("test"), axis=0),
        train=np.mean(collect("train"), axis=0),
        probe=collect("probe")[0],
    )
    suffix = "skops" if plan.candidate.model in BUILT_IN else "pickle"
    models = {f"{plan.fit}/{i}.{suffix}": fit.model for i, fit in enumerate(fits) if fit.model}
    chosen = [fit.chosen for fit in fits if fit.model]
    entry = Entry(
        members=dict.fromkeys(models, 1 / len(models)),
        chosen=chosen[0] if len(chosen) == 1 else {k: [c[k] for c in chosen] for k in chosen[0]},
        warnings=tuple(dict.fromkeys(warning for fit in fits for warning in fit.warnings)),
        requirements=plan.requirements,
        code=plan.code,
    )
    _store(problem, plan, entry, predictions, models)


def _store_blend(problem: Problem, plan: Plan, members: dict[str, Plan]) -> None:
    parts = [cache.read_predictions(member.fit) for member in members.values()]
    weights, predictions = blend(problem, parts, plan.candidate.loss)
    files: dict[str, float] = defaultdict(float)
    used = [
        (plan, weight) for plan, weight in zip(members.values(), weights, strict=True) if weight
    ]
    for member, weight in used:
        for file, share in cache.read_entry(member.fit).members.items():
            files[file] += weight * share
    entry = Entry(
        members=files,
        chosen=dict(zip(members, weights.round(3).tolist(), strict=True)),
        requirements=tuple(sorted({pin for member, _ in used for pin in member.requirements})),
        code=tuple(sorted({name for member, _ in used for name in member.code})),
    )
    _store(problem, plan, entry, predictions, {})


def _store(
    problem: Problem, plan: Plan, entry: Entry, predictions: Predictions, models: dict[str, bytes]
) -> None:
    """Add the spread model, learnt on some folds and applied to the rest, and write the entry."""
    rows, folds = problem.split.scored()
    first = folds < problem.split.per_repeat
    model, calibrating = None, np.flatnonzero(first)
    if (
        first.sum() >= intervals.SPREAD_NEEDS_ROWS
        and plan.candidate.model not in BASELINES.values()
    ):
        learning, calibrating = (np.flatnonzero(first & (folds % 2 == odd)) for odd in (1, 0))
        most = min(intervals.SPREAD_MOST_ROWS, max(1000, 2_000_000 // problem.x.shape[1]))
        learning = learning[:: 1 + len(learning) // most]
        calibrating = calibrating[:: 1 + len(calibrating) // (2 * most)]
        model = intervals.fit_spread(
            problem.x[rows[learning]],
            predictions.cv[learning],
            problem.y[rows[learning]],
            problem.categorical,
        )
    spreads = Spreads(
        np.full(len(rows), np.nan),
        intervals.predict_spread(model, problem.x[problem.split.test], predictions.test),
    )
    x = problem.x[rows[calibrating]]
    spreads.cv[calibrating] = intervals.predict_spread(model, x, predictions.cv[calibrating])
    cache.store(plan.fit, entry.model_copy(update={"spread": model}), predictions, spreads, models)
