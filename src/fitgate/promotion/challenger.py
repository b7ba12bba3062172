"""The winner of a comparison, with what the gate's checks need to know of it."""

from dataclasses import dataclass
from functools import cached_property

from fitgate.config import Selection
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.margins import rank
from fitgate.evaluation.metric import Metric
from fitgate.evaluation.periods import HeldOut
from fitgate.model.model import Model
from fitgate.model.packing import pack
from fitgate.model.track_record import held_out

# An input matters if shuffling it adds this share to the MAE, or if alone it explains this share
# of the variance of the target's ranks. A fault in any other input cannot harm a model.
MATTERS = 0.1


@dataclass(frozen=True)
class Challenger:
    comparison: Comparison
    name: str
    selection: Selection
    # A setting keeps a better candidate out. That, and not the data, is then the first thing to
    # change if this one scores too badly.
    is_held_back: bool = False

    @cached_property
    def model(self) -> Model:
        return pack(self.comparison, self.name, self.selection.ship, self.selection)

    @cached_property
    def held_out(self) -> HeldOut:
        return held_out(self.comparison, self.name)

    @property
    def metric(self) -> Metric:
        """The selection metric. R² also moves with the targets' spread, so RMSE stands for it."""
        name = self.selection.metric
        return self.comparison.metrics["rmse" if name in ("r2", "mse") else name]

    @cached_property
    def most_accurate(self) -> str:
        """The candidate that judges the data, which no change of metric can replace."""
        return rank(self.comparison.scores.candidates, self.comparison.plain_error)[0]

    @cached_property
    def inputs_that_matter(self) -> list[str]:
        comparison = self.comparison
        # Those of probabilities are in the Brier score, which rises as much as their MAE does.
        rises = comparison.importances(self.most_accurate)
        mae = comparison.scores.candidates[self.most_accurate].cv["mae"] or 0
        summaries = self.model.profile.columns
        return [
            name
            for name in comparison.dataset.report.features
            if rises[name] > MATTERS * mae
            or (name in summaries and summaries[name].signal > MATTERS)
        ]
