"""A project's two GitHub workflows: where they go, and how the one of version 0.2 is divided.

Monitoring has a file of its own, since GitHub disables all of a file that has a schedule once a
public repository has been idle for 60 days.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path

from fitgate.project import paths

FOLDER = ".github/workflows"


def place(project: Path) -> tuple[Path, Path, dict[str, str]]:
    """Return the paths of the gate's workflow and the monitor's, and their template's values.

    The paths are from the project's folder. GitHub looks only at the top of a repository, so there
    each project has files of its own.
    """
    inside = paths.git("-C", project, "rev-parse", "--show-prefix").removesuffix("/")
    name = "-".join(["fitgate", *re.findall(r"[\w.]+", inside)])
    gate = Path(os.path.relpath(".", inside or "."), FOLDER, f"{name}.yml")
    # In a filter of paths, GitHub gives these characters a meaning.
    pattern = re.sub(r"[*?+\[\]!\\]", r"\\\g<0>", inside)
    values = {"workflow": name, "folder": inside, "pattern": pattern}
    return gate, gate.with_name(f"monitor-{gate.name}"), values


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
