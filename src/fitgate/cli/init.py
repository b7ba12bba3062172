from pathlib import Path
from typing import Any

import click

from fitgate.cli import console, options
from fitgate.config import Data, parse_settings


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
@options.settings
def command(table: Path, target: str, folder: Path, effort: Any, settings: tuple[str, ...]) -> None:
    """Make a project in which `dvc repro` works at once."""
    from fitgate.project.scaffold import init
    from fitgate.training.proposal import propose

    data = parse_settings(settings, Data) | {"path": table, "target": target}
    init.refuse_overwriting(folder)
    with options.reading_a_file(), console.progress("Reading", None):
        proposal = propose({"data": data}, None, effort, "--set")
    init.run(proposal, folder, console)
