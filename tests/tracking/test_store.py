"""Opening a store: its address, and what is said when it cannot be had."""

import sys

import pytest
from projects import free_port, run, serving

from fitgate.config import Origin, Tracking
from fitgate.runtime.errors import FitgateError
from fitgate.tracking.store import open_store

UNTRUSTED_SERVER = """
import http.server, ssl, sys
server = http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), http.server.BaseHTTPRequestHandler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("certificate.pem", "key.pem")
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
"""


def opened(uri, home):
    with open_store(Tracking(uri=uri), Origin(home, None, False)) as store:
        return store


def test_a_sqlite_address_may_have_options(tmp_path):
    store = opened("sqlite:///team.db?timeout=30", tmp_path)
    assert [path.name for path in tmp_path.glob("*.db*")] == ["team.db"]
    assert store.uri.endswith("/team.db?timeout=30")


def test_a_missing_database_driver_is_named(tmp_path):
    with pytest.raises(FitgateError, match="its driver, pg8000, is not installed"):
        opened(f"postgresql+pg8000://127.0.0.1:{free_port()}/mlflow", tmp_path)


@pytest.mark.slow
def test_an_untrusted_certificate_is_named(tmp_path):
    files, port = ["-keyout", "key.pem", "-out", "certificate.pem"], free_port()
    run(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa",
        "-nodes",
        "-subj",
        "/CN=t",
        *files,
        cwd=tmp_path,
    )
    server = serving(sys.executable, "-c", UNTRUSTED_SERVER, port, cwd=tmp_path, port=port)
    with server, pytest.raises(FitgateError, match="certificate is not trusted"):
        opened(f"https://127.0.0.1:{port}", tmp_path)


def test_a_model_loads_from_the_registry_without_git(original):
    script = "import fitgate; print(fitgate.load('models:/shop@champion').card.candidate)"
    assert original.run(sys.executable, "-c", script, PATH="").split() == ["huber"]
