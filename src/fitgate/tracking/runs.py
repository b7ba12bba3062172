"""One MLflow run for each candidate, found again by its content so that none is logged twice."""

import math
import os
import time
from collections.abc import Collection

from mlflow.entities import Metric, Run, RunTag, ViewType

from fitgate.config import Params
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.scores import to_publish
from fitgate.files import fingerprint
from fitgate.report.gallery import picture_of_errors
from fitgate.tracking import notes, provenance
from fitgate.tracking.store import Store

PLOT = "residuals.svg"
SETTINGS_FILE = "params.yaml"
COMMIT = "mlflow.source.git.commit"
_HAS_SETTINGS = "commit_has_settings"
_COMMITTED_IN = "settings_committed_in"


def _run_keys(comparison: Comparison, params: Params) -> dict[str, str]:
    """Return a fingerprint for each candidate's run, which changes when its content would."""
    cards, settings = comparison.scores.candidates, provenance.shared_settings(params)
    return {
        name: fingerprint(
            name,
            trained.fit,
            settings,
            comparison.dataset.report.fingerprint,
            [cards[name].values, cards[name].band.level] if name in cards else None,
        )
        for name, trained in comparison.index.candidates.items()
    }


def log_runs(
    store: Store, comparison: Comparison, params: Params, source: str = "dvc repro"
) -> dict[str, str]:
    """Make sure that each candidate has one complete run, and return the runs' ids by candidate.

    `params` are the settings that made the comparison, and `source` is what ran them. A run is
    marked as ended only when all of it is logged, so the next call completes one that a kill cut
    short.
    """
    client = store.client
    ids = {}
    keys = _run_keys(comparison, params)
    tags = {"pipeline": fingerprint(keys)[:8]}
    is_committed = provenance.is_committed(params, store.origin)
    origin, settings = _origin_tags(store, source, is_committed), provenance.params_file(params)
    for name, key in keys.items():
        found = find(store, f"tags.fingerprint = '{key}'", ViewType.ALL)
        first_tags = tags | origin | {"fingerprint": key}
        run = found[0] if found else _create(store, comparison, name, first_tags)
        ids[name] = run_id = run.info.run_id
        if run.info.lifecycle_stage == "deleted":
            client.restore_run(run_id)
        status = "FAILED" if name in comparison.failures else "FINISHED"
        if run.info.status != status:  # New, or left half-written by a kill.
            _log_values(store, comparison, params, name, run_id)
        files = [file.path for file in client.list_artifacts(run_id)]
        if SETTINGS_FILE not in files:
            client.log_text(run_id, settings, SETTINGS_FILE)
        if (
            name in comparison.fits
            and PLOT not in files
            and (plot := picture_of_errors(comparison, name))
        ):
            client.log_text(run_id, plot.svg, PLOT)
        if run.info.status != status:
            card = comparison.scores.candidates.get(name)  # A run lasts as long as its fit took.
            lasted = math.ceil(1000 * card.expense.fit_seconds) if card else 0
            client.set_terminated(run_id, status, run.info.start_time + lasted)
        if not store.origin.is_trial:  # An unchanged candidate's run joins the latest pipeline.
            set_tags(store, run, tags)
        if is_committed and run.data.tags.get(_HAS_SETTINGS) == "false":
            commit = run.data.tags.get(_COMMITTED_IN, store.origin.commit)
            set_tags(store, run, {_COMMITTED_IN: str(commit)})
        if len(found) > 1 or (not found and not store.database):  # A file is locked.
            ids[name] = _drop_duplicates(store, key)
    return ids


def find(store: Store, condition: str, view: int = ViewType.ACTIVE_ONLY) -> list[Run]:
    """Return the runs that meet a condition: those not deleted first, and then the oldest."""
    runs = store.client.search_runs([store.experiment], condition, view)
    return sorted(runs, key=lambda r: (r.info.lifecycle_stage, r.info.start_time, r.info.run_id))


def find_by_id(store: Store, ids: Collection[str]) -> list[Run]:
    """Return those of these runs that the experiment still holds."""
    listed = ", ".join(f"'{run_id}'" for run_id in ids)
    return find(store, f"attributes.run_id IN ({listed})") if ids else []


def _drop_duplicates(store: Store, key: str) -> str:
    """Keep one finished run with this fingerprint, delete the others, and return its id.

    Two jobs may log the same run to a server at once. Both then keep the same one.
    """
    runs = find(store, f"tags.fingerprint = '{key}'")
    kept, *duplicates = [run.info.run_id for run in runs if run.info.status != "RUNNING"]
    for duplicate in duplicates:
        store.client.delete_run(duplicate)
    return str(kept)


def set_tags(store: Store, run: Run, tags: dict[str, str]) -> None:
    """Write those of these tags that the run does not have yet."""
    new = [RunTag(key, value) for key, value in tags.items() if run.data.tags.get(key) != value]
    if new:
        store.client.log_batch(run.info.run_id, tags=new)


def _origin_tags(store: Store, source: str, is_committed: bool) -> dict[str, str]:
    """Return the tags that say where a new run comes from, and what its commit lacks."""
    tags = {"mlflow.source.name": source, "dvc_experiment": os.environ.get("DVC_EXP_NAME", "")}
    if commit := store.origin.commit:
        tags |= {COMMIT: commit, _HAS_SETTINGS: str(is_committed).lower()}
    if store.origin.is_dirty:  # The UI hides MLflow's own tag.
        tags |= {"mlflow.source.git.dirty": "true", "uncommitted_changes": "true"}
    return tags


def _create(store: Store, comparison: Comparison, name: str, tags: dict[str, str]) -> Run:
    """Start an empty run, with the tags that never change."""
    how = comparison.dataset.splitting
    known = {
        "data": comparison.dataset.report.fingerprint[:8],
        "split": f"{how.method} {fingerprint(comparison.dataset.split.folds)[:8]}",
        "error": comparison.failures.get(name, "")[: notes.LONGEST_TAG],
    }
    given = {key: value for key, value in (tags | known).items() if value}
    return store.client.create_run(store.experiment, tags=given, run_name=name)


def _log_values(
    store: Store, comparison: Comparison, params: Params, name: str, run_id: str
) -> None:
    """Log a run's params, scores and dataset."""
    metrics = []
    now = int(time.time() * 1000)
    if card := comparison.scores.candidates.get(name):
        points = [
            (f"{p}_{m}", v, 0) for p, values in card.published.items() for m, v in values.items()
        ]
        points += [
            (f"fold_{m}", to_publish(m, v), i)
            for m, by in card.folds.items()
            for i, v in enumerate(by, 1)
        ]
        points += [("test_coverage", whole.covered, 0) for whole in card.coverage[:1]]
        points += [(key, value, 0) for key, value in card.expense]
        metrics = [
            Metric(key, value, now, step) for key, value, step in points if value is not None
        ]
    store.client.log_batch(run_id, metrics, provenance.run_params(comparison, params, name))
    store.client.log_inputs(run_id, [provenance.dataset_input(comparison.dataset.report)])
