# /// script
# dependencies = ["autogluon.tabular[lightgbm,catboost,xgboost]==1.6.3", "flaml==2.8.0", "torch"]
# ///
"""One minute of an AutoML tool, in an environment of its own. peers.py calls this.

It learns from train.csv, and writes its predictions of test.csv and its time to peer.json.
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd

SECONDS = 60


def main(tool: str, target: str) -> None:
    train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
    if tool == "AutoGluon":
        from autogluon.tabular import TabularPredictor

        start = time.perf_counter()
        model = TabularPredictor(target, "regression", "root_mean_squared_error", verbosity=0)
        model.fit(train, presets="medium_quality", time_limit=SECONDS)
    else:
        from flaml import AutoML

        start = time.perf_counter()
        model = AutoML(task="regression", metric="rmse", time_budget=SECONDS, seed=42, verbose=0)
        model.fit(train.drop(columns=target), train[target])
    seconds = time.perf_counter() - start
    Path("peer.json").write_text(json.dumps([model.predict(test).tolist(), seconds]))


if __name__ == "__main__":
    main(*sys.argv[1:])
