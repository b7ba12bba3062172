"""Plots of errors as SVG geometry, so that the page can colour them for its theme."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitgate.evaluation.figures import titled
from fitgate.report.ticks import Ticks, date_ticks, legible, number_ticks
from fitgate.report.wording import shortened

# The frame of a plot, in a picture of 340 by 240.
LEFT, RIGHT, TOP, BOTTOM = 62, 322, 10, 200
LETTER_WIDTH = 7  # Of a digit in a label.
# The most steps between round numbers. Labels take less room up an axis than across one.
STEPS_ACROSS, STEPS_UP = 6, 10
NAME_LETTERS = 16  # Of a bar's label, which then takes a third of the picture.
MARKED = 10  # The most rows that are drawn as the worst.


Strokes = dict[str, list[tuple[np.ndarray, np.ndarray]]]  # Each class's times and values.


@dataclass(frozen=True)
class Axis:
    """A linear scale from the `span` of some numbers or dates to its `ends` in the picture."""

    title: str
    span: tuple[float, float]
    ends: tuple[int, int]
    labels: Ticks

    @classmethod
    def of(cls, title: str, values: np.ndarray, ends: tuple[int, int]) -> "Axis":
        """Return an axis that holds these values with a small margin, even if all are equal."""
        numbers = values.astype(float)
        low, high = float(numbers.min()), float(numbers.max())
        margin = max((high - low) / 30, abs(high) * 1e-9) if high > low else abs(high) / 10 or 1
        span = low - margin, high + margin
        if ends == (BOTTOM, TOP):
            return cls(title, span, ends, number_ticks(*span, STEPS_UP))
        if values.dtype.kind != "M":
            return cls.across(title, span, ends, number_ticks(*span, STEPS_ACROSS))
        ticks, context = date_ticks(values)
        return cls.across(f"{title} (to {context})" if context else title, span, ends, ticks)

    @classmethod
    def across(
        cls, title: str, span: tuple[float, float], ends: tuple[int, int], ticks: Ticks
    ) -> "Axis":
        """Return a horizontal axis, with those of the labels that fit side by side."""
        letter = LETTER_WIDTH * (span[1] - span[0]) / (ends[1] - ends[0])
        return cls(title, span, ends, legible(ticks, letter))

    def place(self, values: np.ndarray) -> list[int]:
        """Return where each value lies in the picture."""
        places = np.interp(values.astype(float), self.span, self.ends)
        return list(places.round().astype(int).tolist())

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


@dataclass(frozen=True)
class Stretch:
    """Forecasts that are drawn as one line, with a band unless their bounds are NaN."""

    style: str  # The line's classes, of which the first is "predicted".
    times: np.ndarray
    predicted: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


def dotted_rows(errors: np.ndarray, most: int) -> np.ndarray:
    """Return the rows to draw: an even sample, then the worst, which a sample would miss."""
    sample = np.linspace(0, len(errors) - 1, min(most, len(errors)), dtype=int)
    marked = min(MARKED, len(errors))
    worst = np.argpartition(np.abs(errors), -marked)[-marked:]
    worst = worst[np.argsort(np.abs(errors[worst]), kind="stable")]
    return np.concatenate([np.setdiff1d(sample, worst), worst])


def error_title(unit: str) -> str:
    return titled("predicted minus actual", unit, is_difference=True)


def against_actual(actual: np.ndarray, predicted: np.ndarray, marked: int, unit: str) -> Plot:
    """Plot predictions against true values, with the last `marked` rows highlighted."""
    both = np.concatenate([actual, predicted])
    x = Axis.of(titled("actual", unit), both, (LEFT, RIGHT))
    y = Axis.of(titled("predicted", unit), both, (BOTTOM, TOP))
    paths = {"guide": f"M{LEFT} {BOTTOM}L{RIGHT} {TOP}"} | _dots(x, y, actual, predicted, marked)
    return Plot("Predicted against actual", x, y, paths)


def errors_along(
    title: str, name: str, along: np.ndarray, errors: np.ndarray, marked: int, unit: str
) -> Plot:
    """Plot errors against `along`, with the last `marked` rows highlighted."""
    x = Axis.of(name, along, (LEFT, RIGHT))
    y = Axis.of(error_title(unit), np.append(errors, 0), (BOTTOM, TOP))
    guide = f"M{LEFT} {y.place(np.zeros(1))[0]}H{RIGHT}"
    return Plot(title, x, y, {"guide": guide} | _dots(x, y, along, errors, marked))


def distribution(errors: np.ndarray, unit: str) -> Plot:
    """Plot a histogram of errors. The end bars take the outer 1%, to keep the middle readable."""
    low, high = np.quantile(errors, [0.005, 0.995])
    x = Axis.of(error_title(unit), np.array([low, high, 0]), (LEFT, RIGHT))
    edges = np.linspace(*x.span, min(41, 8 + len(errors) // 10))
    counts = np.histogram(np.clip(errors, low, high), edges)[0]
    y = Axis.of("rows", np.append(counts, 0), (BOTTOM, TOP))
    (start, *rights), (floor, *tops) = x.place(edges), y.place(np.append(0, counts))
    steps = "".join(f"V{top}H{right}" for top, right in zip(tops, rights, strict=True))
    guide = f"M{x.place(np.zeros(1))[0]} {TOP}V{BOTTOM}"
    paths = {"area": f"M{start} {floor}{steps}V{floor}Z", "guide": guide}
    return Plot("Errors, the outer 1% in the end bars", x, y, paths)


def importances(features: list[tuple[str, float]], metric: str, unit: str) -> Plot:
    """Plot a bar for each feature's importance, from the top down."""
    names, rises = zip(*features, strict=True)
    left = LETTER_WIDTH * (min(max(map(len, names)), NAME_LETTERS) + 2)
    title = titled(f"rise in {metric} when shuffled", unit, is_difference=True)
    x = Axis.of(title, np.array([0, *rises]), (left, RIGHT))
    short_names = shortened(names, NAME_LETTERS)
    labels = [short_names[name] for name in names]
    levels = np.arange(len(names))[::-1]
    y = Axis("", (-0.5, len(names) - 0.5), (BOTTOM, TOP), dict(zip(levels, labels, strict=True)))
    start, *ends = x.place(np.array([0, *rises]))
    middles = y.place(levels)
    bars = (f"M{start} {at - 5}H{end}v10H{start}Z" for at, end in zip(middles, ends, strict=True))
    return Plot("Which features matter", x, y, {"area": "".join(bars)})


def calibration(bins: pd.DataFrame) -> Plot:
    """Plot each bin's share of yes against its mean prediction, from `diagnostics.calibration`."""
    predicted, observed, low, high = bins[["predicted", "observed", "low", "high"]].to_numpy().T
    both = np.concatenate([[0], predicted, high])
    x = Axis.of("predicted probability", both, (LEFT, RIGHT))
    y = Axis.of("share that were yes", both, (BOTTOM, TOP))
    ends = zip(x.place(predicted), y.place(low), y.place(high), strict=True)
    paths = {
        "guide": f"M{LEFT} {BOTTOM}L{RIGHT} {TOP}",
        "band": "".join(f"M{across} {bottom}V{top}" for across, bottom, top in ends),
        "dots bins": _dots(x, y, predicted, observed, 0)["dots"],
    }
    return Plot("Calibration, with 95% intervals", x, y, paths)


def forecast(title: str, actual: pd.Series, forecasts: pd.DataFrame) -> Plot:
    """Plot a series, and its `predicted`, `lower` and `upper` values. Both are indexed by time."""
    ahead = forecasts.index.to_numpy()
    x = Axis.of("time", np.append(actual.index.to_numpy(), ahead), (LEFT, RIGHT))
    values = forecasts[["predicted", "lower", "upper"]].to_numpy(float)
    return series(title, x, actual, [Stretch("predicted", ahead, *values.T)])


def series(title: str, x: Axis, actual: pd.Series, stretches: list[Stretch]) -> Plot:
    """Plot a series, which is indexed by its positions on `x`, and some runs of forecasts."""
    strokes = _strokes(actual.index.to_numpy(), actual.to_numpy(float), stretches)
    y = Axis.of(str(actual.name), _values(strokes), (BOTTOM, TOP))
    paths = {
        style: "".join(_line(x, y, *line) + "Z" * style.startswith("band") for line in lines)
        for style, lines in strokes.items()
    }
    return Plot(title, x, y, paths)


def heights(
    times: np.ndarray, actual: np.ndarray, stretches: list[Stretch]
) -> Iterator[tuple[Axis, list[int]]]:
    """Yield the vertical axis that `series` would give each series, and its paths' heights.

    The values have a column for each series, and all columns have their blanks in the same places.
    """
    for values in _values(_strokes(times, actual, stretches)).T:
        y = Axis.of("", values, (BOTTOM, TOP))
        yield y, y.place(values)


def _strokes(times: np.ndarray, actual: np.ndarray, stretches: list[Stretch]) -> Strokes:
    """Return the lines of a series' plot, in the order of drawing."""
    bands: Strokes = defaultdict(list)
    lines: Strokes = defaultdict(list)
    for part in stretches:
        lines[part.style].append((part.times, part.predicted))
        if not np.isnan(part.lower).any():
            around = np.append(part.times, part.times[::-1])
            outline = np.concatenate([part.upper, part.lower[::-1]])
            bands[part.style.replace("predicted", "band")].append((around, outline))
    return {**bands, "actual": [(times, actual)], **lines}


def _values(strokes: Strokes) -> np.ndarray:
    """Return the value of each point that is drawn, in that order."""
    values = np.concatenate([up for lines in strokes.values() for _, up in lines])
    return np.asarray(values[~np.isnan(values.reshape(len(values), -1)[:, 0])])


def _line(x: Axis, y: Axis, across: np.ndarray, up: np.ndarray) -> str:
    """Return a path through some points, with a break wherever one is NaN.

    Each piece ends in a step of no length, so that a lone point shows.
    """
    known = np.flatnonzero(~np.isnan(up))
    path = ""
    for piece in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):
        points = zip(x.place(across[piece]), y.place(up[piece]), strict=True)
        path += f"M{'L'.join(f'{a} {b}' for a, b in points)}h0" if len(piece) else ""
    return path


def _dots(x: Axis, y: Axis, across: np.ndarray, up: np.ndarray, marked: int) -> dict[str, str]:
    """Return the paths of a scatter plot, in which a dot is a line of no length."""
    dots = [f"M{a} {b}h0" for a, b in zip(x.place(across), y.place(up), strict=True)]
    plain = len(dots) - marked
    return {"dots": "".join(dict.fromkeys(dots[:plain])), "dots marked": "".join(dots[plain:])}
