"""The sections of params.yaml that say how candidates are scored, chosen and recorded."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from fitgate.config.data import Bounds, Fraction
from fitgate.config.section import Section
from fitgate.runtime.errors import quote


class Cost(Section):
    """The price of predicting one unit too low, and one unit too high."""

    under: float = Field(1, gt=0)
    over: float = Field(1, gt=0)

    @property
    def quantile(self) -> float:
        """The quantile of the target whose prediction costs least."""
        return self.under / (self.under + self.over)


class OwnMetric(Section):
    """A metric of the user's own: a function of the actual and the predicted values."""

    function: Any  # An import path or, in Python, the function.
    direction: Literal["lower", "higher"]


class Evaluate(Section):
    """The section `evaluate`: what is measured."""

    segments: tuple[str, ...] = ()
    cost: Cost = Cost()
    season: int = Field(1, ge=1)
    series: tuple[str, ...] | None = None
    baselines: tuple[str, ...] = ()
    interval: Fraction = 0.9
    metrics: dict[Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")], OwnMetric] = {}


class Selection(Section):
    """The section `selection`: what wins, and what may ship. No fit depends on it."""

    metric: str
    candidate: str | None = None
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

    @field_validator("candidate", mode="before")
    @classmethod
    def _may_be_digits(cls, name: Any) -> Any:
        return str(name) if isinstance(name, int) else name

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
    """The section `tracking`: where MLflow records the runs."""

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
        parts = urlsplit(uri)
        if "@" in parts.netloc or (parts.query and parts.scheme != "sqlite"):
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
    committed_params: str = ""  # The text of the commit's params.yaml.
