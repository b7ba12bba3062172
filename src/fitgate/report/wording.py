"""Figures in the target's own unit, and names as a reader would say them."""

import unicodedata

from fitgate.config import BASELINES
from fitgate.evaluation.metric import Metric, figure
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.errors import count
from fitgate.training.dataset import Dataset

# How the reader holds these units: the factor to show them by, and the words that follow.
_HELD = {"": (1, ""), "K": (1, ""), "%": (100, " percentage points"), "duration": (1, " s")}


def amount(value: float, target: Column) -> str:
    """Return an error in the target's unit, such as "$45.60" or "2.500 percentage points"."""
    if target.unit and unicodedata.category(target.unit[-1]) == "Sc":
        return f"{'-' if value < 0 else ''}{target.unit}{figure(abs(value))}"
    scale, unit = _HELD.get(target.unit, (1, f" {target.unit}"))
    return figure(scale * value) + unit


def factor(target: Column) -> int:
    """Return what the target's values are multiplied by to be shown: 100 for a percentage."""
    return _HELD.get(target.unit, (1, ""))[0]


def with_unit(target: Column) -> str:
    """Return the target's name and any unit, such as "sales ($)", to stand over bare figures."""
    unit = "%" if target.unit == "%" else _HELD.get(target.unit, (1, target.unit))[1].strip()
    return f"{target.name} ({unit})" if unit else target.name


def score(metric: Metric, value: float | None, target: Column) -> str:
    """Return a score as text, in the target's unit if the metric is in that unit."""
    if value is None or not metric.is_distance:
        return metric.show(value)
    return amount(value, target)


def rows(number: int, dataset: Dataset, kind: str = "") -> str:
    """Return a count such as "80 test rows" or, in a forecast, "72 test forecasts"."""
    return count(number, f"{kind} {dataset.noun}".lstrip())


def guess(baseline: str) -> str:
    return "a constant guess" if baseline in BASELINES else baseline


def either(words: list[str]) -> str:
    """Join words as in "a, b or c"."""
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
