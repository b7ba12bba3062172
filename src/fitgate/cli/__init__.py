"""The command line: one short file a command, imported when it runs. Only this package prints."""

import atexit
import gc
import importlib
import os
import pkgutil
import sys

import click

from fitgate.cli import console
from fitgate.runtime.errors import FitgateError

COMMANDS = sorted({found.name for found in pkgutil.iter_modules(__path__)} - {"console", "options"})


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return importlib.import_module(f"fitgate.cli.{name}").command if name in COMMANDS else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fitgate")
def cli() -> None:
    """Compare regression models on your table, and ship the best by the metric you name."""


def main() -> None:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    os.environ.setdefault("DVC_NO_ANALYTICS", "1")
    # Searching the libraries' objects for garbage, on import and at exit, costs a second a stage.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        cli()
    except FitgateError as error:
        message = str(error).strip()
    except OSError as error:
        message = f"{error.filename or 'A read or write failed'}: {error.strerror or error}."
    except MemoryError:
        message = "There is not enough memory for this table."
    console.warn(f"Error: {message}", "red")
    sys.exit(1)
