"""How fast a saved model predicts, beside a plain pipeline and a served model that does nothing.

FITGATE_JOBS=1 uv run benchmarks/speed.py models/shipped data/raw/ames.csv
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import yaml
from lightgbm import LGBMRegressor
from measure import free_port, print_header, print_row
from sklearn.compose import make_column_transformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from threadpoolctl import threadpool_limits

import fitgate

BATCH_ROWS, BATCHES = 20_000, 3
CALLS = 200
START_SECONDS = 120
NOTHING = """
class Nothing:
    def predict(self, rows, params=None):
        return [0]

def _load_pyfunc(path):
    return Nothing()
"""
START = """
import sys, time, pandas
from importlib import import_module
from pathlib import Path
folder, row = sys.argv[1], pandas.read_csv(sys.argv[2], nrows=1)
start = time.process_time()
(code,) = Path(folder, "code").glob("fitgate_*")
sys.path.append(str(code.parent))
import_module(f"{code.name}.predictor").load(folder).predict(row)
print(time.process_time() - start)
"""


def medians(calls: list[Callable[[], object]], times: int) -> list[float]:
    """The median CPU seconds of each call. They take turns, to meet the same conditions."""
    seconds = np.empty((times, len(calls)))
    for turn, at in np.ndindex(seconds.shape):
        start = time.process_time()
        calls[at]()
        seconds[turn, at] = time.process_time() - start
    return list(np.median(seconds, axis=0))


def plain_pipeline(x: pd.DataFrame, y: pd.Series) -> Pipeline:
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    labels = list(x.select_dtypes(exclude="number"))
    columns = make_column_transformer((encoder, labels), remainder="passthrough")
    return make_pipeline(columns, LGBMRegressor(n_estimators=500, n_jobs=1, verbose=-1)).fit(x, y)


def doing_nothing(folder: str, copy: Path) -> str:
    """A model with the same signature, for which MLflow does all that it does for the real one."""
    shutil.copytree(folder, copy)
    (copy / "code/nothing.py").write_text(NOTHING)
    described = yaml.safe_load((copy / "MLmodel").read_text())
    described["flavors"]["python_function"]["loader_module"] = "nothing"
    (copy / "MLmodel").write_text(yaml.safe_dump(described))
    return str(copy)


@contextmanager
def served(folder: str) -> Iterator[tuple[HTTPConnection, psutil.Process]]:
    host, port = "127.0.0.1", free_port()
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
        yield connection, server
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()


def post(connection: HTTPConnection, body: bytes) -> None:
    connection.request("POST", "/invocations", body, {"Content-Type": "text/csv"})
    response = connection.getresponse()
    answer = response.read()
    if response.status != 200:
        sys.exit(f"The server answered {response.status}: {answer[:500]!r}")


def serving_seconds(folders: list[str], body: bytes) -> list[float]:
    """The CPU seconds that the server of each model takes for a request. They take turns."""
    with ExitStack() as stack:
        connections, servers = zip(*map(stack.enter_context, map(served, folders)), strict=True)

        def used_after(calls: int) -> np.ndarray:
            for connection in connections * calls:
                post(connection, body)
            processes = [server.children(recursive=True) for server in servers]
            return np.array([sum(sum(p.cpu_times()[:2]) for p in own) for own in processes])

        before = used_after(10)
        return list((used_after(CALLS) - before) / CALLS)


def main(folder: str, table: str) -> None:
    model, rows = fitgate.load(folder), pd.read_csv(table, nrows=BATCH_ROWS)
    schema = model.card.reading
    x = rows[[column.name for column in schema.features]]
    pipeline = plain_pipeline(x, schema.read(rows, [schema.target])[0].iloc[:, 0])
    one, many = x[:1], x.sample(BATCH_ROWS, replace=True, random_state=0, ignore_index=True)
    cells = []
    for given, times, factor, unit in ((one, CALLS, 1e3, "ms"), (many, BATCHES, 1e6, "µs")):
        calls = [partial(each.predict, given) for each in (model, pipeline)]
        with threadpool_limits(1):
            ours, theirs = medians(calls, times)
        cells.append(f"{ours / theirs:.2f} ({factor * ours / len(given):.1f} {unit})")
    with tempfile.TemporaryDirectory() as scratch:
        idle = doing_nothing(folder, Path(scratch, "model"))
        start = subprocess.check_output([sys.executable, "-c", START, idle, table])
        ours, theirs = serving_seconds([folder, idle], one.to_csv(index=False).encode())
    cells += [f"{1e3 * (ours - theirs):+.1f} ms ({1e3 * ours:.1f} ms)", f"{float(start):.2f} s"]
    print_header("Table", "Features", "One row", "A batch", "One row over HTTP", "Start")
    print_row(Path(table).stem, x.shape[1], *cells)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
