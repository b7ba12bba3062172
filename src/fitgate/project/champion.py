"""Finding the champion, or any other model, wherever a copy of it is."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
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
from fitgate.project.pipeline import stage_in
from fitgate.project.records import Champion, Entry
from fitgate.project.refitting import comparison_at
from fitgate.project.terminal import Terminal
from fitgate.promotion.champion import MissingChampion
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
    _packed: dict[str, Model | None] = field(default_factory=dict, init=False)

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

    def champion(self, out: Terminal | None = None) -> Model | MissingChampion | None:
        """Return the model in service, `MissingChampion` if it has no copy, or None if none exists.

        A pin comes before all else. Given a terminal to say so on, it may take the time to run the
        pipeline of the commit that shipped the champion.
        """
        if self.selection.pin:
            return self._pinned(self.selection.pin)
        if named := self.named():
            wanted = named.fingerprint
            if model := self.find(wanted):
                return model
            model = self._repacked(wanted) or self._refit_as_committed(wanted, out)
            is_same = model and model.card.fingerprint == wanted
            return model if is_same else _lost(f"{named.candidate} ({wanted})", model)
        outputs = [out["path"] for out in stage_in(paths.LOCK, "select").get("outs", ())]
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

    def refuse_undoing_rollback(self) -> None:
        """Stop if a shared registry has been rolled back, and this clone has yet to hear of it."""
        aliased = registry.aliased(self.store) if self.store.shared else None
        if not (aliased and aliased.is_rollback) or self.selection.champion == "ignore":
            return
        pinned = [entry.fingerprint for entry in self.recorded.files.values() if entry.is_pinned]
        if aliased.fingerprint not in [*pinned, self.selection.pin]:
            raise FitgateError(
                f"The server was rolled back to {aliased.candidate} ({aliased.fingerprint}), and "
                "git does not record that here, so nothing ships. Push the commit of the rollback "
                f"and pull it, or run `fitgate rollback {aliased.fingerprint}` here."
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

    def _repacked(self, wanted: str) -> Model | None:
        """Return `_refit` from this run's fits. Packing is slow, so it is done once."""
        if wanted not in self._packed:
            self._packed[wanted] = self._refit(wanted, self.comparison)
        return self._packed[wanted]

    def _refit(self, wanted: str, comparison: Comparison | None) -> Model | None:
        """Pack a model of the history again, if its fit is among those of a comparison.

        The result is that very model only if it has the same id. Otherwise it can stand in for it.
        """
        for was in self._entries_of(wanted):
            is_same_table = comparison and was.data == comparison.dataset.report.fingerprint
            if comparison and is_same_table and was.candidate in comparison.fits and was.metric:
                terms = Selection(metric=was.metric, gates=was.gates)
                model = pack(comparison, was.candidate, was.scope, terms)
                if model.card.fit == was.fit or model.learners_id == was.learners:
                    return self._as_recorded(model, wanted)
        return None

    def _refit_as_committed(self, wanted: str, out: Terminal | None) -> Model | None:
        """Fit a model again from the table and settings of the commit that first recorded it."""
        # An earlier fitgate's entries have no `learners`, and its fits cannot be repeated.
        is_repeatable = any(entry.learners for entry in self._entries_of(wanted))
        if not (out and is_repeatable and (commits := commits_recording(wanted))):
            return None
        out.say(f"No copy of the champion is kept, so it is fitted again as of {commits[0][:8]}.")
        with comparison_at(commits[0]) as comparison:
            return self._refit(wanted, comparison)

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
        yield self._repacked(wanted)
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


def _lost(which: str, stand_in: Model | None = None) -> MissingChampion:
    remedy = "`dvc pull` brings it from a remote"
    return MissingChampion(
        f"the champion, {which}, is not here to compare with; {remedy}", stand_in
    )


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
