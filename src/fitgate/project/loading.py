"""What the earlier stages have left on disk, as the values that the core takes."""

import pandas as pd

from fitgate.config import Params
from fitgate.files import Folder, read_document, unpack_arrays
from fitgate.judging.comparison import Comparison, Fitted
from fitgate.judging.scores import Scores
from fitgate.project import paths
from fitgate.runtime.cells.reading import Reading
from fitgate.runtime.errors import FitgateError
from fitgate.tables.cleaning import DataReport
from fitgate.training.dataset import Dataset
from fitgate.training.shelf import Shelf
from fitgate.training.splits import Split


def dataset(params: Params) -> Dataset:
    if not (paths.ROWS.exists() and paths.SPLIT.exists()):
        raise FitgateError("The cleaned table or its split is missing. Run `dvc repro`.")
    arrays = unpack_arrays(paths.SPLIT.read_bytes())
    return Dataset(
        pd.read_parquet(paths.ROWS),
        read_document(Reading, paths.READING),
        read_document(DataReport, paths.DATA_REPORT),
        Split(arrays["units"], arrays["folds"], bool(arrays["forward"])),
        params.split,
    )


def shelf() -> Shelf:
    return Shelf(Folder(paths.CANDIDATES))


def fitted(params: Params) -> Fitted:
    found = Fitted(dataset(params), shelf(), shelf().index(), params.evaluate)
    if not all(map(found.shelf.is_whole, found.fits.values())):
        raise FitgateError(f"{paths.CANDIDATES} is incomplete. Run `dvc repro`.")
    return found


def comparison(params: Params) -> Comparison:
    found, scores = fitted(params), read_document(Scores, paths.SCORES)
    if scores.of != found.fingerprint:
        raise FitgateError(f"{paths.SCORES} is from an earlier run. Run `dvc repro`.")
    return Comparison(found.dataset, found.shelf, found.index, found.evaluate, scores)
