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
    """A text file's encoding, such as `cp1251`."""
    sheet: str | None = None
    """A workbook's sheet. By default, the visible one that holds the target."""
    separator: Annotated[str, Field(pattern=r'^[^"\r\n]$')] | None = None
    """The character between cells."""
    header: Annotated[int, Field(ge=0)] | None = None
    """The header's line number, or `0` if there is none."""
    columns: tuple[str, ...] = ()
    """Names to use in place of the header's."""
    skip_lines: frozenset[int] = frozenset()
    """Line numbers to skip, such as a row of units."""
    multiline: bool | None = None
    """Whether a quoted cell may span lines. With `false`, a stray quote is text."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, `.` or `,`, where cells such as `1.101` leave it open."""
    accounting: bool = False
    """Whether `(7)` and `7-` are surely negative."""
    date_order: Literal["day_first", "month_first"] | None = None
    """`day_first` or `month_first`, where cells such as `03/04/2024` leave it open."""
    missing: tuple[str, ...] = ()
    """Further markers of a missing value, such as `-200` or `call us`."""
    totals: Literal["stop", "drop", "keep"] = "stop"
    """For Total and subtotal rows: `stop`, `drop` or `keep`."""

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

    path: Path | None = None
    """A file, a folder, or a pattern such as `data/raw/2024-*.csv`. A project requires it."""
    target: str
    """The column to predict: numbers, or two labels."""
    positive: str | None = None
    """Of a yes/no target, the label whose probability is predicted."""
    id: str | None = None
    """A column that names a row in reports, in place of its file and line."""
    weight: str | None = None
    """A column of row weights, for every fit and metric. A weight of 2 counts the row twice."""
    exposure: str | None = None
    """A column that the target is in proportion to, such as the years insured."""
    subject: str | None = None
    """A column that names a subject with several rows, such as a patient."""
    features: Any = None
    """The import path of your feature function."""
    monotonic: dict[str, Literal["increasing", "decreasing"]] = {}
    """Features that move the prediction one way only: `{area: increasing}` or `decreasing`."""
    allow_negative: bool = False
    """Allows negative predictions although the target is never negative."""
    drop: tuple[str, ...] = ()
    """Columns that are not features."""
    types: dict[str, Kind] = {}
    """As in `{zip: category}`, or `number`, `date` or `text`. It makes even an id a feature."""
    allow_leaks: tuple[str, ...] = ()
    """Features that may give the target away."""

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
    """For identical rows: `keep` them all, on one side of every split, or `drop` the copies."""
    ranges: dict[str, Bounds] = {}
    """`{age: {min: 0, max: 120}}` drops the rows outside that range. Blanks stay."""


class Splitting(Section):
    """The section `split`: how the test rows and the folds are chosen."""

    method: Literal["random", "stable", "group", "time", "given"] = "random"
    """`random`, `stable`, `group`, `time` or `given`."""
    column: str | None = None
    """The column that the method goes by. It is a feature only under `time`."""
    cutoff: str | None = None
    """For `time`: the test's first moment, in quotes, in place of `test_size`."""
    test_size: Fraction = 0.2
    """The share of the rows, or of the groups, that is held out for the test."""
    folds: int = Field(5, ge=2, le=100)
    """The number of cross-validation folds."""
    repeats: int = Field(1, ge=1, le=100)
    """Repeats cross-validation with other folds, which narrows the intervals. Not for `time`."""
    seed: int = Field(42, ge=0, lt=2**31)
    """The random seed of the split and of the models."""
    # Unset, it is not written out, so that a split equals that of a model which lacks the key.
    max_rows: int | None = Field(None, ge=100, exclude_if=lambda rows: rows is None)
    """The most rows that a scored fit learns from. The fit on all rows has no limit."""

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
    """How many periods ahead, up to 1,000."""
    time: str | None = None
    """The column of times, or of whole period numbers. By default, guessed."""
    series: tuple[str, ...] | None = None
    """The columns that name a series, or `[]` for a single one. By default, guessed."""
    known: tuple[str, ...] = ()
    """Columns known in advance. Any other is used only as it stood at the forecast's origin."""
    season: Annotated[int, Field(ge=1, le=1500)] | None = None
    """Periods in a cycle, such as 7 or 12, or 1 for none. By default, guessed."""
    gaps: Literal["zero", "unknown"] | None = None
    """A period without a row is `zero` or `unknown`. If unset, one stops the run."""
    repeats: Literal["sum", "mean"] | None = None
    """Rows of one series and period give their `sum` or `mean`. If unset, they stop the run."""
    ends: Literal["together", "apart"] | None = None
    """`together` (the default) if the series share a calendar, or else `apart`."""
    zone: str | None = None
    """The times' zone, such as `Europe/Berlin`, where the table does not show it."""
    holidays: str | None = None
    """A country, such as `US`, or a region, such as `DE-BY`, whose public holidays matter."""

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
