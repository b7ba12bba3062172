"""Options that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from fitgate.config import Format, parse_settings, validate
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
