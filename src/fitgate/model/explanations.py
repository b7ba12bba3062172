"""Why a prediction is what it is: Shapley values, by antithetic permutation sampling.

A walk starts at a made-up background row and takes on the explained row's values one column at a
time, in a fixed random order. Each column is credited with the step that it causes. Every order is
also walked backwards, which makes the mean exact for any model of single columns and pairs.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from fitgate.monitoring.profile import Profile
from fitgate.monitoring.summaries import ColumnSummary
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.series.panel import stack

CHUNK_CELLS = 1_000_000  # Predicted at a time.


class Explainer:
    """Splits predictions among the features. `predict` takes typed rows.

    The background rows and the orders are fixed, so a row is explained alone as in a batch.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        profile: Profile,
        predict: Callable[[pd.DataFrame], pd.DataFrame],
    ) -> None:
        self._predict_rows = predict
        features = [column.name for column in columns]
        # A model of format 1 has no typical values, so its walks start from a row of blanks.
        nones = (None,) * 8
        blank = {c.name: ColumnSummary(name=c.name, kind=c.kind, points=nones) for c in columns}
        summaries = profile.columns or blank
        self.names = ["why_base", *(f"why_{name}" for name in features)]
        while (twice := pd.Index(self.names).duplicated()).any():  # A column may be named base.
            self.names = [name + "_" * int(n) for name, n in zip(self.names, twice, strict=True)]
        random = np.random.RandomState(0)  # Its stream never changes, so neither does an answer.
        points = {name: summaries[name].column(summaries[name].points) for name in features}
        self._background = pd.DataFrame(
            {name: column.array[random.permutation(len(column))] for name, column in points.items()}
        )
        turns = np.array([random.permutation(len(features)) for _ in self._background.index])
        # For each walk: the row that it starts from, and each column's turn.
        self._starts = np.tile(self._background.index, 2)
        self._turns = np.concatenate([turns, len(features) - 1 - turns])
        self._bases = self._predict(self._background)

    def why(
        self, rows: pd.DataFrame, advance: Callable[[int], None] = lambda _: None
    ) -> pd.DataFrame:
        """Return `why_base` and each feature's Shapley value, for typed rows.

        `advance` is called with the number of rows done, for a progress bar.
        """
        step = int(np.clip(CHUNK_CELLS // (self._turns.size * self._turns.shape[1]), 1, 200))
        parts = []
        for start in range(0, len(rows), step):
            parts.append(self._shares(rows.iloc[start : start + step]))
            advance(len(parts[-1]))
        base = np.full(len(rows), self._bases.mean())
        return pd.DataFrame(np.column_stack([base, np.concatenate(parts)]), rows.index, self.names)

    def _shares(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the Shapley values, by row and feature: each feature's mean step in the walks."""
        walks, width = self._turns.shape
        table = stack(self._background, rows[self._background.columns])
        first_row = len(self._background)

        # A step to a value that the walk's start has too changes nothing, and needs no prediction.
        codes = np.column_stack([values.factorize()[0] for _, values in table.items()])
        is_change = codes[first_row:, None] != codes[self._starts]  # By row, walk and feature.
        row, walk, feature = np.nonzero(is_change)
        turn = self._turns[walk, feature]

        # After a step, the features that have had their turn hold the explained row's values.
        after_step = {}
        for at, (name, values) in enumerate(table.items()):
            source = np.where(self._turns[walk, at] <= turn, first_row + row, self._starts[walk])
            after_step[name] = values.array.take(source)

        # The prediction along each walk, carried forward over the steps that changed nothing.
        path = np.full((len(rows), walks, width + 1), np.nan)
        path[:, :, 0] = self._bases[self._starts]
        path[row, walk, turn + 1] = self._predict(pd.DataFrame(after_step))
        filled = pd.DataFrame(path.reshape(-1, width + 1)).ffill(axis=1)
        by_turn = np.diff(filled).reshape(is_change.shape)
        by_feature = np.take_along_axis(by_turn, self._turns[None], axis=2)
        return np.asarray(by_feature.mean(axis=1))

    def _predict(self, rows: pd.DataFrame) -> np.ndarray:
        return np.asarray(self._predict_rows(rows)["prediction"])
