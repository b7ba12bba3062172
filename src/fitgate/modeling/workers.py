"""Where fits run: processes on this machine, or a Dask cluster.

The place changes no result, so it is set in the environment and not in params.yaml.
"""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager

import joblib

from fitgate.config import Candidate
from fitgate.errors import FitgateError, cause, quote
from fitgate.modeling.fitting import Fit, fit_fold
from fitgate.modeling.problem import Problem

Task = tuple[str, Candidate, int | None]  # The fit's fingerprint, the candidate and the fold.


def run_fits(problem: Problem, tasks: Sequence[Task]) -> Iterator[tuple[str, int | None, Fit]]:
    """Fit side by side, and yield each result as it arrives."""
    if not tasks:
        return
    try:
        with _backend(problem):
            parallel = joblib.Parallel(return_as="generator_unordered", batch_size=1)
            yield from parallel(joblib.delayed(_run)(problem, task) for task in tasks)
    except (BrokenExecutor, MemoryError):
        raise FitgateError(
            "A worker died, most likely for lack of memory. Finished candidates are kept. Run "
            "`dvc repro` again, with FITGATE_JOBS=1 to use less memory."
        ) from None


def _run(problem: Problem, task: Task) -> tuple[str, int | None, Fit]:
    fit, candidate, fold = task
    return fit, fold, fit_fold(problem, candidate, fold)


@contextmanager
def _backend(problem: Problem) -> Iterator[None]:
    address = os.environ.get("DASK_SCHEDULER_ADDRESS")
    if not address:
        jobs = os.environ.get("FITGATE_JOBS") or str(joblib.cpu_count())
        if not jobs.isdecimal() or int(jobs) < 1:
            raise FitgateError(f"FITGATE_JOBS must be 1 or more, not {quote(jobs)}.")
        with joblib.parallel_config("loky", n_jobs=int(jobs), inner_max_num_threads=1):
            yield
        return
    try:
        import distributed
    except ImportError:
        raise FitgateError(
            "DASK_SCHEDULER_ADDRESS is set, but fitgate's `dask` extra is not installed."
        ) from None
    try:
        # Scattering sends the table to each worker once, not once for every fit.
        with (
            distributed.Client(address, timeout=10),
            joblib.parallel_config("dask", n_jobs=-1, scatter=[problem]),
        ):
            yield
    except (OSError, TimeoutError, distributed.KilledWorker, distributed.CancelledError) as error:
        raise FitgateError(
            f"The Dask cluster at {address} failed ({cause(error)}). Finished candidates are kept. "
            "Run again, or unset DASK_SCHEDULER_ADDRESS to fit on this machine."
        ) from None
