import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter

from tests.data.canonical import baskets, cells, opened
from veilmine.errors import InputError

NAMES = ["age", "bmi", "city", "day"]
ROWS = [(34, 22.5, "New York", date(2024, 1, 2)), (51, None, "Zürich", date(2023, 12, 31))]
FRAME = pl.DataFrame(ROWS, NAMES, orient="row")
CELLS = {
    "age": ["34", "51"],
    "bmi": ["22.5", None],
    "city": ["new york", "zürich"],
    "day": ["2024-01-02", "2023-12-31"],
}


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return path


def test_a_workbook_with_a_title(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Empty=[], Wards=[["Report"], [], NAMES, *ROWS])
    assert cells(opened(path, table=True)) == CELLS


def test_sheets_are_chosen_by_name(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Wards=[NAMES, *ROWS], Bills=[["a", 12], ["a"]])
    with pytest.raises(InputError, match="--sheet: Wards, Bills"):
        opened(path)
    with pytest.raises(InputError, match="no sheet 'x'"):
        opened(path, sheet="x")
    assert baskets(opened(path, sheet="bills")) == [{"a", "12"}, {"a"}]


def test_a_workbooks_numbers_are_exact_whatever_the_decimal_mark(tmp_path):
    rows = [["a", "b", "c"], [1.234, "0,5", 1.5e-12], [2.345, "1,5", 0.1234567890123]]
    found = cells(opened(workbook(tmp_path / "a.xlsx", S=rows), table=True, decimal=","))
    assert found["a"] == ["1.234", "2.345"]
    assert found["b"] == ["0.5", "1.5"]
    assert found["c"] == ["1.5e-12", "0.1234567890123"]


def test_a_workbooks_rows_are_numbered_as_on_screen(tmp_path):
    path = workbook(tmp_path / "a.xlsx", S=[[], [], ["id", "a"], [1, "x"], [None, "y"]])
    with pytest.raises(InputError, match="line 5"):
        opened(path, id_column="id")


def test_parquet_files_and_folders(tmp_path):
    FRAME.write_parquet(tmp_path / "[a].parquet")
    assert cells(opened(tmp_path / "[a].parquet")) == CELLS
    FRAME.write_parquet(tmp_path / "all", partition_by="age")
    (tmp_path / "all" / "_SUCCESS").touch()
    assert cells(opened(tmp_path / "all")) == CELLS
    pl.DataFrame({"items": [["a", "b"], ["a"]]}).write_parquet(tmp_path / "b.parquet")
    assert baskets(opened(tmp_path / "b.parquet")) == [{"a", "b"}, {"a"}]


def test_arff(write):
    text = """\ufeff% A comment
@RELATION wards
@ATTRIBUTE age INTEGER
@attribute 'bmi'\treal % kg/m2
@attribute city {'New York', Zürich}
@attribute day date "yyyy-MM-dd"

@data
34, 22.5, 'New York', 2024-01-02
51,?,Zürich,"2023-12-31"
"""
    assert cells(opened(write(text.replace("\n", "\r\n"), "a.arff"))) == CELLS
    sparse = "@relation r\n@attribute a {0,1}\n@attribute b {0,1}\n@data\n{0 1, 1 1}\n{0 1}\n"
    assert baskets(opened(write(sparse, "b.arff"))) == [{"a", "b"}, {"a"}]


@pytest.mark.parametrize("name", ["a.arff", "a.parquet", "a.xlsx", "a.db"])
@pytest.mark.parametrize("content", ["", "a,b\n1,2\n" * 20], ids=["empty", "text"])
def test_a_file_that_is_not_what_its_name_says(write, name, content):
    with pytest.raises(InputError, match=name):
        opened(write(content, name), query="SELECT * FROM t")


def test_sqlite_is_only_read(tmp_path):
    path = tmp_path / "a #1.db"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE wards (age, bmi, city, day)")
        rows = FRAME.cast({"day": pl.String}).rows()
        database.executemany("INSERT INTO wards VALUES (?, ?, ?, ?)", rows)
    with pytest.raises(InputError, match="readonly"):
        opened(path, query="DROP TABLE wards")
    with pytest.raises(InputError, match="--query"):
        opened(path)
    for source in (path, f"sqlite:///{path}"):
        assert cells(opened(source, query="SELECT * FROM wards")) == CELLS
    assert opened(path, query="SELECT * FROM wards WHERE 0", table=True).columns == NAMES


def test_a_text_file_needs_no_heavy_import(write):
    script = (
        "import sys; from veilmine.data.readers import read;"
        "from veilmine.options.reading import Reading;"
        "read(sys.argv[1], Reading(), table=True); read(sys.argv[2], Reading(), table=False);"
        "print({'pandas', 'pyarrow', 'fastexcel', 'psycopg', 'distributed'} & set(sys.modules))"
    )
    files = [write("a,b\n1,x\n"), write("a,b\na\n", "b.csv")]
    assert subprocess.check_output([sys.executable, "-c", script, *files]).strip() == b"set()"


ADULT = {"columns": [f"c{n}" for n in range(15)]}
RETAIL = {"basket_column": "InvoiceNo", "item_column": "Description"}


@pytest.mark.parametrize(
    ("name", "options", "rows"),
    [
        ("baskets/chess.dat", {}, 3196),
        ("baskets/mushroom.dat", {}, 8124),
        ("baskets/retail.dat", {}, 88162),
        ("baskets/T10I4D100K.dat", {}, 100_000),
        ("baskets/groceries.csv", {}, 9835),
        ("baskets/Market_Basket_Optimisation.csv", {}, 7502),
        ("baskets/online-retail-2010-12-01.csv", RETAIL, 133),
        ("tables/adult.data", ADULT, 32561),
        ("tables/adult-test.csv", ADULT, 16281),
        ("tables/contact-lenses.arff", {}, 24),
        ("tables/credit-g.arff", {}, 1000),
        ("tables/bank-full.csv", {"table": True}, 45211),
        ("tables/nursery.csv", {"table": True}, 12960),
        ("tables/SPECT.csv", {"table": True}, 267),
        ("tables/house-votes-84.csv", {"layout": "table"}, 435),
    ],
)
def test_public_files_open_as_they_are(public_data, name, options, rows):
    assert opened(public_data / name, **options).rows == rows


def test_public_counts(public_data):
    path = public_data / "baskets/BreadBasket_DMS.csv"
    bills = baskets(opened(path, basket_column="Transaction", item_column="Item"))
    assert (len(bills), sum("coffee" in bill for bill in bills)) == (9531, 4528)
    # Weka finds 44 single items with a count of 694.
    columns = cells(opened(public_data / "tables/supermarket.arff")).values()
    assert sum(c.count(key) >= 694 for c in columns for key in set(c) - {None}) == 44


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_typed_number_is_never_read_as_thousands(tmp_path, decimal):
    rows = [("v", "w"), (1.234, 1.234), ("2,5", 7)]
    book = xlsxwriter.Workbook(tmp_path / "mixed.xlsx")
    sheet = book.add_worksheet()
    for at, row in enumerate(rows):
        sheet.write_row(at, 0, row)
    book.close()
    records = ([{"v": n, "w": n}, {"v": "2,5", "w": 7}] for n in (1.234, Decimal("1.234")))
    for source in tmp_path / "mixed.xlsx", *records:
        found = cells(opened(source, table=True, decimal=decimal))
        assert found == {"v": ["1.234", "2.5"], "w": ["1.234", "7"]}


@pytest.mark.parametrize("order", [1, -1])
def test_parquet_files_with_whole_numbers_in_one_and_floats_in_another(tmp_path, order):
    for year, ages in enumerate([[30], [40.5, None]][::order]):
        pl.DataFrame({"age": ages}).write_parquet(tmp_path / f"year={year}/0.parquet", mkdir=True)
    found = cells(opened(tmp_path, table=True))
    assert (set(found["age"]), set(found["year"])) == ({"30", "40.5", None}, {"0", "1"})
