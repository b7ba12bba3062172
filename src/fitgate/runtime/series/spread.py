"""How large a forecast's error is likely to be, for any model and for a series of any age."""

import numpy as np
import pandas as pd

from ..records import Document
from .rows import PAST, SCALE, STEP

# A series' own scale counts for half when this many of its errors are known, and a new series is
# taken to vary as much as the upper quartile of the others. On 16 sets, cut to between one value
# and two seasons, 90% intervals held 88 to 94% on average by length; with the median, 80 to 92%.
HALF_TRUSTED = 4
CAUTION = 0.75
FEWEST_RECENT = 4  # The values over which variation is measured where the season is shorter.


class SeriesSpread(Document):
    """A forecast's spread: a scale for its series, which grows with the step and the forecast.

    A short series shows little of how it moves, and its season fits its few values too well. So its
    own scale is blended with what is usual for a series of its size.
    """

    season: int
    variation: float  # How much a new series is taken to vary, as a share of its size.
    size: float  # That of the median series.
    power: float = 0  # The spread grows as the step to this power.

    @classmethod
    def fit(cls, x: pd.DataFrame, errors: np.ndarray, season: int) -> "SeriesSpread":
        """Learn it from the rows of a backtest and their errors."""
        past = _describe_past(x, season)
        has_size = past["size"] > 0
        if not has_size.any():
            return cls(season=season, variation=0, size=0)
        shares = np.maximum(x[SCALE], past["deviation"])[has_size] / past["size"][has_size]
        flat = cls(
            season=season,
            variation=float(f"{shares.quantile(CAUTION):.3g}"),
            size=float(f"{past['size'][has_size].median():.3g}"),
        )
        scale, _ = flat._scale_and_size(x, past)
        return flat.model_copy(update={"power": step_power(x[STEP], errors, scale)})

    def predict(self, x: pd.DataFrame, predicted: np.ndarray) -> np.ndarray:
        """Return the spread of each forecast."""
        scale, size = self._scale_and_size(x, _describe_past(x, self.season))
        # Half of an error is taken to grow with the level, as at the peak of a season.
        level = (1 + np.abs(predicted) / np.where(size > 0, size, np.inf)) / 2
        return np.asarray(scale * level * x[STEP].to_numpy() ** self.power)

    def _scale_and_size(self, x: pd.DataFrame, past: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        values = past["values"].to_numpy()
        # Only zeros say that a series is small, and the more so the more of them there are.
        size = np.where(past["size"] > 0, past["size"], self.size / values)
        errors_known = np.where(values > self.season, values - self.season, values - 1)
        trust = errors_known / (errors_known + HALF_TRUSTED)
        return trust * x[SCALE].to_numpy() + (1 - trust) * self.variation * size, size


def step_power(steps: pd.Series, errors: np.ndarray, scale: np.ndarray) -> float:
    """Return the slope of log error on log step. A random walk's is 0.5."""
    scaled = pd.Series(np.abs(errors) / np.where(scale > 0, scale, np.nan))
    # Square roots, so that a few huge errors do not decide the shape.
    roots = (scaled**0.5).groupby(steps.to_numpy()).mean()
    roots = roots[roots > 0]
    slope = np.polyfit(np.log(roots.index), np.log(roots), 1)[0] if len(roots) > 1 else 0
    # An interval always widens a little, and never faster than a wrong trend would make it.
    return round(float(np.clip(2 * slope, 0.05, 1)), 3)


def _describe_past(x: pd.DataFrame, season: int) -> pd.DataFrame:
    """For each row: its series' number of values, their mean size, and their recent deviation."""
    codes, pasts = x[PAST].factorize()
    described = []
    for packed in pasts:
        past = np.frombuffer(packed)
        past = past[~np.isnan(past)]
        past = past if len(past) else np.zeros(1)  # A long horizon lets a series be silent as long.
        recent = past[-max(season, FEWEST_RECENT) :]
        deviation = np.abs(recent - recent.sum() / len(recent)).sum() / len(recent)
        described.append((len(past), np.abs(past).sum() / len(past), deviation))
    return pd.DataFrame(np.array(described)[codes], x.index, ["values", "size", "deviation"])
