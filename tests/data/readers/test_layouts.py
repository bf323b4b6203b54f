import random

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.data.canonical import baskets, cells, opened
from veilmine.data.readers import deal, site_name
from veilmine.errors import InputError

ITEMS = [{"a", "b"}, {"a"}, {"b", "c"}]
LONG = {"basket_column": "Bill", "item_column": "item"}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a,b\na\nb,c\n", {}),
        ("a,a,b\nA \nc,b\n", {}),
        ("a,b,,\na,,,\n,,,\nb,c,,\n", {}),
        ("Item 1,Item 2\na,b\na,\nb,c\n", {}),
        ("a b\na\nb  c\n", {"separator": "space"}),
        ('"a,b"\na\n"b, c"\n', {"item_separator": ","}),
        ("a,b,c,d\n1,1,0,0\n1,0,0,0\n0,0,0,0\n0,1,1,0\n", {}),
        (",a,b,c\n0,True,True,False\n1,True,False,False\n2,False,True,True\n", {}),
        ("Sales\n\na,b,c\n1,1,\n1,,\n,1,1\n", {}),
        ("bill,a,b,c\n7,y,y,n\n8,y,?,n\n9,n,y,y\n", {"layout": "onehot", "basket_column": "bill"}),
        ("bill,item\n1,a\n2,a\n1,b\n3,b\n3,c\n3,c\n4,\n", LONG),
        ("bill,item\n1,a|b\n2,a\n3,b|c\n", {**LONG, "item_separator": "|"}),
        (
            "day,bill,item\n1,1,a\n1,1,b\n2,1,a\n2,2,b\n2,2,c\n",
            LONG | {"basket_column": "day,bill"},
        ),
    ],
)
def test_the_same_baskets_in_every_layout(write, text, options):
    assert baskets(opened(write(text), **options)) == ITEMS


@pytest.mark.parametrize(
    "source",
    [
        [["a", "b"], ["a"], [], ["b", "c", "c"]],
        [("a", "b"), {"a"}, frozenset("bc")],
        [["a", "b"], ["a", None], np.array(["b", "c"]), [float("nan")]],
        pd.Series([["a", "b"], ["a"], ["b", "c"]]),
        pd.DataFrame({"basket": [["a", "b"], ["a"], ["b", "c"]]}),
        pl.DataFrame({"basket": [["a", "b"], ["a"], None, [], ["b", "c"]]}),
        pl.LazyFrame({"a": [1, 1, 0], "b": [1.0, None, 1.0], "c": [False, False, True]}),
        pd.DataFrame({"a": [1, 1, 0], "b": [1, 0, 1], "c": [0, 0, 1]}, dtype="Sparse[bool]"),
    ],
    ids=range(8),
)
def test_the_same_baskets_from_python(source):
    assert baskets(opened(source)) == ITEMS


@pytest.mark.parametrize(
    "text", ["a,b\n" * 97 + "a\n" * 3, "a\n" + "a,b\n" * 30, "c\n" * 18 + "a,b\n" * 7, "a\nb\n"]
)
def test_ragged_lines_are_baskets_however_alike(write, text):
    assert baskets(opened(write(text))) == [set(line.split(",")) for line in text.split()]


def test_a_padded_frame_is_baskets_only_if_told():
    frame = pd.DataFrame([[1, 2], [1, None], [2, 3]])
    with pytest.raises(InputError, match="--layout"):
        opened(frame)
    assert baskets(opened(frame, layout="baskets")) == [{"1", "2"}, {"1"}, {"2", "3"}]


def test_a_label_is_text(write):
    assert baskets(opened(write("1,01,1.0,NA\n1\n")))[0] == {"1", "01", "1.0", "na"}
    long = write("bill,item\n1,1\n1,01\n1,1.0\n1,NA\n")
    assert baskets(opened(long, **LONG)) == [{"1", "01", "1.0", "na"}]
    assert baskets(opened([[1, "1", "01"], [2**70, -3]])) == [{"1", "01"}, {str(2**70), "-3"}]
    assert baskets(opened([["é", "e\u0301", "É ", "中文", "a,b"]])) == [{"é", "中文", "a,b"}]


def test_the_commonest_spelling_is_shown():
    block = next(opened([["milk"], ["Milk "], ["Milk"]]).parts.each(lambda block: block))
    assert block.spellings == ["Milk"]


@pytest.mark.parametrize("name", ["a.dat", "a.DAT", "a.txt"])
def test_numbers_parted_by_spaces(write, name):
    assert baskets(opened(write("1 2 \r\n\r\n3  4\r\n", name))) == [{"1", "2"}, {"3", "4"}]


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("outlook,play\nsunny,no\nrain,yes\n", "--layout"),
        ("milk,bread\nmilk,jam\n", "--layout"),
        ("age,drug\n30,x\n40,\n50,\n", "--layout"),
        ("age,sex,drug\n30,m,x\n40,f,y\n50,f\n", "--layout"),
        ("Ward report\nage,sex,drug\n30,m,x\n40,f,y\n", "--layout"),
        ("30,,x\n40,f,\n30,f,x\n", "--layout"),
        ("age,smoker,drug\n" + "30,smoker,x\n40,never,\n" * 15, "--layout"),
        ("north\nsite,age\n" + "north,30\n" * 30, "--layout"),
        ("bill,item\n1,a\n1,b\n", "--item-column"),
        ("milk bread\njam tea\n", "--separator"),
        ("Shop sales\n\na,b\na\nb,c\n", "--skip-lines 1"),
        ('"a,b"\n"a,c"\n"b,c"\n"a,b,c"\n', "--item-separator"),
    ],
    ids=lambda value: value[:20],
)
def test_doubt_is_a_question_and_not_a_guess(write, text, option):
    with pytest.raises(InputError, match=option):
        opened(write(text))


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (["a", "b"], {}, "A basket is a list"),
        ([[["a"], ["b"]]], {}, "An item is text"),
        ({"a": [1]}, {}, "type dict"),
        ([["a"]], {"table": True}, "named columns"),
        ([["a"]], {"table": True, "layout": "baskets"}, "grows from a table"),
        (pl.DataFrame({"a": [0, 2]}), {"layout": "onehot"}, "'a' holds 2"),
        (pl.DataFrame({"a": [1]}), {"item_column": "a"}, "needs both"),
        (pl.DataFrame({"bill": [1], "items": ["a"]}), LONG, "Did you mean 'items'"),
        (pl.DataFrame({"a": [{"b": 1}]}), {"table": True}, "Leave the column out"),
    ],
)
def test_misuse(source, options, message):
    with pytest.raises(InputError, match=message):
        opened(source, **options)


def test_frames_of_any_types_give_strings_and_numbers():
    frame = pd.DataFrame(
        {
            "mixed": [1, "x", None],
            "kind": pd.Categorical(["u", None, "v"]),
            "band": pd.cut([1, 5, 9], [0, 4, 10]),
            "flag": [True, False, True],
            "small": np.float32([0.1, np.nan, 2]),
            "count": pd.array([1, None, 3], "Int64"),
            "day": pd.to_datetime(["2024-01-02", None, "2024-03-04"]),
        }
    )
    assert cells(opened(frame)) == {
        "mixed": ["1", "x", None],
        "kind": ["u", None, "v"],
        "band": ["(0, 4]", "(4, 10]", "(4, 10]"],
        "flag": ["true", "false", "true"],
        "small": ["0.1", None, "2"],
        "count": ["1", None, "3"],
        "day": ["2024-01-02", None, "2024-03-04"],
    }


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ([{"a": 1, "b": 5}, {"a": 2}], {}),
        ([(1, 5), (2, None)], {"columns": "a,b"}),
        (np.array([[1, 5], [2, np.nan]]), {"columns": "a,b"}),
        (pd.DataFrame([[1, 5], [2, None]]), {"columns": "a,b"}),
    ],
)
def test_tables_from_rows(source, options):
    assert cells(opened(source, table=True, **options)) == {"a": ["1", "2"], "b": ["5", None]}


@pytest.mark.parametrize("seed", range(12))
def test_random_baskets_are_read_and_dealt_whole(seed):
    rng = random.Random(seed)
    pool = [rng.choice([str, int][: 1 + seed % 2])(n) for n in range(rng.choice([3, 70_000]))]
    pool = list(map(int, pool)) if seed % 3 == 0 else pool
    rows = [rng.choices(pool, k=rng.randint(0, 4)) for _ in range(rng.choice([0, 2, 40_000]))]
    expected = [set(map(str, row)) for row in rows if row]
    dataset = opened(rows)
    assert baskets(dataset) == expected
    assert [baskets(hand) for hand in deal(dataset, 3)] == [expected[n::3] for n in range(3)]


def test_a_table_is_dealt_with_its_ids():
    dataset = opened(pl.DataFrame({"id": list("pqr"), "a": [5, 6, 7]}), id_column="id")
    hands = [(cells(hand)["a"], hand.ids.to_list()) for hand in deal(dataset, 4)]
    assert hands == [(["5"], ["p"]), (["6"], ["q"]), (["7"], ["r"]), ([], [])]


def test_site_names():
    sources = ["in/north.csv.gz", [], "postgresql://ann:secret@db/x", "sqlite:///in/west.db"]
    assert list(map(site_name, sources, range(4))) == ["north", "site 2", "site 3", "west"]
