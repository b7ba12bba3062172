"""Stage outputs that let DVC notice what it cannot take as a dependency.

Both are links. Windows lets few users make one, so there they are plain files that watch nothing.
"""

import os
import shutil
from pathlib import Path

from fitgate.files import replacing, write_text
from fitgate.project import paths
from fitgate.runtime.errors import FitgateError


def watch_table(table: Path) -> None:
    """Write an output that changes with a table outside data/raw.

    dvc.yaml depends on data/raw and not on data.path, where DVC would answer a misspelling before
    fitgate could.
    """
    # For a pattern such as sales/*.csv, this is its folder.
    watched = next(place for place in (table, *table.parents) if place.exists())
    is_raw = watched.resolve().is_relative_to(paths.RAW.resolve())
    if not is_raw and paths.TABLE_LINK.parent.resolve().is_relative_to(watched.resolve()):
        raise FitgateError(
            f"params.yaml, data.path: DVC cannot watch {table} for changes, since that folder "
            f"holds the project's outputs too. Move the files into {paths.RAW}."
        )
    with replacing(paths.TABLE_LINK) as scratch:
        if is_raw or os.name == "nt":
            scratch.write_bytes(b"Nothing to watch.\n")
        else:
            scratch.symlink_to(".." / watched)


def watch_store(decision: str) -> None:
    """Write an output that makes DVC run `select` again when the local MLflow store falls behind.

    It holds a fingerprint of the decision that the store last got. Git ignores it, so after a
    change of branch it differs from dvc.lock. Its folder is a link to an absolute path, so it goes
    missing when the project moves. Were the file itself the link, DVC would crash on it.
    """
    link = paths.HOME_MARK.parent
    if link.is_symlink():
        link.unlink()
    shutil.rmtree(link, ignore_errors=True)  # What some tools make of a link when they copy it.
    if os.name != "nt":
        folder = link.with_suffix(".here").absolute()
        folder.mkdir(parents=True, exist_ok=True)
        link.symlink_to(folder)
    write_text(paths.HOME_MARK, f"{decision}\n")
