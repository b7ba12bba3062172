"""What to do about rows that sum up others, and so are not data."""

import pandas as pd

from fitgate.runtime.errors import SettingError, count, some
from fitgate.tables.sums import labelled_totals, labels, unlabelled_totals
from fitgate.tables.table import FILE_STEP, Table, join


class Totals:
    """Finds such rows in the batches of a table, and does as data.totals says."""

    def __init__(self, table: Table, target: str | None = None) -> None:
        self.table, self.target = table, target
        self.found: set[int] = set()
        self._previous: dict[int, pd.DataFrame] = {}  # A sum may reach into its file's last batch.

    def add(self, cells: pd.DataFrame) -> "Totals":
        if self.table.form.totals == "keep":
            return self
        for file, part in cells.groupby(cells.index // FILE_STEP):
            if labels(part).any():
                recent = join([self._previous[file], part]) if file in self._previous else part
                self.found.update(labelled_totals(recent).intersection(part.index))
            if self.target:
                others = part[self.target].drop(self.found, errors="ignore")
                self.found.update(unlabelled_totals(others))
            self._previous = {file: part}
        if self.found and self.table.form.totals == "stop":
            first, *others = sorted(self.found)
            more = f" So do {some(map(self.table.places.locate, others), 5)}." if others else ""
            is_lined = self.table.places.noun == "line" and not self.table.places.files
            skip = f", add {some([first, *others])} to data.skip_lines" if is_lined else ""
            raise SettingError(
                f"{self.table.where(first)}: this looks like a Total row, not data.{more} Delete "
                f"such rows{skip} or set data.totals to drop. If they are data, set it to keep."
            )
        return self

    @property
    def notices(self) -> list[str]:
        where = some(map(self.table.places.locate, sorted(self.found)), 5)
        return [f"Skipped {count(len(self.found), 'Total row')}: {where}."] if self.found else []
