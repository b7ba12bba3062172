"""What DVC needs in order to keep `select`'s outputs, and the calls that go to DVC's own API."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fitgate.files import Folder, write_text
from fitgate.model.mlmodel import MLMODEL
from fitgate.model.model import Model
from fitgate.project import paths

_UNLINKED = paths.SHIPPED.with_name(".dvcignore")
_SPARE = f"{MLMODEL}.copy"


def write_shipped(model: Model) -> None:
    """Make models/shipped hold this model.

    With `cache.type symlink`, DVC turns each file that it keeps into a link, and MLflow refuses an
    MLmodel that is one. There, DVC is told to keep a copy of that file in its place.
    """
    if paths.SCORES.is_symlink() and not _UNLINKED.exists():
        write_text(_UNLINKED, f"/{paths.SHIPPED.name}/{MLMODEL}\n")
    files = {name: content for name, content in model.files.items() if name != _SPARE}
    spare = {_SPARE: files[MLMODEL]} if _UNLINKED.exists() else {}
    Folder(paths.SHIPPED).become(files | spare, last=MLMODEL)


def download_shipped(commit: str, to: Path) -> None:
    """Copy models/shipped as of a commit from DVC's cache or its remote, if either has it."""
    # No commit, no remote, no credentials or no such files: each storage has its own errors.
    with suppress(Exception), _repository() as repository:
        inside = paths.SHIPPED.resolve().relative_to(Path(repository.root_dir).resolve())
        today = repository.config
        with repository.switch(commit):
            repository.config = today  # The remote may have been added or moved since.
            repository.dvcfs.get(f"/{inside.as_posix()}", str(to))
    if (to / _SPARE).exists():
        (to / _SPARE).replace(to / MLMODEL)


def lock_outputs() -> None:
    """Record `select`'s outputs as they are in dvc.lock and DVC's cache, for `dvc pull` to bring.

    `dvc commit` would record its dependencies too, and so pass a stage that has not run.
    """
    with _repository() as repository, repository.lock, repository.scm_context(quiet=True):
        stage = repository.stage.get_target("select")
        for output in stage.outs:
            if output.exists:
                output.save()
                output.commit()
        stage.dump(update_pipeline=False)


def mark_store(decision: str) -> None:
    """Write an output that makes DVC run `select` again when the local MLflow store falls behind.

    It holds a fingerprint of the decision that the store last got. Git ignores it, so after a
    change of branch it differs from dvc.lock. Where links can be made, its folder is one to an
    absolute path, so it also goes missing when the project moves. Were the file itself the link,
    DVC would crash on it.
    """
    link = paths.HOME_MARK.parent
    if link.is_symlink():
        link.unlink()
    shutil.rmtree(link, ignore_errors=True)  # What some tools make of a link when they copy it.
    folder = link.with_suffix(".here").absolute()
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):
        link.symlink_to(folder, target_is_directory=True)
    write_text(paths.HOME_MARK, f"{decision}\n")


@contextmanager
def _repository() -> Iterator[Any]:
    os.environ.setdefault("DVC_NO_ANALYTICS", "1")
    from dvc.repo import Repo

    with Repo() as repository:
        yield repository
