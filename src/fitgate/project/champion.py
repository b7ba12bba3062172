"""Finding the champion, or any other model, wherever a copy of it is."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fitgate.config import Selection
from fitgate.judging.comparison import Comparison
from fitgate.project import paths, records
from fitgate.project.history import resolve_pin
from fitgate.project.records import Recorded, Shipment
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.records import NewerFormatError
from fitgate.shipping.model import Model
from fitgate.shipping.outcome import Lost
from fitgate.shipping.packing import rebuild
from fitgate.tracking import registry
from fitgate.tracking.store import Store


@dataclass(frozen=True)
class Search:
    store: Store
    comparison: Comparison
    selection: Selection
    history: list[Shipment]
    last: Recorded | None

    def champion(self) -> Model | Lost | None:
        """The pinned model; else a shared registry's champion; else the one that git records."""
        if pin := self.selection.pin:
            wanted = resolve_pin(pin, self.store, self.history, self.last)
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
            return self._find(named.fingerprint) or _lost(
                f"{named.candidate} ({named.fingerprint})"
            )
        outputs = [out["path"] for out in records.locked_select().get("outs", ())]
        if paths.SHIPPED.as_posix() in outputs:
            return _from_dvc("HEAD") or _lost(f"which {paths.LOCK} names")
        return None

    def _find(self, wanted: str) -> Model | None:
        """The first whole copy or, failing that, a damaged one."""
        damaged = None
        for copy in self._copies(wanted):
            if copy and copy.card.fingerprint == wanted:
                if copy.is_intact:
                    return copy
                damaged = damaged or copy
        return damaged

    def _copies(self, wanted: str) -> Iterator[Model | None]:
        yield shipped()
        for version in registry.versions(self.store):
            if version.fingerprint == wanted:
                yield _fetched(lambda to, v=version: registry.download(self.store, v, to))  # type: ignore[misc]
        yield rebuild(self.comparison, wanted, self.selection, exactly=bool(self.selection.pin))
        touched = paths.git("log", "--all", "--format=%H", "-S", wanted, "--", str(paths.SELECTION))
        for commit in touched.split():
            if wanted in paths.git("show", f"{commit}:./{paths.SELECTION.as_posix()}"):
                yield _from_dvc(commit)


def shipped() -> Model | None:
    """Whatever is in models/shipped, which may be another branch's."""
    return _read(paths.SHIPPED)


def _lost(which: str) -> Lost:
    return Lost(
        f"the champion, {which}, is not here to compare with; `dvc pull` brings it from a remote"
    )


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
