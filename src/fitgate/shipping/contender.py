"""The winner, as one side of a duel."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitgate.judging.comparison import Comparison
from fitgate.judging.duels import Duel, Side, duel
from fitgate.judging.metrics import Metric


@dataclass(frozen=True)
class Contender:
    today: Comparison
    name: str
    metric: Metric

    @cached_property
    def held_out(self) -> np.ndarray:
        return self.today.held_out(self.name)

    @property
    def stand_in(self) -> Metric:
        return self.today.metrics.get(self.metric.instead, self.today.metrics["mae"])

    def paired(self, rows: np.ndarray, theirs: np.ndarray, handicap: float = 0) -> Duel:
        ours = self._side(rows)
        return duel(
            self.metric, self.stand_in, ours, Side(ours.actual, theirs, ours.blocks), handicap
        )

    def unpaired(self, rows: np.ndarray, theirs: Side) -> Duel:
        return duel(self.metric, self.stand_in, self._side(rows), theirs)

    def _side(self, rows: np.ndarray) -> Side:
        return Side(self.today.actuals[rows], self.held_out[rows], self.today.blocks(rows))
