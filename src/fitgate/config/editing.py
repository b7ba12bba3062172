"""Keys of params.yaml: listing them in full, and setting one in the user's own text."""

import json
from typing import Any

import yaml


def dotted(settings: Any, name: str = "") -> dict[str, Any]:
    """Return nested settings as one dict with dotted keys, such as `selection.metric`."""
    if not isinstance(settings, dict):
        return {name.removeprefix("."): settings}
    parts = (dotted(value, f"{name}.{key}") for key, value in settings.items())
    return {key: value for part in parts for key, value in part.items()}


def with_key(content: bytes, section: str, key: str, value: str) -> bytes:
    """Return a YAML file with `section.key` set. The section must be there, with some key."""
    text, entry = content.decode(), f"{key}: {json.dumps(value)}"
    body = next(node for name, node in yaml.compose(text).value if name.value == section)
    for name, old in body.value:
        if name.value == key:
            return (text[: name.start_mark.index] + entry + text[old.end_mark.index :]).encode()
    first = body.value[0][0].start_mark
    line_end = "\r\n" if "\r\n" in text else "\n"
    separator = ", " if body.flow_style else line_end + " " * first.column
    return (text[: first.index] + entry + separator + text[first.index :]).encode()
