"""The principal components that `kernel` and `network` may add to their columns."""

import numpy as np
import pandas as pd
import pytest
from samples import fit

from fitgate.runtime.learners.learner import widened


def sensors(rows):
    """Twelve readings that mix three causes. The target follows the two that are faint."""
    random = np.random.default_rng(0)
    causes, mixing = random.normal(size=(rows, 3)), random.normal(size=(3, 12))
    x = causes * [1, 0.05, 0.01] @ (mixing + np.c_[[3, 0, 0]]) + random.normal(0, 1e-3, (rows, 12))
    return pd.DataFrame(x).add_prefix("x"), causes[:, 1] * causes[:, 2]


def axes_of(learner):
    return learner.model.model.axes


@pytest.mark.parametrize("model", ["kernel", "network"])
def test_components_bring_out_a_signal_between_columns_that_nearly_copy_each_other(model):
    x, y = sensors(900)
    noise = np.random.default_rng(1).normal(0, 0.1, 600)

    def error(components):
        learner = fit(model, x[:600], y[:600] + noise, {"components": components})
        return np.abs(learner.predict(x[600:]) - y[600:]).mean()

    assert error(16) < 0.8 * error(0)


def test_no_component_points_at_one_row():
    x, y = sensors(60)
    x.iloc[7] = np.resize([2.0, -2.0], 12)
    learner = fit("kernel", x, y)
    matrix = learner.encoder.transform(x)
    components = widened(matrix - matrix.mean(axis=0), axes_of(learner))[:, 12:]
    assert components.shape == (60, 11)
    assert (components**2 / (components**2).sum(axis=0)).max() < 1 / 3


def test_rows_in_time_and_a_single_column_get_none():
    x, y = sensors(60)
    assert axes_of(fit("kernel", x, y, forward=True)).shape == (12, 0)
    assert axes_of(fit("kernel", x[["x0"]], y)).shape == (1, 0)
