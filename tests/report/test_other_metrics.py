"""What a page says under another metric is what `select` decides by that metric."""

import html
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from projects import CANDIDATES, skewed_table
from series import sales

from fitgate import compare
from fitgate.report import pages

SHRUNK = {"shrunk": {"model": "ridge", "params": {"alpha": 12}}}
ALONE = {"alone": {"model": "blend", "of": ["huber"]}}


@pytest.fixture(scope="module")
def skewed():
    return compare(skewed_table(), "price", "mae", candidates=SHRUNK | CANDIDATES | ALONE)


@pytest.fixture(scope="module")
def claims():
    """Mostly zeros, so that a line's deviance is undefined and a median is hard to beat."""
    random = np.random.default_rng(0)
    risk = random.uniform(0, 1, 600)
    paid = np.where(random.random(600) < risk**3, random.gamma(4, 25, 600), 0)
    candidates = {"linear": {"model": "linear"}, "tweedie": {"model": "tweedie"}}
    candidates["median"] = {"model": "lightgbm", "params": {"objective": "l1", "n_estimators": 30}}
    return compare(
        pd.DataFrame({"risk": risk, "paid": paid}), "paid", "tweedie", candidates=candidates
    )


def page_of(result):
    return pages.render(result.outcome, None)["report.html"]


def winners_on(page):
    """Each metric's label, with its winner and what is said of it."""
    table = re.search(r'id="winners".*?</thead>(.*?)</table>', page, re.DOTALL)[1]
    cells = [html.unescape(cell) for cell in re.findall(r"<td[^>]*>(.*?)</td>", table)]
    return {label: told for label, *told in zip(*[iter(cells)] * 3, strict=True)}


def assert_foretold(result):
    """Decide by each other metric, with the model now in service as the champion."""
    page, names = page_of(result), result.leaderboard.index
    standings, winners = json.loads(re.search('"standings">(.*?)</', page)[1]), winners_on(page)
    after = replace(result, champion=result.outcome.model)
    for metric in standings.keys() - {result.outcome.decision.metric}:
        real, shown = after.select(metric), standings[metric]
        refusal = ", refused" if real.winner and not real.shipped else ""
        assert winners[shown["label"]][0] == (real.winner or "none") + refusal, metric
        assert result.outcome.winner_by(metric) == real.winner
        notes = {names[at]: cells[0] for at, cells, _, _ in shown["rows"]}
        assert list(notes) == list(real.leaderboard.index)
        for name, status in real.leaderboard.status.items():
            note = re.sub("(, )?in service", "", notes[name])
            won = name == real.winner and real.shipped
            assert note == ("winner" if won else status), (metric, name)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"gates": {"bias": {"min": -20}}},
        {"gates": {"r2": {"min": 0.999}}},
        {"prefer": "simplest", "margin": "3"},
        {"candidate": "linear"},
        {"champion": "better"},
    ],
)
def test_the_page_foretells_select(skewed, keys):
    assert_foretold(skewed.select(**keys))


def test_the_page_foretells_select_where_scores_are_undefined(claims):
    assert "median" in claims.outcome.decision.ineligible
    assert_foretold(claims)


def test_the_page_foretells_select_for_a_forecast():
    rows = sales(2, 2, 50, "D", 7)[["week", "store", "item", "units"]]
    candidates = {"tree": {"model": "tree", "params": {"max_depth": 1}}}
    assert_foretold(compare(rows, "units", "mae", forecast={"horizon": 3}, candidates=candidates))


def test_a_winner_with_no_score_by_todays_metric_is_in_the_chart(claims):
    chart = re.search(r'<svg class="ranks.*?</svg>', page_of(claims), re.DOTALL)[0]
    lines = dict(re.findall(r"<title>(\w+)</title>(.*?)</g>", chart, re.DOTALL))
    winners = list(map(claims.outcome.winner_by, claims.outcome.metrics))
    assert "median" in set(winners) - set(claims.outcome.decision.ranking)
    assert {name: line.count("<circle") for name, line in lines.items()} == {
        name: winners.count(name) for name in claims.leaderboard.index
    }


def test_a_gate_that_bars_another_metrics_leader_is_named(skewed):
    by_rmse = skewed.select("rmse", gates={"bias": {"min": -20}})
    winner, told = winners_on(page_of(by_rmse))["MAE"]
    assert winner == by_rmse.select("mae").winner != "huber"
    assert re.search(r"huber.* has a better MAE.* CV Bias is .*selection\.gates\.bias\.min", told)
