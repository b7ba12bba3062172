"""The candidates, fitted and scored by the stages up to evaluate."""

import shutil

import numpy as np
import pandas as pd
import pytest
from projects import CANDIDATES, EXAMPLES, fitted, skewed_table
from samples import fit
from sklearn.base import BaseEstimator

import fitgate
from fitgate.config import Cost, Search
from fitgate.model.packing import pack
from fitgate.project import loading
from fitgate.training.blending import blend
from fitgate.training.fit_cache import Predictions
from fitgate.training.problem import Problem
from fitgate.training.splits import Split
from fitgate.training.tuning import draw_trials, tune

SCORE = ("clean", "split", "train", "evaluate")


def problem_of(x, y):
    rows, x = np.arange(len(y)), pd.DataFrame(x).add_prefix("x")
    split = Split(rows, np.zeros((1, len(y))), False).within(rows, 5, 0)
    unused = {"function": None, "weights": None, "floor": None, "monotonic": {}, "given": x[[]]}
    inputs = [[name] for name in x]
    return Problem(
        columns=x, x=x, y=y, split=split, seed=0, cost=Cost(), inputs=inputs, checked=rows, **unused
    )


def test_the_published_figures_for_the_houses_hold(here):
    tree = {"model": "tree", "params": {"max_depth": 4, "random_state": 42}}
    rules = {"duplicates": "drop", "ranges": {"age_years": {"max": 120}}}
    project = here(
        skewed_table(), candidates={"linear": {"model": "linear"}, "tree": tree}, clean=rules
    )
    shutil.copyfile(EXAMPLES / "houses_raw.csv", "data/raw/table.csv")
    project.stages(*SCORE)
    assert (project.report("data")["rows_read"], project.report("data")["rows_kept"]) == (515, 495)
    published = {"linear": [21_014.26, 26_670.53, 0.9619], "tree": [48_104.22, 59_584.07, 0.80985]}
    for name, figures in published.items():
        test = project.report("metrics")[name]["test"]
        assert [test["mae"], test["rmse"], test["r2"]] == pytest.approx(figures, rel=1e-5)


def test_the_published_figures_for_one_feature_hold(here):
    project = here(pd.read_csv(EXAMPLES / "sqft_price.csv"), candidates={"a": {"model": "linear"}})
    project.stages(*SCORE)
    test = project.report("metrics")["a"]["test"]
    figures = [test[name] for name in ("mae", "rmse", "r2", "mape")]
    assert figures == pytest.approx([33_549.61, 41_658.11, 0.85299, 0.092843], rel=1e-5)


def test_a_failed_candidate_is_reported_and_the_others_go_on(here, capsys):
    broken = {"log": {"model": "ridge", "target_transform": "log"}, "blend": {"model": "blend"}}
    table = skewed_table()
    project = here(table.assign(price=table.price - 500), candidates=CANDIDATES | broken)
    project.stages()
    selection = project.report("selection")
    assert "cannot take a negative target" in selection["failed"]["log"]
    assert "log" not in selection["ranking"]
    assert selection["shipped"]
    assert selection["failed"]["log"] in capsys.readouterr().err
    assert {run.info.run_name for run in project.runs() if run.info.status == "FAILED"} == {"log"}


def test_each_loss_has_a_candidate_made_for_it(here):
    candidates = {
        "squared": {"model": "lightgbm", "final": "average"},
        "quantile": {"model": "lightgbm", "params": {"objective": "quantile"}},
    }
    project = here(
        skewed_table(), candidates=candidates, evaluate={"cost": {"under": 19, "over": 1}}
    )
    project.stages(*SCORE)
    cv = pd.DataFrame({name: parts["cv"] for name, parts in project.report("metrics").items()})
    assert (cv.loc["rmse"].idxmin(), cv.loc["cost"].idxmin()) == ("squared", "quantile")
    fit_cache = loading.fit_cache()
    entries = [fit_cache.entry(fit_cache.index().candidates[name].fit) for name in candidates]
    assert [[*map(len, entry.members.values())] for entry in entries] == [[5, 5], [1, 1]]


def test_editing_a_member_refits_it_and_its_blend_alone(here, capsys):
    blends = {"mix": {"model": "blend", "of": ["tree", "linear"]}}
    blends["other"] = {"model": "blend", "of": ["huber", "linear"], "loss": "mae"}
    project = here(skewed_table(), candidates=CANDIDATES | blends)
    project.stages("clean", "split", "train")
    capsys.readouterr()
    project.edit(candidates=CANDIDATES | blends | {"tree": {"model": "tree"}})
    project.stages("train")
    assert fitted(capsys.readouterr().out) == ["mix", "tree"]


@pytest.mark.parametrize("loss", ["mae", "rmse"])
def test_a_blend_finds_the_weights_and_scores_rows_that_they_did_not_see(loss):
    random = np.random.default_rng(0)
    y, errors = random.normal(size=4000), random.normal(size=(3, 4000)) * [[1], [2], [50]]
    problem = problem_of(y[:, None], y)
    rows, folds = problem.split.scored()
    members = [Predictions(y[rows] + e, *np.zeros((3, 1))) for e in errors]
    learnt, blended = blend({"tested": problem}, members, loss, np.full(3, 1 / 3))
    inverse_variances = pytest.approx([0.8, 0.2, 0], abs=0.03)
    assert learnt["tested"].weights == inverse_variances

    problem.y[rows[folds == 0]] += errors[1, folds == 0]
    again = blend({"tested": problem}, members, loss, np.full(3, 1 / 3))[1]
    assert (again.cv == blended.cv)[folds == 0].all()
    assert (again.cv != blended.cv)[folds == 1].all()


@pytest.mark.parametrize(("apart", "members_kept"), [(0.02, 1), (0.3, 2)])
def test_a_blend_leaves_out_a_member_that_adds_next_to_nothing(apart, members_kept):
    y, shared, own = np.random.default_rng(0).normal(size=(3, 4000))
    own -= shared * (own @ shared) / (shared @ shared)  # So that the two are equally good.
    problem = problem_of(y[:, None], y)
    actual = y[problem.split.scored()[0]]
    members = [Predictions(actual + shared + by * own, *np.zeros((3, 1))) for by in (apart, -apart)]
    weights = blend({"tested": problem}, members, "rmse", np.full(2, 1 / 2))[0]["tested"].weights
    assert (np.count_nonzero(weights), weights.sum()) == (members_kept, pytest.approx(1))


def test_in_time_only_the_blend_on_all_rows_learns_from_the_test():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=400), "x": random.random(400)})
    rows["y"] = 10 * (rows["x"] > 0.5) + 10 * rows["x"] + random.normal(size=400)
    changed = rows.assign(y=rows["y"].mask(rows.index >= 320, 5 + 20 * (rows["x"] - 0.25)))
    listed = {"line": {"model": "linear"}, "step": {"model": "tree", "params": {"max_depth": 1}}}
    found = []
    for table in (rows, changed):
        result = fitgate.compare(table, "y", candidates=listed | {"mix": {"model": "blend"}})
        comparison = result.outcome.comparison
        members = comparison.fit_cache.entry(comparison.fits["mix"]).members
        found.append({scope: next(iter(weights.values())) for scope, weights in members.items()})
        found[-1]["cv"] = comparison.scores.candidates["mix"].cv["mae"]
    before, after = found
    assert (after["tested"], after["cv"]) == (before["tested"], before["cv"])
    assert after["all_rows"] > before["all_rows"] + 0.05  # The line's weight.


def test_a_search_sees_only_its_own_rows_and_finds_the_better_value():
    x = np.random.default_rng(0).normal(size=(300, 1))
    problem = problem_of(x, np.sin(2 * x[:, 0]))
    own, scored = problem.split.fold(0)
    problem.y[scored] = np.nan

    def predict(chosen, rows, others):
        learner = fit("tree", problem.x.iloc[rows], problem.y[rows], chosen)
        return learner.predict(problem.x.iloc[others])

    assert tune(problem, Search(space={"max_depth": [1, 8, 2]}), own, predict) == {"max_depth": 8}
    with pytest.warns(UserWarning, match="passed over {'max_depth': -1}"):
        assert tune(problem, Search(space={"max_depth": [-1, 2]}), own, predict) == {"max_depth": 2}
    with pytest.raises(ValueError, match="max_depth"):
        tune(problem, Search(space={"max_depth": [-1]}), own, predict)


def test_trials_repeat_and_stay_in_their_space():
    space = {"a": {"min": 1, "max": 3}, "b": {"min": 0.01, "max": 10.0, "log": True}}
    trials = draw_trials(Search(space=space, trials=40), 0)
    assert trials == draw_trials(Search(space=space, trials=40), 0)
    assert {trial["a"] for trial in trials} == {1, 2, 3}
    assert 0.01 <= min(t["b"] for t in trials) < 0.05 < 2 < max(t["b"] for t in trials) <= 10


def test_what_a_search_chose_goes_to_mlflow(here):
    tuned = {"model": "tree", "search": {"space": {"max_depth": [1, 3]}}}
    project = here(skewed_table(), candidates={"tuned": tuned})
    project.stages()
    params = {run.info.run_name: run.data.params for run in project.runs()}
    assert params["tuned"]["chosen.max_depth"] == "3"


def test_intervals_hold_their_level_in_every_fifth_and_widen_with_the_errors(here):
    random = np.random.default_rng(0)
    size = random.uniform(1, 50, 20_000)
    table = pd.DataFrame({"size": size, "price": 10 * size + size * random.normal(size=20_000)})
    project = here(table, candidates={"a": {"model": "linear"}}, evaluate={"interval": 0.8})
    project.stages(*SCORE)
    overall, *fifths = project.report("scores")["candidates"]["a"]["coverage"]
    assert overall["covered"] == pytest.approx(0.8, abs=0.02)
    assert [fifth["covered"] for fifth in fifths] == pytest.approx([0.8] * 5, abs=0.05)
    assert fifths[-1]["width"] > 5 * fifths[0]["width"]


def test_max_rows_limits_the_scored_fits_and_not_the_one_that_ships():
    table = skewed_table(1000)
    counter = {"counter": {"model": RowCounter()}}
    result = fitgate.compare(table, "price", candidates=counter, split={"max_rows": 300})
    assert set(result.predictions["counter"]) == {300}
    comparison, selection = result.outcome.comparison, result.outcome.selection
    for scope, rows in {"tested": 300, "all_rows": 1000}.items():
        model = pack(comparison, "counter", scope, selection)
        assert model.card.rows == model.predict(table[:1])["prediction"].item() == rows
    split = comparison.dataset.split
    assert set(split.train_score_rows()) == set(split.learnt(split.train))


class RowCounter(BaseEstimator):
    def fit(self, x, y):
        self.rows_ = len(y)
        return self

    def predict(self, x):
        return np.full(len(x), self.rows_)
