"""`fitgate sync`"""

import click

from fitgate.cli import console


@click.command("sync")
def command() -> None:
    """Bring the MLflow store in line with DVC's outputs.

    It logs the settings in dvc.lock, and not edits that have yet to run. Nothing is logged twice,
    and no other experiment is touched.
    """
    from fitgate.project.sync import sync

    console.say(sync())
