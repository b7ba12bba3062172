import click

from fitgate.cli import console
from fitgate.project.pipeline import STAGES, run_stage


@click.command("stage")
@click.argument("name", type=click.Choice(list(STAGES)))
def command(name: str) -> None:
    """Run one stage, as dvc.yaml does."""
    run_stage(name, console)
