"""One model against another, by a bootstrap of predictions that neither made of rows it saw."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fitgate.judging.metrics import Actuals, Metric
from fitgate.judging.uncertainty import ALPHA, Bootstrap
from fitgate.runtime.errors import count

LEAST_ROWS = 20
LEAST_BLOCKS = 5
# Two fits of one recipe differ by about this share of their error, which resampling cannot show.
FIT_NOISE = 0.01
# One wild prediction is missing from a third of the resamples, so no interval would convict it.
LOPSIDED = 2
# A row that both miss by this many times their usual worst would drown all the others.
WILD = 50

Standing = Literal["better", "worse", "too close"]
_WORDS = {"better": "clearly better", "worse": "clearly worse", "too close": "not clearly worse"}


@dataclass(frozen=True)
class Side:
    actual: Actuals
    predicted: np.ndarray
    blocks: np.ndarray

    @property
    def misses(self) -> np.ndarray:
        return np.asarray(np.abs(self.predicted - self.actual.values))


@dataclass(frozen=True)
class Duel:
    standing: Standing
    figures: str
    behind: float = math.inf  # As a share of the rival's error.

    def words(self, rival: str, evidence: str) -> str:
        return f"the winner is {_WORDS[self.standing]} than {rival} {evidence}: {self.figures}"


def is_enough(blocks: np.ndarray) -> bool:
    return len(blocks) >= LEAST_ROWS and len(np.unique(blocks)) >= LEAST_BLOCKS


def error_of(metric: Metric, actual: Actuals, score: float) -> float:
    """How far a score is from a perfect one."""
    return abs(score - (metric(actual, actual.values) or 0))


def duel(metric: Metric, stand_in: Metric, ours: Side, theirs: Side, handicap: float = 0) -> Duel:
    """Paired where both sides hold the same rows. `stand_in` judges a rival that has no score.

    `handicap` is the share of its error that the rival may have saved by learning from more rows.
    """
    if ours.actual is theirs.actual:
        usual = max(np.quantile(side.misses, 0.9) for side in (ours, theirs))
        tame = np.minimum(ours.misses, theirs.misses) <= WILD * usual
        found = _duel(metric, stand_in, ours, theirs, handicap)
        if found.standing == "too close" and usual > 0 and not tame.all():
            ours = Side(ours.actual[tame], ours.predicted[tame], ours.blocks[tame])
            rest = _duel(
                metric, stand_in, ours, replace(ours, predicted=theirs.predicted[tame]), handicap
            )
            if rest.standing == "worse":
                wild = count(int((~tame).sum()), "row")
                return Duel("worse", f"without {wild} that both miss by far, {rest.figures}")
        return found
    return _duel(metric, stand_in, ours, theirs, handicap)


def _duel(metric: Metric, stand_in: Metric, ours: Side, theirs: Side, handicap: float) -> Duel:
    own, why = metric.judge(ours.actual, ours.predicted)
    other = metric(theirs.actual, theirs.predicted)
    if other is None and metric is not stand_in:
        return _duel(stand_in, stand_in, ours, theirs, handicap)
    if own is None:
        return Duel("worse", f"its {metric.label} is undefined, as {why}")
    if other is None:
        return Duel("better", f"the other's {metric.label} is undefined")

    draws = _resample(ours, 0)
    rivals = draws if ours.actual is theirs.actual else _resample(theirs, 1)
    gain, shifts = metric.sign * (other - own), [0.0]
    for a, b in zip(draws.samples, rivals.samples, strict=False):
        new, old = (
            metric(ours.actual[a], ours.predicted[a]),
            metric(theirs.actual[b], theirs.predicted[b]),
        )
        if new is not None and old is not None:
            shifts.append((old - other) * rivals.stretch - (new - own) * draws.stretch)
    low, high = gain + np.quantile(metric.sign * np.array(shifts), [ALPHA / 2, 1 - ALPHA / 2])

    error = error_of(metric, theirs.actual, other)
    noise = FIT_NOISE * error + 1e-9 * abs(metric(ours.actual, 0 * ours.predicted) or 0)
    allowed = noise + handicap * error
    is_worse = -high > allowed or -gain > (LOPSIDED - 1) * error + allowed
    return Duel(
        "worse" if is_worse else "better" if low > noise else "too close",
        f"{metric.label} {metric.show(own)} against {metric.show(other)} "
        f"(95% interval of the gain {metric.show(low)} to {metric.show(high)})",
        -gain / error if error else math.inf,
    )


def _resample(side: Side, seed: int) -> Bootstrap:
    """With too few blocks to tell anything apart, the rows themselves are drawn."""
    has_blocks = len(np.unique(side.blocks)) >= LEAST_BLOCKS
    blocks = side.blocks if has_blocks else np.arange(len(side.blocks))
    return Bootstrap.draw(blocks, 500, 5000, seed)
