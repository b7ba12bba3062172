import importlib

import click

from fitgate.cli import console

STAGES = ("clean", "split", "train", "evaluate", "select")


@click.command("stage")
@click.argument("name", type=click.Choice(STAGES))
def command(name: str) -> None:
    """Run one stage, as dvc.yaml does."""
    importlib.import_module(f"fitgate.project.stages.{name}").run(console)
