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
@options.quantiles
@click.option(
    "--by", multiple=True, metavar="KEYS", help="Write totals by these keys, such as region,brand."
)
@click.option("--total", is_flag=True, help="Write the grand total of all series.")
@options.model
@options.settings
def command(
    output: Path | None,
    future: Path | None,
    history: Path | None,
    quantiles: list[float] | None,
    by: tuple[str, ...],
    total: bool,
    reference: str | None,
    settings: tuple[str, ...],
) -> None:
    """Write the next periods of every series, with `prediction`, `lower` and `upper`.

    If the project's table is newer than its model, as under a pin, the forecast starts from that
    table, unless the gate refuses it. --future is not needed if the table has the coming periods'
    known columns, in rows with a blank target.
    """
    from fitgate.model.model import ForecastModel
    from fitgate.project.addresses import open_model
    from fitgate.project.forecasts import write_forecasts

    if by and total:
        raise click.UsageError("Give --by for totals by some keys, or --total for the grand total.")
    model = open_model(reference).as_kind(ForecastModel)
    keys = _keys(by, model.spec.series) if by or total else None
    form = options.file_format(settings)
    with options.reading_a_file():
        tables = {"history": history, "future": future}
        rows, notices = write_forecasts(
            model, tables, output, form, is_own=reference is None, quantiles=quantiles, by=keys
        )
    for notice in filter(None, [model.card.version_changes, *notices]):
        console.warn(notice)
    options.say_written(count(rows, "forecast"), model.card.candidate, output)


def _keys(given: tuple[str, ...], known: tuple[str, ...]) -> list[str]:
    """Return the keys that --by names. A key's own name may hold a comma."""
    lists = ([text] if text in known else text.split(",") for text in given)
    return [name.strip() for names in lists for name in names]
