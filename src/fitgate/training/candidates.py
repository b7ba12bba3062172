"""The candidates in params.yaml, checked and named by everything that decides their fit."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from fitgate.config import Candidate, Cost, plain
from fitgate.files import fingerprint
from fitgate.learners import built_in
from fitgate.runtime.card import library_versions
from fitgate.runtime.errors import FitgateError, quote, some, suggest
from fitgate.runtime.learners.series import METHODS
from fitgate.training.baselines import COLUMN
from fitgate.training.own_code import Needs, import_object, needs_of
from fitgate.training.problem import Problem

_SEEDS = {"random_state", "seed", "random_seed"}


@dataclass(frozen=True)
class Plan:
    candidate: Candidate  # With its defaults filled in.
    fit: str  # Changes with anything that could change a prediction.
    recipe: str  # The same for fits that differ only in their seeds, rows or fitgate's version.
    needs: Needs
    barred: str | None = None  # Why it may not ship, whatever it scores.

    @property
    def is_blend(self) -> bool:
        return bool(self.candidate.of)


def plan_candidates(
    candidates: Mapping[str, Candidate],
    baselines: Mapping[str, Candidate],
    problem: Problem,
    data: str,
    function: Needs,
    src: str = "",
) -> dict[str, Plan]:
    """A plan for each candidate and baseline, in order.

    `data` names the rows and the folds, and `src` all the files that the user's code may read.
    """
    everyone, plans = {**candidates, **baselines}, {}
    for name, candidate in everyone.items():
        if candidate.model == "blend":
            continue
        model = candidate.model if name in baselines else _checked(name, candidate, problem)
        needs = _needs(model, candidate)
        if is_local(model):
            pin = f"statsmodels=={metadata.version('statsmodels')}"
            needs = Needs(requirements=(pin,), fingerprint=pin)
        settings: dict[str, Any] = plain(candidate) | {
            "own": [needs.fingerprint, function.fingerprint]
        }
        settings |= {"forecast": True} if problem.has_series else {}
        settings["price"] = _price(candidate, problem.cost)
        unseeded = {key: value for key, value in settings["params"].items() if key not in _SEEDS}
        recipe = fingerprint(settings | {"params": unseeded}, problem.monotonic)
        if problem.split.forward:  # No fold model has seen the latest rows, which matter most.
            candidate = candidate.model_copy(update={"final": "refit"})
        reads = problem.given[name].to_numpy() if model == COLUMN else src if needs.files else ""
        fit = fingerprint(settings, data, _code(), reads)
        barred, searched = (
            None,
            dict.fromkeys(candidate.search.space if candidate.search else (), True),
        )
        if (
            problem.monotonic
            and name not in baselines
            and not built_in.honours_monotonic(model, candidate.params | searched)
        ):
            barred = f"it cannot keep {some(map(quote, problem.monotonic))} monotonic"
        plans[name] = Plan(candidate, fit, recipe, needs, barred)

    singles = {name: plans[name] for name in candidates if name in plans}
    for name, candidate in candidates.items():
        if name not in singles:
            plans[name] = _plan_blend(name, candidate, singles, problem.cost)
    return {name: plans[name] for name in everyone}


def resolve_model(model: Any, where: str = "candidates") -> Any:
    """A built-in model's name; or else a class, an estimator, or a function that builds one."""
    if isinstance(model, str) and "." not in model and ":" not in model:
        if model in built_in.BUILT_IN or model in (*METHODS, COLUMN):
            return model
        raise FitgateError(
            f"params.yaml, {where}: there is no built-in model {quote(model)}. "
            + suggest(model, [*built_in.BUILT_IN, *METHODS, "blend"])
        )
    found = import_object(model, where)
    if not hasattr(found, "fit") and (isinstance(found, type) or not callable(found)):
        raise FitgateError(
            f"params.yaml, {where}: {model} is neither a regressor with fit and predict nor a "
            "function that builds one."
        )
    return found


def _needs(model: Any, candidate: Candidate) -> Needs:
    """In Python, a parameter or a value to search may be an object of the user's too."""
    space = candidate.search.space.values() if candidate.search else ()
    values = [*candidate.params.values(), *(v for s in space if isinstance(s, list) for v in s)]
    objects = [v for v in values if not _is_json(v)]
    if isinstance(model, str) and not objects:
        return Needs()
    return needs_of([model, objects], None if objects else candidate.model)


def _is_json(value: Any) -> bool:
    try:
        return bool(json.dumps(value))
    except TypeError:
        return False


def is_local(model: Any) -> bool:
    """Whether it is a model of one series at a time."""
    return isinstance(model, str) and model in METHODS


def aims_at_quantile(settings: Iterable[Any]) -> bool:
    return any(isinstance(value, str) and value == "quantile" for value in settings)


def _plan_blend(name: str, blend: Candidate, singles: dict[str, Plan], cost: Cost) -> Plan:
    free = [single for single, plan in singles.items() if not plan.barred]
    names = tuple(dict.fromkeys(blend.of or free or singles))
    for member in names or ["any"]:
        if member not in singles:
            raise FitgateError(
                f"params.yaml, candidates.{name}.of: {quote(member)} is not a candidate "
                f"that a blend can use. {suggest(member, singles)}"
            )
    members, loss = [singles[member] for member in names], [blend.loss, _price(blend, cost), names]
    return Plan(
        blend.model_copy(update={"of": names}),
        fingerprint(loss, [member.fit for member in members]),
        fingerprint(loss, [member.recipe for member in members]),
        Needs(),
        next((member.barred for member in members if member.barred), None),
    )


def _checked(name: str, candidate: Candidate, problem: Problem) -> Any:
    model = resolve_model(candidate.model, f"candidates.{name}.model")
    if candidate.model == COLUMN:
        raise FitgateError(f"params.yaml, candidates.{name}: name a column in evaluate.baselines.")
    if is_local(model):
        if candidate.params or candidate.search or not problem.has_series:
            raise FitgateError(
                f"params.yaml, candidates.{name}: {model} needs a `forecast` section, and takes "
                "no params or search."
            )
        return model
    space = candidate.search.space if candidate.search else {}
    searched = {key: s[0] if isinstance(s, list) else s.min for key, s in space.items()}
    try:
        built_in.check_model(model, candidate.params | searched)
    except ValueError as error:
        raise FitgateError(f"params.yaml, candidates.{name}: {error}") from None
    return model


def _price(candidate: Candidate, cost: Cost) -> float | None:
    """`evaluate.cost`, where the fit depends on it."""
    loss = candidate.search.loss if candidate.search else candidate.loss
    searched = candidate.search.space.values() if candidate.search else ()
    values = [*candidate.params.values(), *(v for s in searched if isinstance(s, list) for v in s)]
    return cost.quantile if loss == "cost" or aims_at_quantile(values) else None


@cache
def _code() -> str:
    root = Path(__file__).parents[1]
    paths = sorted(
        path
        for part in ("runtime", "learners", "training", "forecasting")
        for path in (root / part).rglob("*.py")
    )
    return fingerprint(library_versions(), *(path.read_bytes() for path in paths))
