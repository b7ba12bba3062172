"""`fitgate rollback`"""

import click

from fitgate.cli import console


@click.command("rollback")
@click.argument("model", required=False)
def command(model: str | None) -> None:
    """Put the model before the champion back in service, and pin it.

    MODEL names another, by the id or the version that `fitgate history` shows. No table is read.
    A second rollback goes further back.
    """
    from fitgate.project.rollback import rollback

    rollback(model, console)
