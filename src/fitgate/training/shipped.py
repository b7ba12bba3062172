"""A shipped model: its card, and loading it to predict. MLflow loads it through this module."""

import logging
import pickle
import sys
import warnings
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from fitgate.files import is_intact, read_document
from fitgate.runtime.cells.columns import restyled
from fitgate.runtime.cells.reading import Reading, locate
from fitgate.runtime.errors import FitgateError, cause, quote, some
from fitgate.runtime.intervals import Band, predict_spread
from fitgate.runtime.records import Document, NewerFormatError

LIBRARIES = ("lightgbm", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy", "skops")
OUTPUTS = ("prediction", "lower", "upper")
# The only types beyond skops' own list that a model file may hold.
TRUSTED = [
    "collections.OrderedDict",
    "fitgate.runtime.learners.boosting.Boosting",
    "fitgate.runtime.learners.encoding.Encoder",
    "fitgate.training.models.LogTarget",
    "fitgate.runtime.learners.smooth.Kernel",
    "fitgate.runtime.learners.smooth.Ridge",
    "lightgbm.basic.Booster",
    "sklearn.tree._tree.Tree",
]


def library_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in LIBRARIES}


class Card(Document):
    candidate: str
    fingerprint: str
    fit: str
    recipe: str
    reading: Reading
    members: dict[str, float]
    checksums: dict[str, str]
    spread: str | None
    band: Band
    versions: dict[str, str]


def data_folder(model: Path) -> Path:
    """The folder in an MLflow model that holds the card and the fitted pipelines."""
    try:
        described = yaml.safe_load((model / "MLmodel").read_bytes())
        return model / str(described["flavors"]["python_function"]["data"])
    except (FileNotFoundError, NotADirectoryError, yaml.YAMLError, KeyError, TypeError):
        raise FitgateError(
            f"There is no whole model in {model}. Run `dvc repro`, or `dvc pull`."
        ) from None


@dataclass(frozen=True)
class Package:
    """An MLflow model folder whose files are all as they were written."""

    path: Path
    card: Card

    @classmethod
    def find(cls, path: Path) -> "Package | None":
        try:
            card = read_document(Card, data_folder(path) / "card.json")
        except NewerFormatError:
            raise
        except FitgateError:
            return None
        return cls(path, card) if is_intact(data_folder(path), card.checksums) else None


@dataclass(frozen=True)
class Model:
    card: Card
    pipelines: list[Any]

    @classmethod
    def load(cls, folder: Path) -> "Model":
        card = read_document(Card, folder / "card.json")
        try:
            with warnings.catch_warnings(action="ignore"):  # version_changes() says it once.
                return cls(card, [_load_member(folder, name) for name in card.members])
        except Exception as error:  # Old or damaged files fail in every way a library can.
            raise FitgateError(
                f"The shipped model cannot be loaded ({cause(error)}). "
                f"{version_changes(card) or 'Its files may be damaged.'} "
                "Install its requirements.txt, or ship it again with `dvc repro --force`."
            ) from None

    def predict_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Predictions and their interval for rows that are already typed."""
        x, weights = self.card.reading.matrix(rows), self.card.members.values()
        predicted = np.zeros(len(x))
        for weight, pipeline in zip(weights, self.pipelines, strict=True):
            predicted += weight * np.ravel(pipeline.predict(x))
        band = self.card.band.around(predicted, predict_spread(self.card.spread, x, predicted))
        values = np.column_stack([predicted, *band])
        # Twelve digits: beyond them, the size of a batch shows in BLAS's rounding.
        scale = 10.0 ** (11 - np.floor(np.log10(np.maximum(np.abs(values), 1e-100))))
        return pd.DataFrame(np.round(values * scale) / scale, rows.index, list(OUTPUTS))

    def predict(self, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """What MLflow calls, with a frame of any dtypes."""
        if not len(model_input):
            return pd.DataFrame(columns=list(OUTPUTS), dtype=float)
        reading, cells = self.card.reading, model_input.reset_index(drop=True)
        found = locate(reading.features, cells.columns, "The input")
        columns = [restyled(cells[found[c.name]], c, reading.missing) for c in reading.features]
        rows, oddities = reading.convert(cells, columns)
        for name, texts in oddities.items():
            message = f"{quote(name)} has values that training did not: {some(texts.unique())}"
            logging.getLogger("fitgate").warning(message)
        return self.predict_rows(rows).set_axis(model_input.index)


def version_changes(card: Card) -> str:
    now = library_versions()
    changed = [f"{k} {v} (here {now.get(k)})" for k, v in card.versions.items() if now.get(k) != v]
    return f"It was made with other library versions: {some(changed)}." if changed else ""


def _load_member(folder: Path, name: str) -> Any:
    import skops.io

    path = folder / name
    if path.suffix == ".skops":
        return skops.io.load(path, trusted=TRUSTED)
    # A model by import path: its classes come from the code that shipped with it, not from src/.
    code = folder.resolve().parents[1] / "code"
    own = {entry.stem for entry in code.iterdir()} - {"fitgate"}
    for module in [module for module in sys.modules if module.partition(".")[0] in own]:
        del sys.modules[module]
    sys.path.insert(0, str(code))
    return pickle.loads(path.read_bytes())


def _load_pyfunc(path: str) -> Model:
    return Model.load(Path(path))
