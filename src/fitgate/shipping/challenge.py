"""The winner against the champion, on the best evidence that there is."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from fitgate.judging.duels import Duel, Side, is_enough
from fitgate.runtime.errors import FitgateError, count, quote
from fitgate.shipping.contender import Contender
from fitgate.shipping.evidence import Evidence
from fitgate.shipping.model import Model

# "same": the winner's fit is the champion's. "unknown": there is nothing to compare on.
Standing = Literal["better", "worse", "too close", "same", "unknown"]
Found = Iterator[tuple[Duel, str]]  # Each with words for its evidence.

# A fresh prediction comes from a fit on all the champion's rows, and meets one from a fit on four
# fifths of today's. This is about the share of its error that a model saves by the last fifth.
LAST_FIFTH = 0.04
# In time, one recipe fitted up to two different days may differ by this much through luck alone.
ANOTHER_ORIGIN = 0.25


class Challenge:
    def __init__(self, winner: Contender, champion: Model) -> None:
        self.winner, self.today, self.card = winner, winner.today, champion.card
        self.evidence = Evidence(champion, self.today)
        self.is_refit = self.evidence.refit == winner.name
        self.obstacle = ""  # Why the champion cannot predict today's rows.

    def result(self) -> tuple[Standing, str]:
        """Of several duels, any can refuse the winner."""
        if self.card.fit == self.today.fits[self.winner.name]:
            return "same", "the winner is the champion already"
        on_rows = self._in_time if self.today.dataset.split.forward else self._in_any_order
        found = list(on_rows() if self._can_meet_on_rows() else ()) or list(self._on_what_is_left())
        if not found:
            why = self.obstacle or "too few of today's rows are fair to both"
            return "unknown", f"the champion cannot be compared: {why}"
        duel, where = min(found, key=lambda pair: pair[0].standing != "worse")
        words = duel.words("the champion", where)
        if self.obstacle:
            words += f". The champion could not predict today's rows: {self.obstacle}"
        is_reseeded = self.is_refit and self.evidence.same_table
        return "too close" if is_reseeded and duel.standing == "better" else duel.standing, words

    def _can_meet_on_rows(self) -> bool:
        evidence = self.evidence
        if not evidence.same_target and np.isnan(evidence.stored).all():
            self.obstacle = f"it predicts another target, {quote(self.card.reading.target.name)}"
            return False
        try:
            _ = evidence.twin or evidence.champion.core
        except FitgateError as error:
            self.obstacle = _clause(error)
        # On the same table cut another way, its recipe on today's folds is the fairer rival.
        return not (evidence.refit and evidence.same_table and not evidence.same_folds)

    def _in_any_order(self) -> Found:
        """All the rows that it knows, and for the new rows, those of them that are test rows."""
        split, is_scored = self.today.dataset.split, ~np.isnan(self.winner.held_out)
        known = np.flatnonzero(is_scored & ~np.isnan(self.evidence.stored))
        times = max(1, round(len(is_scored) / len(split.test))) if len(known) else 1
        for wanted, repeats in ((split.test, times), (np.flatnonzero(is_scored), 1)):
            new, fresh = self._fresh(np.setdiff1d(wanted, known))
            if is_enough(self.today.blocks(np.append(known, new))):
                rows = np.append(known, new.repeat(repeats))
                theirs = np.append(self.evidence.stored[known], fresh.repeat(repeats))
                share = (self.card.scope == "all_rows") * len(new) * repeats / len(rows)
                yield (
                    self.winner.paired(rows, theirs, LAST_FIFTH * share),
                    _on(len(known) + len(new)),
                )
                return

    def _in_time(self) -> Found:
        """The test rows that it knows, and then the later ones.

        For those it has seen more recent rows than the winner's tested fit, which in time counts
        for much. So that duel is held only where it must be, or where it has seen few of them.
        """
        test = self.today.dataset.split.test
        known = test[~np.isnan(self.evidence.stored[test])]
        if has_known := is_enough(self.today.blocks(known)):
            duel = self.winner.paired(known, self.evidence.stored[known])
            is_luck = self.is_refit and 0 < duel.behind <= ANOTHER_ORIGIN
            yield replace(duel, standing="too close") if is_luck else duel, _on(len(known))
        if has_known and (self.is_refit or len(known) > len(test) / 4):
            return
        new, fresh = self._fresh(np.setdiff1d(test, known))
        if not has_known:
            new, fresh = np.append(known, new), np.append(self.evidence.stored[known], fresh)
        if is_enough(self.today.blocks(new)):
            ahead = LAST_FIFTH + 2 * len(known) / len(test)
            yield (
                self.winner.paired(new, fresh, ahead * (self.card.scope == "all_rows")),
                _on(len(new)),
            )

    def _on_what_is_left(self) -> Found:
        evidence, split = self.evidence, self.today.dataset.split
        rows = split.test if split.forward else np.sort(split.held_out())
        if evidence.refit:
            duel = self.winner.paired(rows, self.today.held_out(evidence.refit)[rows])
            yield duel, f"as refitted today, on {count(len(rows), 'held-out row')}"
        # One origin is easier than another by more than resampling its forecasts can show.
        is_settled = evidence.refit and (evidence.same_table or self.today.dataset.series)
        memory = evidence.champion.memory
        if memory and evidence.same_target and evidence.same_split and not is_settled:
            then = np.flatnonzero(memory.is_test if split.forward else ~np.isnan(memory.predicted))
            theirs = Side(memory.actuals[then], memory.predicted[then], then)
            yield self.winner.unpaired(rows, theirs), "with each on its own held-out rows"

    def _fresh(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        try:
            if len(rows) and not self.obstacle:
                return self.evidence.fresh(rows)
        except FitgateError as error:
            self.obstacle = _clause(error)
        return np.empty(0, int), np.empty(0)


def _on(rows: int) -> str:
    return f"on {count(rows, 'row')} held out from both"


def _clause(error: FitgateError) -> str:
    return str(error).strip().removesuffix(".")
