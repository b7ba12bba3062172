"""split: assign each row to test, or to train and its folds."""

import pandas as pd

from fitgate import console, project
from fitgate.checks import checked_params
from fitgate.files import read_document
from fitgate.runtime.cells.reading import Reading
from fitgate.training.splits import make_split


def run() -> None:
    how = checked_params().split
    split, notices = make_split(
        pd.read_parquet(project.ROWS), read_document(Reading, project.READING), how
    )
    split.write(project.SPLIT)
    console.say(
        f"{len(split.train):,} training rows in {len(split)} folds, and {len(split.test):,} test "
        f"rows ({how.method}{f' by {how.key}' if how.key else ''})."
    )
    for notice in notices:
        console.say(notice)
