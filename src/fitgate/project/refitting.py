"""Running the stages that fit and score, to make again a model of which no copy is kept."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from fitgate.config import load_params
from fitgate.evaluation.comparison import Comparison
from fitgate.project import loading, paths
from fitgate.project.pipeline import write_pages


def compare_here(**environment: str) -> Comparison | None:
    """Run the stages before `select`, and return their outputs, or None if one fails.

    They decide nothing, so the last verdict's pages stand.
    """
    pages = {path.name: path.read_text("utf-8") for path in paths.PAGES if path.exists()}
    command = [sys.executable, "-m", "dvc", "repro", "evaluate"]
    if subprocess.run(command, env=os.environ | environment).returncode:
        return None
    write_pages(pages)
    return loading.comparison(load_params(paths.PARAMS))


@contextmanager
def comparison_at(commit: str) -> Iterator[Comparison | None]:
    """Yield what `compare_here` gives in a temporary copy of a commit."""
    top, inside = (paths.git("rev-parse", what) for what in ("--show-toplevel", "--show-prefix"))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        paths.git("clone", "--quiet", "--shared", "--no-checkout", top, scratch)
        paths.git("-C", scratch, "checkout", "--quiet", commit)
        if not Path(scratch, inside, paths.PARAMS).exists():  # The project has moved since.
            yield None
            return
        with chdir(Path(scratch, inside)):
            yield compare_here(DVC_ROOT=str(paths.dvc_root()))
