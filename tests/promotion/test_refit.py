"""The fit on all rows, which ships, must not be spoilt by a few rows."""

import pytest
from gating import champion, compare
from growing import changed, failed, table

import fitgate
from fitgate.promotion.refit import NAME


@pytest.mark.parametrize(
    ("split", "wrong"), [("given", [300, 305, 310]), ("time", [490, 495, 500])]
)
def test_wrong_targets_among_the_test_rows_are_named_and_do_not_ship(split, wrong):
    rows = table(0, 600)
    rows.loc[wrong, "y"] *= 200
    result = compare(rows, split=split)
    assert NAME in failed(result)
    assert all(f"row {position + 1}" in result.verdict for position in wrong)


def test_one_wrong_target_does_not_spoil_a_fit():
    rows, later = table(0, 600), table(600, 900)
    rows.loc[300, "y"] *= 200
    sound, spoilt = (
        fitgate.score(later.y, model.predict(later))["mae"]
        for model in (champion("random"), compare(rows).model)
    )
    assert spoilt < 1.05 * sound


@pytest.mark.parametrize("model", ["lightgbm", "kernel", "extra_trees", "network"])
def test_a_handful_of_recent_rows_does_not_steer_the_future(model):
    rows, later = changed(table(0, 1500), 1494, y=lambda y: y - 12), table(1500, 1800)
    result = compare(rows, {"a": {"model": model}}, split="time", folds={"folds": 2})
    assert abs(fitgate.score(later.y, result.model.predict(later))["bias"]) < 12 / 6
