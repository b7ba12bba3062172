"""Finding the champion, or any other model, wherever a copy of it is."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fitgate.config import Selection
from fitgate.evaluation.comparison import Comparison
from fitgate.model.model import Model
from fitgate.model.packing import pack
from fitgate.project import paths, records
from fitgate.project.history import resolve_pin
from fitgate.project.records import Recorded, Shipment
from fitgate.promotion.champion import Lost
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.records import NewerFormatError
from fitgate.tracking import registry
from fitgate.tracking.store import Store


@dataclass(frozen=True)
class ChampionFinder:
    store: Store
    comparison: Comparison
    selection: Selection
    history: list[Shipment]
    last: Recorded | None

    def champion(self) -> Model | Lost | None:
        """The pinned model; else a shared registry's champion; else the one that git records."""
        if pin := self.selection.pin:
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
        aliased, recorded = registry.aliased(self.store), self.last and self.last.champion
        if self.last is None and not (aliased and self.store.shared) and (local := shipped()):
            return self._find(local.card.fingerprint)
        named = aliased if aliased and (self.store.shared or self.last is None) else recorded
        if named:
            which = f"{named.candidate} ({named.fingerprint})"
            return self._find(named.fingerprint) or _lost(which, self._refit(named.fingerprint))
        outputs = [out["path"] for out in records.locked_select().get("outs", ())]
        if paths.SHIPPED.as_posix() in outputs:
            return _from_dvc("HEAD") or _lost(f"which {paths.LOCK} names")
        return None

    def superseded(self) -> set[str]:
        """Return the ids of earlier models, if a shared champion is news to this clone.

        A clone knows of a champion that its records list, or whose commit it has.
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
        return (listed | {v.fingerprint for v in registry.versions(self.store)}) - {
            aliased.fingerprint
        }

    def _refit(self, wanted: str) -> Model | None:
        """Pack today's fit of a listed model's recipe and rows, under the terms that it had.

        That is the model itself only if it has the same id.
        """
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
        """The first whole copy or, failing that, a damaged one."""
        damaged = None
        for copy in self._copies(wanted):
            if copy and copy.card.fingerprint == wanted:
                if copy.is_intact:
                    return self._as_recorded(copy, wanted)
                damaged = damaged or copy
        return damaged

    def _copies(self, wanted: str) -> Iterator[Model | None]:
        yield shipped()
        for version in registry.versions(self.store):
            if version.fingerprint == wanted:
                yield _fetched(lambda to, v=version: registry.download(self.store, v, to))  # type: ignore[misc]
        yield self._refit(wanted)
        touched = paths.git("log", "--all", "--format=%H", "-S", wanted, "--", str(paths.SELECTION))
        for commit in touched.split():
            if wanted in paths.git("show", f"{commit}:./{paths.SELECTION.as_posix()}"):
                yield _from_dvc(commit)


def shipped() -> Model | None:
    """Whatever is in models/shipped, which may be another branch's."""
    return _read(paths.SHIPPED)


def _lost(which: str, stand_in: Model | None = None) -> Lost:
    reason = (
        f"the champion, {which}, is not here to compare with; `dvc pull` brings it from a remote"
    )
    return Lost(reason, stand_in)


def _read(folder: Path) -> Model | None:
    try:
        return Model.read(folder)
    except NewerFormatError:
        raise
    except FitgateError:
        return None


def _fetched(download: Callable[[Path], object]) -> Model | None:
    with tempfile.TemporaryDirectory() as scratch:
        download(Path(scratch, "model"))
        return _read(Path(scratch, "model"))


def _from_dvc(commit: str) -> Model | None:
    """models/shipped as of a commit, from DVC's cache or its remote."""
    os.environ.setdefault("DVC_NO_ANALYTICS", "1")
    from dvc.repo import Repo

    def download(to: Path) -> None:
        # No commit, no remote, no credentials or no such files: each storage has its own errors.
        with suppress(Exception), Repo() as repository:
            inside = paths.SHIPPED.resolve().relative_to(repository.root_dir)
            today = repository.config
            with repository.switch(commit):
                repository.config = today  # The remote may have been added or moved since.
                repository.dvcfs.get(f"/{inside.as_posix()}", str(to))

    return _fetched(download)
