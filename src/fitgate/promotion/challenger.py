"""The winner of a comparison, with what the gate's checks need to know of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitgate.config import Selection
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.metric import Metric
from fitgate.model.model import Model
from fitgate.model.packing import pack
from fitgate.monitoring.degradation import Errors


@dataclass(frozen=True)
class Challenger:
    comparison: Comparison
    name: str
    selection: Selection
    # A setting keeps a better candidate out. That, and not the data, is then the first thing to
    # change if this one scores too badly.
    is_held_back: bool = False
    effort: str | None = None  # That at which the candidates were chosen, unless they were listed.

    @cached_property
    def model(self) -> Model:
        return pack(self.comparison, self.name, self.selection.ship, self.selection)

    @property
    def metric(self) -> Metric:
        """The selection metric. R² also moves with the targets' spread, so RMSE stands for it."""
        name = self.selection.metric
        return self.comparison.metrics["rmse" if name in ("r2", "mse") else name]

    @cached_property
    def held_out(self) -> np.ndarray:
        """The rows of the folds and the test."""
        return np.sort(self.comparison.dataset.split.held_out())

    def errors(self, name: str | None = None) -> Errors:
        """Return the winner's errors on the folds and the test, or those of another candidate."""
        predicted = self.comparison.held_out(name or self.name)
        return Errors(self.comparison.actuals[self.held_out], predicted[self.held_out])
