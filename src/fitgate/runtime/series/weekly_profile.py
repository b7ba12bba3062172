"""The base forecast and the features of a series with a weekly season: daily, hourly or finer.

The base forecast is the *profile*, which is the mean for each period of the week, plus a forecast
of the residuals from it. The features are scaled as in base_forecast.py. Each row of `past` is
whole weeks. `day` and `week` count periods.
"""

import numpy as np

from . import intraday
from .base_forecast import (
    ERROR_DECAY,
    LEVEL_DECAYS,
    STATISTIC,
    STATISTIC_DECAY,
    Features,
    error_scale,
    inverse_error_weights,
    scaled,
    skew,
    zero_share,
)
from .decomposition import centred, centred_moving_average, repeat_cycle, subseries
from .intraday import ResidualForecast
from .outliers import without_outliers
from .smoothing import (
    discounted_sums,
    divide,
    ewma,
    james_stein,
    linear_trend,
    nancount,
    nanmean,
    nanmedian,
)

# Decays per week: of the profile, and of an alternative that follows a sudden change of pattern.
PROFILE_DECAY, RECENT_PROFILE_DECAY = 0.87, 0.5
MEDIAN_WEEKS = 4  # The fewest weeks of which a median feature is taken.
MIN_SMOOTHING_WEIGHT = 0.05  # Closed days have an index near zero, and say nothing of the level.

# Decays per day.
TREND_DECAY = 0.97
RECENT_OUTLIER_DECAY = 0.6
# The share that is left one day further ahead. A linear model cannot learn an effect that fades.
DAY_PERSISTENCE, WEEK_PERSISTENCE, OUTLIER_PERSISTENCE = 0.5, 0.85, 0.7


def weekly_features(past: np.ndarray, day: int, week: int, steps: np.ndarray) -> Features:
    """Return the base forecast, the scale and the features."""
    cleaned = without_outliers(past, week)
    trend = centred_moving_average(cleaned, week)
    profile = _profile(cleaned, trend, day, week, PROFILE_DECAY)
    fitted = np.tile(profile, past.shape[1] // week)
    recent, residuals = cleaned, cleaned - fitted
    if day > 1:
        ahead = intraday.forecast_residuals(residuals, past - fitted, day, week, steps)
        length = intraday.RECENT_WEEKS * week
        recent, residuals = recent[:, -length:], residuals[:, -length:]
    else:
        ahead = _forecast_daily_residuals(residuals, _seasonal_indices(profile, cleaned), steps)
    base = repeat_cycle(profile, steps) + ahead.forecast
    size = ewma(np.abs(recent), STATISTIC_DECAY ** (1 / day))
    scale = error_scale(recent, week, ahead.mae, size, nancount(past))[:, None]

    # Other forecasts, as differences from the base forecast.
    by_week, outliers = subseries(cleaned, week), past - cleaned
    recent_profile = _profile(cleaned, trend, day, week, RECENT_PROFILE_DECAY)
    others = ahead.alternatives | {
        "median level": nanmedian(residuals[:, -MEDIAN_WEEKS * week :])[:, None] - ahead.forecast,
        "drift": linear_trend(residuals, TREND_DECAY ** (1 / day))[1] * (steps + week),
        "skew": skew(base, scale),
        "recent profile": repeat_cycle(centred(recent_profile - profile), steps),
        "profile": repeat_cycle(centred(profile), steps),
        "weekly lag 1": repeat_cycle(by_week[..., -1], steps) - base,
        "weekly lag 2": repeat_cycle(by_week[..., -2], steps) - base,
        "median recent week": repeat_cycle(nanmedian(by_week[..., -MEDIAN_WEEKS:]), steps) - base,
        "median week": repeat_cycle(nanmedian(by_week), steps) - base,
        # With these a learner can put back as much of the outliers as tends to last.
        "outlier a week ago": repeat_cycle(outliers[:, -week:], steps),
        "last outlier": outliers[:, -1:] * OUTLIER_PERSISTENCE ** (steps / day),
        "recent outliers": ewma(outliers[:, -week:], RECENT_OUTLIER_DECAY ** (1 / day))[:, None],
        "mean outlier": nanmean(outliers)[:, None],
    }
    # There are few statistics, since one that drifts slowly lets trees memorise stretches of time.
    statistics = {"zeros": zero_share(recent, STATISTIC_DECAY ** (1 / day))[:, None]}
    if day > 1:
        others |= {name: f - base for name, f in intraday.forecasts(past, day, week, steps).items()}
        statistics |= intraday.statistics(past, base, day, week)
    columns = {name: scaled(difference, scale) for name, difference in others.items()}
    return Features(base, scale, columns | {f"{STATISTIC} {n}": v for n, v in statistics.items()})


def _profile(past: np.ndarray, trend: np.ndarray, day: int, week: int, decay: float) -> np.ndarray:
    """Return the weighted mean of each period of the week, at the series' recent level.

    Each weekday is shrunk towards the mean day, as far as noise explains their difference.
    """
    is_additive = (past < 0).any(axis=1, keepdims=True)

    def relevel(values: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        """Move values to another level. By a ratio, a closed hour stays at zero."""
        return np.asarray(np.where(is_additive, values - old + new, new * divide(values, old, 1)))

    trend = np.where(np.isnan(past), np.nan, trend)
    level = ewma(trend, decay ** (1 / week))[:, None]
    means = ewma(subseries(past, week), decay, np.nan)
    weekly = relevel(means, ewma(subseries(trend, week), decay, np.nan), level)

    # A period of the week that was never observed takes the mean day's value, or else the level.
    weekly[np.isnan(means)] = np.nan
    daily = np.tile(nanmean(subseries(weekly, day), np.nan), week // day)
    daily = np.where(np.isnan(daily), level, daily)
    weekly = np.where(np.isnan(means), daily, weekly)

    fitted = relevel(np.tile(weekly, past.shape[1] // week), level, trend)
    noise = ewma((past - fitted) ** 2, decay ** (1 / week))
    effective_weeks = (nancount(past) / week).clip(max=(1 + decay) / (1 - decay))
    sampling_variance = divide(noise, effective_weeks - 1, np.inf)
    strength = james_stein((weekly - daily).var(axis=1), sampling_variance)
    return np.asarray(daily + strength[:, None] * (weekly - daily))


def _seasonal_indices(profile: np.ndarray, past: np.ndarray) -> np.ndarray:
    """Return multiplicative seasonal indices, or ones for a series that has negative values."""
    indices = divide(profile, profile.mean(axis=1, keepdims=True), 1)
    return np.where((past < 0).any(axis=1, keepdims=True), 1, indices)


def _forecast_daily_residuals(
    residuals: np.ndarray, seasonal_indices: np.ndarray, steps: np.ndarray
) -> ResidualForecast:
    """Combine SES of the residuals at several decays, both multiplicative and additive.

    The weights follow each one's in-sample MAE at three lead times, and are interpolated between.
    """
    week = seasonal_indices.shape[1]
    # No lead is a whole week, at which a quirk of the origin's own weekday would seem to last.
    leads = sorted({1, (week + 1) // 2, week + week // 2})
    kinds = {"multiplicative": seasonal_indices, "additive": np.ones_like(seasonal_indices)}
    forecasts, maes = {}, []
    for kind, indices in kinds.items():
        past_indices = np.tile(indices, residuals.shape[1] // week)
        observed = np.where(np.isnan(residuals), 0, [residuals, past_indices])
        for decay in LEVEL_DECAYS:
            total, weight = (1 - decay) * discounted_sums(observed, decay)
            levels = total / np.maximum(weight, MIN_SMOOTHING_WEIGHT)
            forecasts[f"{kind} level {decay}"] = levels[:, -1:] * repeat_cycle(indices, steps)
            errors = (residuals[:, h:] - levels[:, :-h] * past_indices[:, h:] for h in leads)
            maes.append([ewma(np.abs(error), ERROR_DECAY) for error in errors])

    weights_by_lead = inverse_error_weights(np.array(maes))
    lead_shares = [np.interp(np.log(steps), np.log(leads), one) for one in np.eye(len(leads))]
    weights = np.einsum("fls,lsh->fsh", weights_by_lead, lead_shares)  # Forecast, lead, series.
    forecast = (weights * list(forecasts.values())).sum(axis=0)

    alternatives = {name: other - forecast for name, other in forecasts.items()}
    fast, _, medium, _, slow = (forecasts[f"multiplicative level {d}"] for d in LEVEL_DECAYS)
    alternatives["last day, fading"] = (fast - medium) * DAY_PERSISTENCE**steps
    alternatives["last week, fading"] = (medium - slow) * WEEK_PERSISTENCE**steps
    return ResidualForecast(forecast, alternatives, np.min(maes, axis=0).mean(axis=0))
