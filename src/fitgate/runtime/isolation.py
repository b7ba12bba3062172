"""Running the code that a model carries apart from other code of the same names."""

import importlib
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

_LOCK = threading.RLock()  # sys.modules is the whole process's.


class Carried:
    """The modules in a folder. They answer to their names only inside `active()`."""

    def __init__(self, folder: Path) -> None:
        self._folder = str(folder.resolve())
        self._names = {entry.stem for entry in folder.iterdir()} - {"__pycache__"}
        self._modules: dict[str, ModuleType] = {}

    @contextmanager
    def active(self) -> Iterator[None]:
        """Let this folder's modules hide any others of their names, until the block ends."""
        with _LOCK:
            others, path = self._swap(self._modules), list(sys.path)
            sys.path.insert(0, self._folder)
            importlib.invalidate_caches()
            try:
                yield
            finally:
                sys.path[:] = path
                self._modules = self._swap(others)

    def _swap(self, incoming: dict[str, ModuleType]) -> dict[str, ModuleType]:
        names = [name for name in list(sys.modules) if name.partition(".")[0] in self._names]
        outgoing = {name: sys.modules.pop(name) for name in names}
        sys.modules.update(incoming)
        return outgoing
