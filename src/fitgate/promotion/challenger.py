"""The challenger: the winning candidate, with what the gate's checks need to know of it."""

from dataclasses import dataclass, replace
from functools import cached_property

from fitgate.config import Selection
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.metric import Metric
from fitgate.model.model import Model
from fitgate.model.packing import pack
from fitgate.monitoring.degradation import Errors


@dataclass(frozen=True)
class Challenger:
    """The candidate `name` of a comparison, as put forward under `selection`."""

    comparison: Comparison
    name: str
    selection: Selection
    effort: str | None = None  # The effort that chose the candidates; None if the user listed them.
    # A setting excludes a better candidate. If this one fails, the advice is to change the setting.
    is_held_back: bool = False

    @cached_property
    def model(self) -> Model:
        return pack(self.comparison, self.name, self.selection.ship, self.selection)

    @property
    def error_metric(self) -> Metric:
        """The selection metric, with RMSE for MSE and for R², which depends on the variance too."""
        name = self.selection.metric
        return self.comparison.metrics["rmse" if name in ("r2", "mse") else name]


def held_out_errors(comparison: Comparison, name: str) -> Errors:
    """Return a candidate's errors on the folds and the test, in the table's order."""
    rows = comparison.dataset.split.held_out()
    return Errors(comparison.actuals[rows], comparison.held_out(name)[rows])


def pooled_errors(comparison: Comparison, name: str) -> Errors:
    """Return `held_out_errors` for a sample of a large table, with the exact scores of all rows."""
    errors = held_out_errors(comparison.sample, name)
    return replace(errors, recorded=comparison.pooled_scores(name))
