"""A fault in the new rows stops the run wherever they stand, and a person decides."""

import numpy as np
import pandas as pd
import pytest
from gating import (
    BOTH_SPLITS,
    HUBER,
    accepted,
    against,
    champion,
    check_rows,
    check_table,
    compare,
    kinds,
)
from growing import GOOD, changed, table
from series import sales

import fitgate
from fitgate.monitoring.fault import clauses
from fitgate.promotion.data_checks import find_faults
from fitgate.promotion.matching import MatchedTable

FORECAST = {"forecast": {"horizon": 6}, "candidates": HUBER}
both_splits = pytest.mark.parametrize("split", BOTH_SPLITS)
# From which row on, the change, and the fault's kind and factor.
FAULTS = {
    "not loaded": (714, {"y": lambda y: 0 * y}, "zeros", None),
    "partly loaded": (714, {"y": lambda y: 0.6 * y}, "unit", 0.6),
    "another unit": (600, {"y": lambda y: 60 * y}, "unit", 60),
    "stuck": (660, {"y": lambda y: 0 * y + 50}, "constant", None),
    "out of step": (600, {"y": np.flip}, "unrelated", None),
    "negated": (690, {"y": np.negative}, "unit", -1),
    "an input blank": (660, {"a": lambda a: a * np.nan}, "blanks", None),
    "half blank": (600, {"a": lambda a: np.where(np.arange(120) % 2, a, np.nan)}, "blanks", None),
    "-999": (600, {"a": lambda a: np.where(np.arange(120) % 10, a, -999)}, "outliers", None),
    "miles to km": (600, {"a": lambda a: a * 1.61}, "unit", 1.61),
    "an input out of step": (600, {"a": np.flip}, "unrelated", None),
}
ORDERS = {
    "last": lambda rows: rows,
    "first": lambda rows: pd.concat([rows[600:], rows[:600]]),
    "among": lambda rows: rows.sample(frac=1, random_state=0),
    "sorted": lambda rows: rows.sort_values("c"),
}


@both_splits
@pytest.mark.parametrize("fault", FAULTS)
def test_the_gate_and_the_monitor_have_one_finding(fault, split):
    start, change, kind, factor = FAULTS[fault]
    rows = changed(table(0, 720), start, **change)
    checks, monitored = check_rows(rows, split), champion(split).monitor(rows)
    (found,) = checks.faults
    assert (checks.new_rows.status, monitored.action, monitored.faults) == (
        "failed",
        "mend",
        [found],
    )
    assert (found.column, found.kind) == (*change, kind)
    assert found.factor == (factor and pytest.approx(factor, rel=0.05))
    assert found.since == (f"{rows.day[start]:%F}" if split == "time" else f"row {start + 1}")
    assert clauses([found])[0] == checks.new_rows.detail
    assert clauses([found])[0][1:] in monitored.summary[0]


@both_splits
@pytest.mark.parametrize("order", ORDERS)
def test_the_new_rows_are_found_wherever_they_stand(split, order):
    def check(start=0, **changes):
        return check_rows(ORDERS[order](changed(table(0, 720), start, **changes)), split)

    sound = check()
    assert (sound.has_failed, sound.is_old.sum()) == (False, 600)
    assert kinds(check(600, a=lambda a: a * 1.61)) == [("a", "unit")]
    assert kinds(check(708, y=lambda y: 0 * y)) == [("y", "zeros")]


def test_a_broken_stretch_with_sound_rows_after_it_has_an_end():
    rows = table(0, 720)
    rows.loc[630:659, "y"] *= 2.2
    (fault,) = check_rows(rows, "time").faults
    assert (fault.since, fault.until, fault.factor) == ("2024-04-15", "2024-04-19", 2.2)


@pytest.mark.parametrize("column", ["a", "y"])
def test_one_marker_that_would_spoil_a_fit_is_enough(column):
    rows = table(0, 720)
    rows.loc[650, column] = -999
    (fault,) = compare(rows, GOOD, champion("random")).outcome.data.faults
    assert (fault.column, fault.kind, fault.since) == (column, "outliers", "row 651")


def test_a_short_outage_stops_a_retrain_only_while_it_lasts():
    rows = table(0, 720)
    rows.loc[642:659, "a"] = np.nan
    assert [kinds(check_rows(rows[:end], "time")) for end in (660, 720)] == [[("a", "blanks")], []]


def test_periods_without_a_row_are_no_blank_inputs():
    rows = sales(2, 3, 120, "D", 7).sample(frac=0.7, random_state=0).sort_index()
    settings = {"forecast": {"horizon": 6, "gaps": "zero"}, "candidates": HUBER}
    first = accepted(fitgate.compare(rows[rows.week < "2021-04-10"], "units", **settings))
    assert first.model.monitor(rows).faults == []


@pytest.mark.parametrize(("factor", "expected"), [(1, []), (100, [("y", "unit")])])
def test_rows_that_come_late_for_old_times_are_new(factor, expected):
    late = table(600, 720).assign(day=table(0, 120).day.to_numpy())
    rows = pd.concat([table(0, 600), late.assign(y=late.y * factor)], ignore_index=True)
    checks = check_rows(rows, "time")
    assert (checks.has_failed, kinds(checks)) == (bool(expected), expected)


def test_labels_that_were_renamed_are_a_fault_in_the_new_rows_or_in_all():
    def zoned(start, end, *labels):
        rows = table(start, end)
        return rows.assign(b=np.where(rows.b > 0, *labels))

    old = zoned(0, 600, "north", "south")
    model = compare(old).model
    for rows in (pd.concat([old, zoned(600, 720, "N", "S")]), zoned(0, 660, "N", "S")):
        assert kinds(check_rows(rows, model=model)) == [("b", "labels")]


def test_zeros_are_real_where_the_champion_predicts_well_from_them():
    def heated(start, end, is_summer):
        rows = table(start, end)
        degrees = np.where(is_summer, 0, rows.spare.abs() * 5)
        return rows.assign(spare=degrees, y=rows.y + 3 * degrees)

    old = heated(0, 600, np.arange(600) % 20 == 0)
    model = compare(old).model
    summer, lost = heated(600, 690, True), heated(600, 690, False).assign(spare=0)
    found = [kinds(check_rows(pd.concat([old, new]), model=model)) for new in (summer, lost)]
    assert found == [[], [("spare", "zeros")]]


def test_what_happened_a_year_ago_is_no_fault():
    days = pd.Series(pd.date_range("2022-06-01", "2023-12-31"))
    rows = table(0, len(days)).assign(day=days)
    is_christmas = (days.dt.month == 12) & (days.dt.day > 21)
    for dips, fails in [(is_christmas, False), (is_christmas & (days > "2023"), True)]:
        shop = rows.assign(y=rows.y.mask(dips, rows.y / 2))
        model = compare(shop[days < "2023-12"], HUBER, split="time").model
        assert check_rows(shop, "time", model).has_failed == fails


def test_a_broken_column_may_be_dropped():
    rows = changed(table(0, 720), 600, c=lambda c: c * np.nan)
    assert kinds(check_rows(rows)) == [("c", "blanks")]
    assert kinds(check_rows(rows, drop=["c"])) == []


@pytest.mark.parametrize(("factor", "kind"), [(0, "zeros"), (0.6, "unit"), (100, "unit")])
def test_a_first_model_has_its_last_period_checked_if_it_has_times(factor, kind):
    rows = changed(table(0, 600), 594, y=lambda y: factor * y)
    (fault,) = compare(rows, HUBER, split="time").outcome.data.faults
    assert (fault.column, fault.kind, fault.since, fault.rows) == ("y", kind, "2024-04-09", 6)


def test_a_first_model_without_times_has_no_last_period():
    rows = changed(table(0, 600), 594, y=lambda y: 0 * y)
    assert compare(rows, HUBER).outcome.data.new_rows.status == "not applicable"


def test_the_refusal_names_the_rows_and_both_ways_on():
    rows = changed(table(0, 660), 654, y=lambda y: 0 * y)
    result = compare(rows, GOOD, champion("time"), "time", selection={"champion": "ignore"})
    assert 'since 2024-04-19 (6 rows), the values of "y" are 0' in result.verdict
    assert "Mend those rows" in result.verdict
    assert result.model is champion("time")
    shipped = accepted(result)
    assert shipped.shipped
    assert f'accept: "{shipped.model.card.fingerprint}"' in result.verdict
    assert "Accepted by selection.accept: since 2024-04-19" in shipped.verdict


@both_splits
def test_an_acceptance_covers_its_own_fault_and_no_later_one(split):
    def doubled(end):
        return changed(table(0, end), 540, y=lambda y: 2 * y)

    before = compare(doubled(540), HUBER, split=split).model
    first = accepted(compare(doubled(600), HUBER, before, split))
    later = compare(doubled(606), HUBER, first, split)
    assert later.shipped
    if split == "random":  # The rows are still at fault there, so the acceptance must be handed on.
        assert later.outcome.data.new_rows.status == "not applicable"
        assert [(fault.column, fault.kind) for fault in later.model.accepted] == [("y", "unit")]
    assert not against(later, before, accept=first.outcome.selection.accept).shipped
    assert against(first, first.model, accept=None).shipped
    assert first.model.monitor(doubled(630)).faults == []
    for change, kind in [({"a": lambda a: a * np.nan}, "blanks"), ({"y": lambda y: 9 * y}, "unit")]:
        checks = check_rows(changed(doubled(630), 600, **change), split, first.model)
        assert kinds(checks) == [(*change, kind)]


def test_a_mistyped_year_does_not_become_the_tables_end():
    rows = table(0, 600)
    rows.loc[100, "day"] = pd.Timestamp("2042-01-17")
    (fault,) = compare(rows, split="time").outcome.data.faults
    assert (fault.column, fault.since, fault.rows) == ("day", "row 101", 1)


def test_a_year_mistyped_into_the_past_is_not_filled_up_with_zeros():
    rows = sales(2, 2, 120, "D", 7)[["store", "item", "week", "units"]]
    settings = {"forecast": {"horizon": 6, "gaps": "zero"}, "candidates": HUBER}
    before = fitgate.compare(rows[rows.week < "2021-04-10"], "units", **settings)
    rows.loc[100, "week"] -= pd.DateOffset(years=2)
    for rival in (None, before):
        found = fitgate.compare(rows, "units", champion=rival, **settings).outcome.data.faults
        assert [(fault.column, fault.since) for fault in found] == [("week", "2019-04-14")]


def test_an_id_that_is_not_one_is_refused_with_what_to_do():
    with pytest.raises(fitgate.FitgateError, match="Copy it, in quotes, from the refusal"):
        compare(table(0, 100), selection={"accept": True})


@pytest.mark.parametrize("series", [(1, 1), (3, 4)], ids=["one series", "twelve"])
@pytest.mark.parametrize(("factor", "ships"), [(0, False), (0.15, False), (1, True), (1.15, True)])
def test_a_forecasts_last_period_is_checked(series, factor, ships):
    rows = sales(*series, 120, "D", 7).astype({"units": float})
    rows.loc[rows.week == rows.week.max(), "units"] *= factor
    forecast = {"horizon": 6, "known": ["price", "promo"]}
    result = fitgate.compare(rows, "units", forecast=forecast, candidates=HUBER)
    assert result.shipped == ships
    assert [f.since for f in result.outcome.data.faults] == ([] if ships else ["2021-05-03"])


def test_one_store_that_has_not_reported_stops_a_forecast():
    rows = sales(3, 4, 120, "D", 7)[["store", "item", "week", "units"]]
    rows.loc[(rows.store == "s1") & (rows.week == rows.week.max()), "units"] = 0
    result = fitgate.compare(rows, "units", **FORECAST)
    assert not result.shipped
    found = [(fault.kind, *fault.series) for fault in result.outcome.data.faults]
    assert sorted(found) == [("zeros", f"s1 / {item}") for item in (1, 2, 3, 4)]


@pytest.fixture(scope="module")
def stores():
    """Twelve series of one size, and a forecast of them that ends two weeks earlier."""
    rows = sales(3, 4, 120, "D", 7)[["store", "item", "week", "units"]]
    means = rows.groupby(["store", "item"]).units.transform("mean")
    rows = rows.assign(units=1000 + rows.units / means * 500)
    return rows, fitgate.compare(rows[rows.week < "2021-04-20"], "units", **FORECAST).model


def scaled(rows, where, factor):
    is_broken = rows.eval(f"{where} and week >= '2021-04-23'")
    return rows.assign(units=rows.units.mask(is_broken, rows.units * factor))


@pytest.mark.parametrize(
    ("where", "series"), [("item == 2 and store == 's1'", ["s1 / 2"]), ("item > 0", [])]
)
@pytest.mark.parametrize("factor", [0.001, 2.2, 10])
def test_a_forecasts_broken_series_is_named_with_its_first_period(stores, where, series, factor):
    rows, model = scaled(stores[0], where, factor), stores[1]
    (fault,) = check_table(rows, model, FORECAST).faults
    assert (fault.series, fault.since) == (series, "2021-04-23")
    assert fault.factor == pytest.approx(factor, rel=0.15)
    assert model.monitor(rows).faults == [fault]


def test_a_broken_series_stops_the_run_and_the_page_has_no_forecast(stores, tmp_path):
    rows = scaled(stores[0], "item == 2", 10)
    result = fitgate.compare(rows, "units", champion=stores[1], **FORECAST)
    assert (result.shipped, result.outcome.refuses_rows) == (False, True)
    result.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert ('id="refused"' in page, 'class="predicted coming"' in page) == (True, False)


@pytest.mark.parametrize("by", ["y", "a", "spare"])
@pytest.mark.parametrize("ascending", [True, False])
def test_a_sorted_file_is_no_fault(by, ascending):
    rows = table(0, 600).assign(y=lambda t: np.exp(t.y / 5 - 10), a=lambda t: np.exp(2 * t.a - 20))
    rows.loc[::20, "a"] = np.nan
    result = compare(rows.sort_values(by, ascending=ascending), {"b": {"model": "tree"}})
    assert result.shipped, result.verdict


def test_an_input_that_does_not_matter_may_go_blank():
    rows = changed(table(0, 720), 600, spare=lambda spare: spare * np.nan)
    assert not check_rows(rows, "time").has_failed


@both_splits
@pytest.mark.parametrize("kind", ["long tail", "counts", "mostly zero", "around zero"])
def test_sound_rows_seldom_raise_an_alarm(kind, split):
    rows, random = table(0, 8000), np.random.default_rng(0)
    mean = np.exp(rows.b / 2)
    rows["y"] = {
        "long tail": mean * random.lognormal(0, 1, 8000),
        "counts": random.poisson(mean),
        "mostly zero": mean * random.exponential(5, 8000) * (random.random(8000) < 0.2),
        "around zero": rows.b / 2 + random.normal(size=8000),
    }[kind]
    model = accepted(compare(rows[:1200].drop(columns="spare"), split=split, metric="rmse")).model
    rows = MatchedTable.of(model, rows).rows
    batches = [rows[at : at + 60] for at in range(1200, 3000, 60)] + [rows[3000:]]
    assert sum(bool(find_faults(model, batch, str)) for batch in batches) <= 1
