import pytest
from dvc.utils.serialize import load_yaml
from projects import skewed_table

import fitgate
from fitgate.config import Data, load_params, parse_settings, parse_yaml
from fitgate.config.editing import with_key, without_key
from fitgate.runtime.errors import FitgateError

LEAST = {
    "data": "{path: t.csv, target: y}",
    "candidates": "{a: {model: ridge}}",
    "selection": "{metric: mae}",
}


@pytest.fixture
def load(tmp_path):
    def write_and_load(**sections):
        text = "".join(f"{name}: {body}\n" for name, body in (LEAST | sections).items())
        (tmp_path / "params.yaml").write_text(text)
        params = load_params(tmp_path / "params.yaml")
        fitgate.compare(
            skewed_table(40),
            "price",
            candidates=params.model_dump(exclude_unset=True)["candidates"],
        )
        return params

    return write_and_load


def test_params_mean_the_same_as_to_dvc(load, tmp_path):
    params = load(
        data="{path: t.csv, target: no, drop: [on]}",
        candidates="{a: &a {model: ridge, params: {alpha: 1e-3}}, b: {<<: *a, final: average}}",
    )
    theirs = load_yaml(tmp_path / "params.yaml")
    assert params.data.target == theirs["data"]["target"] == "no"
    assert params.data.drop == ("on",)
    assert params.candidates["b"].params == theirs["candidates"]["b"]["params"] == {"alpha": 0.001}


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"split": "{test_sise: 0.2}"}, 'split: unknown key "test_sise". Did you mean "test_size"'),
        ({"split": "{method: grop}"}, 'Did you mean "group"'),
        ({"split": "{method: time}"}, "needs split.column"),
        ({"split": "{test_size: 20}"}, "split.test_size: Input should be less than 1"),
        ({"split": "{cutoff: 3}"}, "cutoff belongs to method time"),
        ({"split": "{method: time, column: t, repeats: 2}"}, "Set repeats to 1"),
        ({"data": "{target: y}"}, "data.path: this key is required"),
        ({"data": "{path: t.csv, target: y, encoding: utf9}"}, "is no encoding"),
        ({"clean": "{ranges: {a: {}}}"}, "give min, max or both"),
        ({"clean": "{ranges: {a: {min: 2, max: 1}}}"}, "min is above max"),
        ({"selection": "{metric: mae, tolerance: 10}"}, "or write 10%"),
        ({"selection": "{metric: mae, accept: 12}"}, "is no model's id"),
        ({"selection": "{metric: mae, pin: latest}"}, "is no model's id or version"),
        ({"tracking": "{experiment: a/b}"}, "leave out /"),
        ({"candidates": "{a: {model: blend, final: average}}"}, "a blend takes only"),
        ({"candidates": "{a: {model: tree, loss: mae}}"}, "belong to `model: blend`"),
        ({"candidates": "{a: {model: column}}"}, "name a column in evaluate.baselines"),
        ({"candidates": "{a: {model: math.pi}}"}, "is neither a regressor"),
        ({"selektion": "{}"}, 'Did you mean "selection"'),
        ({"selection": "{}"}, "selection.metric: this key is required"),
        ({"selection": "{metric: mae, gates: {r2: 0.5}}"}, "expected keys and values"),
        ({"data": "{path: t.csv, target: y, drop: id}"}, r"expected a list, as in \[id\]"),
        ({"data": "{path: [t.csv"}, "line 2: not valid YAML"),
        ({"candidates": "{a: {model: rigde}}"}, 'Did you mean "ridge"'),
        ({"candidates": "{a: {model: tree, params: {max_dept: 2}}}"}, 'mean "max_depth"'),
        ({"candidates": "{a: {model: lightgbm, params: {num_leafs: 2}}}"}, 'mean "num_leaf'),
        ({"candidates": "{a: {model: sklearn.svm.SRV}}"}, 'Did you mean "SVR"'),
        ({"candidates": "{a: {model: sklearn.neighbours.KNN}}"}, 'Did you mean "neighbors"'),
        ({"candidates": "{ab: {model: tree}, b: {model: blend, of: [abb]}}"}, 'mean "ab"'),
        ({"candidates": "{baseline_mean: {model: tree}}"}, "is always added"),
        ({"candidates": str({f"c{i}": {"model": "tree"} for i in range(201)})}, "limit is 200"),
    ],
)
def test_a_mistake_gets_one_clear_message(load, sections, message):
    with pytest.raises(FitgateError, match=message):
        load(**sections)


def test_credentials_in_params_are_refused_and_not_repeated(load):
    with pytest.raises(FitgateError, match="MLFLOW_TRACKING_PASSWORD") as refused:
        load(tracking="{uri: 'http://me:hunter2@127.0.0.1:1'}")
    assert "hunter2" not in str(refused.value)


def test_a_setting_of_another_section_is_refused():
    assert parse_settings(["data.header=3", "decimal=,"], Data) == {"header": "3", "decimal": ","}
    with pytest.raises(FitgateError, match=r'cannot set "tracking\.path"'):
        parse_settings(["tracking.path=x"], Data)


@pytest.mark.parametrize(
    "text",
    [
        "# Größe\nselection:  # mine\n    metric: mae  # why\nother: {pin: 1}\n",
        "\ufeffselection:\r\n  metric: mae\r\n  pin: 3  # why\r\n",
        "selection:\n  pin:\n  metric: mae\n",
        "selection: {metric: mae}",
        '{"selection": {"pin": null, "metric": "mae"}}',
    ],
)
def test_setting_a_key_keeps_the_rest_of_the_text(text):
    edited = with_key(text.encode(), "selection", "pin", "0123e45")
    expected = parse_yaml(text, "") | {"selection": {"metric": "mae", "pin": "0123e45"}}
    assert parse_yaml(edited, "") == expected
    assert [edited.count(mark) for mark in (b"#", b"\r\n")] == [text.count("#"), text.count("\r\n")]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a: {x: 1, y: 2} # Mine.\n", "a: {y: 2} # Mine.\n"),
        ("a: {y: 2, x: 1}\n", "a: {y: 2}\n"),
        ("a: {x: 1}\n", "a: {}\n"),
        ("a:\n    x: 1\n    # Mine.\n    y: null\n", "a:\n    # Mine.\n    y: null\n"),
        ("a:\n  y: 2\n  x: 1  # Mine.\n\nb: 3\n", "a:\n  y: 2\n  # Mine.\n\nb: 3\n"),
        ("a:\n  y: 2\n  x: 1\nb: 3\n", "a:\n  y: 2\nb: 3\n"),
        ("a:\n  x: 1\nb: 3\n", "a:\n  {}\nb: 3\n"),
        ("a: {y: 2}\n", "a: {y: 2}\n"),
    ],
)
def test_a_key_is_deleted_and_the_rest_of_the_text_stays(before, after):
    assert without_key(before, "a", "x") == after
