import json

import numpy as np
import pandas as pd
import pytest
from projects import skewed_table
from samples import QUICK_MODELS, mixed_table
from sklearn.base import BaseEstimator, RegressorMixin

import fitgate
from fitgate.cli import cli

LINEAR = {"linear": {"model": "linear"}}
RANDOM = {"method": "random", "folds": 2}


class Product(RegressorMixin, BaseEstimator):
    """Linear in its first three columns, and in the product of the first two."""

    def fit(self, x, y):
        self.slopes_ = np.linalg.lstsq(self.terms(np.asarray(x)), y)[0]
        return self

    def predict(self, x):
        return self.terms(np.asarray(x)) @ self.slopes_

    def terms(self, x):
        return np.column_stack([np.ones(len(x)), x[:, :3], x[:, 0] * x[:, 1]])


def with_area(rows):
    return pd.DataFrame({"area": rows["a"] * rows["b"], "c": rows["c"]})


def numbers(rows, columns, seed=0):
    values = np.random.default_rng(seed).uniform(1, 3, (rows, len(columns)))
    return pd.DataFrame(values, columns=list(columns))


@pytest.fixture(scope="module")
def mixed():
    x, y = mixed_table(600)
    candidates = {name: QUICK_MODELS[name] for name in ("ridge", "lightgbm")}
    candidates["blend"] = {"model": "blend"}
    data = {"types": {"note": "text", "shop": "category"}}
    result = fitgate.compare(x.assign(y=y), "y", candidates=candidates, data=data, split=RANDOM)
    return result.model, x


def test_a_linear_model_is_explained_by_its_slopes():
    x = numbers(300, ["a", "b", "base"])
    table = x.assign(y=100 + 3 * x.a - 7 * x.b + 5 * x.base)
    model = fitgate.compare(table, "y", candidates=LINEAR).model
    why = model.explain(x[:20])
    for name, column, slope in [("a", x.a, 3), ("b", x.b, -7), ("base_", x.base, 5)]:
        expected = slope * (column[:20] - column.mean())
        assert why[f"why_{name}"].tolist() == pytest.approx(expected.tolist(), abs=0.02)
    assert why["why_base"].tolist() == pytest.approx([table.y.mean()] * 20, abs=0.05)


def test_a_product_is_shared_as_shapley_would_and_an_unused_column_gets_nothing():
    x = numbers(400, "abcd")
    table = x.assign(y=10 + x.a * x.b + 2 * x.c)
    model = fitgate.compare(table, "y", candidates=LINEAR, data={"features": with_area}).model
    rows = x[:10]
    why = model.explain(rows)
    expected = (rows.a - x.a.mean()) * (rows.b + x.b.mean()) / 2
    assert why["why_a"].tolist() == pytest.approx(expected.tolist(), abs=0.06)
    assert (why["why_d"] == 0).all()
    assert "why_area" not in why


def test_a_users_own_estimator_is_explained():
    x = numbers(300, "abcd")
    candidates = {"own": {"model": Product()}}
    model = fitgate.compare(x.assign(y=x.a * x.b + x.c), "y", candidates=candidates).model
    why = model.explain(x[:5])
    assert why["why_c"].tolist() == pytest.approx((x.c[:5] - x.c.mean()).tolist(), abs=0.01)
    assert why["why_d"].abs().max() < 1e-9


def test_every_kind_of_column_sums_to_the_prediction_alone_as_in_a_batch(mixed):
    model, x = mixed
    rows = x[:60].set_axis(["same"] * 60).astype({"kind": "str"})
    rows.iloc[3, rows.columns.get_loc("kind")] = "unseen"
    why = model.explain(rows)
    assert why[["prediction", "lower", "upper"]].equals(model.predict(rows))
    assert why.filter(like="why_").sum(axis=1).tolist() == pytest.approx(why.prediction.tolist())
    for at in (0, 3, 59):
        assert model.explain(rows[at : at + 1]).iloc[0].tolist() == pytest.approx(
            why.iloc[at].tolist(), abs=1e-9
        )
    is_boxed = rows["note"].str.contains("boxed").to_numpy()
    assert why["why_note"][is_boxed].mean() > why["why_note"][~is_boxed].mean() + 0.5
    assert list(model.explain(rows[:0])) == list(why)


def test_a_wide_table_is_explained_exactly():
    x = numbers(600, [f"x{n}" for n in range(260)])  # One row's walks are more cells than a batch.
    model = fitgate.compare(
        x.assign(y=9 + 4 * x.x7 + x[["x1", "x2", "x3"]].sum(axis=1)),
        "y",
        candidates=LINEAR,
        split=RANDOM,
    ).model
    why = model.explain(x[:1]).iloc[0]
    assert why["why_x7"] == pytest.approx(4 * (x.x7[0] - x.x7.mean()), abs=0.02)


def test_the_summaries_are_the_same_each_time_and_hold_no_text_of_a_row():
    table = skewed_table().assign(note=[f"call client{n} about the lease" for n in range(400)])
    made = [
        fitgate.compare(table, "price", candidates=LINEAR, data={"types": {"note": "text"}}).model
        for _ in range(2)
    ]
    first, second = (model.data["profile.json"] for model in made)
    assert first == second
    assert b"lease" in first
    assert b"client" not in first
    sizes = json.loads(first)["columns"]["size"]["points"]
    assert sizes == sorted(sizes)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_predict_marks_what_is_outside_and_explains(original, tmp_path, capsys, suffix):
    rows = "size,rooms,zone\n50,2,EU\n5000,2,EU\n50,2,Mars\n50,,NA\n1,9,Mars\n"
    (tmp_path / "new.csv").write_text(rows)
    output, model = tmp_path / f"out{suffix}", original.path / "models/shipped"
    arguments = ["predict", tmp_path / "new.csv", "-o", output, "--model", model, "--explain"]
    cli(list(map(str, arguments)), standalone_mode=False)
    written = (pd.read_csv if suffix == ".csv" else pd.read_parquet)(output)
    assert written["outside"].tolist() == [0, 1, 1, 1, 3]
    assert list(written)[-4:] == ["why_base", "why_size", "why_rooms", "why_zone"]
    assert written.iloc[:, -4:].sum(axis=1).tolist() == pytest.approx(written.prediction.tolist())
    assert '"size" in 2 rows' in capsys.readouterr().err
