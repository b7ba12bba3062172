"""`fitgate forecast`"""

from pathlib import Path

import click

from fitgate.cli import console, options
from fitgate.runtime.errors import count


@click.command("forecast")
@click.option("-o", "--output", type=options.PATH, help="A .csv, .tsv, .xlsx or .parquet file.")
@click.option(
    "--future", type=options.PATH, metavar="TABLE", help="The coming periods' known columns."
)
@click.option("--history", type=options.PATH, metavar="TABLE", help="Newer rows to forecast from.")
@options.model
@options.settings
def command(
    output: Path | None,
    future: Path | None,
    history: Path | None,
    reference: str | None,
    settings: tuple[str, ...],
) -> None:
    """Write the next periods of every series, with `prediction`, `lower` and `upper`."""
    from fitgate.model.model import ForecastModel
    from fitgate.project.addresses import open_model
    from fitgate.project.forecasts import write_forecasts

    model = open_model(reference).as_kind(ForecastModel)
    form = options.file_format(settings)
    with options.reading_a_file():
        tables = {"history": history, "future": future}
        rows, notices = write_forecasts(model, tables, output, form, is_own=reference is None)
    for notice in filter(None, [model.card.version_changes, *notices]):
        console.warn(notice)
    if output:
        console.say(f"Wrote {count(rows, 'forecast')} by {model.card.candidate} to {output}.")
