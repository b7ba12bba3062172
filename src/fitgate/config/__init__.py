"""params.yaml as frozen values, one class for each section.

The docstring of a key is its row in docs/reference/params.md.
"""

from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from fitgate.config.candidates import BASELINES, MAX_CANDIDATES, Candidate, Loss, Search, Span
from fitgate.config.data import Bounds, Clean, Data, Forecast, Format, Kind, Splitting
from fitgate.config.decision import Cost, Evaluate, Origin, OwnMetric, Selection, Tracking
from fitgate.config.section import Section, parse_settings, parse_yaml, plain, validate
from fitgate.runtime.errors import FitgateError, some

# fmt: off
__all__ = [
    "BASELINES", "Bounds", "Candidate", "Clean", "Cost", "Data", "Evaluate", "Forecast", "Format",
    "Kind", "Loss", "Origin", "OwnMetric", "Params", "Search", "Section", "Selection", "Span",
    "Splitting", "Tracking", "load_params", "parse_settings", "parse_yaml", "plain", "validate",
]
# fmt: on


class Params(Section):
    """The whole of params.yaml."""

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
        of_rows = ("features", "monotonic", "weight", "exposure", "subject")
        unusable = {f"data.{key}": getattr(self.data, key) for key in of_rows}
        unusable["split.method"] = self.split.method not in ("random", "time")
        unusable["split.cutoff"] = self.split.cutoff
        unusable["split.max_rows"] = self.split.max_rows
        if self.forecast and (keys := [key for key, value in unusable.items() if value]):
            raise ValueError(f"a forecast makes its own rows and folds. Remove {some(keys)}.")
        return self


def load_params(path: Path) -> Params:
    """Read and check a project's params.yaml."""
    params = validate(Params, parse_yaml(path.read_bytes(), str(path)), str(path))
    if params.data.path is None:
        raise FitgateError(f"{path}, data.path: this key is required.")
    return params
