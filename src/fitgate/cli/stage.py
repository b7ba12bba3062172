"""`fitgate stage`"""

import click

from fitgate.cli import console
from fitgate.project.pipeline import STAGES, run_stage


@click.command("stage")
@click.argument("name", type=click.Choice(list(STAGES)))
@click.argument("watched", nargs=-1)
def command(name: str, watched: tuple[str, ...]) -> None:
    """Run one stage, as dvc.yaml does.

    WATCHED is there for DVC to compare, and is not read.
    """
    run_stage(name, console)
