"""One fit of one AutoML tool, in that tool's own environment. peers.py calls this."""

import json
import sys
import time

import pandas as pd
from sklearn.model_selection import train_test_split

SECONDS = 60


def main(tool: str, metric: str, table: str, target: str) -> None:
    train, test = train_test_split(pd.read_csv(table), test_size=0.2, random_state=42)
    if tool == "AutoGluon":
        from autogluon.tabular import TabularPredictor

        chosen = "mean_absolute_error" if metric == "mae" else None
        model = TabularPredictor(target, "regression", chosen, verbosity=0)
        start = time.perf_counter()
        nets = ["NN_TORCH", "FASTAI"]
        model.fit(train, presets="medium_quality", time_limit=SECONDS, excluded_model_types=nets)
    else:
        from flaml import AutoML

        model = AutoML(task="regression", metric=metric, time_budget=SECONDS, seed=42, verbose=0)
        start = time.perf_counter()
        model.fit(train.drop(columns=target), train[target])
    seconds = time.perf_counter() - start
    errors = test[target] - model.predict(test.drop(columns=target))
    found = {"mae": errors.abs().mean(), "rmse": (errors**2).mean() ** 0.5, "seconds": seconds}
    with open("peer.json", "w") as stream:
        json.dump(found | {"rows": sorted(test.index.tolist())}, stream)


if __name__ == "__main__":
    main(*sys.argv[1:])
