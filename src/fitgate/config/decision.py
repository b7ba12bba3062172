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
    """Columns to break the error down by. By default, the three features that matter most."""
    cost: Cost = Cost()
    """For the metric `cost`: the price of predicting one unit too low, and one too high."""
    season: int = Field(1, ge=1)
    """For MASE under a time split: the season's length, in distinct timestamps."""
    series: tuple[str, ...] | None = None
    """For MASE under a time split: the columns that name a series. By default, guessed."""
    baselines: tuple[str, ...] = ()
    """Columns of the predictions in use, without blanks. A winner must beat `baseline_<column>`."""
    interval: Fraction = 0.9
    """The share of actual values that should lie between `lower` and `upper`."""
    metrics: dict[Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")], OwnMetric] = {}
    """Your own metrics, each with its `function` and its `direction`, `lower` or `higher`."""


class Selection(Section):
    """The section `selection`: what wins, and what may ship. No fit depends on it."""

    metric: str
    """The metric that ranks the candidates."""
    candidate: str | None = None
    """A candidate or baseline to put forward in place of the best. The gate still applies."""
    gates: dict[str, Bounds] = {}
    """Limits on any metric, `fit_seconds`, `predict_us` or `size_mb`: `{r2: {min: 0.5}}`."""
    champion: Literal["not_worse", "better", "ignore"] = "not_worse"
    """What the winner must be to replace the champion: `not_worse`, `better` or `ignore`."""
    tolerance: float = Field(0.1, ge=0)
    """How much more error than the champion's may ship, as a share or as `10%`."""
    accept: str | None = None
    """The id of one refused model, which then ships whichever checks it failed."""
    prefer: Literal["best", "simplest"] = "best"
    """`simplest` takes the first-listed tied candidate within `margin` of the best."""
    margin: str = Field("1%", pattern=r"^\d+(\.\d+)?(e[+-]?\d+)?%?$")
    """For `prefer: simplest`: a percentage of the best score, or a number in its unit."""
    ship: Literal["all_rows", "tested"] = "all_rows"
    """`all_rows` ships the winner retrained on every row, and `tested` the fit that was scored."""
    pin: int | str | None = None
    """The id or version of a model to hold in service in place of the winner."""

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
    """The MLflow experiment, and the registered model's name."""
    uri: str | None = None
    """A shared server, in place of the local `mlflow.db`. `MLFLOW_TRACKING_URI` overrides it."""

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
