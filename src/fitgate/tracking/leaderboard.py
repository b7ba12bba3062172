"""The saved views of MLflow's UI, a leaderboard and monitoring, and a lean server to show them."""

import json
import os
import re
import subprocess
import sys

from fitgate.tracking import sqlite
from fitgate.tracking.run_status import CURRENT, RANK
from fitgate.tracking.store import Store

# The tag and its JSON are internals of MLflow's UI; tests/end_to_end/test_browser.py holds them.
_TAG = "mlflow.sharedViewState."
NOTE = "mlflow.note.content"
_WORKFLOW = "workflowType=machine_learning"  # Without it, the UI shows its menus for GenAI.
_LEADERBOARD, _MONITORING = "leaderboard", "monitoring"


def save_view(store: Store, metrics: list[str], note: str) -> None:
    """Save the view that ranks the current runs, and link it from the experiment.

    `metrics` names its columns, the one that selects first. The link and `note` become the
    experiment's description, unless the user has written one.
    """
    scores = [f"metrics.`{part}_{name}`" for part in ("cv", "test") for name in metrics]
    # The first three must be in sight on a laptop's screen.
    widths = {"tags.`status`": 145, scores[0]: 100, "tags.`why`": 380}
    columns = list(dict.fromkeys([*widths, *scores, "tags.`data`", "tags.`split`"]))
    # A reload keeps the name of the column that it sorts by, so that must suit every metric.
    order = {"orderByKey": f"tags.`{RANK}`", "orderByAsc": True}
    _save(store, _LEADERBOARD, f"tags.{CURRENT} = 'true'", columns, widths, order)
    describe(store, note)


def save_monitoring_view(store: Store) -> None:
    """Save the view of every monitored model with its action, and link it from the experiment."""
    widths = {"tags.`action`": 90, "tags.`why`": 480}
    _save(store, _MONITORING, "tags.monitored != ''", [*widths, "tags.`last_check`"], widths, {})
    described = store.client.get_experiment(store.experiment).tags.get(NOTE, "")
    describe(store, re.sub(r"^(\[\w+\]\(\S+\) · )+", "", described))


def _save(
    store: Store,
    name: str,
    search: str,
    columns: list[str],
    widths: dict[str, int],
    order: dict[str, object],
) -> None:
    state = {
        "searchFilter": search,
        "selectedColumns": columns,
        "columnOrder": columns,
        "columnWidths": widths,
    }
    experiment = store.client.get_experiment(store.experiment)
    view = {"name": name.capitalize(), "createdAt": experiment.creation_time or 0}
    saved = json.dumps(view | {"state": json.dumps(state | order)})
    if experiment.tags.get(_TAG + name) != saved:
        store.client.set_experiment_tag(store.experiment, _TAG + name, saved)


def describe(store: Store, note: str) -> None:
    """Make a link to each saved view, then `note`, the experiment's description."""
    tags = store.client.get_experiment(store.experiment).tags
    links = [
        f"[{view.capitalize()}]({address('', store, view).removeprefix('/')})"
        for view in (_LEADERBOARD, _MONITORING)
        if _TAG + view in tags
    ]
    described, ours = tags.get(NOTE, ""), " · ".join([*links, note])
    is_users_own = described and not described.startswith(("[Leaderboard](", "[Monitoring]("))
    if not is_users_own and described != ours:
        store.client.set_experiment_tag(store.experiment, NOTE, ours)


def address(server: str, store: Store, view: str = _LEADERBOARD) -> str:
    """Return the address of a saved view on a server."""
    runs = f"{server.rstrip('/')}/#/experiments/{store.experiment}/runs"
    return f"{runs}?{_WORKFLOW}&viewStateShareKey={view}"


def run_link(store: Store, run_id: str) -> str:
    """Return the address of a run, for a link within the UI."""
    return f"#/experiments/{store.experiment}/runs/{run_id}?{_WORKFLOW}"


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
