"""The model `chronos`. The slow tests need the extra `pretrained`, and download real weights."""

import re
import shutil
import socket
import sys

import mlflow
import numpy as np
import pandas as pd
import pytest
from projects import Project, call, fitted
from scipy import stats
from series import sales, typed

import fitgate
from fitgate.config import Forecast
from fitgate.forecasting.specs import make_panel
from fitgate.learners import chronos as settings
from fitgate.runtime.learners.chronos import Network, load_network, mean_of_quantiles
from fitgate.runtime.series.context import context_of, with_panel
from fitgate.runtime.series.features import horizon_rows

TINY = {
    "repository": "amazon/chronos-bolt-tiny",
    "revision": "b2a474ce261ca45f27a2113e01fc731cf34f9095",
}
HORIZON = 7


def chronos(**params):
    return {"model": "chronos", "params": params}


def daily(periods=60, items=2):
    """Series with a weekly season, in the columns item, day and units."""
    table = sales(1, items, periods, "D", 7).rename(columns={"week": "day"})
    return table[["item", "day", "units"]]


def compare(table, candidates=None, **options):
    forecast = {"horizon": HORIZON} | options.pop("forecast", {})
    return fitgate.compare(table, "units", forecast=forecast, candidates=candidates, **options)


def test_a_context_ends_at_its_origin_and_its_known_columns_a_horizon_later():
    t = np.arange(12)
    table = pd.DataFrame({"t": t, "y": 100 + t, "price": 10 + t, "deal": list("abcdefghijkl")})
    given = Forecast(time="t", series=[], known=["price", "deal"], horizon=2, season=1)
    panel = make_panel(typed(table), "y", [], given)
    rows = horizon_rows(panel, series=np.array([0]), origins=np.array([5]))
    context = context_of(with_panel(rows, panel), max_periods=4)
    assert context.target.tolist() == [102, 103, 104, 105]
    assert context.known["price"].tolist() == [12, 13, 14, 15, 16, 17]
    assert context.known["deal"].tolist() == list("cdefgh")


def test_the_mean_of_a_skewed_forecast_is_not_its_median():
    levels = [0.01, *np.arange(1, 20) / 20, 0.99]
    quantiles = stats.expon(scale=3).ppf(levels)[:, None]
    assert mean_of_quantiles(levels, quantiles) == pytest.approx([3], rel=0.03)


@pytest.mark.parametrize(
    ("candidate", "message"),
    [
        (chronos(objectiv="mean"), 'Did you mean "objective"'),
        (chronos(objective="mode"), '"median" or "mean"'),
        (chronos(context=4096), "from 1 to 2048"),
        (chronos(repository="amazon/chronos-bolt-tiny"), "40-character hash"),
        (chronos(revision="main"), "40-character hash"),
        (chronos(folder="weights", **TINY), "not both"),
    ],
)
def test_wrong_settings_stop_the_run_before_any_fit(candidate, message):
    with pytest.raises(fitgate.FitgateError, match=f"candidates.net: .*{message}"):
        compare(daily(), {"net": candidate})


def test_it_is_refused_for_a_table_that_is_no_forecast():
    with pytest.raises(fitgate.FitgateError, match="chronos needs a `forecast` section"):
        fitgate.compare(daily(), "units", candidates={"net": chronos()})


def test_without_the_extra_the_others_go_on_and_the_result_says_why(monkeypatch):
    monkeypatch.setitem(sys.modules, "chronos", None)
    load_network.cache_clear()
    candidates = {"chronos": chronos(), "huber": {"model": "huber"}, "blend": {"model": "blend"}}
    result = compare(daily(), candidates)
    assert list(result.outcome.comparison.failures) == ["chronos"]
    assert 'pip install "chronos-forecasting' in repr(result)
    assert len(result.model.forecast()) == 2 * HORIZON


def test_a_backtest_that_would_take_hours_is_refused():
    settings.refuse_too_much(np.full(4000, 2048), known=0)
    with pytest.raises(fitgate.FitgateError, match=r"4,000 forecasts.*params\.context"):
        settings.refuse_too_much(np.full(4000, 2048), known=2)


def test_past_the_limit_it_fails_before_any_weights_are_sought(monkeypatch):
    monkeypatch.setattr(settings, "MOST_PERIODS", 1000)
    result = compare(daily(), {"chronos": chronos(), "huber": {"model": "huber"}})
    assert "the limit is 1,000" in result.outcome.comparison.failures["chronos"]


@pytest.mark.parametrize("effort", ["default", "best"])
def test_init_writes_it_and_its_requirement_only_at_the_best_effort(tmp_path, effort):
    project = init(tmp_path, daily(), "--effort", effort)
    assert ("chronos" in project.params["candidates"]) == (effort == "best")
    assert ("chronos-forecasting" in project.text("requirements.txt")) == (effort == "best")


def init(folder, table, *options):
    table.to_csv(folder / "table.csv", index=False)
    command = ["init", "table.csv", "--target", "units", "--horizon", HORIZON]
    call(*command, "--dir", "shop", *options, cwd=folder)
    return Project(folder / "shop")


@pytest.fixture
def tiny():
    """The folder of a small real model."""
    pytest.importorskip("chronos", reason="needs the extra `pretrained`")
    from huggingface_hub import snapshot_download

    files = ["config.json", "model.safetensors"]
    return snapshot_download(TINY["repository"], revision=TINY["revision"], allow_patterns=files)


def medians(folder, table):
    """The library's own forecast of each item in turn."""
    import torch
    from chronos import BaseChronosPipeline

    pasts = [torch.tensor(units.to_numpy("f4")) for _, units in table.groupby("item").units]
    pipeline = BaseChronosPipeline.from_pretrained(folder)
    return pipeline.predict_quantiles(pasts, HORIZON, [0.5])[0].numpy().ravel()


def predictions(result, name):
    found = result.outcome.comparison.predictions(name)
    return np.concatenate([found.cv, found.test])


@pytest.mark.slow
def test_each_forecast_is_made_once_and_none_sees_past_its_origin(tiny, monkeypatch):
    table, asked, forecast = daily(), [], Network.forecast

    def counted(network, context):
        asked.append(context.target.tobytes())
        return forecast(network, context)

    monkeypatch.setattr(Network, "forecast", counted)
    load_network.cache_clear()
    candidates = {"median": chronos(**TINY), "mean": chronos(objective="mean", **TINY)}
    result = compare(table, candidates)
    assert len(asked) - len(set(asked)) <= 4  # Two for each candidate's speed.
    assert load_network.cache_info().misses == 1

    is_test = table.day > table.day.max() - pd.Timedelta(days=HORIZON)
    tested = result.outcome.comparison.predictions("median").test
    assert tested == pytest.approx(medians(tiny, table[~is_test]), rel=1e-4)
    assert not np.allclose(predictions(result, "mean"), predictions(result, "median"))

    load_network.cache_clear()
    monkeypatch.setenv("FITGATE_JOBS", "2")
    other_future = compare(table.assign(units=table.units + 40 * is_test), candidates)
    for name in candidates:
        assert (predictions(other_future, name) == predictions(result, name)).all()


@pytest.mark.slow
def test_a_project_ships_it_and_every_reader_forecasts_from_the_long_history(tiny, tmp_path):
    table = daily(periods=1000)
    is_new = table.day > table.day.max() - pd.Timedelta(days=2 * HORIZON)
    project = init(tmp_path, table[~is_new])
    candidates = {"chronos": chronos(**TINY), "blend": {"model": "blend"}}
    project.edit(candidates=candidates)
    assert "blend" in fitted(project.repro())
    project.edit(selection={"metric": "rmse"})
    assert fitted(project.repro()) == []

    shipped = project.path / "models/shipped"
    assert re.search(r"(?m)^torch==[\d.]+$", project.text("models/shipped/requirements.txt"))
    assert sum(file.stat().st_size for file in shipped.rglob("*")) < 2e6
    logged = {one.info.run_name: one.data.params for one in project.runs()}
    assert logged["chronos"]["revision"] == TINY["revision"]

    model = fitgate.load(shipped)
    expected = pytest.approx(medians(tiny, table[~is_new]), rel=1e-4)
    assert model.forecast().prediction.to_numpy() == expected
    expected = pytest.approx(medians(tiny, table), rel=1e-4)
    served = mlflow.pyfunc.load_model(str(shipped))
    assert served.predict(table[is_new]).prediction.to_numpy() == expected
    table[is_new].to_csv(project.path / "new.csv", index=False)
    project.run("fitgate", "forecast", "--history", "new.csv", "-o", "next.csv")
    assert pd.read_csv(project.path / "next.csv").prediction.to_numpy() == expected
    assert model.monitor(table[is_new]).action in ("none", "wait")


@pytest.mark.slow
def test_a_model_knows_its_folder_of_weights_by_their_content(tiny, tmp_path, monkeypatch):
    folder = shutil.copytree(tiny, tmp_path / "weights")
    candidates = {"chronos": chronos(folder=str(folder))}
    before = compare(daily(200), candidates)
    before.model.save(tmp_path / "model")

    with (folder / "config.json").open("a") as config:
        config.write("\n")
    assert compare(daily(200), candidates).model.card.fit != before.model.card.fit
    with pytest.raises(fitgate.FitgateError, match="missing or have changed"):
        fitgate.load(tmp_path / "model")
    shutil.rmtree(folder)
    with pytest.raises(fitgate.FitgateError, match="Set FITGATE_WEIGHTS"):
        fitgate.load(tmp_path / "model")
    without = compare(daily(), candidates | {"huber": {"model": "huber"}})
    assert "finds no weights" in without.outcome.comparison.failures["chronos"]

    monkeypatch.setenv("FITGATE_WEIGHTS", tiny)
    assert len(fitgate.load(tmp_path / "model").forecast()) == 2 * HORIZON
    monkeypatch.setitem(sys.modules, "chronos", None)
    with pytest.raises(fitgate.FitgateError, match=r"^chronos needs fitgate's extra"):
        fitgate.load(tmp_path / "model")


@pytest.mark.slow
@pytest.mark.usefixtures("tiny")
def test_offline_it_fails_with_its_cause_and_the_rest_ship(tmp_path):
    project = init(tmp_path, daily(200))
    project.edit(candidates={"chronos": chronos(), "huber": {"model": "huber"}})
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        hub = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        output = project.repro(HF_ENDPOINT=hub, HF_HUB_CACHE=str(tmp_path / "empty"))
    assert "cannot get its weights" in project.report("selection")["failed"]["chronos"]
    assert "Retrying" not in output
    assert project.shipped[0] == "huber"


@pytest.mark.slow
@pytest.mark.usefixtures("tiny")
def test_the_default_weights_use_the_known_columns():
    random = np.random.default_rng(0)
    deal = np.append(random.random(100) < 0.3, [True, False] * 4)[: 100 + HORIZON]
    units = 100 + 80 * deal + random.normal(0, 2, len(deal))
    table = pd.DataFrame({"t": range(len(deal)), "deal": np.where(deal, "half", "none")})
    table["units"] = np.where(table.t < 100, units, np.nan)
    result = compare(table, {"chronos": chronos()}, forecast={"known": ["deal"], "time": "t"})
    assert result.model.forecast().prediction.to_numpy() == pytest.approx(units[100:], abs=15)
    assert result.outcome.comparison.predictions("chronos").probe.std(axis=0).mean() > 5
