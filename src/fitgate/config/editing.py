"""Keys of params.yaml: listing them in full, and setting or deleting one in the user's own text."""

import json
import re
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


def without_key(text: str, *path: str) -> str:
    """Return a YAML text without the key at `path`, and with every comment that it had.

    A key that a merge brings in is not found, and the text is then returned as it is.
    """
    node = yaml.compose(text)
    for key in path:
        entries = {name.value: (name, value) for name, value in node.value}
        if key not in entries:
            return text
        mapping, (name, node) = node, entries[key]
    before, after = text[: name.start_mark.index], text[node.end_mark.index :]
    if mapping.flow_style:
        after, had_comma = re.subn(r"\A *, *", "", after)
        return (before if had_comma else re.sub(r", *\Z", "", before)) + after
    if len(entries) == 1:
        return before + "{}" + after
    rest_of_line, _, later_lines = after.partition("\n")
    return before + after.lstrip(" ") if rest_of_line.strip() else before.rstrip(" ") + later_lines
