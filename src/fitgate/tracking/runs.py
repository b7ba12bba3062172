"""One MLflow run for each candidate, found again by its content so that none is logged twice."""

import json
import os
import re
import tempfile
import time
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, Metric, Param, Run, ViewType

from fitgate.files import fingerprint
from fitgate.judging.comparison import Comparison
from fitgate.tracking.store import Store

PLOT = "residuals.png"


def run_keys(comparison: Comparison) -> dict[str, str]:
    """A fingerprint for each candidate's run: it changes when anything in the run would."""
    cards = comparison.scores.candidates
    return {
        name: fingerprint(
            name,
            trained.fit,
            comparison.dataset.report.fingerprint,
            [cards[name].values, cards[name].band.level] if name in cards else None,
        )
        for name, trained in comparison.index.candidates.items()
    }


def pipeline_id(comparison: Comparison) -> str:
    return fingerprint(run_keys(comparison))[:8]


def log_runs(store: Store, comparison: Comparison) -> dict[str, str]:
    """Make sure that each candidate has one complete run. Returns the runs' ids."""
    client, ids = store.client, {}
    tags = {"pipeline": pipeline_id(comparison)}
    for name, key in run_keys(comparison).items():
        found = _find(store, f"tags.fingerprint = '{key}'", ViewType.ALL)
        run = found[0] if found else _create(store, comparison, name, tags | {"fingerprint": key})
        ids[name] = run_id = run.info.run_id
        if run.info.lifecycle_stage == "deleted":
            client.restore_run(run_id)
        status = "FAILED" if name in comparison.failures else "FINISHED"
        if run.info.status != status:  # New, or left half-written by a kill.
            _fill(store, comparison, name, run_id)
        if name in comparison.fits and PLOT not in [
            file.path for file in client.list_artifacts(run_id)
        ]:
            _log_plot(store, comparison, name, run_id)
        if run.info.status != status:
            client.set_terminated(run_id, status)
        if (
            not store.origin.is_trial
        ):  # An unchanged candidate's run belongs to the latest pipeline.
            _set_tags(store, run, tags)
        if len(found) != 1:
            ids[name] = _drop_twins(store, key)
    return ids


def mark_winner(store: Store, run_id: str | None) -> None:
    for run in _find(store, "tags.winner = 'true'", ViewType.ACTIVE_ONLY):
        if run.info.run_id != run_id:
            store.client.delete_tag(run.info.run_id, "winner")
    if run_id:
        _set_tags(store, store.client.get_run(run_id), {"winner": "true"})


def _find(store: Store, condition: str, view: int) -> list[Run]:
    """Runs that are not deleted come first, then the oldest."""
    runs = store.client.search_runs([store.experiment], condition, view)
    return sorted(runs, key=lambda r: (r.info.lifecycle_stage, r.info.start_time, r.info.run_id))


def _drop_twins(store: Store, key: str) -> str:
    """Two jobs may log the same run to a server at once. Both then keep the same one."""
    runs = _find(store, f"tags.fingerprint = '{key}'", ViewType.ACTIVE_ONLY)
    kept, *twins = [run.info.run_id for run in runs if run.info.status != "RUNNING"]
    for twin in twins:
        store.client.delete_run(twin)
    return str(kept)


def _set_tags(store: Store, run: Run, tags: dict[str, str]) -> None:
    for key, value in tags.items():
        if run.data.tags.get(key) != value:
            store.client.set_tag(run.info.run_id, key, value)


def _create(store: Store, comparison: Comparison, name: str, tags: dict[str, str]) -> Run:
    how = comparison.dataset.splitting
    known = {
        "data": comparison.dataset.report.fingerprint[:8],
        "split": f"{how.method} {fingerprint(comparison.dataset.split.folds)[:8]}",
        "mlflow.source.name": "dvc repro",
        "mlflow.source.git.commit": store.origin.commit,
        "dvc_experiment": os.environ.get("DVC_EXP_NAME"),
        "error": comparison.failures.get(name, "")[:1000],
    }
    given = {key: value for key, value in known.items() if value}
    return store.client.create_run(store.experiment, tags=tags | given, run_name=name)


def _fill(store: Store, comparison: Comparison, name: str, run_id: str) -> None:
    data, settings = comparison.dataset.report, dict(comparison.index.candidates[name].settings)
    params = _prefixed("", settings.pop("params")) | settings
    params |= _prefixed("split.", comparison.dataset.splitting.model_dump())
    params |= {"data.target": data.target, "data.fingerprint": data.fingerprint}
    metrics, now = [], int(time.time() * 1000)
    if card := comparison.scores.candidates.get(name):
        params |= _prefixed("chosen.", comparison.shelf.entry(comparison.fits[name]).chosen)
        points = [
            (f"{p}_{m}", v, 0) for p, values in card.values.items() for m, v in values.items()
        ]
        points += [(f"fold_{m}", v, i) for m, by in card.folds.items() for i, v in enumerate(by, 1)]
        points.append(("test_coverage", card.coverage[0].covered, 0))
        points += [(key, value, 0) for key, value in card.expense]
        metrics = [
            Metric(key, value, now, step) for key, value, step in points if value is not None
        ]
    shown = [Param(key, str(value)[:6000]) for key, value in params.items() if value is not None]
    store.client.log_batch(run_id, metrics, shown)
    source, profile = json.dumps({"uri": data.path}), json.dumps({"num_rows": data.rows_kept})
    dataset = Dataset(Path(data.path).name, data.fingerprint, "local", source, profile=profile)
    store.client.log_inputs(run_id, [DatasetInput(dataset, [])])


def _prefixed(prefix: str, values: dict[str, Any]) -> dict[str, Any]:
    """Keys as MLflow accepts them; one that had to change gets a mark to keep it distinct."""
    safe = {key: re.sub(r"[^\w\- ]", "_", key)[:200] for key in values}
    return {
        prefix + (key if safe[key] == key else f"{safe[key]}_{fingerprint(key)[:4]}"): value
        for key, value in values.items()
    }


def _log_plot(store: Store, comparison: Comparison, name: str, run_id: str) -> None:
    from fitgate.report import plots  # Half a second, and most calls have nothing to draw.

    rows = comparison.dataset.split.held_out()
    actual, predicted = comparison.actuals.values[rows], comparison.held_out(name)[rows]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, PLOT)
        path.write_bytes(plots.residuals(predicted, predicted - actual, "predicted"))
        store.client.log_artifact(run_id, str(path))
