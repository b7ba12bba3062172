import importlib

import click

from fitgate.cli import console

STAGES = ("clean", "split", "train", "evaluate", "select")


@click.command("stage")
@click.argument("name", type=click.Choice(STAGES))
@click.argument("watched", nargs=-1)
def command(name: str, watched: tuple[str, ...]) -> None:
    """Run one stage, as dvc.yaml does. WATCHED is there for DVC to compare, and is not read."""
    importlib.import_module(f"fitgate.project.stages.{name}").run(console)
