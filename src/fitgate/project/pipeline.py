"""Running one of the five stages, as `fitgate stage` does for DVC."""

import importlib
import json

from fitgate.files import write_text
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


def run_stage(name: str, out: Terminal) -> None:
    """Run a stage, after any earlier ones whose outputs are in an older format.

    DVC takes such outputs for up to date until the project's requirements change.
    """
    from fitgate.project.loading import checked_params  # A second's import, which --help skips.

    paths.enter()
    withdraw_pages(name)
    params = checked_params()
    if params.forecast:
        refuse_old_pipeline()
    names = list(STAGES)[: list(STAGES).index(name) + 1]
    first = next((stage for stage in names if output_format(stage) < FORMAT), name)
    if first != name:
        out.say(f"An older fitgate ran {first}, so the pipeline runs again from there.")
    for stage in names[names.index(first) :]:
        importlib.import_module(f"fitgate.project.stages.{stage}").run(params, out)


def withdraw_pages(stage: str) -> None:
    """Replace the last run's pages with a notice, which stands until select writes new ones.

    It is done before a stage's work, so that not even a kill leaves the old verdict in sight.
    """
    from fitgate.report import no_verdict

    notices = no_verdict.render(stage)
    for path in paths.PAGES:
        if path.exists():
            write_text(path, notices[path.name])


def refuse_old_pipeline(remedy: str = "Run `fitgate upgrade`.") -> None:
    """Stop at the dvc.yaml of version 0.1, with which DVC would miss an edit to `forecast`."""
    if paths.PIPELINE.exists() and b"${forecast}" not in paths.PIPELINE.read_bytes():
        raise FitgateError(
            f"{paths.PIPELINE} is from an earlier fitgate: it lacks `vars: [{{forecast: {{}}}}]` "
            f"and `cmd: fitgate stage clean -- ${{forecast}}`. {remedy}"
        )


def output_format(stage: str) -> int:
    """Return the format of a stage's outputs, or today's if they are missing or damaged.

    The stage that needs such a file says what is wrong with it.
    """
    try:
        return int(json.loads(STAGES[stage].read_bytes())["format"])
    except (OSError, ValueError, LookupError, TypeError):
        return FORMAT
