"""One MLflow run for each monitored fit, with a point for each table, so that they chart."""

import re
import time
from datetime import UTC, datetime

from mlflow.entities import Metric, Run, RunTag

from fitgate.files import fingerprint
from fitgate.monitoring.findings import Monitored
from fitgate.tracking import notes, registry, runs
from fitgate.tracking.leaderboard import NOTE, run_link, save_monitoring_view
from fitgate.tracking.store import Store

_CHECK = "check."  # Starts a tag for each table that is logged, which ends in its fingerprint.
_UNTIL = "judged_until"  # The tag with the latest date of the rows that gave the status.
DAY = 86_400_000  # In milliseconds.


def log_check(store: Store, found: Monitored, table: str, page: str) -> tuple[str, bool]:
    """Add a table's findings and page to the model's run, unless those rows are there already.

    Returns the run's name, and whether the rows were new to it.
    """
    client = store.client
    run = _run(store, found)
    run_id, name = run.info.run_id, str(run.info.run_name)
    # Another version of the fit has other gates, and may find otherwise on the same rows.
    is_first = run.data.tags["monitored"] == found.model
    key = _CHECK + (found.data if is_first else fingerprint(found.data, found.model))
    if key in run.data.tags:
        return name, False
    number = 1 + sum(tag.startswith(_CHECK) for tag in run.data.tags)
    plain_name = re.sub(r"[^A-Za-z0-9_-]", "_", table.rpartition(".")[0] or table)
    stem = f"{number:03}-{plain_name[:60]}"
    client.log_text(run_id, page, f"{stem}.html")
    client.log_dict(run_id, found.to_dict(), f"{stem}.json")

    values: dict[str, float | None] = {"rows": found.rows, "moved": len(found.moved)}
    values |= {score: figure.value for score, figure in found.scores.items()}
    if found.judged:
        values[f"{found.metric}_promised"] = found.scores[found.metric].promised
    if found.verdict != "unknown":
        values["degraded"] = found.verdict == "degraded"
    if found.action != "wait":
        values["failed"] = found.failed
    # At the rows' own date, so that a chart is in order however late they were checked.
    until = datetime.fromisoformat(found.until).replace(tzinfo=UTC) if found.until else None
    moment = max(0, int(1000 * (until.timestamp() if until else time.time())))
    step = moment // DAY if until else number  # The UI charts by step unless it is told otherwise.
    points = [
        Metric(f"monitor_{score}", float(value), moment, step)
        for score, value in values.items()
        if value is not None
    ]
    if _replaces(found, run):
        _show_action(store, run, found, table)
    latest = f"{number}: {table}, {found.action}"
    tags = [RunTag("last_check", latest), RunTag(key, latest)]
    client.log_batch(run_id, points, tags=tags)  # Last, so that a check cut short is made again.
    client.set_terminated(run_id)
    return name, True


def _replaces(found: Monitored, run: Run) -> bool:
    """Whether findings are the model's new status.

    Rows that tell nothing clear no alarm, and rows older than those last judged change nothing.
    """
    status = run.data.tags
    if found.until and found.until < status.get(_UNTIL, ""):
        return False
    has_alarm = status.get("action") in ("retrain", "mend") or status.get("verdict") == "degraded"
    return found.action != "wait" or not has_alarm


def _show_action(store: Store, run: Run, found: Monitored, table: str) -> None:
    """Put the action on the monitoring run and on the fit's versions, which link to that run."""
    client, run_id = store.client, run.info.run_id
    tags = {
        "action": found.action,
        "why": found.summary[0][: notes.LONGEST_TAG],
        NOTE: "\n\n".join(
            map(notes.markdown, [f"{found.summary[0]} ({table})", *found.summary[1:3]])
        ),
    }
    if found.until and found.action in ("none", "retrain"):  # Broken rows may have wrong dates.
        tags[_UNTIL] = found.until
    if found.verdict != "unknown" or "verdict" not in run.data.tags:
        is_over_limit = found.action == "retrain" and found.verdict != "degraded"
        tags["verdict"] = "gate failed" if is_over_limit else found.verdict
    client.log_batch(run_id, tags=[RunTag(*tag) for tag in tags.items()])
    for version in _versions_of_fit(store, found.model):
        _show_on_version(store, version, run_id, found.action)


def share_findings(store: Store, model: str) -> None:
    """Show on a model's version what monitoring has found about its fit under other terms."""
    versions = _versions_of_fit(store, model)
    run = _find_run(store, [version.fingerprint for version in versions]) if versions[1:] else None
    for version in versions:
        if run and version.fingerprint == model and "action" in run.data.tags:
            _show_on_version(store, version, run.info.run_id, run.data.tags["action"])


def _show_on_version(store: Store, version: registry.Version, run_id: str, action: str) -> None:
    client, number = store.client, str(version.number)
    client.set_model_version_tag(store.name, number, "monitor_action", action)
    described = client.get_model_version(store.name, number).description or ""
    if run_id not in described:
        link = f"[Monitoring]({run_link(store, run_id)})"
        client.update_model_version(store.name, number, f"{described} {link}".strip())


def _versions_of_fit(store: Store, model: str) -> list[registry.Version]:
    """Return the version with this id, and the others that predict as it does; oldest first."""
    versions = registry.versions(store)
    fits = {version.learners for version in versions if version.fingerprint == model}
    return [version for version in versions if version.learners in fits]


def _find_run(store: Store, models: list[str]) -> Run | None:
    """Return the monitoring run of the first of these models that has one."""
    found = (run for model in models for run in runs.find(store, f"tags.monitored = '{model}'"))
    return next(found, None)


def _run(store: Store, found: Monitored) -> Run:
    """Return the monitoring run of the model's fit, which is created on first use."""
    versions = _versions_of_fit(store, found.model)
    if run := _find_run(store, [version.fingerprint for version in versions] or [found.model]):
        return run
    save_monitoring_view(store)
    tags = {"monitored": found.model, "mlflow.source.name": "fitgate monitor"}
    version = next((v for v in versions if v.fingerprint == found.model), None)
    if version:
        tags |= {"model_version": str(version.number)}
        tags |= {"model_uri": f"models:/{store.name}/{version.number}"}
    name = f"monitor {f'v{version.number}' if version else found.model}"
    return store.client.create_run(store.experiment, tags=tags, run_name=name)
