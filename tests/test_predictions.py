"""Held-out predictions are on the user's own rows, and give the leaderboard's scores."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

import fitgate
from fitgate.report import pages

LINEAR = {"linear": {"model": "linear"}}
ROWS = 90
SHUFFLED = np.random.default_rng(1).permutation(ROWS)


def table():
    """No two rows have the same target, so a target says which row it is from."""
    random = np.random.default_rng(0)
    x = random.uniform(0, 10, ROWS)
    return pd.DataFrame({"x": x, "y": 3 * x + random.normal(0, 2, ROWS)}).round(6)


def compare(rows, **sections):
    sections = {"candidates": LINEAR, "split": {"method": "random", "folds": 2}} | sections
    return fitgate.compare(rows, "y", **sections)


def assert_gives_the_leaderboard(result, columns=None):
    columns = columns or {name: name for name in result.leaderboard.index}
    for part in ("cv", "test"):
        rows = result.predictions[result.predictions["part"] == part]
        for name, column in columns.items():
            pair, scores = (rows["actual"], rows[column]), result.leaderboard.loc[name]
            assert mean_absolute_error(*pair) == pytest.approx(scores[f"{part}_mae"])
            assert root_mean_squared_error(*pair) == pytest.approx(scores[f"{part}_rmse"])


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(SHUFFLED),
        pd.Index(SHUFFLED % 7),
        pd.Index([f"home {number}" for number in SHUFFLED]),
        pd.MultiIndex.from_arrays([SHUFFLED % 3, SHUFFLED.astype(str)]),
        pd.MultiIndex.from_arrays([SHUFFLED % 3, SHUFFLED % 2], names=["part", "fold"]),
    ],
    ids=["shuffled", "repeated", "text", "levels", "named levels"],
)
def test_the_index_is_the_users_own_after_rows_are_dropped(index):
    rows = table()
    rows.loc[[3, 40], "y"] = np.nan
    rows.loc[10, "x"] = 99
    rows.loc[20] = rows.loc[5]
    index = index.take([5 if at == 20 else at for at in range(ROWS)])
    rows = rows.set_axis(index)
    result = compare(rows, clean={"duplicates": "drop", "ranges": {"x": {"max": 50}}})
    kept = rows.iloc[np.setdiff1d(range(ROWS), [3, 40, 10, 20])]
    pd.testing.assert_series_equal(result.predictions["actual"], kept["y"], check_names=False)
    assert result.select("rmse").predictions.index.equals(kept.index)
    assert_gives_the_leaderboard(result)


def test_each_prediction_is_from_a_fit_on_the_other_folds():
    rows = table().set_axis(SHUFFLED)
    found = compare(rows, split={"folds": 3, "repeats": 2}).predictions
    cv = found[found["part"] == "cv"]
    assert sorted(cv["fold"].unique()) == [1, 2, 3, 4, 5, 6]
    assert set(cv.index.value_counts()) == {2}
    for _, fold in cv.groupby("fold"):
        learnt = rows.loc[cv.index.difference(fold.index), "y"]
        np.testing.assert_allclose(fold["baseline_mean"], learnt.mean())
    assert found.loc[found["part"] == "test", "fold"].isna().all()


@pytest.mark.parametrize("method", ["time", "group", "given", "repeats"])
def test_every_split_gives_the_leaderboards_scores_on_the_right_rows(method):
    keys = {
        "time": pd.Timestamp("2024") + pd.to_timedelta(SHUFFLED, "D"),
        "group": [f"shop {number % 15}" for number in SHUFFLED],
        "given": np.where(SHUFFLED < 20, "test", "train"),
    }
    rows, split = table().set_axis([f"home {n}" for n in range(ROWS)]), {"repeats": 3}
    if method in keys:
        rows, split = rows.assign(key=keys[method]), {"method": method, "column": "key"}
    result = compare(rows, split=split | {"folds": 2})
    found = result.predictions.join(rows)
    assert found["actual"].equals(found["y"])
    assert_gives_the_leaderboard(result)
    cv, test = (found[found["part"] == part] for part in ("cv", "test"))
    if method == "time":
        left_out = rows.drop(found.index)
        assert left_out["key"].max() < cv["key"].min() < cv["key"].max() < test["key"].min()
    elif method in keys:
        assert len(found) == ROWS
        assert set(cv["key"]).isdisjoint(test["key"])


def test_a_candidate_gives_way_to_a_column_of_its_name_and_to_no_other_candidate():
    depths = {"actual": 1, "part": 2, "fold": 3, "actual_new": 4, "self": 5}
    trees = {name: {"model": "tree", "params": {"max_depth": n}} for name, n in depths.items()}
    result = compare(table(), candidates=trees)
    assert result.predictions["actual"].tolist() == table()["y"].tolist()
    renamed = {"actual": "actual_new_new", "part": "part_new", "fold": "fold_new"}
    assert_gives_the_leaderboard(result, {name: renamed.get(name, name) for name in depths})


def test_a_forecasts_backtest_gives_the_leaderboards_scores():
    rows = table().assign(day=pd.date_range("2024", periods=ROWS)).drop(columns="x")
    assert_gives_the_leaderboard(compare(rows, forecast={"horizon": 3}, split=None))


def written(result):
    text = pages.render(result.outcome, None)["predictions.csv"]
    return pd.read_csv(io.StringIO(text), dtype={"id": str})


def target_on(file, line):
    return float(file.read_text().splitlines()[line - 1].rpartition(",")[2])


def test_a_files_rows_are_named_by_their_lines(tmp_path):
    lines = table().to_csv(index=False).splitlines()
    lines[30:30] = ["", "1.5,"]
    (file := tmp_path / "homes.csv").write_text("\n".join(lines))
    result = compare(file)
    assert result.predictions.index.name == "line"
    assert [target_on(file, line) for line in result.predictions.index] == table()["y"].tolist()
    assert result.predictions["actual"].tolist() == table()["y"].tolist()
    rows = written(result)
    assert list(rows) == ["actual", "predicted", "error", "file", "line"]
    assert set(rows["file"]) == {file.as_posix()}
    targets = [target_on(file, line) for line in rows["line"]]
    np.testing.assert_allclose(rows["actual"], targets, rtol=1e-5)


def test_a_folders_rows_are_named_by_file_and_line(tmp_path):
    table()[:40].to_csv(tmp_path / "april.csv", index=False)
    table()[40:].to_csv(tmp_path / "may.csv", index=False)
    result = compare(tmp_path)
    for rows in (result.predictions.reset_index(), written(result)):
        assert set(rows["file"]) == {"april.csv", "may.csv"}
        targets = [target_on(tmp_path / row.file, row.line) for row in rows.itertuples()]
        np.testing.assert_allclose(rows["actual"], targets, rtol=1e-5)


def test_the_file_shows_the_id_as_text_and_no_other_cell():
    ids = [f"{('00', '-', '=A')[number % 3]}{number}" for number in range(ROWS)]
    rows = written(compare(table().assign(code=ids), data={"id": "code"}))
    assert list(rows) == ["actual", "predicted", "error", "file", "line", "id"]
    assert rows["id"].tolist() == [ids[line - 1].replace("=", "'=") for line in rows["line"]]
    assert {text[0] for text in rows["id"]} == {"0", "-", "'"}


def test_an_id_cannot_end_the_script_that_dvc_writes_it_into():
    ids = [f"{('</SCRIPT>', '<!--<script>', '<50K')[number % 3]}{number}" for number in range(ROWS)]
    rows = written(compare(table().assign(code=ids), data={"id": "code"}))
    assert set(rows["id"].str.rstrip("0123456789")) == {r"<\/SCRIPT>", r"<\!--<script>", "<50K"}
