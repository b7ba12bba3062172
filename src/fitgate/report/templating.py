"""The Jinja environment of every page. It escapes users' text."""

import html
import re
from functools import cache

import jinja2

from fitgate.evaluation.figures import figure
from fitgate.runtime.errors import count

# A command or a setting of ours in backticks. Other backticks may be users' text, and stay.
CODE = re.compile(r"`((?:git|dvc|fitgate|selection|data|candidates|forecast|champion)[\w .=-]*)`")


def prose(text: str) -> str:
    """Escape a sentence for a page, with its commands and settings as code."""
    return CODE.sub(r"<code>\1</code>", html.escape(text))


def short(text: str) -> str:
    return text if len(text) <= 40 else f"{text[:39]}…"


def markdown(text: object) -> str:
    """Escape a sentence for GitHub, with its commands and settings as code."""
    parts = CODE.split(" ".join(str(text).split()))
    return "".join(f"`{part}`" if at % 2 else _as_text(part) for at, part in enumerate(parts))


def _as_text(text: str) -> str:
    """Escape text so that GitHub shows it as it is: no markup, no link, and nobody mentioned."""
    escaped = re.sub(r"[\\`*\[\]|~$!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    escaped = escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # Mentions, references and bare addresses are found after unescaping; a word joiner stops them.
    return re.sub(r"[@#]|:(?=//)|www(?=\.)", r"\g<0>&#8288;", escaped)


@cache
def environment() -> jinja2.Environment:
    made = jinja2.Environment(
        loader=jinja2.PackageLoader("fitgate.report"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters |= {"figure": figure, "md": markdown, "percent": "{:.0%}".format}
    made.filters |= {"commas": "{:,}".format, "counted": count, "short": short, "prose": prose}
    made.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return made
