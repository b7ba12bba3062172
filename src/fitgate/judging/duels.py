"""One model against another, by a bootstrap of predictions that neither made of rows it saw."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fitgate.judging.metrics import Actuals, Metric
from fitgate.judging.uncertainty import Bootstrap

LEAST_ROWS = 20
LEAST_BLOCKS = 5
# Two fits of one recipe differ by about this share of their error, which resampling cannot show.
FIT_NOISE = 0.01
# One wild prediction is missing from a third of the resamples, so no interval would convict it.
LOPSIDED = 2

Standing = Literal["better", "worse", "too close"]
_WORDS = {"better": "clearly better", "worse": "clearly worse", "too close": "not clearly worse"}


@dataclass(frozen=True)
class Side:
    actual: Actuals
    predicted: np.ndarray
    blocks: np.ndarray

    @property
    def is_enough(self) -> bool:
        return len(self.blocks) >= LEAST_ROWS and len(np.unique(self.blocks)) >= LEAST_BLOCKS


@dataclass(frozen=True)
class Duel:
    standing: Standing
    figures: str

    def words(self, rival: str, evidence: str) -> str:
        return f"the winner is {_WORDS[self.standing]} than {rival} {evidence}: {self.figures}"


def duel(metric: Metric, stand_in: Metric, ours: Side, theirs: Side) -> Duel:
    """Paired where both sides hold the same rows. `stand_in` judges a rival that has no score."""
    own, why = metric.judge(ours.actual, ours.predicted)
    other = metric(theirs.actual, theirs.predicted)
    if other is None and metric is not stand_in:
        return duel(stand_in, stand_in, ours, theirs)
    if own is None:
        return Duel("worse", f"its {metric.label} is undefined, as {why}")
    if other is None:
        return Duel("better", f"the other's {metric.label} is undefined")

    paired = ours.actual is theirs.actual
    draws = [_resample(ours, 0)]
    draws.append(draws[0] if paired else _resample(theirs, 1))
    centre, gains = metric.sign * (other - own), []
    for a, b in zip(*(draw.samples for draw in draws), strict=False):
        new, old = (
            metric(ours.actual[a], ours.predicted[a]),
            metric(theirs.actual[b], theirs.predicted[b]),
        )
        if new is not None and old is not None:
            shift = (old - other) * draws[1].stretch - (new - own) * draws[0].stretch
            gains.append(centre + metric.sign * shift)
    low, high = Bootstrap([], 1).interval(centre, gains) or (centre, centre)

    perfect = metric(ours.actual, ours.actual.values)
    error = abs(other - (perfect or 0))
    noise = FIT_NOISE * error + 1e-9 * abs(metric(ours.actual, 0 * ours.predicted) or 0)
    is_worse = high < -noise or -centre > (LOPSIDED - 1) * error + noise
    return Duel(
        "worse" if is_worse else "better" if low > noise else "too close",
        f"{metric.label} {metric.show(own)} against {metric.show(other)} "
        f"(95% interval of the gain {metric.show(low)} to {metric.show(high)})",
    )


def _resample(side: Side, seed: int) -> Bootstrap:
    """With too few blocks to tell anything apart, the rows themselves are drawn."""
    has_blocks = len(np.unique(side.blocks)) >= LEAST_BLOCKS
    return Bootstrap.draw(
        side.blocks if has_blocks else np.arange(len(side.blocks)), 500, 5000, seed
    )
