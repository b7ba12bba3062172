"""How fast a saved model predicts: in bulk, and one row at a time in Python and over HTTP.

uv run benchmarks/speed.py models/shipped data/raw/ames.csv
"""

import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection

import pandas as pd
import psutil
from measure import print_header, print_row

import fitgate

BULK_ROWS = 200_000
CALLS = 200
START_SECONDS = 120


def milliseconds(call: Callable[[], object]) -> str:
    """The median of many calls."""
    times = []
    for _ in range(CALLS):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return f"{1000 * statistics.median(times):.1f}"


@contextmanager
def served(folder: str) -> Iterator[HTTPConnection]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host, port = probe.getsockname()
    options = ["--env-manager", "local", "--host", host, "--port", str(port)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = psutil.Popen(["mlflow", "models", "serve", "-m", folder, *options], **quiet)
    try:
        connection = HTTPConnection(host, port)
        for _ in range(START_SECONDS):
            try:
                connection.connect()
                break
            except ConnectionRefusedError:
                time.sleep(1)
        yield connection
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()


def post(connection: HTTPConnection, body: bytes) -> None:
    connection.request("POST", "/invocations", body, {"Content-Type": "text/csv"})
    response = connection.getresponse()
    answer = response.read()
    if response.status != 200:
        sys.exit(f"The server answered {response.status}: {answer[:500]!r}")


def main(folder: str, table: str) -> None:
    model, rows = fitgate.load(folder), pd.read_csv(table, nrows=BULK_ROWS)
    one, many = rows[:1], rows.sample(BULK_ROWS, replace=True, random_state=0, ignore_index=True)
    in_python = milliseconds(lambda: model.predict(one))
    wall, cpu = time.perf_counter(), time.process_time()
    model.predict(many)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    with served(folder) as connection:
        body = one.to_csv(index=False).encode()
        over_http = milliseconds(lambda: post(connection, body))
    print_header("Rows a second", "CPU µs a row", "One row in Python, ms", "Over HTTP, ms")
    print_row(f"{BULK_ROWS / wall:,.0f}", f"{1e6 * cpu / BULK_ROWS:.0f}", in_python, over_http)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
