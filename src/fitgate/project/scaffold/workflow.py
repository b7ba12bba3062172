"""A project's GitHub workflows: where they go, and how the one of version 0.2 is divided.

Each job on a schedule has a file of its own, since GitHub disables all of such a file once a
public repository has been idle for 60 days. The retrain overwrites its branch, and GitHub starts no
workflow for its pull request.
"""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fitgate.project import paths
from fitgate.runtime.errors import FitgateError

FOLDER = ".github/workflows"


@dataclass(frozen=True)
class Workflows:
    """The paths of a project's workflows, from its folder, and the values of their templates."""

    gate: Path
    monitor: Path
    retrain: Path
    values: dict[str, str]


def place(project: Path) -> Workflows:
    """Return where a project's workflows go.

    GitHub looks only at the top of a repository, so there each project has files of its own.
    """
    inside = paths.git("-C", project, "rev-parse", "--show-prefix").removesuffix("/")
    if "${{" in inside:
        raise FitgateError(
            f"GitHub would take the ${{{{ in {inside} for an expression. Rename that folder."
        )
    name = "-".join(["fitgate", *re.findall(r"[\w.]+", inside)])
    gate = Path(os.path.relpath(".", inside or "."), FOLDER, f"{name}.yml")
    # In a filter of paths, GitHub gives these characters a meaning.
    pattern = re.sub(r"[*?+\[\]!\\]", r"\\\g<0>", inside)
    values = {"workflow": name, "folder": inside, "pattern": pattern}
    monitor, retrain = (gate.with_name(f"{job}-{gate.name}") for job in ("monitor", "retrain"))
    return Workflows(gate, monitor, retrain, values)


def is_undivided(text: str) -> bool:
    """Return whether a workflow holds both the gate and the scheduled monitor, as 0.2 wrote it."""
    return all(re.search(rf"(?m)^ +{key}:", text) for key in ("schedule", "repro", "monitor"))


def gate_part(text: str) -> str:
    """Return an undivided workflow without its schedule and the jobs that run on it."""
    text = _keep_entries(text, "on", lambda entry: not _is_scheduled(entry))
    text = _keep_entries(text, "jobs", lambda entry: not _is_scheduled(entry))
    return re.sub(r"(?m)^ +if: github\.event_name != 'schedule'\n", "", text)


def monitor_part(text: str) -> str:
    """Return an undivided workflow with only its schedule and the jobs that run on it."""
    text = _keep_entries(text, "on", _is_scheduled)
    text = _keep_entries(text, "jobs", _is_scheduled)
    text = text.replace(" # For the monitor job alone.", "")
    return text.replace("if: github.event_name == 'schedule' && vars.", "if: vars.")


def _is_scheduled(entry: str) -> bool:
    """Return whether the text of a trigger or a job is the schedule, or runs on it."""
    return bool(re.match(r" +(schedule|monitor):", entry)) or "event_name == 'schedule'" in entry


def _keep_entries(text: str, key: str, is_kept: Callable[[str], bool]) -> str:
    """Return YAML with only some entries of a top-level key. All other lines stay as they are."""
    body = re.search(rf"(?m)^{key}:.*\n((?:(?:[ #].*)?\n)* .*\n?)", text)  # Its indented lines.
    first = body and re.search(r"(?m)^( +)\w", body[1])
    if not (body and first):
        return text
    comments, *entries = re.split(rf"(?m)^(?={first[1]}\w)", body[1])
    kept = comments + "".join(filter(is_kept, entries))
    return text[: body.start(1)] + kept.rstrip("\n") + "\n" + text[body.end(1) :]
