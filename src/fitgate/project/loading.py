"""What the earlier stages have left on disk, as the values that the core takes."""

import pandas as pd

from fitgate.config import Forecast, Params
from fitgate.evaluation.comparison import Comparison, Fitted
from fitgate.evaluation.scores import Scores
from fitgate.files import Folder, read_document, unpack_arrays
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.project import paths
from fitgate.runtime.cells.schema import Schema
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.records import Document
from fitgate.runtime.series.panel import ForecastSpec, Panel
from fitgate.tables.cleaning import Cleaned, DataReport
from fitgate.training.dataset import Dataset
from fitgate.training.fit_cache import FitCache
from fitgate.training.splits import Split


class StoredSpec(Document):
    asked: Forecast
    spec: ForecastSpec


def dataset(params: Params) -> Dataset:
    spec = forecast_spec(params)
    if not (paths.ROWS.exists() and (spec or paths.SPLIT.exists())):
        raise FitgateError("The cleaned table or its split is missing. Run `dvc repro`.")
    rows, schema = pd.read_parquet(paths.ROWS), read_document(Schema, paths.SCHEMA)
    report = read_document(DataReport, paths.DATA_REPORT)
    if spec:  # A forecast's rows are quicker to make again than to store and hash.
        return SeriesDataset.of(Cleaned(rows, schema, report), Panel.of(rows, spec), params.split)
    arrays = unpack_arrays(paths.SPLIT.read_bytes())
    split = Split(arrays["groups"], arrays["folds"], bool(arrays["forward"]))
    return Dataset(rows, schema, report, split, params.split)


def forecast_spec(params: Params) -> ForecastSpec | None:
    """How `clean` found the series, which must be by the `forecast` section as it now stands."""
    stored = (
        read_document(StoredSpec, paths.FORECAST_SPEC) if paths.FORECAST_SPEC.exists() else None
    )
    if (stored and stored.asked) != params.forecast and paths.ROWS.exists():
        raise FitgateError(
            "params.yaml, forecast: this has changed since the table was cleaned. Run `dvc repro "
            "--force`. For DVC to notice by itself, dvc.yaml needs `vars: [{forecast: {}}]` at "
            "the top, and `cmd: fitgate stage clean -- ${forecast}`."
        )
    return stored.spec if stored else None


def fit_cache() -> FitCache:
    return FitCache(Folder(paths.CANDIDATES))


def fitted(params: Params) -> Fitted:
    found = Fitted(dataset(params), fit_cache(), fit_cache().index(), params.evaluate)
    if not all(map(found.fit_cache.is_whole, found.fits.values())):
        raise FitgateError(f"{paths.CANDIDATES} is incomplete. Run `dvc repro`.")
    return found


def comparison(params: Params) -> Comparison:
    found, scores = fitted(params), read_document(Scores, paths.SCORES)
    if scores.of != found.fingerprint:
        raise FitgateError(f"{paths.SCORES} is from an earlier run. Run `dvc repro`.")
    return Comparison(found.dataset, found.fit_cache, found.index, found.evaluate, scores)
