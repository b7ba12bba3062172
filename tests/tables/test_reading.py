"""Files as people save them give the clean file's rows, or a message that names the cause."""

import datetime
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt

from fitgate.config import Clean, Data, Format, Splitting
from fitgate.runtime.errors import FitgateError
from fitgate.tables.cleaning import clean_table
from fitgate.tables.formats import workbook
from fitgate.tables.table import open_table
from fitgate.tables.typed import read_numbers

HEADER = ["size", "town", "zip", "sold", "price"]
ROWS = [
    [50.5, "Köln", "01001", datetime.date(2024, 1, 31), 1200.0],
    [72.25, "NA", "01002", datetime.date(2024, 2, 3), 1850.5],
    [None, "None", "20095", datetime.date(2024, 3, 4), 990.0],
    [110.0, None, "01001", datetime.date(2024, 12, 25), 3100.0],
    [64.0, "Köln", "20095", datetime.date(2023, 7, 1), 1500.0],
]
LINES = [",".join("" if cell is None else str(cell) for cell in row) for row in [HEADER, *ROWS]]
PLAIN = "\n".join(LINES) + "\n"


@pytest.fixture
def read(tmp_path):
    def cleaned(content, rules=None, target="price", **keys):
        path = tmp_path / "table.dat"
        if callable(content):
            content(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return clean_table(Data(path=path, target=target, **keys), rules or Clean(), Splitting())

    return cleaned


@pytest.fixture
def column(read):
    def values(*cells, **keys):
        text = "".join(f"{cell}\t{i % 2}\t{i * i}\n" for i, cell in enumerate(cells))
        return read("x\tother\tprice\n" + text, **keys).rows["x"].tolist()

    return values


def xlsx(path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet("Sales")
    for row in [["House sales"], [], HEADER, *ROWS]:
        sheet.append(row)
    book.save(path)


def xls(path):
    book, date = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    sheet = book.add_sheet("Sales")
    for r, row in enumerate([HEADER, *ROWS]):
        for c, cell in enumerate(row):
            sheet.write(r, c, cell, date if isinstance(cell, datetime.date) else xlwt.XFStyle())
    book.save(path)


def with_dates(spelling):
    text = PLAIN
    for row in ROWS:
        text = text.replace(str(row[3]), row[3].strftime(spelling))
    return text


VARIANTS = {
    "plain": PLAIN,
    "semicolons and decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "tabs": PLAIN.replace(",", "\t"),
    "Excel's sep line": "sep=|\n" + PLAIN.replace(",", "|"),
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "BOM": PLAIN.encode("utf_8_sig"),
    "UTF-16": PLAIN.encode("utf_16"),
    "cp1252": PLAIN.encode("cp1252"),
    "title rows": "House sales, 2024\n\nExported on Monday,,,,\n" + PLAIN,
    "empty rows": PLAIN.replace("\n", "\n,,,,\n\n"),
    "empty trailing columns": PLAIN.replace("\n", ",,\n"),
    "header in capitals with spaces": PLAIN.replace(LINES[0], " SIZE , Town,ZIP,Sold, Price "),
    "currency": PLAIN.replace("1200.0", '"$1,200.00"').replace("990.0", "$990"),
    "day first": with_dates("%d/%m/%Y"),
    "month first": with_dates("%m/%d/%y"),
    "dotted dates": with_dates("%d.%m.%Y"),
    "month names": with_dates('"%B %d, %Y"'),
    "xlsx": xlsx,
    "xls": xls,
    "Parquet": pd.DataFrame(ROWS, columns=HEADER).to_parquet,
}


@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
def test_a_variant_reads_as_the_clean_file(read, content):
    cleaned = read(content)
    assert list(cleaned.report.features.values()) == ["number", "category", "category", "date"]
    rows = cleaned.rows.astype(object).where(cleaned.rows.notna(), None).to_numpy().tolist()
    assert rows == [[*row[:3], pd.Timestamp(row[3]), row[4]] for row in ROWS]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$206,000", "$1,250.00", "-$5", "($7)"], [206_000, 1250, -5, -7]),
        (["1.234,5 €", "12,25 €", "1.101"], [1234.5, 12.25, 1101]),
        (["92%", "7.5%", "100 %"], [0.92, 0.075, 1]),
        (["1e-3", "2.5E+2", "+4"], [0.001, 250, 4]),
        (["1 234 567", "1'000", "12"], [1_234_567, 1000, 12]),
        (["1.5", "?", "n/a", "#DIV/0!", "2"], [1.5, np.nan, np.nan, np.nan, 2]),
        (["1", "2", "call us", "4"], [1, 2, np.nan, 4]),
        (["12 kg", "7.5 kg", "9 kg"], [12, 7.5, 9]),
        (["1.5K", "2K", "950", "12K", "7K"], [1500, 2000, 950, 12_000, 7000]),
    ],
)
def test_numbers_are_read_as_people_write_them(column, cells, expected):
    assert column(*cells) == pytest.approx(expected, nan_ok=True)


def test_a_marker_is_matched_only_under_the_columns_own_decimal_mark(column):
    values = column("999,000", "999", "1,234,567", missing=[999])
    assert values == pytest.approx([999_000, np.nan, 1_234_567], nan_ok=True)


def test_true_numbers_in_parquet_ignore_the_decimal_mark(read):
    rows = pd.DataFrame({"x": ["1.101", "2.500"], "price": [1.234, 5.5]})
    assert read(rows.to_parquet, decimal=",").rows.to_numpy().tolist() == [
        [1101, 1.234],
        [2500, 5.5],
    ]


def test_a_total_row_is_found_above_a_footnote_and_a_film_is_not_one(read):
    rows = "name,x,price\n" + "".join(f"n{i % 2},{i * i},{i + 10}\n" for i in range(8))
    with pytest.raises(FitgateError, match="line 10: this looks like a Total row"):
        read(rows + "Gesamtbetrag,,108\nSource: ACME,,\n")
    assert len(read(rows + "Total Recall,,12\n").rows) == 9


def test_a_far_date_and_an_empty_category_become_features(read):
    text = "end,kind,price\n9999-12-31,,1\n1970-01-02,,2\n"
    cleaned = read(text, types={"kind": "category"})
    assert cleaned.rows["end"].dt.year.tolist() == [9999, 1970]
    assert cleaned.rows["kind"].isna().all()


@pytest.mark.parametrize("encoding", ["utf_8", "cp1252", "utf_16"])
@pytest.mark.parametrize("name", ["size m²", "°", "µg/m³ ±"])
def test_symbols_survive_in_every_encoding(read, encoding, name):
    assert list(read(f"{name},price\n5,6\n9,1\n".encode(encoding)).report.features) == [name]


def test_a_marker_is_missing_in_any_spelling_of_its_number(column):
    values = column("1,5", "-200", "-200,0", "2", missing=[-200])
    assert values == pytest.approx([1.5, np.nan, np.nan, 2], nan_ok=True)
    assert np.isnan(column("1,5", "99,9", "2", missing=["99,9"])[1])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,price\n", "no rows"),
        ("x,prize\n1,2\n", 'no column "price". Did you mean "prize"'),
        ('x,price\n"a,1\nb,2\n', "line 2: a quoted cell does not end"),
        ("x,price\n1,5\n2,5\n", "does not vary"),
        ("price\n1\n5\n", "no feature"),
        ("x,price\n" + "1" * 1_000_001 + ",2\n", "limit of 1,000,000 characters"),
        (b"PK\x03\x04 not a workbook", "cannot be opened as a workbook"),
        (b"PAR1 not Parquet", "cannot be read"),
        (",".join(f"c{i}" for i in range(10_001)), "the limit is 10,000"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_bad_input_gets_a_clear_error(read, content, message):
    with pytest.raises(FitgateError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"drop": ["price"]}, '"price" is the target, so'),
        ({"types": {"price": "category"}}, '"price" is the target, so'),
        ({"weight": "price"}, r"is the target, so .* data\.weight"),
        ({"id": "price"}, r"is the target, so .* data\.id"),
        ({"header": 9}, "line 9: data.header points here"),
        ({"rules": Clean(ranges={"town": {"min": 0}})}, '"town" is not a number column'),
    ],
)
def test_a_setting_that_cannot_apply_is_named(read, keys, message):
    with pytest.raises(FitgateError, match=message):
        read(PLAIN, **keys)


def test_the_weight_cannot_be_the_column_to_split_by():
    rows = pd.DataFrame({"x": [4, 9], "w": [1, 2], "y": [1, 5]})
    by_weight = Splitting(method="group", column="w")
    with pytest.raises(FitgateError, match=r'data\.weight: "w" cannot be split\.column'):
        clean_table(Data(target="y", weight="w"), Clean(), by_weight, rows)


def test_a_table_needs_a_path():
    with pytest.raises(FitgateError, match=r"data\.path: this key is required"):
        clean_table(Data(target="price"), Clean(), Splitting())


def test_the_id_column_keeps_its_spelling_and_is_no_feature(read):
    cleaned = read("ref,x,price\n1.50,4,1\n7,9,5\n", id="ref")
    assert cleaned.rows["ref"].tolist() == ["1.50", "7"]
    assert cleaned.report.left_out == {"ref": "data.id"}


def test_columns_for_scoring_take_the_decimal_mark_that_the_others_show(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("x;y\n1,5;1.101\n2,5;2.500\n3,25;7\n")
    rows, _ = read_numbers(open_table(path, Format(), "y"), ["Y"])
    assert rows.to_dict("list") == {"y": [1101, 2500, 7]}


def test_a_workbook_past_the_limit_is_refused_unopened(read):
    def huge(path):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("xl/worksheets/sheet1.xml", "")
            archive.filelist[0].file_size = workbook.MAX_WHOLE_BYTES + 1

    with pytest.raises(FitgateError, match="the limit for a workbook is 1 GB"):
        read(huge)


def test_a_sheet_is_chosen_by_name(read):
    assert len(read(xlsx, sheet="sales").rows) == len(ROWS)
    with pytest.raises(FitgateError, match='Did you mean "Sales"'):
        read(xlsx, sheet="Sale")


def test_ids_constants_and_empty_columns_are_left_out_unless_typed(read):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"n": range(1, 41), "CustomerID": random.permutation(40) + 500})
    table = table.assign(code=[f"A{i}" for i in range(40)], same=1, nothing=None)
    table = table.assign(area=random.permutation(40) * 7, price=random.random(40))
    text = table.to_csv(index=False)
    assert read(text).report.left_out == {
        "n": "a row number",
        "CustomerID": "an id",
        "code": "an id",
        "same": "constant",
        "nothing": "empty",
    }
    assert list(read(text, types={"n": "number"}).report.features) == ["n", "area"]


def test_each_rule_counts_its_rows(read):
    rules = Clean(duplicates="drop", ranges={"age": {"max": 120}})
    report = read("age,price\n1,5\n1,5\n7,\n999,3\n,8\n4,2\n", rules).report
    assert report.rows_dropped == {"no target": 1, "duplicate": 1, "age out of range": 1}
    assert (report.rows_read, report.rows_kept, report.blanks) == (6, 3, {"age": 1})
