"""Seeded simulations of how often the intervals and comparisons are wrong."""

import numpy as np
import pytest
from scipy import stats

from fitgate.config import Cost, Selection
from fitgate.evaluation.decision import decide
from fitgate.evaluation.metric import Actuals
from fitgate.evaluation.metrics import metric_table
from fitgate.evaluation.scores import Scorecard, Scores
from fitgate.evaluation.uncertainty import Bootstrap, corrected_t_interval
from fitgate.training.splits import Split

METRICS = metric_table(Cost())


def line(x, y, at):
    centre, level = x.sum() / len(x), y.sum() / len(y)
    deviations = x - centre
    return level + (deviations @ y) / (deviations @ deviations) * (at - centre)


def neighbours(x, y, at):
    return y[np.argpartition(np.abs(at[:, None] - x), 5)[:, :5]].mean(axis=1)


def fold_scores(random, learner, learners, repeats, edge=0.0):
    """Each learner sees one of several features that are equally useful, but for an `edge`."""
    x = random.normal(size=(learners, 200))
    y = x.sum(axis=0) + edge * x[0] + random.normal(size=200)
    folds = []
    for _ in range(repeats):
        dealt = random.permutation(200) % 5
        folds += [dealt == k for k in range(5)]
    errors = [[learner(own[~f], y[~f], own[f]) - y[f] for f in folds] for own in x]
    return np.abs(errors).mean(axis=2)


def decided(by_fold, rows=200, metric="mae", baseline=1e9):
    """The decision between candidates 0, 1, ... that have these scores in their folds."""

    def card(scores):
        values = {"cv": {metric: np.mean(scores)}}
        return Scorecard.model_construct(
            values=values, folds={metric: list(scores)}, undefined={"cv": {}}
        )

    cards = {str(at): card(scores) for at, scores in enumerate(by_fold)}
    cards["guess"] = card([baseline] * len(by_fold[0]))
    scores = Scores.model_construct(
        candidates=cards, unsuitable={}, ratio=1 / 4, baselines=["guess"], barred={}
    )
    targets = Actuals(np.arange(float(rows)))
    return decide(scores, list(cards), METRICS, Selection(metric=metric), targets)


def test_the_interval_is_nadeau_and_bengios():
    folds = [1.0, 3, 2, 5, 4]
    reach = stats.t.ppf(1 - 0.025 / 3, 4) * np.sqrt((1 / 5 + 1 / 4) * 2.5)
    assert corrected_t_interval(3, folds, 1 / 4, 3) == pytest.approx((3 - reach, 3 + reach))


@pytest.mark.parametrize(
    ("learner", "learners", "repeats"),
    [(line, 2, 1), (line, 2, 5), (neighbours, 2, 1), (line, 8, 1)],
)
def test_equally_good_learners_are_seldom_called_different(learner, learners, repeats):
    random = np.random.default_rng(0)
    trials = [decided(fold_scores(random, learner, learners, repeats)) for _ in range(600)]
    untied = np.mean([len(found.tied) < learners - 1 for found in trials])
    clear = np.mean([sum(m.is_significant for m in found.margins.values()) > 1 for found in trials])
    print(f"not tied: {untied:.1%}; a clear margin: {clear:.1%}")
    assert untied <= 0.05


def test_a_clearly_better_learner_is_called_different():
    random = np.random.default_rng(0)
    trials = [decided(fold_scores(random, line, 2, 1, edge=1.5)) for _ in range(100)]
    assert np.mean([found.margins[found.ranking[1]].is_significant for found in trials]) > 0.8


def test_wild_folds_do_not_make_a_tie():
    steady, near = [1000, 1100, 1200, 1050, 1100], [1100, 1050, 1250, 1000, 1200]
    found = decided([steady, near, [900, 1200, 18_000, 1300, 1500]], rows=585)
    assert not found.margins["2"].is_significant
    assert found.tied == ["1"]


def test_a_candidate_that_loses_to_a_baseline_is_not_tied():
    by_fold = [[99, 101, 98, 102, 100], [104, 99, 103, 100, 104]]
    assert decided(by_fold).tied == ["1"]
    assert decided(by_fold, baseline=101).tied == []


@pytest.mark.parametrize(("times", "tied"), [(1.04, ["1"]), (1.07, [])])
def test_rmse_mse_and_r2_call_the_same_ties(times, tied):
    rmse = np.array([np.full(5, 10.0), 10 * times + np.array([-0.5, 0.5, 0, -0.5, 0.5])])
    assert decided(rmse, 10_000, "rmse").tied == tied
    assert decided(rmse**2, 10_000, "mse").tied == tied
    assert decided(1 - rmse**2 / 1e4, 10_000, "r2", baseline=0).tied == tied


@pytest.mark.parametrize("groups", [8, 60, 2000])
def test_the_bootstrap_holds_its_level_where_rows_come_in_groups(groups):
    random, blocks = np.random.default_rng(0), np.arange(groups * 5) // 5
    bootstrap = Bootstrap.draw(blocks, 500)
    samples, misses = np.array(bootstrap.samples), 0
    for _ in range(1000):
        gains = random.normal(size=groups)[blocks]
        low, high = bootstrap.interval(gains.mean(), gains[samples].mean(axis=1).tolist())
        misses += not low <= 0 <= high
    assert 30 <= misses <= 75


def test_moments_are_resampled_in_runs():
    split = Split(np.arange(100, 109), np.zeros((1, 9)), forward=True)
    assert split.blocks(np.arange(9)).tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
