"""Plots of errors as SVG geometry, so that the page can colour them for its theme."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

# The frame of a plot, in a picture of 340 by 240.
LEFT, RIGHT, TOP, BOTTOM = 62, 322, 10, 200
MARKED = 10  # The most rows that are drawn as the worst.


@dataclass(frozen=True)
class Axis:
    """A linear scale from the `span` of some numbers or dates to its `ends` in the picture."""

    title: str
    span: tuple[float, float]
    ends: tuple[int, int]
    labels: dict[float, str]

    @classmethod
    def of(cls, title: str, values: np.ndarray, ends: tuple[int, int]) -> "Axis":
        """Return an axis that holds these values with a small margin, even if all are equal."""
        numbers = values.astype(float)
        low, high = float(numbers.min()), float(numbers.max())
        margin = max((high - low) / 30, abs(high) * 1e-9) if high > low else abs(high) / 10 or 1
        span = low - margin, high + margin
        labels = _dates(values) if values.dtype.kind == "M" else _round_numbers(*span)
        return cls(title, span, ends, labels)

    def place(self, values: np.ndarray) -> list[int]:
        """Return where each value lies in the picture."""
        return list(np.interp(values.astype(float), self.span, self.ends).round().astype(int))

    @property
    def ticks(self) -> list[tuple[int, str]]:
        return list(zip(self.place(np.array([*self.labels])), self.labels.values(), strict=True))


@dataclass(frozen=True)
class Plot:
    """Two axes and some SVG paths, which the macro `draw` in parts.html turns into a picture."""

    title: str
    x: Axis
    y: Axis
    paths: dict[str, str]  # By the class that styles each.


def dotted_rows(errors: np.ndarray, most: int) -> np.ndarray:
    """Return the rows to draw: an even sample, then the worst, which a sample would miss."""
    sample = np.linspace(0, len(errors) - 1, min(most, len(errors)), dtype=int)
    marked = min(MARKED, len(errors))
    worst = np.argpartition(np.abs(errors), -marked)[-marked:]
    worst = worst[np.argsort(np.abs(errors[worst]), kind="stable")]
    return np.concatenate([np.setdiff1d(sample, worst), worst])


def against_actual(actual: np.ndarray, predicted: np.ndarray, marked: int) -> Plot:
    """Plot predictions against true values, with the last `marked` rows highlighted."""
    both = np.concatenate([actual, predicted])
    x, y = Axis.of("actual", both, (LEFT, RIGHT)), Axis.of("predicted", both, (BOTTOM, TOP))
    paths = {"guide": f"M{LEFT} {BOTTOM}L{RIGHT} {TOP}"} | _dots(x, y, actual, predicted, marked)
    return Plot("Predicted against actual", x, y, paths)


def errors_along(title: str, name: str, along: np.ndarray, errors: np.ndarray, marked: int) -> Plot:
    """Plot errors against `along`, with the last `marked` rows highlighted."""
    x = Axis.of(name, along, (LEFT, RIGHT))
    y = Axis.of("predicted minus actual", np.append(errors, 0), (BOTTOM, TOP))
    guide = f"M{LEFT} {y.place(np.zeros(1))[0]}H{RIGHT}"
    return Plot(title, x, y, {"guide": guide} | _dots(x, y, along, errors, marked))


def distribution(errors: np.ndarray) -> Plot:
    """Plot a histogram of errors. The end bars take the outer 1%, to keep the middle readable."""
    low, high = np.quantile(errors, [0.005, 0.995])
    x = Axis.of("predicted minus actual", np.array([low, high, 0]), (LEFT, RIGHT))
    edges = np.linspace(*x.span, min(41, 8 + len(errors) // 10))
    counts = np.histogram(np.clip(errors, low, high), edges)[0]
    y = Axis.of("rows", np.append(counts, 0), (BOTTOM, TOP))
    (start, *rights), (floor, *tops) = x.place(edges), y.place(np.append(0, counts))
    steps = "".join(f"V{top}H{right}" for top, right in zip(tops, rights, strict=True))
    guide = f"M{x.place(np.zeros(1))[0]} {TOP}V{BOTTOM}"
    paths = {"area": f"M{start} {floor}{steps}V{floor}Z", "guide": guide}
    return Plot("Errors, the outer 1% in the end bars", x, y, paths)


def forecast(title: str, actual: pd.Series, forecasts: pd.DataFrame) -> Plot:
    """Plot a series, and its `predicted`, `lower` and `upper` values. Both are indexed by time."""
    past, ahead = actual.index.to_numpy(), forecasts.index.to_numpy()
    x = Axis.of("time", np.append(past, ahead), (LEFT, RIGHT))
    y = Axis.of(str(actual.name), np.append(actual, forecasts), (BOTTOM, TOP))
    outline = np.append(forecasts["upper"], forecasts["lower"].iloc[::-1])
    paths = {
        "band": _line(x, y, np.append(ahead, ahead[::-1]), outline) + "Z",
        "actual": _line(x, y, past, actual.to_numpy()),
        "predicted": _line(x, y, ahead, forecasts["predicted"].to_numpy()),
    }
    return Plot(title, x, y, paths)


def _line(x: Axis, y: Axis, across: np.ndarray, up: np.ndarray) -> str:
    """Return a path through some points. It ends in a step of no length, so one point shows."""
    points = (f"{a} {b}" for a, b in zip(x.place(across), y.place(up), strict=True))
    return f"M{'L'.join(points)}h0"


def _dots(x: Axis, y: Axis, across: np.ndarray, up: np.ndarray, marked: int) -> dict[str, str]:
    """Return the paths of a scatter plot, in which a dot is a line of no length."""
    dots = [f"M{a} {b}h0" for a, b in zip(x.place(across), y.place(up), strict=True)]
    plain = len(dots) - marked
    return {"dots": "".join(dict.fromkeys(dots[:plain])), "dots marked": "".join(dots[plain:])}


def _round_numbers(low: float, high: float) -> dict[float, str]:
    """Return up to seven round values in a range, each with a short label such as "20k"."""
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(power * n for n in (1, 2, 5, 10) if (high - low) / (power * n) <= 6)
    values = [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
    largest = max(abs(low), abs(high))
    scales = [(1e15, 1, ""), (1e9, 1e9, "bn"), (1e6, 1e6, "M"), (1e4, 1e3, "k"), (0, 1, "")]
    scale, suffix = next((by, suffix) for start, by, suffix in scales if largest >= start)
    return {value: f"{value / scale:,.10g}{suffix if value else ''}" for value in values}


def _dates(moments: np.ndarray) -> dict[float, str]:
    """Return three times spread over a range, labelled by day or, in a short one, by minute."""
    first, length = moments.min(), moments.max() - moments.min()
    ticks = [first + length * share for share in (0.1, 0.5, 0.9)]
    text = slice(10) if length > np.timedelta64(3, "D") else slice(5, 16)
    return {float(tick.astype(float)): str(tick).replace("T", " ")[text] for tick in ticks}
