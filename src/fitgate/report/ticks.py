"""Where an axis has its ticks, and their labels.

matplotlib is imported only for dates, as that takes a fifth of a second.
"""

import math
from datetime import UTC

import numpy as np

Ticks = dict[float, str]  # Labels by their positions.

# matplotlib finds no interval for some spans unless the most is well over twice the least.
LEAST_DATE_TICKS, MOST_DATE_TICKS = 3, 8
# By the unit that the ticks step in, from years to seconds: the label where the next larger unit
# begins, and what the labels leave out.
TURNS = ["", "%Y", "%b", "%b %d", "%H:%M", "%H:%M"]
CONTEXTS = ["", "%Y", "%b %Y", "%d %b %Y", "%d %b %Y", "%d %b %Y %H:%M"]


def round_values(low: float, high: float, most_steps: int, *, whole: bool = False) -> np.ndarray:
    """Return the multiples in a range of a step that is 1, 2 or 5 times a power of ten."""
    least = max((high - low) / most_steps, 1 if whole else 0)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    return step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)


def number_ticks(low: float, high: float, most_steps: int) -> Ticks:
    """Return round values in a range, each with a short label such as "20k"."""
    largest = max(abs(low), abs(high))
    scales = [(1e15, 1, ""), (1e9, 1e9, "bn"), (1e6, 1e6, "M"), (1e4, 1e3, "k"), (0, 1, "")]
    scale, suffix = next((by, suffix) for start, by, suffix in scales if largest >= start)
    values = round_values(low, high, most_steps).tolist()
    return {value: f"{value / scale:z,.10g}{suffix if value else ''}" for value in values}


def date_ticks(moments: np.ndarray) -> tuple[Ticks, str]:
    """Return round times among some moments, and the last one's date if the labels leave it out."""
    from matplotlib import dates

    first, last = moments.min(), moments.max()
    if first == last:
        return {float(first.astype(float)): str(np.datetime_as_string(first, "auto"))}, ""
    start, stop = dates.date2num([first, last])
    locator = dates.AutoDateLocator(UTC, LEAST_DATE_TICKS, MOST_DATE_TICKS)
    days = np.asarray(locator.tick_values(*dates.num2date([start, stop], UTC)))
    days = days[(start <= days) & (days <= stop)]
    formatter = dates.ConciseDateFormatter(
        locator, UTC, zero_formats=TURNS, offset_formats=CONTEXTS, usetex=False
    )
    places = np.interp(days, [start, stop], [first.astype(float), last.astype(float)])
    labels = formatter.format_ticks(days)
    return dict(zip(places.tolist(), labels, strict=True)), formatter.get_offset()


def legible(ticks: Ticks, letter: float) -> Ticks:
    """Leave out each label that would run into another. One `letter` takes that much of the axis.

    The longer label stays, as "Feb" does beside "29".
    """
    kept: Ticks = {}
    for at, label in sorted(ticks.items(), key=lambda tick: -len(tick[1])):
        if all(abs(at - other) >= letter * (len(label + kept[other]) + 1) / 2 for other in kept):
            kept[at] = label
    return dict(sorted(kept.items()))
