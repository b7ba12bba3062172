"""The command line: one short file a command. Only this package prints.

A command imports what is slow inside its function, so that --help stays quick.
"""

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
    """Finds each command as the module of its name in this package, and imports only that one."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return importlib.import_module(f"fitgate.cli.{name}").command if name in COMMANDS else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fitgate")
def cli() -> None:
    """Compare regression models on your table, and ship the best by the metric you name."""


def main() -> None:
    """Run a command, and print any error that a user can act on without a traceback."""
    for stream in (sys.stdout, sys.stderr):
        encoding = None if stream.isatty() else "utf-8"  # Not the default of a pipe on Windows.
        stream.reconfigure(encoding=encoding, errors="replace")  # type: ignore[union-attr]
    os.environ.setdefault("DVC_NO_ANALYTICS", "1")
    # Searching the libraries' objects for garbage, on import and at exit, costs a second a stage.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        cli(windows_expand_args=False)  # A pattern is one table, whose files fitgate finds.
    except FitgateError as error:
        message = str(error).strip()
    except OSError as error:
        message = f"{error.filename or 'A read or write failed'}: {error.strerror or error}."
    except MemoryError:
        message = "There is not enough memory for this table."
    console.warn(f"Error: {message}", "red")
    sys.exit(1)
