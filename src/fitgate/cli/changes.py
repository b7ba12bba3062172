"""`fitgate changes`"""

import click

from fitgate.project import paths


@click.command("changes")
@click.argument("base", default="main")
def command(base: str) -> None:
    """Say, in Markdown, what differs from a branch or commit: model, scores, data and settings."""
    from fitgate.project.changes import since

    paths.enter()
    click.echo(since(base))
