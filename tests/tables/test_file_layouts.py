"""Where a table's rows are: in which files and sheets, and which rows are not data."""

import bz2
import datetime
import gzip
import lzma
import re
import sqlite3
import tarfile
import zipfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from table_files import clean, extend, reread

from fitgate.config import Format
from fitgate.runtime.errors import FitgateError
from fitgate.tables import memory
from fitgate.tables.formats import delimited, sheet
from fitgate.tables.sources import files_of
from fitgate.tables.table import open_table

CASES = Path(__file__).parent / "cases"
PLAIN = b"x,y\n4,1\n9,5\n7,2\n"


@pytest.fixture
def write(tmp_path):
    def written(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return written


@pytest.mark.parametrize(
    ("file", "keys"),
    [
        ("subtotals.csv", {"totals": "drop"}),
        ("subtotals.csv", {"skip_lines": [12, 23, 34, 45]}),
        ("merged_cells.xlsx", {}),
        ("hidden_sheet.xlsx", {}),
        ("r_row_names.txt", {}),
        ("packed.csv.gz", {}),
        ("packed.zip", {}),
        ("cyrillic_cp1251.csv", {"encoding": "cp1251"}),
    ],
)
def test_a_layout_gives_the_clean_table(file, keys):
    rows = clean(CASES / file, **keys).rows
    assert (len(rows), rows["y"].mean()) == (40, pytest.approx(24.36225))
    assert rows.notna().all(axis=None)


def test_another_encoding_is_named_once_and_then_remembered(write):
    with pytest.raises(FitgateError, match=r"data\.encoding"):
        clean(write("town,y\n東京、港区,1\n大阪,2\n".encode("shift_jis")))
    path = CASES / "cyrillic_cp1251.csv"
    cleaned = clean(path, encoding="cp1251")
    assert cleaned.rows.iloc[0, 2] == "Москва"
    for again in (path, write(path.read_text("cp1251"))):
        assert reread(cleaned.schema, again)[0].iloc[0, 1] == "Москва"


@pytest.mark.parametrize("encoding", ["utf_8", "utf_8_sig", "utf_16", "utf_16_le", "cp1252"])
@pytest.mark.parametrize("label", ["m²", "µ", "€", "½", "°C", "José", "plain"])
def test_one_symbol_in_a_tiny_file_is_read(write, encoding, label):
    rows = clean(write(f"y,x\n1,a\n2,{label}".encode(encoding))).rows
    assert rows["x"].tolist() == ["a", label]


@pytest.mark.parametrize("encoding", ["utf_8", "utf_16", "cp1252"])
def test_an_accent_far_down_a_file_is_read(write, encoding):
    text = "town,y\n" + "Bonn am Rhein,1\n" * 40_000 + "Köln,2\n"
    assert clean(write(text.encode(encoding))).rows["town"].iloc[-1] == "Köln"


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lzma.compress, lambda b: pa.compress(b, "zstd", True)]
)
def test_a_packed_file_is_read_and_a_cut_one_refused(write, pack):
    assert clean(write(pack(PLAIN))).rows["y"].tolist() == [1, 5, 2]
    with pytest.raises(FitgateError, match="cannot be read"):
        clean(write(pack(PLAIN)[:-9]))


def test_a_zip_file_must_hold_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("export/a.parquet", pd.DataFrame({"x": [4, 9], "y": [1, 5]}).to_parquet())
        archive.writestr("__MACOSX/._a.parquet", "")
        archive.writestr("README.txt", "")
    assert len(clean(tmp_path / "a.zip").rows) == 2
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("b.csv", PLAIN)
    with pytest.raises(FitgateError, match="2 files, not one table"):
        clean(tmp_path / "a.zip")


def test_a_tar_archive_is_refused(write, tmp_path):
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        archive.add(write(PLAIN), "table.csv")
    with pytest.raises(FitgateError, match="x-tar, which fitgate does not read"):
        clean(tmp_path / "a.tar.gz")


def to_sqlite(table, path):
    with closing(sqlite3.connect(path)) as database:
        table.to_sql("sales", database)


UNREAD = {
    "sqlite": to_sqlite,
    "arrow": pd.DataFrame.to_feather,
    "pickle": pd.DataFrame.to_pickle,
    "Stata": pd.DataFrame.to_stata,
    "HTML": pd.DataFrame.to_html,
    "XML": lambda table, path: table.to_xml(path, parser="etree"),
    "JSON": pd.DataFrame.to_json,
    "JSON other": lambda table, path: table.to_json(path, orient="records", indent=2),
    "ARFF": lambda _, path: path.write_text("% Sales\n@RELATION sales\n@data\n1,2\n"),
    "SQL": lambda _, path: path.write_text("-- Dump\nCREATE TABLE sales (x int, y int);\n"),
}


@pytest.mark.parametrize("name", UNREAD)
def test_a_format_that_is_not_read_is_named(tmp_path, name):
    UNREAD[name](pd.DataFrame({"x": range(99), "y": 1.5}), tmp_path / "table.csv")
    with pytest.raises(FitgateError, match=f"holds .*{name}.*Export the table as CSV"):
        clean(tmp_path / "table.csv")


@pytest.mark.parametrize("pattern", ["", "*/*.parquet", "year=2024"])
@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/1", "Hudi"),
        ("metadata/1.metadata.json", "Iceberg"),
    ],
)
def test_a_table_whose_log_removes_files_is_refused_by_name(write, tmp_path, pattern, log, name):
    write(pd.DataFrame({"x": [4, 9], "y": [1, 5]}).to_parquet(), "year=2024/part.parquet")
    write("", log)
    with pytest.raises(FitgateError, match=f"holds an? {name} table"):
        clean(tmp_path / pattern)


@pytest.mark.parametrize("save", [str.encode, lambda t: gzip.compress(t.encode("utf_16"))])
def test_json_lines_are_rows(write, save):
    text = '{"y": 1, "at": "2024-01-31T09:00:00+02:00", "shop": {"town": "Köln"}}\r\n\n'
    text += '{"at": "2024-02-01T10:00:00+02:00", "y": 5.5, "shop": null, "fee": "$1,250"}'
    rows = clean(write(save(text))).rows
    assert rows.astype(object).where(rows.notna(), None).to_dict("list") == {
        "y": [1, 5.5],
        "at": [pd.Timestamp("2024-01-31 09:00"), pd.Timestamp("2024-02-01 10:00")],
        "shop.town": ["Köln", None],
        "fee": [None, 1250],
    }
    with pytest.raises(FitgateError, match=r"/y.*number to string in row 2"):
        clean(write(save(text + '\n{"y": "n/a"}')))


def test_sparks_times_far_from_today_keep_their_year(tmp_path):
    days = [datetime.datetime(9999, 12, 31), datetime.datetime(1601, 1, 1)]
    table, path = pa.table({"x": days, "y": [1, 5]}), tmp_path / "a.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    cleaned = clean(path)
    assert cleaned.rows["x"].tolist() == days
    extend(cleaned.schema, path, tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["x"].tolist() == ["9999-12-31", "1601-01-01"]


def test_a_table_too_large_for_memory_is_refused_by_its_cells_not_its_file(write, monkeypatch):
    monkeypatch.setattr(sheet, "BATCH_CELLS", 1000)
    monkeypatch.setattr(memory, "_usable_bytes", lambda: 100_000)
    assert len(clean(write(gzip.compress(PLAIN + b"1,2\n" * 997))).rows) == 1000
    with pytest.raises(FitgateError, match=r"too large.*first 2,000 rows"):
        clean(write(gzip.compress(PLAIN + b"1,2\n" * 100_000)))


def test_text_that_is_not_unicode_is_read_as_cp1252_and_a_word_of_it_is_shown(write, tmp_path):
    write("town,y\nOslo,4\n", "months/1.csv")
    write("town,y\nTromsø,1\nBodø,5\n".encode("cp1252"), "months/2.csv")
    cleaned = clean(tmp_path / "months")
    assert cleaned.rows["town"].tolist() == ["Oslo", "Tromsø", "Bodø"]
    assert re.match(r'2\.csv .* cp1252.*"Tromsø".*data\.encoding', cleaned.report.notices[1])
    assert "Tromsø" not in str(cleaned.report.to_publish(cleaned.schema))
    assert clean(tmp_path / "months/2.csv", encoding="cp1252").report.notices == []


@pytest.mark.parametrize("label", ["Tromsø", "España", "Genève", "città", "Macy\u2019s", "km²"])
def test_a_western_word_is_read_as_cp1252(write, label):
    assert clean(write(f"x,y\n{label},1\na,5\n".encode("cp1252"))).rows["x"].iloc[0] == label


def with_formulas(path, results):
    """A workbook whose column "twice" holds formulas, with results that XlsxWriter is given."""
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Notes").write("A1", "=1+1")
        sheet = book.add_worksheet("Data")
        sheet.write_row(0, 0, ["x", "y", "twice"])
        for row, (x, result) in enumerate(zip([4, 0, 7], results, strict=True), 1):
            sheet.write_row(row, 0, [x, row * row])
            sheet.write_formula(row, 2, f"=2*A{row + 1}", value=result)
    return path


@pytest.mark.parametrize("saved_again", [False, True])  # By openpyxl, which stores no result.
def test_a_formula_that_was_never_calculated_stops_training_and_predict(tmp_path, saved_again):
    cleaned = clean(with_formulas(tmp_path / "a.xlsx", [8, 0, 14]))
    assert cleaned.rows["twice"].tolist() == [8, 0, 14]
    path = with_formulas(tmp_path / "b.xlsx", [0, 0, 0])
    if saved_again:
        openpyxl.load_workbook(path).save(path)
    for read in (clean, lambda path: reread(cleaned.schema, path)):
        with pytest.raises(FitgateError, match=r'line 2, column "twice": .*never calculated'):
            read(path)


def test_a_total_row_of_uncalculated_formulas_is_a_total_row(tmp_path):
    book = openpyxl.Workbook()
    for row in [["x", "y"], ["a", 1], ["b", 5], ["a", 2], ["Total", "=SUM(B2:B4)"]]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert clean(tmp_path / "a.xlsx", totals="drop").rows["y"].tolist() == [1, 5, 2]


@pytest.mark.parametrize("pattern", ["", "*/*/*.parquet"])
def test_the_folders_of_a_partitioned_table_are_columns(tmp_path, pattern):
    table = pd.DataFrame(
        {"y": [1, 5, 2], "store": ["a b", "c/d", None], "year": [2023, 2024, 2024]}
    )
    folder = tmp_path / "run=1" / "sales"
    table.to_parquet(folder, partition_cols=["store", "year"])
    (folder / "_SUCCESS").touch()
    cleaned = clean(folder / pattern)
    rows = cleaned.rows.astype(object).where(cleaned.rows.notna(), None)
    assert sorted(rows.to_numpy().tolist()) == [[1, "a b", 2023], [2, None, 2024], [5, "c/d", 2024]]
    extend(cleaned.schema, folder / pattern, tmp_path / "out.csv")
    assert "5,c/d,2024,1.5" in (tmp_path / "out.csv").read_text().splitlines()


def test_a_workbook_with_only_hidden_cells_needs_a_sheets_name(tmp_path):
    book = openpyxl.Workbook()
    for row in [["x", "y"], [4, 1], [9, 5]]:
        book.active.append(row)
    book.active.sheet_state = "hidden"
    book.create_chartsheet().add_chart(openpyxl.chart.BarChart())
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(FitgateError, match=r"no visible sheet.*data\.sheet"):
        clean(tmp_path / "a.xlsx")
    assert clean(tmp_path / "a.xlsx", sheet="Sheet").rows["y"].tolist() == [1, 5]


@pytest.mark.parametrize(
    "text",
    [
        '"x","y"\n"Fiat 128",4,1\n"Volvo",9,5\n"Saab",7,2\n',
        "x\ty\n3\t4\t1\n8\t9\t5\n9\t7\t2\n",
        "  x y\n1 4 1\n2 9 5 \n3 7 2\n",
    ],
)
def test_rs_row_names_are_a_column_without_a_name(write, text):
    assert clean(write(text)).rows[["x", "y"]].to_numpy().tolist() == [[4, 1], [9, 5], [7, 2]]


def test_bare_decimal_commas_are_not_row_names(write):
    with pytest.raises(FitgateError, match="line"):
        clean(write("x,y\n1,2,5\n2,7,5\n3,1,25\n"))


def with_subtotals(label, above=False, grand=False):
    lines, random = ["region,shop,y"], np.random.default_rng(0)
    groups = {name: random.integers(100, 900, 6) for name in ("North", "South", "East")}
    for name, values in groups.items():
        rows = [f"{name},s{i},{value}" for i, value in enumerate(values)]
        total = [f"{label.format(name)},{values.sum()}"]
        lines += total + rows if above else rows + total
    return "\n".join(lines + [f"Grand Total,,{sum(groups.values()).sum()}"] * grand)


@pytest.mark.parametrize("grand", [False, True])
@pytest.mark.parametrize(
    ("label", "above"),
    [
        *((label, False) for label in ("{} Total,", "Subtotal,", "{},Total", "Summe {},", ",")),
        *((label, False) for label in ("{} 小计,", "Yhteensä,")),
        *((label, True) for label in ("Total {},", "{},")),
    ],
)
def test_subtotals_stop_the_run_or_are_dropped(write, label, above, grand):
    path = write(with_subtotals(label, above, grand))
    with pytest.raises(FitgateError, match=rf"line {2 if above else 8}: .*Total row.*data\.totals"):
        clean(path)
    cleaned = clean(path, totals="drop")
    assert (len(cleaned.rows), cleaned.rows["y"].max() < 900) == (18, True)
    assert f"Skipped {3 + grand} Total rows" in cleaned.report.notices[0]
    assert len(clean(path, totals="keep").rows) == 21 + grand


@pytest.mark.parametrize("last", ["Average,5", "Yhteensä,40", "Total,90"])
def test_a_last_row_that_is_the_mean_the_sum_or_a_bare_total_is_not_data(write, last):
    y = [4, 6, 9, 1, 2, 8, 3, 7]
    text = "shop,y\n" + "".join(f"s{value % 2},{value}\n" for value in y) + last
    assert clean(write(text), totals="drop").rows["y"].tolist() == y


def test_the_averages_of_groups_are_not_data(write):
    text = "region,y\nNorth,4\nNorth,9\nNorth Average,6.5\nEast,1\nEast,7\nEast Average,4\n"
    assert clean(write(text), totals="drop").rows["y"].tolist() == [4, 9, 1, 7]


@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_exports_that_were_pasted_together_are_one_table(write, tmp_path, start):
    path = write(f"{start}x,y\n4,1\n9,5\n{start}x,y\n7,2\n")
    cleaned = clean(path)
    assert cleaned.rows["y"].to_dict() == {2: 1, 3: 5, 5: 2}
    assert extend(cleaned.schema, path, tmp_path / "o.csv") == (3, ["Skipped 1 repeated header."])


def test_a_name_may_have_two_lines(write):
    assert clean(write('"floor\narea",y\n4,1\n9,5\n')).rows["floor area"].to_dict() == {3: 4, 4: 9}


def test_a_name_merged_over_two_header_rows_names_its_column(tmp_path):
    book = openpyxl.Workbook()
    for row in [["shop", "Sales"], [None, "x", "y"], ["A", 4, 1], ["B", 9, 5], ["B", 7, 2]]:
        book.active.append(row)
    for area in ("A1:A2", "B1:C1"):
        book.active.merge_cells(area)
    book.save(tmp_path / "a.xlsx")
    assert list(clean(tmp_path / "a.xlsx").rows) == ["shop", "x", "y"]


@pytest.mark.parametrize("rows", [7, 8])  # With 7, the grand total is a chunk of its own.
def test_predict_finds_the_same_totals_across_chunks(write, tmp_path, monkeypatch, rows):
    path = write(with_subtotals("{} Total,", grand=True))
    schema = clean(path, totals="drop").schema
    monkeypatch.setattr(sheet, "BATCH_CELLS", 3 * rows)
    with pytest.raises(FitgateError, match="line 8: this looks like a Total row"):
        extend(schema, path, tmp_path / "out.csv")
    assert extend(schema, path, tmp_path / "out.csv", totals="drop")[0] == 18
    assert "Total" not in (tmp_path / "out.csv").read_text()


@pytest.mark.parametrize("seed", range(20))
def test_labels_and_counts_that_only_look_like_totals_are_data(seed):
    random = np.random.default_rng(seed)
    labels = ["Total", "Colgate Total", "Shell", "Esso", "Average", "Aral", "Eni", "Avia"]
    table = pd.DataFrame({"brand": random.choice(labels, 60), "x": random.integers(1, 9, 60)})
    assert len(clean(table.assign(y=random.poisson(2, 60))).rows) == 60


@pytest.mark.parametrize("label", ["Total", "Below Average"])
def test_a_common_label_on_a_row_that_happens_to_be_the_mean_is_data(label):
    y = [4, 6, 9, 1, 2, 8, 3, 7, 7, 5]
    assert len(clean(pd.DataFrame({"brand": ["Esso", label] * 5, "y": y})).rows) == 10


def test_a_merged_title_is_no_header_and_a_merged_record_is_one_row(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Sales"], ["shop", "x", "y"], ["A", 4, 1], [], ["B", 9, 5], [None, 7, 2]]:
        book.active.append(row)
    for area in ("A1:C1", "A3:A4", "B3:B4", "C3:C4", "A5:A6"):
        book.active.merge_cells(area)
    book.save(tmp_path / "a.xlsx")
    rows = clean(tmp_path / "a.xlsx").rows
    assert rows.to_numpy().tolist() == [["A", 4, 1], ["B", 9, 5], ["B", 7, 2]]


@pytest.mark.parametrize("cells", [["A1", "XFD1048576"], ["XFD1048576"], ["A1", "CA900000"]])
def test_a_sheet_past_the_limit_is_refused(tmp_path, cells):
    book = openpyxl.Workbook()
    for cell in cells:
        book.active[cell] = "y"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(FitgateError, match=r"limit is 20,000,000 cells"):
        clean(tmp_path / "a.xlsx")


def test_a_cell_or_a_line_past_the_limit_is_refused(write, monkeypatch):
    with pytest.raises(FitgateError, match=r"line 305.*limit of 1,000,000 characters"):
        clean(write(PLAIN + b"1,2\n" * 300 + b"a" * 1_000_001 + b",3\n"))
    monkeypatch.setattr(delimited, "MAX_LINE_CHARACTERS", 50)
    with pytest.raises(FitgateError, match="limit for a line"):
        clean(write(PLAIN + b"1," * 50))


@pytest.mark.parametrize("rows", [1, 2, 3, 50])
def test_lines_are_counted_through_quoted_line_ends_and_empty_rows(write, monkeypatch, rows):
    monkeypatch.setattr(sheet, "BATCH_CELLS", 2 * rows)
    cleaned = clean(write('x,y\na,1\n"b\n\nc",2\n\n,\n"d,""e""",3\nf,9\ng,4\n'), skip_lines=[9])
    assert cleaned.rows["x"].to_dict() == {2: "a", 3: "b c", 8: 'd,"e"', 10: "g"}
    assert "Skipped 2 empty rows." in cleaned.report.notices


def test_a_folder_or_a_pattern_is_one_table(write, tmp_path):
    write("x,y\n1.5,10\n", "months/m10.csv")
    write("Export\n\nY;x\n2;2,5\n3;3,5\n", "months/m2.csv")
    write("x,y\n", "months/m3.csv")
    write(pd.DataFrame({"x": [0.5], "y": [1]}).to_parquet(), "months/m1.parquet")
    for other in (".hidden.csv", "~$m2.xlsx", "README.txt", "m2.csv.dvc"):
        write("no table", f"months/{other}")
    for path in (tmp_path / "months", tmp_path / "months/m*"):
        cleaned = clean(path)
        assert cleaned.rows.to_numpy().tolist() == [[0.5, 1], [2.5, 2], [3.5, 3], [1.5, 10]]
        assert cleaned.report.locate(cleaned.rows.index[2]) == "m2.csv, line 5"
    assert [file.name for file in files_of(tmp_path / "months/m?.csv")] == ["m2.csv", "m3.csv"]
    assert extend(cleaned.schema, tmp_path / "months", tmp_path / "out.csv")[0] == 4
    write("x,y\n1,oops\n", "months/m4.csv")
    with pytest.raises(FitgateError, match=r'm4\.csv, line 2, column "y"'):
        clean(tmp_path / "months")
    write("x,z\n1,2\n", "months/m4.csv")
    with pytest.raises(FitgateError, match=r'm4\.csv has other columns.* lacks "y"'):
        clean(tmp_path / "months")
    with pytest.raises(FitgateError, match="no table in"):
        clean(tmp_path / "months/*.tsv")


def test_a_weight_is_no_feature_and_must_be_given(write):
    cleaned = clean(write("x,w,y\n4,1,1\n9,0,5\n7,2.5,2\n"), weight="W")
    assert (cleaned.schema.weight.name, list(cleaned.report.features)) == ("w", ["x"])
    assert cleaned.report.rows_dropped["weight 0"] == 1
    for cell in ("", "-1", "heavy"):
        with pytest.raises(FitgateError, match='line 3, column "w"'):
            clean(write(f"x,w,y\n4,1,1\n9,{cell},5\n7,2.5,2\n"), weight="w")


def test_a_column_that_only_some_files_have_is_left_out(write, tmp_path):
    folder = write("x,y\n4,1\n", "months/1.csv").parent
    write("x,note,y\n9,late,5\n", "months/2.csv")
    write("{}", "months/3.json")
    cleaned = clean(folder)
    assert cleaned.rows.to_numpy().tolist() == [[4, 1], [9, 5]]
    assert list(cleaned.report.left_out) == ["note"]
    assert ["3.json" in n or '"note": 2.csv' in n for n in cleaned.report.notices[1:]] == [True] * 2
    assert "note" not in " ".join(clean(folder, drop=["Note"]).report.notices)
    assert sum('"note"' in n for n in extend(cleaned.schema, folder, tmp_path / "o.csv")[1]) == 1
    with pytest.raises(FitgateError, match=r'data\.drop.*Did you mean "note"'):
        clean(folder, drop=["notes"])
    write("x,y,old\n7,2,a\n", "months/0.csv")
    assert clean(folder, drop=["old"]).rows["x"].tolist() == [7, 4, 9]


@pytest.mark.parametrize("between", [0, 100])
@pytest.mark.parametrize(
    ("row", "first", "last"),
    [("{},4,1", '"', '"'), ("4,{},1", '"big', '12"'), ("4,1,{}", '"', '"'), ("a,{},b", '"', '"')],
)
def test_no_row_vanishes_between_two_stray_quotes(write, between, row, first, last):
    notes = ["plain", "plain", first, *["plain"] * between, last, "plain"]
    header = row.translate(str.maketrans("41", "xy")).format("note")
    path = write("\n".join([header, *map(row.format, notes)]))
    with pytest.raises(FitgateError, match=f"line 4: .* line {5 + between},"):
        list(open_table(path, Format(), "x").chunks(Counter()))
    (chunk,) = open_table(path, Format(multiline=False), "x").chunks(Counter())
    assert chunk.cells["note"].tolist() == notes


@pytest.mark.parametrize("at", range(3))
@pytest.mark.parametrize(
    "note", ["12 Main St\nSalem, OR, 97301\nUSA", "\nlate, wet, cold", "a, b, c\nd, e, f", "1\n2"]
)
def test_a_cell_of_several_lines_is_still_one_cell(write, at, note):
    table = pd.DataFrame({"x": [4, 9, 7], "y": [1, 5, 2]})
    table.insert(at, "note", note)
    assert clean(write(table.to_csv(index=False))).rows["y"].tolist() == [1, 5, 2]
