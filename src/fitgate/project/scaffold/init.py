"""`fitgate init`: read a table, say what is in it, and write a project around it."""

import filecmp
import re
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from typing import Any

from fitgate.config import plain
from fitgate.files import replacing, write_bytes
from fitgate.forecasting.cleaning import known_in_advance
from fitgate.project import paths
from fitgate.project.pipeline import dependency_for
from fitgate.project.scaffold import requirements, workflow
from fitgate.project.scaffold.rendering import DOT_FILES, add_lines, render
from fitgate.project.terminal import Terminal
from fitgate.proposal import Proposal
from fitgate.runtime.errors import FitgateError, LeakError, count
from fitgate.tables.leaks import refuse_leaks
from fitgate.tables.sources import files_of


def refuse_overwriting(folder: Path) -> None:
    """Stop if the folder holds a project. Called before the table is read, which may take long."""
    for taken in (folder / name for name in ("params.yaml", "dvc.yaml")):
        if taken.exists():
            raise FitgateError(
                f"{taken} exists, and init overwrites nothing. Choose another --dir."
            )


def run(proposal: Proposal, folder: Path, out: Terminal) -> None:
    """Describe the table, and write the project. A file that exists is never replaced."""
    assert proposal.params.data.path
    table, copies = _places(proposal.params.data.path, folder)
    for source, copy in copies.items():
        if copy.exists() and not filecmp.cmp(source, copy, shallow=False):
            raise FitgateError(f"{copy} exists and differs. Choose another --dir.")
    _describe(proposal, out)

    _start_git_and_dvc(folder)
    workflows = workflow.place(folder)
    for source, copy in copies.items():
        if not copy.exists():
            with replacing(copy) as scratch:
                shutil.copyfile(source, scratch)
    pinned = requirements.USUAL
    if (folder / pinned).exists():
        pinned = requirements.BESIDE_OWN
    context = _context(proposal) | {"path": table.as_posix(), "pinned": pinned}
    context["experiment"] = re.sub(r"[^\w.-]+", "-", folder.resolve().name)[:100] or "fitgate"
    with chdir(folder):
        context |= workflows.values | {"is_vendored": True, "table": dependency_for(table)}
    templates = {pinned: "requirements.txt", "src/estimators.py": "estimators.py.jinja"}
    templates |= {"README.md": "README.md", str(workflows.gate): "workflow.yml"}
    templates |= {str(workflows.monitor): "monitor.yml", str(workflows.retrain): "retrain.yml"}
    # A template named dvc.yaml would be read by DVC as a pipeline of this repository.
    templates |= {"dvc.yaml": "pipeline.yaml", "params.yaml": "params.yaml"}
    files = {requirements.wheel_path(): requirements.build_wheel()}
    files |= {name: render(template, **context).encode() for name, template in templates.items()}
    for name, template in DOT_FILES.items():
        add_lines(folder / name, template)
    for name, content in files.items():
        if (folder / name).exists():
            out.warn(f"Kept your own {folder / name}.")
        else:
            write_bytes(folder / name, content)

    go = "" if folder.resolve() == Path.cwd().resolve() else f"go to {folder}, "
    out.say(f"The project is ready. Next, {go}check params.yaml and run `dvc repro`.", "bold")


def _places(path: Path, folder: Path) -> tuple[Path, dict[Path, Path]]:
    """Return the project's `data.path`, and the place there of each of the table's files."""
    if path.is_file():
        return paths.RAW / path.name, {path: folder / paths.RAW / path.name}
    base = next(place for place in (path, *path.parents) if place.is_dir())
    is_in_place = base.resolve() == (folder / paths.RAW).resolve()
    inside = paths.RAW if is_in_place else paths.RAW / base.resolve().name
    copies = {file: folder / inside / file.relative_to(base) for file in files_of(path)}
    return inside / path.relative_to(base), copies


def _context(proposal: Proposal) -> dict[str, Any]:
    """Return the values that the templates need."""
    params = proposal.params
    report = proposal.cleaned.report
    used = {params.split.key, params.data.weight}  # No features, but not to be dropped.
    own = {"path", "target", "drop", "types"}  # Keys that have lines of their own in the template.
    return {
        "target": report.target,
        "settings": plain(params.data, exclude_defaults=True, exclude=own),
        "drop": {name: why for name, why in report.left_out.items() if name not in used},
        "types": report.features,
        "split": params.split,
        "forecast": params.forecast and plain(params.forecast),
        "candidates": {n: plain(c, exclude_unset=True) for n, c in params.candidates.items()},
        "metric": params.selection.metric,
        "wheel": requirements.wheel_path(),
        "pins": requirements.pins() + requirements.of_candidates(params.candidates.values()),
        "python": requirements.PYTHON,
    }


def _describe(proposal: Proposal, out: Terminal) -> None:
    """Print each column's type, the guesses made, and anything that would stop the first run."""
    cleaned = proposal.cleaned
    data = proposal.params.data
    report = cleaned.report
    lines = []
    for name, values in cleaned.rows.items():
        otherwise = report.features.get(name, "category")
        kind = {"f": "number", "M": "date"}.get(values.dtype.kind, otherwise)
        if name == report.target:
            kind = cleaned.schema.target.target_kind.name
        note = count(values.nunique(), "label") if kind == "category" else ""
        if name in report.left_out:
            note = f"left out: {report.left_out[name]}"
        blanks = f"{values.isna().sum():,}" if values.hasnans else ""
        lines.append([name, kind, blanks, "the target" if name == report.target else note])
    out.say(f"{data.path}: {count(report.rows_read, 'row')}.")
    out.table(["Column", "Type", "Blanks", ""], lines, words=(0, 1, 3))
    notices = [*report.notices, *proposal.guesses]
    notices += [
        f"{count(n, 'row')} will be dropped: {why}." for why, n in report.rows_dropped.items() if n
    ]
    try:
        suspects = (
            known_in_advance(cleaned.schema, proposal.panel.spec)
            if proposal.panel
            else cleaned.schema
        )
        refuse_leaks(cleaned.rows.dropna(subset=report.target), suspects, data.allow_leaks)
    except LeakError as leak:
        notices.append(f"`dvc repro` will stop at this. {leak}")
    for notice in filter(None, notices):
        out.warn(notice)


def _start_git_and_dvc(folder: Path) -> None:
    """Run `git init` and `dvc init`, each unless a repository around the folder serves."""

    def call(*command: str, check: bool = True) -> str:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace"
        )
        if check and done.returncode:
            raise FitgateError(f"`{' '.join(command)}` failed in {folder}: {done.stderr}")
        return done.stdout.strip()

    folder.mkdir(parents=True, exist_ok=True)
    in_git = call("git", "rev-parse", "--is-inside-work-tree", check=False) == "true"
    # DVC refuses a folder that the repository around it ignores.
    if not in_git or call("git", "check-ignore", "dvc.yaml", check=False):
        call("git", "init", "--quiet")
    # In a subfolder of a DVC repository, the project shares that one's cache and remote.
    top = (folder / call("git", "rev-parse", "--show-cdup")).resolve()
    here = folder.resolve()
    if not any((f / ".dvc").is_dir() for f in (here, *here.parents) if f.is_relative_to(top)):
        subdir = [] if (folder / ".git").exists() else ["--subdir"]
        call(sys.executable, "-m", "dvc", "init", "--quiet", *subdir)
        add_lines(folder / ".dvc/config", "dvcconfig")
