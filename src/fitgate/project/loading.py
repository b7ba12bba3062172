"""What the earlier stages have left on disk, as the values that the core takes."""

import pandas as pd
import pyarrow as pa

from fitgate.config import Forecast, Params, load_params
from fitgate.evaluation.comparison import Comparison, Fitted
from fitgate.evaluation.project_metrics import check_selection, project_metrics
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
    """data/clean/forecast.json: the `forecast` section, and the spec that `clean` made from it."""

    asked: Forecast
    spec: ForecastSpec


def checked_params() -> Params:
    """Return params.yaml, checked so that a misspelt metric is found before a fit and not after."""
    params = load_params(paths.PARAMS)
    check_selection(params.selection, project_metrics(params.evaluate))
    return params


def dataset(params: Params) -> Dataset:
    """Return the outputs of `clean` and `split`."""
    spec = forecast_spec()
    if not (paths.ROWS.exists() and (spec or paths.SPLIT.exists())):
        raise FitgateError("The cleaned table or its split is missing. Run `dvc repro`.")
    rows, schema = cleaned_rows(), read_document(Schema, paths.SCHEMA)
    report = read_document(DataReport, paths.DATA_REPORT)
    if spec:  # A forecast's rows are quicker to make again than to store and hash.
        return SeriesDataset.of(Cleaned(rows, schema, report), Panel.of(rows, spec), params.split)
    arrays = unpack_arrays(paths.SPLIT.read_bytes())
    forward, most = bool(arrays["forward"]), int(arrays.get("max_rows", 0)) or None
    split = Split(arrays["groups"], arrays["folds"], forward, max_rows=most)
    return Dataset(rows, schema, report, split, params.split)


def cleaned_rows() -> pd.DataFrame:
    rows = pd.read_parquet(paths.ROWS)
    pa.default_memory_pool().release_unused()  # Or Arrow holds on to the table's size again.
    return rows


def forecast_spec() -> ForecastSpec | None:
    """Return the spec that `clean` stored, or None if the project does not forecast."""
    if not paths.FORECAST_SPEC.exists():
        return None
    return read_document(StoredSpec, paths.FORECAST_SPEC).spec


def fit_cache() -> FitCache:
    return FitCache(Folder(paths.CANDIDATES))


def fitted(params: Params) -> Fitted:
    """Return the outputs of `train` and the stages before it."""
    found = Fitted(dataset(params), fit_cache(), fit_cache().index(), params.evaluate)
    if not all(map(found.fit_cache.is_whole, found.fits.values())):
        raise FitgateError(f"{paths.CANDIDATES} is incomplete. Run `dvc repro`.")
    return found


def comparison(params: Params) -> Comparison:
    """Return the outputs of `evaluate` and the stages before it, which must be from one run."""
    found, scores = fitted(params), read_document(Scores, paths.SCORES)
    if scores.of != found.fingerprint:
        raise FitgateError(f"{paths.SCORES} is from an earlier run. Run `dvc repro`.")
    return Comparison(found.dataset, found.fit_cache, found.index, found.evaluate, scores)
