"""Reading the models of earlier formats as today's gate and monitoring need them.

Format 2 kept each row's target and held-out prediction, from which today's summaries follow.
Format 1 kept only hashes of its training rows.
"""

import importlib.util
import io
import json
from base64 import b64decode
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fitgate.config import Evaluate
from fitgate.evaluation.metric import Actuals
from fitgate.evaluation.metrics import metric_table
from fitgate.files import unpack_arrays
from fitgate.model.track_record import TRACK_RECORD, TrackRecord
from fitgate.monitoring.profile import PROFILE, Profile
from fitgate.monitoring.reference import Reference
from fitgate.monitoring.summaries import ColumnSummary, as_numbers
from fitgate.runtime import storage
from fitgate.runtime.card import Card
from fitgate.runtime.environment import CannotRunError, require_lightgbm, require_python
from fitgate.runtime.predictor import pickles
from fitgate.runtime.series.forecaster import HISTORY
from fitgate.tables.digests import Digest


def summaries_of_format_2(card: Card, data: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the files of summaries that this model would have been given today."""
    assert card.terms
    stored = unpack_arrays(data["backtest.npz" if card.forecast else "memory.npz"])
    actual = Actuals(stored["actual"], stored.get("weights"), stored.get("scales"))
    metrics = list(
        metric_table(Evaluate(**card.terms.evaluate).cost, kind=actual.target_kind).values()
    )
    predicted, time, rows = stored["predicted"], None, len(actual)
    if spec := card.forecast:
        history = pd.read_parquet(io.BytesIO(data[HISTORY])).dropna(subset=spec.target)
        periods = stored["origins"] + stored["steps"]
        periods = periods - periods.max() + spec.frequency.periods(history[spec.time]).max()
        time, rows = spec.time, card.rows or rows
        positions = as_numbers(pd.Series(spec.frequency.times(periods)))
        keys = (stored[name] for name in ("series", "steps", "origins"))
        reference = Reference.of_forecasts(actual, predicted, *keys)
    else:
        positions, is_reference = np.arange(rows, dtype=float), ~np.isnan(predicted)
        if card.terms.split["method"] == "time" and card.reading.key:
            bits = np.frombuffer(b64decode(json.loads(data[PROFILE])["recent"]), np.uint8)
            is_recent = np.unpackbits(bits, count=rows).astype(bool)
            stage = np.sum([is_reference, is_recent, stored["is_test"]], axis=0)
            is_reference &= is_recent
            columns = Profile.decode(data[PROFILE], PROFILE).columns
            if summary := columns.get(card.reading.key.name):
                time, positions = summary.name, _times(summary, stage, card.rows or rows)
        reference = Reference.of_rows(actual[is_reference], predicted[is_reference], metrics)
    record = TrackRecord(
        time=time,
        first=positions.min(),
        last=positions.max(),
        rows=rows,
        digest=Digest() if spec else Digest.of(actual.values),
    )
    return reference.encode() | {TRACK_RECORD: record.encode()}


def require_environment_of_format_2(card: Card, data: Mapping[str, bytes], python: str) -> None:
    """Stop where today's models refuse to load. One of format 2 would crash, or fail on use."""
    require_python(python, pickles(card, data))
    members = b"".join(storage.unpacked(data[name]) for name in card.members)
    if b'"trees.Booster"' in members:
        require_lightgbm()
    if b'"series.Local"' in members and not importlib.util.find_spec("statsmodels"):
        raise CannotRunError(
            "This model is from fitgate 0.2, whose theta and ets need statsmodels, which is not "
            "installed. Install its requirements.txt, or ship it again with `dvc repro --force`."
        )


def _times(summary: ColumnSummary, stage: np.ndarray, learnt: int) -> np.ndarray:
    """Estimate each row's time from its rank and the deciles of the `learnt` earliest times.

    `stage` rises with time, and shows whether the file runs forwards or backwards.
    """
    place = np.arange(len(stage)) * (1 if stage[-1] >= stage[0] else -1)
    ranks = np.argsort(np.lexsort([place, stage]))
    deciles = [summary.low, *summary.edges, summary.high]
    return np.asarray(np.interp(ranks, np.linspace(0, learnt - 1, len(deciles)), deciles))


def learnt_in_format_1(core: Any, data: Mapping[str, bytes], rows: pd.DataFrame) -> np.ndarray:
    """Mark the typed rows, with their targets, that a model of format 1 was trained on."""
    known = np.load(io.BytesIO(data["trained_on.npy"]))[0]
    return np.isin(core.card.reading.traces(rows)[0], known)
