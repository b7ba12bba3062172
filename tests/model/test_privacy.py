"""No row of a table can be read back from a model or a page."""

import io
import json
import zlib

import numpy as np
import pandas as pd
import pytest
from samples import QUICK_MODELS
from series import sales

import fitgate
from fitgate.model.packing import pack
from fitgate.runtime import storage
from fitgate.runtime.errors import quote
from fitgate.runtime.learners.encoding import Encoder
from fitgate.runtime.learners.learner import widened
from fitgate.runtime.privacy import inner_range, outer_range, top_coded, without_cells
from fitgate.tables.digests import Digest


def staff(rows=300):
    random = np.random.default_rng(0)
    years, grade = random.uniform(0, 40, rows), random.uniform(1, 9, rows)
    team = random.choice(["sales", "support", "legal"], rows).astype(object)
    team[7], team[8:10] = "Office of Jo Bloggs", "Duo"
    salary = 30_000 + 900 * years + 4000 * grade + random.normal(0, 2000, rows)
    salary[7] += 20_000
    names = [f"Person {n:03}" for n in range(rows)]
    columns = {"years": years, "grade": grade, "team": team, "salary": salary}
    return pd.DataFrame({"name": names, "badge": [f"{n:05}" for n in range(rows)]} | columns)


def compare(candidates, **data):
    data = {"drop": ["name", "badge"]} | data
    return fitgate.compare(staff(), "salary", candidates=candidates, data=data, split={"folds": 2})


@pytest.fixture(scope="module")
def models():
    outcome = compare(QUICK_MODELS).outcome
    return {n: pack(outcome.comparison, n, "all_rows", outcome.selection) for n in QUICK_MODELS}


def learner(model):
    return storage.loads(model.data[next(iter(model.card.members))])


def numbers_in(value):
    """Every number in a file of a model, or in part of one."""
    if isinstance(value, bytes):
        if value.startswith(b"PK"):
            return numbers_in(dict(np.load(io.BytesIO(value))))
        return numbers_in(json.loads(value) if value.startswith(b"{") else storage.loads(value))
    if isinstance(value, np.ndarray | float):
        return np.ravel(value).astype(float).tolist()
    parts = value.values() if isinstance(value, dict) else value
    if not isinstance(value, dict | list | tuple):
        parts = getattr(value, "__dict__", {}).values()
    return [number for part in parts for number in numbers_in(part)]


@pytest.mark.parametrize("name", QUICK_MODELS)
def test_a_model_holds_no_target_no_rare_label_and_nothing_for_each_row(models, name):
    data = models[name].data
    stored = np.array([number for content in data.values() for number in numbers_in(content)])
    assert len(stored) > 500
    assert not np.isin(staff().salary, stored).any()
    text = b"".join(zlib.decompress(c) if n.endswith(".model") else c for n, c in data.items())
    assert b"legal" in text
    assert [word for word in (b"Bloggs", b"Duo", b"Person") if word in text] == []
    arrays = [
        a for n, c in data.items() if n.endswith(".npz") for a in np.load(io.BytesIO(c)).values()
    ]
    assert 0 < max(map(len, arrays)) <= 300 / 3


@pytest.mark.parametrize("name", ["tree", "extra_trees", "random_forest"])
def test_every_leaf_stands_for_three_rows_or_more(name):
    fitted = learner(compare({name: {"model": name}}, drop=["name", "badge", "team"]).model)
    x = fitted.encoder.transform(staff()).astype(np.float32)
    leaves = fitted.model._leaves(np.ascontiguousarray(x), fitted.model.roots)
    assert np.unique(leaves, return_counts=True)[1].min() >= 3


def test_a_kernel_keeps_its_rows_only_when_asked_to(models):
    def rows_kept(model):
        fitted = learner(model)
        assert isinstance(fitted.encoder, Encoder)
        axes, kernel = fitted.model.model.axes, fitted.model.model.model
        x = fitted.encoder.transform(staff().astype({"team": "category"}))
        x = widened(x, axes) @ kernel.metric
        return (np.abs(x[:, None] - kernel.points).max(axis=2).min(axis=1) < 1e-6).sum()

    exact = compare({"exact": {"model": "kernel", "params": {"rows_per_point": 1}}}).model
    assert (rows_kept(models["kernel"]), rows_kept(exact)) == (0, 300)


def test_a_forecast_keeps_no_value_from_before_the_history_that_it_starts_from():
    rows = sales(1, 3, 400, "D", 7)[["item", "week", "units"]]
    rows["units"] += np.random.default_rng(0).random(len(rows))
    model = fitgate.compare(
        rows, "units", forecast={"horizon": 7}, candidates={"a": {"model": "huber"}}
    ).model
    others = (content for name, content in model.data.items() if name != "history.parquet")
    assert not np.isin(rows.units, [n for content in others for n in numbers_in(content)]).any()


def test_a_forecast_keeps_of_each_other_column_only_the_periods_that_it_reads():
    rows = sales(1, 2, 400, "D", 7)[["item", "week", "units"]]
    random = np.random.default_rng(0)
    rows = rows.assign(visits=random.random(800), price=random.random(800), by="post")
    rows.loc[5, "by"], rows.loc[6:200, "by"] = "Bloggs", "van"
    forecast = {"horizon": 7, "series": ["item"], "known": ["price"]}
    result = fitgate.compare(rows, "units", forecast=forecast, candidates={"a": {"model": "huber"}})
    model, columns = result.model, ["units", "price", "visits", "by"]
    assert model.history[columns].count().tolist() == [2 * 400, 2 * 98, 2 * 12, 2 * 12]
    assert not any(b"Bloggs" in content for content in model.data.values())
    plans = rows.groupby("item").tail(7)[["item", "week", "price"]]
    plans["week"] += pd.Timedelta(days=7)
    pd.testing.assert_frame_equal(model.forecast(None, plans), model.forecast(rows, plans))


def test_only_a_value_a_whole_inner_range_beyond_it_is_top_coded():
    values = np.array([-50, 8, *range(10, 21), 25, 99, np.nan])
    assert inner_range(values) == (10, 20)
    np.testing.assert_array_equal(top_coded(values), [0, 8, *range(10, 21), 25, 30, np.nan])
    assert np.isnan(top_coded(np.array([1, 2, *[np.nan] * 20]))).all()


@pytest.mark.parametrize("kind", ["normal", "uniform", "exponential", "lognormal", "poisson"])
def test_new_values_leave_a_stored_range_about_as_often_as_the_true_one(kind):
    draw, outside = getattr(np.random.default_rng(0), kind), []
    for _ in range(300):
        old, new = draw(size=300).astype(float), draw(size=1000)
        ranges = outer_range(old), (old.min(), old.max())
        outside.append([np.mean((new < low) | (new > high)) for low, high in ranges])
        assert (ranges[0][0] >= 0) == (old.min() >= 0)
    stored, true = np.mean(outside, axis=0)
    assert stored < 1.6 * max(true, 1 / 300)


def test_a_page_names_a_row_by_its_line_or_by_data_id_and_shows_no_other_cell(tmp_path):
    def page(**data):
        compare({"linear": {"model": "linear"}}, **data).report(tmp_path / "page.html")
        return (tmp_path / "page.html").read_text(encoding="utf-8")

    plain, named = page(), page(id="badge", drop=["name"])
    assert "<b>row 8 (iloc[7])</b>" in plain
    cells = ("Person", "Bloggs", "00007", str(staff().years[7])[:6])
    assert [cell for cell in cells if cell in plain] == []
    assert [cell for cell in cells if cell in named] == ["00007"]


def test_a_digest_finds_its_table_wherever_it_stands_but_not_a_few_rows():
    old, new = np.random.default_rng(0).integers(2, size=(2, 500)).astype(float)
    digest = Digest.of(old)
    assert digest.find(np.r_[new, old]).tolist() == [False] * 500 + [True] * 500
    assert digest.find(np.r_[old[130:], new]).tolist() == [True] * 370 + [False] * 500
    assert not digest.find(np.r_[new, old[:63]]).any()


@pytest.mark.parametrize("cell", ["ask Quill", 'the "Quill" file', 'a "age" Quill', 'Quill"' * 20])
def test_a_stored_notice_keeps_the_names_of_columns_and_loses_every_cell(cell):
    notice = f'Line 8, column "age": {quote(cell)}, {quote("Jo")} are not numbers, unlike "pay".'
    assert without_cells(notice, ["age", "pay"]) == (
        'Line 8, column "age": "…" are not numbers, unlike "pay".'
    )
