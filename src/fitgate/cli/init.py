"""`fitgate init`"""

from pathlib import Path
from typing import Any

import click

from fitgate.cli import console, options
from fitgate.config import Data, Forecast, parse_settings


@click.command("init")
@click.argument("table", type=options.PATH)
@click.option("--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option("--dir", "folder", type=options.PATH, default=".", help="Where to make the project.")
@click.option(
    "--effort",
    type=click.Choice(["quick", "default", "best"]),
    default="default",
    help="How much time the candidates may take.",
)
@click.option("--horizon", type=int, metavar="N", help="Forecast this many periods of each series.")
@options.settings
def command(
    table: Path,
    target: str,
    folder: Path,
    effort: Any,
    horizon: int | None,
    settings: tuple[str, ...],
) -> None:
    """Make a project in which `dvc repro` works at once.

    Here --set takes any key of the sections `data` and `forecast`.
    """
    from fitgate.project.scaffold import init
    from fitgate.proposal import propose

    of_forecast = [setting for setting in settings if setting.startswith("forecast.")]
    forecast = parse_settings(of_forecast, Forecast, "forecast")
    if horizon is not None:
        forecast["horizon"] = horizon
    data = parse_settings([s for s in settings if s not in of_forecast], Data)
    data |= {"path": table, "target": target}
    init.refuse_overwriting(folder)
    with options.reading_a_file(), console.progress("Reading", None):
        proposal = propose({"data": data, "forecast": forecast or None}, None, effort, "--set")
    init.run(proposal, folder, console)
