"""A project's requirements: pinned libraries, and fitgate itself as a wheel in the project.

fitgate is on no index, and a path or address of this machine would not survive a clone.
"""

import base64
import hashlib
import io
import re
import zipfile
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from fitgate.config import Candidate
from fitgate.files import files_under
from fitgate.learners.chronos import CHRONOS, installed_pins
from fitgate.runtime.environment import python_version
from fitgate.runtime.learners.weights import REQUIREMENT

USUAL = "requirements.txt"
BESIDE_OWN = "requirements-fitgate.txt"  # In a folder that had requirements of its own.
PYTHON = python_version()
WHEEL = re.compile(r"vendor/fitgate-([^-\s]+)-py3-none-any\.whl")
_FOR_PYTHON = re.compile(r"(?<=# For Python )\d+\.\d+")
_WHEEL_INFO = "Wheel-Version: 1.0\nGenerator: fitgate\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def wheel_path() -> str:
    """Return the place of this fitgate's wheel in a project."""
    return f"vendor/fitgate-{metadata.version('fitgate')}-py3-none-any.whl"


def pins() -> list[str]:
    """Return `name==version` for each library that fitgate needs, as installed here."""
    needed = [line for line in metadata.requires("fitgate") or () if "extra ==" not in line]
    names = sorted(re.split(r"[^\w.-]", line)[0] for line in needed)
    return [f"{name}=={metadata.version(name)}" for name in names]


def of_candidates(candidates: Iterable[Candidate]) -> list[str]:
    """Return what these candidates need beyond fitgate's own libraries, pinned if installed."""
    if any(candidate.model == CHRONOS for candidate in candidates):
        return list(installed_pins()) or [REQUIREMENT]
    return []


def repin(listed: str) -> str:
    """Return a requirements file's text with this fitgate's wheel, pins and Python.

    Every other line stays: the user's own libraries, a range given in place of a pin, and the
    pins of an earlier fitgate, which its models may need.
    """
    text = _FOR_PYTHON.sub(PYTHON, WHEEL.sub(wheel_path(), listed))
    for pin in pins():
        name, version = pin.split("==")
        spellings = re.sub(r"[-_.]", "[-_.]", name)
        start = rf"(?im)^({spellings}(?![\w.-])(?:\[.*?\])? *"  # The name, and any extras.
        if re.search(f"{start})", text):
            text = re.sub(rf"{start}== *)[^\s;,#]+", rf"\g<1>{version}", text)
        else:
            text = text.removesuffix("\n") + f"\n{pin}\n"
    return text


def python_of(listed: str) -> str:
    """Return the version of Python that a requirements file was written for, or else ours."""
    found = _FOR_PYTHON.search(listed)
    return found[0] if found else PYTHON


def names_newer_wheel(listed: str) -> bool:
    """Return whether a requirements file names a later fitgate than the running one."""

    def release(version: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", version)[:3]]

    running = release(metadata.version("fitgate"))
    return any(release(version) > running for version in WHEEL.findall(listed))


def build_wheel() -> bytes:
    """Return the running fitgate packed as a wheel, however it was installed."""
    installed = metadata.distribution("fitgate")
    source = Path(__file__).parents[2]
    info = f"fitgate-{installed.version}.dist-info"
    files = {f"fitgate/{p.as_posix()}": (source / p).read_bytes() for p in files_under(source)}
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        files[f"{info}/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{info}/WHEEL"] = _WHEEL_INFO.encode()
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as wheel:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, so that Windows writes the same bytes.
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _digest(data: bytes) -> str:
    """Return a file's hash as a wheel's RECORD spells it."""
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
