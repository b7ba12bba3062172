"""A new project's requirements: pinned libraries, and fitgate itself as a wheel in the project.

fitgate is on no index, and a path or address of this machine would not survive a clone.
"""

import base64
import hashlib
import io
import re
import zipfile
from importlib import metadata
from pathlib import Path

from fitgate.files import files_under

_WHEEL = "Wheel-Version: 1.0\nGenerator: fitgate\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def wheel_path() -> str:
    return f"vendor/fitgate-{metadata.version('fitgate')}-py3-none-any.whl"


def pins() -> list[str]:
    needed = [line for line in metadata.requires("fitgate") or () if "extra ==" not in line]
    names = sorted(re.split(r"[^\w.-]", line)[0] for line in needed)
    return [f"{name}=={metadata.version(name)}" for name in names]


def build_wheel() -> bytes:
    """The running fitgate, packed again, however it was installed."""
    installed, source = metadata.distribution("fitgate"), Path(__file__).parents[2]
    info = f"fitgate-{installed.version}.dist-info"
    files = {f"fitgate/{p.as_posix()}": (source / p).read_bytes() for p in files_under(source)}
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        files[f"{info}/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{info}/WHEEL"] = _WHEEL.encode()
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as wheel:
        for name, data in files.items():
            wheel.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
