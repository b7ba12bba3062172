"""The terminal: sentences, tables and progress. Plain lines wherever no one is watching."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

_bars: list[Progress] = []


def _console(stderr: bool = False) -> Console:
    """Return a console; for a pipe or CI, one without colours that never wraps a table."""
    console = Console(stderr=stderr, highlight=False, markup=False, emoji=False)
    if os.environ.get("CI") or not console.is_terminal:
        return Console(stderr=stderr, force_terminal=False, width=10_000, markup=False)
    return console


def _text(line: str, style: str = "") -> Text:
    """Return a line as plain text: no markup, and no control codes for the terminal to obey."""
    return Text(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line), style=style)


def say(line: str = "", style: str = "", stderr: bool = False) -> None:
    for bar in _bars:  # A line must not be written across a bar.
        bar.stop()
    _console(stderr).print(_text(line, style), soft_wrap=True)
    for bar in _bars:
        bar.start()


def warn(line: str, style: str = "yellow") -> None:
    say(line, style, stderr=True)


def table(header: Sequence[str], rows: Sequence[Sequence[str]], words: Sequence[int]) -> None:
    """Print a table. `words` has the positions of the text columns; the others align right."""
    grid = Table(box=None, pad_edge=False, header_style="bold")
    for position, title in enumerate(header):
        side = "left" if position in words else "right"
        grid.add_column(_text(title), justify=side, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        grid.add_row(*map(_text, row))
    _console().print(grid)


@contextmanager
def progress(title: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Show a bar for the length of the block, and yield the function that advances it."""
    console = _console(stderr=True)
    with Progress(
        console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False
    ) as bar:
        task = bar.add_task(title, total=total)
        _bars.append(bar)
        try:
            yield lambda steps: bar.advance(task, steps)
        finally:
            _bars.remove(bar)
