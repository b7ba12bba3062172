"""Small projects for tests, run by real DVC against a real MLflow store."""

import io
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from dvc.repo import Repo

from fitgate.cli import console, main
from fitgate.config import Origin, Tracking
from fitgate.project import paths
from fitgate.project.pipeline import STAGES, run_stage

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "tests/data"
SABOTAGE = ROOT / "tests/support/sabotage"
CANDIDATES = {
    "linear": {"model": "linear"},
    "huber": {"model": "huber"},
    "tree": {"model": "tree", "params": {"max_depth": 1}},
}
EVERYONE = sorted([*CANDIDATES, "baseline_mean", "baseline_median"])
# The names of two of the gate's checks, as selection.json stores them.
BEATS_BASELINES, NO_WORSE = "Beats both baselines", "No worse than the champion"
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs symbolic links or a POSIX shell")


def skewed_table(rows=400, seed=0):
    """One row in seven has a surcharge that no feature shows, so MAE and RMSE disagree."""
    random = np.random.default_rng(seed)
    size, zone = random.uniform(20, 200, rows).round(1), random.choice(["NA", "EU", "Asia"], rows)
    rooms = random.integers(1, 6, rows)
    surcharge = 300 * (random.random(rows) < 0.15)
    price = 100 + 5 * size + 9 * rooms + 40 * (zone == "EU") + random.normal(0, 5, rows) + surcharge
    return pd.DataFrame({"size": size, "rooms": rooms, "zone": zone, "price": price.round(2)})


def run(*command, cwd, ok=True, **env):
    """A command's output. It must succeed, or fail if `ok` is False, and show no traceback."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=900,
        start_new_session=True,  # A test may signal the whole group.
    )
    assert (done.returncode == 0) == ok, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def call(*arguments, cwd, ok=True):
    """As `run("fitgate", ...)`, but in this process, which saves seconds of imports."""
    output = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="\n", write_through=True)
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(output), redirect_stderr(output):
        patch.chdir(cwd)
        patch.setattr(sys, "argv", ["fitgate", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
    said = output.buffer.getvalue().decode()
    assert (ended.value.code == 0) == ok, said
    return said


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "what the test waits for did not happen"
        time.sleep(0.2)


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(*command, cwd, port=None, **env):
    """Runs a server for the length of a block, and ends it with all its children."""
    command = list(map(str, command))
    with subprocess.Popen(command, cwd=cwd, env=os.environ | env, start_new_session=True) as server:
        try:
            if port:
                wait_until(lambda: server.poll() is not None or is_open(port))
            assert server.poll() is None
            yield server
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


def mlflow_server(database, port, folder, *options, **env):
    command = ["mlflow", "server", *options, "--host", "127.0.0.1", "--port", port, "--workers", 1]
    command += ["--backend-store-uri", database, "--artifacts-destination", folder / "artifacts"]
    env["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    return serving(*command, cwd=folder, port=port, **env)


def stages_run(output):
    return re.findall(r"Running stage '(\w+)'", output)


def fitted(output):
    return sorted(re.findall(r"^Fitted (.+)$", output, re.MULTILINE))


@dataclass
class Project:
    path: Path
    server: str | None = None

    @classmethod
    def create(cls, path, table):
        table.to_csv(path / "table.csv", index=False)
        call("init", "table.csv", "--target", "price", "--dir", "shop", cwd=path)
        project = cls(path / "shop")
        project.edit(candidates=CANDIDATES, data={"types": {}})
        return project

    def copy(self, path, blank=False):
        """With `blank`, as before the first run, but with a store whose tables exist."""
        outputs = shutil.ignore_patterns("models", "reports", "dvc.lock") if blank else None
        shutil.copytree(self.path, path, symlinks=True, ignore=outputs)
        copy = Project(path)
        if blank:
            copy.edit(tracking={"experiment": "blank"})
        return copy

    def settle(self):
        """Point a copy's store and its mark at the copy, as its next `select` would."""
        from fitgate.project.dvc_outputs import mark_store
        from fitgate.tracking.store import open_store

        with chdir(self.path), open_store(Tracking(), Origin(self.path, None, False), True):
            mark_store(self.text(paths.HOME_MARK).strip())

    def clone(self, path):
        run("git", "clone", "--quiet", self.path, path, cwd=self.path)
        return Project(path, self.server)

    def run(self, *command, **options):
        return run(*command, cwd=self.path, **options)

    def call(self, *arguments, **options):
        return call(*arguments, cwd=self.path, **options)

    def repro(self, **options):
        return self.run("dvc", "repro", **options)

    def stages(self, *names):
        """Run stages in this process, without DVC."""
        with chdir(self.path):
            for name in names or STAGES:
                run_stage(name, console)

    @contextmanager
    def dvc(self):
        """DVC's repository, for what its commands do, without a process for each."""
        with chdir(self.path), Repo() as repository:
            yield repository

    def record(self):
        """Have DVC store and lock the outputs of stages that ran in this process."""
        with self.dvc() as dvc:
            dvc.commit(force=True)

    def stale(self):
        with self.dvc() as dvc:
            return list(dvc.status())

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-qm", "t")

    @property
    def params(self):
        return yaml.load(self.text("params.yaml"), yaml.CSafeLoader)

    def edit(self, **sections):
        """Update keys in sections of params.yaml; `candidates` is replaced whole."""
        params = self.params
        for name, values in sections.items():
            params[name] = values if name == "candidates" else params[name] | values
        (self.path / "params.yaml").write_text(yaml.safe_dump(params, sort_keys=False))

    def write_table(self, table):
        table.to_csv(self.path / "data/raw/table.csv", index=False)

    def report(self, name):
        return json.loads((self.path / f"reports/{name}.json").read_bytes())

    @property
    def failed_checks(self):
        checks = self.report("selection")["checks"]
        return [check["name"] for check in checks if check["status"] == "failed"]

    def text(self, name):
        return (self.path / name).read_text(encoding="utf-8")

    @property
    def shipped(self):
        """The candidate in models/shipped, and its fingerprint."""
        model = yaml.safe_load(self.text("models/shipped/MLmodel"))
        return model["metadata"]["candidate"], model["model_uuid"]

    @property
    def name(self):
        return self.params["tracking"]["experiment"]

    @property
    def client(self):
        import mlflow  # A slow import, which many test files do without.

        uri = self.server or f"sqlite:///{self.path / 'mlflow.db'}"
        return mlflow.MlflowClient(uri, uri)

    def runs(self):
        experiment = self.client.get_experiment_by_name(self.name)
        return self.client.search_runs([experiment.experiment_id])

    @property
    def champion(self):
        return self.client.get_model_version_by_alias(self.name, "champion")

    def assert_in_agreement(self, winner):
        """The files, the verdict and the alias name one model."""
        tags, told = self.champion.tags, self.report("selection")["champion"]
        assert self.shipped == (winner, tags["fingerprint"]) == tuple(told.values())

    def assert_undisturbed(self, original):
        assert self.report("metrics") == original.report("metrics")
        runs = [(run.info.run_name, run.info.status) for run in self.runs()]
        assert sorted(runs) == [(name, "FINISHED") for name in EVERYONE]
        self.assert_in_agreement(self.report("selection")["winner"])
        assert self.stale() == []
