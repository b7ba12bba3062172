"""A fault: what the validator finds wrong with a column, in words for the gate and monitor."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Literal

from pydantic import computed_field, field_validator

from fitgate.runtime.errors import count, quote, some
from fitgate.runtime.records import Record

FaultKind = Literal["unit", "blanks", "zeros", "constant", "outliers", "labels", "unrelated"]
MOST_NAMED = 5  # Series in one sentence.


class Fault(Record):
    """A column that is broken, in all the new rows or in a run of them.

    Attributes
    ----------
    since, until
        The time of the run's first row or, where it has none or a lone one, its place, as in
        "row 301"; and that of its last row, if sound rows follow.
    rows, share
        The rows of the run, and the share of them that is broken.
    everywhere
        Whether the run is all the new rows.
    factor
        Of a change of unit, or in the rate of a yes/no target.
    value
        The one number that the broken cells hold, if they do.
    labels, replaced
        New labels, and the known ones that have gone.
    series
        In a forecast, where only these are broken.
    """

    column: str
    kind: FaultKind
    factor: float | None = None
    since: str
    until: str | None = None
    rows: int
    share: float = 1
    everywhere: bool
    value: float | None = None
    labels: list[str] = []
    replaced: list[str] = []
    series: list[str] = []

    @field_validator("factor")
    @classmethod
    def _rounded(cls, factor: float | None) -> float | None:
        """Keep two digits, or take the power of ten that a factor is within a tenth of."""
        if not factor:
            return None
        power = 10.0 ** round(math.log10(abs(factor)))
        return power if abs(factor / power - 1) < 0.1 else float(f"{factor:.2g}")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def detail(self) -> str:
        """The end of a sentence about the column's values."""
        part = f" in {self.share:.0%} of the rows" if self.share < 0.995 else ""
        new, gone = (some(map(quote, labels), 3) for labels in (self.labels, self.replaced))
        if self.value is not None:
            return f"are {self.value:,.10g}{part}"
        if self.kind == "labels" and not self.replaced:  # Of a yes/no target.
            return f"count as yes about {self.factor or 0:,g} times as often as expected"
        if self.factor is not None:
            return f"are about {self.factor:,g} times what is expected{part}, as if in another unit"
        return {
            "blanks": f"are blank{part}",
            "labels": f"are new labels{part}{f' ({new})' if new else ''}, in place of {gone}",
            "unrelated": "no longer follow the other columns, as if they were out of step",
        }.get(self.kind, f"lie far outside all earlier ones{part}")

    @property
    def when(self) -> str:
        """Its rows in words, such as "since 2024-03-01 (200 rows)"."""
        if self.everywhere and self.rows > 1:
            return f"in all {self.rows:,} new rows, from {self.since}"
        span = f"from {self.since} to {self.until}" if self.until else f"since {self.since}"
        span = f"at {self.since}" if self.until == self.since or self.rows == 1 else span
        return f"{span} ({count(self.rows, 'row')})"


def clauses(faults: Sequence[Fault]) -> list[str]:
    """Say which column is broken, when and how. Series with one fault share a clause."""
    found = []
    for _, alike in groupby(faults, lambda f: (f.column, f.when, f.detail)):
        fault, *others = alike
        series = [quote(label) for each in (fault, *others) for label in each.series]
        where = f" in {some(series, MOST_NAMED)}" if series else ""
        found.append(f"{fault.when}, the values of {quote(fault.column)}{where} {fault.detail}")
    return found


class Accepted(Record):
    """A fault that a person declared real when a model shipped."""

    column: str
    kind: FaultKind | None = None  # Format 3 did not record it.
    factor: float | None = None

    def covers(self, fault: Fault) -> bool:
        """Whether a fault only carries this one on through the new rows, and no further out."""
        is_same = fault.column == self.column and self.kind in (None, fault.kind)
        if not (is_same and fault.everywhere):
            return False
        if not (self.factor and fault.factor):
            return True
        low, high = sorted([1, self.factor * 1.5 ** (1 if self.factor > 1 else -1)])
        return low <= fault.factor <= high
