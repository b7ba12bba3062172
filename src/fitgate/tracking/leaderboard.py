"""The saved view that opens MLflow's UI as a leaderboard, and the lean server that shows it."""

import json
import os
import subprocess
import sys

from fitgate.judging.metrics import Metric
from fitgate.tracking import sqlite
from fitgate.tracking.store import Store

# The tag and its JSON are internals of MLflow's UI; tests/test_browser.py holds them.
_VIEW = "leaderboard"
_TAG = f"mlflow.sharedViewState.{_VIEW}"


def save_view(store: Store, metric: Metric, pipeline: str) -> None:
    names = dict.fromkeys([metric.name, "mae", "rmse", "r2", "gap"])
    columns = [f"metrics.`{part}_{name}`" for part in ("cv", "test") for name in names]
    view = {
        "searchFilter": f"tags.pipeline = '{pipeline}'",
        "orderByKey": columns[0],
        "orderByAsc": metric.direction == "lower",
        "selectedColumns": [*columns, "tags.`winner`", "tags.`data`", "tags.`split`"],
    }
    if store.client.get_experiment(store.experiment).tags.get(_TAG) != json.dumps(view):
        store.client.set_experiment_tag(store.experiment, _TAG, json.dumps(view))


def address(server: str, store: Store) -> str:
    return (
        f"{server.rstrip('/')}/#/experiments/{store.experiment}/runs"
        f"?workflowType=machine_learning&viewStateShareKey={_VIEW}"
    )


def start_server(store: Store, port: int, log: int) -> subprocess.Popen[bytes]:
    """Two processes and 0.4 GB, where the default server takes sixteen and 2.5 GB."""
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1", "--no-serve-artifacts"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--backend-store-uri", store.uri]
    if store.database:
        command += ["--default-artifact-root", sqlite.artifact_root(store.database).as_uri()]
    lean = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    return subprocess.Popen(command, env=lean, stdout=log, stderr=log)
