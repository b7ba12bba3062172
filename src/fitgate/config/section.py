"""Reading and checking a section of settings, and what to say when a key is wrong."""

from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from fitgate.runtime.errors import FitgateError, quote, suggest


class Section(BaseModel):
    """A mapping in params.yaml. An unknown key is an error, and a null means the default."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {quote(key)}. {suggest(key, cls.model_fields)}")
        return {key: value for key, value in given.items() if value is not None}


S = TypeVar("S", bound=Section)


def parse_settings(
    settings: Sequence[str], allowed: type[Section], name: str = "data"
) -> dict[str, Any]:
    """Turn `--set data.key=value` options into the keys and values of the section `name`."""
    given = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise FitgateError(f"--set {setting}: write it as KEY=VALUE, as in data.header=3.")
        parsed = parse_yaml(value, f"--set {key}") if value.startswith(("[", "{")) else value
        section, _, own_key = key.rpartition(".")
        if section not in ("", name):
            raise FitgateError(f"--set cannot set {quote(key)}. That belongs in params.yaml.")
        given[own_key] = parsed
    for key in given.keys() - allowed.model_fields.keys():
        raise FitgateError(f"--set: unknown key {quote(key)}. {suggest(key, allowed.model_fields)}")
    return given


def validate(section: type[S], given: Any, source: str) -> S:
    """Return the section, or raise its first fault, naming `source` and the key."""
    try:
        return section.model_validate(given)
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        where = ".".join(str(step) for step in problem["loc"] if "[" not in str(step))
        raise FitgateError(f"{source}{', ' if where else ''}{where}: {_explain(problem)}") from None


def parse_yaml(text: str | bytes, source: str) -> Any:
    """Parse with DVC's own parser, so that `1e-3`, `no` and merge keys mean the same to both."""
    try:
        return YAML(typ="safe", pure=True).load(text)
    except (YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{source}, line {mark.line + 1}" if mark else source
        raise FitgateError(f"{where}: not valid YAML: {getattr(error, 'problem', error)}") from None


def _explain(problem: ErrorDetails) -> str:
    """Reword one of pydantic's errors for someone who is editing YAML."""
    given, context = problem["input"], problem.get("ctx", {})
    match problem["type"]:
        case "value_error":
            return str(context["error"])
        case "missing":
            return "this key is required."
        case "literal_error":
            choices = context["expected"].split("'")[1::2]
            return f"{quote(given)} is not allowed. {suggest(given, choices)}"
        case "tuple_type" | "frozen_set_type":
            return f"expected a list, as in [{given}]."
        case "model_type" | "dict_type":
            is_candidate = problem["loc"][:-1] in (("candidates",), ("extra_candidates",))
            key = "model" if is_candidate else "key"
            return f"expected keys and values, as in {{{key}: value}}, but got {quote(given)}."
        case "too_long":
            return f"{len(given):,} entries; the limit is {context['max_length']}."
    return f"{problem['msg']}, but got {quote(given)}."


def plain(section: BaseModel, **options: Any) -> dict[str, Any]:
    """Return a section as JSON holds it; a Python object in it becomes its name."""
    return section.model_dump(mode="json", fallback=_name, **options)


def _name(thing: Any) -> Any:
    return thing.tolist() if hasattr(thing, "tolist") else getattr(thing, "__name__", repr(thing))
