"""The user's own models and functions: importing them, and finding what must ship with them."""

import ast
import importlib.util
import io
import pickle
import pkgutil
import sys
import sysconfig
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from fitgate.files import Folder, fingerprint
from fitgate.runtime.errors import FitgateError, cause, suggest


def import_object(path: Any, where: str) -> Any:
    """Import a class or function by its path, or return an object as it is.

    `where` names the key of params.yaml in an error.
    """
    if not isinstance(path, str):
        return path
    module_name, _, name = path.removeprefix("src.").replace(":", ".").rpartition(".")
    try:
        module = pkgutil.resolve_name(f"{module_name}:")
    except Exception as error:  # Importing runs the user's code, which may raise anything.
        parent = sys.modules.get(module_name.rpartition(".")[0])
        beside = pkgutil.iter_modules(getattr(parent, "__path__", None))
        hint = suggest(module_name.rpartition(".")[2], [found.name for found in beside])
        raise FitgateError(
            f"params.yaml, {where}: cannot import {path} ({cause(error)}). "
            + (hint if hint.startswith("Did") else "Install its package, or put it in src/.")
        ) from None
    if not hasattr(module, name):
        hint = suggest(name, [known for known in dir(module) if not known.startswith("_")])
        raise FitgateError(f"params.yaml, {where}: {module_name} has no {name}. {hint}")
    return getattr(module, name)


@dataclass(frozen=True)
class Dependencies:
    """What an object needs in order to load somewhere else."""

    files: dict[str, bytes] = field(default_factory=dict)  # Modules that no installer put here.
    requirements: tuple[str, ...] = ()
    fingerprint: str = ""
    history: int = 0  # The periods of each series that it reads, beyond its rows of features.


def dependencies_of(thing: Any, path: Any) -> Dependencies:
    """Return the user's modules and the installed packages that an object needs to load.

    Pickling it shows which modules it comes from, and the imports of the user's own are followed
    from there. `path` is the import path that it was found at, if any.
    """
    recorder = _Recorder(buffer := io.BytesIO())
    try:
        recorder.dump(thing)
    except (pickle.PicklingError, TypeError) as error:
        raise FitgateError(
            f"Your own code cannot be pickled, and so cannot ship ({cause(error)})."
        ) from None
    waiting = recorder.modules
    seen = {"fitgate", "__main__", *sys.stdlib_module_names}
    files: dict[str, bytes] = {}
    packages: set[str] = set()
    while name := min(waiting - seen, default=None):
        seen.add(name)
        own = _own_files(name)
        files |= own
        if not own:
            packages.update(_distributions().get(name, ()))
        waiting.update(*(_imports(source) for file, source in own.items() if file.endswith(".py")))
    pins = tuple(sorted(f"{package}=={metadata.version(package)}" for package in packages))
    named = path if isinstance(path, str) else buffer.getvalue()
    return Dependencies(files, pins, fingerprint(named, pins, sorted(files), *files.values()))


class _Recorder(cloudpickle.Pickler):  # type: ignore[misc]
    """A pickler that notes the top-level module of each class and function that it meets."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.modules: set[str] = set()

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, type | FunctionType | ModuleType):
            name = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__
            self.modules.add(str(name).partition(".")[0])
        return super().reducer_override(thing)


_distributions = cache(metadata.packages_distributions)


def _own_files(name: str) -> dict[str, bytes]:
    """Return the files of a top-level module or package, unless an installer put it there."""
    try:
        spec = importlib.util.find_spec(name)
    except ValueError:  # A module made on the fly.
        return {}
    place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    if not place or not (path := Path(place)).exists() or _is_installed(path):
        return {}
    if path.is_file():
        return {path.name: path.read_bytes()}
    folder = Folder(path)
    return {f"{name}/{file}": folder[file] for file in folder if "/." not in f"/{file}"}


def _is_installed(path: Path) -> bool:
    in_site = {"site-packages", "dist-packages"} & set(path.parts)
    return bool(in_site) or path.is_relative_to(sysconfig.get_path("stdlib"))


def _imports(source: bytes) -> set[str]:
    """Return the top-level names that a module's source imports."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:  # A draft that nothing imports.
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [n.module or "" for n in nodes if isinstance(n, ast.ImportFrom) and not n.level]
    return {name.partition(".")[0] for name in names}
