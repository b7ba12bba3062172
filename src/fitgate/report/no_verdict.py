"""What stands in for the report and the summary while a run has not come to a verdict.

If DVC itself refuses to start, as with invalid YAML, no stage runs and the old pages stay.
"""

from collections.abc import Iterable

from fitgate.report.templating import environment, markdown
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.privacy import without_cells

IN_SERVICE = "Any model shipped before is still in service, and `fitgate history` names it."


def render(stage: str) -> dict[str, str]:
    """Return each page by its file's name, for the time that a stage runs."""
    text = (
        f"The latest run reached the stage {stage}. It is still running, was interrupted, or was "
        "not asked to go further; `dvc repro` goes on from there."
    )
    return _pages("No verdict", text, IN_SERVICE)


def stopped(stage: str, error: Exception, names: Iterable[str]) -> dict[str, str]:
    """Return each page by its file's name, with the error that stopped a stage.

    Of what the error quotes, only `names` are shown, since the rest may be cells. A library's
    message may hold a cell in any form, so only its type is given.
    """
    why = f"{type(error).__name__}."
    if isinstance(error, FitgateError):
        why = without_cells(str(error), names)
    then = "The run's output has the error in full. Once that is put right, run `dvc repro`."
    text = f"The latest run stopped at the stage {stage}: {why}"
    return _pages("No verdict", text, f"{then} {IN_SERVICE}")


def rolled_back(model: str) -> dict[str, str]:
    """Return each page by its file's name, for the time from a rollback to the next verdict."""
    text = (
        f"fitgate rollback has put the model {model} in service, and pinned it. `fitgate "
        "history` gives its scores, and the next `dvc repro` writes a new report."
    )
    return _pages("Rolled back", text)


def _pages(title: str, *paragraphs: str) -> dict[str, str]:
    page = environment().get_template("no_verdict.html").render(title=title, paragraphs=paragraphs)
    summary = "\n\n".join([f"## fitgate: {title}", *map(markdown, paragraphs)])
    return {"report.html": page, "summary.md": f"{summary}\n"}
