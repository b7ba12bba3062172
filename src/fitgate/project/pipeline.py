"""Running one of the five stages, as `fitgate stage` does for DVC."""

import importlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from fitgate.config import Params, parse_yaml
from fitgate.files import is_pattern, write_text
from fitgate.project import paths
from fitgate.project.terminal import Terminal
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.records import FORMAT

# Each stage, in order, and the file that tells the format of its outputs.
STAGES = {
    "clean": paths.SCHEMA,
    "split": paths.SCHEMA,
    "train": paths.CANDIDATES / "index.json",
    "evaluate": paths.SCORES,
    "select": paths.SELECTION,
}
OLD_OUTPUT = Path("data/.table")  # The dvc.yaml of a project that is yet to be upgraded lists it.


def run_stage(name: str, out: Terminal) -> None:
    """Run a stage, after any earlier ones whose outputs are in an older format.

    DVC takes such outputs for up to date until the project's requirements change.
    """
    from fitgate.report import no_verdict  # A slow import, which --help skips.

    paths.enter()
    # Before the work, so that not even a kill leaves the old verdict in sight.
    write_pages(waiting := no_verdict.render(name))
    try:
        _run_stage(name, out)
    except Exception as error:
        with suppress(OSError):  # A refusal has a verdict of its own, which stays.
            if all(path.read_text("utf-8") == waiting[path.name] for path in paths.PAGES):
                write_pages(no_verdict.stopped(name, error, _public_words()))
        raise


def _public_words() -> list[str]:
    """Return the names that git holds already: the settings, and the last table's columns."""
    files = filter(Path.exists, (paths.PARAMS, paths.DATA_REPORT))
    text = "\n".join(path.read_text("utf-8", "replace") for path in files)
    return list(filter(None, map(str.strip, re.split(r"[\n\"':,#\[\]{}]|- ", text))))


def _run_stage(name: str, out: Terminal) -> None:
    from fitgate.project.loading import checked_params

    params = checked_params()
    names = list(STAGES)[: list(STAGES).index(name) + 1]
    first = next((stage for stage in names if output_format(stage) < FORMAT), name)
    if first != name:
        out.say(f"An older fitgate ran {first}, so the pipeline runs again from there.")
    _require_dependencies(params)
    for stage in names[names.index(first) :]:
        importlib.import_module(f"fitgate.project.stages.{stage}").run(params, out)


def write_pages(texts: Mapping[str, str]) -> None:
    """Replace those of the last run's pages that exist, each with the text under its name."""
    for path in paths.PAGES:
        if path.exists():
            write_text(path, texts[path.name])


def stage_in(file: Path, name: str) -> dict[str, Any]:
    """Return a stage's entry in dvc.yaml or dvc.lock, or an empty dict if there is none."""
    content = parse_yaml(file.read_bytes(), str(file)) if file.exists() else None
    return dict((content or {}).get("stages", {}).get(name) or {})


def has_output(stage: Mapping[str, Any], path: Path) -> bool:
    """Whether a stage of dvc.yaml lists an output: by its path, or as the key of its options."""
    return any(path.as_posix() in output for output in stage.get("outs", ()))


def _require_dependencies(params: Params) -> None:
    """Stop unless dvc.yaml tells DVC to run `clean` again when its table or its settings change."""
    clean = stage_in(paths.PIPELINE, "clean")
    if not (clean and params.data.path):
        return
    table = params.data.path.resolve()
    if not any("${" in dep or table.is_relative_to(Path(dep).resolve()) for dep in clean["deps"]):
        lacking = f'`deps` lacks "{dependency_for(params.data.path)}", the table'
    elif params.forecast and "forecast" not in f"{clean['cmd']} {clean.get('params')}":
        lacking = "`params` lacks forecast"
    else:
        if has_output(clean, OLD_OUTPUT) and not OLD_OUTPUT.exists():
            write_text(OLD_OUTPUT, "")
        return
    raise FitgateError(
        f"{paths.PIPELINE}, stage clean: {lacking}, so DVC would miss a change to it. Add it, or "
        "run `fitgate upgrade`."
    )


def dependency_for(table: Path) -> str:
    """Return the table as dvc.yaml names it: by its key or, if it is a pattern, by its folder."""
    if not is_pattern(table):
        return "${data.path}"
    return next(folder for folder in table.parents if not is_pattern(folder)).as_posix()


def output_format(stage: str) -> int:
    """Return the format of a stage's outputs, or today's if they are missing or damaged.

    The stage that needs such a file says what is wrong with it.
    """
    try:
        return int(json.loads(STAGES[stage].read_bytes())["format"])
    except (OSError, ValueError, LookupError, TypeError):
        return FORMAT
