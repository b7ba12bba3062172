"""One MLflow run for each candidate, found again by its content so that none is logged twice."""

import json
import math
import os
import re
import tempfile
import time
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, Metric, Param, Run, RunTag, ViewType
from mlflow.utils.validation import MAX_PARAM_VAL_LENGTH

from fitgate.evaluation.comparison import Comparison
from fitgate.files import fingerprint
from fitgate.tracking import notes
from fitgate.tracking.store import Store

LONGEST_KEY = 200  # MLflow allows 250 characters, and a key gains a prefix and a suffix.
PLOT = "residuals.png"
CURRENT = "current"
# The tags that each decision sets anew. The last finds a run again, so it goes last.
DECISION_TAGS = ("status", "why", "champion", "winner", CURRENT)


def _run_keys(comparison: Comparison) -> dict[str, str]:
    """Return a fingerprint for each candidate's run, which changes when its content would."""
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


def log_runs(store: Store, comparison: Comparison) -> dict[str, str]:
    """Make sure that each candidate has one complete run, and return the runs' ids by candidate.

    A run is marked as ended only when all of it is logged, so the next call completes one that a
    kill cut short.
    """
    client = store.client
    ids = {}
    keys = _run_keys(comparison)
    tags = {"pipeline": fingerprint(keys)[:8]}
    for name, key in keys.items():
        found = _find(store, f"tags.fingerprint = '{key}'", ViewType.ALL)
        run = found[0] if found else _create(store, comparison, name, tags | {"fingerprint": key})
        ids[name] = run_id = run.info.run_id
        if run.info.lifecycle_stage == "deleted":
            client.restore_run(run_id)
        status = "FAILED" if name in comparison.failures else "FINISHED"
        if run.info.status != status:  # New, or left half-written by a kill.
            _log_values(store, comparison, name, run_id)
        has_plot = any(file.path == PLOT for file in client.list_artifacts(run_id))
        if name in comparison.fits and not has_plot:
            _log_plot(store, comparison, name, run_id)
        if run.info.status != status:
            card = comparison.scores.candidates.get(name)  # A run lasts as long as its fit took.
            lasted = math.ceil(1000 * card.expense.fit_seconds) if card else 0
            client.set_terminated(run_id, status, run.info.start_time + lasted)
        if not store.origin.is_trial:  # An unchanged candidate's run joins the latest pipeline.
            _set_tags(store, run, tags)
        if len(found) != 1:
            ids[name] = _drop_duplicates(store, key)
    return ids


def set_decision_tags(store: Store, wanted: dict[str, dict[str, str]]) -> None:
    """Give these runs, by id, their tags for the latest decision, and clear those of all others."""
    tagged = {
        run.info.run_id: run
        for key in (CURRENT, "winner")  # Format 1 had only the second.
        for run in _find(store, f"tags.{key} = 'true'", ViewType.ACTIVE_ONLY)
    }
    for run_id in tagged | wanted:
        run = tagged.get(run_id) or store.client.get_run(run_id)
        if run.info.lifecycle_stage == "deleted":
            continue
        tags = wanted[run_id] | {CURRENT: "true"} if run_id in wanted else {}
        for key in DECISION_TAGS:
            if key in run.data.tags and key not in tags:
                store.client.delete_tag(run_id, key)
        _set_tags(store, run, tags)


def has_current(store: Store) -> bool:
    """Return whether the store holds any run of the latest decision."""
    return bool(_find(store, f"tags.{CURRENT} = 'true'", ViewType.ACTIVE_ONLY))


def _find(store: Store, condition: str, view: int) -> list[Run]:
    """Return the runs that meet a condition: those not deleted first, and then the oldest."""
    runs = store.client.search_runs([store.experiment], condition, view)
    return sorted(runs, key=lambda r: (r.info.lifecycle_stage, r.info.start_time, r.info.run_id))


def _drop_duplicates(store: Store, key: str) -> str:
    """Keep one finished run with this fingerprint, delete the others, and return its id.

    Two jobs may log the same run to a server at once. Both then keep the same one.
    """
    runs = _find(store, f"tags.fingerprint = '{key}'", ViewType.ACTIVE_ONLY)
    kept, *duplicates = [run.info.run_id for run in runs if run.info.status != "RUNNING"]
    for duplicate in duplicates:
        store.client.delete_run(duplicate)
    return str(kept)


def _set_tags(store: Store, run: Run, tags: dict[str, str]) -> None:
    new = [RunTag(key, value) for key, value in tags.items() if run.data.tags.get(key) != value]
    if new:
        store.client.log_batch(run.info.run_id, tags=new)


def _create(store: Store, comparison: Comparison, name: str, tags: dict[str, str]) -> Run:
    """Start an empty run, with the tags that never change."""
    how = comparison.dataset.splitting
    dirty = "true" if store.origin.is_dirty else None
    known = {
        "data": comparison.dataset.report.fingerprint[:8],
        "split": f"{how.method} {fingerprint(comparison.dataset.split.folds)[:8]}",
        "mlflow.source.name": "dvc repro",
        "mlflow.source.git.commit": store.origin.commit,
        "mlflow.source.git.dirty": dirty,
        "uncommitted_changes": dirty,  # The UI hides MLflow's own tags.
        "dvc_experiment": os.environ.get("DVC_EXP_NAME"),
        "error": comparison.failures.get(name, "")[: notes.LONGEST],
    }
    given = {key: value for key, value in known.items() if value}
    return store.client.create_run(store.experiment, tags=tags | given, run_name=name)


def _log_values(store: Store, comparison: Comparison, name: str, run_id: str) -> None:
    """Log a run's params, scores and dataset."""
    from fitgate.training.defaults import in_effect  # It imports every learner.

    data = comparison.dataset.report
    settings = comparison.index.candidates[name].settings
    params = _prefixed("", in_effect(settings, len(comparison.dataset.rows)))
    params |= _prefixed("split.", comparison.dataset.splitting.model_dump())
    params |= {"data.target": data.target, "data.fingerprint": data.fingerprint}
    metrics = []
    now = int(time.time() * 1000)
    if card := comparison.scores.candidates.get(name):
        params |= _prefixed("chosen.", comparison.fit_cache.entry(comparison.fits[name]).chosen)
        points = [
            (f"{p}_{m}", v, 0) for p, values in card.values.items() for m, v in values.items()
        ]
        points += [(f"fold_{m}", v, i) for m, by in card.folds.items() for i, v in enumerate(by, 1)]
        points.append(("test_coverage", card.coverage[0].covered, 0))
        points += [(key, value, 0) for key, value in card.expense]
        metrics = [
            Metric(key, value, now, step) for key, value, step in points if value is not None
        ]
    shown = [
        Param(key, str(value)[:MAX_PARAM_VAL_LENGTH])
        for key, value in params.items()
        if value is not None
    ]
    store.client.log_batch(run_id, metrics, shown)
    source = json.dumps({"uri": data.path})
    profile = json.dumps({"num_rows": data.rows_kept})
    dataset = Dataset(Path(data.path).name, data.fingerprint, "local", source, profile=profile)
    store.client.log_inputs(run_id, [DatasetInput(dataset, [])])


def _prefixed(prefix: str, values: dict[str, Any]) -> dict[str, Any]:
    """Return the values under keys that MLflow accepts; an altered key ends in a hash of itself."""
    safe = {key: re.sub(r"[^\w\- ]", "_", key)[:LONGEST_KEY] for key in values}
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
