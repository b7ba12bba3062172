"""The fitted object inside a model: typed rows in, numbers out.

Later versions of fitgate call `_load_pyfunc`, `card.reading.convert`, `predict_rows` and `predict`
on the copy that a model carries, so those only ever gain optional arguments.
"""

import importlib
import logging
import os
import pickle
import pkgutil
import re
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from . import storage
from .arrays import Arrays
from .card import Card
from .environment import explaining_openmp, require_python
from .errors import FitgateError
from .features import derive
from .intervals import ends_of, quantile_columns
from .isolation import Carried
from .learners.chronos import Chronos
from .learners.exposure import error_scales
from .learners.learner import blocks
from .outside import PROFILE, Ranges, mark_outside
from .row_spread import Spread
from .series.forecaster import HISTORY, Forecaster
from .series.spread import SeriesSpread
from .series.totals import TOTALS, Totals

CARD, FUNCTION, OWN_CODE = "card.json", "features.pickle", "src"
CHUNK_CELLS = 250_000  # Bounds the memory, and gives each thread a share of a large batch.
FEW_ROWS = 100  # Up to here, limiting BLAS's threads would take longer than it saves.


class Predictor:
    """A weighted mean of learners with its interval, made from a model's files by name."""

    @explaining_openmp()
    def __init__(self, files: Mapping[str, bytes], own_code: Carried | None = None) -> None:
        self.card = card = Card.decode(files[CARD], CARD)
        require_python(card.python, pickles(card, files))
        self._own_code, self._profile = own_code, files.get(PROFILE, b"{}")
        with self._isolated():
            self._function = pickle.loads(files[FUNCTION]) if FUNCTION in files else None
            self._members = [
                (storage.loads(files[name], pickles=card.pickled), weight)
                for name, weight in card.members.items()
            ]
        for weights in {m.weights for m, _ in self._members if isinstance(m, Chronos)}:
            weights.locate()  # So that a machine which lacks them says so before any forecast.
        self._spread: Spread | SeriesSpread | None = None
        self.forecaster = None
        if card.forecast and card.spread:
            self._spread = spread = SeriesSpread.decode(files[card.spread], card.spread)
            totals = Totals(files[TOTALS], spread, card.floor)
            self.forecaster = Forecaster(
                card.forecast, card.reading, files[HISTORY], self._outputs, totals
            )
        elif card.spread:
            self._spread = Spread.decode(files[card.spread])

    def predict(self, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """Predictions and their interval for a frame of any dtypes.

        `params` may hold `quantiles`, and `outside` or, for a forecast, `by`.
        """
        asked = params or {}
        if self.forecaster:
            return self.forecaster.answer(model_input, **asked)
        quantiles = quantile_columns(asked.get("quantiles"))
        if not len(model_input):
            names = self._names(quantiles) + ["outside"] * bool(asked.get("outside"))
            return pd.DataFrame(index=model_input.index, columns=names, dtype=float)
        rows, notices = self.card.reading.read_arrays(model_input)
        for notice in notices:
            logging.getLogger("fitgate").warning(notice)
        outputs = self._outputs(rows, quantiles)
        if asked.get("outside"):
            outputs["outside"] = self.count_outside(rows)
        return outputs

    def predict_rows(self, rows: pd.DataFrame, quantiles: Any = None) -> pd.DataFrame:
        """Return predictions, their interval and any quantiles for rows that are already typed."""
        features = rows[[column.name for column in self.card.reading.features]]
        return self._outputs(features, quantile_columns(quantiles))

    def count_outside(self, rows: Arrays) -> np.ndarray:
        """Return how many of each row's values are unlike any in training."""
        marks = mark_outside(self.card.reading, self._ranges.columns, rows)
        return np.asarray(np.sum(list(marks.values()), axis=0))

    @cached_property
    def _ranges(self) -> Ranges:
        return Ranges.decode(self._profile, PROFILE)

    @cached_property
    def _blas(self) -> Any:
        """The control of the libraries' own threads, or None without threadpoolctl."""
        try:
            from threadpoolctl import ThreadpoolController
        except ImportError:
            return None
        return ThreadpoolController()

    def _names(self, quantiles: Mapping[str, float]) -> list[str]:
        """Return the names of the columns to return, or refuse quantiles that it cannot give."""
        if quantiles and not self.card.target_kind.has_intervals:
            raise FitgateError(
                "This model predicts the probability of a yes/no target, which has no quantiles. "
                "Ask without them."
            )
        return [*self.card.outputs, *quantiles]

    def _outputs(self, rows: pd.DataFrame | Arrays, quantiles: Mapping[str, float]) -> pd.DataFrame:
        """Predict from columns of features in chunks, refusing a result that is not finite."""
        rows, names = Arrays.of(rows), self._names(quantiles)
        predict = partial(self._predict, [*ends_of(self.card.band.level), *quantiles.values()])
        step = max(500, CHUNK_CELLS // rows.width)
        chunks = [rows.part(block) for block in blocks(len(rows), step)]
        # On a busy machine BLAS's own threads slow it down. Where they cannot be stopped, they
        # alone share the work.
        blas = self._blas if len(rows) > FEW_ROWS else None
        with self._isolated(), blas.limit(limits=1) if blas else nullcontext():
            # A user's code, or a forecast's, may not bear threads.
            if len(chunks) < 2 or self.card.pickled or self.forecaster or not blas:
                parts = list(map(predict, chunks))
            else:
                with ThreadPoolExecutor(threads()) as pool:
                    parts = list(pool.map(predict, chunks))
        values = np.concatenate([np.empty((0, len(names))), *parts])
        if (lost := ~np.isfinite(values).all(axis=1)).any():
            raise FitgateError(
                f"The model has no finite prediction for row {rows.index[lost][0]}, which lies "
                "far outside what it has seen. Check that row's values."
            )
        return pd.DataFrame(to_stable_digits(values), rows.index, _index(*names).view())

    def _predict(self, levels: list[float], rows: Arrays) -> np.ndarray:
        x: Any = rows.frame if self.forecaster else rows  # A forecast's learners take a frame.
        if self._function:
            x = derive(self._function, rows.frame)
        floor = self.card.floor
        predicted = np.zeros(len(x))
        for learner, weight in self._members:
            predicted += weight * floored(learner.predict(x), floor)
        predicted = floored(predicted, floor)
        if not self.card.target_kind.has_intervals:
            return predicted[:, None]
        scales = error_scales(rows, self.card.reading.exposure)
        spread = scales * self._spread.predict(x, predicted) if self._spread else scales
        quantiles = self.card.band.quantiles(predicted, spread, levels)
        if band := self.card.new_subject_band:
            is_new = self.card.reading.are_new_subjects(rows)
            quantiles[is_new] = band.quantiles(predicted[is_new], scales[is_new], levels)
        return np.column_stack([predicted, floored(quantiles, floor)])

    def _isolated(self) -> AbstractContextManager[None]:
        return self._own_code.active() if self._own_code else nullcontext()


def to_stable_digits(values: np.ndarray) -> np.ndarray:
    """Round to twelve digits. Beyond them, the size of a batch shows in BLAS's rounding."""
    scale = 10.0 ** (11 - np.floor(np.log10(np.maximum(np.abs(values), 1e-100))))
    return np.asarray(np.round(values * scale) / scale)


@lru_cache
def _index(*names: str) -> pd.Index:
    return pd.Index(names)


def pickles(card: Card, files: Mapping[str, bytes]) -> Iterator[bytes]:
    """Yield the content of each of a model's files that may hold a pickle."""
    if FUNCTION in files:
        yield files[FUNCTION]
    if card.pickled:
        yield from (storage.unpacked(files[name]) for name in card.members)


def floored(values: np.ndarray, floor: float | None) -> np.ndarray:
    """Raise any value below the floor to it."""
    return values if floor is None else np.maximum(values, floor)


def threads() -> int:
    """Return how many threads may share work whose result does not depend on their number."""
    jobs = os.environ.get("FITGATE_JOBS", "")
    return max(1, int(jobs)) if jobs.isdecimal() else min(8, os.cpu_count() or 1)


def load(folder: str | os.PathLike[str]) -> Predictor:
    """Load the model that carries this code from its folder, with neither fitgate nor MLflow."""
    described = Path(folder, "MLmodel").read_text(encoding="utf-8")
    (data,) = re.findall(r"(?m)^    data: (data/\w+)$", described)
    return _load_pyfunc(str(Path(folder, data)))


def _load_pyfunc(path: str) -> Predictor:
    """Load a model's data folder."""
    # Other models may share this copy of the package after its folder is gone.
    for module in pkgutil.walk_packages(sys.modules[__package__].__path__, f"{__package__}."):
        importlib.import_module(module.name)
    data = Path(path)
    files = {p.relative_to(data).as_posix(): p.read_bytes() for p in data.rglob("*") if p.is_file()}
    return Predictor(files, Carried(data / OWN_CODE) if (data / OWN_CODE).is_dir() else None)
