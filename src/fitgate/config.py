"""params.yaml: its keys, their defaults, and what to say when one is wrong."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from fitgate.runtime.errors import FitgateError, quote, some, suggest

MAX_CANDIDATES = 200
BASELINES = {"baseline_mean": "mean", "baseline_median": "median"}

Kind = Literal["number", "category", "date", "text"]
Loss = Literal["mae", "rmse", "cost", "mase", "poisson", "tweedie"]
Fraction = Annotated[float, Field(gt=0, lt=1)]


class Section(BaseModel):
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


class Format(Section):
    """How to read a file. Each key settles something that the file itself may leave open."""

    encoding: str | None = None
    sheet: str | None = None
    separator: Annotated[str, Field(pattern=r'^[^"\r\n]$')] | None = None
    header: Annotated[int, Field(ge=0)] | None = None
    columns: tuple[str, ...] = ()
    skip_lines: frozenset[int] = frozenset()
    decimal: Literal[".", ","] | None = None
    date_order: Literal["day_first", "month_first"] | None = None
    missing: tuple[str, ...] = ()
    totals: Literal["stop", "drop", "keep"] = "stop"

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf_8")
        except (LookupError, ValueError):
            raise ValueError(f"{quote(name)} is no encoding. Give one such as cp1251.") from None
        return name


class Data(Format):
    path: Path | None = None  # Only a data frame needs none.
    target: str
    id: str | None = None
    weight: str | None = None
    features: Any = None  # A function's import path or, in Python, the function.
    monotonic: dict[str, Literal["increasing", "decreasing"]] = {}
    allow_negative: bool = False
    drop: tuple[str, ...] = ()
    types: dict[str, Kind] = {}
    allow_leaks: tuple[str, ...] = ()


class Bounds(Section):
    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give min, max or both.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max.")
        return self

    @property
    def ends(self) -> tuple[float, float]:
        low, high = self.min, self.max
        return float("-inf") if low is None else low, float("inf") if high is None else high


class Clean(Section):
    duplicates: Literal["keep", "drop"] = "keep"
    ranges: dict[str, Bounds] = {}


class Splitting(Section):
    method: Literal["random", "stable", "group", "time", "given"] = "random"
    column: str | None = None
    cutoff: str | None = None
    test_size: Fraction = 0.2
    folds: int = Field(5, ge=2, le=100)
    repeats: int = Field(1, ge=1, le=100)
    seed: int = Field(42, ge=0, lt=2**31)

    @field_validator("cutoff", mode="before")
    @classmethod
    def _as_text(cls, cutoff: Any) -> str:
        return str(cutoff)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.cutoff is not None and self.method != "time":
            raise ValueError("cutoff belongs to method time.")
        if self.method != "random" and self.column is None:
            raise ValueError(f"method {self.method} needs split.column.")
        if self.method == "time" and self.repeats > 1:
            raise ValueError("time folds would be the same each time. Set repeats to 1.")
        return self

    @property
    def key(self) -> str | None:
        return None if self.method == "random" else self.column


class Forecast(Section):
    horizon: int = Field(ge=1, le=1000)
    time: str | None = None
    series: tuple[str, ...] | None = None
    known: tuple[str, ...] = ()
    season: Annotated[int, Field(ge=1, le=1500)] | None = None
    gaps: Literal["zero", "unknown"] | None = None
    repeats: Literal["sum", "mean"] | None = None
    ends: Literal["together", "apart"] | None = None


class Span(Section):
    """Values to search between two ends; whole numbers if both ends are."""

    min: int | float
    max: int | float
    log: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min >= self.max or (self.log and self.min <= 0):
            raise ValueError("min must be below max, and above 0 with log.")
        return self


class Search(Section):
    space: dict[str, Span | Annotated[list[Any], Field(min_length=1)]] = Field(min_length=1)
    trials: int = Field(10, ge=1, le=1000)
    loss: Loss = "rmse"


class Candidate(Section):
    model: Any  # A name, an import path or, in Python, the object itself.
    params: dict[str, Any] = {}
    target_transform: Literal["log", "log1p"] | None = None
    final: Literal["refit", "average"] = "refit"
    search: Search | None = None
    of: tuple[str, ...] = ()
    loss: Loss = "rmse"

    @model_validator(mode="after")
    def _keys_suit_model(self) -> Self:
        blend_keys = {"model", "of", "loss"}
        if self.model == "blend" and self.model_fields_set - blend_keys:
            raise ValueError("a blend takes only the keys `of` and `loss`.")
        if self.model != "blend" and self.model_fields_set & {"of", "loss"}:
            raise ValueError("`of` and `loss` belong to `model: blend`.")
        return self


class Cost(Section):
    under: float = Field(1, gt=0)
    over: float = Field(1, gt=0)

    @property
    def quantile(self) -> float:
        """The quantile of the target whose prediction costs least."""
        return self.under / (self.under + self.over)


class OwnMetric(Section):
    function: Any  # An import path or, in Python, the function.
    direction: Literal["lower", "higher"]


class Evaluate(Section):
    segments: tuple[str, ...] = ()
    cost: Cost = Cost()
    season: int = Field(1, ge=1)
    series: tuple[str, ...] | None = None
    baselines: tuple[str, ...] = ()
    interval: Fraction = 0.9
    metrics: dict[Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")], OwnMetric] = {}


class Selection(Section):
    metric: str
    gates: dict[str, Bounds] = {}
    champion: Literal["not_worse", "better", "ignore"] = "not_worse"
    tolerance: float = Field(0.1, ge=0)
    accept: str | None = None
    prefer: Literal["best", "simplest"] = "best"
    margin: str = Field("1%", pattern=r"^\d+(\.\d+)?(e[+-]?\d+)?%?$")
    ship: Literal["all_rows", "tested"] = "all_rows"
    pin: int | str | None = None

    @field_validator("tolerance", mode="before")
    @classmethod
    def _may_be_in_percent(cls, share: Any) -> Any:
        if percent := re.fullmatch(r"(\d+(?:\.\d+)?) ?%", str(share)):
            return float(percent[1]) / 100
        if isinstance(share, int | float) and share > 1:
            raise ValueError(f"give a share of the error, such as 0.1, or write {share}%.")
        return share

    @field_validator("accept", mode="before")
    @classmethod
    def _is_an_id(cls, accept: Any) -> str:
        if not re.fullmatch("[0-9a-f]{16}", str(accept)):
            raise ValueError(
                f"{quote(accept)} is no model's id. Copy it, in quotes, from the refusal."
            )
        return str(accept)

    @field_validator("pin", mode="before")
    @classmethod
    def _names_a_model(cls, pin: Any) -> int | str:
        if re.fullmatch("[0-9a-f]{16}", str(pin)):
            return str(pin)
        if re.fullmatch("[1-9][0-9]*", str(pin)):
            return int(pin)
        raise ValueError(f"{quote(pin)} is no model's id or version; `fitgate history` lists them.")


class Tracking(Section):
    experiment: str = Field("fitgate", min_length=1, max_length=200)
    uri: str | None = None

    @field_validator("experiment")
    @classmethod
    def _fits_a_model_uri(cls, name: str) -> str:
        last = name.rpartition("/")[2] if name.startswith("/") else name  # A Databricks path.
        if not last or set(last) & set("/:@#?%"):
            raise ValueError("the name goes into models:/ addresses, so leave out / : @ # ? and %.")
        return name

    @field_validator("uri")
    @classmethod
    def _no_credentials(cls, uri: str) -> str:
        if "@" in urlsplit(uri).netloc or urlsplit(uri).query:
            raise ValueError(
                "credentials here would be copied into dvc.lock. Remove them, and set "
                "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN."
            )
        return uri


@dataclass(frozen=True)
class Origin:
    """Where a run takes place."""

    home: Path  # The real project, which holds the local store.
    commit: str | None
    is_trial: bool  # The run is in a copy of it, and so must leave the champion alone.
    is_dirty: bool = False  # Its inputs differ from the commit's.


class Params(Section):
    data: Data
    clean: Clean = Clean()
    split: Splitting = Splitting()
    forecast: Forecast | None = None
    candidates: dict[str, Candidate] = Field(min_length=1, max_length=MAX_CANDIDATES)
    evaluate: Evaluate = Evaluate()
    selection: Selection
    tracking: Tracking = Tracking()

    @field_validator("candidates")
    @classmethod
    def _names_are_free(cls, candidates: dict[str, Candidate]) -> dict[str, Candidate]:
        if taken := sorted(candidates.keys() & BASELINES):
            raise ValueError(f"{taken[0]} is always added. Remove it or give it another name.")
        return candidates

    @model_validator(mode="after")
    def _suits_a_forecast(self) -> Self:
        unusable = {
            f"data.{key}": getattr(self.data, key) for key in ("features", "monotonic", "weight")
        }
        unusable["split.method"] = self.split.method not in ("random", "time")
        unusable["split.cutoff"] = self.split.cutoff
        if self.forecast and (keys := [key for key, value in unusable.items() if value]):
            raise ValueError(f"a forecast makes its own rows and folds. Remove {some(keys)}.")
        return self


S = TypeVar("S", bound=Section)


def load_params(path: Path) -> Params:
    params = validate(Params, parse_yaml(path.read_bytes(), str(path)), str(path))
    if params.data.path is None:
        raise FitgateError(f"{path}, data.path: this key is required.")
    return params


def parse_settings(settings: Sequence[str], allowed: type[Section]) -> dict[str, Any]:
    """Turn `--set data.key=value` options into the keys and values of one section."""
    given = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise FitgateError(f"--set {setting}: write it as KEY=VALUE, as in data.header=3.")
        parsed = parse_yaml(value, f"--set {key}") if value.startswith(("[", "{")) else value
        given[key.rpartition(".")[2]] = parsed
    for key in given.keys() - allowed.model_fields.keys():
        raise FitgateError(f"--set: unknown key {quote(key)}. {suggest(key, allowed.model_fields)}")
    return given


def validate(section: type[S], given: Any, source: str) -> S:
    try:
        return section.model_validate(given)
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        where = ".".join(str(step) for step in problem["loc"] if "[" not in str(step))
        raise FitgateError(f"{source}{', ' if where else ''}{where}: {_explain(problem)}") from None


def parse_yaml(text: str | bytes, source: str) -> Any:
    # DVC's own parser, so that `1e-3`, `no` and merge keys mean the same to both.
    try:
        return YAML(typ="safe", pure=True).load(text)
    except (YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{source}, line {mark.line + 1}" if mark else source
        raise FitgateError(f"{where}: not valid YAML: {getattr(error, 'problem', error)}") from None


def _explain(problem: ErrorDetails) -> str:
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
            key = (
                "model"
                if problem["loc"][:1] == ("candidates",) and len(problem["loc"]) == 2
                else "key"
            )
            return f"expected keys and values, as in {{{key}: value}}, but got {quote(given)}."
        case "too_long":
            return f"{len(given):,} entries; the limit is {context['max_length']}."
    return f"{problem['msg']}, but got {quote(given)}."


def plain(section: BaseModel, **options: Any) -> dict[str, Any]:
    """A section as JSON holds it; a Python object in it becomes its name."""
    return section.model_dump(mode="json", fallback=_name, **options)


def _name(thing: Any) -> Any:
    return thing.tolist() if hasattr(thing, "tolist") else getattr(thing, "__name__", repr(thing))
