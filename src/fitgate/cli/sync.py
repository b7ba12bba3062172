"""`fitgate sync`"""

import click

from fitgate.cli import console


@click.command("sync")
def command() -> None:
    """Bring the MLflow store in line with DVC's outputs."""
    from fitgate.project.sync import sync

    console.say(sync())
