"""Finding the champion, or any other model, wherever a copy of it is."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fitgate.config import Selection
from fitgate.evaluation.comparison import Comparison
from fitgate.model.model import Model
from fitgate.model.packing import pack
from fitgate.project import paths, records
from fitgate.project.history import resolve_pin
from fitgate.project.records import Champion, Recorded, Shipment
from fitgate.promotion.champion import Lost
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.records import NewerFormatError
from fitgate.tracking import registry
from fitgate.tracking.store import Store


@dataclass(frozen=True)
class ChampionFinder:
    """Works out which model is in service, and gets a copy of it.

    `history` and `last` are what git records: every shipment, and the previous decision. With a
    `comparison`, a model can also be made again from its fits.
    """

    store: Store
    comparison: Comparison | None
    selection: Selection
    history: list[Shipment]
    last: Recorded | None

    def champion(self) -> Model | Lost | None:
        """Return the model in service, `Lost` if no copy can be had, or None if there is none yet.

        The first of these to exist says which it is: a pin, a shared registry's alias,
        reports/selection.json, models/shipped, the local alias, and dvc.lock.
        """
        if self.selection.pin:
            return self._pinned(self.selection.pin)
        aliased = registry.aliased(self.store)
        named: registry.Version | Champion | None
        if aliased and self.store.shared:
            named = aliased
        elif self.last:
            named = self.last.champion
        elif local := shipped():
            return self._find(local.card.fingerprint)
        else:
            named = aliased
        if named:
            which = f"{named.candidate} ({named.fingerprint})"
            return self._find(named.fingerprint) or _lost(which, self._refit(named.fingerprint))
        outputs = [out["path"] for out in records.locked("select").get("outs", ())]
        if paths.SHIPPED.as_posix() in outputs:
            return _from_dvc("HEAD") or _lost(f"which {paths.LOCK} names")
        return None

    def _pinned(self, pin: int | str) -> Model:
        wanted = resolve_pin(pin, self.store, self.history, self.last)
        if wanted in self.superseded():
            raise FitgateError(
                f"params.yaml, selection.pin: the server's champion is newer than this clone, "
                f"so {wanted} does not replace it. Run `git pull`. To go back all the same, "
                "set selection.champion to ignore for one run."
            )
        if (model := self._find(wanted)) and model.is_intact:
            return model
        raise FitgateError(
            f"params.yaml, selection.pin: the model {wanted} is not in {paths.SHIPPED}, the "
            "registry or DVC's storage. Run `dvc push` where it shipped, or remove the pin."
        )

    def superseded(self) -> set[str]:
        """Return the ids of the models that this clone may not ship, since it is out of date.

        It is so when a shared registry has a champion that its records do not list and whose commit
        it lacks. All other known models are then earlier ones.
        """
        aliased = registry.aliased(self.store) if self.store.shared else None
        if not aliased or self.selection.champion == "ignore":
            return set()
        listed = {s.fingerprint for s in self.history} if self.last else set()
        commit = None if aliased.is_dirty else aliased.commit
        has_commit = (
            commit and paths.git("merge-base", "--end-of-options", commit, "HEAD") == commit
        )
        if has_commit or aliased.fingerprint in listed:
            return set()
        registered = {version.fingerprint for version in registry.versions(self.store)}
        return (listed | registered) - {aliased.fingerprint}

    def _refit(self, wanted: str) -> Model | None:
        """Pack a model of the history again, if its fit is among today's.

        The result is that very model only if it has the same id.
        """
        if self.comparison is None:
            return None
        fits = self.comparison.fits
        for was in self.history:
            is_fitted = was.candidate in fits and fits[was.candidate] == was.fit
            if was.fingerprint == wanted and is_fitted and was.metric:
                terms = Selection(metric=was.metric, gates=was.gates)
                model = pack(self.comparison, was.candidate, was.scope, terms)
                return self._as_recorded(model, wanted)
        return None

    def _as_recorded(self, model: Model, wanted: str) -> Model:
        """Give a copy of the recorded champion the lineage that git holds for it."""
        if self.last and self.last.champion and self.last.champion.fingerprint == wanted:
            return model.with_lineage(self.last.lineage)
        return model

    def _find(self, wanted: str) -> Model | None:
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
        yield self._refit(wanted)
        touched = paths.git("log", "--all", "--format=%H", "-S", wanted, "--", paths.SELECTION)
        for commit in touched.split():
            if wanted in paths.git("show", f"{commit}:./{paths.SELECTION.as_posix()}"):
                yield _from_dvc(commit)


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


def _from_dvc(commit: str) -> Model | None:
    """Return models/shipped as of a commit, from DVC's cache or its remote."""
    os.environ.setdefault("DVC_NO_ANALYTICS", "1")
    from dvc.repo import Repo

    def download(to: Path) -> None:
        # No commit, no remote, no credentials or no such files: each storage has its own errors.
        with suppress(Exception), Repo() as repository:
            inside = paths.SHIPPED.resolve().relative_to(Path(repository.root_dir).resolve())
            today = repository.config
            with repository.switch(commit):
                repository.config = today  # The remote may have been added or moved since.
                repository.dvcfs.get(f"/{inside.as_posix()}", str(to))

    return _fetched(download)
