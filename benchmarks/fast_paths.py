"""A library's CPU time over that of the code which fitgate uses in its place.

uv run benchmarks/fast_paths.py
"""

import time
import timeit
from collections.abc import Callable
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import HuberRegressor, RidgeCV, TweedieRegressor
from threadpoolctl import threadpool_limits

from fitgate.learners import linear
from fitgate.learners.boosting_export import export
from fitgate.learners.forests import export_forest
from fitgate.learners.task import Task
from fitgate.runtime.learners.sample import Sample

ROWS, TREE_ROWS = 10_000, 5_000


def speedup(theirs: Callable[[], object], ours: Callable[[], object], calls: int = 1) -> str:
    """The ratio of the best of three timings each."""
    slow, fast = (
        min(timeit.repeat(call, timer=time.process_time, repeat=3, number=calls))
        for call in (theirs, ours)
    )
    return f"{slow / fast:.1f}"


def compare_predictions(name: str, theirs: Callable, ours: Callable, x: np.ndarray) -> None:
    np.testing.assert_allclose(ours(x), theirs(x), atol=1e-5)
    bulk = speedup(lambda: theirs(x), lambda: ours(x))
    single = speedup(lambda: theirs(x[:1]), lambda: ours(x[:1]), calls=50)
    print(f"| {name} | {bulk} | {single} |")


def main() -> None:
    random = np.random.default_rng(0)
    x = random.normal(size=(ROWS, 20)) + random.normal(size=(ROWS, 1))
    signal = np.sin(2 * x[:, :8]).sum(axis=1) + x[:, 9] * x[:, 10] / 3
    y = random.poisson(np.exp(signal / 4)).astype(float)
    print(f"| Task | {ROWS:,} rows | One row |\n| --- | --- | --- |")

    for leaves, method in ((63, "bit masks"), (127, "batches of trees")):
        settings = {"num_leaves": leaves, "num_threads": 1, "verbosity": -1}
        booster = lightgbm.train(settings, lightgbm.Dataset(x[:TREE_ROWS], y[:TREE_ROWS]), 300)
        name = f"Predict with 300 LightGBM trees of {leaves} leaves, by {method}"
        ours = export(booster.model_to_string())
        compare_predictions(name, partial(booster.predict, num_threads=1), ours.predict, x)

    forest = ExtraTreesRegressor(40, max_features=0.5, min_samples_leaf=3, random_state=0)
    forest.fit(x[:TREE_ROWS], y[:TREE_ROWS])
    arrays = export_forest([member.tree_ for member in forest.estimators_])
    compare_predictions("Predict with 40 extra trees", forest.predict, arrays.predict, x)

    x = np.asfortranarray(np.column_stack([x, np.eye(40)[random.integers(40, size=ROWS)]]))
    sample = Sample(pd.DataFrame(), y, None, np.arange(ROWS), False, np.zeros(ROWS, bool))
    task = Task(x, sample, np.zeros(60, int), np.zeros(60, bool), 0, 0.5)
    tweedie = TweedieRegressor(power=1.5, alpha=1e-3, solver="newton-cholesky")
    for name, theirs, fit in (
        ("ridge", RidgeCV(linear.PENALTIES), linear.fit_ridge),
        ("huber", HuberRegressor(max_iter=1000), partial(linear.fit_ridge, epsilon=1.35)),
        ("tweedie", tweedie, linear.fit_tweedie),
    ):
        ratio = speedup(partial(theirs.fit, x, y), partial(fit, task))
        print(f"| Fit `{name}` to 60 columns, against `{type(theirs).__name__}` | {ratio} | |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
