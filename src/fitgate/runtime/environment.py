"""What a model needs of a machine that its requirements.txt cannot install: Python, and OpenMP."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from .errors import FitgateError, cause


class CannotRunError(FitgateError):
    """This machine lacks something. The model's files are not at fault."""


def python_version() -> str:
    """Return this Python's version as in "3.11". Bytecode changes from one such to the next."""
    return f"{sys.version_info.major}.{sys.version_info.minor}"


def require_python(version: str | None, pickles: Iterable[bytes]) -> None:
    """Stop if these pickles, made on that version of Python, hold bytecode of another than this.

    cloudpickle stores a lambda, or a function or class that cannot be imported, as bytecode, which
    another Python runs until it crashes. What it stores by name runs on any.
    """
    if version in (None, python_version()):
        return
    if any(b"_builtin_type" in content and b"CodeType" in content for content in pickles):
        raise CannotRunError(
            f"This model holds code of your own, such as a lambda, that was compiled for Python "
            f"{version}, and this is Python {python_version()}. Use Python {version}, or train "
            "it again on this one: in a project, with `dvc repro --force`."
        )


@contextmanager
def explaining_openmp() -> Iterator[None]:
    """Turn a library's failure to load OpenMP into an error that says what to install."""
    try:
        yield
    except Exception as error:  # LightGBM raises an OSError, and XGBoost an error of its own.
        if isinstance(error, CannotRunError) or not re.search(r"\blibg?omp\.", str(error)):
            raise
        raise CannotRunError(
            f"The system library OpenMP, which LightGBM needs, does not load ({cause(error)}). "
            "Install it with `apt-get install libgomp1` on Debian or Ubuntu, `dnf install libgomp` "
            "on Fedora, or `brew install libomp` on macOS."
        ) from None


def require_lightgbm() -> None:
    """Import LightGBM, or say what it lacks. Since that can fail, modules import it on use."""
    with explaining_openmp():
        import lightgbm  # noqa: F401
