"""What `monitor` tells the owner to do, and whether the gate would agree."""

import numpy as np
import pandas as pd
import pytest
from monitored import BY_ZONE, sales, ship, simulation

import fitgate
from fitgate.evaluation.metric import Actuals
from fitgate.monitoring.degradation import MAE, Errors, RatioTest, judge
from fitgate.monitoring.dependence import Dependence
from fitgate.monitoring.fault import Fault

IN_TIME = {"method": "time", "column": "day"}


def dated(rows, start):
    return rows.assign(day=pd.Timestamp(start) + pd.to_timedelta(rows.index // 10, "D"))


OLD, NEW = dated(sales(1500, 0), "2023-08-04"), dated(sales(600, 1), "2024-01-01")


@pytest.fixture(scope="module")
def model():
    return ship(OLD, split=IN_TIME, evaluate=BY_ZONE)


@pytest.fixture(scope="module")
def undated():
    return ship(sales(600, 0), evaluate=BY_ZONE)


def changed(column, change, since="2024-01-01", rows=NEW):
    return rows.assign(**{column: rows[column].mask(rows.day >= since, change(rows[column]))})


def degraded_share(noise, rows, rise, trials):
    """The share of simulations that find `rows` errors, times `rise`, worse than 1,000 earlier."""
    found = []
    for seed in range(trials):
        random = np.random.default_rng([seed, rows])
        old, new = (simulation["NOISES"][noise](random, size) for size in (1000, rows))
        dependence = {
            "in time": Dependence.in_time(np.abs(old)),
            "in groups": Dependence.in_groups(np.abs(old), np.arange(1000) // 25),
        }.get(noise, Dependence())
        then, now = (Errors(Actuals(e), 0 * e, dependence, 25) for e in (old, rise * new))
        found.append(judge([RatioTest(MAE, now, then.record(MAE))]) == "degraded")
    return np.mean(found)


@pytest.mark.parametrize("noise", simulation["NOISES"])
def test_unchanged_errors_seldom_raise_an_alarm(noise):
    assert degraded_share(noise, 30, 1, 150) <= 0.05


def test_a_rise_of_a_quarter_is_found_in_500_rows():
    assert degraded_share("normal", 500, 1.25, 40) >= 0.9


def test_an_error_half_over_the_promise_on_100_rows_is_too_high_whatever_the_season():
    seasons = Dependence(
        design_effects=(2, 4, 8, 16, 32, 64, 128, 256)
    )  # 256 rows are as good as one.
    old = np.random.default_rng(0).normal(size=1000)
    expected = Errors(Actuals(old), 0 * old, seasons).record(MAE)

    def verdict(rows, rise):
        new = np.full(rows, rise * np.abs(old).mean())
        return judge([RatioTest(MAE, Errors(Actuals(new), 0 * new, seasons), expected)])

    cases = [(100, 1.51), (99, 1.51), (99, 1.3), (100, 1.3), (30, 1.2)]
    assert [verdict(*case) for case in cases] == ["degraded", "unknown", "unknown", "fine", "fine"]


@pytest.mark.parametrize("since", ["2024-01-01", "2024-01-13", "2024-02-20", "2024-02-29"])
@pytest.mark.parametrize(
    ("column", "change", "kind", "factor"),
    [
        ("size", lambda values: values * 1000, "unit", 1000),
        ("size", lambda values: values / 10.76, "unit", 1 / 10.76),
        ("size", lambda values: values * np.nan, "blanks", None),
        ("size", lambda values: values * 0, "zeros", None),
        ("size", lambda values: values * 0 + 77.7, "constant", None),
        ("size", lambda values: values * 0 - 999, "outliers", None),
        ("price", lambda values: values * 100, "unit", 100),
        ("price", lambda values: values * 0, "zeros", None),
    ],
)
def test_a_broken_column_is_named_with_its_start_and_its_factor(
    model, column, change, kind, factor, since
):
    rows = changed(column, change, since)
    if column != "price":  # The true values of the newest rows are not in yet.
        rows["price"] = rows.price.where(rows.day < "2024-01-10")
    found = model.monitor(rows.sample(frac=1, random_state=0))
    (fault,) = found.faults
    assert (found.action, fault.column, fault.kind, fault.since) == ("mend", column, kind, since)
    tolerance = 0.3 if since == "2024-02-29" else 0.1  # Ten rows show a factor only roughly.
    assert fault.factor == (factor and pytest.approx(factor, rel=tolerance))
    assert found.verdict != "fine"
    assert "dvc repro" not in str(found)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (
            lambda t: t.assign(size=t["size"].where(t.index % 2 == 0)),
            {"kind": "blanks", "share": 0.5},
        ),
        (
            lambda t: t.assign(size=t["size"].mask(t.index % 5 < 3, t["size"] * 1000)),
            {"kind": "unit", "share": 0.6, "factor": 1000},
        ),
        (
            lambda t: t.assign(size=t["size"].mask(t.index % 5 < 3, t["size"] / 1000)),
            {"kind": "unit", "share": pytest.approx(0.6, abs=0.05)},
        ),
        (
            lambda t: t.replace({"zone": {"south": "Sud"}}),
            {"kind": "labels", "labels": ["Sud"], "replaced": ["south"]},
        ),
        (
            lambda t: t.assign(size=t["size"] * 1.609),
            {"kind": "unit", "share": 1, "factor": 1.6},
        ),
    ],
)
def test_partial_faults_and_small_factors_are_found_without_true_values(model, change, expected):
    found = model.monitor(change(NEW).drop(columns="price"))
    (fault,) = found.faults
    assert (found.action, fault.model_dump(include=set(expected))) == ("mend", expected)
    assert fault.detail in found.summary[0]


@pytest.mark.parametrize(
    ("fields", "detail"),
    [
        ({"kind": "blanks", "share": 0.5}, "are blank in 50% of the rows"),
        (
            {"kind": "unit", "factor": 1.609, "share": 0.6},
            "are about 1.6 times what is expected in 60% of the rows, as if in another unit",
        ),
        (
            {"kind": "labels", "labels": ["Sud"], "replaced": ["south"]},
            'are new labels ("Sud"), in place of "south"',
        ),
    ],
)
def test_a_fault_is_put_in_words(fields, detail):
    assert Fault(column="x", since="row 1", rows=9, everywhere=True, **fields).detail == detail


def test_an_outage_that_took_the_true_values_too_is_nothing_to_mend(model):
    is_out = NEW.day.between("2024-01-10", "2024-02-10")
    rows = NEW.assign(size=NEW["size"].mask(is_out), price=NEW.price.mask(is_out))
    assert model.monitor(rows).faults == []


def test_without_times_a_fault_starts_at_a_row_also_in_a_large_table(undated):
    new = sales(30_000, 1)
    new.loc[12_344:, "size"] *= 1000
    (fault,) = undated.monitor(new).faults
    assert (fault.since, fault.rows, fault.factor) == ("row 12345", 30_000 - 12_344, 1000)


def test_a_row_of_a_file_is_named_by_its_line_in_faults_and_notices_alike(undated, tmp_path):
    new = sales(600, 1)
    new.loc[219:, "size"] *= 1000
    new.astype(str).assign(size=lambda rows: rows["size"].mask(rows.index == 219, "many")).to_csv(
        tmp_path / "new.csv", index=False
    )
    found = undated.monitor(tmp_path / "new.csv")
    assert "first on line 221" in " ".join(found.notices)
    assert found.faults[0].since in ("line 221", "line 222")


def test_a_mistyped_date_is_to_be_mended(model):
    rows = NEW.assign(day=NEW.day.mask(NEW.index == 300, pd.Timestamp("2042-01-31")))
    assert [(f.column, f.rows) for f in model.monitor(rows).faults] == [("day", 1)]


def test_what_the_true_values_bear_out_is_not_broken(model):
    larger = NEW.assign(size=2 * NEW["size"], price=NEW.price + 2 * NEW["size"])
    found = model.monitor(larger)
    assert (found.action, found.moved, found.inputs[0].unit_factor) == ("none", ["size"], None)


def test_a_new_label_beside_the_old_ones_is_no_fault(model):
    rows = NEW.assign(zone=NEW.zone.mask(NEW.index % 5 == 0, "east"))
    assert model.monitor(rows.drop(columns="price")).action == "wait"


def test_sound_inputs_without_true_values_wait_and_say_for_what(model):
    first, second, *_ = model.monitor(NEW.drop(columns="price")).summary
    assert (
        first == 'Action: wait. The inputs are sound. It is waiting for the true values of "price".'
    )
    assert second.startswith("When they are in")


def test_a_late_rise_gives_its_start_and_a_retrain_that_the_gate_passes(model):
    rows = changed("price", lambda price: price + 25, "2024-02-19")
    found = model.monitor(rows)
    assert (found.action, found.since) == ("retrain", "2024-02-19")
    assert "`dvc repro`" in found.summary[1]
    both = pd.concat([OLD, rows], ignore_index=True)
    settings = {"candidates": simulation["LINEAR"], "split": IN_TIME, "champion": model}
    assert fitgate.compare(both, "price", **settings).shipped


def test_a_bad_week_that_has_passed_is_named_and_needs_no_action(model):
    long = dated(sales(8000, 1), "2024-01-01")
    found = model.monitor(
        long.assign(price=long.price + 12 * long.day.between("2024-05", "2024-06"))
    )
    assert found.action == "none"
    assert [part.label for part in found.periods if part.is_worse] == ["2024Q2"]
    assert "2024Q2" in str(found)


def test_a_failed_segment_is_found_in_any_column_and_among_many_labels():
    def with_shops(rows, seed):
        return sales(rows, seed).assign(shop=[f"shop {n % 50:02}" for n in range(rows)])

    model, new = ship(with_shops(2000, 0)), with_shops(500, 1)
    assert model.monitor(new).action == "none"
    found = model.monitor(new.assign(price=new.price + 35 * (new.shop == "shop 42")))
    assert found.action == "retrain"
    assert [part.label for part in found.segments["shop"] if part.matters] == ['"shop 42"']
    assert '"shop 42"' in found.summary[0]


def test_intervals_that_hold_far_too_little_call_for_a_retrain(model):
    logged = NEW.join(model.predict(NEW))
    found = model.monitor(logged.assign(lower=logged.prediction - 5, upper=logged.prediction + 5))
    assert (found.action, found.verdict, found.overall) == ("retrain", "degraded", "fine")


def test_a_trip_through_float32_is_no_drift():
    def doses(rows, seed):
        dose = np.random.default_rng(seed).choice([0.1, 0.2, 0.3], rows)
        return sales(rows, seed).assign(dose=dose, price=lambda t: t.price + 300 * dose)

    new = doses(300, 1)
    found = ship(doses(600, 0)).monitor(new.assign(dose=new.dose.astype("float32").astype(float)))
    assert "dose" not in [one.name for one in found.inputs]


def test_periods_may_be_numbers_in_a_column_that_the_model_never_saw(model):
    found = model.monitor(NEW.assign(batch=NEW.index // 300), time="batch")
    assert [part.label for part in found.periods] == ["0", "1"]


@pytest.mark.parametrize("factor", [60, 1 / 60, 0])
def test_a_target_that_is_broken_in_one_segment_gets_the_factor_of_those_rows(model, factor):
    is_broken = (NEW.zone != "west") & (NEW.day >= "2024-02-01")
    (fault,) = model.monitor(NEW.assign(price=NEW.price.mask(is_broken, NEW.price * factor))).faults
    assert fault.factor == (pytest.approx(factor, rel=0.05) if factor else None)
    assert fault.share == pytest.approx(is_broken[NEW.day >= "2024-02-01"].mean(), abs=0.005)


def test_one_large_miss_does_not_degrade_rmse_but_a_rise_in_all_rows_does():
    random = np.random.default_rng(0)
    old, new = (simulation["table"](random, rows, "heavy tails") for rows in (1000, 300))
    model = simulation["ship"](old, metric="rmse")
    predicted = model.predict(new)["prediction"]
    errors, promised = random.normal(size=300), model.monitor(new).scores
    errors *= 0.9 * promised["mae"].promised / np.abs(errors).mean()
    errors[50] = 25 * promised["rmse"].promised
    found = model.monitor(new.assign(y=predicted + errors))
    assert found.scores["rmse"].value > 1.5 * promised["rmse"].promised
    assert (found.action, found.rests_on_few_rows) == ("wait", True)
    assert model.monitor(new.assign(y=predicted + 1.6 * errors)).action == "retrain"


def test_a_long_tail_that_crosses_zero_is_no_fault():
    random = np.random.default_rng(0)
    model = simulation["ship"](simulation["table"](random, 1000))
    new = simulation["table"](random, 1000)
    new.loc[500, "y"] = -90
    assert model.monitor(new).faults == []


def test_a_rise_does_not_start_before_the_first_row(model):
    rows = dated(sales(600, 1, noise=2), "2024-01-03")  # A Wednesday.
    assert model.monitor(rows).since == "2024-01-03"
