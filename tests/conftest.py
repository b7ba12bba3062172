import gc
import os
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings
from projects import Project, skewed_table
from threadpoolctl import threadpool_limits

from fitgate.evaluation import scores

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("quick")

os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "DVC_NO_ANALYTICS": "1", "FITGATE_JOBS": "1"}
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
for name in ("MLFLOW_TRACKING_URI", "DASK_SCHEDULER_ADDRESS", "DVC_ROOT"):
    os.environ.pop(name, None)

# Child processes keep their threads, but idle ones sleep at once instead of spinning.
os.environ |= {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_THREAD_TIMEOUT": "4"}
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each of them compiles fitgate again.
gc.set_threshold(200_000)  # As the `fitgate` command does.


def pytest_collection_finish():
    gc.freeze()  # The libraries' objects are no garbage, and searching them takes long.


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """As in every fit. Beside another test process, BLAS's threads make one twenty times slower."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session", autouse=True)
def rough_test_intervals():
    """Take the intervals of test scores from ten resamples, which saves a fifth of a comparison.

    Pages show them, and no decision reads them. Those of `original` are the full ones.
    """

    class FirstTen(scores.Bootstrap):
        @classmethod
        def draw(cls, *arguments):
            drawn = super().draw(*arguments)
            return cls(drawn.samples[:10], drawn.scale)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scores, "Bootstrap", FirstTen)
        yield


@pytest.fixture(scope="session")
def original(tmp_path_factory, worker_id):
    """A project after its first `dvc repro`. No test may change it.

    The first test process to need it makes it, and each takes a copy, as DVC locks a project.
    """
    base = tmp_path_factory.getbasetemp()
    shared = (base if worker_id == "master" else base.parent) / "first_run"
    with FileLock(shared.with_suffix(".lock")):
        if not shared.exists():
            shared.mkdir()
            first = Project.create(shared, skewed_table())
            first.repro()
            first.commit()
    project = Project(shared / "shop").copy(tmp_path_factory.mktemp("original") / "shop")
    project.settle()
    return project


@pytest.fixture
def project(original, tmp_path):
    return original.copy(tmp_path / "project")


@pytest.fixture
def here(original, tmp_path, monkeypatch):
    """Makes a project whose stages run in this process, which saves their start-up."""

    def create(table, **sections):
        made = original.copy(tmp_path / "here", blank=True)
        made.write_table(table)
        made.edit(**sections)
        monkeypatch.chdir(made.path)
        return made

    return create
