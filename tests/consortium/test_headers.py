"""Column names leave a site, so a record must never stand in for them."""

from pathlib import Path

import polars as pl
import pytest

from veilmine.consortium.holdings import Holding, Holdings, UnreadableError
from veilmine.consortium.roster import Agreed
from veilmine.errors import InputError
from veilmine.options import Reading

HEADER = "name,born,town,job,diagnosis\n"
RECORDS = "Ada,1815-12-10,London,poet,gout\nBob,1901-01-02,Leeds,cook,flu\nCy,,York,clerk,flu\n"
WORDS = "Ada,London,gout\nBob,Leeds,flu\nCy,York,flu\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def holding(text, forbid=(), **reading):
    Path("t.csv").write_text(text)
    return Holdings("a", {"t": Holding("t.csv", Reading(**reading))}, Agreed(), forbid)


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        (RECORDS, {}),
        ("Ada,HIV,unknown\nBob,flu,40\nAda,HIV,unknown\nDi,flu,51\n", {}),
        (RECORDS, {"layout": "table"}),
        (HEADER + RECORDS, {"layout": "table", "skip_lines": 1}),
        ("Ada,London,36\nBob,Leeds,41.5\nCy,York,7\n", {}),
        ("Ada,London,flu\nBob,Leeds,gout\nCy,York,flu\n", {}),
        ("P01,London,gout\nP02,Leeds,flu\nP03,York,flu\n", {}),
    ],
)
def test_a_first_record_is_not_offered(text, reading):
    with pytest.raises(UnreadableError, match="may be a record"):
        holding(text, **reading).offer("t")


def test_names_that_are_known_to_be_names_are_offered():
    text = "smoker,age,town\nsmoker,30,Leeds\nnever,40,York\n"
    assert holding(text, columns=("smoker", "age", "town")).offer("t", True).columns[0] == "smoker"
    assert holding(text, ["town"]).offer("t").columns == ("smoker", "age")
    assert holding("5,6,7\n1,0,1\n0,1,1\n", layout="onehot").offer("t").kind == "baskets"
    pl.DataFrame({"2024": [3, 4]}).write_parquet("t.parquet")
    typed = Holdings("a", {"t": Holding("t.parquet", Reading())}, Agreed(), ())
    assert typed.offer("t", True).columns == ("2024",)


@pytest.mark.parametrize("later", [WORDS, "patient,town,diagnosis\n" + WORDS])
def test_a_forbidden_column_does_not_come_back_under_another_name(later):
    holdings = holding("name,town,diagnosis\n" + WORDS, ["name"], layout="table")
    assert holdings.offer("t").columns == ("town", "diagnosis")
    Path("t.csv").write_text(later)
    with pytest.raises(UnreadableError, match="restart"):
        holdings.offer("t")
    Path("t.csv").write_text("town,diagnosis\nLondon,gout\nLeeds,flu\n")
    assert holdings.offer("t").columns == ("town", "diagnosis")


@pytest.mark.parametrize("item", ["flu", "gout"])
def test_a_free_refusal_does_not_show_whether_a_cohort_is_empty(item):
    reading = {"basket_column": ("visit",), "item_column": "item", "where": f"item = '{item}'"}
    with pytest.raises(InputError, match="holds 't' as baskets"):
        holding("visit,item\n1,flu\n2,flu\n", **reading).offer("t", True)
