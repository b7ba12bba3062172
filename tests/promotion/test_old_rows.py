"""The champion's own rows must be there and unchanged, and so must its inputs and target."""

import numpy as np
import pytest
from gating import BOTH_SPLITS, champion, check_rows, compare, kinds
from growing import GOOD, changed, failed, table

from fitgate.promotion import compatibility
from fitgate.promotion.data_checks import OLD_ROWS

both_splits = pytest.mark.parametrize("split", BOTH_SPLITS)


def failures(checks):
    return [check.name for check in checks.checks if check.has_failed]


@both_splits
@pytest.mark.parametrize("change", [lambda y: y * 1000, np.log, lambda y: y / 1.2, lambda y: y + 9])
def test_a_target_on_another_scale_fails(split, change):
    assert check_rows(changed(table(0, 660), 0, y=change), split).old_rows.has_failed


@both_splits
def test_changed_rows_stop_the_run_unless_the_champion_is_ignored(split):
    result = compare(changed(table(0, 660), 0, y=lambda y: y * 1000), GOOD, champion(split), split)
    assert (result.outcome.action, result.model) == ("stop", champion(split))
    assert OLD_ROWS in failed(result)
    assert result.select(champion="ignore").shipped
    assert result.select(champion="better").outcome.action == "stop"


def test_a_target_on_another_scale_fails_with_no_row_in_common():
    assert kinds(check_rows(changed(table(600, 1200), 0, y=lambda y: y / 2))) == [("y", "unit")]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda a: a * 2.54, '"a" are about 2.5 times'),
        (np.flip, '"a" explains'),
        (lambda a: a * np.nan, '"a" are blank'),
    ],
)
@both_splits
def test_an_input_that_has_changed_throughout_is_named(split, change, words):
    check = check_rows(changed(table(0, 660), 0, a=change), split).old_rows
    assert check.has_failed
    assert words in check.detail


@both_splits
def test_a_table_that_is_too_good_to_be_true_stops_the_run(split):
    rows = table(0, 660)
    noise = rows.y - 20 - 3 * rows.a - 2 * rows.b - rows.c
    with_hindsight = rows.assign(c=rows.c + 0.8 * noise)
    assert failures(check_rows(with_hindsight, split)) == [OLD_ROWS]
    settled = rows.assign(settled=noise + rows.spare / 5)
    assert failed(compare(settled, GOOD, champion(split), split)) == [compatibility.NAME]
    assert compare(settled, GOOD, champion(split), split, {"types": {"settled": "number"}}).shipped


@both_splits
@pytest.mark.parametrize("end", [660, 1000])
def test_a_filter_that_loses_the_top_of_an_input_fails(split, end):
    rows = table(0, end)
    assert failures(check_rows(rows[rows.a < rows.a.quantile(0.7)], split)) == [OLD_ROWS]


@both_splits
@pytest.mark.parametrize("order", ["key", "c"])
def test_a_few_corrections_and_a_rolling_window_pass_in_any_order(split, order):
    corrected = table(0, 660).drop(index=[5, 300, 599])
    corrected.loc[[50, 400], "y"] += 1
    for rows in (corrected, table(60, 660)):
        assert (
            failures(check_rows(rows if order == "key" else rows.sort_values(order), split)) == []
        )


def test_changed_rows_are_found_in_another_order():
    rows = changed(table(0, 660), 0, y=lambda y: y / 1.2).sort_values("c")
    assert failures(check_rows(rows)) == [OLD_ROWS]


def test_a_column_that_was_constant_may_begin_to_vary():
    rows = table(0, 720).assign(year=np.arange(720) // 600)
    assert compare(rows, GOOD, compare(rows[:600])).shipped


def test_an_input_that_does_not_matter_may_change():
    rows = changed(table(0, 660), 0, spare=lambda spare: spare * 2)
    assert failures(check_rows(rows, "time")) == []


@pytest.mark.parametrize(
    ("split", "rows", "words"),
    [
        ("time", (0, 594), "the table ends at 2024-04-08, and the champion's at 2024-04-09"),
        ("random", (0, 520), "the table has 520 rows, and the champion's had 600"),
        ("random", (300, 650), "the table has 350 rows"),
    ],
)
def test_an_older_or_much_shorter_table_fails_with_its_figures(split, rows, words):
    check = check_rows(table(*rows), split).old_rows
    assert check.has_failed
    assert words in check.detail


def test_the_table_of_an_earlier_champion_fails():
    later = compare(table(600, 1200), GOOD, champion("random")).model
    assert later.lineage.tables == (champion("random").track_record.table,)
    assert failures(check_rows(table(0, 600), model=later)) == [OLD_ROWS]


def test_dropping_a_column_and_taking_it_back_is_no_older_table():
    without = compare(table(0, 600).drop(columns="spare"), GOOD, champion("random"))
    assert without.shipped
    assert compare(table(0, 600), GOOD, without, data={"types": {"spare": "number"}}).shipped


def test_another_target_stops_the_run():
    result = compare(table(0, 660).rename(columns={"y": "z"}), GOOD, champion("random"), target="z")
    assert (failed(result), result.model) == ([compatibility.NAME], champion("random"))
    assert 'another target, "y"' in result.verdict
