"""The saved view that opens MLflow's UI as a leaderboard, and the lean server that shows it."""

import json
import os
import subprocess
import sys

from fitgate.evaluation.metric import Metric
from fitgate.tracking import sqlite
from fitgate.tracking.runs import CURRENT
from fitgate.tracking.store import Store

# The tag and its JSON are internals of MLflow's UI; tests/end_to_end/test_browser.py holds them.
_VIEW = "leaderboard"
_TAG = f"mlflow.sharedViewState.{_VIEW}"
_NOTE = "mlflow.note.content"
_LINK = "[Leaderboard]"


def save_view(store: Store, metric: Metric, note: str) -> None:
    """Save the view that sorts the current runs by the metric, and link it from the experiment.

    The link and `note` become the experiment's description, unless the user has written one.
    """
    names = dict.fromkeys([metric.name, "mae", "rmse", "gap", "r2"])
    scores = [f"metrics.`{part}_{name}`" for part in ("cv", "test") for name in names]
    # The first three must be in sight on a laptop's screen.
    widths = {"tags.`status`": 145, scores[0]: 100, "tags.`why`": 380}
    columns = list(dict.fromkeys([*widths, *scores, "tags.`data`", "tags.`split`"]))
    state = {
        "searchFilter": f"tags.{CURRENT} = 'true'",
        "orderByKey": scores[0],
        "orderByAsc": metric.direction == "lower",
        "selectedColumns": columns,
        "columnOrder": columns,
        "columnWidths": widths,
    }
    experiment = store.client.get_experiment(store.experiment)
    view = {"name": "Leaderboard", "createdAt": experiment.creation_time or 0}
    tags = {_TAG: json.dumps(view | {"state": json.dumps(state)})}
    if experiment.tags.get(_NOTE, _LINK).startswith(_LINK):  # A user's own note stays.
        tags[_NOTE] = f"{_LINK}({address('', store).removeprefix('/')}) · {note}"
    for key, value in tags.items():
        if experiment.tags.get(key) != value:
            store.client.set_experiment_tag(store.experiment, key, value)


def address(server: str, store: Store) -> str:
    """Return the address of the saved view on a server."""
    return (
        f"{server.rstrip('/')}/#/experiments/{store.experiment}/runs"
        f"?workflowType=machine_learning&viewStateShareKey={_VIEW}"
    )


def start_server(store: Store, port: int, log: int) -> subprocess.Popen[bytes]:
    """Start MLflow's UI on 127.0.0.1, with its output going to the file descriptor `log`.

    It takes two processes and 0.4 GB, where the default server takes sixteen and 2.5 GB.
    """
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1", "--no-serve-artifacts"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--backend-store-uri", store.uri]
    if store.registry != store.uri:
        command += ["--registry-store-uri", store.registry]
    if store.database:
        command += ["--default-artifact-root", sqlite.artifact_root(store.database).as_uri()]
    lean = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    return subprocess.Popen(command, env=lean, stdout=log, stderr=log)
