"""A table reads the same from a frame as from a file, and comes back out as it went in."""

import gzip
import io
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from table_files import clean, extend, reread

from fitgate.runtime.errors import FitgateError
from fitgate.tables.formats import sheet
from fitgate.tables.formats.frames import as_cells, as_frame

N = np.arange(30)
TABLE = pd.DataFrame(
    {
        "size": np.where(N % 7 == 3, np.nan, 1.101 + N / 8).round(3),
        "rooms": N % 5,
        "town": [["Köln", "Bonn", None][n % 3] for n in N],
        "new": N % 4 == 0,
        "account": 9_007_199_254_740_993_000 + N % 3,
        "sold": pd.date_range("2024-03-20 09:30", periods=30),
        "seen": pd.date_range("2024-03-20 09:30", periods=30, tz="Europe/Berlin"),
        "wait": pd.to_timedelta(N * 4000 + 1, "s"),
        "y": N * 7 % 11 + 0.5,
    }
)
KINDS = ["number", "number", "category", "category", "category", "date", "date", "number"]
FRAMES = {
    "plain": TABLE,
    "objects": TABLE.astype(object),
    "nullable": TABLE.convert_dtypes(),
    "arrow": TABLE.convert_dtypes(dtype_backend="pyarrow"),
    "categories": TABLE.astype("category").assign(wait=TABLE["wait"]),
    "text": TABLE.astype("str"),
    "narrow": TABLE.astype({"size": "float32", "rooms": "uint8", "sold": "datetime64[s]"}),
    "decimals": TABLE.assign(size=[Decimal(str(v)) if v > 0 else None for v in TABLE["size"]]),
    "any index": TABLE.set_axis(["a", "b"] * 15),
    "named index": TABLE.set_index(["sold", "town"]),
}


def same(rows, expected):
    assert_frame_equal(rows[expected.columns].set_axis(expected.index), expected, check_exact=True)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("frames") / "table.csv"
    TABLE.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def cleaned(file):
    return clean(file)


@pytest.fixture(scope="module")
def features(cleaned):
    return cleaned.rows.drop(columns="y")


def test_the_rows_are_typed_and_survive_parquet(cleaned, features):
    assert list(cleaned.report.features.values()) == KINDS
    assert features["seen"].tolist() == TABLE["sold"].tolist()
    assert features["wait"].tolist() == list(N * 4000 + 1)
    assert_frame_equal(pd.read_parquet(io.BytesIO(cleaned.rows.to_parquet())), cleaned.rows)
    same(cleaned.schema.convert(features, cleaned.schema.features)[0], features)


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_any_dtypes_give_the_files_rows(frame, cleaned, features, tmp_path):
    before = frame.copy()
    same(clean(frame).rows, cleaned.rows)
    rows, notices = cleaned.schema.read(frame)
    assert (rows.index.equals(frame.index), notices) == (True, [])
    same(rows, features)
    frame.to_parquet(tmp_path / "a.parquet")
    same(reread(cleaned.schema, tmp_path / "a.parquet")[0], features)
    assert_frame_equal(frame, before)


def test_what_pandas_reads_or_sends_gives_the_files_rows(file, cleaned, features):
    from_frame = clean(pd.read_csv(file))
    assert from_frame.report.fingerprint == cleaned.report.fingerprint
    assert (from_frame.report.locate(11), cleaned.report.locate(12)) == ("row 11", "line 12")
    epoch = {name: TABLE[name].dt.as_unit("ms").astype("int64") for name in ("sold", "seen")}
    same(cleaned.schema.read(TABLE.assign(**epoch))[0], features)


def test_odd_names_cells_and_indexes_are_read(tmp_path):
    frame = pd.DataFrame({0: [[1], [2], [1]], ("a", 1): [b"x", None, 2.5], "y": [1, 5, "?"]})
    assert list(clean(frame).report.features) == ["0", "('a', 1)"]
    with pytest.raises(FitgateError, match='the table, row 3, column "y"'):
        clean(frame.assign(y=[1, 2, "many"]))
    years = pd.DataFrame({"y": [1, 5, 2]}, pd.RangeIndex(2020, 2023, name="year"))
    years.to_parquet(tmp_path / "a.parquet")
    assert clean(tmp_path / "a.parquet").rows["year"].tolist() == [2020, 2021, 2022]


def test_rows_unlike_trainings_get_notices(cleaned):
    rows = TABLE[:3].assign(rooms=[None, "many", 2], town=["Bonn", "Bonn", "Ulm"], size=np.nan)
    assert cleaned.schema.read(rows)[1] == [
        '"rooms": 1 row with a value that is not a number, read as blank, first on row 2: "many".',
        '"rooms": 1 row with a blank, which training never had, first on row 1.',
        '"town": 1 row with a label rare or unseen in training, first on row 3: "Ulm".',
    ]
    assert reread(cleaned.schema, rows)[1] == cleaned.schema.read(rows)[1]


def test_a_frame_with_a_column_twice_or_no_frame_is_refused(cleaned):
    with pytest.raises(FitgateError, match='two columns named "size"'):
        cleaned.schema.read(pd.concat([TABLE, TABLE["size"]], axis=1))
    with pytest.raises(FitgateError, match="Expected a DataFrame, but got a str"):
        as_frame("sales.csv")


def test_a_frame_may_spell_a_name_another_way_but_not_lack_it(cleaned, features):
    same(cleaned.schema.read(TABLE.rename(columns=str.upper))[0], features)
    with pytest.raises(FitgateError, match=r'the model needs: "rooms"\. Is it "room"'):
        cleaned.schema.read(TABLE.rename(columns={"rooms": "room"}))


def test_a_fitted_schema_knows_only_the_labels_common_in_its_rows(cleaned):
    schema = cleaned.schema.trained_on(cleaned.rows[:4], fewest_rows=2)  # Köln twice, Bonn once.
    assert {column.name: column.labels for column in schema.features}["town"] == ("Köln",)


def test_a_blank_label_handed_to_another_model_does_not_become_na(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("x,y\nNA,1\nNA,2\n,7\nEU,3\n")
    cleaned = clean(path)
    rows, _ = cleaned.schema.convert(as_cells(cleaned.rows), cleaned.schema.features)
    assert rows["x"].isna().tolist() == [False, False, True, False]


def test_a_null_that_could_be_several_labels_is_named(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("x,z,y\nNA,NA,1\nNA,EU,2\nNone,EU,7\nEU,EU,3\n")
    cleaned = clean(path)
    rows, notices = cleaned.schema.read(pd.read_csv(path))
    assert (rows["z"][0], len(notices)) == ("NA", 1)
    assert '"x": 3 rows with a null that could be "NA" or "None"' in notices[0]
    rows, notices = cleaned.schema.read(pd.read_csv(path, keep_default_na=False))
    assert (rows["x"].tolist(), notices) == (["NA", "NA", "None", "EU"], [])


def test_extra_columns_come_along_and_must_be_numbers(cleaned, file, monkeypatch):
    monkeypatch.setattr(sheet, "BATCH_CELLS", 9 * 14)
    extra = [cleaned.schema.target, cleaned.schema.target.model_copy(update={"name": "absent"})]
    assert_frame_equal(reread(cleaned.schema, file, extra)[0], cleaned.rows)
    with pytest.raises(FitgateError, match='row 1, column "y": "soon" is not a number'):
        reread(cleaned.schema, TABLE.assign(y="soon"), extra)


@pytest.mark.parametrize("source", ["csv", "parquet"])
@pytest.mark.parametrize("output", ["csv", "tsv", "csv.gz", "parquet", "xlsx"])
def test_what_is_written_reads_back_the_same(cleaned, features, file, tmp_path, source, output):
    TABLE.to_parquet(tmp_path / "in.parquet")
    path, out = file if source == "csv" else tmp_path / "in.parquet", tmp_path / f"out.{output}"

    def compute(rows):
        return pd.DataFrame({"y": rows["size"], "ok": True, "why": 'a, "b"\n'}, rows.index)

    rows, notices = extend(cleaned.schema, path, out, compute)
    assert (rows, "y_new, ok, why" in notices[-1]) == (30, True)
    again = clean(out).rows
    same(again, features.assign(y_new=features["size"]))
    assert (set(again["ok"]), set(again["why"])) == ({"True"}, {'a, "b"'})


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("x\tz\n1.5\ta,b\n", "out.csv", 'x,z,prediction\n1.5,"a,b",1.5\n'),
        ("x;z\n1,5;a\n", "out.csv", "x;z;prediction\n1,5;a;1,5\n"),
        ("x,z\n1.5,a\n", "out.tsv.gz", "x\tz\tprediction\n1.5\ta\t1.5\n"),
    ],
)
def test_the_suffix_picks_the_separator(tmp_path, text, name, expected):
    (tmp_path / "in.txt").write_text(text)
    schema = clean(pd.DataFrame({"x": [1.5, 4], "y": [1, 5]})).schema
    extend(schema, tmp_path / "in.txt", tmp_path / name)
    written = (tmp_path / name).read_bytes()
    assert (gzip.decompress(written) if name.endswith("gz") else written).decode() == expected


def test_an_index_and_long_integers_come_back(tmp_path):
    days = pd.date_range("2024-01-01", periods=2)
    frame = pd.DataFrame({"x": [1.5, 4], "id": pd.array([2**53 + 1, None]), "y": [1, 5]}, days)
    frame.to_parquet(path := tmp_path / "in.parquet")
    schema = clean(path, drop=["id"]).schema
    for suffix in ("parquet", "csv", "xlsx"):
        extend(schema, path, tmp_path / f"out.{suffix}")
    back = pd.read_parquet(tmp_path / "out.parquet")
    assert_frame_equal(back, frame.assign(prediction=1.5), check_freq=False)
    assert "1.5,9007199254740993,1,2024-01-01,1.5" in (tmp_path / "out.csv").read_text()
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["B2"].value == "9007199254740993"


def test_no_output_lies_about_its_format(cleaned, file):
    with pytest.raises(FitgateError, match=r"does not write \.json"):
        extend(cleaned.schema, file, file.with_suffix(".json"))


def test_what_a_format_cannot_hold_is_refused_and_nothing_is_written(tmp_path):
    frame = pd.DataFrame({"x": [1.5, 4], "y": [1, 5]})
    schema = clean(frame).schema
    (folder := tmp_path / "in").mkdir()
    frame.assign(note=1).to_parquet(folder / "1.parquet")
    frame.assign(note="a" * 40_000).to_parquet(folder / "2.parquet")
    with pytest.raises(FitgateError, match="another type in each file"):
        extend(schema, folder, tmp_path / "out.parquet")
    with pytest.raises(FitgateError, match="32,767 characters a cell, and row 4"):
        extend(schema, folder, tmp_path / "out.xlsx")
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize(
    ("cells", "is_told"), [(["true", "false"], False), (["Yes", "yes", "No"], True)]
)
def test_other_spellings_are_told_only_where_a_label_has_several(tmp_path, cells, is_told):
    table = TABLE[["size", "y"]].assign(new=np.resize(cells, len(N)))
    table.to_csv(tmp_path / "table.csv", index=False)
    notices = clean(tmp_path / "table.csv").report.notices
    assert any("other spellings" in notice for notice in notices) == is_told


@pytest.mark.parametrize("output", ["csv", "tsv"])
def test_no_cell_is_written_as_a_formula_and_each_reads_back_as_it_was(tmp_path, output):
    formulas = ["=1+1", "@SUM(A1)", "+A1", "-2+3", " =A1", "\t=A1", "=5", "-5 kg"]
    others = ["-5", "-1.234,5 €", "-$5", "-1e-05", "+5%", "-", "a=b", "'tis", "'=A2"]
    frame = pd.DataFrame({"=x": formulas + others}).assign(
        mass=lambda t: t.index.map("-{} kg".format)
    )
    frame.assign(y=frame.index % 3).to_parquet(path := tmp_path / "in.parquet")
    cleaned = clean(path)
    extend(cleaned.schema, path, out := tmp_path / f"out.{output}")
    written = pd.read_csv(out, sep="," if output == "csv" else "\t", dtype=str)
    assert written["'=x"].tolist() == [f"'{text}" for text in formulas] + others
    features = cleaned.rows.drop(columns="y")
    assert features["mass"].tolist() == [-n for n in frame.index]
    for again in (clean(out).rows, reread(cleaned.schema, out)[0], cleaned.schema.read(written)[0]):
        same(again, features)
