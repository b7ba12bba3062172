"""The winner against the baselines on the test rows, and against the champion."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from fitgate.judging.comparison import Comparison
from fitgate.judging.decision import Check
from fitgate.judging.duels import Duel, Side, duel
from fitgate.judging.metrics import Metric
from fitgate.runtime.errors import FitgateError, count, quote
from fitgate.shipping.evidence import Evidence
from fitgate.shipping.model import Model

# "same": the winner's fit is the champion's. "unknown": there is nothing to compare on.
Standing = Literal["better", "worse", "too close", "same", "unknown"]
NO_WORSE = "No worse than a baseline on test"
FEWEST_TEST_FORECASTS = 6  # On fewer, a naive forecast often wins by luck.


@dataclass(frozen=True)
class Challenge:
    today: Comparison
    winner: str
    metric: Metric

    def against_baselines(self) -> Check:
        test = self.today.dataset.split.test
        if self.today.dataset.series and len(test) < FEWEST_TEST_FORECASTS:
            detail = f"{count(len(test), 'test forecast')} cannot tell a model from a baseline"
            return Check(name=NO_WORSE, status="not applicable", detail=detail)
        cards, metric = self.today.scores.candidates, self.metric
        scores = {name: cards[name].test[metric.name] for name in self.today.scores.baselines}
        # One without a score, as a median of 0 has no deviance, is no rival to one that has it.
        scored = {name: metric.sign * value for name, value in scores.items() if value is not None}
        strongest = sorted(scored, key=scored.__getitem__) or list(scores)
        duels = {name: self._paired(test, self.today.predictions(name).test) for name in strongest}
        rival = next((name for name in strongest if duels[name].standing == "worse"), strongest[0])
        return Check(
            name=NO_WORSE,
            status="failed" if duels[rival].standing == "worse" else "passed",
            detail=duels[rival].words(rival, f"on {count(len(test), 'test row')}"),
            remedy="The test rows differ from those it learnt from: look for a shift or for wrong "
            "values there, or add features that explain it.",
        )

    def against(self, champion: Model) -> tuple[Standing, str]:
        evidence, card = Evidence(champion, self.today), champion.card
        if card.fit == self.today.fits[self.winner]:
            return "same", "the winner is the champion already"
        obstacles: list[str] = []
        try:
            _ = evidence.twin or champion.core
        except FitgateError as error:
            obstacles.append(_clause(error))
        found = self._on_shared_rows(evidence, obstacles)
        if found is None:
            weaker = list(self._on_what_is_left(evidence))
            found = min(weaker, key=lambda pair: pair[0].standing != "worse", default=None)
        why = obstacles[0] if obstacles else "too few of today's rows are fair to both"
        if found is None:
            return "unknown", f"the champion cannot be compared: {why}"
        result, where = found
        words = result.words("the champion", where)
        words += f". The champion could not predict today's rows: {why}" if obstacles else ""
        recipe = self.today.index.candidates[self.winner].recipe
        is_reseeded = (recipe, self.today.dataset.report.fingerprint) == (card.recipe, card.data)
        return (
            "too close" if is_reseeded and result.standing == "better" else result.standing,
            words,
        )

    def _on_shared_rows(self, evidence: Evidence, obstacles: list[str]) -> tuple[Duel, str] | None:
        """The fairest set of rows that is large enough.

        A stored prediction comes from a fit like the winner's. A fresh one comes from a fit on
        more rows, and under a time split on later ones, so those are used sparingly.
        """
        split, ours, theirs = self.today.dataset.split, self._held_out, evidence.stored.copy()
        is_test = np.isin(np.arange(len(ours)), split.test)
        allowed = is_test if split.forward else ~np.isnan(ours)
        stored = allowed & ~np.isnan(theirs)
        if not evidence.same_target and not stored.any():
            target = quote(evidence.champion.card.reading.target.name)
            obstacles.insert(0, f"it predicts another target, {target}")
            return None
        choices = [np.zeros_like(is_test)] * split.forward + [is_test, allowed]
        for wanted in choices:
            fresh = np.empty(0, int)
            try:
                if (wanted & ~stored).any() and not obstacles:
                    fresh = np.flatnonzero(wanted & ~stored & evidence.unseen)
                    theirs[fresh] = evidence.predict(fresh)
            except FitgateError as error:
                fresh = np.empty(0, int)
                obstacles.append(_clause(error))
            rows = np.union1d(np.flatnonzero(stored), fresh)
            if self._side(rows, theirs[rows]).is_enough:
                where = f"on {count(len(rows), 'row')} held out from both"
                return self._paired(rows, theirs[rows]), where
        return None

    def _on_what_is_left(self, evidence: Evidence) -> Iterator[tuple[Duel, str]]:
        if not evidence.same_target:
            return
        card, memory, split = (
            evidence.champion.card,
            evidence.champion.memory,
            self.today.dataset.split,
        )
        rows = split.test if split.forward else np.sort(split.held_out())
        has_columns = {c.name for c in card.reading.features} <= set(
            self.today.dataset.report.features
        )
        for name in self.today.fits:
            if has_columns and self.today.index.candidates[name].recipe == card.recipe:
                refitted = self._paired(rows, self.today.held_out(name)[rows])
                yield refitted, f"as refitted today, on {count(len(rows), 'held-out row')}"
        if memory and evidence.same_split:
            then = np.flatnonzero(memory.is_test if split.forward else ~np.isnan(memory.predicted))
            theirs = Side(memory.actuals[then], memory.predicted[then], then)
            ours = self._side(rows, self._held_out[rows])
            yield (
                duel(self.metric, self._stand_in, ours, theirs),
                "with each on its own held-out rows",
            )

    def _paired(self, rows: np.ndarray, theirs: np.ndarray) -> Duel:
        ours = self._side(rows, self._held_out[rows])
        return duel(self.metric, self._stand_in, ours, Side(ours.actual, theirs, ours.blocks))

    def _side(self, rows: np.ndarray, predicted: np.ndarray) -> Side:
        return Side(self.today.actuals[rows], predicted, self.today.blocks(rows))

    @cached_property
    def _held_out(self) -> np.ndarray:
        return self.today.held_out(self.winner)

    @property
    def _stand_in(self) -> Metric:
        return self.today.metrics.get(self.metric.instead, self.today.metrics["mae"])


def _clause(error: FitgateError) -> str:
    return str(error).strip().removesuffix(".")
