from contextlib import nullcontext
from pathlib import Path

import click

from fitgate.cli import console, options
from fitgate.runtime.errors import count


@click.command("predict")
@click.argument("table", type=options.PATH)
@click.option("-o", "--output", type=options.PATH, help="A .csv, .tsv, .xlsx or .parquet file.")
@options.model
@options.settings
def command(
    table: Path, output: Path | None, reference: str | None, settings: tuple[str, ...]
) -> None:
    """Return TABLE's rows with `prediction`, `lower` and `upper` added."""
    from fitgate.project.addresses import open_model
    from fitgate.tables.extending import extend_table

    model, form = open_model(reference), options.file_format(settings)
    _ = model.core  # So that a model that cannot run is not blamed on the file.
    with (
        options.reading_a_file(),
        console.progress("Predicting", None) if output else nullcontext(),
    ):
        rows, notices = extend_table(
            table, output, form, model.card.reading, model.convert, model.predict_rows
        )
    for notice in filter(None, [model.card.version_changes, *notices]):
        console.warn(notice)
    if output:
        console.say(f"Wrote {count(rows, 'prediction')} by {model.card.candidate} to {output}.")
