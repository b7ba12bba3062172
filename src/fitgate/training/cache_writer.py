"""Turning a candidate's finished fits, or a blend's members, into its entry in the fit cache."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import get_args

import cloudpickle
import numpy as np

from fitgate.config import BASELINES
from fitgate.runtime import storage
from fitgate.runtime.card import Scope
from fitgate.runtime.environment import python_version
from fitgate.training.baselines import COLUMN
from fitgate.training.blending import blend
from fitgate.training.candidates import FitPlan
from fitgate.training.fit_cache import CacheEntry, Expense, FitCache, Predictions
from fitgate.training.fitting import FitPart, FitResult
from fitgate.training.own_code import Dependencies
from fitgate.training.problem import Problem

SCOPES: tuple[Scope, ...] = get_args(Scope)


@dataclass(frozen=True)
class CacheWriter:
    """Stores each candidate with all that scoring and shipping it will need."""

    fit_cache: FitCache
    problems: dict[Scope, Problem]
    function: Dependencies  # Those of the user's feature function.

    @property
    def problem(self) -> Problem:
        return self.problems["tested"]

    def store_single(self, plan: FitPlan, results: dict[FitPart, FitResult]) -> Expense:
        """Store a candidate that is no blend, and return what its fit on all rows took.

        Under `final: average` each scope has several learners, which get equal weights.
        """

        def collect(part: str) -> list[np.ndarray]:
            return [r.predictions[part] for r in results.values() if part in r.predictions]

        predictions = Predictions(
            cv=np.concatenate(collect("cv")),
            test=np.mean(collect("test"), axis=0),
            train=np.mean(collect("train"), axis=0),
            probe=collect("probe")[0],
            refit=np.mean(collect("refit"), axis=0),
            new_subjects=np.concatenate([np.empty(0), *collect("new_subjects")]),
        )
        sources = plan.dependencies.files | self.function.files
        code = {name: f"{plan.fit}/src/{name}" for name in sources}
        files = {code[name]: content for name, content in sources.items()}
        members = {}
        for scope in SCOPES:
            models = [r.model for (of, _), r in results.items() if of == scope and r.model]
            named = {f"{plan.fit}/{scope}.{i}.model": model for i, model in enumerate(models)}
            files |= named
            members[scope] = dict.fromkeys(named, 1 / len(named))
        tested = [r.chosen for (of, _), r in results.items() if of == "tested" and r.model]
        chosen = tested[0] if len(tested) == 1 else {k: [c[k] for c in tested] for k in tested[0]}
        entry = CacheEntry(
            members=members,
            pickled=any(r.pickled for r in results.values()) or bool(self.problem.function),
            chosen=chosen,
            warnings=tuple(dict.fromkeys(w for r in results.values() for w in r.warnings)),
            requirements=tuple(
                sorted({*plan.dependencies.requirements, *self.function.requirements})
            ),
            history=plan.dependencies.history,
            code=code,
        )
        self._store(plan, entry, predictions, files)
        return _total([r.expense for r in results.values() if r.expense])

    def store_blend(
        self, plan: FitPlan, members: dict[str, FitPlan], expenses: dict[str, Expense]
    ) -> Expense:
        """Learn a blend, store it as weights on its members' files, and return their total expense.

        `members` gives each member's plan, by name.
        """
        fits, loss = [member.fit for member in members.values()], plan.candidate.loss
        first = self.problem.first_blend_weights([m.candidate for m in members.values()], loss)
        by_member = [self.fit_cache.predictions(fit) for fit in fits]
        blends, predictions = blend(self.problems, by_member, loss, first)
        used: dict[str, CacheEntry] = {}
        weights: dict[Scope, dict[str, float]] = {scope: defaultdict(float) for scope in SCOPES}
        files = {}
        for scope, learnt in blends.items():
            for at in np.flatnonzero(learnt.weights):
                used[fits[at]] = member = self.fit_cache.entry(fits[at])
                for file, share in member.members[scope].items():
                    weights[scope][file] += learnt.weights[at] * share
            if learnt.offset:  # Its sign goes in the weight, since each member is floored.
                name = f"{plan.fit}/margin.model"
                files[name] = storage.dumps(replace(learnt.offset, size=1.0))
                weights[scope][name] = learnt.offset.size
        entries, shipped = used.values(), blends["all_rows"].weights
        entry = CacheEntry(
            members=weights,
            pickled=any(member.pickled for member in entries),
            chosen=dict(zip(members, shipped.round(3).tolist(), strict=True)),
            requirements=tuple(sorted({pin for member in entries for pin in member.requirements})),
            history=max(member.history for member in entries),
            code={name: file for member in entries for name, file in member.code.items()},
        )
        self._store(plan, entry, predictions, files)
        return _total([expenses[fits[at]] for at in np.flatnonzero(shipped)])

    def _store(
        self, plan: FitPlan, entry: CacheEntry, predictions: Predictions, files: dict[str, bytes]
    ) -> None:
        """Store an entry, with the model of its spread and the user's feature function."""
        is_baseline = plan.candidate.model in (*BASELINES.values(), COLUMN)
        spread, spreads = self.problem.spread(predictions, is_baseline)
        extras = {"spread": spread.encode()} if spread else {}
        if self.problem.function:
            extras["function"] = cloudpickle.dumps(self.problem.function)
        entry = entry.model_copy(update={key: f"{plan.fit}/{key}" for key in extras})
        if entry.pickled:
            entry = entry.model_copy(update={"python": python_version()})
        files = files | {f"{plan.fit}/{key}": content for key, content in extras.items()}
        self.fit_cache.store(plan.fit, entry, predictions, spreads, files)


def _total(expenses: list[Expense]) -> Expense:
    """Return their sum, to three digits."""
    sums = {key: sum(getattr(one, key) for one in expenses) for key in Expense.model_fields}
    return Expense(**{key: float(f"{total:.3g}") for key, total in sums.items()})
