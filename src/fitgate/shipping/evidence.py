"""What can fairly be known of the champion's predictions for today's rows."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from typing import Any

import numpy as np

from fitgate.config import plain
from fitgate.judging.comparison import Comparison
from fitgate.judging.duels import LEAST_ROWS
from fitgate.runtime.cells.text import name_key
from fitgate.runtime.errors import FitgateError
from fitgate.shipping.forecast_evidence import ForecastEvidence
from fitgate.shipping.memory import TELLING, as_cells, moves_with
from fitgate.shipping.model import Model

BY_HEART = 0.5


@dataclass(frozen=True)
class Evidence:
    champion: Model
    today: Comparison

    @property
    def twin(self) -> str | None:
        """Today's candidate whose fit is the champion's."""
        return next(
            (n for n, fit in self.today.fits.items() if fit == self.champion.card.fit), None
        )

    @property
    def same_target(self) -> bool:
        targets = (self.champion.card.reading.target, self.today.dataset.reading.target)
        return len({name_key(target.name) for target in targets}) == 1

    @property
    def same_split(self) -> bool:
        """Whether its held-out predictions answer today's question: new rows, groups or times."""
        terms, now = self.champion.card.terms, self.today.dataset.splitting
        if terms is None or bool(self.champion.card.forecast) != bool(self.today.dataset.series):
            return False
        if {terms.split["method"], now.method} & {"group", "time"}:
            return (terms.split["method"], terms.split["column"]) == (now.method, now.column)
        return True

    @property
    def same_folds(self) -> bool:
        """Whether its held-out fits learnt from as large a share of the rows as today's do."""
        terms, now = self.champion.card.terms, plain(self.today.dataset.splitting)
        keys = ("folds", "test_size", "cutoff")
        return self.same_split and all(terms and terms.split.get(key) == now[key] for key in keys)

    @property
    def same_table(self) -> bool:
        return self.champion.card.data == self.today.dataset.report.fingerprint

    @property
    def refit(self) -> str | None:
        """Today's candidate that has the champion's recipe, target and columns."""
        card, dataset = self.champion.card, self.today.dataset
        columns = {*dataset.report.features, dataset.reading.key and dataset.reading.key.name}
        if not self.same_target or not {column.name for column in card.reading.features} <= columns:
            return None
        recipes = {name: self.today.index.candidates[name].recipe for name in self.today.fits}
        return next((name for name, recipe in recipes.items() if recipe == card.recipe), None)

    @cached_property
    def stored(self) -> np.ndarray:
        """For each row, the held-out prediction from when the champion was made, or NaN."""
        if self.twin:
            return self.today.held_out(self.twin)
        memory, actual = self.champion.memory, self.today.actuals.values
        if memory is None or not self.same_split:
            return np.full(len(actual), np.nan)
        then, rounding = (
            self._in_todays_unit(memory.actual[self._places]),
            0.01 * _deviation(actual),
        )
        known = (self._places >= 0) & (np.abs(then - actual) <= rounding)
        return np.where(known, self._in_todays_unit(memory.predicted[self._places]), np.nan)

    @cached_property
    def unseen(self) -> np.ndarray:
        """Whether each row is new to the champion, with all its copies and its group."""
        dataset, memory = self.today.dataset, self.champion.memory
        if self._forecast:
            return self._forecast.unseen()
        if memory is None:
            seen = self._seen_in_format_1()
        else:
            seen = self._places >= 0
            if self.champion.card.scope == "tested":
                seen &= ~memory.is_test[self._places]
            if dataset.splitting.method == "group":
                seen |= memory.knows_subject(self.champion.card.reading, dataset.rows)
        return ~np.isin(dataset.split.units, dataset.split.units[seen])

    def fresh(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those of these rows that are new to it, and its predictions of them.

        Raises where the champion does not load, or lacks its columns.
        """
        rows, memory = rows[self.unseen[rows]], self.champion.memory
        predicted = self._predict(rows)
        if memory and len(rows) >= LEAST_ROWS and not self.today.dataset.split.forward:
            # Errors far below its held-out ones: it has seen these rows, in another spelling.
            misses = np.abs(self._in_todays_unit(predicted) - self.today.actuals.values[rows])
            if misses.mean() < BY_HEART * np.nanmedian(np.abs(memory.predicted - memory.actual)):
                return rows[:0], predicted[:0]
        return rows, self._in_todays_unit(predicted) if memory else predicted

    def _predict(self, rows: np.ndarray) -> np.ndarray:
        if self._forecast:
            return self._forecast.predict(rows)
        reading = self.champion.card.reading
        cells = as_cells(self.today.dataset.rows.iloc[rows], reading.features)
        typed, _ = self.champion.convert(cells, {}, reading.missing)
        return np.asarray(self.champion.predict_rows(typed)["prediction"] if len(rows) else [])

    def held_out(self) -> np.ndarray:
        """All that is known: stored predictions, and fresh ones of the test rows that are new."""
        predicted, test = self.stored.copy(), self.today.dataset.split.test
        if self.same_target and np.isnan(predicted[test]).any():
            with suppress(FitgateError):
                rows, fresh = self.fresh(test[np.isnan(predicted[test])])
                predicted[rows] = fresh
        return predicted

    def _in_todays_unit(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(np.polyval(self._unit, values))

    @cached_property
    def _unit(self) -> Any:
        """The line from its targets to today's, should the same rows now be in another unit."""
        assert self.champion.memory
        found = self._places >= 0
        then, now = (
            self.champion.memory.actual[self._places[found]],
            self.today.actuals.values[found],
        )
        is_rescaled = (then != now).sum() > len(now) / 2 and moves_with(then, now, 0.9999)
        return np.polyfit(then, now, 1) if is_rescaled else (1.0, 0.0)

    @property
    def _forecast(self) -> ForecastEvidence | None:
        either = self.champion.card.forecast or self.today.dataset.series
        return ForecastEvidence(self.champion, self.today) if either else None

    @cached_property
    def _places(self) -> np.ndarray:
        if self._forecast:
            return self._forecast.places()
        assert self.champion.memory
        reading, rows = self.champion.card.reading, self.today.dataset.rows
        return self.champion.memory.find(reading, rows, self.today.actuals.values)

    def _seen_in_format_1(self) -> np.ndarray:
        """Such a model keeps hashes of its training rows: whole, the features, and the target."""
        reading = self.champion.core.card.reading
        cells = as_cells(self.today.dataset.rows, reading.features)
        rows, _ = self.champion.convert(cells, {}, reading.missing)
        now = reading.traces(rows.assign(**{reading.target.name: self.today.actuals.values}))
        then = np.load(BytesIO(self.champion.data["trained_on.npy"]))
        seen = np.isin(now[0], then[0])
        distinct = [len(np.unique(hashes)) for hashes in then]
        # With most of its rows not found, a column may have changed; then a half that tells the
        # rows apart counts too, and in doubt a row is seen.
        if np.isin(then[0], now[0]).mean() < 0.8:
            for half in (1, 2):
                if distinct[half] >= TELLING / 4 * distinct[0]:
                    seen |= np.isin(now[half], then[half])
        return seen


def _deviation(values: np.ndarray) -> float:
    return float(np.median(np.abs(values - np.median(values))))
