"""Quantiles at any level, from a model that has shipped, and the held-out predictions."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats import expon, norm
from sklearn.metrics import mean_pinball_loss

import fitgate
from fitgate.cli import predict
from fitgate.model.packing import pack
from fitgate.runtime.errors import FitgateError
from fitgate.training.calibration import calibrate, pooled_quantiles

LEVELS = [0.0001, 0.05, 0.1, 0.33, 0.5, 0.9, 0.95, 0.9999]


def amounts(rows, seed):
    """A target that is never negative, with errors that are skewed and grow with it."""
    random = np.random.default_rng(seed)
    x = random.uniform(0, 10, rows)
    return pd.DataFrame({"x": x, "y": 3 * x + (1 + x) * random.exponential(size=rows)})


@pytest.fixture(scope="module")
def table():
    rows = amounts(5000, 0).set_axis([f"order {n}" for n in range(5000)])
    return rows.assign(y=rows.y.mask(rows.index == "order 3"))


@pytest.fixture(scope="module")
def result(table):
    return fitgate.compare(table, "y", candidates={"line": {"model": "linear"}})


def test_each_quantile_holds_its_share_of_new_rows(result):
    new = amounts(20_000, 1)
    made = result.model.predict(new, quantiles=LEVELS)
    for level in LEVELS:
        assert (new.y <= made[f"q{level}"]).mean() == pytest.approx(level, abs=0.03)


def ratings(rows, seed):
    """Whole numbers, mostly 5 and 6, and the predictions of a model that knows their mean."""
    random = np.random.default_rng(seed)
    predicted = random.normal(5.6, 0.45, rows)
    return random.normal(predicted, 0.55).round(), predicted


def test_quantiles_hold_their_share_of_a_target_with_few_values():
    levels, (actual, predicted) = [0.1, 0.25, 0.5, 0.75, 0.9], ratings(20_000, 1)
    band = calibrate(*ratings(5000, 0), np.ones(5000), 0.9)
    under = actual[:, None] <= band.quantiles(predicted, np.ones(20_000), levels)
    assert under.mean(axis=0) == pytest.approx(levels, abs=0.02)


def test_the_interval_of_a_count_holds_for_small_and_large_predictions():
    random = np.random.default_rng(0)
    means = np.sort(random.lognormal(0, 0.5, 5000))
    lower, upper = calibrate(random.poisson(means), means, np.ones(5000), 0.9).around(means, 1)
    new = random.poisson(means)
    assert ((lower <= new) & (new <= upper)).reshape(5, -1).mean(axis=1).min() > 0.87


def test_quantiles_never_cross_and_agree_with_the_interval_and_the_floor(result):
    new = pd.DataFrame({"x": np.linspace(-5, 30, 300)})
    made = result.model.predict(new, quantiles=LEVELS[::-1])
    assert list(made)[3:] == [f"q{level}" for level in LEVELS]
    assert (np.diff(made.iloc[:, 3:]) >= 0).all()
    assert made.min(axis=None) == 0
    assert made["q0.05"].equals(made.lower)
    assert made["q0.95"].equals(made.upper)
    assert made.iloc[:, :3].equals(result.model.predict(new))
    assert made["q0.33"].equals(result.model.predict(new, quantiles=[0.33])["q0.33"])
    assert list(result.model.predict(new[:0], quantiles=0.5))[3:] == ["q0.5"]


@pytest.mark.parametrize("wrong", [[0], [1], [90], [np.nan], ["high"], "0.1,0.9", [True]])
def test_a_level_that_is_no_share_is_refused(result, wrong):
    with pytest.raises(FitgateError, match="between 0 and 1"):
        result.model.predict(amounts(3, 1), quantiles=wrong)


def test_the_command_and_mlflow_give_the_same_quantiles(result, tmp_path):
    import mlflow

    new, folder, out = amounts(5, 1)[["x"]], str(tmp_path / "model"), str(tmp_path / "out.csv")
    expected = result.model.predict(new, quantiles=[0.1, 0.9])
    result.model.save(folder)
    new.to_csv(tmp_path / "new.csv", index=False)
    given = [str(tmp_path / "new.csv"), "--model", folder, "-o", out, "--quantiles"]
    assert CliRunner().invoke(predict.command, [*given, "0.1,0.9"]).exit_code == 0
    pd.testing.assert_frame_equal(pd.read_csv(out)[list(expected)], expected)
    assert "as in 0.1,0.9" in CliRunner().invoke(predict.command, [*given, "10%"]).output
    served = mlflow.pyfunc.load_model(folder)
    assert served.predict(new, params={"quantiles": [0.1, 0.9]}).equals(expected)
    assert list(served.predict(new)) == ["prediction", "lower", "upper"]


@pytest.mark.parametrize("shape", [norm, expon])
def test_a_band_has_the_quantiles_of_its_errors(shape):
    errors, levels = shape.ppf(np.arange(1, 5000) / 5000), [0.02, 0.13, 0.5, 0.77, 0.98]
    band = calibrate(errors, np.zeros(4999), np.ones(4999), 0.99)
    (found,) = band.quantiles(np.zeros(1), np.ones(1), levels)
    assert found == pytest.approx(shape.ppf(levels), abs=0.02)


@pytest.mark.parametrize("rows", [3, 7, 50])
def test_stored_quantiles_do_not_tell_the_largest_errors_apart(rows):
    errors, levels = np.arange(1.0, rows + 1), np.linspace(0.001, 0.999, 500)
    others = errors + np.append(np.zeros(rows - 2), [-0.5, 0.5])
    assert pooled_quantiles(errors, levels) == pytest.approx(pooled_quantiles(others, levels))


def test_the_pinball_loss_is_that_of_the_deciles_on_the_test(result, table):
    test = table.loc[result.predictions.query("part == 'test'").index]
    tested = pack(result.outcome.comparison, "line", "tested", result.outcome.selection)
    levels = [n / 10 for n in range(1, 10)]
    made = tested.predict(test, quantiles=levels)
    losses = [mean_pinball_loss(test.y, made[f"q{level}"], alpha=level) for level in levels]
    assert result.leaderboard.test_pinball["line"] == pytest.approx(np.mean(losses))


def test_held_out_predictions_are_on_the_rows_own_index(result, table):
    held_out = result.select("rmse").predictions
    assert list(held_out)[:4] == ["part", "fold", "actual", "line"]
    assert held_out.actual.equals(table.y.dropna())
    assert held_out.fold.isna().equals(held_out.part == "test")
    test = held_out[held_out.part == "test"]
    for name, score in result.leaderboard.test_mae.items():
        assert (test[name] - test.actual).abs().mean() == pytest.approx(score)
