"""Stage outputs that let DVC notice what it cannot take as a dependency.

Both are links. Windows lets few users make one, so there they are plain files that watch nothing.
"""

import os
import shutil
from pathlib import Path

from fitgate.files import replacing, write_text


def watch_file(link: Path, target: Path | None) -> None:
    """Write an output that changes with `target`, which need not exist before the stage runs."""
    with replacing(link) as scratch:
        if target is None or os.name == "nt":
            scratch.write_bytes(b"Nothing to watch.\n")
        else:
            scratch.symlink_to(target)


def watch_place(mark: Path) -> None:
    """Write an output that goes missing when the project moves.

    Its folder is a link to an absolute path. Were the file the link, DVC would crash on it.
    """
    link = mark.parent
    if link.is_symlink():
        link.unlink()
    shutil.rmtree(link, ignore_errors=True)  # What some tools make of a link when they copy it.
    if os.name != "nt":
        folder = link.with_suffix(".here").absolute()
        folder.mkdir(parents=True, exist_ok=True)
        link.symlink_to(folder)
    write_text(mark, "The project was here when select last ran.\n")
