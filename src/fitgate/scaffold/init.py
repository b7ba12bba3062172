"""`fitgate init`: read a table, say what is in it, and write a project around it."""

import filecmp
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import jinja2

from fitgate import console, project
from fitgate.config import Clean, Data, Splitting
from fitgate.files import replacing
from fitgate.runtime.errors import FitgateError, count
from fitgate.scaffold import requirements
from fitgate.scaffold.guesses import guess_log, guess_markers, guess_split
from fitgate.tables.cleaning import Cleaned, clean_table
from fitgate.tables.leaks import refuse_leaks

WORKFLOW = ".github/workflows/fitgate.yml"
_LISTS = {".gitignore": "gitignore", ".dvcignore": "dvcignore"}


def run(data: Data, folder: Path) -> None:
    table = project.RAW / data.path.name
    for taken in (folder / name for name in ("params.yaml", "dvc.yaml")):
        if taken.exists():
            raise FitgateError(
                f"{taken} exists, and init overwrites nothing. Choose another --dir."
            )
    with console.progress("Reading", None):
        cleaned = clean_table(data, Clean(), Splitting())
        markers, about_markers = guess_markers(cleaned.rows)
        if markers:
            data = data.model_copy(update={"missing": data.missing + markers})
            cleaned = clean_table(data, Clean(), Splitting())
    if (folder / table).exists() and not filecmp.cmp(data.path, folder / table, shallow=False):
        raise FitgateError(f"{folder / table} exists and differs. Choose another --dir.")
    splitting, reason = guess_split(cleaned)
    _describe(cleaned, data, [*about_markers, reason])

    _start_git_and_dvc(folder)
    if not (folder / table).exists():
        with replacing(folder / table) as scratch:
            shutil.copyfile(data.path, scratch)
    pinned = (
        "requirements-fitgate.txt" if (folder / "requirements.txt").exists() else "requirements.txt"
    )
    context = _context(cleaned, data, splitting) | {"path": table.as_posix(), "pinned": pinned}
    context["experiment"] = re.sub(r"[^\w.-]+", "-", folder.resolve().name)[:100] or "fitgate"
    templates = {pinned: "requirements.txt", "src/estimators.py": "estimators.py.jinja"}
    templates |= {"README.md": "README.md", WORKFLOW: "workflow.yml"}
    # A template named dvc.yaml would be read by DVC as a pipeline of this repository.
    templates |= {"dvc.yaml": "pipeline.yaml", "params.yaml": "params.yaml"}
    files = {requirements.wheel_path(): requirements.build_wheel()}
    files |= {name: render(template, **context).encode() for name, template in templates.items()}
    for name, template in _LISTS.items():
        _add_lines(folder / name, render(template))
    for name, content in files.items():
        if (folder / name).exists():
            console.warn(f"Kept your own {folder / name}.")
            continue
        with replacing(folder / name) as scratch:
            scratch.write_bytes(content)

    go = "" if folder.resolve() == Path.cwd().resolve() else f"go to {folder}, "
    console.say(f"The project is ready. Next, {go}check params.yaml and run `dvc repro`.", "bold")


def render(template: str, **context: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fitgate.scaffold"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["yaml"] = _yaml
    return environment.get_template(template).render(context)


def _yaml(value: Any) -> str:
    """A value as YAML that means the same in every version: a plain word, or else JSON."""
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z_][\w./-]*", value, re.ASCII)
    if is_word and not re.fullmatch("true|false|null|yes|no|on|off", value.lower()):
        return str(value)
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)


def _context(cleaned: Cleaned, data: Data, splitting: Splitting) -> dict[str, Any]:
    report = cleaned.report
    grouped_by = splitting.column if splitting.method == "group" else None
    own = {"path", "target", "drop", "types"}
    return {
        "target": report.target,
        "settings": data.model_dump(mode="json", exclude_defaults=True, exclude=own),
        "drop": report.left_out,
        "types": {name: kind for name, kind in report.features.items() if name != grouped_by},
        "split": splitting,
        "log": guess_log(cleaned.rows[report.target]),
        "wheel": requirements.wheel_path(),
        "pins": requirements.pins(),
        "python": f"{sys.version_info.major}.{sys.version_info.minor}",
    }


def _describe(cleaned: Cleaned, data: Data, guesses: list[str]) -> None:
    report, lines = cleaned.report, []
    for name, values in cleaned.rows.items():
        kind = {"f": "number", "M": "date"}.get(values.dtype.kind, "category")
        note = count(values.nunique(), "label") if kind == "category" else ""
        if name in report.left_out:
            note = f"left out: {report.left_out[name]}"
        blanks = f"{values.isna().sum():,}" if values.hasnans else ""
        lines.append([name, kind, blanks, "the target" if name == report.target else note])
    console.say(f"{data.path}: {count(report.rows_read, 'row')}.")
    console.table(["Column", "Type", "Blanks", ""], lines, words=(0, 1, 3))
    notices = [*report.notices, *guesses]
    if lost := report.rows_read - report.rows_kept:
        notices.append(f"{count(lost, 'row')} without a target will be dropped.")
    try:
        refuse_leaks(cleaned.rows, cleaned.reading, data.allow_leaks)
    except FitgateError as leak:
        notices.append(f"`dvc repro` will stop at this. {leak}")
    for notice in filter(None, notices):
        console.warn(notice)


def _start_git_and_dvc(folder: Path) -> None:
    def call(*command: str, check: bool = True) -> str:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if check and done.returncode:
            raise FitgateError(f"`{' '.join(command)}` failed in {folder}: {done.stderr}")
        return done.stdout.strip()

    folder.mkdir(parents=True, exist_ok=True)
    in_git = call("git", "rev-parse", "--is-inside-work-tree", check=False) == "true"
    # DVC refuses a folder that the repository around it ignores.
    if not in_git or call("git", "check-ignore", "dvc.yaml", check=False):
        call("git", "init", "--quiet")
    if not (folder / ".dvc").exists():
        subdir = [] if (folder / ".git").exists() else ["--subdir"]
        call(sys.executable, "-m", "dvc", "init", "--quiet", *subdir)
        _add_lines(folder / ".dvc/config", render("dvcconfig"))


def _add_lines(path: Path, text: str) -> None:
    """Append the lines that a file lacks; what it has stays as it is."""
    present = path.read_bytes() if path.exists() else b""
    lines = [line for line in text.encode().splitlines() if line not in present.splitlines()]
    if lines:
        with path.open("ab") as stream:
            stream.write(b"\n" * (present[-1:] not in (b"", b"\n")) + b"\n".join(lines) + b"\n")
