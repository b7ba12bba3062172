"""Projects made by the release of each earlier format, taken from git, open whole in this one."""

import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from growing import failed
from projects import CANDIDATES, NO_WORSE, Project, run, skewed_table
from releases import RELEASES, check_out
from series import sales

import fitgate

pytestmark = pytest.mark.slow
OWN = {"own": {"model": "estimators.Neighbours"}}
TIME = {"method": "time", "column": "day"}
OUTPUTS = ["prediction", "lower", "upper"]


def table(rows=400):
    moments = pd.Timestamp("2024-01-01 08:00") + pd.to_timedelta(range(rows), "D")
    made = pd.concat([skewed_table(), skewed_table(seed=1)], ignore_index=True)[:rows]
    return made.assign(day=moments.strftime("%Y-%m-%dT%H:%M+02:00"))


@pytest.fixture(scope="module", params=RELEASES)
def released(tmp_path_factory, request):
    """Three versions: the default candidates, a model from src/, and a time split."""
    root = tmp_path_factory.mktemp("released")
    old = check_out(request.param, root)
    table().to_csv(root / "table.csv", index=False)
    run("fitgate", "init", "table.csv", "--target", "price", "--dir", "shop", cwd=root, **old)
    project, random = Project(root / "shop"), {"method": "random", "column": None}
    edits = [{"split": random}, {"candidates": OWN}, {"candidates": CANDIDATES, "split": TIME}]
    for version, edit in enumerate(edits, 1):
        project.edit(**edit, selection={"champion": "ignore"})
        project.repro(**old)
        project.run(
            "fitgate", "predict", "data/raw/table.csv", "-o", root / f"{version}.csv", **old
        )
        shutil.copytree(project.path / "models/shipped", root / f"model{version}")
    project.edit(selection={"champion": "not_worse"})
    project.repro(**old)
    project.commit()
    shutil.rmtree(root / "src")
    return project


@pytest.fixture
def upgraded(released, tmp_path):
    """The project after `fitgate upgrade`."""
    project = released.copy(tmp_path / "shop")
    project.run("fitgate", "upgrade")
    return project


def expected(released, version):
    return pd.read_csv(released.path.parent / f"{version}.csv")[OUTPUTS]


def test_each_model_predicts_the_same_beside_the_others(released, tmp_path):
    rows = pd.read_csv(released.path / "data/raw/table.csv")
    folders = {version: released.path.parent / f"model{version}" for version in (1, 2, 3)}
    models = {version: fitgate.load(folder) for version, folder in folders.items()}
    for version, model in models.items():
        assert model.predict(rows).equals(expected(released, version))
        output = tmp_path / "out.csv"
        released.run(
            "fitgate", "predict", "data/raw/table.csv", "--model", folders[version], "-o", output
        )
        assert pd.read_csv(output)[OUTPUTS].equals(expected(released, version))
        if model.card.format < 3:
            with pytest.raises(fitgate.FitgateError, match="made by an earlier fitgate"):
                model.predict(rows, quantiles=[0.5])
    assert "estimators" not in sys.modules or "released" not in sys.modules["estimators"].__file__


def test_the_store_keeps_its_runs_and_each_version_loads_beside_fitgate(upgraded, released):
    before = {run.info.run_id for run in upgraded.runs()}
    upgraded.repro()
    assert upgraded.report("selection")["reason"]["name"] == NO_WORSE
    upgraded.assert_in_agreement(upgraded.report("selection")["winner"])
    assert before < {run.info.run_id for run in upgraded.runs()}
    tags = {run.info.run_id: run.data.tags for run in upgraded.runs()}
    for version in ("1", "2", "3"):
        earlier = tags[upgraded.client.get_model_version("shop", version).run_id]
        assert earlier["status"].startswith(("was champion", "was winner"))
    assert [key for key in tags if "champion" in tags[key]] == [upgraded.champion.run_id]
    assert [s["version"] for s in upgraded.report("history")["shipments"]] == [1, 2, 3, 4]
    script = """
import fitgate.config, mlflow, pandas
for version in (1, 2, 3):
    model = mlflow.pyfunc.load_model(f"models:/shop/{version}")
    model.predict(pandas.read_csv("data/raw/table.csv")).to_parquet(f"{version}.parquet")
import fitgate.api
"""
    upgraded.run(sys.executable, "-c", script)
    for version in (1, 2, 3):
        assert pd.read_parquet(upgraded.path / f"{version}.parquet").equals(
            expected(released, version)
        )


def test_after_an_upgrade_git_holds_the_whole_history_and_no_other_report(upgraded, released):
    upgraded.run("fitgate", "rollback")
    model = fitgate.load(upgraded.path / "models/shipped")
    assert model.card.fingerprint == fitgate.load(released.path.parent / "model2").card.fingerprint
    upgraded.commit()
    kept = upgraded.run("git", "ls-files", "reports/*.json", "reports/*.md", "data/.table").split()
    assert [name.rpartition("/")[0] for name in kept] == ["reports/history"] * 4


@pytest.mark.parametrize("version", [1, 2])
def test_a_version_can_be_pinned_before_the_project_is_upgraded(released, tmp_path, version):
    project = released.copy(tmp_path / "shop")
    project.edit(selection={"pin": version})
    project.repro()
    assert int(project.champion.version) == version
    model = fitgate.load(project.path / "models/shipped")
    assert project.report("headline")["best"] == model.card.candidate
    assert project.report("headline")["test_mae"] > 0
    assert model.predict(pd.read_csv(project.path / "data/raw/table.csv")).equals(
        expected(released, version)
    )


def test_it_is_met_as_champion(upgraded, released):
    upgraded.write_table(table(500))
    upgraded.edit(candidates={"tree": CANDIDATES["tree"]})
    upgraded.repro(ok=False)
    assert NO_WORSE in upgraded.failed_checks
    assert upgraded.shipped == released.shipped


@pytest.mark.parametrize(("version", "split"), [(1, {"method": "random"}), (3, TIME)])
def test_it_stops_a_worse_model_and_another_scale_and_yields_to_an_equal(released, version, split):
    def challenge(rows, *names):
        candidates, champion = (
            {n: CANDIDATES[n] for n in names},
            released.path.parent / f"model{version}",
        )
        return fitgate.compare(
            rows, "price", "mae", candidates=candidates, split=split, champion=champion
        )

    rows = table(460)
    assert NO_WORSE in failed(challenge(rows, "tree"))
    assert not challenge(rows.assign(price=rows.price / 1000), "huber").shipped
    assert challenge(rows, "huber").shipped
    if fitgate.load(released.path.parent / f"model{version}").card.format > 1:
        broken = challenge(rows.assign(price=rows.price.mask(rows.index >= 400, 0)), "huber")
        assert [(f.column, f.kind) for f in broken.outcome.data.faults] == [("price", "zeros")]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_it_is_monitored_and_explained(released, version):
    model, rows = fitgate.load(released.path.parent / f"model{version}"), table(800)
    found = model.monitor(rows)
    assert not found.failed
    assert found.set_aside == (320 if model.card.format == 1 else 400)  # That left out its test.
    assert model.monitor(rows[400:].assign(price=rows.price + 500)).verdict == "degraded"
    explained = model.explain(rows[:5])
    assert explained.filter(like="why_").sum(axis=1).tolist() == pytest.approx(explained.prediction)
    assert explained.why_size.abs().min() > 0
    released.run("fitgate", "monitor", "data/raw/table.csv", "--model", f"../model{version}")


@pytest.mark.parametrize("release", ["0.2", "0.3"])
def test_an_earlier_forecast_is_the_same_and_is_monitored_and_met(tmp_path, release):
    rows = sales(periods=130, freq="D", season=7)[["store", "item", "week", "units"]]
    settings = {"forecast": {"horizon": 6}, "candidates": {"huber": {"model": "huber"}}}
    earlier = rows[rows.week < rows.week.unique()[100]]
    earlier.to_parquet(tmp_path / "sales.parquet")
    script = f"""
import fitgate
model = fitgate.compare("sales.parquet", "units", **{settings}).model
model.save("model")
model.forecast().to_parquet("forecast.parquet")
"""
    run(sys.executable, "-c", script, cwd=tmp_path, **check_out(release, tmp_path))
    model = fitgate.load(tmp_path / "model")
    assert model.card.format == int(release[-1])
    assert model.forecast().equals(pd.read_parquet(tmp_path / "forecast.parquet"))
    if release == "0.2":
        with pytest.raises(fitgate.FitgateError, match="made by an earlier fitgate"):
            model.forecast(by=[])
    assert (model.monitor(rows).verdict, model.monitor(rows).judged) == ("fine", 360)
    result = fitgate.compare(rows, "units", champion=model, **settings)
    assert result.shipped
    assert (result.outcome.reason.name, result.outcome.reason.status) == (NO_WORSE, "passed")
    stale = fitgate.compare(
        earlier[earlier.week < earlier.week.max()], "units", champion=model, **settings
    )
    assert "the table ends at 2021-04-12, and the champion's at 2021-04-13" in stale.verdict


@pytest.mark.parametrize("release", ["0.2", "0.3"])
def test_only_a_theta_of_format_2_needs_statsmodels(tmp_path, monkeypatch, release):
    units = np.random.default_rng(0).normal(100, 5, 150)  # Smoothing beats both naive forecasts.
    rows = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=150), "units": units})
    rows.to_parquet(tmp_path / "sales.parquet")
    script = """
import fitgate
settings = {"forecast": {"horizon": 7}, "candidates": {"theta": {"model": "theta"}}}
model = fitgate.compare("sales.parquet", "units", **settings).model
model.save("model")
model.forecast().to_parquet("forecast.parquet")
"""
    run(sys.executable, "-c", script, cwd=tmp_path, **check_out(release, tmp_path))
    expected = pd.read_parquet(tmp_path / "forecast.parquet")
    assert fitgate.load(tmp_path / "model").card.candidate == "theta"
    assert fitgate.load(tmp_path / "model").forecast().equals(expected)

    monkeypatch.setitem(sys.modules, "statsmodels", None)
    if release == "0.2":
        with pytest.raises(fitgate.FitgateError, match=r"statsmodels.*Install its requirements"):
            fitgate.load(tmp_path / "model")
        assert "statsmodels==" in (tmp_path / "model/requirements.txt").read_text()
    else:
        assert fitgate.load(tmp_path / "model").forecast().equals(expected)
