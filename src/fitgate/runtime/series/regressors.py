"""The effects of the table's other columns on a series, such as a price's or a promotion's.

Left in the history, the effect of a `known` column would be taken for level, season or noise. So
it is estimated by regression, subtracted before smoothing, and added back from the planned values.
"""

import numpy as np

from .batch import Batch
from .decomposition import subseries
from .smoothing import divide, ewma, james_stein, nancount, nanmean, nanmedian, nanrange

# An effect is shrunk by 1 - MIN_F_STATISTIC / F, and so ignored below it. A weaker one is left to
# the learners, which pool the series. On eight real and made-up sets, 3 did as well as 8 or better.
MIN_F_STATISTIC = 3
RIDGE_PENALTY = 0.1  # It steadies regressors that hardly vary, or that are collinear.
MIN_SEASONS_FOR_MEANS = 3  # With fewer, the seasonal means would explain everything.

# A column's usual value, with which `relative_changes` compares it, is its recent EWMA.
USUAL_VALUE_PERIODS, USUAL_VALUE_DECAY = 12, 0.9


def known_effects(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """Return the summed effect of the `known` columns on the window, and on the steps ahead."""
    panel, length = batch.panel, batch.past.shape[1]
    regressors = []
    for name in panel.spec.known:
        grid = panel.columns[name]
        values = np.hstack([batch.window(grid, length), batch.lookup(grid, batch.targets)])
        regressors.append(encode(values, ~np.isnan(batch.past), is_label=name in panel.labels))
    effects = regression_effects(batch.past, np.array(regressors), panel.spec.seasonal_period)
    return effects[:, :length], effects[:, length:]


def encode(values: np.ndarray, has_target: np.ndarray, *, is_label: bool) -> np.ndarray:
    """Encode a column as a regressor, by its values in the first periods, where `has_target`.

    A label becomes 1 where it is not the usual one. A number is clipped to its past range, so that
    no effect is extrapolated, and standardised about its median. A blank number becomes 0.
    """
    if is_label:
        values = np.nan_to_num(values, nan=-1)
    past = np.where(has_target, values[:, : has_target.shape[1]], np.nan)
    if is_label:  # The middle one in order is the mode, if any label has a majority.
        middle = has_target.sum(axis=1, keepdims=True) // 2
        return np.asarray(values != np.take_along_axis(np.sort(past), middle, axis=1), float)
    median = nanmedian(past)[:, None]
    deviation = np.sqrt(nanmean((past - median) ** 2))[:, None]
    return np.asarray(np.nan_to_num(divide(values.clip(*nanrange(past)) - median, deviation)))


def regression_effects(past: np.ndarray, regressors: np.ndarray, season: int) -> np.ndarray:
    """Return the regressors' summed effect in each period, by ridge regression within each series.

    `regressors` has the axes regressor, series and period, and may go on after `past`. The fit is
    on first differences less their seasonal means, so that a wandering level is no evidence.
    """
    variables = np.concatenate([past[None], regressors[..., : past.shape[1]]])
    differences = np.diff(variables, prepend=np.nan)
    differences[:, np.isnan(differences[0])] = np.nan
    n = nancount(differences[0])
    is_seasonal = n >= MIN_SEASONS_FOR_MEANS * season
    y, *columns = (_demeaned(own, season, is_seasonal) for own in differences)

    x = np.stack(columns, axis=-1)
    gram = x.swapaxes(1, 2) @ x + RIDGE_PENALTY * np.eye(len(columns))
    slopes = np.linalg.solve(gram, x.swapaxes(1, 2) @ y[..., None])
    fitted = (x @ slopes)[..., 0]

    model_df = (x != 0).any(axis=1).sum(axis=1)
    residual_df = n - model_df - np.where(is_seasonal, season, 1)
    model_mean_square = divide((fitted**2).sum(axis=1), model_df)
    residual_mean_square = divide(((y - fitted) ** 2).sum(axis=1), residual_df, np.inf)
    shrinkage = james_stein(model_mean_square, MIN_F_STATISTIC * residual_mean_square)
    return np.asarray(np.einsum("rsp,sr->sp", regressors, slopes[..., 0] * shrinkage[:, None]))


def _demeaned(values: np.ndarray, season: int, is_seasonal: np.ndarray) -> np.ndarray:
    """Subtract the seasonal means, or else the overall mean. NaN becomes 0."""
    seasonal_means = np.tile(nanmean(subseries(values, season)), values.shape[1] // season)
    means = np.where(is_seasonal[:, None], seasonal_means, nanmean(values)[:, None])
    return np.asarray(np.nan_to_num(values - means))


def relative_changes(batch: Batch) -> dict[str, np.ndarray]:
    """Return each numeric column's relative change from its usual value, squashed into -1 to 1.

    So a price cut means the same for a dear item and a cheap one. A `known` column is taken at the
    target's period and the one before, and any other at the origin.
    """
    panel, changes = batch.panel, {}
    for name, grid in panel.columns.items():
        if name in panel.labels:
            continue
        recent = batch.window(grid, USUAL_VALUE_PERIODS)
        usual = ewma(recent, USUAL_VALUE_DECAY, np.nan)[:, None]
        size = ewma(np.abs(recent), USUAL_VALUE_DECAY, np.nan)[:, None]
        taken_at = {"change": batch.origins}
        if name in panel.spec.known:
            taken_at = {"change": batch.targets, "change, lag 1": batch.targets - 1}
        for feature, columns in taken_at.items():
            change = batch.lookup(grid, columns) - usual
            changes[f"{name}: {feature}"] = divide(change, np.abs(change) + size)
    return changes
