"""The tags that give each run's part in the latest decision, or in the last one that it was in."""

from mlflow.entities import Run

from fitgate.report import pages
from fitgate.tracking import registry, runs
from fitgate.tracking.store import Store

CURRENT = "current"
RANK = "rank"
ON_TOP = "0"  # The rank of a champion that is not first anyway, so that its row is in sight.
# The tags that hold only for the latest decision. The last finds a run again, so it goes last.
_PRESENT = (RANK, "champion", "winner", CURRENT)


def has_current(store: Store) -> bool:
    """Return whether the store holds any run of the latest decision."""
    return bool(runs.find(store, f"tags.{CURRENT} = 'true'"))


def rank_tags(ranking: list[str]) -> dict[str, dict[str, str]]:
    """Return each candidate's place, padded with zeros since MLflow sorts tags as text.

    A metric would sort as a number, but could not be taken from a run that is no longer current.
    """
    digits = len(str(len(ranking)))
    return {name: {RANK: str(place).zfill(digits)} for place, name in enumerate(ranking, 1)}


def set_statuses(store: Store, wanted: dict[str, dict[str, str]]) -> None:
    """Give these runs, by id, their tags for the latest decision, and word others' as past."""
    tagged = {
        run.info.run_id: run
        for key in (CURRENT, "winner")  # Format 1 had only the second.
        for run in runs.find(store, f"tags.{key} = 'true'")
    }
    shipped = {version.run: version for version in registry.versions(store) if version.run}
    for run_id in tagged | wanted:
        run = tagged.get(run_id) or store.client.get_run(run_id)
        if run.info.lifecycle_stage == "deleted":
            continue
        tags = wanted[run_id] | {CURRENT: "true"} if run_id in wanted else _as_past(run)
        if "champion" in tags and int(tags.get(RANK, 0)) != 1:
            tags[RANK] = ON_TOP
        runs.set_tags(store, run, tags)
        for key in _PRESENT:
            if key in run.data.tags and key not in tags:
                store.client.delete_tag(run_id, key)
    # Formats 1 and 2 left an earlier run no status, but the registry shows which ones shipped.
    for run in runs.find_by_id(store, shipped.keys() - wanted.keys()):
        if "status" not in run.data.tags:
            why = f"it shipped as version {shipped[run.info.run_id].number}"
            runs.set_tags(store, run, {"status": "was champion", "why": why})


def move_champion(store: Store, run_id: str | None, tags: dict[str, str]) -> None:
    """Give a run the champion's tags, outside any decision, and word the last one's as past."""
    for run in runs.find(store, "tags.champion = 'true'"):
        runs.set_tags(store, run, _as_past(run))
        store.client.delete_tag(run.info.run_id, "champion")
        if run.data.tags.get(RANK) == ON_TOP:
            store.client.delete_tag(run.info.run_id, RANK)
    for run in runs.find_by_id(store, [run_id] if run_id else []):
        runs.set_tags(store, run, tags | {CURRENT: "true", RANK: ON_TOP})


def _as_past(run: Run) -> dict[str, str]:
    """Return the `status` and `why` of a run that has left the leaderboard, unless it has them."""
    status, why = run.data.tags.get("status", "winner"), run.data.tags.get("why")
    if status.startswith("was ") or status == "failed":
        return {}
    until = f"until {pages.now()}"
    return {"status": f"was {status}", "why": f"{until}: {why}" if why else until}
