"""One fitted candidate: typed columns in, predictions in the target's own units out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ..arrays import Arrays
from .scales import MAX_ENCODED

BLOCK_ROWS = 16_384  # Encoded at a time, so that memory does not grow with the batch.

INVERSES: dict[str | None, Callable[[np.ndarray], np.ndarray]] = {
    None: lambda values: values,
    "log": lambda logs: np.exp(logs.clip(min=-700)),
    "log1p": lambda logs: np.expm1(logs.clip(min=0)),
    "logit": lambda odds: 1 / (1 + np.exp(-odds.clip(min=-700))),
}


class MatrixModel(Protocol):
    """A fitted model of an encoded matrix, which always has at least one row."""

    def predict(self, x: np.ndarray) -> np.ndarray: ...


class Transformer(Protocol):
    """Turns typed columns into what a model takes."""

    def transform(self, x: pd.DataFrame | Arrays) -> Any: ...


@dataclass(frozen=True)
class Learner:
    """A fitted encoder, and the model that was fitted to its output."""

    encoder: Transformer
    model: MatrixModel

    def predict(self, x: pd.DataFrame | Arrays) -> np.ndarray:
        x, out = Arrays.of(x), np.empty(len(x))
        for rows in blocks(len(x), BLOCK_ROWS):
            out[rows] = self.model.predict(self.encoder.transform(x.part(rows)))
        return out


@dataclass(frozen=True)
class Linked:
    """A model fitted on another scale. It predicts inverse_link(model) * scale + centre.

    The model's output is first capped at `ceiling`, or under a log link one far-out feature value
    would become an astronomical number.
    """

    model: MatrixModel
    link: str | None = None
    ceiling: float = np.inf
    scale: float = 1.0
    centre: float = 0.0

    def predict(self, x: np.ndarray) -> np.ndarray:
        inner = np.minimum(self.model.predict(x), self.ceiling)
        return np.asarray(INVERSES[self.link](inner) * self.scale + self.centre)


@dataclass(frozen=True)
class Widened:
    """A model of the columns and of some mixes of them. See `widened`."""

    axes: np.ndarray
    model: MatrixModel

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.model.predict(widened(x, self.axes))


def widened(x: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Return the rows with one more column for each column of `axes`: their product with it."""
    return np.hstack([x, x @ axes]) if axes.size else x


@dataclass(frozen=True)
class Clipped:
    """A model whose predictions keep within limits, as a probability keeps away from 0 and 1."""

    model: MatrixModel
    low: float
    high: float = np.inf

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.model.predict(x).clip(self.low, self.high)


@dataclass(frozen=True)
class Mean:
    """Predicts the mean of several models."""

    members: tuple[MatrixModel, ...]

    def predict(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(sum(member.predict(x) for member in self.members) / len(self.members))


@dataclass(frozen=True)
class Linear:
    """Predicts x @ slopes + level."""

    slopes: np.ndarray
    level: float

    def predict(self, x: np.ndarray) -> np.ndarray:
        # Column by column, since a matrix product rounds a row by its place in the batch.
        out = np.full(len(x), self.level)
        for column, slope in zip(x.T, self.slopes, strict=True):
            out += column * slope
        return out


@dataclass(frozen=True)
class Foreign:
    """A user's own estimator: the one thing that is stored as a pickle.

    A classifier of 0 and 1 gives its probability of 1.
    """

    estimator: Any

    def predict(self, x: np.ndarray) -> np.ndarray:
        classes = list(getattr(self.estimator, "classes_", ()))
        if classes == [0, 1] and hasattr(self.estimator, "predict_proba"):
            return np.asarray(self.estimator.predict_proba(x), float)[:, 1]
        return np.asarray(self.estimator.predict(x), float).reshape(len(x))


@dataclass(frozen=True)
class Frame:
    """The typed columns themselves, with each label keeping the code that it had in training."""

    columns: tuple[tuple[str, tuple[Any, ...] | None], ...]  # Each name, and a category's labels.

    def transform(self, x: pd.DataFrame | Arrays) -> pd.DataFrame:
        x = Arrays.of(x)
        return pd.DataFrame(
            {name: _as_in_training(x.series(name), labels) for name, labels in self.columns}
        )


def _as_in_training(values: pd.Series, labels: tuple[Any, ...] | None) -> pd.Series:
    """Clip numbers to float32's range, or order a category's labels as in training, new last."""
    if labels is None:
        return values.clip(-MAX_ENCODED, MAX_ENCODED) if values.dtype.kind == "f" else values
    values = values.astype("category")
    return values.cat.set_categories(list(dict.fromkeys([*labels, *values.dropna().unique()])))


def blocks(rows: int, size: int) -> Iterator[slice]:
    """Return slices of up to `size` rows that together cover `rows` rows."""
    return (slice(start, start + size) for start in range(0, rows, size))
