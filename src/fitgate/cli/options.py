"""Options that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from fitgate.cli import console
from fitgate.config import Format, parse_settings, validate
from fitgate.files import is_stream
from fitgate.runtime.errors import FitgateError, SettingError

PATH = click.Path(path_type=Path)
settings = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="How to read the file, by the keys of params.yaml: --set data.decimal=,",
)
model = click.option(
    "--model",
    "reference",
    metavar="MODEL",
    help="A model's folder, or an address such as models:/NAME/2. By default, the project's.",
)


def _levels(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> list[float] | None:
    """Read --quantiles, which may be given several times, each with a list."""
    try:
        return [float(level) for text in given for level in text.split(",")] or None
    except ValueError:
        raise click.BadParameter("give numbers between 0 and 1, as in 0.1,0.9.") from None


quantiles = click.option(
    "--quantiles",
    multiple=True,
    callback=_levels,
    metavar="LEVELS",
    help="Add a column for each quantile: 0.1,0.9 adds `q0.1` and `q0.9`.",
)


def file_format(given: tuple[str, ...]) -> Format:
    """Return the way to read a file that the --set options give."""
    return validate(Format, parse_settings(given, Format), "--set")


@contextmanager
def reading_a_file() -> Iterator[None]:
    """Add to an error that names a key of params.yaml that here it is given with --set."""
    try:
        yield
    except SettingError as error:
        raise FitgateError(
            f"{str(error).strip()} (Here, a key is given as --set KEY=VALUE.)"
        ) from None


def say_written(rows: str, candidate: str, output: Path | None) -> None:
    """Say what went to the file of -o. Where that is a pipe, it may be standard output itself."""
    if output:
        console.say(f"Wrote {rows} by {candidate} to {output}.", stderr=is_stream(output))
