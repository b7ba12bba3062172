"""A column's type, and how its cells become labels or text."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
import pandas as pd

from ..arrays import Words
from ..privacy import MIN_TOP_CODED_ROWS, inner_range, rounded_like
from ..records import Record
from ..target_kind import QUANTITY, TargetKind, YesNo
from ..times.centuries import LAST_YEAR
from ..times.forms import TimeForm
from .text import (
    LOST_BY_PANDAS,
    are_flags,
    distinct_cells,
    flag_digit,
    label_key,
    name_key,
    tidy,
    usual_width,
)
from .typed_labels import restore_labels
from .units import PERCENT


class Column(Record):
    """One column's type, and what training saw in it. It is stored in a model's card."""

    name: str
    kind: Literal["number", "category", "date", "text"]
    header: str = ""  # The name as typed in the training file.
    style: str | None = None  # The decimal mark or date order; None if the file never showed it.
    unit: str = ""  # As in "12 kg", "$12" or "12%"; or "duration", which is held in seconds.
    unit_has_case: bool = False  # Formats 1 and 2 hold both MW and mW as mw.
    largest: float | None = None  # About training's largest absolute value; None before training.
    smallest: float | None = None  # Of percentages: the power of ten below training's least.
    is_positive: bool = False  # Whether training had no negative number.
    zone: str = ""  # The time zone that explains training's offsets from UTC, if one does.
    form: TimeForm | None = None  # How training's dates were given.
    last_year: int = LAST_YEAR  # The latest that a year of two digits may stand for.
    is_early: bool = False  # Whether training had dates before 1971.
    labels: tuple[str, ...] = ()
    null_label: str = ""  # What a NaN from pandas most likely was: "", "NA", "None"...
    na_is_blank: bool = False  # Whether pandas may have made training's blanks from NA or None.
    complete: bool = False  # Never blank in training.
    outcomes: tuple[str, str] | None = None  # Of a yes/no target: the labels read as 0 and as 1.

    @property
    def target_kind(self) -> TargetKind:
        """What sort of target it is, if it is the target."""
        return YesNo(self.outcomes) if self.outcomes else QUANTITY

    @property
    def is_parsed(self) -> bool:
        """Whether its cells go through `parse`, and it has a style."""
        return self.kind in ("number", "date")

    @property
    def in_pandas(self) -> str:
        """The name that pd.read_csv gives this column of the training file."""
        position = self.name.removeprefix("column_")
        unnamed = not self.header and position.isdecimal()
        return f"Unnamed: {int(position) - 1}" if unnamed else self.header or self.name

    @cached_property
    def _is_flag(self) -> bool:
        return are_flags(self.labels)

    @cached_property
    def lost_labels(self) -> list[str]:
        """Those of its labels that pandas turns into NaN."""
        return [label for label in self.labels if label in LOST_BY_PANDAS]

    def unseen(self, labels: Sequence[str | None]) -> list[bool]:
        """Mark those that are neither blank nor one of its own labels."""
        known = self._spellings
        return [label is not None and f"={label}" not in known for label in labels]

    def _loose_key(self, text: str) -> str:
        """Return a key that is equal for the spellings of one of this column's labels."""
        return label_key(flag_digit(text) if self._is_flag else usual_width(text))

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """The labels by their exact text after "=", and by their `_loose_key` after "~"."""
        loose = {f"~{self._loose_key(label)}": label for label in self.labels}
        return loose | {f"={label}": label for label in self.labels}

    def label(self, text: str) -> str:
        """Return the known label that `text` spells, as "yes" or "1" does "Yes".

        An unknown one comes back in its usual width, so that it too has one spelling in any table.
        """
        known = self._spellings
        return known.get(f"={text}") or known.get(f"~{self._loose_key(text)}", usual_width(text))

    def seen_in(self, values: pd.Series, fewest_rows: int = 1, was_typed: bool = False) -> "Column":
        """Return the column with the labels, blanks and range of these training values.

        A label that fewer than `fewest_rows` rows have is left out. `was_typed` says that the
        table did not come as delimited text, so pandas may have read it first.
        """
        counts = values.value_counts() if self.labels else pd.Series()
        common = set(counts.index[counts >= fewest_rows])
        hides_na = was_typed and values.hasnans and set(self.labels).isdisjoint(LOST_BY_PANDAS)
        seen = {
            "na_is_blank": self.kind == "category" and hides_na,
            "labels": tuple(label for label in self.labels if label in common),
            "complete": not values.hasnans,
            "largest": _largest(values) if self.kind == "number" else None,
            "is_early": self.kind == "date" and bool((values.dt.year < 1971).any()),
        }
        if self.kind == "number":
            seen["is_positive"] = not (values < 0).any()
        if self.unit == PERCENT and (least := values[values != 0].abs().min()) > 0:
            seen["smallest"] = 10.0 ** math.floor(math.log10(least))
        return Column(**self.model_dump() | seen)


def _largest(values: pd.Series) -> float:
    """Return, rounded, the largest size that several rows reach, or any row of a tiny table."""
    sizes = values.abs().to_numpy(float)
    largest = values.abs().max() if len(sizes) < MIN_TOP_CODED_ROWS else inner_range(sizes)[1]
    return max(0.0, *rounded_like([largest], sizes))


def read_words(cells: pd.Series, column: Column, markers: Sequence[str]) -> Words:
    """Return cells of any dtype as the values of a category or text column.

    A blank, or one of the user's `markers`, is missing. In a category, a NaN becomes the label that
    pandas most likely lost, such as NA, unless the cells have the dtype category already.
    """
    codes, distinct = distinct_cells(cells)
    blank = _blank_keys(tuple(markers))
    texts = [tidy(text) for text in distinct]
    if column.kind == "text":
        kept = [None if t in LOST_BY_PANDAS or label_key(t) in blank else t for t in texts]
        return Words(codes, kept, is_text=True)
    if column.labels and cells.dtype.kind in "biuf":
        texts = restore_labels(texts, cells.dtype.kind == "f", column.name, column.labels)
    if column.na_is_blank:
        texts = ["" if text in LOST_BY_PANDAS else text for text in texts]
    if column.null_label and "" in distinct and cells.dtype != "category":
        codes = np.where(cells.array.isna(), len(texts), codes)
        texts.append(column.null_label)
    return Words(codes, [None if label_key(t) in blank else column.label(t) for t in texts])


@lru_cache
def _blank_keys(markers: tuple[str, ...]) -> set[str]:
    return {"", *(label_key(name_key(marker)) for marker in markers)}
