"""Today's table as the champion reads it, and which of its rows the champion learnt from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fitgate.model.model import ForecastModel, Model, RowModel
from fitgate.model.track_record import TrackRecord
from fitgate.monitoring.grid import steps_ahead
from fitgate.runtime.cells.schema import Schema
from fitgate.runtime.cells.text import match_column
from fitgate.runtime.errors import FitgateError
from fitgate.tables.formats.frames import as_cells


@dataclass(frozen=True)
class Table:
    """Today's `rows`, typed by the `champion`. An input that the table lacks is blank."""

    champion: Model
    record: TrackRecord
    rows: pd.DataFrame

    @classmethod
    def of(cls, champion: Model, rows: pd.DataFrame) -> "Table | None":
        """Type a cleaned table again, or return None if the champion cannot judge it."""
        if not (record := champion.track_record) or champion.load_error:
            return None
        schema, own = champion.card.reading, pd.DataFrame(index=rows.index)
        wanted = [c.name for c in (*schema.features, schema.target, schema.key) if c]
        found = {name: match_column(name, rows.columns) for name in wanted}
        own = own.assign(**{name: rows[at] if at else np.nan for name, at in found.items()})
        try:
            typed = champion.convert(as_cells(own), schema.features, schema.missing)[0]
        except FitgateError:  # A column is of another type.
            return None
        own = own.assign(**typed.set_axis(own.index))
        if record.time and (own[record.time].dtype.kind not in "fM" or own[record.time].hasnans):
            return None
        return cls(champion, record, own)

    @property
    def schema(self) -> Schema:
        return self.champion.card.reading

    @property
    def target(self) -> pd.Series:
        return self.rows[self.schema.target.name]

    @cached_property
    def slices(self) -> np.ndarray:
        """Each row's slice of the champion's table, by time or by order; or -1."""
        return self.record.slices(self.schema, self.rows)

    @cached_property
    def is_old(self) -> np.ndarray:
        """Mark the champion's rows: by their content where that tells, and else by their place."""
        if isinstance(model := self.champion, ForecastModel):
            return steps_ahead(model.spec, model.history, self.rows) <= 0
        by_place = self.slices >= 0
        if not self.record.time:
            by_place |= self.record.digest.find(self.target.to_numpy())
        return np.where(np.isnan(self._by_content), by_place, self._by_content > 0)

    @cached_property
    def is_related(self) -> bool:
        """Whether it shares rows with the champion's table, even if they cannot be told."""
        model = self.champion
        return bool(self.is_old.any()) or (
            isinstance(model, RowModel) and model.shares_rows(self.rows)
        )

    @cached_property
    def _by_content(self) -> np.ndarray:
        return self.champion.find_rows(self.rows)
