"""What happened to a table on its way in, as sentences."""

from fitgate.config import Params
from fitgate.runtime.cells.text import name_key
from fitgate.runtime.errors import count, quote
from fitgate.tables.cleaning import LATE, DataReport


def about_reading(report: DataReport, params: Params) -> list[str]:
    """Return which rows were dropped, which columns were left out unasked, and any notices."""
    dropped = [
        f"Dropped {count(n, 'row')}: {rule}." for rule, n in report.rows_dropped.items() if n
    ]
    asked = [*params.data.drop, params.data.weight, params.data.id, params.split.key]
    expected = {name_key(name) for name in asked if name}
    left_out = [
        f"Left out {quote(name)}: it is {why}. Name it in data.types to keep it."
        for name, why in report.left_out.items()
        if name_key(name) not in expected and why != LATE  # That has a notice of its own.
    ]
    return [*dropped, *left_out, *report.notices]
