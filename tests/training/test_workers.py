"""Fits give the same numbers in other processes, and those processes end when their parent does."""

import sys

import psutil
import pytest
from projects import run, serving, skewed_table, wait_until
from sklearn.linear_model import Lasso

import fitgate

# Each worker notes its id, and waits in its fit for as long as the file "wait" exists.
IN_WORKERS = """
import os, pathlib, time
import fitgate
from sklearn.linear_model import Lasso

class Waiting(Lasso):
    def fit(self, x, y):
        pathlib.Path(f"{os.getpid()}.pid").touch()
        while os.path.exists("wait"):
            time.sleep(0.1)
        return super().fit(x, y)

unnamed = {"data": {"features": lambda t: t[["size"]]}, "candidates": {"own": lambda: Waiting()}}
result = fitgate.compare("table.csv", "price", **unnamed)
print(os.getpid(), result.model.card.terms.scores['cv']['mae'])
"""


def worker_ids(folder):
    return [int(path.stem) for path in folder.glob("*.pid")]


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_workers_fit_a_function_and_a_model_that_have_no_name_without_a_traceback(tmp_path):
    skewed_table().to_csv(tmp_path / "table.csv", index=False)
    said = run(sys.executable, "-c", IN_WORKERS, cwd=tmp_path, FITGATE_JOBS="2")
    parent, error = said.split()[-2:]
    assert worker_ids(tmp_path)
    assert int(parent) not in worker_ids(tmp_path)
    same = {"data": {"features": lambda t: t[["size"]]}, "candidates": {"own": lambda: Lasso()}}
    here = fitgate.compare(tmp_path / "table.csv", "price", **same)
    assert float(error) == here.model.card.terms.scores["cv"]["mae"]


@pytest.mark.slow
def test_workers_with_an_estimator_object_end_when_their_parent_is_killed(tmp_path):
    skewed_table().to_csv(tmp_path / "table.csv", index=False)
    (tmp_path / "wait").touch()
    with serving(sys.executable, "-c", IN_WORKERS, cwd=tmp_path, FITGATE_JOBS="2") as parent:
        wait_until(lambda: len(worker_ids(tmp_path)) == 2)
        assert all(map(is_running, worker_ids(tmp_path)))
        parent.kill()
        wait_until(lambda: not any(map(is_running, worker_ids(tmp_path))), seconds=30)


@pytest.mark.slow
@pytest.mark.parametrize("workers", [0, 1])
def test_a_cluster_needs_one_worker_of_one_thread(workers, monkeypatch):
    import distributed  # A slow import, which the quick tests do without.

    def compare():
        return fitgate.compare(skewed_table(), "price", candidates={"own": {"model": Lasso}})

    expected = compare().model.card.terms
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    local["worker_dashboard_address"] = "127.0.0.1:0"
    with distributed.LocalCluster(n_workers=workers, threads_per_worker=1, **local) as cluster:
        monkeypatch.setenv("DASK_SCHEDULER_ADDRESS", cluster.scheduler_address)
        if workers:
            assert compare().model.card.terms == expected
        else:
            with pytest.raises(fitgate.FitgateError, match=r"The Dask cluster at .* failed"):
                compare()


def test_a_failed_fit_names_the_type_of_a_library_error_alone():
    candidates = {
        "ours": {"model": "linear", "target_transform": "log"},
        "theirs": {"model": Lasso, "params": {"alpha": -1}},
        "sound": {"model": "linear"},
    }
    table = skewed_table().assign(price=lambda rows: rows.price - 500)
    failures = fitgate.compare(table, "price", candidates=candidates).outcome.comparison.failures
    assert failures["ours"].startswith("target_transform log cannot take a negative target")
    assert failures["theirs"].startswith("InvalidParameterError: ")
