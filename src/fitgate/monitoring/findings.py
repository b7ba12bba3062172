"""What monitoring found, as values. Their names are those of `fitgate monitor --json`."""

from html import escape
from typing import Any

import pandas as pd

from fitgate.evaluation.checks import Check
from fitgate.evaluation.metric import Metric
from fitgate.evaluation.uncertainty import Interval
from fitgate.monitoring.degradation import Errors, Health
from fitgate.runtime.records import Record


class Figure(Record):
    """One score of the new rows, beside the promise."""

    label: str
    value: float | None
    interval: Interval | None
    promised: float | None
    shown: tuple[str, str, str]  # The same three, for a reader.

    @classmethod
    def of(cls, metric: Metric, errors: Errors, promised: float | None) -> "Figure":
        value, interval = errors.score(metric), errors.interval(metric)
        between = " to ".join(map(metric.show, interval or ()))
        shown = (metric.show(value), between, metric.show(promised))
        return cls(
            label=metric.label, value=value, interval=interval, promised=promised, shown=shown
        )


class Slice(Record):
    """The rows of one period or segment."""

    label: str
    rows: int
    score: Figure
    bias: float | None
    is_worse: bool  # Than promised, by more than its interval and the margin.


class Input(Record):
    """A feature that has shifted, or has cells of a sort that training never had."""

    name: str
    shifted: bool  # Beyond chance.
    matters: bool
    effect: float  # How far the shift moves a prediction on average, in the target's units.
    new_labels: int  # These three count rows.
    new_blanks: int
    out_of_range: int
    unit_factor: float | None
    detail: str


class Performance(Record):
    """How the predictions did against the true values."""

    verdict: Health = "unknown"
    metric: str
    judged: int = 0  # Rows.
    has_training_rows: bool = False  # Many that could not be set aside, and would hide a rise.
    scores: dict[str, Figure] = {}
    gates: list[Check] = []
    time: str | None = None
    until: str | None = None  # The latest date among the rows.
    periods: list[Slice] = []
    segments: dict[str, list[Slice]] = {}


class Monitored(Performance):
    moved: list[str]  # The inputs whose drift matters, worst first.
    inputs: list[Input]
    model: str
    candidate: str
    shipped: dict[str, float | None]  # The metric as the report had it: for `cv` and `test`.
    target: str
    data: str  # The fingerprint of the rows.
    rows: int
    set_aside: int  # Rows that the model trained on.
    logged: bool  # Whether the predictions are the file's own.
    summary: list[str]
    notices: list[str]

    @property
    def failed(self) -> bool:
        """Whether someone should act: the model is degraded, or fails a gate."""
        return self.verdict == "degraded" or any(gate.status == "failed" for gate in self.gates)

    @property
    def table(self) -> pd.DataFrame:
        shown = {figure.label: figure.shown for figure in self.scores.values()}
        return pd.DataFrame.from_dict(shown, "index", columns=["Now", "95% interval", "Promised"])

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json") | {"failed": self.failed}

    def __repr__(self) -> str:
        table = [self.table.to_string()] if self.scores else []
        return "\n".join([*self.summary, *table, *self.notices])

    __str__ = __repr__

    def _repr_html_(self) -> str:
        first, *rest = map(escape, self.summary)
        notices = (f'<span style="opacity:.7">{escape(notice)}</span>' for notice in self.notices)
        table = self.table.to_html() if self.scores else ""
        return f"<div><p>{'<br>'.join([f'<b>{first}</b>', *rest, *notices])}</p>{table}</div>"
