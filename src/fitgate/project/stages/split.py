"""split: assign each row to test, or to train and its folds."""

from dataclasses import fields
from typing import Any

from fitgate.config import Params
from fitgate.files import pack_arrays, read_document, write_bytes
from fitgate.project import loading, paths
from fitgate.project.terminal import Terminal
from fitgate.runtime.cells.schema import Schema
from fitgate.runtime.errors import count
from fitgate.runtime.series.features import ORIGIN, SERIES, STEP
from fitgate.tables.arrow import pack_rows
from fitgate.training.splits import make_split


def run(params: Params, out: Terminal) -> None:
    notices: list[str] = []
    arrays: dict[str, Any] = {}
    if spec := loading.forecast_spec():
        dataset = loading.dataset(params)
        split, columns = dataset.split, (*dataset.table.columns, SERIES, ORIGIN, STEP)
        # Only `train` needs the other columns, which are quicker to make again than to store.
        arrays = {"rows": pack_rows(dataset.rows.filter(columns)), "scales": dataset.scales}
        summary = (
            f"{len(split.scored()[0]):,} forecasts in {len(split)} folds of rolling origins, and "
            f"{len(split.test):,} of the last {count(spec.horizon, 'period')} as the test."
        )
    else:
        how = params.split
        schema = read_document(Schema, paths.SCHEMA)
        split, notices = make_split(loading.cleaned_rows(), schema, how)
        summary = (
            f"{len(split.train):,} training rows in {len(split)} folds, and {len(split.test):,} "
            f"test rows ({how.method}{f' by {how.key}' if how.key else ''})."
        )
    arrays |= {field.name: getattr(split, field.name) for field in fields(split)}
    write_bytes(paths.SPLIT, pack_arrays(**arrays))
    for notice in [summary, *notices]:
        out.say(notice)
