"""From a candidate's fits, or a blend's members, to its entry on the shelf."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import get_args

import cloudpickle
import numpy as np

from fitgate.config import BASELINES
from fitgate.runtime import storage
from fitgate.runtime.card import Scope
from fitgate.training.baselines import COLUMN
from fitgate.training.blending import blend
from fitgate.training.candidates import Plan
from fitgate.training.fit_cache import Entry, Expense, FitCache, Predictions
from fitgate.training.fitting import Fit, FitKey
from fitgate.training.own_code import Needs
from fitgate.training.problem import Problem


@dataclass(frozen=True)
class Entries:
    fit_cache: FitCache
    problem: Problem
    function: Needs  # Those of the user's feature function.

    def store_single(self, plan: Plan, fits: dict[FitKey, Fit]) -> Expense:
        def collect(part: str) -> list[np.ndarray]:
            return [fit.predictions[part] for fit in fits.values() if part in fit.predictions]

        predictions = Predictions(
            cv=np.concatenate(collect("cv")),
            test=np.mean(collect("test"), axis=0),
            train=np.mean(collect("train"), axis=0),
            probe=collect("probe")[0],
            refit=np.mean(collect("refit"), axis=0),
        )
        own = plan.needs.files | self.function.files
        code = {name: f"{plan.fit}/src/{name}" for name in own}
        files, members = {code[name]: content for name, content in own.items()}, {}
        for scope in get_args(Scope):
            models = [fit.model for part, fit in fits.items() if part[0] == scope and fit.model]
            named = {f"{plan.fit}/{scope}.{i}.model": model for i, model in enumerate(models)}
            files |= named
            members[scope] = dict.fromkeys(named, 1 / len(named))
        tested = [fit.chosen for (scope, _), fit in fits.items() if scope == "tested" and fit.model]
        chosen = tested[0] if len(tested) == 1 else {k: [c[k] for c in tested] for k in tested[0]}
        entry = Entry(
            members=members,
            pickled=any(fit.pickled for fit in fits.values()) or bool(self.problem.function),
            chosen=chosen,
            warnings=tuple(dict.fromkeys(w for fit in fits.values() for w in fit.warnings)),
            requirements=tuple(sorted({*plan.needs.requirements, *self.function.requirements})),
            code=code,
        )
        self._store(plan, entry, predictions, files)
        shipped = [fit for (scope, _), fit in fits.items() if scope == "all_rows"]
        return _total(
            [[f.seconds, f.seconds_a_row * 1e6, len(f.model or b"") / 1e6] for f in shipped]
        )

    def store_blend(
        self, plan: Plan, members: dict[str, str], expenses: dict[str, Expense]
    ) -> Expense:
        """`members` gives the fit of each candidate in the blend."""
        parts = [self.fit_cache.predictions(fit) for fit in members.values()]
        learnt, predictions = blend(self.problem, parts, plan.candidate.loss)
        weights, margin = learnt.weights, learnt.offset
        used = [(fit, w) for fit, w in zip(members.values(), weights.tolist(), strict=True) if w]
        entries = [self.fit_cache.entry(fit) for fit, _ in used]
        files: dict[Scope, dict[str, float]] = {
            scope: defaultdict(float) for scope in get_args(Scope)
        }
        for member, (_, weight) in zip(entries, used, strict=True):
            for scope in get_args(Scope):
                for file, share in member.members[scope].items():
                    files[scope][file] += weight * share
        own = {}
        if margin:  # Its sign goes in the weight, since a member's predictions may be floored.
            own[name := f"{plan.fit}/margin.model"] = storage.dumps(replace(margin, size=1.0))
            for scope in get_args(Scope):
                files[scope][name] = margin.size
        entry = Entry(
            members=files,
            pickled=any(member.pickled for member in entries),
            chosen=dict(zip(members, weights.round(3).tolist(), strict=True)),
            requirements=tuple(sorted({pin for member in entries for pin in member.requirements})),
            code={name: file for member in entries for name, file in member.code.items()},
        )
        self._store(plan, entry, predictions, own)
        return _total([list(expenses[fit].model_dump().values()) for fit, _ in used])

    def _store(
        self, plan: Plan, entry: Entry, predictions: Predictions, files: dict[str, bytes]
    ) -> None:
        is_baseline = plan.candidate.model in (*BASELINES.values(), COLUMN)
        spread, spreads = self.problem.spread(predictions, is_baseline)
        extras = {"spread": spread.encode()} if spread else {}
        if self.problem.function:
            extras["function"] = cloudpickle.dumps(self.problem.function)
        entry = entry.model_copy(update={key: f"{plan.fit}/{key}" for key in extras})
        files = files | {f"{plan.fit}/{key}": content for key, content in extras.items()}
        self.fit_cache.store(plan.fit, entry, predictions, spreads, files)


def _total(expenses: list[list[float]]) -> Expense:
    sums = (float(f"{total:.3g}") for total in np.sum(expenses, axis=0))
    return Expense(**dict(zip(Expense.model_fields, sums, strict=True)))
