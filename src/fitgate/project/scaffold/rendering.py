"""Turning the templates into a project's files."""

import json
import re
from pathlib import Path
from typing import Any

import jinja2

from fitgate.files import write_bytes

# Files to which lines are added, since a folder may have its own, and their templates.
DOT_FILES = {
    ".gitignore": "gitignore",
    ".gitattributes": "gitattributes",
    ".dvcignore": "dvcignore",
}


def render(template: str, **context: Any) -> str:
    """Return the text of a file in templates/, filled in with the context."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fitgate.project.scaffold"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["yaml"] = _yaml
    return environment.get_template(template).render(context)


def add_lines(path: Path, template: str) -> bool:
    """Append the template's lines that a file lacks, and return whether there were any."""
    present = path.read_bytes() if path.exists() else b""
    wanted = render(template).encode().splitlines()
    lacking = [line + b"\n" for line in wanted if line not in present.splitlines()]
    if present and not present.endswith(b"\n"):
        present += b"\n"
    if lacking:
        write_bytes(path.resolve(), present + b"".join(lacking))
    return bool(lacking)


def _yaml(value: Any) -> str:
    """Write a value so that YAML 1.1 and 1.2 read it alike: as a plain word, or else as JSON."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(key)}: {_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_yaml, value)) + "]"
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z_][\w./-]*", value, re.ASCII)
    if is_word and not re.fullmatch("true|false|null|yes|no|on|off", value.lower()):
        return str(value)
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)
