# /// script
# dependencies = ["autogluon.tabular[lightgbm,catboost,xgboost]==1.6.3", "torch"]
# ///
"""AutoGluon's default preset on one core, in an environment of its own. peers.py calls this.

It learns from train.csv, and writes its predictions of test.csv and its CPU time to peer.json.
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor


def main(target: str) -> None:
    train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
    start = time.process_time()
    model = TabularPredictor(target, "regression", "root_mean_squared_error", verbosity=0)
    model.fit(train, presets="medium_quality", num_cpus=1)
    seconds = time.process_time() - start
    Path("peer.json").write_text(json.dumps([model.predict(test).tolist(), seconds]))


if __name__ == "__main__":
    main(*sys.argv[1:])
