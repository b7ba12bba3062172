"""Refusing a table that would not fit in memory, before the system ends the process over it."""

import math
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd

from fitgate.runtime.errors import FitgateError
from fitgate.tables.table import FRAME

# Typing tables of 1.5 million rows took 2.6 to 4.5 times the memory of their cells.
PEAK_OVER_CELLS = 3
_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def within_memory(path: str, parts: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Yield the parts of a table that is to be held whole, and stop once they are too much.

    A compressed file's size tells nothing of its table's, so the parts themselves are weighed.
    """
    if path == FRAME:  # It is in memory already, and a model reads many small ones.
        yield from parts
        return
    memory, held, rows = _usable_bytes(), 0, 0
    for part in parts:
        held, rows = held + part.memory_usage().sum(), rows + len(part)
        if held * PEAK_OVER_CELLS > memory:
            raise FitgateError(
                f"{path} is too large for the {memory / 1e9:.1f} GB of memory here, of which its "
                f"cells may take a third: its first {rows:,} rows take {held / 1e9:.1f} GB. Give "
                "fewer rows or columns, or use a machine with more memory."
            )
        yield part


def _usable_bytes() -> float:
    """Return the least of the machine's memory, a container's limit and what `ulimit -v` leaves.

    Windows needs no limit, as it refuses an allocation where others end the process later.
    """
    if sys.platform == "win32":
        return math.inf
    import resource

    page = os.sysconf("SC_PAGE_SIZE")
    limits = [page * os.sysconf("SC_PHYS_PAGES")]
    for name in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(name).read_bytes()))
    if (addresses := resource.getrlimit(resource.RLIMIT_AS)[0]) > 0:
        with suppress(OSError):
            limits.append(addresses - page * int(Path("/proc/self/statm").read_bytes().split()[0]))
    return min(limits)
