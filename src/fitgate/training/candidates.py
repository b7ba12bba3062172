"""The candidates in params.yaml: checked, and fingerprinted by all that decides their fit."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from fitgate.config import Candidate, Cost, Loss, plain
from fitgate.files import fingerprint
from fitgate.learners import built_in
from fitgate.learners.chronos import CHRONOS, complete_params, installed_pins
from fitgate.runtime.card import library_versions
from fitgate.runtime.environment import python_version
from fitgate.runtime.errors import FitgateError, quote, some, suggest
from fitgate.runtime.learners.series import COMBINATIONS, METHODS
from fitgate.training.baselines import COLUMN
from fitgate.training.own_code import Dependencies, dependencies_of, import_object
from fitgate.training.problem import Problem

_SEEDS = {"random_state", "seed", "random_seed"}


@dataclass(frozen=True)
class FitPlan:
    """A checked candidate, with the two fingerprints that identify it."""

    candidate: Candidate  # With its defaults filled in.
    fit: str  # The key in the fit cache. It changes with anything that could change a prediction.
    # The same for fits that differ only in their seeds, rows or fitgate's version. Champions of
    # earlier releases are recognised by it, so the way it is computed must not change.
    recipe: str
    dependencies: Dependencies
    barred: str | None = None  # Why it may not ship, whatever it scores.

    @property
    def is_blend(self) -> bool:
        return bool(self.candidate.of)


def plan_candidates(
    candidates: Mapping[str, Candidate],
    baselines: Mapping[str, Candidate],
    problem: Problem,
    data: str,
    function: Dependencies,
    src: str = "",
) -> dict[str, FitPlan]:
    """Check each candidate and baseline, and return its plan by name, in order.

    `data` is the fingerprint of the rows and folds, and `src` that of all the files that the
    user's code may read. `function` holds the dependencies of the user's feature function.
    """
    everyone = {**candidates, **baselines}
    for name, candidate in candidates.items():
        if _loss(candidate) in problem.target_kind.meaningless_metrics:
            raise FitgateError(f"params.yaml, candidates.{name}: log_loss needs a yes/no target.")
    plans = {}
    for name, candidate in everyone.items():
        if candidate.model == "blend":
            continue
        if candidate.model == CHRONOS:
            candidate = _completed_chronos(name, candidate, problem)
        model = candidate.model if name in baselines else _checked(name, candidate, problem)
        dependencies = _dependencies(model, candidate)
        settings: dict[str, Any] = plain(candidate)
        settings["own"] = [dependencies.fingerprint, function.fingerprint]
        if problem.has_series:
            settings["forecast"] = True
        settings["price"] = _price(candidate, problem.cost)
        unseeded = {key: value for key, value in settings["params"].items() if key not in _SEEDS}
        recipe = fingerprint(settings | {"params": unseeded}, problem.monotonic)
        own_files = src if dependencies.files else ""
        reads = problem.given[candidate.params["name"]].to_numpy() if model == COLUMN else own_files
        # A pickle may hold bytecode, which runs on one version of Python alone.
        is_pickled = bool(problem.function) or not isinstance(model, str)
        fit = fingerprint(settings, data, _code(), reads, python_version() if is_pickled else "")
        barred = None if name in baselines else _barred(model, candidate, problem)
        if problem.split.forward:  # No fold model has seen the latest rows, which matter most.
            candidate = candidate.model_copy(update={"final": "refit"})
        plans[name] = FitPlan(candidate, fit, recipe, dependencies, barred)

    singles = {name: plans[name] for name in candidates if name in plans}
    for name, candidate in candidates.items():
        if name not in singles:
            plans[name] = _plan_blend(name, candidate, singles, problem.cost)
    return {name: plans[name] for name in everyone}


def resolve_model(model: Any, where: str = "candidates") -> Any:
    """Return a built-in model's name, or import a class, estimator or function that builds one."""
    if isinstance(model, str) and "." not in model and ":" not in model:
        if model in built_in.BUILT_IN or model in (*METHODS, *COMBINATIONS, CHRONOS, COLUMN):
            return model
        raise FitgateError(
            f"params.yaml, {where}: there is no built-in model {quote(model)}. "
            + suggest(model, [*built_in.BUILT_IN, *METHODS, *COMBINATIONS, CHRONOS, "blend"])
        )
    found = import_object(model, where)
    if not hasattr(found, "fit") and (isinstance(found, type) or not callable(found)):
        raise FitgateError(
            f"params.yaml, {where}: {model} is neither a regressor with fit and predict nor a "
            "function that builds one."
        )
    return found


def _dependencies(model: Any, candidate: Candidate) -> Dependencies:
    """Return what must ship with a candidate. In Python, a parameter may be an object too."""
    if model == CHRONOS:
        pins = installed_pins()
        return Dependencies({}, pins, fingerprint(pins), candidate.params["context"])
    objects = [value for value in _parameter_values(candidate) if not _is_json(value)]
    if isinstance(model, str) and not objects:
        return Dependencies()
    return dependencies_of([model, objects], None if objects else candidate.model)


def _parameter_values(candidate: Candidate) -> list[Any]:
    """Return the values of its parameters, and those that its search lists."""
    listed = (values for values in candidate.space.values() if isinstance(values, list))
    return list(chain(candidate.params.values(), *listed))


def _barred(model: Any, candidate: Candidate, problem: Problem) -> str | None:
    """Return why it cannot keep to `data.monotonic`. A searched option may end up switched on."""
    params = candidate.params | dict.fromkeys(candidate.space, True)
    if problem.monotonic and not built_in.honours_monotonic(model, params):
        return f"it cannot keep {some(map(quote, problem.monotonic))} monotonic"
    return None


def _is_json(value: Any) -> bool:
    try:
        return bool(json.dumps(value))
    except TypeError:
        return False


def is_local(model: Any) -> bool:
    """Whether it is a model of one series at a time."""
    return isinstance(model, str) and model in METHODS


def aims_at_quantile(settings: Iterable[Any]) -> bool:
    """Whether any of these parameter values asks for a quantile objective."""
    return any(isinstance(value, str) and value == "quantile" for value in settings)


def _plan_blend(name: str, blend: Candidate, singles: dict[str, FitPlan], cost: Cost) -> FitPlan:
    """Plan a blend of the named candidates or, by default, of all that may ship."""
    free = [single for single, plan in singles.items() if not plan.barred]
    names = tuple(dict.fromkeys(blend.of or free or singles))
    for member in names or ["any"]:
        if member not in singles:
            raise FitgateError(
                f"params.yaml, candidates.{name}.of: {quote(member)} is not a candidate "
                f"that a blend can use. {suggest(member, singles)}"
            )
    members = [singles[member] for member in names]
    settings = [blend.loss, _price(blend, cost), names]
    return FitPlan(
        blend.model_copy(update={"of": names}),
        fingerprint(settings, [member.fit for member in members]),
        fingerprint(settings, [member.recipe for member in members]),
        Dependencies(),
        next((member.barred for member in members if member.barred), None),
    )


def _checked(name: str, candidate: Candidate, problem: Problem) -> Any:
    """Return the resolved model, refusing parameters that it does not take."""
    model = resolve_model(candidate.model, f"candidates.{name}.model")
    if candidate.model == COLUMN:
        raise FitgateError(f"params.yaml, candidates.{name}: name a column in evaluate.baselines.")
    if is_local(model) or model in COMBINATIONS:
        if candidate.params or candidate.search or not problem.has_series:
            raise FitgateError(
                f"params.yaml, candidates.{name}: {model} needs a `forecast` section, and takes "
                "no params or search."
            )
        return model
    if model == CHRONOS:
        return model
    searched = {key: s[0] if isinstance(s, list) else s.min for key, s in candidate.space.items()}
    try:
        built_in.check_model(model, candidate.params | searched)
    except ValueError as error:
        raise FitgateError(f"params.yaml, candidates.{name}: {error}") from None
    return model


def _completed_chronos(name: str, candidate: Candidate, problem: Problem) -> Candidate:
    """Return the candidate with its weights' revision among its params, and so in its key."""
    try:
        if candidate.search or not problem.has_series:
            raise FitgateError("chronos needs a `forecast` section, and takes no search.")
        return candidate.model_copy(update={"params": complete_params(candidate.params)})
    except FitgateError as error:
        raise FitgateError(f"params.yaml, candidates.{name}: {error}") from None


def _loss(candidate: Candidate) -> Loss:
    """Return what its search or, for a blend, its weights minimise."""
    return candidate.search.loss if candidate.search else candidate.loss


def _price(candidate: Candidate, cost: Cost) -> float | None:
    """Return the quantile that `evaluate.cost` implies, if the fit depends on it."""
    uses_cost = _loss(candidate) == "cost" or aims_at_quantile(_parameter_values(candidate))
    return cost.quantile if uses_cost else None


@cache
def _code() -> str:
    """Return a fingerprint of the source and the libraries that fits depend on."""
    root = Path(__file__).parents[1]
    paths = sorted(
        path
        for part in ("runtime", "learners", "training", "forecasting")
        for path in (root / part).rglob("*.py")
    )
    return fingerprint(library_versions(), *(path.read_bytes() for path in paths))
