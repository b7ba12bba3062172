"""Running a stage, after any earlier ones whose outputs are in an older format."""

import importlib
from contextlib import suppress

from fitgate.files import read_document
from fitgate.project import paths
from fitgate.project.terminal import Terminal
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.records import FORMAT, Document

# Each stage, and the file that tells the format of its outputs.
STAGES = {
    "clean": paths.SCHEMA,
    "split": paths.SCHEMA,
    "train": paths.CANDIDATES / "index.json",
    "evaluate": paths.SCORES,
    "select": paths.SELECTION,
}


def run_stage(name: str, out: Terminal) -> None:
    """DVC knows of an upgrade only once the project's requirements say so."""
    paths.enter()
    names = list(STAGES)[: list(STAGES).index(name) + 1]
    first = next((at for at, stage in enumerate(names) if _is_older(stage)), -1)
    if len(names[first:]) > 1:
        out.say(f"An older fitgate ran {names[first]}, so the pipeline runs again from there.")
    for stage in names[first:]:
        importlib.import_module(f"fitgate.project.stages.{stage}").run(out)


def _is_older(stage: str) -> bool:
    with suppress(FitgateError):  # The stage that needs the file will say what is wrong with it.
        return read_document(Document, STAGES[stage]).format < FORMAT
    return False
