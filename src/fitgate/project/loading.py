"""What the earlier stages have left on disk, as the values that the core takes."""

import pandas as pd

from fitgate.config import Forecast, Params
from fitgate.files import Folder, read_document, unpack_arrays
from fitgate.judging.comparison import Comparison, Fitted
from fitgate.judging.scores import Scores
from fitgate.project import paths
from fitgate.runtime.cells.reading import Reading
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.records import Document
from fitgate.runtime.series.panel import Layout, Panel
from fitgate.tables.cleaning import DataReport
from fitgate.training.dataset import Dataset
from fitgate.training.shelf import Shelf
from fitgate.training.splits import Split


class LaidOut(Document):
    asked: Forecast
    layout: Layout


def dataset(params: Params) -> Dataset:
    laid = laid_out(params)
    if not (paths.ROWS.exists() and (laid or paths.SPLIT.exists())):
        raise FitgateError("The cleaned table or its split is missing. Run `dvc repro`.")
    rows, reading = pd.read_parquet(paths.ROWS), read_document(Reading, paths.READING)
    report = read_document(DataReport, paths.DATA_REPORT)
    if laid:  # A forecast's rows are quicker to make again than to store and hash.
        return Dataset.of_series(rows, reading, report, Panel.of(rows, laid), params.split)
    arrays = unpack_arrays(paths.SPLIT.read_bytes())
    split = Split(arrays["units"], arrays["folds"], bool(arrays["forward"]))
    return Dataset(rows, reading, report, split, params.split)


def laid_out(params: Params) -> Layout | None:
    """How `clean` found the series, which must be by the `forecast` section as it now stands."""
    stored = read_document(LaidOut, paths.LAYOUT) if paths.LAYOUT.exists() else None
    if (stored and stored.asked) != params.forecast and paths.ROWS.exists():
        raise FitgateError(
            "params.yaml, forecast: this has changed since the table was cleaned. Run `dvc repro "
            "--force`. For DVC to notice by itself, dvc.yaml needs `vars: [{forecast: {}}]` at "
            "the top, and `cmd: fitgate stage clean -- ${forecast}`."
        )
    return stored.layout if stored else None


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
