"""What the earlier stages have left on disk, as the values that the core takes."""

from contextlib import suppress
from functools import cached_property
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import pyarrow as pa

from fitgate.config import Forecast, Params, load_params, plain
from fitgate.evaluation.comparison import Comparison, Fitted
from fitgate.evaluation.project_metrics import check_selection, project_metrics
from fitgate.evaluation.scores import Scores
from fitgate.files import Folder, fingerprint, read_document, unpack_arrays
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.forecasting.origins import Backtest
from fitgate.forecasting.splits import RollingSplit
from fitgate.project import paths
from fitgate.runtime.cells.schema import Schema
from fitgate.runtime.cells.text import match_column
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.records import Document
from fitgate.runtime.series.panel import ForecastSpec, Panel
from fitgate.tables.arrow import unpack_rows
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


class _UnreadDataset(Dataset):
    """A dataset that reads its rows when they are first asked for."""

    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)

    @cached_property
    def rows(self) -> pd.DataFrame:
        return cleaned_rows()


def dataset(params: Params, *, to_fit: bool = True) -> Dataset:
    """Return the outputs of `clean` and `split`.

    Unless it is `to_fit`, a forecast's rows may lack the features that are made from the past.
    """
    spec = forecast_spec()
    if not (paths.ROWS.exists() and ((spec and to_fit) or paths.SPLIT.exists())):
        raise FitgateError("The cleaned table or its split is missing. Run `dvc repro`.")
    schema, report = (
        read_document(Schema, paths.SCHEMA),
        read_document(DataReport, paths.DATA_REPORT),
    )
    if spec:
        cleaned = Cleaned(cleaned_rows(), schema, report)
        panel = Panel.of(cleaned.rows, spec)
        stored = None if to_fit else _stored_backtest(params)
        return SeriesDataset.of(cleaned, panel, params.split, stored)
    arrays = _split_arrays()
    forward, most = bool(arrays["forward"]), int(arrays.get("max_rows", 0)) or None
    split = Split(arrays["groups"], arrays["folds"], forward, max_rows=most)
    return _UnreadDataset(schema=schema, report=report, split=split, splitting=params.split)


def _split_arrays() -> dict[str, Any]:
    with np.load(paths.SPLIT) as stored:
        return dict(stored)


def _stored_backtest(params: Params) -> Backtest | None:
    """Return what `split` stored of a forecast's rows, if that has every segment's column."""
    arrays = _split_arrays()
    if "rows" not in arrays:
        return None
    rows = unpack_rows(arrays["rows"])
    if not all(match_column(name, rows.columns) for name in params.evaluate.segments):
        return None
    split = RollingSplit(arrays["groups"], arrays["folds"], True, arrays["first_fit"])
    return Backtest(rows, split, arrays["scales"])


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


def fitted(params: Params, unchecked: tuple[str, ...] = ()) -> Fitted:
    """Return the outputs of `train` and the stages before it.

    Each file is held to its checksum, unless its name ends in one of `unchecked`.
    """
    cache = fit_cache()
    found = Fitted(dataset(params, to_fit=False), cache, cache.index(), params.evaluate)
    if not all(cache.is_whole(fit, unchecked) for fit in found.fits.values()):
        raise FitgateError(f"{paths.CANDIDATES} is incomplete. Run `dvc repro`.")
    return found


def comparison(params: Params) -> Comparison:
    """Return the outputs of `evaluate` and the stages before it, which must be from one run."""
    memo = stored_memo(params)
    found = fitted(params, ("/predictions.npz", "/spreads.npz") if memo else ())
    scores = read_document(Scores, paths.SCORES)
    if scores.of != found.fingerprint:
        raise FitgateError(f"{paths.SCORES} is from an earlier run. Run `dvc repro`.")
    made = Comparison(found.dataset, found.fit_cache, found.index, found.evaluate, scores)
    made.memo.update(memo)
    return made


def stored_memo(params: Params) -> dict[str, bytes]:
    """Return the memo that `evaluate` stored, unless it is missing, damaged or another run's."""
    with suppress(OSError, ValueError, EOFError, KeyError, BadZipFile):
        arrays = unpack_arrays(paths.SUMMARIES.read_bytes())
        if arrays.pop("of") == memo_fingerprint(params):
            return {key: content.tobytes() for key, content in arrays.items()}
    return {}


def memo_fingerprint(params: Params) -> str:
    """Return a fingerprint of all that a comparison's memo is made from."""
    reports = (path.read_bytes() for path in (paths.SCORES, paths.DATA_REPORT))
    return fingerprint(*reports, plain(params, include={"evaluate", "split"}))
