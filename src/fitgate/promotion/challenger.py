"""The winner of a comparison, with what the gate's checks need to know of it."""

from dataclasses import dataclass, replace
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

    def errors(self, name: str | None = None) -> Errors:
        """Return the winner's errors on the folds and the test, or those of another candidate.

        Their scores are those of all these rows, though of a large table they hold a sample.
        """
        name = name or self.name
        errors = held_out_errors(self.comparison.sample, name)
        return replace(errors, recorded=self.comparison.pooled_scores(name))


def held_out_rows(comparison: Comparison) -> np.ndarray:
    """Return the rows of the folds and the test, in the table's order."""
    return np.flatnonzero(comparison.dataset.split.folds[0] != 0)


def held_out_errors(comparison: Comparison, name: str) -> Errors:
    rows = held_out_rows(comparison)
    return Errors(comparison.actuals[rows], comparison.held_out(name)[rows])
