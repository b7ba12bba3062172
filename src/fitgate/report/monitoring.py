"""What monitoring found, as one page."""

from collections.abc import Sequence

from fitgate.monitoring.findings import Monitored, Slice
from fitgate.report.templating import environment


def render(found: Monitored, table: str) -> str:
    """Return the page. `table` is the name of the file that was monitored."""
    template = environment().get_template("monitor.html")
    return template.render(found=found, table=table, places=_places)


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
