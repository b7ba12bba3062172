"""The section `candidates` of params.yaml."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from fitgate.config.section import Section

MAX_CANDIDATES = 200
BASELINES = {"baseline_mean": "mean", "baseline_median": "median"}

Loss = Literal["mae", "rmse", "cost", "mase", "poisson", "tweedie", "log_loss"]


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
    """A random search over some of a candidate's parameters."""

    space: dict[str, Span | Annotated[list[Any], Field(min_length=1)]] = Field(min_length=1)
    trials: int = Field(10, ge=1, le=1000)
    loss: Loss = "rmse"


class Candidate(Section):
    """One model to compare, or a blend of others."""

    model: Any
    """A built-in name, `blend`, or an import path. In Python it may be the object itself."""
    params: dict[str, Any] = {}
    """The model's parameters."""
    target_transform: Literal["log", "log1p"] | None = None
    """Fits the target's logarithm: `log`, or `log1p` if it has zeros."""
    final: Literal["refit", "average"] = "refit"
    """`refit` ships one fit, and `average` the mean of a fit for each fold. Time splits refit."""
    search: Search | None = None
    """A random search: its `space`, its number of `trials` (10) and its `loss` (`rmse`)."""
    of: tuple[str, ...] = ()
    """For a blend: its members. By default, every candidate that is not a blend."""
    loss: Loss = "rmse"
    """For a blend: `mae`, `rmse`, `cost`, `mase`, `poisson`, `tweedie` or `log_loss`."""

    @property
    def space(self) -> dict[str, Span | list[Any]]:
        """The values to search, by parameter; empty without a search."""
        return self.search.space if self.search else {}

    @model_validator(mode="after")
    def _keys_suit_model(self) -> Self:
        blend_keys = {"model", "of", "loss"}
        if self.model == "blend" and self.model_fields_set - blend_keys:
            raise ValueError("a blend takes only the keys `of` and `loss`.")
        if self.model != "blend" and self.model_fields_set & {"of", "loss"}:
            raise ValueError("`of` and `loss` belong to `model: blend`.")
        return self
