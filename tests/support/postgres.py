"""A PostgreSQL server of a test's own, on loopback."""

import getpass
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from projects import free_port


@contextmanager
def postgres():
    """Yields the address of an empty database."""
    programs = Path(shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb")))
    user, port = "postgres" if getpass.getuser() == "root" else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:  # PostgreSQL refuses to run as root.
            shutil.chown(folder, user)

        def call(program, *options):
            command = [programs.with_name(program), "-D", folder, *options]
            subprocess.run(command, user=user, cwd=folder, check=True)

        call("initdb", "--username", "team", "--auth", "trust", "--encoding", "UTF8")
        call("pg_ctl", "-o", f"-h 127.0.0.1 -p {port} -k {folder}", "-l", f"{folder}/log", "start")
        try:
            yield f"postgresql+psycopg2://team@127.0.0.1:{port}/postgres"
        finally:
            call("pg_ctl", "stop")
