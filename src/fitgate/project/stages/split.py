"""split: assign each row to test, or to train and its folds."""

import pandas as pd

from fitgate.files import pack_arrays, read_document, replacing
from fitgate.project import loading, paths
from fitgate.project.checks import checked_params
from fitgate.project.terminal import Terminal
from fitgate.runtime.cells.schema import Schema
from fitgate.runtime.errors import count
from fitgate.training.splits import make_split


def run(out: Terminal) -> None:
    params = checked_params()
    how, schema = params.split, read_document(Schema, paths.SCHEMA)
    if spec := loading.forecast_spec(params):
        split, notices = loading.dataset(params).split, list[str]()
        summary = (
            f"{len(split.scored()[0]):,} forecasts in {len(split)} folds of rolling origins, and "
            f"{len(split.test):,} of the last {count(spec.horizon, 'period')} as the test."
        )
    else:
        split, notices = make_split(pd.read_parquet(paths.ROWS), schema, how)
        summary = (
            f"{len(split.train):,} training rows in {len(split)} folds, and {len(split.test):,} "
            f"test rows ({how.method}{f' by {how.key}' if how.key else ''})."
        )
    with replacing(paths.SPLIT) as scratch:
        scratch.write_bytes(pack_arrays(**vars(split)))
    for notice in [summary, *notices]:
        out.say(notice)
