"""A fault: what the validator finds wrong with a column, in words for the gate and monitor."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Literal

from pydantic import computed_field, field_validator

from fitgate.monitoring.thresholds import ACCEPTED_FACTOR_MARGIN
from fitgate.runtime.errors import count, quote, some
from fitgate.runtime.records import Record

FaultKind = Literal["unit", "blanks", "zeros", "constant", "outliers", "labels", "unrelated"]
MAX_NAMED = 5  # Series, faults or inputs that are named in words. The rest are counted.
POWER_OF_TEN_TOLERANCE = 0.1  # A factor this near to 10, 100 or 0.1 is reported as that.


class Fault(Record):
    """A column that is broken, in all the new rows or in a run of consecutive ones."""

    column: str
    kind: FaultKind
    factor: float | None = None  # Of a change of unit, or in the rate of a yes/no target.
    since: str  # The time of the run's first row, or else its place, as in "row 301".
    until: str | None = None  # That of its last row, if sound rows follow.
    rows: int  # In the run.
    share: float = 1  # Of those rows, that is broken.
    everywhere: bool  # Whether the run is all the new rows.
    value: float | None = None  # The one number that the broken cells hold, if they do.
    labels: list[str] = []  # New labels,
    replaced: list[str] = []  # and the known ones that have gone.
    series: list[str] = []  # In a forecast, if only these are broken.

    @field_validator("factor")
    @classmethod
    def _rounded(cls, factor: float | None) -> float | None:
        """Round a factor to a power of ten that is near, or else to two digits."""
        if not factor:
            return None
        power = 10.0 ** round(math.log10(abs(factor)))
        is_near = abs(factor / power - 1) < POWER_OF_TEN_TOLERANCE
        return power if is_near else float(f"{factor:.2g}")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def detail(self) -> str:
        """The end of a sentence about the column's values."""
        percent = f"{self.share:.0%}"
        part = "" if percent == "100%" else f" in {percent} of the rows"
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
    phrases = []
    for _, same in groupby(faults, lambda f: (f.column, f.when, f.detail)):
        fault, *others = same
        series = [quote(label) for each in (fault, *others) for label in each.series]
        where = f" in {some(series, MAX_NAMED)}" if series else ""
        phrases.append(f"{fault.when}, the values of {quote(fault.column)}{where} {fault.detail}")
    return phrases


class AcceptedFault(Record):
    """A fault that a person declared real when a model shipped."""

    column: str
    kind: FaultKind | None = None  # Format 3 did not record it.
    factor: float | None = None

    def covers(self, fault: Fault) -> bool:
        """Return whether a fault is this one, going on through all new rows, and no larger."""
        is_same = fault.column == self.column and self.kind in (None, fault.kind)
        if not (is_same and fault.everywhere):
            return False
        if not (self.factor and fault.factor):
            return True
        margin = ACCEPTED_FACTOR_MARGIN if self.factor > 1 else 1 / ACCEPTED_FACTOR_MARGIN
        low, high = sorted([1, self.factor * margin])
        return low <= fault.factor <= high


def unaccepted(faults: Iterable[Fault], accepted: Sequence[AcceptedFault]) -> list[Fault]:
    """Return the faults that no accepted one covers."""
    return [fault for fault in faults if not any(known.covers(fault) for known in accepted)]
