import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from projects import Project, skewed_table
from threadpoolctl import threadpool_limits

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("quick")

os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "DVC_NO_ANALYTICS": "1", "FITGATE_JOBS": "1"}
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
for name in ("MLFLOW_TRACKING_URI", "DASK_SCHEDULER_ADDRESS", "DVC_ROOT"):
    os.environ.pop(name, None)


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """As in every fit. Beside another test process, BLAS's threads make one twenty times slower."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """A project after its first `dvc repro`. No test may change it."""
    project = Project.create(tmp_path_factory.mktemp("original"), skewed_table())
    project.repro()
    project.commit()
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
