"""The tables of docs/reference, read from the source. A comment in a page names each one."""

import ast
import inspect
import json
import re
from itertools import pairwise

import click

import fitgate
from fitgate import config
from fitgate.cli import COMMANDS, cli
from fitgate.evaluation.decision import Decision
from fitgate.evaluation.metrics import metric_table
from fitgate.learners.built_in import BUILT_IN
from fitgate.model.model import ForecastModel, RowModel
from fitgate.monitoring.findings import Monitored
from fitgate.project.records import Selected, Shipment

JSON = {"selection": [Decision, Selected], "history": [Shipment], "monitor": [Monitored]}


def filled(page):
    """Return a page with a fresh table after each comment such as <!--keys:Data-->."""

    def table(comment):
        name, *arguments = comment[1].split(":")
        header, *rows = TABLES[name](*arguments)
        lines = [header, ["---"] * len(header), *rows]
        escaped = ([cell.replace("|", r"\|") for cell in line] for line in lines)
        return f"<!--{comment[1]}-->\n" + "".join(f"| {' | '.join(line)} |\n" for line in escaped)

    return re.sub(r"<!--(\S+)-->\n(\|.*\n)*", table, page)


def code(names):
    return ", ".join(f"`{name}`" for name in names)


def summary(docstring):
    """The first paragraph, on one line."""
    return " ".join(inspect.cleandoc(docstring).partition("\n\n")[0].split())


def entries(thing, section):
    """The names and the text of each entry in a section of a numpydoc docstring."""
    body = inspect.getdoc(thing).partition(f"\n{section}\n{'-' * len(section)}\n")[2]
    for head, text in re.findall(r"^(\S.*)\n((?:    .*\n?)+)", body.partition("\n\n")[0], re.M):
        yield head.partition(" :")[0].split(", "), summary(text)


def keys(name):
    section = getattr(config, name)
    yield "Key", "Default", "Meaning"
    for field, docstring in pairwise(ast.parse(inspect.getsource(section)).body[0].body):
        if isinstance(field, ast.AnnAssign):
            key = field.target.id
            yield code([key]), default(section.model_fields[key]), summary(docstring.value.value)


def default(field):
    if field.is_required():
        return "required"
    if isinstance(field.default, config.Section):
        return code([json.dumps(dict(field.default)).replace('"', "")])
    return code([field.default]) if field.default else ""


def commands():
    yield "`fitgate`", "Does"
    for name in COMMANDS:
        command = cli.get_command(None, name)
        arguments = command.collect_usage_pieces(click.Context(command))[1:]
        yield code([" ".join([name, *arguments]).strip()]), summary(command.help)


def options():
    users = {}
    for name in COMMANDS:
        for option in cli.get_command(None, name).params:
            if isinstance(option, click.Option):
                usage = option.get_help_record(click.Context(cli))[0]
                users.setdefault((usage, option.help), []).append(name)
    yield "Option", "Of", "Meaning"
    for (usage, meaning), names in users.items():
        yield code([usage]), ", ".join(names), meaning


def metrics():
    yield "Name", "Meaning", "Better", "Unit", "Undefined when"
    for m in metric_table(config.Cost()).values():
        yield code([m.name]), m.meaning, m.direction or "gate only", m.unit, m.undefined_when


def models():
    yield "`model`", "What it is", "Monotonic", "`params`"
    for name, recipe in BUILT_IN.items():
        _, *parameters = inspect.signature(recipe.fit).parameters.values()
        own = code(p.name if p.default is None else f"{p.name}={p.default}" for p in parameters)
        params = "The library's" if recipe.names else own
        yield code([name]), recipe.meaning, "yes" if recipe.monotonic else "no", params


def python():
    of_result = [name for name in vars(fitgate.Result) if not name.startswith("_")]
    owners = [
        ("fitgate", fitgate, ["compare", "load", "score", "Regressor"]),
        ("result", fitgate.Result, of_result),
        ("model", RowModel, ["predict", "explain", "as_estimator", "monitor", "save"]),
        ("model", ForecastModel, ["forecast"]),
    ]
    yield "Name", "Does or holds"
    for prefix, owner, names in owners:
        for name in names:
            yield code([f"{prefix}.{name}"]), summary(getattr(owner, name).__doc__)


def compare():
    yield "Argument", "Meaning"
    yield from ((code(names), text) for names, text in entries(fitgate.compare, "Parameters"))


def json_keys(name):
    yield "Key", "Meaning"
    for record in JSON[name]:
        yield from ((code(names), text) for names, text in entries(record, "Attributes"))


TABLES = {table.__name__: table for table in (keys, commands, options, metrics, models, python)}
TABLES |= {"compare": compare, "json": json_keys}
