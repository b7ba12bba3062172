"""clean: read the table, type its columns, apply the row rules, and count what changed."""

from collections import Counter

from fitgate.config import Params
from fitgate.files import replacing, write_document
from fitgate.forecasting.cleaning import clean_series, describe
from fitgate.project import paths
from fitgate.project.loading import StoredSpec
from fitgate.project.terminal import Terminal
from fitgate.report.reading import about_reading
from fitgate.runtime.errors import count
from fitgate.tables.cleaning import clean_table


def run(params: Params, out: Terminal) -> None:
    with out.progress("Reading", None):
        if params.forecast:
            cleaned, panel = clean_series(params)
            write_document(StoredSpec(asked=params.forecast, spec=panel.spec), paths.FORECAST_SPEC)
        else:
            cleaned = clean_table(params.data, params.clean, params.split)
            paths.FORECAST_SPEC.unlink(missing_ok=True)
    with replacing(paths.ROWS) as scratch:
        cleaned.rows.to_parquet(scratch, index=True)
    write_document(cleaned.schema, paths.SCHEMA)
    write_document(cleaned.report.to_publish(cleaned.schema), paths.DATA_REPORT)

    report = cleaned.report
    kinds = ", ".join(f"{n} {kind}" for kind, n in Counter(report.features.values()).items())
    features = count(len(report.features), "feature")
    out.say(f"Kept {report.rows_kept:,} of {report.rows_read:,} rows, with {features} ({kinds}).")
    for sentence in describe(panel) if params.forecast else ():
        out.say(sentence)
    for notice in about_reading(report, params):
        out.warn(notice)
