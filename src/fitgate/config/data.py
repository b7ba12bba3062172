"""The sections of params.yaml that say what the rows are and how they are split."""

import re
import zoneinfo
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from fitgate.config.section import Section
from fitgate.runtime.errors import quote
from fitgate.runtime.series.public_holidays import holidays_in

Kind = Literal["number", "category", "date", "text"]
Fraction = Annotated[float, Field(gt=0, lt=1)]


class Format(Section):
    """How to read a file. Each key settles something that the file itself may leave open."""

    encoding: str | None = None
    sheet: str | None = None
    separator: Annotated[str, Field(pattern=r'^[^"\r\n]$')] | None = None
    header: Annotated[int, Field(ge=0)] | None = None
    columns: tuple[str, ...] = ()
    skip_lines: frozenset[int] = frozenset()
    multiline: bool | None = None  # Whether a quoted cell may run over several lines.
    decimal: Literal[".", ","] | None = None
    accounting: bool = False  # Whether (7) and 7- are surely negative.
    date_order: Literal["day_first", "month_first"] | None = None
    missing: tuple[str, ...] = ()
    totals: Literal["stop", "drop", "keep"] = "stop"

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf_8")
        except (LookupError, ValueError):
            raise ValueError(f"{quote(name)} is no encoding. Give one such as cp1251.") from None
        return name


class Data(Format):
    """The section `data`: the table, its target, and the roles of its other columns."""

    path: Path | None = None  # Only a data frame needs none.
    target: str
    positive: str | None = None  # The label of a yes/no target that counts as yes.
    id: str | None = None
    weight: str | None = None
    exposure: str | None = None  # What the target is in proportion to, such as the years insured.
    subject: str | None = None  # The label of a patient, say, who has several rows.
    features: Any = None  # A function's import path or, in Python, the function.
    monotonic: dict[str, Literal["increasing", "decreasing"]] = {}
    allow_negative: bool = False
    drop: tuple[str, ...] = ()
    types: dict[str, Kind] = {}
    allow_leaks: tuple[str, ...] = ()

    @field_validator("positive", mode="before")
    @classmethod
    def _as_text(cls, label: Any) -> str | None:
        return None if label is None else str(label)  # YAML reads true and 1 as no text.


class Bounds(Section):
    """A lower limit, an upper limit or both, for a column or a gate."""

    min: float | None = None
    max: float | None = None

    @field_validator("min", "max", mode="before")
    @classmethod
    def _may_be_in_percent(cls, limit: Any) -> Any:
        """Read 2% as 0.02, as in a cell of the table."""
        percent = re.fullmatch(r"(-?\d*\.?\d+) ?%", str(limit))
        return float(f"{percent[1]}e-2") if percent else limit

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give min, max or both.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max.")
        return self

    @property
    def ends(self) -> tuple[float, float]:
        low, high = self.min, self.max
        return float("-inf") if low is None else low, float("inf") if high is None else high


class Clean(Section):
    """The section `clean`: which rows to drop."""

    duplicates: Literal["keep", "drop"] = "keep"
    ranges: dict[str, Bounds] = {}


class Splitting(Section):
    """The section `split`: how the test rows and the folds are chosen."""

    method: Literal["random", "stable", "group", "time", "given"] = "random"
    column: str | None = None
    cutoff: str | None = None
    test_size: Fraction = 0.2
    folds: int = Field(5, ge=2, le=100)
    repeats: int = Field(1, ge=1, le=100)
    seed: int = Field(42, ge=0, lt=2**31)
    # Unset, it is not written out, so that a split equals that of a model which lacks the key.
    max_rows: int | None = Field(None, ge=100, exclude_if=lambda rows: rows is None)

    @field_validator("cutoff", mode="before")
    @classmethod
    def _as_text(cls, cutoff: Any) -> str:
        return str(cutoff)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.cutoff is not None and self.method != "time":
            raise ValueError("cutoff belongs to method time.")
        if self.method != "random" and self.column is None:
            raise ValueError(f"method {self.method} needs split.column.")
        if self.method == "time" and self.repeats > 1:
            raise ValueError("time folds would be the same each time. Set repeats to 1.")
        return self

    @property
    def key(self) -> str | None:
        """The column that the method splits by, if it uses one."""
        return None if self.method == "random" else self.column


class Forecast(Section):
    """The section `forecast`. A key that is None is guessed or, for a fault, stops the run."""

    horizon: int = Field(ge=1, le=1000)
    time: str | None = None
    series: tuple[str, ...] | None = None
    known: tuple[str, ...] = ()
    season: Annotated[int, Field(ge=1, le=1500)] | None = None
    gaps: Literal["zero", "unknown"] | None = None
    repeats: Literal["sum", "mean"] | None = None
    ends: Literal["together", "apart"] | None = None
    zone: str | None = None
    holidays: str | None = None

    @field_validator("holidays", mode="before")
    @classmethod
    def _known_place(cls, place: object) -> str | None:
        if place is None:
            return None
        if isinstance(place, bool):
            raise ValueError(
                'name a country, such as US, or remove the key. Norway is "NO", in quotes.'
            )
        code = str(place).strip().upper()
        holidays_in(code, 2020)  # For the error that it raises.
        return code

    @field_validator("zone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone is not None and zone not in zoneinfo.available_timezones():
            raise ValueError("name a time zone, such as Europe/Berlin, America/Chicago or UTC.")
        return zone
