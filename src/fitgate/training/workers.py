"""Where fits run: processes on this machine, or a Dask cluster.

The place changes no result, so it is set in the environment and not in params.yaml.
"""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    wait,
)
from dataclasses import dataclass
from typing import Any

import cloudpickle
import joblib
from joblib.externals import loky

from fitgate.config import Candidate
from fitgate.learners.chronos import CHRONOS
from fitgate.runtime.card import Scope
from fitgate.runtime.errors import FitgateError, cause, quote
from fitgate.training.fitting import FitPart, FitResult, fit_part
from fitgate.training.problem import Problem

CLUSTER_SECONDS = 10  # How long to wait for a scheduler, and then for its first worker.


@dataclass(frozen=True)
class WorkerInputs:
    """What every worker is given once."""

    problems: dict[Scope, Problem]
    candidates: dict[str, Candidate]  # By the fit's fingerprint.


Assignment = tuple[str, FitPart]  # A candidate's fingerprint, and which of its fits to make.
Batch = list[Assignment]  # What one worker does at a stretch.
Results = Iterator[tuple[Assignment, FitResult]]

_inputs: WorkerInputs  # In a worker on this machine.


def run_fits(inputs: WorkerInputs, assignments: Sequence[Assignment]) -> Results:
    """Fit side by side, and yield each result as it arrives."""
    jobs = os.environ.get("FITGATE_JOBS") or str(joblib.cpu_count())
    if not jobs.isdecimal() or int(jobs) < 1:
        raise FitgateError(f"FITGATE_JOBS must be 1 or more, not {quote(jobs)}.")
    batches = _batches(inputs, assignments)
    if batches and (address := os.environ.get("DASK_SCHEDULER_ADDRESS")):
        return _on_cluster(inputs, batches, address)
    if (
        workers := min(int(jobs), len(batches))
    ) > 1 and not multiprocessing.current_process().daemon:
        return _in_processes(inputs, batches, workers)
    return (result for batch in batches for result in _run(inputs, batch))


def _batches(inputs: WorkerInputs, assignments: Sequence[Assignment]) -> list[Batch]:
    """Give each fit a batch of its own, but put all those of chronos in one, which starts first.

    They ask for the same forecasts, so one process loads the weights and makes each just once.
    """
    shared = [one for one in assignments if inputs.candidates[one[0]].model == CHRONOS]
    return ([shared] if shared else []) + [[one] for one in assignments if one not in shared]


def _run(inputs: WorkerInputs, batch: Batch) -> list[tuple[Assignment, FitResult]]:
    """Make a batch's fits in turn. Once a candidate has failed, it is not tried again."""
    results = []
    failures: dict[str, FitResult] = {}
    for fit, (scope, fold) in batch:
        result = failures.get(fit) or fit_part(inputs.problems[scope], inputs.candidates[fit], fold)
        if result.error:
            failures[fit] = result
        results.append(((fit, (scope, fold)), result))
    return results


def _in_processes(inputs: WorkerInputs, batches: list[Batch], workers: int) -> Results:
    # Forks share the table and need not import the libraries again. But a user's code that has run
    # in this process may have started threads, and a fork would wait for those for ever.
    has_run = inputs.problems["tested"].function or any(
        not isinstance(c.model, str) for c in inputs.candidates.values()
    )
    if sys.platform == "linux" and not has_run:
        pool = ProcessPoolExecutor(
            workers, multiprocessing.get_context("fork"), _start_worker, (inputs,)
        )
    else:  # Unlike the standard library's, these do not run the user's script again.
        pool = loky.ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(inputs,))
    try:
        yield from _in_turn(pool, inputs, batches, workers)
    except (BrokenExecutor, MemoryError):
        raise FitgateError(
            "A worker died, most likely for lack of memory. Finished candidates are kept. Run "
            "`dvc repro` again, with FITGATE_JOBS=1 to use less memory."
        ) from None
    finally:
        pool.shutdown()


def _in_turn(pool: Executor, inputs: WorkerInputs, batches: list[Batch], workers: int) -> Results:
    """Hand the batches to the pool in order, and yield each result as it arrives.

    Under `split.max_rows` the fits on all rows take most of the memory, so only half the workers
    have one at a time. The pool's queue is then kept short, or the next would wait behind it all.
    """
    is_limited = inputs.problems["tested"].split.max_rows is not None
    most = 2 * workers if is_limited else len(batches)
    waiting, running = list(batches), dict[Future[Any], Batch]()

    def is_large(batch: Batch) -> bool:
        return is_limited and any(scope == "all_rows" for _, (scope, _) in batch)

    try:
        while waiting or running:
            for batch in list(waiting):
                must_wait = is_large(batch) and sum(map(is_large, running.values())) >= workers // 2
                if len(running) < most and not must_wait:
                    running[pool.submit(_run_in_worker, batch)] = batch
                    waiting.remove(batch)
            for done in wait(running, return_when=FIRST_COMPLETED).done:
                del running[done]
                yield from done.result()
    finally:
        for future in running:
            future.cancel()


def _start_worker(inputs: WorkerInputs) -> None:
    global _inputs
    _inputs = inputs
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker without a traceback.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """Wait for the process that started this worker to end, as when it is killed, and end too."""
    parent = multiprocessing.parent_process()
    assert parent
    if sys.platform == "win32":
        parent.join()
    else:  # Here a worker of loky's cannot join its parent. But an orphan gets a new parent's id.
        while os.getppid() == parent.pid:
            time.sleep(0.2)
    os._exit(1)


def _run_in_worker(batch: Batch) -> list[tuple[Assignment, FitResult]]:
    return _run(_inputs, batch)


def _on_cluster(inputs: WorkerInputs, batches: list[Batch], address: str) -> Results:
    try:
        import distributed
    except ImportError:
        raise FitgateError(
            "DASK_SCHEDULER_ADDRESS is set, but the package `distributed` is not installed."
        ) from None
    try:
        with distributed.Client(address, timeout=CLUSTER_SECONDS) as client:
            # The table is a task of its own, which each worker fetches once. Scattered data
            # would be lost with a worker; a task is run again. Dask warns of its size.
            with warnings.catch_warnings(action="ignore"):
                table = client.submit(pickle.loads, cloudpickle.dumps(inputs), pure=False)
            # After a task is in, since a cluster that scales on demand has no worker before.
            client.wait_for_workers(1, timeout=CLUSTER_SECONDS)
            fits = distributed.as_completed(
                [client.submit(_run, table, batch, pure=False) for batch in batches]
            )
            for done in fits:
                yield from done.result()
    except (OSError, TimeoutError, distributed.KilledWorker, distributed.CancelledError) as error:
        raise FitgateError(
            f"The Dask cluster at {address} failed ({cause(error)}). Finished candidates are kept. "
            "Run again, or unset DASK_SCHEDULER_ADDRESS to fit on this machine."
        ) from None
