"""The records that git keeps: the latest decision, and every model that has shipped.

They, and not the files in models/shipped, say who the champion of a branch or a clone is.
"""

from pathlib import Path
from typing import Any, TypeVar

from fitgate.config import parse_yaml
from fitgate.evaluation.checks import Check
from fitgate.evaluation.decision import Decision
from fitgate.files import read_document
from fitgate.model.track_record import Lineage
from fitgate.project import paths
from fitgate.promotion.outcome import Action
from fitgate.report.pages import Stamp
from fitgate.runtime.card import Scope
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.records import Document, NewerFormatError, Record

D = TypeVar("D", bound=Document)


class Champion(Record):
    """A model, by its candidate's name and its id."""

    candidate: str
    fingerprint: str


class Recorded(Document):
    """The part of reports/selection.json that the next run reads."""

    action: Action
    champion: Champion | None  # What is in service after the run.
    pin: int | str | None = None
    inputs: str = ""  # A fingerprint of all that the decision was made from.
    reason: Check | None = None
    checks: list[Check] = []
    lineage: Lineage = Lineage()  # The champion's.
    stamp: Stamp | None = None


class Selected(Recorded, Decision):
    """All of reports/selection.json."""

    shipped: bool  # Whether the winner is the champion after the run.
    failed: dict[str, str]
    verdict: list[str]

    @property
    def decision(self) -> Decision:
        return Decision(**{field: getattr(self, field) for field in Decision.model_fields})


class Shipment(Champion):
    """One entry of the history: a model, and when and why it went into service."""

    version: int | None  # Its number in the registry from which it shipped.
    date: str
    commit: str | None
    metric: str | None
    scores: dict[str, dict[str, float | None]]
    data: str | None
    rows: int | None
    reason: str
    # With `metric`, what a clone needs to make the model again.
    fit: str | None = None
    scope: Scope = "all_rows"
    gates: dict[str, Any] = {}
    unit: str = ""  # The target's, which its scores are written in.


class History(Document):
    """reports/history.json, oldest first. A model that comes back is listed again."""

    shipments: list[Shipment] = []


def read(kind: type[D], path: Path) -> D | None:
    """Return a record, or None if there is no such file. One in a merge conflict stops the run."""
    try:
        return read_document(kind, path) if path.exists() else None
    except NewerFormatError:
        raise
    except FitgateError:
        raise FitgateError(
            f"{path} is damaged or in a merge conflict, and it records what has shipped. Take one "
            f"side's whole file, as with `git checkout HEAD -- {path.as_posix()}`, or delete it."
        ) from None


def locked(stage: str) -> dict[str, Any]:
    """Return dvc.lock's entry for the last run of a stage that succeeded, or an empty dict."""
    lock = parse_yaml(paths.LOCK.read_bytes(), str(paths.LOCK)) if paths.LOCK.exists() else None
    return dict((lock or {}).get("stages", {}).get(stage, {}))


def locked_params(stage: str) -> dict[str, Any]:
    """Return the sections of params.yaml that a stage depends on, as it last ran with them."""
    return dict(locked(stage).get("params", {}).get(str(paths.PARAMS), {}))
