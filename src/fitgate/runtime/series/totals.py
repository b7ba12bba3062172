"""Bottom-up forecasts of totals over some of the keys, so that all totals are coherent.

Quantiles do not add up, since errors partly cancel. A total has its own, from a model of the
summed errors in which any two of its series have the same correlation.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import FitgateError, quote, some
from ..intervals import Band, ends_of
from ..records import Document, Record
from .features import STEP
from .future import Future
from .panel import ForecastSpec, number_series
from .spread import SeriesSpread

TOTALS = "totals.json"


class Grouping(Record):
    """The model of the errors of the totals by some keys, as estimated from the backtest.

    It is in terms of the series' spreads, so it also serves for series that came later.

    Attributes:
        by: The keys that name a total.
        shift: The bias of a series' forecast, in spreads. Summed medians, for one, fall short.
        correlation: That between the errors of two series of one total.
        factors: By a total's name, the size of its errors relative to the other totals'.
        band: The quantiles of the totals' errors, after the shift, in their own spreads.
    """

    by: tuple[str, ...]
    shift: float = 0
    correlation: float = 1
    factors: dict[str, float] = {}
    band: Band

    def quantiles(self, sums: pd.DataFrame, names: list[str], levels: list[float]) -> np.ndarray:
        """Return a column for each level, for totals as `summed` gives them."""
        factors = np.array([self.factors.get(name, 1) for name in names])
        spread = factors * joint_spread(sums, self.correlation)
        shift = self.shift * sums["spread"].to_numpy()
        return self.band.quantiles(sums["predicted"].to_numpy(), spread, levels, shift)


class Groupings(Document):
    """The content of totals.json. It holds no series' errors, and so is small."""

    groupings: tuple[Grouping, ...]

    def by(self, keys: tuple[str, ...]) -> Grouping:
        """Return the grouping by these keys, which are in the order of the model's."""
        for grouping in self.groupings:
            if grouping.by == keys:
                return grouping
        most = max(len(grouping.by) for grouping in self.groupings)
        raise FitgateError(f"With so many keys, this model gives totals by up to {most} of them.")


@dataclass(frozen=True)
class Totals:
    """Aggregates a model's forecasts."""

    stored: bytes  # Its groupings.
    spread: SeriesSpread
    floor: float | None  # The lowest forecast of one series.

    def aggregate(
        self,
        future: Future,
        outputs: pd.DataFrame,
        by: tuple[str, ...],
        quantiles: Mapping[str, float],
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the keys and time of each total, and its values under the columns of `outputs`."""
        grouping = Groupings.decode(self.stored, TOTALS).by(by)
        time = future.index.columns[-1]
        cells = [number_series(future.index, by)[0], future.rows[STEP].to_numpy()]
        if (future.index[time].groupby(cells).nunique() > 1).any():
            raise FitgateError(
                "These series end at different times, so their forecasts are not for the same "
                "periods and cannot be added up. Give a history in which they end together."
            )
        firsts = future.index.index.to_series().groupby(cells).first().to_numpy()
        index = future.index.loc[firsts, [*by, time]].reset_index(drop=True)

        predicted = outputs["prediction"].to_numpy()
        sums = summed(cells, self.spread.predict(future.rows, predicted), predicted=predicted)
        levels = [*ends_of(grouping.band.level), *quantiles.values()]
        values = grouping.quantiles(sums, total_names(index[list(by)]), levels)
        members = sums[["members"]].to_numpy()
        if self.floor is not None:
            values = np.maximum(values, self.floor * members)
        values = np.column_stack([sums["predicted"], values])
        # The total of one series is that series.
        values = np.where(members > 1, values, outputs.iloc[firsts])
        return index, pd.DataFrame(values, columns=outputs.columns)


def total_keys(spec: ForecastSpec, by: str | Sequence[str]) -> tuple[str, ...]:
    """Return the keys that a user asked for, in the order of the model's."""
    wanted = list(by) if pd.api.types.is_list_like(by) else [by]
    for name in wanted:
        if name not in spec.series:
            keys = some(map(quote, spec.series), len(spec.series)) if spec.series else ""
            raise FitgateError(
                f"There are no totals by {quote(str(name))}, which is not in forecast.series. "
                + (f"The keys are {keys}. " if keys else "This model has one series. ")
                + "For the grand total, give --total, or by=[] in Python."
            )
    return tuple(name for name in spec.series if name in wanted)


def summed(cells: list[np.ndarray], spread: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
    """Sum the columns, the spreads, their `squares` and the `members` over each cell's series."""
    parts = pd.DataFrame(columns).assign(spread=spread, squares=spread**2, members=1)
    return parts.groupby(cells).sum()


def joint_spread(sums: pd.DataFrame, correlation: float) -> np.ndarray:
    """Return the spread of a sum of errors, any two of which have this correlation."""
    variance = correlation * sums["spread"] ** 2 + (1 - correlation) * sums["squares"]
    return np.asarray(np.sqrt(variance))


def total_names(keys: pd.DataFrame) -> list[str]:
    """Return one text for each row of keys."""
    labels = keys.astype("str").fillna("").to_numpy().tolist()
    return [json.dumps(row, ensure_ascii=False) for row in labels]
