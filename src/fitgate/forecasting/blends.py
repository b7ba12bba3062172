"""Blends of forecasts: each origin's comes from what was known at it, and can aim at a quantile."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fitgate.config import Loss
from fitgate.runtime.intervals import Widening
from fitgate.runtime.learners.series import QuantileOffset
from fitgate.runtime.predictor import floored
from fitgate.runtime.series.rows import STEP, UNIT
from fitgate.training.blending import blend_weights
from fitgate.training.fit_cache import Predictions
from fitgate.training.problem import Problem
from fitgate.training.subsets import probe_rows, train_score_rows


def blend_forecasts(
    problem: Problem, members: Sequence[Predictions], loss: Loss
) -> tuple[np.ndarray, QuantileOffset | None, Predictions]:
    """The weights that ship, what is added to their mean under `cost`, and the predictions."""
    split, (rows, folds) = problem.split, problem.split.scored()
    x, stacked = problem.x[[STEP, UNIT]], np.array([member.cv for member in members])
    counts, quantile = problem.emphasis(loss), problem.cost.quantile

    def learn(seen: np.ndarray) -> tuple[np.ndarray, QuantileOffset | None]:
        weights, margin = np.full(len(members), 1 / len(members)), None
        if loss == "cost":  # A mean would be far off, and the quantile model is listed last.
            weights = np.eye(len(members))[-1]
        if seen.any():
            given = None if counts is None else counts[rows[seen]]
            weights = blend_weights(
                problem.y[rows[seen]], stacked.T[seen], given, loss, problem.cost
            )
        if loss == "cost" and quantile != 0.5:
            errors = (problem.y[rows] - weights @ stacked)[seen]
            margin = _margin(x.iloc[rows[seen]], errors, quantile)
        return weights, margin

    def combine(
        learnt: tuple[np.ndarray, QuantileOffset | None], parts: np.ndarray, at: np.ndarray
    ) -> np.ndarray:
        weights, margin = learnt
        mean = np.tensordot(weights, parts, 1)
        return floored(mean + margin.predict(x.iloc[at]), problem.floor) if margin else mean

    cv = np.empty(len(rows))
    for fold in range(len(split)):
        # By time and not by fold, since one fold's forecasts may reach past the next one's origin.
        seen, own = split.groups[rows] <= split.groups[split.fold(fold)[0]].max(), folds == fold
        cv[own] = combine(learn(seen), stacked[:, own], rows[own])
    final = learn(np.ones(len(rows), bool))
    places = {"test": split.test, "train": train_score_rows(split)}
    places["probe"] = probe_rows(split, len(problem.inputs))
    parts = {
        part: combine(final, np.array([getattr(member, part) for member in members]), at)
        for part, at in places.items()
    }
    return *final, Predictions(cv, **parts)


def _margin(x: pd.DataFrame, errors: np.ndarray, quantile: float) -> QuantileOffset | None:
    """The multiple of each row's spread that would have reached the quantile."""
    if not (usable := x[UNIT].to_numpy() > 0).any():
        return None
    x, errors = x[usable], errors[usable]
    power = Widening.fit(x, errors).power
    return QuantileOffset(
        float(np.quantile(errors / QuantileOffset(1, power).predict(x), quantile)), power
    )
