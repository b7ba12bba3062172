"""Why a prediction is what it is: Shapley values, by antithetic permutation sampling.

A walk starts at a made-up ordinary row and takes on the explained row's values one column at a
time, in a fixed random order. Each column is credited with the step that it causes. Every order is
also walked backwards, which makes the mean exact for any model of single columns and pairs.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from fitgate.monitoring.profile import Profile
from fitgate.monitoring.summaries import Summary
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.series.ahead import stack

CELLS = 1_000_000  # Predicted at a time.


class Explainer:
    """Splits predictions among the features. `predict` takes typed rows."""

    def __init__(
        self,
        columns: Sequence[Column],
        profile: Profile,
        predict: Callable[[pd.DataFrame], pd.DataFrame],
    ) -> None:
        self._predict_rows, features = predict, [column.name for column in columns]
        # A model of format 1 has no typical values, so its walks start from a row of blanks.
        blank = {c.name: Summary(name=c.name, kind=c.kind, points=(None,) * 8) for c in columns}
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
        """`why_base` and each column's share, for typed rows. `advance` hears of rows done."""
        step = int(np.clip(CELLS // (self._turns.size * self._turns.shape[1]), 1, 200))
        parts = []
        for start in range(0, len(rows), step):
            parts.append(self._shares(rows.iloc[start : start + step]))
            advance(len(parts[-1]))
        base = np.full(len(rows), self._bases.mean())
        return pd.DataFrame(np.column_stack([base, np.concatenate(parts)]), rows.index, self.names)

    def _shares(self, rows: pd.DataFrame) -> np.ndarray:
        (walks, width), ordinary = self._turns.shape, len(self._background)
        both = stack(self._background, rows[self._background.columns])
        codes = np.column_stack([values.factorize()[0] for _, values in both.items()])
        # By row, walk and column. A value that the start has too needs no prediction.
        differs = codes[ordinary:, None] != codes[self._starts]
        row, walk, column = np.nonzero(differs)
        turn, start = self._turns[walk, column], self._starts[walk]
        stops = {
            name: values.array.take(np.where(self._turns[walk, at] <= turn, ordinary + row, start))
            for at, (name, values) in enumerate(both.items())
        }
        path = np.full((len(rows), walks, width + 1), np.nan)
        path[:, :, 0] = self._bases[self._starts]
        path[row, walk, turn + 1] = self._predict(pd.DataFrame(stops))
        steps = np.diff(pd.DataFrame(path.reshape(-1, width + 1)).ffill(axis=1))
        by_column = np.take_along_axis(steps.reshape(differs.shape), self._turns[None], axis=2)
        return np.asarray(by_column.mean(axis=1))

    def _predict(self, rows: pd.DataFrame) -> np.ndarray:
        return np.asarray(self._predict_rows(rows)["prediction"])
