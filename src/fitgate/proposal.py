"""Settings for a table: those that the user gave, and guesses for the rest.

`init` writes them into params.yaml and `compare` runs them, so both give the same numbers.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

import pandas as pd

from fitgate.config import Candidate, Params, Section, Splitting, validate
from fitgate.forecasting.candidates import forecast_candidates, forecast_metric
from fitgate.forecasting.cleaning import clean_series, describe
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.runtime.errors import FitgateError, quote, suggest
from fitgate.runtime.series.panel import Panel
from fitgate.tables.cleaning import Cleaned, clean_table
from fitgate.training.dataset import Dataset
from fitgate.training.efforts import Effort, default_candidates, default_metric, default_splitting
from fitgate.training.guesses import guess_groups, guess_markers, guess_split
from fitgate.training.splits import make_split
from fitgate.training.subjects import find_subject


@dataclass(frozen=True)
class Proposal:
    """Complete settings, the table as they clean it, and a sentence on each guess."""

    params: Params
    cleaned: Cleaned
    guesses: list[str]
    panel: Panel | None = None  # Only a forecast has one.

    def dataset(self) -> tuple[Dataset, list[str]]:
        """Return the rows with their split, and notices about it."""
        cleaned, how = self.cleaned, self.params.split
        if self.panel:
            return SeriesDataset.of(cleaned, self.panel, how), []
        split, notices = make_split(cleaned.rows, cleaned.schema, how)
        return Dataset(cleaned.rows, cleaned.schema, cleaned.report, split, how), notices


def propose(
    given: Mapping[str, Any], frame: pd.DataFrame | None, effort: Effort, source: str
) -> Proposal:
    """Clean the table, and guess each setting that `given`, sections of params.yaml, leaves out.

    Without a `frame`, the table is read from `data.path`. `source` names the settings in an error.
    """
    if effort not in get_args(Effort):
        raise FitgateError(
            f"There is no effort {quote(effort)}. {suggest(effort, get_args(Effort))}"
        )
    given = {name: section for name, section in given.items() if section is not None}
    for name, section in given.items():
        if not isinstance(section, Mapping):
            raise FitgateError(f"{source}, {name}: expected keys and values, as in params.yaml.")

    # Params cannot be made without these two, which are settled last.
    guessed: dict[str, Any] = {
        "candidates": {"any": {"model": "mean"}},
        "selection": {"metric": "mae"},
    }

    def settings() -> Params:
        """Return the guesses so far, with what the user gave laid over them."""
        sections = {name: {**keys, **given.get(name, {})} for name, keys in guessed.items()}
        sections["candidates"] = given.get("candidates", guessed["candidates"])
        return validate(Params, given | sections, source)

    def clean() -> Cleaned:
        params = settings()
        return clean_table(params.data, params.clean, params.split, frame)

    cleaned = clean()
    notices: list[str] = []
    if "missing" not in given["data"]:
        markers, notices = guess_markers(cleaned.rows)
        if markers:
            guessed["data"] = {"missing": markers}
            cleaned = clean()

    if settings().forecast:
        cleaned, panel = clean_series(settings(), frame)
        guessed["forecast"] = panel.spec.model_dump(
            include={"time", "series", "season", "ends", "zone"}, exclude_none=True
        )
        guessed["split"] = {"folds": 3}
        guessed["candidates"] = forecast_candidates(panel, effort)
        if "metric" not in given.get("selection", {}):
            guessed["selection"]["metric"], why = forecast_metric(panel)
            notices += why
        return Proposal(settings(), cleaned, notices + describe(panel), panel)

    def take(guess: tuple[Splitting, str] | None) -> Cleaned:
        """Note a guess at the split, and return the table as it then is."""
        notices.extend(filter(None, guess[1:] if guess else ()))
        if not (guess and guess[0].key):
            return cleaned
        guessed["split"] = guess[0].model_dump(exclude_defaults=True)
        return clean()

    may_split = not {"method", "column"} & set(given.get("split", {}))
    cleaned = take(guess_split(cleaned)) if may_split else cleaned
    may_find = "subject" not in given["data"] and settings().split.method != "group"
    if may_find and (subject := find_subject(cleaned)):
        guessed["data"] = guessed.get("data", {}) | {"subject": subject}
        cleaned = clean()
        notices.append(
            f"{quote(subject)} names {cleaned.rows[subject].nunique():,} subjects with several "
            "rows each, so errors are measured for known and for new ones. See data.subject."
        )
    if may_split and not (cleaned.schema.key or cleaned.schema.subject):
        cleaned = take(guess_groups(cleaned))
    if outcomes := cleaned.schema.target.outcomes:  # Written down, so that it cannot flip.
        guessed["data"] = guessed.get("data", {}) | {"positive": outcomes[1]}
    y = cleaned.rows[cleaned.report.target].to_numpy()
    savings = default_splitting(len(y), settings().split, effort)
    guessed["split"] = guessed.get("split", {}) | savings
    has_exposure, in_time = bool(cleaned.schema.exposure), settings().split.method == "time"
    guessed["candidates"] = default_candidates(len(y), y, effort, has_exposure, in_time)
    guessed["selection"] = {"metric": default_metric(y, has_exposure)}
    return Proposal(settings(), cleaned, notices)


class _Extra(Section):
    extra_candidates: dict[str, Candidate]


def add_candidates(params: Params, extra: Any, source: str) -> Params:
    """Return the settings with more candidates, which join each blend that names no members.

    They go before the blends, since of two that score the same the earlier one wins.
    """
    added = validate(_Extra, {"extra_candidates": extra}, source).extra_candidates
    if taken := [name for name in added if name in params.candidates]:
        raise FitgateError(
            f"{source}, extra_candidates: there is already a candidate {quote(taken[0])}. "
            "Give yours another name."
        )
    everyone = sorted((params.candidates | added).items(), key=lambda c: c[1].model == "blend")
    return validate(Params, dict(params) | {"candidates": dict(everyone)}, source)
