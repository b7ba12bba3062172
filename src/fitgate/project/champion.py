"""Finding the champion, or any other model, wherever a copy of it is."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from fitgate.config import Selection
from fitgate.evaluation.comparison import Comparison
from fitgate.model.model import Model
from fitgate.model.packing import pack
from fitgate.project import paths, records
from fitgate.project.dvc_outputs import download_shipped
from fitgate.project.history import Ledger, commits_recording
from fitgate.project.listing import resolve_pin, with_registry
from fitgate.project.records import Champion, Entry
from fitgate.promotion.champion import Lost
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.records import NewerFormatError
from fitgate.tracking import registry
from fitgate.tracking.store import Store


@dataclass(frozen=True)
class ChampionFinder:
    """Works out which model is in service, and gets a copy of it or of any other that has shipped.

    `recorded` is what git holds, and `history` is that with what the registry adds. With a
    `comparison`, a model can also be made again from its fits.
    """

    store: Store
    selection: Selection
    comparison: Comparison | None
    recorded: Ledger
    history: Ledger

    @classmethod
    def of(cls, store: Store, selection: Selection, comparison: Comparison | None = None) -> Self:
        recorded = Ledger.read()
        return cls(store, selection, comparison, recorded, with_registry(recorded, store))

    def named(self) -> Champion | None:
        """Return the champion's name and id, unless only dvc.lock tells that there is one.

        The first of these to exist says which it is: a shared registry's alias, git's record,
        reports/selection.json, models/shipped, and the local alias.
        """
        aliased = registry.aliased(self.store)
        found = (aliased if self.store.shared else None) or self.recorded.last
        if not found and (last := records.last_decision()):
            return last.champion
        named = found or (local.card if (local := shipped()) else aliased)
        return Champion(candidate=named.candidate, fingerprint=named.fingerprint) if named else None

    def champion(self) -> Model | Lost | None:
        """Return the model in service, `Lost` if no copy can be had, or None if there is none yet.

        A pin comes before all else.
        """
        if self.selection.pin:
            return self._pinned(self.selection.pin)
        if named := self.named():
            which = f"{named.candidate} ({named.fingerprint})"
            return self.find(named.fingerprint) or _lost(which, self.refit(named.fingerprint))
        outputs = [out["path"] for out in records.locked("select").get("outs", ())]
        if paths.SHIPPED.as_posix() in outputs:
            return _fetched(partial(download_shipped, "HEAD")) or _lost(f"which {paths.LOCK} names")
        return None

    def _pinned(self, pin: int | str) -> Model:
        wanted = resolve_pin(pin, self.store, self.history)
        if wanted in self.superseded():
            raise FitgateError(
                f"params.yaml, selection.pin: the server's champion is newer than this clone, "
                f"so {wanted} does not replace it. Run `git pull`. To go back all the same, "
                f"run `fitgate rollback {wanted}`."
            )
        if (model := self.find(wanted)) and model.is_intact:
            return model
        raise FitgateError(
            f"params.yaml, selection.pin: the model {wanted} is not in {paths.SHIPPED}, the "
            "registry or DVC's storage. Run `dvc push` where it shipped, or remove the pin."
        )

    def superseded(self) -> set[str]:
        """Return the ids of the models that this clone may not ship, since it is out of date.

        It is so when a shared registry has a champion that its record does not list and whose
        commit it lacks. All other known models are then earlier ones.
        """
        aliased = registry.aliased(self.store) if self.store.shared else None
        if not aliased or self.selection.champion == "ignore":
            return set()
        commit = None if aliased.is_dirty else aliased.commit
        has_commit = (
            commit and paths.git("merge-base", "--end-of-options", commit, "HEAD") == commit
        )
        if has_commit or aliased.fingerprint in self.recorded.ids:
            return set()
        return self.history.ids - {aliased.fingerprint}

    def refit(self, wanted: str) -> Model | None:
        """Return a model of the history made again from today's fits, or as `fetch` made it again.

        The result is that very model only if it has the same id. Otherwise it can stand in for it.
        """
        comparison = self.comparison
        for was in self._entries_of(wanted):
            if (
                comparison
                and was.metric
                and was.candidate in comparison.fits
                and was.data == comparison.dataset.report.fingerprint
            ):
                terms = Selection(metric=was.metric, gates=was.gates)
                model = pack(comparison, was.candidate, was.scope, terms)
                if model.card.fit == was.fit or model.learners_id == was.learners:
                    return self._as_recorded(model, wanted)
            if (local := shipped()) and (local.card.fit, local.card.scope) == (was.fit, was.scope):
                return self._as_recorded(local, wanted)
        return None

    def find(self, wanted: str) -> Model | None:
        """Return the first whole copy of the model with this id or, failing that, a damaged one."""
        damaged = None
        for copy in self._copies(wanted):
            if copy and copy.card.fingerprint == wanted:
                if copy.is_intact:
                    return self._as_recorded(copy, wanted)
                damaged = damaged or copy
        return damaged

    def _copies(self, wanted: str) -> Iterator[Model | None]:
        """Yield what may be the model with this id, from the cheapest source to the dearest."""
        yield shipped()
        for version in registry.versions(self.store):
            if version.fingerprint == wanted:
                yield _fetched(partial(registry.download, self.store, version))
        yield self.refit(wanted)
        for commit in [*commits_recording(wanted), "HEAD"]:
            yield _fetched(partial(download_shipped, commit))

    def _entries_of(self, wanted: str) -> list[Entry]:
        """Return a model's entries, the latest first."""
        return [entry for entry in self.history.entries[::-1] if entry.fingerprint == wanted]

    def _as_recorded(self, model: Model, wanted: str) -> Model:
        """Give a copy of a model the lineage with which it last shipped."""
        decisions = [entry.selected for entry in self._entries_of(wanted) if entry.selected]
        return model.with_lineage(decisions[0].lineage) if decisions else model


def shipped() -> Model | None:
    """Return the model in models/shipped, if any. It may be another branch's."""
    return _read(paths.SHIPPED)


def _lost(which: str, stand_in: Model | None = None) -> Lost:
    remedy = "`dvc pull` brings it from a remote"
    return Lost(f"the champion, {which}, is not here to compare with; {remedy}", stand_in)


def _read(folder: Path) -> Model | None:
    """Return a folder's model, or None if it is missing or unreadable. One too new is an error."""
    try:
        return Model.read(folder)
    except NewerFormatError:
        raise
    except FitgateError:
        return None


def _fetched(download: Callable[[Path], object]) -> Model | None:
    """Return the model that `download` writes to the folder that it is given."""
    with tempfile.TemporaryDirectory() as scratch:
        download(Path(scratch, "model"))
        return _read(Path(scratch, "model"))
