"""Typed rows to fit a learner on, with no project around them."""

import numpy as np
import pandas as pd

from fitgate.learners.built_in import BUILT_IN, fit_model
from fitgate.runtime.learners.sample import Sample

# Every built-in model as a candidate, for tests of what a model holds and not of how well it fits.
QUICK_MODELS = {name: {"model": name} for name in BUILT_IN} | {
    "network": {"model": "network", "params": {"epochs": 1, "width": 8}},
    "lightgbm": {"model": "lightgbm", "params": {"num_iterations": 30}},
    "kernel": {"model": "kernel", "params": {"steps": 5}},
}


def sample_of(x, y, weights=None, groups=None, forward=False):
    rows = np.arange(len(y))
    stop = rows >= 0.9 * len(y) if forward else rows // 2 % 10 == 9
    groups = rows if groups is None else groups
    return Sample(x, np.asarray(y, float), weights, groups, forward, stop)


def fit(model, x, y, params=None, transform=None, monotonic=None, quantile=0.5, **how):
    sample = sample_of(x, y, **how)
    return fit_model(
        model, params or {}, transform, sample, seed=0, monotonic=monotonic or {}, quantile=quantile
    )


def mixed_table(rows):
    """Every kind of column, some blanks, and a target above 0."""
    random = np.random.default_rng(0)
    size, shop, day = random.normal(size=rows), *random.integers([[120], [900]], size=(2, rows))
    words = random.choice(["red", "green", "large", "worn", "boxed", "spare"], (rows, 4))
    y = 30 + 3 * size + 2 * random.normal(size=120)[shop] + day / 300 + (words == "boxed").sum(1)
    x = pd.DataFrame(
        {
            "size": size,
            "shop": pd.Categorical([f"s{code}" for code in shop]),
            "kind": pd.Categorical(random.choice(["a", "b", "c"], rows)),
            "day": np.datetime64("2020-01-01", "us") + day.astype("m8[D]"),
            "note": pd.array([" ".join(row) for row in words], "str"),
            "empty": np.nan,
        }
    )
    return x.mask(random.random(x.shape) < 0.02), y
