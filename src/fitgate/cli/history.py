"""`fitgate history`"""

import json
from typing import TYPE_CHECKING

import click

from fitgate.cli import console
from fitgate.runtime.errors import FitgateError, count

if TYPE_CHECKING:
    from fitgate.project.records import Shipment


@click.command("history")
@click.option("--json", "as_json", is_flag=True, help="Print a list, with every score.")
def command(as_json: bool) -> None:
    """List every model that has shipped, oldest first, with the line that pins it."""
    from fitgate.config import load_params
    from fitgate.project import listing, paths
    from fitgate.tracking.store import NoStoreError, open_store

    paths.enter()
    tracking = load_params(paths.PARAMS).tracking
    try:
        with open_store(tracking, paths.origin(), only_read=True) as store:
            shipments, serving = listing.listed(store)
    except FitgateError as error:
        shipments, serving = listing.listed(None)
        if not isinstance(error, NoStoreError):
            console.warn(f"This is git's record alone. {error}")
    if as_json:
        listed = [s.model_dump() | {"in_service": at == serving} for at, s in enumerate(shipments)]
        return print(json.dumps(listed, indent=2))
    for at, shipment in enumerate(shipments):
        console.say(_line(shipment, at == serving), "bold" if at == serving else "")
    if not shipments:
        console.warn("Nothing has shipped yet. Run `dvc repro`.")


def _line(shipment: "Shipment", is_serving: bool) -> str:
    from fitgate.tracking.notes import display

    name = shipment.metric or "mae"  # The registry alone does not say what a model was chosen by.
    label, show = display(name, shipment.unit)
    chosen_by = "by " if shipment.metric else ""
    scores = [
        f"{title} {show(value)}"
        for part, title in (("cv", "CV"), ("test", "test"))
        if (value := shipment.scores.get(part, {}).get(name)) is not None
    ]
    parts = [
        (f"v{shipment.version}" if shipment.version else "-") + " (in service)" * is_serving,
        shipment.date,
        shipment.candidate,
        scores and f"{chosen_by}{label}: {', '.join(scores)}",
        shipment.data and f"{count(shipment.rows or 0, 'row')} of data {shipment.data[:8]}",
        f'pin: "{shipment.fingerprint}"',
        shipment.reason,
    ]
    return "  ".join(str(part) for part in parts if part)
