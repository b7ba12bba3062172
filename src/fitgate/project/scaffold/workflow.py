"""Where a project's GitHub workflow goes, and what it must know of the project's place."""

import os
import re
from pathlib import Path

from fitgate.project import paths

FOLDER = ".github/workflows"


def place(project: Path) -> tuple[str, dict[str, str]]:
    """Return the workflow's path from the project's folder, and the values for its template.

    GitHub looks only at the top of a repository, so there each project has a file of its own.
    """
    inside = paths.git("-C", project, "rev-parse", "--show-prefix").removesuffix("/")
    name = "-".join(["fitgate", *re.findall(r"[\w.]+", inside)])
    path = Path(os.path.relpath(".", inside or "."), FOLDER, f"{name}.yml")
    # In a filter of paths, GitHub gives these characters a meaning.
    pattern = re.sub(r"[*?+\[\]!\\]", r"\\\g<0>", inside)
    return path.as_posix(), {"workflow": name, "folder": inside, "pattern": pattern}
