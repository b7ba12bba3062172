"""`fitgate predict`"""

from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fitgate.cli import console, options
from fitgate.runtime.errors import count, quote, some

if TYPE_CHECKING:
    import pandas as pd


@click.command("predict")
@click.argument("table", type=options.PATH)
@click.option("-o", "--output", type=options.PATH, help="A .csv, .tsv, .xlsx or .parquet file.")
@click.option("--explain", is_flag=True, help="Add `why_base` and each column's `why_<column>`.")
@options.quantiles
@options.model
@options.settings
def command(
    table: Path,
    output: Path | None,
    explain: bool,
    quantiles: list[float] | None,
    reference: str | None,
    settings: tuple[str, ...],
) -> None:
    """Return TABLE's rows with `prediction`, `lower`, `upper` and `outside` added.

    `outside` counts the row's values that lie outside what the model has seen: a number out of
    range, a new label or a new blank. Text output may be compressed, as in -o out.csv.gz.
    """
    from fitgate.model.model import RowModel
    from fitgate.project.addresses import open_model
    from fitgate.project.outputs import refuse_harm
    from fitgate.tables.extending import extend_table

    if output:
        refuse_harm(output, [table])
    model = open_model(reference).as_kind(RowModel)
    form = options.file_format(settings)
    profile = model.profile
    explainer = model.explainer() if explain else None
    outside = Counter[str]()

    def compute(rows: "pd.DataFrame") -> "pd.DataFrame":
        added = model.predict_rows(rows, quantiles)
        if profile.columns:
            marks = profile.outside(model.card.reading, rows)
            added["outside"] = marks.sum(axis=1)
            outside.update(marks.sum().to_dict())
        if explainer:
            with console.progress("Explaining", len(rows)) as advance:
                added = added.join(explainer.why(rows, advance))
        return added

    with (
        options.reading_a_file(),
        console.progress("Predicting", None) if output and not explain else nullcontext(),
    ):
        rows, notices = extend_table(
            table, output, form, model.card.reading, model.convert, compute
        )
    if where := [f"{quote(name)} in {count(n, 'row')}" for name, n in outside.most_common() if n]:
        notices.append(f"Outside what the model has seen: {some(where, 5)}.")
    for notice in filter(None, [model.card.version_changes, *notices]):
        console.warn(notice)
    options.say_written(count(rows, "prediction"), model.card.candidate, output)
