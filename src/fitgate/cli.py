"""The command line. Each command imports its code when it runs, to keep start-up short."""

import atexit
import gc
import importlib
import os
import sys
from pathlib import Path
from typing import Any

import click

from fitgate import console, project
from fitgate.config import Cost, Data, Format, parse_settings, validate
from fitgate.runtime.errors import FitgateError

STAGES = ("clean", "split", "train", "evaluate", "select")

_PATH = click.Path(path_type=Path)
_settings = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="How to read the file, by the keys of params.yaml: --set data.decimal=,",
)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fitgate")
def cli() -> None:
    """Compare regression models on your table, and ship the best by the metric you name."""


@cli.command()
@click.argument("table", type=_PATH)
@click.option("--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option("--dir", "folder", type=_PATH, default=".", help="Where to make the project.")
@_settings
def init(table: Path, target: str, folder: Path, settings: tuple[str, ...]) -> None:
    """Make a project in which `dvc repro` works at once."""
    from fitgate.scaffold import init

    given = parse_settings(settings, Data) | {"path": table, "target": target}
    init.run(validate(Data, given, "--set"), folder)


@cli.command()
@click.argument("table", type=_PATH)
@click.option("-o", "--output", type=_PATH, help="A .csv, .tsv, .xlsx or .parquet file.")
@click.option("--model", type=_PATH, default=project.SHIPPED, help="A shipped model's folder.")
@_settings
def predict(table: Path, output: Path | None, model: Path, settings: tuple[str, ...]) -> None:
    """Return TABLE's rows with `prediction`, `lower` and `upper` added."""
    from fitgate.commands import predict

    predict.run(table, output, model, _format(settings))


@cli.command()
@click.argument("table", type=_PATH)
@click.argument("more", nargs=-1, metavar="")
@click.option("--actual", required=True, metavar="COLUMN", help="The true values.")
@click.option("--predicted", required=True, multiple=True, metavar="COLUMN...", help="One or more.")
@click.option("--under", default=1.0, help="For `cost`: the price of a unit too low.")
@click.option("--over", default=1.0, help="For `cost`: the price of a unit too high.")
@click.option("--history", type=_PATH, help="For `mase`: a table of the training rows.")
@click.option("--season", type=click.IntRange(1), help="For `mase`: the history's season, in rows.")
@click.option("--json", "as_json", is_flag=True, help="Print {column: {metric: value}}.")
@_settings
def score(table: Path, more: tuple[str, ...], **options: Any) -> None:
    """Judge predictions made anywhere, by every metric."""
    from fitgate.commands import score

    cost = validate(Cost, {side: options.pop(side) for side in ("under", "over")}, "The prices")
    options["predicted"] += more
    score.run(table, form=_format(options.pop("settings")), cost=cost, **options)


@cli.command()
@click.option("--port", type=click.IntRange(1, 65535), default=5000, show_default=True)
@click.option("--browser/--no-browser", default=True, help="Open the page in a browser.")
def ui(port: int, browser: bool) -> None:
    """Start a lean MLflow UI, opened on the leaderboard."""
    from fitgate.commands import ui

    ui.run(port, browser)


@cli.command()
def sync() -> None:
    """Bring the MLflow store in line with DVC's outputs."""
    from fitgate.commands import sync

    sync.run()


@cli.command()
@click.argument("name", type=click.Choice(STAGES))
def stage(name: str) -> None:
    """Run one stage, as dvc.yaml does."""
    importlib.import_module(f"fitgate.stages.{name}").run()


def _format(settings: tuple[str, ...]) -> Format:
    return validate(Format, parse_settings(settings, Format), "--set")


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
        if "data." in message and "params.yaml" not in message:
            in_project = sys.argv[1] == "stage"
            message += " (Keys go in params.yaml" + (
                ".)" if in_project else "; here, --set KEY=VALUE.)"
            )
    except OSError as error:
        message = f"{error.filename or 'A read or write failed'}: {error.strerror or error}."
    except MemoryError:
        message = "There is not enough memory for this table."
    console.warn(f"Error: {message}", "red")
    sys.exit(1)
