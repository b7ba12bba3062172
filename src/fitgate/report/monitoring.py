"""What monitoring found, as one page."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from fitgate.config import Cost
from fitgate.evaluation.figures import figure, scale_of
from fitgate.evaluation.metrics import metric_table
from fitgate.monitoring.findings import Monitored, Slice, Track
from fitgate.report import drawing, wording
from fitgate.report.templating import environment
from fitgate.runtime.cells.columns import Column

MOST_SLICES = 60  # Rows in one table of segments or series.


def render(found: Monitored, table: str) -> str:
    """Return the page. `table` is the name of the file that was monitored."""
    template = environment().get_template("monitor.html")
    plots = [_plot(track, found) for track in found.tracks]
    metrics = metric_table(Cost(), found.unit)
    return template.render(
        error=partial(metrics["mae"].show, brief=True),
        show=metrics[found.metric].show if found.metric in metrics else figure,
        found=found,
        table=table,
        places=_places,
        plots=plots,
        most_parts=MOST_SLICES,
    )


def _plot(track: Track, found: Monitored) -> drawing.Plot:
    """Plot a series against its forecasts. One that was logged without an interval has no band."""
    rows = scale_of(found.unit) * pd.DataFrame(track.values, index=track.times)
    forecasts = rows.drop(columns="actual").dropna(subset="predicted")
    bounds = dict.fromkeys(["lower", "upper"], forecasts["predicted"])
    axis = wording.with_unit(Column(name=found.target, kind="number", unit=found.unit))
    return drawing.forecast(track.label, rows["actual"].rename(axis), forecasts.fillna(bounds))


def _places(parts: Sequence[Slice]) -> list[list[float | None]]:
    """Return each slice's low end, score, high end and reference, in percent of a shared axis."""
    rows = [
        [low, part.score.value, high, part.score.promised]
        for part in parts
        for low, high in [part.score.interval or (None, None)]
    ]
    known = [0, *(value for row in rows for value in row if value is not None)]
    start, width = min(known), (max(known) - min(known)) or 1
    return [[v if v is None else round(100 * (v - start) / width, 1) for v in row] for row in rows]
