"""The candidates in params.yaml, checked and named by everything that decides their fit."""

import ast
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from fitgate import project
from fitgate.config import BASELINES, Candidate, Cost
from fitgate.files import files_under, fingerprint
from fitgate.runtime.errors import FitgateError, quote, suggest
from fitgate.training import models
from fitgate.training.shipped import library_versions

_SEEDS = {"random_state", "seed", "random_seed"}


@dataclass(frozen=True)
class Plan:
    candidate: Candidate  # With its defaults filled in.
    fit: str  # Changes with anything that could change a prediction.
    recipe: str  # The same for two fits that differ in their seeds alone.
    requirements: tuple[str, ...] = ()  # What a model by import path adds to fitgate's own.
    code: tuple[str, ...] = ()  # And the files in src/ that it needs.


def plan_candidates(
    candidates: dict[str, Candidate], cost: Cost, data: str, forward: bool
) -> dict[str, Plan]:
    """A plan for each candidate and baseline, in order. `data` names the rows and the folds."""
    source = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    code = fingerprint(library_versions(), *source)
    plans: dict[str, Plan] = {}
    baselines = {name: Candidate(model=model) for name, model in BASELINES.items()}
    for name, candidate in (candidates | baselines).items():
        if candidate.model == "blend":
            continue
        _check(name, candidate)
        candidate = _with_defaults(candidate, cost, forward)
        own_code, requirements = _outside_code(candidate.model)
        # All of src/ counts, since code may read files that it does not import.
        own = files_under(project.USER_CODE) if own_code else []
        contents = fingerprint(*((project.USER_CODE / path).read_bytes() for path in own))
        inputs = [code, contents, requirements, _priced(candidate, cost)]
        unseeded = {key: value for key, value in candidate.params.items() if key not in _SEEDS}
        recipe = fingerprint(candidate.model_dump() | {"params": unseeded}, inputs)
        fit = fingerprint(candidate.model_dump(), inputs, data)
        plans[name] = Plan(candidate, fit, recipe, requirements, own_code)

    singles = [name for name in candidates if name in plans]
    for name, candidate in candidates.items():
        if candidate.model == "blend":
            members = tuple(dict.fromkeys(candidate.of or singles))
            for member in members or ["any"]:
                if member not in singles:
                    raise FitgateError(
                        f"params.yaml, candidates.{name}.of: {quote(member)} is not a candidate "
                        f"that a blend can use. {suggest(member, singles)}"
                    )
            loss = [candidate.loss, _priced(candidate, cost), members]
            plans[name] = Plan(
                candidate.model_copy(update={"of": members}),
                fingerprint(loss, [plans[member].fit for member in members]),
                fingerprint(loss, [plans[member].recipe for member in members]),
            )
    return {name: plans[name] for name in candidates | baselines}


def resolve_model(model: str, where: str = "candidates") -> Any:
    """A built-in model's name, or the class at an import path."""
    if model in models.BUILT_IN:
        return model
    if "." not in model and ":" not in model:
        raise FitgateError(
            f"params.yaml, {where}: there is no built-in model {quote(model)}. "
            + suggest(model, [*models.BUILT_IN, "blend"])
        )
    found = project.import_object(model, where)
    if not (isinstance(found, type) and hasattr(found, "fit") and hasattr(found, "predict")):
        raise FitgateError(f"params.yaml, {where}: {model} is not a class with fit and predict.")
    return found


def _check(name: str, candidate: Candidate) -> None:
    known = models.parameter_names(resolve_model(candidate.model, f"candidates.{name}.model"))
    for key in [*candidate.params, *(candidate.search.space if candidate.search else ())]:
        if known is not None and key not in known:
            raise FitgateError(
                f"params.yaml, candidates.{name}: {candidate.model} has no parameter "
                f"{quote(key)}. {suggest(key, sorted(known))}"
            )


def _with_defaults(candidate: Candidate, cost: Cost, forward: bool) -> Candidate:
    changes: dict[str, Any] = {}
    if candidate.model == "lightgbm" and candidate.params.get("objective") == "quantile":
        changes["params"] = {"alpha": cost.quantile} | candidate.params
    if forward:  # No fold model has seen the latest rows, which matter most.
        changes["final"] = "refit"
    return candidate.model_copy(update=changes)


def _priced(candidate: Candidate, cost: Cost) -> float | None:
    loss = candidate.search.loss if candidate.search else candidate.loss
    return cost.quantile if loss == "cost" else None


def _outside_code(model: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The files in src/ that a model imports, and pins of the packages that they import."""
    if model in models.BUILT_IN:
        return (), ()
    imported = {model.removeprefix("src.").replace(":", ".").partition(".")[0]}
    spare = {p for p in files_under(project.USER_CODE) if "/." not in f"/{p.as_posix()}"}
    used: set[Path] = set()
    while found := {p for p in spare - used if p.parts[0].removesuffix(".py") in imported}:
        used |= found
        for path in (path for path in found if path.suffix == ".py"):
            imported |= _imports((project.USER_CODE / path).read_bytes()) - {"fitgate"}
    provided = metadata.packages_distributions()
    packages = {package for module in imported for package in provided.get(module, ())}
    pins = sorted(f"{package}=={metadata.version(package)}" for package in packages - {"fitgate"})
    return tuple(sorted(path.as_posix() for path in used)), tuple(pins)


def _imports(source: bytes) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:  # A draft that no candidate imports.
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    return {name.partition(".")[0] for name in names}
