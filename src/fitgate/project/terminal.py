"""What a stage may do with the terminal that the command line hands it."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol


class Terminal(Protocol):
    """Implemented by `fitgate.cli.console`, so that only the command line prints."""

    def say(self, line: str = "", style: str = "") -> None: ...

    def warn(self, line: str) -> None: ...

    def table(
        self, header: Sequence[str], rows: Sequence[Sequence[str]], words: Sequence[int]
    ) -> None: ...

    def progress(
        self, title: str, total: int | None
    ) -> AbstractContextManager[Callable[[int], None]]: ...
