"""The winner against the model shipped before, on test rows that neither has trained on."""

from typing import Literal

import numpy as np

from fitgate.judging.decision import Check
from fitgate.judging.metrics import Metric
from fitgate.judging.uncertainty import Bootstrap
from fitgate.runtime.records import Record

LEAST_ROWS = 20
LEAST_BLOCKS = 5
NOT_WORSE = "No worse than the champion"

# "gone": there is no champion, or none that can predict this table's target any more.
Outcome = Literal["gone", "same", "reseeded", "too few rows", "better", "worse", "too close"]
Action = Literal["ship", "keep", "stop"]


class Duel(Record):
    outcome: Outcome
    detail: str


def duel(
    metric: Metric, actual: np.ndarray, new: np.ndarray, old: np.ndarray, blocks: np.ndarray
) -> Duel:
    """Compare two models' predictions of the same rows by a paired bootstrap."""

    def gain(rows: np.ndarray | slice) -> float | None:
        ours, theirs = metric(actual[rows], new[rows]), metric(actual[rows], old[rows])
        return None if ours is None or theirs is None else metric.sign * (theirs - ours)

    if len(actual) and np.allclose(new, old, rtol=1e-9, atol=0):
        return Duel(outcome="same", detail="the winner predicts just what the champion does")
    enough = len(actual) >= LEAST_ROWS and len(np.unique(blocks)) >= LEAST_BLOCKS
    if not enough:
        detail = (
            f"only {len(actual):,} test rows, in {len(np.unique(blocks)):,} independent sets, are "
            f"new to the champion; a comparison needs {LEAST_ROWS} in {LEAST_BLOCKS}"
        )
        return Duel(outcome="too few rows", detail=detail)
    bootstrap, centre = Bootstrap.draw(blocks, 1000, 5000), gain(slice(None))
    interval = centre is not None and bootstrap.interval(centre, list(map(gain, bootstrap.samples)))
    if not interval:
        return Duel(outcome="gone", detail=f"{metric.label} is undefined for one of the two")
    low, high = interval
    outcome: Outcome = "better" if low > 0 else "worse" if high < 0 else "too close"
    return Duel(
        outcome=outcome,
        detail=(
            f"{'neither clearly better nor worse' if low <= 0 <= high else f'clearly {outcome}'} "
            f"than the champion on {len(actual):,} test rows new to both: {metric.label} "
            f"{metric.show(metric(actual, new))} against {metric.show(metric(actual, old))} "
            f"(95% interval of the gain {metric.show(low)} to {metric.show(high)})"
        ),
    )


def rule(found: Duel, policy: str) -> tuple[Action, Check]:
    """What a duel means under `selection.champion`."""
    action: Action = "ship"
    if policy == "better" and found.outcome not in ("gone", "same", "better"):
        action = "keep"
    elif found.outcome == "worse":
        action = "stop"
    compared = found.outcome in ("better", "worse", "too close")
    return action, Check(
        name="Better than the champion" if policy == "better" else NOT_WORSE,
        status="not applicable" if not compared else "passed" if action == "ship" else "failed",
        detail=found.detail,
    )
