"""The spread of a forecast: the expected size of its error, by which its interval is scaled."""

import numpy as np
import pandas as pd

from ..records import Document
from .features import PAST, SCALE, STEP

# A series' own scale is shrunk towards a prior that is worth this many of its errors. The prior is
# this quantile of the other series' relative errors. On 16 sets, cut to between one value and two
# seasons, 90% intervals held 88 to 94% on average by length; with the median, 80 to 92%.
PRIOR_ERRORS = 4
PRIOR_QUANTILE = 0.75
MIN_DEVIATION_PERIODS = 4  # A series' deviation is measured over a season, or over this many.
# An interval always widens a little with the step, and never faster than a wrong trend makes it.
MIN_STEP_POWER, MAX_STEP_POWER = 0.05, 1


class SeriesSpread(Document):
    """The spread is the series' scale, times factors that grow with the step and the forecast.

    A short series shows little of how it moves, and its seasonal indices overfit. So its scale is
    shrunk towards that of other series, in proportion to its size: its mean absolute value.
    """

    season: int
    variation: float  # The prior for a series' scale, as a share of its size.
    size: float  # That of the median series.
    power: float = 0  # The spread grows as the step to this power.

    @classmethod
    def fit(cls, x: pd.DataFrame, errors: np.ndarray, season: int) -> "SeriesSpread":
        """Estimate it from the rows of a backtest and their errors."""
        past = _describe_past(x, season)
        has_size = past["size"] > 0
        if not has_size.any():
            return cls(season=season, variation=0, size=0)
        relative_errors = (np.maximum(x[SCALE], past["deviation"]) / past["size"])[has_size]
        prior = cls(
            season=season,
            variation=float(f"{relative_errors.quantile(PRIOR_QUANTILE):.3g}"),
            size=float(f"{past['size'][has_size].median():.3g}"),
        )
        scale, _ = prior._scale_and_size(x, past)
        return prior.model_copy(update={"power": step_power(x[STEP], errors, scale)})

    def predict(self, x: pd.DataFrame, predicted: np.ndarray) -> np.ndarray:
        """Return the spread of each forecast."""
        scale, size = self._scale_and_size(x, _describe_past(x, self.season))
        # The error is taken as half additive and half multiplicative, so larger at a peak.
        level_factor = (1 + np.abs(predicted) / np.where(size > 0, size, np.inf)) / 2
        return np.asarray(scale * level_factor * x[STEP].to_numpy() ** self.power)

    def _scale_and_size(self, x: pd.DataFrame, past: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        n = past["n"].to_numpy()
        # A series of zeros is taken to be the smaller, the more of them it has.
        size = np.where(past["size"] > 0, past["size"], self.size / n)
        errors_seen = np.where(n > self.season, n - self.season, n - 1)
        weight = errors_seen / (errors_seen + PRIOR_ERRORS)
        return weight * x[SCALE].to_numpy() + (1 - weight) * self.variation * size, size


def step_power(steps: pd.Series, errors: np.ndarray, scale: np.ndarray) -> float:
    """Return the slope of log error on log step. A random walk's is 0.5."""
    scaled = pd.Series(np.abs(errors) / np.where(scale > 0, scale, np.nan))
    # Means of square roots, so that a few huge errors do not decide the slope.
    roots = (scaled**0.5).groupby(steps.to_numpy()).mean()
    roots = roots[roots > 0]
    slope = 2 * np.polyfit(np.log(roots.index), np.log(roots), 1)[0] if len(roots) > 1 else 0
    return round(float(np.clip(slope, MIN_STEP_POWER, MAX_STEP_POWER)), 3)


def _describe_past(x: pd.DataFrame, season: int) -> pd.DataFrame:
    """Return for each row its series' length, size, and recent mean absolute deviation."""
    codes, pasts = x[PAST].factorize()
    described = []
    for packed in pasts:
        past = np.frombuffer(packed)
        past = past[~np.isnan(past)]
        past = past if len(past) else np.zeros(1)  # A horizon of blanks may fill the window.
        recent = past[-max(season, MIN_DEVIATION_PERIODS) :]
        deviation = np.abs(recent - recent.sum() / len(recent)).sum() / len(recent)
        described.append((len(past), np.abs(past).sum() / len(past), deviation))
    return pd.DataFrame(np.array(described)[codes], x.index, ["n", "size", "deviation"])
