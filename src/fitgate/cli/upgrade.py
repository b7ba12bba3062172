"""`fitgate upgrade`"""

import click

from fitgate.cli import console


@click.command("upgrade")
def command() -> None:
    """Bring a project's pipeline, workflow, wheel and pins to this version.

    Your own stages and edits are kept. Where one overlaps a change, the file gets both versions
    between git's conflict markers, and the exit status is 1. It is safe to run again.
    Each == pin of fitgate's libraries becomes the installed version, even one that you changed.
    """
    from fitgate.project.scaffold import upgrade

    upgrade.run(console)
