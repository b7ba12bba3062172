"""`fitgate monitor`"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fitgate.cli import console, options
from fitgate.runtime.errors import FitgateError

if TYPE_CHECKING:
    from fitgate.monitoring.findings import Monitored

PAGES = Path("reports/monitor")
FAILED = 3  # The exit status. 1 and 2 mean that no action was reached.
STYLES = {"none": "green", "wait": "blue", "retrain": "yellow", "mend": "red"}


@click.command("monitor")
@click.argument("table", type=options.PATH)
@click.option("-o", "--output", type=options.PATH, help=f"The page. By default, in {PAGES}/.")
@click.option("--time", metavar="COLUMN", help="The column that says when each row came.")
@click.option("--json", "as_json", is_flag=True, help="Print all findings as JSON.")
@options.model
@options.settings
def command(table: Path, output: Path | None, as_json: bool, **given: Any) -> None:
    """Say what to do about the model, given TABLE's new rows: none, wait, retrain or mend.

    Exits with 3 for retrain and mend. Without true values, only the inputs are checked.

    TABLE needs the model's features or, for a forecast, the keys, the time, the target and any
    known columns. With the target and the `prediction` that was served, the features may be left
    out. data.weight and split.column are used if they are there. clean.ranges drops nothing, since
    every row that was served counts. Outside a project, nothing is logged to MLflow.
    """
    from fitgate.files import is_stream, saving, write_text
    from fitgate.project import paths
    from fitgate.project.addresses import open_model
    from fitgate.project.outputs import refuse_harm
    from fitgate.report.monitoring import render

    if output and output.suffix.lower() not in (".html", ".htm") and not is_stream(output):
        raise FitgateError(f"-o names the page, so {output} must end in .html.")
    if output:
        refuse_harm(output, [table])
    paths.find_own_code()
    root = paths.find_root()
    model = open_model(given["reference"])
    form = options.file_format(given["settings"])
    with options.reading_a_file(), console.progress("Monitoring", None):
        found = model.monitor(table, time=given["time"], form=form)
    page = render(found, table.name)
    if output is None:
        output = (root or Path.cwd()) / PAGES / f"{table.stem}.html"
        write_text(output.with_name(".gitignore"), "*\n")
    with saving(output) as stream:
        stream.write(page.encode())

    console.say(found.summary[0], f"bold {STYLES[found.action]}", stderr=as_json)
    for sentence in found.summary[1:]:
        console.say(sentence, stderr=as_json)
    if as_json:
        print(json.dumps(found.to_dict(), indent=2))
    elif found.scores:
        lines = [[figure.label, *figure.shown] for figure in found.scores.values()]
        console.say()
        console.table(["", *found.table.columns], lines, words=[0])
        console.say()
    for notice in filter(None, [model.card.version_changes, *found.notices]):
        console.warn(notice)
    shown = output.relative_to(Path.cwd()) if output.is_relative_to(Path.cwd()) else output
    logged = _log(root / paths.PARAMS, found, table.name, page) if root else ""
    console.say(f"The page is {shown}.{logged}", stderr=as_json)
    if found.failed:
        sys.exit(FAILED)


def _log(params: Path, found: "Monitored", name: str, page: str) -> str:
    """Log the findings to MLflow, and return a sentence on where they are.

    A failure only warns: a store that is down must not pass for a bad model, nor hide one.
    """
    from fitgate.config import load_params
    from fitgate.project import paths
    from fitgate.tracking.monitoring import log_check
    from fitgate.tracking.store import open_store

    try:
        with open_store(load_params(params).tracking, paths.origin()) as store:
            run, is_new = log_check(store, found, name, page)
    except FitgateError as error:
        console.warn(f"Not logged to MLflow; run this again to log it. {error}")
        return ""
    return f' {"Logged" if is_new else "These rows were already logged"} in MLflow as "{run}".'
