"""What monitoring found, as one page."""

from collections.abc import Sequence

import pandas as pd

from fitgate.monitoring.findings import Monitored, Slice, Track
from fitgate.report import drawing
from fitgate.report.templating import environment

MOST_PARTS = 60  # Rows in one table of segments or series.


def render(found: Monitored, table: str) -> str:
    """Return the page. `table` is the name of the file that was monitored."""
    template = environment().get_template("monitor.html")
    plots = [_plot(track, found.target) for track in found.tracks]
    return template.render(
        found=found, table=table, places=_places, plots=plots, most_parts=MOST_PARTS
    )


def _plot(track: Track, target: str) -> drawing.Plot:
    """Plot a series against its forecasts. One that was logged without an interval has no band."""
    rows = pd.DataFrame(track.values, index=track.times)
    forecasts = rows.drop(columns="actual").dropna(subset="predicted")
    bounds = dict.fromkeys(["lower", "upper"], forecasts["predicted"])
    return drawing.forecast(track.label, rows["actual"].rename(target), forecasts.fillna(bounds))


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
