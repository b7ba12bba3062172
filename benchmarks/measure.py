"""Running fitgate as a user does, and measuring what it takes."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from fitgate.model.model import Model
from fitgate.model.packing import pack
from fitgate.promotion.outcome import Outcome

os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "DVC_NO_ANALYTICS": "1"}
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
for name in ("MLFLOW_TRACKING_URI", "PYTHONDONTWRITEBYTECODE"):
    os.environ.pop(name, None)


@dataclass(frozen=True)
class Usage:
    seconds: float
    gigabytes: float  # The peak over all processes together; shared pages count once.
    cpu_seconds: float


def measure(*command: object, cwd: Path, allowed: int = 0) -> Usage:
    """Reading a process's memory slows it, so this is done once a second.

    Any exit status but 0 and `allowed` ends the benchmark.
    """
    with tempfile.TemporaryFile("w+") as log:
        start, peak, cpu = time.perf_counter(), 0, cpu_of_children()
        process = psutil.Popen(list(map(str, command)), cwd=cwd, stdout=log, stderr=log)
        while True:
            try:
                status = process.wait(1)
                break
            except psutil.TimeoutExpired:
                peak = max(peak, _memory(process))
        usage = Usage(time.perf_counter() - start, peak / 1e9, cpu_of_children() - cpu)
        if status not in (0, allowed):
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()[-3000:]}")
    return usage


def cpu_of_children() -> float:
    """Return the CPU seconds of all processes that this one has waited for."""
    return os.times().children_user + os.times().children_system


def _memory(process: psutil.Process) -> int:
    try:
        family = [process, *process.children(recursive=True)]
        return sum(member.memory_full_info().pss for member in family)
    except psutil.Error:
        return 0


def winner(outcome: Outcome) -> Model:
    """Return the winner's model, even where the gate refuses it."""
    return pack(outcome.comparison, outcome.decision.winner, "all_rows", outcome.selection)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def new_project(table: Path, target: str, *options: str) -> Path:
    project = table.with_suffix("")
    command = ["fitgate", "init", str(table), "--target", target, "--dir", str(project)]
    subprocess.run([*command, *options], check=True, capture_output=True)
    return project


def select_by(metric: str, project: Path) -> Usage:
    params = project / "params.yaml"
    params.write_text(re.sub(r"(?m)^  metric: \w+", f"  metric: {metric}", params.read_text()))
    return measure("dvc", "repro", cwd=project)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row("---", *["--:"] * (len(titles) - 1))
