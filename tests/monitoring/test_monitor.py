"""Monitoring a model of single rows: its scores, its verdict and the drift of its inputs."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from monitored import BY_ZONE, compare, sales, ship

from fitgate import FitgateError
from fitgate.report.monitoring import render


def within_ten(actual, predicted):
    return np.mean(np.abs(actual - predicted) < 10)


@pytest.fixture(scope="module")
def result():
    """Its `select` ships the same fit under another metric or gate, at next to no cost."""
    return compare(sales(1000, 0), evaluate=BY_ZONE)


@pytest.fixture(scope="module")
def model(result):
    return result.model


def test_unchanged_rows_are_fine_with_the_figures_that_numpy_gives(model):
    new = sales(500, 1)
    found, predicted = model.monitor(new), model.predict(new)
    errors = predicted.prediction - new.price
    assert (found.action, found.verdict, found.moved, found.failed) == ("none", "fine", [], False)
    scores = {name: figure.value for name, figure in found.scores.items()}
    rmse, mae = np.sqrt(np.mean(errors**2)), errors.abs().mean()
    covered = new.price.between(predicted.lower, predicted.upper).mean()
    expected = {"mae": mae, "rmse": rmse, "gap": rmse - mae, "bias": errors.mean()}
    assert scores == pytest.approx(expected | {"coverage": covered})
    low, high = found.scores["mae"].interval
    assert low < 10 * np.sqrt(2 / np.pi) < high
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["verdict"] == "fine"


def test_a_bias_and_intervals_that_fall_short_are_put_in_words(model):
    new = sales(500, 1)
    said = str(model.monitor(new.assign(price=new.price + 100)))
    assert "Predictions run too low by " in said
    assert "The intervals hold 0% of the true values, not 90%." in said


def test_a_trivial_rise_in_very_many_rows_is_fine(model):
    found = model.monitor(sales(60_000, 1, noise=1.03))
    assert (found.verdict, found.moved) == ("fine", [])


@pytest.mark.parametrize("metric", ["mae", "rmse", "r2", "mape", "mase", "median_ae", "max_error"])
def test_each_metric_tells_larger_errors_from_the_same(result, metric):
    model = result.select(metric).model
    found = [model.monitor(sales(500, 1, noise)) for noise in (0.5, 1, 2)]
    assert [each.verdict for each in found] == ["fine", "fine", "degraded"]
    assert found[0].metric == metric


def test_targets_that_vary_less_do_not_degrade_r2(result):
    narrow = sales(5000, 1).query("95 < size < 105")
    assert result.select("r2").model.monitor(narrow).verdict == "fine"


def test_a_perfect_model_stays_fine():
    found = ship(sales(300, 0, noise=0)).monitor(sales(300, 1, noise=0).assign(spare=50))
    assert (found.verdict, found.moved) == ("fine", [])


def test_few_rows_or_no_true_values_give_no_verdict(model):
    new = sales(300, 1, noise=3)
    for rows in (new[:1], new[:19], new.drop(columns="price"), new.assign(price=np.nan)):
        assert model.monitor(rows).verdict == "unknown"
    late = model.monitor(new.assign(price=new.price.where(new.index < 100)))
    assert (late.verdict, late.judged, late.rows) == ("degraded", 100, 300)


def test_training_rows_are_set_aside_and_hide_nothing(model):
    both = pd.concat([sales(1000, 0), sales(100, 1, noise=2)])
    found = model.monitor(both)
    assert (found.verdict, found.set_aside, found.judged) == ("degraded", 1000, 100)
    assert model.monitor(sales(1000, 0)).verdict == "unknown"
    shuffled = model.monitor(both.sample(frac=1, random_state=0))
    assert (shuffled.verdict, shuffled.set_aside, shuffled.judged) == ("degraded", 1000, 100)
    thinned = model.monitor(both.sample(frac=0.7, random_state=0))
    assert (thinned.verdict, thinned.has_training_rows) == ("unknown", True)


def test_in_time_the_rows_up_to_the_tables_end_are_set_aside():
    rows = sales(700, 0).assign(day=np.arange(700) // 7)
    model = ship(rows[:490], split={"method": "time", "column": "day"})
    assert model.monitor(rows[400:].sample(frac=1, random_state=0)).set_aside == 90
    assert model.monitor(rows[490:].assign(day=69)).set_aside == 0


@pytest.mark.parametrize("levels", [3, 12])
def test_rows_that_are_equal_by_chance_are_judged(levels):
    def coarse(rows, seed):
        random = np.random.default_rng(seed)
        a, b = random.integers(levels, size=(2, rows))
        return pd.DataFrame({"a": a, "b": b, "price": 9 + a + b + random.normal(size=rows).round()})

    old, new = coarse(1000, 0), coarse(500, 1)
    model = ship(old)
    found = model.monitor(new)
    assert (found.verdict, found.set_aside) == ("fine", 0)
    assert model.monitor(pd.concat([old, new])).set_aside == 1000


def test_logged_predictions_are_judged_and_need_no_features(model):
    new = sales(300, 1)
    logged = new.join(model.predict(new))
    assert model.monitor(logged).scores == model.monitor(new).scores
    stale = logged.assign(prediction=logged.prediction + 30)
    for rows in (stale, stale[["price", "prediction"]]):
        found = model.monitor(rows)
        assert (found.verdict, found.logged) == ("degraded", True)
        assert found.scores["bias"].value == pytest.approx((stale.prediction - new.price).mean())
        assert ("not this model's" in found.notices[-1]) == found.inputs_checked


def test_a_feature_named_prediction_is_not_taken_for_a_log():
    old, new = (sales(400, seed).rename(columns={"size": "prediction"}) for seed in (0, 1))
    found = ship(old).monitor(new)
    assert (found.verdict, found.logged) == ("fine", False)


def test_the_predictions_that_predict_added_last_are_the_logged_ones(model):
    new = sales(300, 1)
    logged = new.assign(prediction="unsure", prediction_new=model.predict(new).prediction)
    found = model.monitor(logged)
    assert (found.action, found.logged, found.scores) == ("none", True, model.monitor(new).scores)


def test_weights_count_where_the_table_has_them():
    old = sales(600, 0).assign(w=np.arange(600) % 3 + 1)
    model = ship(old, data={"weight": "w"}, evaluate=BY_ZONE)
    new = pd.concat([sales(300, 1).assign(w=1000), sales(300, 2, noise=4).assign(w=1)])
    assert model.monitor(new).verdict == "fine"
    assert model.monitor(new.drop(columns="w")).verdict == "degraded"
    with pytest.raises(FitgateError, match="negative weight"):
        model.monitor(new.assign(w=-1))


def test_a_gate_fails_without_a_degradation_and_waits_for_rows(result):
    model = result.select(gates={"max_error": {"max": 60}}).model
    new = sales(400, 1)
    new.loc[0, "price"] += 100
    found = model.monitor(new)
    assert (found.verdict, found.action, found.gates[0].status) == ("fine", "retrain", "failed")
    assert model.monitor(new[1:5]).gates[0].status == "not applicable"


def test_a_metric_that_cannot_be_had_is_named_and_mae_stands_in():
    own = {"metrics": {"close": {"function": within_ten, "direction": "higher"}}}
    model, new = ship(sales(600, 0), "close", evaluate=own), sales(400, 1, noise=2)
    found = model.monitor(new)
    assert (found.verdict, found.metric) == ("degraded", "mae")
    assert "within_ten cannot be imported" in found.notices[-1]
    found = model.monitor(new, metrics={"close": within_ten})
    assert (found.verdict, found.metric) == ("degraded", "close")


def test_mae_stands_in_for_a_metric_that_is_undefined_on_the_new_rows(result):
    new = sales(400, 1)
    new.loc[0, "price"] = 0
    found = result.select("mape").model.monitor(new)
    assert found.metric == "mae"
    assert "MAPE is undefined" in found.notices[-1]


def test_the_bad_month_and_the_bad_segment_are_named():
    def dated(rows, start):
        return rows.assign(day=pd.Timestamp(start) + pd.to_timedelta(rows.index // 10, "D"))

    model = ship(
        dated(sales(1500, 0), "2023-08-01"),
        split={"method": "time", "column": "day"},
        evaluate=BY_ZONE,
    )
    new = dated(sales(1210, 1), "2024-01-01")
    found = model.monitor(new)
    assert (found.verdict, found.moved) == ("fine", [])
    found = model.monitor(new.assign(price=new.price + 40 * (new.day >= "2024-04-01")))
    months = [(part.label, part.rows, part.is_worse) for part in found.periods]
    assert months[2:] == [("2024-03", 310, False), ("2024-04", 300, True)]
    found = model.monitor(new.assign(price=new.price + 40 * (new.zone == "west")))
    assert [part.label for part in found.segments["zone"] if part.is_worse] == ['"west"']


def test_a_few_new_groups_are_not_taken_for_many_rows():
    def shops(count, seed):
        random = np.random.default_rng(seed)
        own = pd.DataFrame({"shop": [f"s{seed}-{n}" for n in range(count)]})
        own = own.assign(floor=random.normal(size=count), luck=30 * random.normal(size=count))
        rows = sales(40 * count, seed).join(own.loc[own.index.repeat(40)].reset_index(drop=True))
        return rows.assign(price=rows.price + 40 * rows.floor + rows.pop("luck"))

    model = ship(shops(50, 0), split={"method": "group", "column": "shop"}, evaluate=BY_ZONE)
    found = [model.monitor(shops(5, seed)) for seed in range(1, 21)]
    assert sum(each.verdict == "degraded" for each in found) <= 1
    assert sum(bool(each.moved) for each in found) <= 1


@pytest.mark.parametrize(
    ("change", "shifted", "moved", "detail"),
    [
        (lambda t: t.assign(spare=t.spare + 1.5), ["spare"], [], "above"),
        (lambda t: t.assign(spare=np.nan), ["spare"], [], "100% of rows are blank"),
        (lambda t: t.assign(age=t.age + 15, size=t["size"] + 60), [], ["size", "age"], "above"),
        (lambda t: t.assign(size=t["size"] + 110), [], ["size"], "well above"),
        (lambda t: t.assign(zone="south"), [], ["zone"], '100% of rows are "south"'),
    ],
)
def test_drift_is_ranked_by_what_it_does_to_predictions(model, change, shifted, moved, detail):
    found = model.monitor(change(sales(500, 1).drop(columns="price")))
    assert (found.action, found.moved, found.failed) == ("wait", moved, False)
    assert [one.name for one in found.inputs if one.shifted] == moved + shifted
    assert detail in found.inputs[0].detail
    assert all(f'"{name}"' in str(found) for name in moved + shifted)


@pytest.fixture(scope="module")
def seasons():
    """A model of two years of days, and the next month's inputs."""
    random, day = np.random.default_rng(0), np.arange(760)
    warmth = 12 + 10 * np.sin(day * 2 * np.pi / 365) + random.normal(size=760)
    rows = pd.DataFrame({"day": day, "warmth": warmth})
    table = rows.assign(price=100 + 3 * warmth + random.normal(size=760))
    return ship(table[:730], split={"method": "time", "column": "day"}), rows[730:]


@pytest.mark.parametrize(
    "breaks",
    [
        lambda values: values.where(values.index % 3 > 0),
        lambda values: values.where(values.index % 3 > 0, 999),
        lambda values: values + 15,
        lambda values: values / 1000,
    ],
    ids=["blanks", "far out", "mostly out", "rescaled"],
)
def test_a_season_is_no_drift_and_does_not_hide_a_broken_column(seasons, breaks):
    model, month = seasons
    assert model.monitor(month).moved == []
    assert model.monitor(month.assign(warmth=breaks(month.warmth))).moved == ["warmth"]


def test_numbered_periods_stand_alone_if_few_and_are_grouped_if_many(model):
    new = sales(80, 1)
    few = model.monitor(new.assign(age=new.index // 40), time="age")
    assert [(part.label, part.rows) for part in few.periods] == [("0", 40), ("1", 40)]
    many = model.monitor(new.assign(age=new.index), time="age")
    assert [part.label for part in many.periods] == ["up to 19", "up to 39", "up to 59", "above 59"]


def test_the_segments_of_a_number_are_named_by_their_ends_and_hold_every_row():
    old = sales(1000, 0).assign(floor=np.arange(1000) % 3 + 1)
    model = ship(old, evaluate={"segments": ["floor"]})
    new = sales(50, 1).assign(floor=[-5, 1, 2, 3, 9] * 10)
    found = [(part.label, part.rows) for part in model.monitor(new).segments["floor"]]
    names = ["well below 1", "up to 1", "above 1 and up to 2", "above 2", "well above 3"]
    assert found == [(name, 10) for name in names]


def test_longer_texts_and_earlier_dates_have_shifted_and_later_dates_have_not():
    def dated(rows, start, note):
        days = pd.date_range(start, periods=len(rows))
        return rows.assign(sold=days, note=[f"{note} {n}" for n in range(len(rows))])

    old = dated(sales(400, 0), "2020-01-01", "a quiet street")
    model = ship(old, data={"types": {"note": "text"}}, split={"method": "random"})

    def shifted(*arguments):
        found = model.monitor(dated(sales(400, 1), *arguments))
        return {one.name: one.detail for one in found.inputs if one.shifted}

    assert shifted("2021-03-01", "a quiet street") == {}
    found = shifted("2010-01-01", "a quiet street near the old harbour")
    assert "100% of rows are well below 2019-12-2" in found["sold"]
    assert "100% of rows are well above 18 characters" in found["note"]


def test_the_page_has_each_part_and_users_text_stays_text(model):
    new = sales(200, 1, noise=3).assign(zone="<i>x")
    page = render(model.monitor(new, time="age"), "new.csv")
    parts = ["when", "where", "why", "notices"]
    assert re.findall(r'<section id="(\w+)"', page) == parts
    assert page.index("Action: mend.") < page.index("Degraded: ")
    assert "<details" not in page  # Print would leave out what is folded.
    assert "&lt;i&gt;x" in page
    assert "<i>x" not in page


def test_a_column_of_zeros_is_a_shift_and_no_change_of_unit(model):
    found = model.monitor(sales(500, 1).assign(size=0))
    assert (found.moved, found.inputs[0].unit_factor) == (["size"], None)


def test_unchanged_inputs_never_move(model):
    sizes = [1, 5, *[30] * 20, 100, 1000, 10_000]
    tables = (sales(rows, seed).drop(columns="price") for seed, rows in enumerate(sizes, 1))
    assert not any(one.shifted for rows in tables for one in model.monitor(rows).inputs)


def test_many_labels_do_not_shift_by_themselves():
    def with_shops(rows, seed):
        shops = np.random.default_rng(seed).integers(150, size=rows)
        return sales(rows, seed).assign(shop=[f"shop {number}" for number in shops])

    found = ship(with_shops(400, 0)).monitor(with_shops(2000, 1))
    assert not any(one.shifted for one in found.inputs)


def test_bad_input_gets_the_readers_messages(model):
    new = sales(50, 1)
    with pytest.raises(FitgateError, match='lacks columns that the model needs: "age"'):
        model.monitor(new.drop(columns="age"))
    with pytest.raises(FitgateError, match='row 3, column "price"'):
        model.monitor(new.assign(price=new.price.astype(str).mask(new.index == 2, "call us")))
    with pytest.raises(FitgateError, match='no column of dates or numbers named "zone"'):
        model.monitor(new, time="zone")


def test_users_text_stays_text_in_a_notebook(model):
    html = model.monitor(sales(100, 1).assign(zone="<script>"))._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<script>" not in html


def test_mase_scales_each_series_of_a_panel_by_its_own_past():
    def panel(start, stop):
        day, shop = (part.ravel() for part in np.meshgrid(range(start, stop), ["big", "small"]))
        x, noise = np.random.default_rng(start).normal(size=(2, len(day)))
        price = np.where(shop == "big", 100, 1) * (20 + 0.1 * noise) + x
        return pd.DataFrame({"day": day, "shop": shop, "x": x, "price": price})

    split, evaluate = {"method": "time", "column": "day"}, {"series": ["shop"]}
    model, new = ship(panel(0, 300), "mase", split=split, evaluate=evaluate), panel(300, 400)
    past = panel(0, 300).query("day < 240").groupby("shop").price
    scales = new.shop.map(past.apply(lambda values: values.diff().abs().mean()))
    expected = ((model.predict(new).prediction - new.price).abs() / scales).mean()
    assert model.monitor(new).scores["mase"].value == pytest.approx(expected)
