"""Bringing the fit cache up to date: fit what is missing, and store each candidate as it ends."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from threadpoolctl import threadpool_limits

from fitgate.config import Params, plain
from fitgate.files import fingerprint
from fitgate.runtime.card import library_versions
from fitgate.runtime.cells.schema import hash_rows
from fitgate.runtime.cells.text import find_column
from fitgate.runtime.environment import require_lightgbm
from fitgate.tables.leaks import near_leaks, refuse_leaks
from fitgate.training.baselines import baselines
from fitgate.training.cache_writer import CacheWriter
from fitgate.training.candidates import plan_candidates
from fitgate.training.dataset import Dataset
from fitgate.training.defaults import defaults_of
from fitgate.training.fit_cache import CacheIndex, CandidateStatus, Expense, FitCache
from fitgate.training.fitting import FitPart, FitResult, parts_to_fit
from fitgate.training.own_code import Dependencies, dependencies_of
from fitgate.training.preparation import make_problems
from fitgate.training.workers import WorkerInputs, run_fits


class Training:
    """One run of training. It checks and plans when it is made, so that a mistake costs no fit.

    `expenses` holds those that earlier runs measured, by fit. `src` is the fingerprint of the
    user's own code. `len` gives the number of fits that `run` will make.
    """

    def __init__(
        self,
        dataset: Dataset,
        params: Params,
        fit_cache: FitCache,
        expenses: dict[str, Expense],
        src: str = "",
    ) -> None:
        require_lightgbm()  # Here, so that its absence is no candidate's fault, and forks share it.
        for name in params.evaluate.segments:
            find_column(name, dataset.rows.columns, "params.yaml, evaluate.segments")
        training_rows = dataset.rows.iloc[dataset.split.train]
        refuse_leaks(training_rows, dataset.concurrent, params.data.allow_leaks)
        self._notices = near_leaks(training_rows, dataset.concurrent, params.data.allow_leaks)

        self._baselines, given = baselines(dataset, params)
        self._problems = make_problems(dataset, params.data, params.evaluate.cost, given)
        tested = self._problems["tested"]
        by_problem = [problem.fingerprint() for problem in self._problems.values()]
        data = fingerprint(hash_rows(tested.x), by_problem)  # The problems share their features.
        function = Dependencies()
        if tested.function:
            function = dependencies_of(tested.function, params.data.features)
        self.plans = plan_candidates(
            params.candidates, self._baselines, tested, data, function, src
        )

        self._fit_cache, self._rows = fit_cache, len(dataset.rows)
        self._writer = CacheWriter(fit_cache, self._problems, function)
        self.expenses = {p.fit: expenses[p.fit] for p in self.plans.values() if p.fit in expenses}
        self._missing = {
            plan.fit: plan
            for plan in self.plans.values()
            if not plan.is_blend and not self._is_done(plan.fit)
        }
        self._parts = {
            fit: parts_to_fit(self._problems, plan.candidate) for fit, plan in self._missing.items()
        }

    def __len__(self) -> int:
        return sum(map(len, self._parts.values()))

    def run(self) -> Iterator[str | None]:
        """Fit, and yield after each fit: the candidate's name if that completes it, else None."""
        names = {plan.fit: name for name, plan in self.plans.items()}
        errors: dict[str, str] = {}
        with threadpool_limits(1):
            yield from (fit and names[fit] for fit in self._fit_singles(errors))
            yield from (names[fit] for fit in self._fit_blends(errors))
        settings: dict[str, dict[str, Any]] = {
            name: {"params": {}} | plain(plan.candidate, exclude_defaults=True)
            for name, plan in self.plans.items()
        }
        trained = {
            name: CandidateStatus(
                settings=settings[name],
                defaults=defaults_of(settings[name], self._rows),
                fit=plan.fit,
                recipe=plan.recipe,
                baseline=name in self._baselines,
                barred=plan.barred,
                error=errors.get(plan.fit),
            )
            for name, plan in self.plans.items()
        }
        floors = {scope: problem.floor for scope, problem in self._problems.items()}
        versions = library_versions()
        index = CacheIndex(
            candidates=trained, floors=floors, versions=versions, notices=self._notices
        )
        self._fit_cache.finish(index, names.keys() - errors.keys())

    def _is_done(self, fit: str) -> bool:
        return fit in self.expenses and self._fit_cache.is_whole(fit)

    def _fit_singles(self, errors: dict[str, str]) -> Iterator[str | None]:
        job = WorkerInputs(
            self._problems, {fit: plan.candidate for fit, plan in self._missing.items()}
        )
        tasks = [(fit, part) for fit, parts in self._parts.items() for part in parts]
        arrived: dict[str, dict[FitPart, FitResult]] = defaultdict(dict)
        for (fit, part), result in run_fits(job, tasks):
            arrived[fit][part] = result
            if len(arrived[fit]) < len(self._parts[fit]):
                yield None
                continue
            fits = {part: arrived[fit].pop(part) for part in self._parts[fit]}
            if failures := [result.error for result in fits.values() if result.error]:
                errors[fit] = failures[-1]
            else:
                self.expenses.setdefault(fit, self._writer.store_single(self._missing[fit], fits))
            yield None if failures else fit

    def _fit_blends(self, errors: dict[str, str]) -> Iterator[str]:
        for plan in filter(lambda plan: plan.is_blend, self.plans.values()):
            listed = {name: self.plans[name] for name in plan.candidate.of}
            members = {name: one for name, one in listed.items() if one.fit not in errors}
            if not members:
                errors[plan.fit] = "every candidate in the blend failed"
                continue
            # A member that failed when the blend was stored may have been fitted since.
            if self._is_done(plan.fit) and [*self._fit_cache.entry(plan.fit).chosen] == [*members]:
                continue
            self.expenses[plan.fit] = self._writer.store_blend(plan, members, self.expenses)
            yield plan.fit
