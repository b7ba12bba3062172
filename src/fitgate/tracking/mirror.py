"""Bringing the whole store in line with the files: runs, version, alias, winner and view."""

from fitgate.judging.comparison import Comparison
from fitgate.judging.decision import Decision
from fitgate.shipping.model import Model
from fitgate.tracking import leaderboard, registry, runs
from fitgate.tracking.store import Store


def mirror_outputs(
    store: Store, comparison: Comparison, decision: Decision | None, champion: Model | None
) -> int | None:
    """Returns the champion's version. Writes nothing where nothing differs."""
    ids = runs.log_runs(store, comparison)
    if store.origin.is_trial:
        return None
    registry.migrate(store)
    if decision and decision.metric in comparison.metrics:
        runs.mark_winner(store, ids.get(decision.winner or ""))
        leaderboard.save_view(
            store, comparison.metrics[decision.metric], runs.pipeline_id(comparison)
        )
    if champion is None:
        return None
    name = champion.card.candidate
    is_current = comparison.fits.get(name) == champion.card.fit
    version = registry.register(store, champion, ids[name] if is_current else None)
    registry.crown(store, version)
    return version
