"""What a project stores of its decisions: the latest one, and each that put a model in service."""

from typing import Any

from fitgate.evaluation.checks import Check
from fitgate.evaluation.decision import Decision
from fitgate.files import read_document
from fitgate.model.track_record import Lineage
from fitgate.project import paths
from fitgate.project.pipeline import stage_in
from fitgate.promotion.outcome import Action
from fitgate.report.pages import Stamp
from fitgate.runtime.card import Scope
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.records import Document, NewerFormatError, Record
from fitgate.training.fit_cache import Expense


class Champion(Record):
    """A model, by its candidate's name and its id."""

    candidate: str
    fingerprint: str


class Selected(Document, Decision):
    """reports/selection.json: a decision, and what came of it.

    Attributes
    ----------
    action
        "ship" the winner, "keep" the champion, or "stop".
    champion, shipped
        The model now in service, and whether it is the winner.
    verdict, failed, winners_by_metric
        The sentences, each failed fit's error, and who each metric would pick.
    """

    action: Action
    champion: Champion | None
    shipped: bool
    failed: dict[str, str]
    verdict: list[str]
    winners_by_metric: dict[str, str | None] = {}
    pin: int | str | None = None
    inputs: str = ""  # A fingerprint of all that the decision was made from.
    reason: Check | None = None
    lineage: Lineage = Lineage()  # The champion's.
    stamp: Stamp | None = None

    @property
    def decision(self) -> Decision:
        return Decision(**{field: getattr(self, field) for field in Decision.model_fields})


class Shipment(Champion):
    """A line of the history: a model, and when and why it went into service.

    Attributes
    ----------
    candidate, fingerprint, version
        Its name, its id, and its number in the registry, or null if ambiguous.
    date, commit, reason
        When and why it shipped. The command adds `in_service`.
    metric, gates, scope
        Its `selection.metric`, `gates` and `ship`.
    scores, unit
        By `cv` or `test` and then metric, and the target's unit.
    data, fit, rows
        Fingerprints of the table and the fit, and the rows learnt from.
    """

    version: int | None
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
    unit: str = ""


class Entry(Shipment, Document):
    """A file of reports/history: a shipment, with all that a clone needs to repeat its run."""

    learners: str = ""  # The model's `learners_id`.
    is_pinned: bool = False
    selected: Selected | None = None  # The decision, if `select` shipped it here.
    expenses: dict[str, Expense] = {}  # Of that run's fits.


class History(Document):
    """reports/history.json, oldest first. A model that comes back is listed again."""

    shipments: list[Shipment] = []


def last_decision() -> Selected | None:
    """Return reports/selection.json, or None if it is missing or damaged.

    It is that of the latest run in this folder, which may have been on another branch.
    """
    try:
        return read_document(Selected, paths.SELECTION)
    except NewerFormatError:
        raise
    except FitgateError:
        return None


def locked_params(stage: str) -> dict[str, Any]:
    """Return the sections of params.yaml that a stage depends on, as it last ran with them."""
    return dict(stage_in(paths.LOCK, stage).get("params", {}).get(str(paths.PARAMS), {}))
