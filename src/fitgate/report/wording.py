"""Names, counts and the target's errors as a reader would say them."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile

from fitgate.config import BASELINES
from fitgate.evaluation.figures import figure, scale_of, titled
from fitgate.evaluation.metric import Metric
from fitgate.evaluation.uncertainty import Interval
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.errors import count
from fitgate.training.dataset import Dataset


def amount(value: float, target: Column) -> str:
    """Return an error in the target's unit, such as "$45.60" or "2.500 percentage points"."""
    return figure(value, target.unit, is_difference=True)


def roughly(value: float, unit: str, *, is_difference: bool = False) -> str:
    """Return a figure to two digits, where more would give a cell away."""
    return figure(float(f"{value:.2g}"), unit, is_difference=is_difference, significant=2)


def actual(value: float, target: Column) -> str:
    """Return a true value in the target's unit or, if it stands for a class, as that label."""
    labels = target.target_kind.classes
    return labels[int(value)] if labels else figure(value, target.unit)


def interval(metric: Metric, ends: Interval | None) -> str:
    """Return a score's confidence interval in brackets, after a space, or "" if it has none."""
    return f" (95% interval {metric.show_interval(ends)})" if ends else ""


def factor(target: Column) -> int:
    """Return what the target's values are multiplied by to be shown: 100 for a percentage."""
    return scale_of(target.unit)


def with_unit(target: Column) -> str:
    """Return the target's name and any unit, such as "sales ($)", to stand over bare figures."""
    return titled(target.name, target.unit)


def shortened(names: Iterable[str], width: int) -> dict[str, str]:
    """Return each name cut to about `width` letters, keeping the part that tells it from others."""
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[name if len(name) <= width else f"{name[: width - 1]}…"].append(name)
    found = {}
    for cut, group in alike.items():
        if len(group) == 1:
            found[group[0]] = cut
            continue
        letters = zip(*group, strict=False)
        shared = len(list(takewhile(lambda column: len(set(column)) == 1, letters)))
        half = width // 2
        ends = shortened((name[shared - 2 :] for name in group), max(half, 6))
        found |= {name: f"{name[: half - 1]}…{ends[name[shared - 2 :]]}" for name in group}
    return found


def rows(number: int, dataset: Dataset, kind: str = "") -> str:
    """Return a count such as "80 test rows" or, in a forecast, "72 test forecasts"."""
    return count(number, f"{kind} {dataset.noun}".lstrip())


def guess(baseline: str, dataset: Dataset) -> str:
    constant = "a constant rate" if dataset.schema.exposure else "a constant guess"
    return constant if baseline in BASELINES else baseline


def either(words: list[str]) -> str:
    """Join words as in "a, b or c"."""
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
