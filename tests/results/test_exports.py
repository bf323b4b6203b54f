import csv
import io
import json
import shutil
import subprocess
import zipfile
from xml.etree import ElementTree

import polars as pl
import pytest

from tests.results import samples
from tests.results.samples import HOSTILE
from veilmine.errors import InputError
from veilmine.results.exports import MODULES, exporter
from veilmine.results.exports.csv import table


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def records(data):
    return list(csv.reader(io.StringIO(data.decode(), newline="")))


def texts(svg):
    return {element.text for element in ElementTree.fromstring(svg).iter()}


@pytest.mark.parametrize("result", samples.every_kind(), ids=repr)
def test_every_result_saves_in_every_format(result, tmp_path):
    for extension in MODULES:
        result.save(tmp_path / f"a.b{extension.upper()}")
    assert len(list(tmp_path.iterdir())) == len(MODULES)
    frame = result.to_polars()
    assert pl.read_parquet(tmp_path / "a.b.PARQUET").equals(frame)
    assert pl.read_csv(tmp_path / "a.b.CSV").shape == frame.shape
    assert ElementTree.parse(tmp_path / "a.b.SVG").getroot().tag.endswith("svg")
    assert ElementTree.parse(tmp_path / "a.b.PMML").getroot().tag.endswith("PMML")
    assert "<script" not in result._repr_html_() and "<img" not in result._repr_html_()


def test_an_unknown_extension_writes_nothing(tmp_path):
    with pytest.raises(InputError, match=r"\.json, \.csv"):
        samples.tree().save(tmp_path / "tree.xlsx")
    assert not list(tmp_path.iterdir())


def test_parquet_records_the_run():
    about = pl.read_parquet_metadata(io.BytesIO(exporter(".parquet")(samples.rules())))
    assert json.loads(about["veilmine"])["run"]["sites"] == ["north", "south", "west"]


def test_labels_can_be_read_back_from_csv():
    labels = [*HOSTILE, '"quoted"', "{brace}", "two\nlines"]
    result = samples.itemsets([[label, "plain"] for label in labels], min_count=1)
    cells = [row[0] for row in records(exporter(".csv")(result))[1:]]
    parsed = [next(csv.reader([cell[1:-1]], skipinitialspace=True)) for cell in cells]
    assert parsed == result.to_polars()["itemsets"].to_list()


FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(1)", "\t=1+1", " =1+1", "-A1", '=HYPERLINK("x")']
HARMLESS = ["-5", "-0.25", "+3", "-1e-05", "-1,5", "-7%", "-", "<=50K", "a=b", "^x$", "*"]


def test_formulas_are_disarmed_and_numbers_are_not():
    rows = records(table(pl.DataFrame({"=name": FORMULAS + HARMLESS, "^n$": -1.5, "*": "=x"})))
    assert rows[0] == ["'=name", "^n$", "*"] and rows[1][1:] == ["-1.5", "'=x"]
    assert [row[0] for row in rows[1:]] == ["'" + cell for cell in FORMULAS] + HARMLESS


@needs("soffice")
def test_a_spreadsheet_finds_no_formula(tmp_path):
    files = {
        "unguarded": b"a\n=1+1\n",
        "rules": exporter(".csv")(samples.hostile_rules()),
        "tree": exporter(".csv")(samples.hostile_tree()),
        "rows": table(pl.DataFrame({"=2+2": FORMULAS + HARMLESS})),
    }
    for name, data in files.items():
        (tmp_path / f"{name}.csv").write_bytes(data)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx"]
    subprocess.run([*command, *(f"{name}.csv" for name in files)], cwd=tmp_path, check=True)
    for name in files:
        with zipfile.ZipFile(tmp_path / f"{name}.xlsx") as book:
            assert (b"</f>" in book.read("xl/worksheets/sheet1.xml")) == (name == "unguarded")


def graphviz(result):
    data = exporter(".dot")(result)
    done = subprocess.run(["dot", "-Tsvg"], input=data, capture_output=True, check=True)
    assert not done.stderr
    return done.stdout


@needs("dot")
def test_graphviz_renders_everything():
    for result in samples.every_kind():
        assert b"</svg>" in graphviz(result)


@pytest.mark.parametrize("draw", [exporter(".svg"), pytest.param(graphviz, marks=needs("dot"))])
def test_labels_stay_text_in_pictures(draw):
    assert set(HOSTILE) <= texts(draw(samples.hostile_rules()))
    assert set(HOSTILE) <= texts(draw(samples.hostile_tree()))
    assert {"a\\x00b", "&lt;"} <= texts(draw(samples.rules([["a\0b", "&lt;"]] * 3)))
