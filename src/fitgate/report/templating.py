"""The Jinja environment of every page. It escapes users' text."""

import re
from functools import cache

import jinja2

from fitgate.evaluation.metric import Metric, figure
from fitgate.evaluation.uncertainty import Interval
from fitgate.runtime.errors import count


def between(metric: Metric, interval: Interval | None) -> str:
    return f"{metric.show(interval[0])} to {metric.show(interval[1])}" if interval else "n/a"


def short(text: str) -> str:
    return text if len(text) <= 40 else f"{text[:39]}…"


def markdown(text: object) -> str:
    """Escape text so that GitHub shows it as it is: no markup, no link, and nobody mentioned."""
    escaped = re.sub(
        r"[\\`*\[\]|~$!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(str(text).split())
    )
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
    made.filters |= {"commas": "{:,}".format, "counted": count, "short": short}
    made.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    made.globals["between"] = between
    return made
