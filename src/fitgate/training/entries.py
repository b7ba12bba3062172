"""From a candidate's fits, or a blend's members, to its entry on the shelf."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import get_args

import cloudpickle
import numpy as np

from fitgate.config import BASELINES
from fitgate.forecasting.blends import blend_forecasts
from fitgate.runtime import intervals, storage
from fitgate.runtime.card import Scope
from fitgate.runtime.series.rows import STEP, UNIT
from fitgate.training.baselines import COLUMN
from fitgate.training.blending import blend
from fitgate.training.candidates import Plan
from fitgate.training.fit_cache import Entry, Expense, FitCache, Predictions, Spreads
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
        if self.problem.season:
            weights, margin, predictions = blend_forecasts(self.problem, parts, plan.candidate.loss)
        else:
            (weights, predictions), margin = blend(self.problem, parts, plan.candidate.loss), None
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
        spread, spreads = self._spread(plan, predictions)
        extras = {"spread": spread.encode()} if spread else {}
        if self.problem.function:
            extras["function"] = cloudpickle.dumps(self.problem.function)
        entry = entry.model_copy(update={key: f"{plan.fit}/{key}" for key in extras})
        files = files | {f"{plan.fit}/{key}": content for key, content in extras.items()}
        self.fit_cache.store(plan.fit, entry, predictions, spreads, files)

    def _spread(
        self, plan: Plan, predictions: Predictions
    ) -> tuple[intervals.Spread | intervals.Widening | None, Spreads]:
        """The model of the errors' size, learnt on some folds and applied to the rest."""
        problem, (rows, folds) = self.problem, self.problem.split.scored()
        first = folds < problem.split.per_repeat
        spreads = Spreads(np.where(first, 1.0, np.nan), np.ones(len(predictions.test)))
        if problem.season:
            x, test = (
                problem.x[[STEP, UNIT]].iloc[rows],
                problem.x[[STEP, UNIT]].iloc[problem.split.test],
            )
            widening = intervals.Widening.fit(x, problem.y[rows] - predictions.cv)
            return widening, Spreads(
                widening.predict(x, predictions.cv), widening.predict(test, predictions.test)
            )
        is_baseline = plan.candidate.model in (*BASELINES.values(), COLUMN)
        if first.sum() < intervals.SPREAD_NEEDS_ROWS or is_baseline:
            return None, spreads
        learning, calibrating = (np.flatnonzero(first & (folds % 2 == odd)) for odd in (1, 0))
        most = min(intervals.SPREAD_MOST_ROWS, max(1000, 2_000_000 // problem.x.shape[1]))
        learning = learning[:: 1 + len(learning) // most]
        calibrating = calibrating[:: 1 + len(calibrating) // (2 * most)]
        spread = intervals.Spread.fit(problem.sample(rows[learning]), predictions.cv[learning])
        if spread:
            x, spreads.cv[:] = problem.x.iloc[rows[calibrating]], np.nan
            spreads.cv[calibrating] = spread.predict(x, predictions.cv[calibrating])
            spreads.test[:] = spread.predict(problem.x.iloc[problem.split.test], predictions.test)
        return spread, spreads


def _total(expenses: list[list[float]]) -> Expense:
    sums = (float(f"{total:.3g}") for total in np.sum(expenses, axis=0))
    return Expense(**dict(zip(Expense.model_fields, sums, strict=True)))
