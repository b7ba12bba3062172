"""What stands in for the report and the summary while a run has not come to a verdict."""

from fitgate.report.templating import environment

TITLE = "No verdict"


def render(stage: str) -> dict[str, str]:
    """Return each page by its file's name. It gives no error, which could quote a cell."""
    text = (
        f"The latest run reached the stage {stage}, and has not come to a verdict. If it stopped, "
        "its output says why; `dvc repro` goes on from there. Any model shipped before is still "
        "in service, and `fitgate history` names it."
    )
    page = environment().get_template("no_verdict.html").render(title=TITLE, text=text)
    return {"report.html": page, "summary.md": f"## fitgate: {TITLE}\n\n{text}\n"}
