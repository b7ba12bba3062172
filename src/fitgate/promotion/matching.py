"""Matching the rows of a new table with those that the champion was trained on: the old rows.

The champion holds no row, so they are recognised by its checksums, its span of time or its hashes
of blocks of rows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from fitgate.model.model import ForecastModel, Model
from fitgate.model.track_record import TrackRecord
from fitgate.monitoring.wide_panel import steps_ahead
from fitgate.runtime.cells.schema import Schema
from fitgate.runtime.cells.text import match_column
from fitgate.runtime.errors import FitgateError
from fitgate.tables.formats.frames import as_cells

MAX_LOST_SHARE = 0.1  # Of the old rows, that may be deleted as corrections. It is a judgement.


@dataclass(frozen=True)
class MatchedTable:
    """A table's `rows` in the champion's column types. An input that the table lacks is blank."""

    champion: Model
    record: TrackRecord
    rows: pd.DataFrame

    @classmethod
    def of(cls, champion: Model, cleaned: pd.DataFrame) -> Self | None:
        """Convert a table, or return None if the champion has no record or cannot read it."""
        if not (record := champion.track_record) or champion.load_error:
            return None
        schema, rows = champion.card.reading, pd.DataFrame(index=cleaned.index)
        needed = [c.name for c in (*schema.features, schema.target, schema.key) if c]
        sources = {name: match_column(name, cleaned.columns) for name in needed}
        rows = rows.assign(**{name: cleaned[at] if at else np.nan for name, at in sources.items()})
        try:
            features = champion.convert(as_cells(rows), schema.features, schema.missing)[0]
        except FitgateError:  # A column is of another type.
            return None
        rows = rows.assign(**features.set_axis(rows.index))
        if record.time and (rows[record.time].dtype.kind not in "fM" or rows[record.time].hasnans):
            return None
        return cls(champion, record, rows)

    @property
    def schema(self) -> Schema:
        return self.champion.card.reading

    @property
    def target(self) -> pd.Series:
        return self.rows[self.schema.target.name]

    @cached_property
    def slices(self) -> np.ndarray:
        """The period or block of the champion's table that each row falls in, or -1."""
        return self.record.slices(self.schema, self.rows)

    @cached_property
    def is_old(self) -> np.ndarray:
        """Mark the old rows: by checksum where that is conclusive, and else by time or block."""
        if isinstance(model := self.champion, ForecastModel):
            return steps_ahead(model.spec, model.history, self.rows) <= 0
        by_position = self.slices >= 0
        if not self.record.time:
            by_position |= self.record.digest.find(self.target.to_numpy())
        by_checksum = self.champion.find_rows(self.rows)
        return np.where(np.isnan(by_checksum), by_position, by_checksum > 0)

    @property
    def has_most_old_rows(self) -> bool:
        return bool(self.is_old.sum() >= (1 - MAX_LOST_SHARE) * self.record.rows)
