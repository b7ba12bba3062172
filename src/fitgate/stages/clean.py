"""clean: read the table, type its columns, apply the row rules, and count what changed."""

from collections import Counter

from fitgate import console, project
from fitgate.checks import checked_params
from fitgate.files import replacing, write_document
from fitgate.runtime.errors import count, quote
from fitgate.tables.cleaning import clean_table
from fitgate.watching import watch_file


def run() -> None:
    params = checked_params()
    with console.progress("Reading", None):
        cleaned = clean_table(params.data, params.clean, params.split)
    with replacing(project.ROWS) as scratch:
        cleaned.rows.to_parquet(scratch, index=True)
    write_document(cleaned.reading, project.READING)
    write_document(cleaned.report, project.DATA_REPORT)
    # dvc.yaml depends on data/raw and not on data.path, where DVC would answer a misspelling
    # before we could. A table that lives elsewhere is watched through a link.
    is_raw = params.data.path.resolve().is_relative_to(project.RAW.resolve())
    watch_file(project.TABLE_LINK, None if is_raw else ".." / params.data.path)

    report = cleaned.report
    kinds = ", ".join(f"{n} {kind}" for kind, n in Counter(report.features.values()).items())
    features = count(len(report.features), "feature")
    console.say(
        f"Kept {report.rows_kept:,} of {report.rows_read:,} rows, with {features} ({kinds})."
    )
    for rule, rows in report.rows_dropped.items():
        if rows:
            console.say(f"Dropped {count(rows, 'row')}: {rule}.")
    for name, why in report.left_out.items():
        if why not in ("in data.drop", "split.column"):
            console.warn(f"Left out {quote(name)}: it is {why}. Name it in data.types to keep it.")
    for notice in report.notices:
        console.warn(notice)
