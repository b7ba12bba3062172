"""Bringing the whole store in line with the files: runs, version, alias, tags and view."""

from fitgate.evaluation.comparison import Comparison
from fitgate.evaluation.decision import Decision
from fitgate.model.model import Model
from fitgate.tracking import leaderboard, notes, registry, runs
from fitgate.tracking.store import Store


def mirror_outputs(
    store: Store, comparison: Comparison, decision: Decision | None, champion: Model | None
) -> int | None:
    """Returns the champion's version. Writes nothing where nothing differs."""
    ids = runs.log_runs(store, comparison)
    if store.origin.is_trial:
        return None
    registry.migrate(store)
    version = None
    if champion:
        name = champion.card.candidate
        is_current = comparison.fits.get(name) == champion.card.fit
        version = registry.register(store, champion, ids[name] if is_current else None)
        registry.crown(store, version)
    if decision and decision.metric in comparison.metrics:
        _show(store, comparison, decision, ids, champion)
    return version


def _show(
    store: Store,
    comparison: Comparison,
    decision: Decision,
    ids: dict[str, str],
    champion: Model | None,
) -> None:
    live, fit = registry.aliased(store), champion and champion.card.fit
    # Of two candidates with one fit, the champion is the one whose name it has.
    twins = [name for name, own in comparison.fits.items() if own == fit]
    twin = live.candidate if live and live.candidate in twins else next(iter(twins), None)
    tags = notes.about_runs(comparison, decision, twin, live.number if live else None)
    marks = {ids[name]: found for name, found in tags.items()}
    if live and live.run and twin is None:
        marks[live.run] = marks.get(live.run, {}) | notes.about_earlier_champion(live.number)
    runs.mark(store, marks)
    metric = comparison.metrics[decision.metric]
    crowned = (live.candidate, live.number) if live else None
    leaderboard.save_view(store, metric, notes.about_experiment(decision, metric, crowned))
