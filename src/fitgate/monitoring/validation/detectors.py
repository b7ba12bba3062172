"""One detector for each way in which a column of numbers breaks, be it an input or the target.

Each finds cells that chance does not explain. Whether they are real all the same is for its caller.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from fitgate.monitoring.degradation import LEAST_ROWS
from fitgate.monitoring.dependence import Dependence
from fitgate.monitoring.limits import GROSS_FACTOR, LEVEL, MIN_CELLS, MIN_FACTOR, is_beyond
from fitgate.monitoring.misses import marks_of, winsorised
from fitgate.monitoring.validation.timeline import Excess, Timeline, Usual

MOST_VALUES = 32  # The commonest ones, among which a repeated value is looked for.
RARE = 0.005  # As the usual share of a value that was never seen, to rank it beside the others.
MOSTLY = 0.9  # With this share of its rows off by a factor, a whole run is.


def repeated_value(
    rows: Timeline, values: np.ndarray, usual_of: Callable[[float], Usual]
) -> tuple[float, Excess] | None:
    """Find one number in far more rows than usual: 0, -999, or that of a sensor that is stuck."""
    counts = pd.Series(values).value_counts().head(MOST_VALUES)
    usual = {value: usual_of(value) for value in counts.index[counts >= MIN_CELLS]}
    if not usual:
        return None
    value = max(usual, key=lambda value: counts[value] / (usual[value].share + RARE))
    found = rows.excess(values == value, usual[value])
    return (float(value), found) if found else None


def other_levels(
    rows: Timeline,
    values: np.ndarray,
    expected: np.ndarray,
    shares: Mapping[float, float],
    usual: Usual,
) -> list[Excess]:
    """Find runs in which values are off what is expected by a factor, more often than they were.

    `shares` says how often they were, by the factors of `marks_of`. First come runs of which only
    some rows are off, grossly; then whole runs, the clearest first.
    """
    parts, wholes = [], []
    for factor, marks in marks_of(values, expected).items():
        in_swings = replace(usual, share=shares[factor])
        at_once = replace(in_swings, dependence=Dependence(alike=usual.dependence.alike))
        if not (found := rows.excess(marks, at_once)):
            continue
        is_gross = is_beyond(factor, GROSS_FACTOR)
        is_sudden = is_gross or _is_abrupt(np.abs([values, expected]), found.run)
        found = replace(found, is_seasonal=not rows.excess(marks, in_swings), is_sudden=is_sudden)
        parts += [found] if is_gross and found.share < MOSTLY else []
        wholes.append(replace(found, marks=np.ones_like(found.marks)))
    return parts + sorted(wholes, key=lambda found: -found.evidence)


def _is_abrupt(sizes: np.ndarray, run: slice) -> bool:
    """Whether the first row of `sizes` steps by MIN_FACTOR against the second as a run starts."""
    rows = min(run.start, run.stop - run.start, LEAST_ROWS)
    before, after = (sizes[:, at : at + rows].sum(axis=1) for at in (run.start - rows, run.start))
    low, high = sorted([before[0] * after[1], before[1] * after[0]])
    return bool(rows >= MIN_CELLS and high > MIN_FACTOR * low)


def out_of_step(rows: Timeline, term: np.ndarray, usual_slope: float = 1) -> slice | None:
    """Find a run in which the true values do not follow a `term` of their predictions.

    This is Mincer and Zarnowitz's regression: the slope is 1 for a term that is right, and 0 for
    one that has no bearing on them. It must have lost two thirds, beyond chance.
    """
    if len(rows) < LEAST_ROWS or usual_slope <= 0:
        return None
    x, y = winsorised(usual_slope * term), winsorised(rows.actual - rows.predicted + term)
    run = rows.locate((x / 2 - y) * x / (np.var(y - x) or 1))
    # Chernoff's bound on a normal tail, with Bonferroni's correction for the runs of this length.
    limit = math.sqrt(2 * math.log(len(rows) / (run.stop - run.start) / LEVEL))
    # The run was picked for its residuals, so the others' count if they are larger.
    others = np.delete(np.arange(len(x)), run)
    noise = _noise(x[others], (y - x)[others]) if len(others) >= LEAST_ROWS else 0
    is_lost = _slope_is_lost(x[run], y[run], noise, limit)
    if is_lost and rows.batch.is_clock:  # A slow drift cancels a slope, but not between neighbours.
        is_lost = _slope_is_lost(np.diff(x[run]), np.diff(y[run]), 0, limit / 2)
    return run if is_lost else None


def _slope_is_lost(x: np.ndarray, y: np.ndarray, least_noise: float, limit: float) -> bool:
    """Whether the slope of y on x is under a third, and over `limit` standard errors under 1."""
    if len(x) < LEAST_ROWS or not np.ptp(x):
        return False
    x, y = x - x.mean(), y - y.mean()
    slope = x @ y / (x @ x)
    standard_error = max(_noise(x, y - slope * x), least_noise) / math.sqrt(x @ x)
    return bool(slope < 1 / 3 and 1 - slope > limit * standard_error)


def _noise(x: np.ndarray, residuals: np.ndarray) -> float:
    """Return the residuals' deviation, weighted by x² as in White's standard error of a slope."""
    return math.sqrt(np.square(x * residuals).sum() / (x @ x or 1))
