"""split: assign each row to test, or to train and its folds."""

import pandas as pd

from fitgate.files import pack_arrays, read_document, replacing
from fitgate.project import paths
from fitgate.project.checks import checked_params
from fitgate.project.terminal import Terminal
from fitgate.runtime.cells.reading import Reading
from fitgate.training.splits import make_split


def run(out: Terminal) -> None:
    how, reading = checked_params().split, read_document(Reading, paths.READING)
    split, notices = make_split(pd.read_parquet(paths.ROWS), reading, how)
    with replacing(paths.SPLIT) as scratch:
        scratch.write_bytes(pack_arrays(**vars(split)))
    out.say(
        f"{len(split.train):,} training rows in {len(split)} folds, and {len(split.test):,} test "
        f"rows ({how.method}{f' by {how.key}' if how.key else ''})."
    )
    for notice in notices:
        out.say(notice)
