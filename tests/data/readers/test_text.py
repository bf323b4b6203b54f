import csv
import gzip
import io
import random

import polars as pl
import pytest

from tests.data.canonical import baskets, cells, opened
from veilmine.data.readers import encoding, read_frame, understand
from veilmine.errors import InputError, RefusedError
from veilmine.options.reading import Reading

TABLE = "age,bmi,city\n34,22.5,Zürich\n51,,New York\n47,1200.75,Paris\n"
CELLS = {
    "age": ["34", "51", "47"],
    "bmi": ["22.5", None, "1200.75"],
    "city": ["zürich", "new york", "paris"],
}
BASKETS = "milk,rye bread\nthé\nmilk,thé,jam\nrye bread\n"
ITEMS = [{"milk", "rye bread"}, {"thé"}, {"milk", "thé", "jam"}, {"rye bread"}]


def quoted(text, separator=","):
    rows = (line.split(",") for line in text.splitlines())
    return "".join(separator.join(f'"{cell}"' for cell in row) + "\n" for row in rows)


SAVED = {
    "plain": str,
    "bom": lambda text: "\ufeff" + text,
    "bom and quotes": lambda text: "\ufeff" + quoted(text),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last break": str.rstrip,
    "semicolons": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "quotes": quoted,
    "spaces before quotes": lambda text: quoted(text, ", "),
    "stray spaces": lambda text: text.replace(",", " , ").replace("\n", " \n"),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n", 2) + ",,\n  \n",
    "last separator": lambda text: text.replace("\n", ",\n"),
    "upper case": str.upper,
    "comments": lambda text: "# Exported today\n# By us\n" + text,
    "separator hint": lambda text: "sep=;\n" + text.replace(",", ";"),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(write, saved):
    assert cells(opened(write(SAVED[saved](TABLE)), table=True)) == CELLS
    assert baskets(opened(write(SAVED[saved](BASKETS)))) == ITEMS


@pytest.mark.parametrize(
    "text",
    [
        "Ward report\n\n" + TABLE,
        "Ward report,,\n,,\n" + TABLE,
        TABLE + "Total,1223.25,\n",
        TABLE.replace("1200.75", '"1,200.75"'),
        "age;bmi;city\n34;22,5;Zürich\n51;N/A;New York\n47;1.200,75;Paris\n",
        "age;bmi;city\n34;22,5;Zürich\n51;?;New York\n47;1\u00a0200,75;Paris\n",
        TABLE.replace("51,", "51,#DIV/0!"),
        TABLE.replace("51,", "51,#N/A"),
        TABLE.replace("51,", "51,？"),
        TABLE.replace("47,", "age,bmi,city\n47,"),
        TABLE.replace("22.5", "２２．５").replace("34", "３４"),
        TABLE.replace("New York", "New\u00a0York").replace("Paris", "Ｐａｒｉｓ"),
        ",age,bmi,city\n0,34,22.5,Zürich\n1,51.0,,New York\n2,47,1200.75,Paris\n",
    ],
)
def test_titles_totals_and_ways_to_write_numbers(write, text):
    dataset = opened(write(text), table=True)
    assert cells(dataset) == CELLS
    assert "2 of 3 columns numeric (age, bmi)" in dataset.summary


def test_text_among_numbers_is_pointed_out(write):
    dataset = opened(write("bmi,day\n22.5,2024-01-01\n?,2024-01-02\nca. 9,\n3,\n"), table=True)
    assert "; bmi has text among its numbers: 'ca. 9'; rows left out" in dataset.summary


def test_money_units_and_thousands(write):
    dataset = opened(write('a,b,c\n"$1,200.50",7 kg,$1\n-$3,8 kg,€2\n($4),9 kg,$3\n'), table=True)
    assert cells(dataset)["a"] == ["1200.5", "-3", "-4"]
    assert cells(dataset)["c"] == ["$1", "€2", "$3"]
    assert "b is text, as its numbers have a unit: '7 kg'" in dataset.summary
    assert (
        "kg reads '1.250' as 1250" in opened(write("kg\n1.250\n"), table=True, decimal=",").summary
    )


def test_a_day_at_midnight_is_the_day(write):
    path = write("at\n2024-01-02 00:00:00\n2024-01-02T00:00\n2024-01-02\n")
    assert cells(opened(path, table=True))["at"] == ["2024-01-02"] * 3


@pytest.mark.parametrize("day", ["31/02/2024", "01/02/24"])
def test_a_date_that_does_not_fit_the_format_is_named(write, day):
    with pytest.raises(InputError, match=f"'{day}' is not like"):
        opened(write(f"day\n{day}\n01/02/2024\n03/02/2025\n"), table=True, date_format="%d/%m/%Y")


def test_labels_that_only_look_alike_meet(write):
    found = baskets(opened(write("rye\u00a0bread,10²\nＲｙｅ bread\n102\n")))
    assert found == [{"rye bread", "10²"}, {"rye bread"}, {"102"}]


def test_negative_numbers_as_accountants_write_them(write):
    found = cells(opened(write("sum,grade\n(5),2-\n7-,2+\n−1.5,1\n3,1\n"), table=True))
    assert found == {"sum": ["-5", "-7", "-1.5", "3"], "grade": ["2-", "2+", "1", "1"]}


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1,234", "1234", "1.234"), ("1.234", "1.234", "1234")]
)
def test_a_mark_that_could_be_either_must_be_stated(write, cell, point, comma):
    path = write(f"a;b\n{cell};x\n7;y\n")
    with pytest.raises(InputError, match="--decimal"):
        opened(path, table=True)
    assert cells(opened(path, table=True, decimal="."))["a"] == [point, "7"]
    assert cells(opened(path, table=True, decimal=","))["a"] == [comma, "7"]


def test_a_column_with_both_decimal_marks(write):
    assert cells(opened(write('v\n"2,5"\n3.5\n'), table=True))["v"] == ["2.5", "3.5"]
    both = write('v\n1.234\n"2,5"\n3.5\n')
    for decimal in None, ",":
        with pytest.raises(InputError, match="could be read two ways"):
            opened(both, table=True, decimal=decimal)


def test_records_that_resemble_totals_or_a_header_are_kept(write):
    knees = "op,died\nPartial,1\nTotal,0\nPartial,0\nTotal,1\n"
    assert opened(write(knees), table=True).rows == 4
    assert opened(pl.DataFrame({"tea": ["tea", "tea"], "jam": ["jam", "-"]}), table=True).rows == 2


def test_baskets_that_either_separator_could_part(write):
    path = write("rolls, white;butter\nrolls, white;jam;butter\nrolls, white\nmilk\n")
    with pytest.raises(InputError, match="--separator semicolon"):
        opened(path, layout="baskets")
    assert baskets(opened(path, separator="semicolon"))[0] == {"rolls, white", "butter"}


def test_another_column_settles_the_mark(write):
    assert cells(opened(write("a;b\n1.234;0,5\n7;2\n"), table=True))["a"] == ["1234", "7"]
    assert cells(opened(write('a,b\n"1,234",0.5\n7,2\n'), table=True))["a"] == ["1234", "7"]


def test_codes_keep_their_spelling_and_every_digit(write):
    path = write("zip,card\n007,12345678901234567890123\n120,12345678901234567890124\n")
    frame = next(opened(path, table=True).parts.each(lambda frame: frame))
    assert frame["zip"].to_list() == ["007", "120"]
    assert frame["card"].n_unique() == 2


@pytest.mark.parametrize(("late", "key"), [("2.5", "2.5"), ("NA", None), ("high", "high")])
def test_a_column_may_change_far_below_its_head(write, late, key):
    path = write("a,b\n" + "1,x\n" * 30_000 + f"{late},y\n")
    assert cells(opened(path, table=True))["a"][-2:] == ["1", key]


def test_gzip(write, monkeypatch):
    packed = gzip.compress(TABLE.encode())
    assert cells(opened(write(packed, "a.CSV.gz"), table=True)) == CELLS
    with pytest.raises(InputError, match="whole gzip"):
        opened(write(packed[:-9], "a.csv.gz"), table=True)
    monkeypatch.setattr(encoding, "MAX_UNPACKED", 10)
    with pytest.raises(RefusedError, match="Unpack it"):
        opened(write(packed, "a.csv.gz"), table=True)


@pytest.mark.parametrize("name", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_must_be_named(write, name):
    path = write(TABLE.encode(name))
    with pytest.raises(InputError, match=r"not UTF-8.*--encoding"):
        opened(path, table=True)
    assert cells(opened(path, table=True, encoding=name)) == CELLS


def test_a_file_with_no_header_needs_names(write):
    path = write(TABLE.partition("\n")[2])
    with pytest.raises(InputError, match="--columns"):
        opened(path, table=True)
    assert cells(opened(path, table=True, columns="age,bmi,city")) == CELLS
    with pytest.raises(InputError, match="3 cells, but --columns names 2"):
        opened(path, table=True, columns="age,bmi")
    with pytest.raises(InputError, match="--columns"):
        opened(write("sunny,no\nrain,yes\nsunny,no\n"), table=True)


def test_names_given_for_a_file_with_a_header(write):
    assert cells(opened(write(TABLE), table=True, columns="Age,BMI,City")) == CELLS
    with pytest.raises(InputError, match="--skip-lines 1"):
        opened(write(TABLE), table=True, columns="a,b,c")
    assert opened(write(TABLE), table=True, columns="a,b,c", skip_lines=1).rows == 3


def test_a_header_of_numbers_can_be_insisted_on(write):
    path = write("2023,2024\n5,6\n7,8\n")
    with pytest.raises(InputError, match="--skip-lines 0"):
        opened(path, table=True)
    assert opened(path, table=True, skip_lines=0).columns == ["2023", "2024"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE + "1,2,Paris, TX\n", "3 columns, but line 5 has 4"),
        (TABLE + "30,Paris\n", "3 columns, but line 5 has 2"),
        (TABLE + '1,2,"Paris\n3,4,Rome\n', "quote on line 5"),
        ("a,A \nx,y\n", "Two columns"),
        ("a,,c\nx,y,z\n", "Column 2 has values but no name"),
        ("a,b\n" + "x,y\n" * 30_000 + "x,y,z\n", "line 30002"),
        (b"a,b\n" + b"x,y\n" * 30_000 + b"x,\xe9\n", "line 30002"),
    ],
    ids=range(7),
)
def test_a_broken_table_is_refused_with_its_place(write, text, message):
    with pytest.raises(InputError, match=rf"site\.csv: .*{message}"):
        opened(write(text), table=True)


def test_a_missing_file(write):
    with pytest.raises(InputError, match=r"Did you mean 'site\.csv'"):
        opened(write(TABLE).with_name("sites.csv"))


@pytest.mark.parametrize("text", ["", "\n\n", "age,bmi\n", "age,bmi"])
def test_a_site_may_have_no_rows(write, text):
    dataset = opened(write(text), table=True)
    assert (dataset.rows, dataset.columns) == (0, ["age", "bmi"] * ("age" in text))


@pytest.mark.parametrize("lead", [0, 20_000])
def test_inch_marks_do_not_join_lines(write, lead):
    path = write("size,kind\n" + "a,b\n" * lead + '5" disk,x\n3" nail,y\nz,w\n')
    assert cells(opened(path, table=True))["size"][lead:] == ['5" disk', '3" nail', "z"]


@pytest.mark.parametrize("seed", range(40))
def test_any_cells_that_the_csv_module_writes_come_back(write, seed):
    rng = random.Random(seed)
    width = rng.randint(2, 4)
    words = ["a", "b,c", "d;e", 'f"g', '"', "h\ni", "é", "=1+1", "j\tk", "#", ""]
    rows = [[f"r{n}", *rng.choices(words, k=width - 1)] for n in range(rng.randint(1, 12))]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=rng.choice(",;\t"), quoting=rng.choice([0, 1]))
    writer.writerows([[f"column {n}" for n in range(width)], *rows])
    frame = read_frame(write(text.getvalue()), Reading())
    assert [list(row) for row in frame.fill_null("").rows()] == rows


def test_rows_for_prediction_are_as_written_and_can_be_understood(write):
    reading = Reading(rename={"gewicht": "weight"})
    written, frame = understand(write(";Gewicht\n007;1,50\n\n008;NA\n"), reading, ["weight"])
    assert written.rows() == [("007", "1,50"), ("008", "NA")]
    assert frame.rows() == [(1.5,), (None,)]
    assert understand(write('x,other\n7,"1,200"\n'), Reading(), ["x"])[1].rows() == [(7,)]
    assert read_frame(pl.DataFrame({"a": [None, 1]}), Reading()).height == 2
