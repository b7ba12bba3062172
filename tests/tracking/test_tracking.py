"""What a stranger finds in MLflow, and a store that is old or lies elsewhere."""

import json
import re
import sqlite3
from contextlib import closing

import mlflow
import pytest
import sqlalchemy
from alembic import command
from mlflow.store.db.utils import _get_alembic_config
from mlflow.store.tracking.dbmodels.initial_models import Base
from projects import CANDIDATES, EVERYONE, NO_WORSE, skewed_table

from fitgate.config import Origin, Tracking
from fitgate.project.sync import sync
from fitgate.runtime.errors import FitgateError
from fitgate.tracking import notes
from fitgate.tracking.run_status import rank_tags
from fitgate.tracking.store import open_store, registry_address
from fitgate.training.defaults import defaults_of


def current(project, key):
    runs = [run for run in project.runs() if run.data.tags.get("current") == "true"]
    return {run.info.run_name: run.data.tags[key] for run in runs if key in run.data.tags}


def experiment(project):
    return project.client.get_experiment_by_name(project.name)


def test_the_tags_follow_each_decision_and_a_refused_model_is_no_winner(here):
    shrunk = {"shrunk": {"model": "ridge", "params": {"alpha": 1}}}
    project = here(skewed_table(), candidates=CANDIDATES, selection={"gates": {"r2": {"min": 0.7}}})
    project.stages()
    baselines = {"baseline_mean": "baseline", "baseline_median": "baseline"}
    first = {"huber": "champion, winner", "linear": "behind", "tree": "not eligible"}
    assert current(project, "status") == first | baselines
    assert project.report("selection")["ineligible"]["tree"] in current(project, "why")["tree"]
    view = experiment(project).tags["mlflow.sharedViewState.leaderboard"]

    project.edit(candidates={"linear": CANDIDATES["linear"]} | shrunk)
    with pytest.raises(FitgateError, match="Nothing shipped"):
        project.stages("train", "evaluate", "select")
    statuses = current(project, "status")
    assert (statuses.pop("huber"), list(current(project, "champion"))) == ("champion", ["huber"])
    assert sorted(statuses.values()) == ["baseline", "baseline", "refused", "tied"]
    assert [run for run in project.runs() if "winner" in run.data.tags] == []
    tags = experiment(project).tags
    assert tags["mlflow.sharedViewState.leaderboard"] == view
    assert "Champion: huber, version 1" in tags["mlflow.note.content"]
    assert f'"{NO_WORSE}"' in tags["mlflow.note.content"]
    ranks = current(project, "rank")
    champion, refused, *_ = sorted(ranks, key=ranks.get)
    assert (champion, statuses[refused]) == ("huber", "refused")
    assert current(project, "why")[refused].startswith(
        project.report("selection")["reason"]["detail"]
    )
    assert json.loads(json.loads(view)["state"])["searchFilter"] == "tags.current = 'true'"

    project.client.set_experiment_tag(
        experiment(project).experiment_id, "mlflow.note.content", "Ours"
    )
    project.edit(selection={"champion": "ignore"})
    project.stages("select")
    assert "huber" not in current(project, "status")
    earlier = {run.info.run_name: run.data.tags for run in project.runs()}
    assert earlier["huber"]["status"] == "was champion"
    assert earlier["huber"]["why"].startswith("until 20")
    assert earlier["tree"]["status"] == "was not eligible"
    assert {"champion", "winner", "rank"}.isdisjoint({*earlier["huber"], *earlier["tree"]})
    assert current(project, "champion") == current(project, "winner") != {}
    assert experiment(project).tags["mlflow.note.content"] == "Ours"


def test_the_ranks_follow_the_metric_and_the_registry_shows_each_return(project, monkeypatch):
    monkeypatch.chdir(project.path)

    def events(number):
        tags = project.client.get_model_version(project.name, number).tags
        return {key: told for key, told in tags.items() if key.startswith(("replaced", "shipped"))}

    for metric, first, second in [("rmse", "linear", "huber"), ("mae", "huber", "linear")]:
        project.edit(selection={"metric": metric})
        project.stages("select")
        ranks = current(project, "rank")
        assert (ranks[first], ranks[second], ranks["tree"]) == ("1", "2", "3")
    assert sorted(events("1")) == ["replaced_1", "shipped_again_1"]
    assert "version 2" in events("1")["shipped_again_1"]
    assert list(events("2")) == ["replaced_1"]

    project.edit(selection={"pin": 2})
    project.stages("select", "select")
    assert sorted(events("2")) == ["replaced_1", "shipped_again_1"]
    assert "selection.pin" in events("2")["shipped_again_1"]
    assert events("1")["replaced_2"].endswith("by version 2")
    assert len(project.runs()) == len(EVERYONE)


def test_a_shipped_run_that_has_no_status_was_champion(project, monkeypatch):
    monkeypatch.chdir(project.path)
    first = project.champion.run_id
    for key in ("status", "why", "rank", "champion", "winner", "current"):  # As format 2 left it.
        project.client.delete_tag(first, key)
    project.edit(evaluate={"segments": ["zone"]})
    project.stages("evaluate", "select")
    assert project.client.get_run(first).data.tags["status"] == "was champion"


def test_sync_names_the_way_on_from_outputs_of_an_earlier_format(project, monkeypatch):
    monkeypatch.chdir(project.path)
    scores = project.report("scores") | {"format": 2}
    (project.path / "reports/scores.json").write_text(json.dumps(scores))
    with pytest.raises(FitgateError, match="fitgate upgrade"):
        sync()


def test_a_dollar_sign_is_bare_and_markup_is_not():
    assert notes.markdown(r"$1,942 *a* \$") == r"$1,942 \*a\* \\$"


def test_ranks_sort_as_text_in_the_order_of_their_numbers():
    names = [f"candidate {number}" for number in range(120)]
    tags = rank_tags(names)
    assert sorted(names, key=lambda name: tags[name]["rank"]) == names


def test_a_version_says_what_it_was_chosen_by_and_a_run_how_it_was_fitted(original):
    version, scores = original.champion, original.report("metrics")["huber"]
    assert version.tags["metric"] == "mae"
    assert version.tags["data"] == original.report("data")["fingerprint"][:8]
    assert float(version.tags["test_mae"]) == pytest.approx(scores["test"]["mae"], rel=1e-5)
    assert re.match(rf"huber\b.*\bmae\b.* {scores['cv']['mae']:.2f}", version.description)
    run = original.client.get_run(version.run_id)
    (output,) = run.outputs.model_outputs
    registered = original.client.get_logged_model(output.model_id).tags["mlflow.modelVersions"]
    assert json.loads(registered) == [{"name": "shop", "version": 1}]
    assert run.data.params["epsilon"] == "1.35"
    lasted = (run.info.end_time - run.info.start_time) / 1000
    assert lasted == pytest.approx(run.data.metrics["fit_seconds"], abs=0.001)


def test_defaults_are_spelt_out_but_never_in_place_of_what_was_given_or_searched():
    boost = defaults_of({"model": "lightgbm", "params": {"eta": 0.5}}, 1000)
    assert (boost["learning_rate"], boost["objective"]) == (0.5, "regression")
    assert "num_leaves" in boost
    tuned = {"model": "lightgbm", "params": {}, "search": {"space": {"eta": [0.1, 0.2]}}}
    assert "learning_rate" not in defaults_of(tuned, 1000)
    search = {"space": {"n_neighbors": [1, 2]}}
    own = {"model": "sklearn.neighbors.KNeighborsRegressor", "params": {}, "search": search}
    assert defaults_of(own, 1000)["weights"] == "uniform"
    assert "n_neighbors" not in defaults_of(own, 1000)


def test_a_run_says_when_its_inputs_were_not_committed(project, monkeypatch):
    monkeypatch.chdir(project.path)
    for name, is_committed in (("dirty", False), ("clean", True)):
        project.edit(candidates={"huber": CANDIDATES["huber"], name: {"model": "tree"}})
        if is_committed:
            project.commit()
        project.stages("train", "evaluate", "select")
        assert (name not in current(project, "uncommitted_changes")) == is_committed
        assert project.report("selection")["stamp"]["is_dirty"] != is_committed


def test_a_databricks_path_names_the_experiment_and_the_registry_may_be_elsewhere(
    here, original, tmp_path, monkeypatch
):
    project = here(
        skewed_table(),
        candidates={"huber": CANDIDATES["huber"]},
        tracking={"experiment": "/Users/ann@example.org/prices"},
    )
    registry = f"sqlite:///{original.copy(tmp_path / 'other').path / 'mlflow.db'}"
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", registry)
    project.stages()
    assert current(project, "champion") == {"huber": "true"}
    theirs = mlflow.MlflowClient(registry, registry).get_model_version_by_alias(
        "prices", "champion"
    )
    assert theirs.tags["fingerprint"] == project.shipped[1]
    assert project.client.search_registered_models("name = 'prices'") == []


def test_a_store_of_an_older_mlflow_is_backed_up_and_migrated(tmp_path):
    database, revision = tmp_path / "mlflow.db", "867495a8f9d4"  # That of MLflow 2.12.
    Base.metadata.create_all(engine := sqlalchemy.create_engine(f"sqlite:///{database}"))
    command.upgrade(_get_alembic_config(str(engine.url)), revision)
    engine.dispose()
    with closing(sqlite3.connect(database)) as connection, connection:
        columns = "experiment_id, name, artifact_location, lifecycle_stage"
        connection.execute(f"INSERT INTO experiments ({columns}) VALUES (7, 'old', '/x', 'active')")

    with open_store(Tracking(experiment="old"), Origin(tmp_path, None, False)) as store:
        assert store.experiment == "7"
    with closing(sqlite3.connect(tmp_path / f"mlruns/backups/mlflow-{revision}.db")) as backup:
        assert backup.execute("SELECT * FROM alembic_version").fetchall() == [(revision,)]


def test_a_store_of_a_newer_mlflow_is_left_as_it_is(project):
    database = project.path / "mlflow.db"
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = 'future'")
    before = database.read_bytes()
    origin = Origin(project.path, None, False)
    with pytest.raises(FitgateError, match="from another MLflow"), open_store(Tracking(), origin):
        pass
    assert database.read_bytes() == before


def test_a_copied_version_is_found_in_the_store_that_holds_it(project):
    (project.path / "mlflow.db").rename(project.path / "team.db")
    uri = f"sqlite:///{(project.path / 'team.db').as_posix()}"
    client = mlflow.MlflowClient(uri, uri)
    client.copy_model_version("models:/shop/1", "staging")
    client.copy_model_version("models:/staging/1", "production")
    project.edit(tracking={"uri": "sqlite:///team.db"})
    for output, model in {"copy.csv": "models:/production/1", "own.csv": "models/shipped"}.items():
        project.call("predict", "data/raw/table.csv", "--model", model, "-o", output)
    assert project.text("copy.csv") == project.text("own.csv")
    assert not (project.path / "mlflow.db").exists()


@pytest.mark.parametrize(
    ("uri", "registry"),
    [
        ("databricks", "databricks-uc"),
        ("databricks://profile", "databricks-uc://profile"),
        ("https://databricks.example.org", "https://databricks.example.org"),
    ],
)
def test_on_databricks_the_registry_is_the_one_with_aliases(uri, registry):
    assert registry_address(uri, "main.default.prices") == registry


def test_a_registry_of_databricks_that_cannot_hold_the_champion_is_refused(monkeypatch):
    with pytest.raises(FitgateError, match=r"CATALOG\.SCHEMA\.MODEL"):
        registry_address("databricks", "prices")
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", "databricks")
    with pytest.raises(FitgateError, match="no aliases"):
        registry_address("databricks", "main.default.prices")
