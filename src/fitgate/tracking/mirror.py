"""Bringing the whole store in line with the files: runs, version, alias, tags and view."""

from fitgate.config import Params
from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.decision import Decision
from fitgate.model.model import Model
from fitgate.promotion.statuses import candidate_in_service
from fitgate.tracking import leaderboard, monitoring, notes, registry, run_status, runs
from fitgate.tracking.store import Store


def mirror_outputs(
    store: Store,
    comparison: Comparison,
    params: Params,
    decision: Decision | None,
    champion: Model | None,
    reason: str,
) -> int | None:
    """Log the runs, register the champion, and return its version. Only what differs is written.

    `params` are the settings that made the comparison, and `reason` says why the champion is in
    service. A trial, such as `dvc exp run --temp`, logs its runs and leaves the registry alone.
    """
    ids = runs.log_runs(store, comparison, params)
    if store.origin.is_trial:
        return None
    registry.migrate(store)
    version = None
    if champion:
        name = champion.card.candidate
        is_current = comparison.fits.get(name) == champion.card.fit
        version = registry.register(store, champion, ids[name] if is_current else None, reason)
        monitoring.share_findings(store, champion.card.fingerprint)
        registry.set_alias(store, version, reason)
    if decision and decision.metric in comparison.metrics:
        _label_runs(store, comparison, decision, ids, champion)
    return version


def mirror_rollback(store: Store, model: Model, reason: str) -> int:
    """Put the alias and the leaderboard's mark on a model, and return its version."""
    registry.migrate(store)
    number = registry.register(store, model, None, reason)
    store.client.set_model_version_tag(store.name, str(number), registry.ROLLBACK, "true")
    registry.set_alias(store, number, reason)
    live = registry.aliased(store)
    tags = notes.about_earlier_champion(number)
    run_status.move_champion(store, live.run if live else None, tags)
    leaderboard.describe(store, notes.about_rollback(model.card.candidate, number))
    return number


def tag_commit(store: Store, version: registry.Version, commit: str) -> None:
    """Give a commit to a version that has none, and to the runs on its table that have none."""
    for source in runs.find_by_id(store, [version.run] if version.run else []):
        for run in runs.find(store, f"tags.data = '{source.data.tags.get('data')}'"):
            runs.set_tags(store, run, {runs.COMMIT: run.data.tags.get(runs.COMMIT, commit)})
    store.client.set_model_version_tag(store.name, str(version.number), "commit", commit)


def _label_runs(
    store: Store,
    comparison: Comparison,
    decision: Decision,
    ids: dict[str, str],
    champion: Model | None,
) -> None:
    """Tag each run with its part in the decision, and save the leaderboard.

    `ids` has the id of each candidate's run.
    """
    live = registry.aliased(store)
    twin = candidate_in_service(comparison, champion.card if champion else None)
    tags = notes.about_runs(comparison, decision, twin, live.number if live else None)
    ranks = run_status.rank_tags(decision.ranking)
    tags_by_run = {ids[name]: found | ranks.get(name, {}) for name, found in tags.items()}
    if live and live.run and twin is None:
        earlier = notes.about_earlier_champion(live.number)
        tags_by_run[live.run] = tags_by_run.get(live.run, {}) | earlier
    run_status.set_statuses(store, tags_by_run)
    metric = comparison.metrics[decision.metric]
    in_service = (live.candidate, live.number) if live else None
    shown = [metric.name, *comparison.dataset.target_kind.usual_metrics]
    leaderboard.save_view(store, shown, notes.about_experiment(decision, metric, in_service))
