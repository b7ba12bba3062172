"""The report's plots one by one, as pictures that show in a notebook and can be saved."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

from fitgate.evaluation.comparison import Comparison
from fitgate.files import saving
from fitgate.promotion.outcome import Outcome
from fitgate.report import drawing, wording
from fitgate.report.forecast_rows import backtest_rows, coming_rows
from fitgate.report.forecast_summary import ForecastSummary
from fitgate.report.forecasts import ranked_series
from fitgate.report.inspection import DOTS, Inspector
from fitgate.report.reported_model import ReportedModel
from fitgate.report.series_plots import SeriesPlotter
from fitgate.report.templating import environment, short
from fitgate.runtime.errors import FitgateError, quote, some, suggest

MOST_SHOWN = 8  # In one cell of a notebook. A forecast may have a plot for thousands of series.
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class Picture:
    """One plot, which shows in a notebook and needs no style sheet or script.

    Attributes
    ----------
    title : str
        What it shows.
    svg : str
        The picture, as an SVG document.

    Examples
    --------
    >>> result.plots["importance"]
    """

    title: str
    svg: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture as SVG, which browsers and slide programs open.

        Parameters
        ----------
        path : path
            The file to write or replace. Its name must end in .svg.

        Examples
        --------
        >>> result.plots["importance"].save("importance.svg")
        """
        file = Path(path).expanduser()
        if file.suffix.lower() != ".svg":
            raise FitgateError(f"{path}: a plot is saved as SVG. End the file's name in .svg.")
        with saving(file) as stream:
            stream.write(self.svg.encode())

    def _repr_svg_(self) -> str:
        return self.svg


class Gallery(Mapping[str, Picture]):
    """Pictures by name, each drawn when it is asked for. A notebook shows the first few."""

    def __init__(self, outcome: Outcome, candidate: str) -> None:
        reported = ReportedModel.candidate(outcome.comparison, candidate)
        inspector = Inspector(outcome.comparison, reported)
        plots = inspector.plots(reported, DOTS)
        if leading := inspector.leading_features(reported):
            scale = wording.factor(reported.target)
            rises = [(name, scale * rise) for name, rise in leading]
            metric = outcome.comparison.plain_error.label
            plots["importance"] = drawing.importances(rises, metric, reported.target.unit)
        self._draw: dict[str, Callable[[], Picture]] = {
            name: partial(_picture, plot, candidate) for name, plot in plots.items()
        }
        if summary := ForecastSummary.of(outcome, reported):
            self._draw |= _series_pictures(summary, outcome)

    def __getitem__(self, name: str) -> Picture:
        if name not in self._draw:
            raise KeyError(f"There is no plot {quote(name)}. {suggest(name, self._draw)}")
        return self._draw[name]()

    def __iter__(self) -> Iterator[str]:
        return iter(self._draw)

    def __len__(self) -> int:
        return len(self._draw)

    def __repr__(self) -> str:
        return f"<fitgate plots: {some(map(quote, self))}>"

    def _repr_html_(self) -> str:
        shown = {name: self[name] for name in islice(self, MOST_SHOWN)}
        template = environment().get_template("gallery.html")
        return template.render(pictures=shown, more=len(self) - len(shown))


def picture_of_errors(comparison: Comparison, candidate: str) -> Picture | None:
    """Draw a candidate's held-out errors or, for probabilities, their calibration if it has any."""
    reported = ReportedModel.candidate(comparison, candidate)
    plots = Inspector(comparison, reported).plots(reported, DOTS)
    plot = plots.get("errors") or plots.get("calibration")
    return _picture(plot, candidate) if plot else None


def _series_pictures(
    summary: ForecastSummary, outcome: Outcome
) -> dict[str, Callable[[], Picture]]:
    """Return a function that draws each series that has values, the largest error first."""
    dataset, backtest = summary.dataset, backtest_rows(summary)
    coming, _ = coming_rows(dataset, outcome)
    plotter = SeriesPlotter(dataset, backtest, coming)
    legend = {"actual": "actual", "predicted fold": "folds", "predicted": "test"}
    legend |= {"predicted coming": "coming"} if len(coming) else {}
    source = summary.candidate
    if outcome.model and len(coming) and outcome.model.card.fit != summary.comparison.fits[source]:
        source += f"; coming: the champion, {outcome.model.card.candidate}"
    names = ranked_series(dataset, backtest).dropna(subset="size")["name"]
    return {
        f"series {name}": partial(_series_picture, plotter, series, name, source, legend)
        for series, name in names.items()
    }


def _series_picture(
    plotter: SeriesPlotter, series: int, name: str, source: str, legend: Mapping[str, str]
) -> Picture:
    return _picture(plotter.plot(series, short(name)), source, legend)


def _picture(plot: drawing.Plot, source: str, legend: Mapping[str, str] | None = None) -> Picture:
    """Draw a plot under its title and the name of its model. `legend` names its lines by class."""
    template = environment().get_template("picture.html")
    svg = template.render(plot=plot, source=source, legend=legend or {})
    return Picture(plot.title, _NOT_IN_XML.sub(" ", svg).strip())
