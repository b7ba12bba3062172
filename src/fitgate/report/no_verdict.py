"""What stands in for the report and the summary while a run has not come to a verdict."""

from fitgate.report.templating import environment


def render(stage: str) -> dict[str, str]:
    """Return each page by its file's name. It gives no error, which could quote a cell."""
    text = (
        f"The latest run reached the stage {stage}, and has not come to a verdict. If it stopped, "
        "its output says why; `dvc repro` goes on from there. Any model shipped before is still "
        "in service, and `fitgate history` names it."
    )
    return _pages("No verdict", text)


def rolled_back(model: str) -> dict[str, str]:
    """Return each page by its file's name, for the time from a rollback to the next verdict."""
    text = (
        f"fitgate rollback has put the model {model} in service, and pinned it. `fitgate "
        "history` gives its scores, and the next `dvc repro` writes a new report."
    )
    return _pages("Rolled back", text)


def _pages(title: str, text: str) -> dict[str, str]:
    page = environment().get_template("no_verdict.html").render(title=title, text=text)
    return {"report.html": page, "summary.md": f"## fitgate: {title}\n\n{text}\n"}
