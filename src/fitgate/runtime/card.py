"""A model's card: what it is made of, and what it was shipped for.

Every later fitgate reads this file, so a field is never renamed and a new one has a default.
"""

from importlib import metadata
from typing import Any, Literal

from .cells.schema import Schema
from .errors import some
from .intervals import OUTPUTS, Band
from .records import Document, Record
from .series.panel import ForecastSpec
from .target_kind import TargetKind

LIBRARIES = ("lightgbm", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy")
Scope = Literal["all_rows", "tested"]  # A candidate's fit on all rows, or without the test rows.


class Terms(Record):
    """What the model was chosen by, and what its recipe scored on rows that it had not seen."""

    selection: dict[str, Any]
    evaluate: dict[str, Any]
    split: dict[str, Any]
    scores: dict[str, dict[str, float | None]]  # By part (cv, test), then metric.
    coverage: float | None  # A probability has no interval.
    far_rows: int = 0  # Those that the scores leave out, as they would give their targets away.


class Card(Document):
    """The content of card.json. `reading` is the schema that new rows are read by."""

    candidate: str
    fingerprint: str  # Names this model everywhere.
    fit: str  # The fingerprint of its settings, rows and code.
    recipe: str  # That of its settings alone, which a retrain shares.
    reading: Schema
    members: dict[str, float]  # Each learner's file, and its weight in the mean.
    checksums: dict[str, str]
    spread: str | None  # The file of the model of its errors' size.
    band: Band
    versions: dict[str, str]
    data: str = ""  # The table's fingerprint.
    scope: Scope = "tested"
    rows: int | None = None  # How many it learnt from.
    floor: float | None = None  # No prediction or bound is below this.
    pickled: bool = False  # Whether it holds objects of the user's own.
    python: str | None = None  # The version that pickled those.
    terms: Terms | None = None
    forecast: ForecastSpec | None = None
    new_subject_band: Band | None = None  # For a row whose subject it has not learnt.

    @property
    def target_kind(self) -> TargetKind:
        return self.reading.target.target_kind

    @property
    def outputs(self) -> tuple[str, ...]:
        """The columns that the model returns: a prediction, and the ends of any interval."""
        return OUTPUTS if self.target_kind.has_intervals else OUTPUTS[:1]

    @property
    def version_changes(self) -> str:
        """A sentence on the libraries whose versions differ here, or an empty string."""
        now = library_versions()
        changed = [
            f"{k} {v} (here {now[k]})" for k, v in self.versions.items() if now.get(k, v) != v
        ]
        return f"It was made with other library versions: {some(changed)}." if changed else ""


def library_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in LIBRARIES}
