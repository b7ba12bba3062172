"""`fitgate fetch`"""

import click

from fitgate.cli import console


@click.command("fetch")
@click.option("--refit", is_flag=True, help="If no copy is kept, run the pipeline to fit it again.")
def command(refit: bool) -> None:
    """Bring the champion to models/shipped, from the MLflow server or DVC's storage.

    Nothing is decided, and no alias moves.
    """
    from fitgate.project.fetch import fetch

    fetch(refit, console)
