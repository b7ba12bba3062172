"""What the test rows can hold against a winner, with or without a champion."""

import numpy as np

from fitgate.judging.checks import Check
from fitgate.judging.duels import error_of
from fitgate.runtime.errors import count, some
from fitgate.shipping.contender import Contender
from fitgate.training.problem import checked_rows

NO_WORSE = "No worse than a baseline on test"
FEWEST_TEST_FORECASTS = 6  # On fewer, a naive forecast often wins by luck.
SPOILT = 1.5  # A fit does better on rows that it learnt from than on others, not this much worse.
SPOILT_BY_A_SHIFT = 10  # Where most test rows have moved, a fit should follow them a long way.


def against_baselines(winner: Contender) -> Check:
    today, metric, test = winner.today, winner.metric, winner.today.dataset.split.test
    if today.dataset.series and len(test) < FEWEST_TEST_FORECASTS:
        detail = f"{count(len(test), 'test forecast')} cannot tell a model from a baseline"
        return Check(name=NO_WORSE, status="not applicable", detail=detail)
    scores = {
        name: today.scores.candidates[name].test[metric.name] for name in today.scores.baselines
    }
    # One without a score, as a median of 0 has no deviance, is no rival to one that has it.
    scored = {name: metric.sign * value for name, value in scores.items() if value is not None}
    strongest = sorted(scored, key=scored.__getitem__) or list(scores)
    duels = {name: winner.paired(test, today.predictions(name).test) for name in strongest}
    rival = next((name for name in strongest if duels[name].standing == "worse"), strongest[0])
    return Check(
        name=NO_WORSE,
        status="failed" if duels[rival].standing == "worse" else "passed",
        detail=duels[rival].words(rival, f"on {count(len(test), 'test row')}"),
        remedy="The test rows differ from those it learnt from: look for a shift or for wrong "
        "values there, or add features that explain it.",
    )


def spoilt_refit(winner: Contender) -> Check | None:
    """A wrong target among the test rows reaches no fit but the one that would ship.

    That fit is never scored. But if it misses rows that it learnt from by far more than fits that
    never saw them, the test rows have spoilt it.
    """
    today, split = winner.today, winner.today.dataset.split
    rows, refit = checked_rows(split), today.predictions(winner.name).refit
    if not len(rows):
        return None
    actual, misses = today.actuals[rows], np.abs(winner.held_out - today.actuals.values)
    has_shifted = np.median(misses[split.test]) > 1.25 * np.median(misses[rows])
    limit = SPOILT_BY_A_SHIFT if has_shifted and split.forward else SPOILT
    for metric in (winner.metric, winner.stand_in):
        after, before = metric(actual, refit), metric(actual, winner.held_out[rows])
        if after is None or before is None:
            continue
        rounding = 1e-6 * abs(metric(actual, 0 * refit) or 0)
        if error_of(metric, actual, after) <= limit * error_of(metric, actual, before) + rounding:
            return None
        worst = split.test[np.argsort(-misses[split.test], kind="stable")[:3]]
        places = map(today.dataset.report.locate, today.dataset.rows.index[worst])
        return Check(
            name="The fit on all rows is sound",
            status="failed",
            detail=f"learning from the test rows too takes its {metric.label} on the other rows "
            f"from {metric.show(before)} to {metric.show(after)}",
            remedy=f"Look for wrong targets among the test rows, first on {some(places)}. To ship "
            "the fit that did not learn from them, set selection.ship to tested.",
        )
    return None
