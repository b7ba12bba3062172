"""What monitoring found, as values. Their names are those of `fitgate monitor --json`."""

from html import escape
from typing import Any, Literal

import pandas as pd
from pydantic import Field, field_serializer

from fitgate.evaluation.checks import Check
from fitgate.evaluation.figures import POINTS
from fitgate.evaluation.metric import Metric
from fitgate.evaluation.uncertainty import Interval
from fitgate.monitoring.degradation import Health, RatioTest
from fitgate.monitoring.fault import Fault
from fitgate.monitoring.thresholds import MIN_TEST_ROWS
from fitgate.runtime.privacy import without_cells
from fitgate.runtime.records import Record

Action = Literal["none", "wait", "retrain", "mend"]
MAX_LISTED_SLICES = 12  # Weeks or series in one table of the page.


class ComparedScore(Record):
    """One metric on the new rows: its `value` and 95% `interval`, and the reference score.

    `promised` is that reference score, and `shown` has all three as text for a table.
    """

    label: str
    value: float | None
    interval: Interval | None
    promised: float | None
    shown: tuple[str, str, str]

    @classmethod
    def of(
        cls, metric: Metric, value: float | None, interval: Interval | None, promised: float | None
    ) -> "ComparedScore":
        between = metric.show_interval(interval, brief=True) if interval else ""
        shown = (metric.show(value, brief=True), between, metric.show(promised, brief=True))
        return cls(
            label=metric.label, value=value, interval=interval, promised=promised, shown=shown
        )

    @property
    def in_words(self) -> tuple[str, str]:
        """The value and the reference score for a sentence, with their unit spelt out."""
        value, _, promised = (text.replace(*POINTS) for text in self.shown)
        return value, promised


class Slice(Record):
    """The score of one period, segment or series."""

    label: str
    rows: int
    score: ComparedScore
    bias: float | None
    is_worse: bool  # Whether its error is significantly above the promised one.
    matters: bool = False  # Whether it is so much worse that the model should be retrained.
    since: str | None = None  # For a series that failed: the periods that the score is of.
    until: str | None = None

    @classmethod
    def of(
        cls, label: str, test: RatioTest, promised: float | None, is_worse: bool, **fields: Any
    ) -> "Slice":
        errors, metric = test.errors, test.metric
        interval = test.interval if len(errors) >= MIN_TEST_ROWS or is_worse else None
        score = ComparedScore.of(metric, errors.score(metric), interval, promised)
        bias = errors.actual.mean(errors.predicted - errors.actual.values)
        return cls(
            label=label, rows=len(errors), score=score, bias=bias, is_worse=is_worse, **fields
        )


class Track(Record):
    """One series' true values beside its forecasts, for the page to draw."""

    label: str
    times: list[Any]
    values: dict[str, list[float]]  # For each time: actual, predicted, lower and upper, or NaN.


class InputDrift(Record):
    """A feature that has shifted, or has cells of a sort that training never had."""

    name: str
    shifted: bool  # Whether its distribution differs significantly from that in training.
    matters: bool  # Whether the effect is large beside the model's error.
    effect: float  # How far the shift moves a prediction on average, in the target's units.
    new_labels: int  # These three count rows.
    new_blanks: int
    out_of_range: int
    unit_factor: float | None
    detail: str


class Performance(Record):
    """How the predictions did against the true values."""

    metric: str
    judged: int = 0  # Rows.
    has_training_rows: bool = False  # Many could not be set aside, and would hide a rise.
    overall: Health = "unknown"  # The verdict on the score of all the rows together.
    rows_to_settle: int | None = None  # About how many would prove a rise that is in doubt.
    rests_on_few_rows: bool = False  # RMSE is past the hard limit, and MAE far less up.
    intervals_fail: bool = False  # They hold far too few of the true values.
    since: str | None = None  # The period from which the errors have been too high.
    scores: dict[str, ComparedScore] = {}
    gates: list[Check] = []
    time: str | None = None  # The column that the periods are of.
    periods: list[Slice] = []
    segments: dict[str, list[Slice]] = {}


class Monitored(Performance):
    """What `Model.monitor` found. Print it, or show it in a notebook, to read it in words.

    Attributes
    ----------
    action, failed : str, bool
        "none", "wait", "retrain" or "mend", and whether it is one of the last two.
    verdict, overall : str
        "fine", "degraded" or "unknown": all considered, and by the overall score alone.
    since, intervals_fail : str or None, bool
        The period from which the errors are too high, and whether the intervals hold too little.
    faults : list
        Each with `column`, `kind`, `factor`, `since`, `until`, `rows`, `share` and any `series`.
    metric, scores : str, dict
        The selection metric. For it and others, the `value`, its `interval`, and the `promised`.
    gates : list
        The checks of `selection.gates`, each with its `status`.
    periods, segments : list, dict
        Each with `score`, `is_worse` and `matters`. A failed series has `since` and `until`.
    moved, inputs : list
        The inputs whose drift matters. For each that shifted: `name`, `effect`, `unit_factor`, and
        rows with `new_labels`, `new_blanks` or `out_of_range`.
    rows, set_aside, left_out, judged : int or dict
        Rows read, known from training, left out for each reason, and scored.
    rows_to_settle, missing_series, has_training_rows, obstacle, rests_on_few_rows
        What a "wait" needs: more rows, these series, the new rows alone, a table that can be
        forecast, or a rise in MAE as well as RMSE.
    model, shipped, data, until, logged
        The model's id and its `cv` and `test` scores; the rows' fingerprint and latest date; and
        whether they held the predictions.
    summary, notices : list of str
        The findings, and what was converted or left out.

    Examples
    --------
    >>> found = model.monitor(next_month)
    >>> found.action, found.faults[0].column
    ('mend', 'area')
    """

    action: Action = "wait"
    verdict: Health = "unknown"
    faults: list[Fault] = []
    missing_series: list[str] = []
    obstacle: str | None = None
    tracks: list[Track] = Field([], exclude=True)
    inputs_checked: bool = False
    moved: list[str] = []
    inputs: list[InputDrift] = []
    model: str  # Its id.
    candidate: str
    shipped: dict[str, float | None]  # The metric as the report had it: for `cv` and `test`.
    target: str
    unit: str = ""  # The target's, such as "$". Numbers hold 12% as 0.12.
    data: str  # The fingerprint of the rows.
    rows: int
    until: str | None  # The latest date that three of them reach; in a forecast, the very latest.
    set_aside: int
    left_out: dict[str, int]  # How many other rows were not judged, by the reason.
    logged: bool  # Whether the predictions are the file's own.
    summary: list[str] = []
    notices: list[str]
    columns: list[str] = Field([], exclude=True)  # The names that a stored notice may quote.

    @field_serializer("notices")
    def _without_cells(self, notices: list[str]) -> list[str]:
        return [without_cells(notice, self.columns) for notice in notices]

    @property
    def failed(self) -> bool:
        """Whether someone should act.

        Returns
        -------
        bool
            True if the action is "retrain" or "mend". Drift alone does not fail it.

        Examples
        --------
        >>> model.monitor(next_month).failed
        False
        """
        return self.action in ("retrain", "mend")

    @property
    def table(self) -> pd.DataFrame:
        """The scores as text, for display.

        Returns
        -------
        DataFrame
            By metric: the score now, its 95% interval, and the promised score.

        Examples
        --------
        >>> print(model.monitor(next_month).table)
        """
        shown = {score.label: score.shown for score in self.scores.values()}
        return pd.DataFrame.from_dict(shown, "index", columns=["Now", "95% interval", "Promised"])

    def to_dict(self) -> dict[str, Any]:
        """Return all findings as plain values, as `fitgate monitor --json` prints them.

        Returns
        -------
        dict
            Every attribute and `failed`, the action first, ready for `json.dumps`. Its notices
            quote no cell.

        Examples
        --------
        >>> model.monitor(next_month).to_dict()["scores"]["mae"]["value"]
        """
        first = {"action": self.action, "verdict": self.verdict, "failed": self.failed}
        return first | self.model_dump(mode="json")

    def __repr__(self) -> str:
        table = [self.table.to_string()] if self.scores else []
        return "\n".join([*self.summary, *table, *self.notices])

    __str__ = __repr__

    def _repr_html_(self) -> str:
        first, *rest = map(escape, self.summary)
        notices = (f'<span style="opacity:.7">{escape(notice)}</span>' for notice in self.notices)
        table = self.table.to_html() if self.scores else ""
        return f"<div><p>{'<br>'.join([f'<b>{first}</b>', *rest, *notices])}</p>{table}</div>"
