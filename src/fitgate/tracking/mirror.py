"""Bringing the whole store in line with the files: runs, version, alias, winner and view."""

from fitgate import project
from fitgate.judging.metrics import Metric
from fitgate.results import Results
from fitgate.tracking import leaderboard, registry, runs
from fitgate.tracking.store import Store
from fitgate.training.shipped import Package


def mirror_outputs(
    store: Store, results: Results, metric: Metric, winner: str | None, champion: Package | None
) -> str | None:
    """Returns the champion's version. Writes nothing where nothing differs."""
    ids = runs.log_runs(store, results)
    if project.is_trial():
        return None
    runs.mark_winner(store, ids.get(winner) if winner else None)
    leaderboard.save_view(store, metric, runs.pipeline_id(results))
    if champion is None:
        return None
    name = champion.card.candidate
    is_current = results.fits.get(name) == champion.card.fit
    version = registry.register(store, champion, ids[name] if is_current else None)
    registry.crown(store, version)
    return version
