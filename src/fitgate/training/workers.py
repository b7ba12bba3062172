"""Where fits run: processes on this machine, or a Dask cluster.

The place changes no result, so it is set in the environment and not in params.yaml.
"""

import multiprocessing
import os
import pickle
import signal
import threading
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed

import joblib

from fitgate.config import Candidate
from fitgate.runtime.errors import FitgateError, cause, quote
from fitgate.training.fitting import Fit, fit_fold
from fitgate.training.problem import Problem

Task = tuple[str, Candidate, int | None]  # The fit's fingerprint, the candidate and the fold.
Results = Iterator[tuple[Task, Fit]]

_problem: Problem  # In a worker on this machine.


def run_fits(problem: Problem, tasks: Sequence[Task]) -> Results:
    """Fit side by side, and yield each result as it arrives."""
    jobs = os.environ.get("FITGATE_JOBS") or str(joblib.cpu_count())
    if not jobs.isdecimal() or int(jobs) < 1:
        raise FitgateError(f"FITGATE_JOBS must be 1 or more, not {quote(jobs)}.")
    if tasks and (address := os.environ.get("DASK_SCHEDULER_ADDRESS")):
        return _on_cluster(problem, tasks, address)
    if (workers := min(int(jobs), len(tasks))) > 1:
        return _in_processes(problem, tasks, workers)
    return (_run(problem, task) for task in tasks)


def _run(problem: Problem, task: Task) -> tuple[Task, Fit]:
    return task, fit_fold(problem, *task[1:])


def _in_processes(problem: Problem, tasks: Sequence[Task], workers: int) -> Results:
    # On Linux these are forks, which share the table and need not import the libraries again.
    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(problem,))
    try:
        for done in as_completed([pool.submit(_run_in_worker, task) for task in tasks]):
            yield done.result()
    except (BrokenExecutor, MemoryError):
        raise FitgateError(
            "A worker died, most likely for lack of memory. Finished candidates are kept. Run "
            "`dvc repro` again, with FITGATE_JOBS=1 to use less memory."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(problem: Problem) -> None:
    global _problem
    _problem = problem
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker without a traceback.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_in_worker(task: Task) -> tuple[Task, Fit]:
    return _run(_problem, task)


def _on_cluster(problem: Problem, tasks: Sequence[Task], address: str) -> Results:
    try:
        import distributed
    except ImportError:
        raise FitgateError(
            "DASK_SCHEDULER_ADDRESS is set, but the package `distributed` is not installed."
        ) from None
    try:
        with distributed.Client(address, timeout=10) as client, joblib.parallel_config("dask"):
            # The table is a task of its own, which each worker fetches once. Scattered data
            # would be lost with a worker; a task is run again. Dask warns of its size.
            with warnings.catch_warnings(action="ignore"):
                table = client.submit(pickle.loads, pickle.dumps(problem), pure=False)
            parallel = joblib.Parallel(
                -1, return_as="generator_unordered", batch_size=1, pre_dispatch="all"
            )
            yield from parallel(joblib.delayed(_run)(table, task) for task in tasks)
    except (OSError, TimeoutError, distributed.KilledWorker, distributed.CancelledError) as error:
        raise FitgateError(
            f"The Dask cluster at {address} failed ({cause(error)}). Finished candidates are kept. "
            "Run again, or unset DASK_SCHEDULER_ADDRESS to fit on this machine."
        ) from None
