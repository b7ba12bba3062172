"""train: fit each candidate on each fold and a final model, and store every prediction."""

import numpy as np
import pandas as pd

from fitgate import console, project
from fitgate.checks import checked_params
from fitgate.config import Params
from fitgate.files import read_document, replacing, write_document
from fitgate.runtime.cells.reading import Reading
from fitgate.runtime.cells.text import find_column
from fitgate.runtime.errors import count
from fitgate.tables.leaks import refuse_leaks
from fitgate.training import cache
from fitgate.training.candidates import plan_candidates
from fitgate.training.problem import Problem
from fitgate.training.shipped import library_versions
from fitgate.training.splits import Split
from fitgate.training.training import missing_fits, train


def run() -> None:
    params = checked_params()
    problem, reading, trained_on = _load(params)
    cost, forward = params.evaluate.cost, problem.split.forward
    plans = plan_candidates(params.candidates, cost, problem.fingerprint(), forward)
    names = {plan.fit: name for name, plan in plans.items()}
    fitted = []

    def announce(fit: str) -> None:
        fitted.append(fit)
        console.say(f"Fitted {names[fit]}")
        for warning in cache.read_entry(fit).warnings[:1]:
            console.warn(f"{names[fit]} warned: {warning}")

    tasks = missing_fits(problem, plans)
    with console.progress("Fitting", len(tasks)) as advance:
        errors = train(problem, plans, tasks, advance, announce)

    with replacing(cache.TRAINED_ON) as scratch, scratch.open("wb") as stream:
        np.save(stream, trained_on)
    trained = {
        name: cache.Trained(
            settings={"params": {}} | p.candidate.model_dump(mode="json", exclude_defaults=True),
            fit=p.fit,
            recipe=p.recipe,
            error=errors.get(p.fit),
        )
        for name, p in plans.items()
    }
    index = cache.Index(
        candidates=trained, reading=reading, splitting=params.split, versions=library_versions()
    )
    write_document(index, cache.INDEX)
    cache.keep_only(names.keys() - errors.keys())

    for name, candidate in trained.items():
        if candidate.error:
            console.warn(f"{name} failed to fit and cannot win: {candidate.error}")
    if reused := len(names) - len(fitted) - len(errors):
        console.say(f"Reused {count(reused, 'unchanged candidate')}.")


def _load(params: Params) -> tuple[Problem, Reading, np.ndarray]:
    rows, split = pd.read_parquet(project.ROWS), Split.read(project.SPLIT)
    for name in params.evaluate.segments:
        find_column(name, rows.columns, "params.yaml, evaluate.segments")
    training = rows.iloc[split.train]
    reading = read_document(Reading, project.READING).trained_on(training)
    refuse_leaks(training, reading, params.data.allow_leaks)
    problem = Problem.of(rows, reading, split, params.split.seed, params.evaluate.cost)
    return problem, reading, np.sort(reading.traces(training))
