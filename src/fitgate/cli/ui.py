"""`fitgate ui`"""

import itertools
import signal
import socket
import tempfile
import time
import webbrowser

import click

from fitgate.cli import console
from fitgate.config import load_params
from fitgate.project import paths
from fitgate.runtime.errors import FitgateError


@click.command("ui")
@click.option(
    "--port", type=click.IntRange(1, 65535), metavar="N", help="By default, 5000 or the next."
)
@click.option("--browser/--no-browser", "browse", default=True, help="Open the page in a browser.")
def command(port: int | None, browse: bool) -> None:
    """Start a lean MLflow UI, opened on the leaderboard."""
    from fitgate.project.listing import tag_first_commits
    from fitgate.project.sync import sync
    from fitgate.tracking.leaderboard import address, start_server
    from fitgate.tracking.run_status import has_current
    from fitgate.tracking.store import open_store, without_secrets

    paths.enter()
    tracking = load_params(paths.PARAMS).tracking
    if not paths.SCORES.exists():
        raise FitgateError("There are no runs to show yet. Run `dvc repro` first.")
    with open_store(tracking, paths.origin()) as store:  # Opening also repairs a moved project.
        is_empty = not has_current(store)
        tag_first_commits(store)
    if is_empty:
        try:
            console.say(sync())
        except FitgateError as error:
            console.warn(f"The latest runs could not be logged again. {error}")

    def show(server: str) -> None:
        page = without_secrets(address(server, store), store.uri)
        console.say(f"The leaderboard is at {page}")
        if browse:
            webbrowser.open(page)

    if store.uri.startswith("http"):
        return show(store.uri)
    # On macOS, AirPlay has 5000.
    port = port or next(port for port in itertools.count(5000) if not _is_listening(port))
    if _is_listening(port):
        raise FitgateError(f"Port {port} is in use. Choose another with --port.")
    with tempfile.TemporaryFile() as log, start_server(store, port, log.fileno()) as server:
        try:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            with console.progress("Starting MLflow", None):
                while server.poll() is None and not _is_listening(port):
                    time.sleep(0.2)
            if server.poll() is None:
                show(f"http://127.0.0.1:{port}")
                console.say("Press Ctrl-C to stop.")
            if server.wait():
                log.seek(0)
                said = without_secrets(log.read()[-500:].decode(errors="replace"), store.uri)
                raise FitgateError(f"The MLflow server stopped: {said}")
        except KeyboardInterrupt:
            server.terminate()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
