"""models/candidates: one folder for each fit, named by its fingerprint, and an index of them.

The stage's output is its own cache, so `dvc pull` brings the cache along.
"""

import io
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitgate.config import Splitting
from fitgate.files import checksums, is_intact, read_document, replacing, write_document
from fitgate.project import CANDIDATES
from fitgate.runtime.cells.reading import Reading
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.records import Document, Record

INDEX = CANDIDATES / "index.json"
TRAINED_ON = CANDIDATES / "trained_on.npy"


@dataclass(frozen=True)
class Predictions:
    cv: np.ndarray  # In the order of Split.scored().
    test: np.ndarray
    train: np.ndarray  # For train_score_rows().
    probe: np.ndarray  # For probe_rows(): unshuffled, then one row for each feature shuffled.


@dataclass(frozen=True)
class Spreads:
    cv: np.ndarray  # NaN where a row is not for calibration.
    test: np.ndarray


class Entry(Document):
    members: dict[str, float]  # Model files below CANDIDATES, and their weights in the mean.
    spread: str | None = None
    chosen: dict[str, Any] = {}  # What a search picked, or a blend's weights.
    warnings: tuple[str, ...] = ()
    requirements: tuple[str, ...] = ()
    code: tuple[str, ...] = ()  # The files in src/ that ship with it.
    checksums: dict[str, str] = {}


class Trained(Record):
    settings: dict[str, Any]
    fit: str
    recipe: str
    error: str | None = None


class Index(Document):
    candidates: dict[str, Trained]
    reading: Reading
    splitting: Splitting
    versions: dict[str, str]


def store(
    fit: str, entry: Entry, predictions: Predictions, spreads: Spreads, models: dict[str, bytes]
) -> None:
    """Write a fit's folder. Its entry comes last, so a folder with an entry is complete."""
    files = dict(models)
    for name, arrays in (("predictions", predictions), ("spreads", spreads)):
        buffer = io.BytesIO()
        np.savez(buffer, **vars(arrays))
        files[f"{fit}/{name}.npz"] = buffer.getvalue()
    for name, content in files.items():
        with replacing(CANDIDATES / name) as scratch:
            scratch.write_bytes(content)
    sums = checksums(CANDIDATES, dict.fromkeys([*files, *entry.members]))
    write_document(entry.model_copy(update={"checksums": sums}), CANDIDATES / fit / "entry.json")


def read_entry(fit: str) -> Entry:
    return read_document(Entry, CANDIDATES / fit / "entry.json")


def read_predictions(fit: str) -> Predictions:
    with np.load(CANDIDATES / fit / "predictions.npz") as stored:
        return Predictions(**stored)


def read_spreads(fit: str) -> Spreads:
    with np.load(CANDIDATES / fit / "spreads.npz") as stored:
        return Spreads(**stored)


def is_whole(fit: str) -> bool:
    try:
        return is_intact(CANDIDATES, read_entry(fit).checksums)
    except FitgateError:
        return False


def keep_only(fits: Collection[str]) -> None:
    for folder in CANDIDATES.iterdir():
        if folder.is_dir() and folder.name not in fits:
            shutil.rmtree(folder)
