"""Earlier releases of fitgate, taken from git's history."""

import subprocess
import tomllib

from projects import ROOT

RELEASES = {"0.1": "70f25f7", "0.2": "c08623e", "0.3": "d179cd2"}


def check_out(release, folder):
    """Unpack a release, and return the environment in which commands run it."""
    command = ["git", "archive", RELEASES[release], "src", "pyproject.toml"]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    # `init` takes the wheel's version and the libraries to pin from the package's metadata.
    about = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    lines = ["Metadata-Version: 2.1", "Name: fitgate", f"Version: {about['version']}"]
    lines += [f"Requires-Dist: {library}" for library in about["dependencies"]]
    info = folder / f"src/fitgate-{about['version']}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("\n".join(lines) + "\n")
    return {"PYTHONPATH": str(folder / "src")}
