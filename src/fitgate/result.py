"""What `compare` returns, and all that a notebook can ask of it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from fitgate.config import Selection, validate
from fitgate.evaluation.prediction_tables import prediction_table
from fitgate.evaluation.project_metrics import check_selection
from fitgate.files import saving
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.model.model import Model
from fitgate.project.outputs import refuse_harm
from fitgate.promotion.outcome import Outcome, conclude
from fitgate.report import board, pages, verdict
from fitgate.report.gallery import Gallery, Picture
from fitgate.report.reported_model import best_candidate
from fitgate.runtime.errors import FitgateError

Place = str | os.PathLike[str]


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """What `compare` returns: every candidate's scores, the verdict, and the model to use.

    Print it, or show it in a notebook, for the leaderboard and the verdict.

    Attributes
    ----------
    notices : list of str
        What was guessed, dropped or converted on the way.
    champion : Model or None
        The model that the winner had to stand up to.
    outcome : Outcome
        The whole comparison and decision, in fitgate's internal form.

    Examples
    --------
    >>> result = fitgate.compare(homes, "price", "mae")
    >>> print(result.verdict)
    >>> result.model.predict(new_homes)
    """

    outcome: Outcome
    champion: Model | None
    notices: list[str]
    _index: pd.Index | None = None  # That of the frame that was compared.
    _effort: str | None = None  # That at which the candidates were chosen, unless they were listed.

    @property
    def winner(self) -> str | None:
        """The name of the candidate that the metric picked, whether or not it shipped.

        Returns
        -------
        str or None
            None if no candidate is eligible.

        Examples
        --------
        >>> result.winner
        'lightgbm'
        """
        return self.outcome.decision.winner

    @property
    def shipped(self) -> bool:
        """Whether the winner passed every check.

        Returns
        -------
        bool
            If not, `verdict` says which check failed and what to do.

        Examples
        --------
        >>> result.shipped
        True
        """
        return self.outcome.action == "ship"

    @property
    def verdict(self) -> str:
        """The decision in words.

        Returns
        -------
        str
            At most five sentences, one a line: what shipped, how far off it is, and who came near.

        Examples
        --------
        >>> print(result.verdict)
        """
        return "\n".join(verdict.Verdict.of(self.outcome).sentences)

    @property
    def model(self) -> Model:
        """The model to use.

        Returns
        -------
        Model
            The winner or, where it could not replace the champion, the champion.

        Raises
        ------
        FitgateError
            With the verdict, if nothing shipped and there is no champion.

        Examples
        --------
        >>> result.model.save("price_model")
        """
        if self.outcome.model is None:
            raise FitgateError(self.verdict)
        return self.outcome.model

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """Every score of every candidate, best first.

        Returns
        -------
        DataFrame
            By candidate: `cv_` and `test_` scores for every metric, `test_pinball`, `fit_seconds`,
            `predict_us`, `size_mb` and `status`.

        Examples
        --------
        >>> result.leaderboard[["cv_mae", "cv_rmse"]]
        """
        return board.frame(self.outcome)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every candidate's predictions of the rows that its fit had not seen.

        Returns
        -------
        DataFrame
            `part` ("cv" or "test"), `fold`, `actual` and a column for each candidate, on the rows'
            own index or, from a file, their lines. For a forecast it is the backtest, and also has
            the keys, the time, `origin`, `step` and the winner's `prediction`, `lower` and `upper`.
            Those bounds are calibrated on the folds, so judge them on the test. Under
            `split.repeats` a row comes once for each repeat. The first stretch of a time split has
            no predictions.

        Examples
        --------
        >>> test = result.predictions.query("part == 'test'")
        >>> (test[result.winner] - test["actual"]).abs().nlargest(5)
        """
        comparison = self.outcome.comparison
        table = prediction_table(comparison, best_candidate(self.outcome))
        if isinstance(comparison.dataset, SeriesDataset):
            return table
        if self._index is None:
            return table.set_axis(comparison.dataset.report.places.as_index(table.index))
        return table.set_axis(self._index[table.index - 1])  # A frame's rows are counted from 1.

    def select(self, metric: str | None = None, **keys: Any) -> "Result":
        """Decide again, by another metric or other rules. This fits nothing.

        Parameters
        ----------
        metric : str, optional
            The metric to rank by. By default, the same as before.
        **keys
            Other keys of the section `selection` in params.yaml, such as `gates`, or
            `candidate` to choose one by name. None takes a key out.

        Returns
        -------
        Result
            A new result. This one stays as it is.

        Examples
        --------
        >>> result.select("rmse", gates={"r2": {"min": 0.8}}).winner
        """
        comparison, before = self.outcome.comparison, self.outcome.selection
        given = before.model_dump(exclude_unset=True) | keys
        if metric is not None:
            given["metric"] = metric
        selection = validate(Selection, given, "select")
        check_outside_project(selection, comparison.metrics)
        outcome = conclude(comparison, selection, self.champion, effort=self._effort)
        return replace(self, outcome=outcome)

    @cached_property
    def importance(self) -> pd.DataFrame:
        """How much the winner leans on each feature: the report's permutation importances.

        Returns
        -------
        DataFrame
            By feature, the most important first. `importance` is how much the MAE of held-out rows
            grows when the feature is shuffled or, for a yes/no target, their Brier score.
            Chance can put a useless one a little below 0.
            In a forecast, the target's own past is not shuffled, and has no row.

        Examples
        --------
        >>> result.importance.head(10)
        """
        return self.outcome.comparison.importances(best_candidate(self.outcome)).to_frame()

    @cached_property
    def plots(self) -> Mapping[str, Picture]:
        """The report's plots of the winner. Each shows in a notebook, and so do all together.

        Returns
        -------
        mapping of str to Picture
            "predicted", "errors", "histogram" and, if any feature matters, "importance". A forecast
            also has one for each series, such as "series north", the largest error first.
            A yes/no target has "calibration" in place of the first three.

        Examples
        --------
        >>> result.plots["errors"].save("errors.svg")
        """
        return Gallery(self.outcome, best_candidate(self.outcome))

    def report(self, path: Place) -> None:
        """Write the page that `dvc repro` writes to reports/report.html.

        Parameters
        ----------
        path : path
            The HTML file to write or replace.

        Examples
        --------
        >>> result.report("report.html")
        """
        page = pages.render(self.outcome, None, pages.now())["report.html"]
        refuse_harm(file := Path(path).expanduser())
        with saving(file) as stream:
            stream.write(page.encode())

    def __repr__(self) -> str:
        shown = board.leaderboard(self.outcome)
        table = pd.DataFrame(shown.rows, columns=shown.header).to_string(index=False)
        notes = verdict.Verdict.of(self.outcome).notes + self.notices
        return "\n\n".join(filter(None, [table, self.verdict, "\n".join(notes)]))

    def _repr_html_(self) -> str:
        return pages.render_notebook(self.outcome, self.notices)


def check_outside_project(selection: Selection, metrics: dict[str, Any]) -> None:
    """Refuse a selection that names an unknown metric, or that only a project can follow."""
    check_selection(selection, metrics)
    if selection.pin:
        raise FitgateError("selection.pin belongs to a project. Here, use fitgate.load(folder).")
