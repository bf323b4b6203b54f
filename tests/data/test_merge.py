import random
from fractions import Fraction
from math import prod

import numpy as np
import polars as pl
import pytest

from veilmine.data.dataset import BasketBlock, Baskets, Table
from veilmine.data.merge import merge
from veilmine.data.parts import Held
from veilmine.errors import InputError


def table(ids, **columns):
    frame = pl.DataFrame(columns)
    return Table(rows=len(ids), ids=pl.Series(ids), columns=list(columns), parts=Held([frame]))


def cells(merged):
    return next(merged.parts.each(lambda frame: frame.to_dict(as_series=False)))


def baskets(**by_id):
    labels = sorted({item for basket in by_id.values() for item in basket})
    items = np.array([labels.index(item) for basket in by_id.values() for item in basket])
    offsets = np.cumsum([0, *map(len, by_id.values())])
    block = BasketBlock([label.lower() for label in labels], labels, offsets, items)
    return Baskets(rows=len(by_id), ids=pl.Series(list(by_id)), parts=Held([block]))


def test_first_takes_the_first_site_that_has_a_value():
    a = table(["1", "2", "3"], Town=["Ayr", " N/A", None], age=[30.5, float("nan"), 7.0])
    b = table(["4", "3", "2", "1"], job=["x", "y", "?", "z"], town=["Bath", "", "Ely", "Rye"])
    merged = merge({"a": a, "b": b}, {})
    assert merged.ids.to_list() == ["1", "2", "3", "4"]
    assert cells(merged) == {
        "Town": ["Ayr", "Ely", None, "Bath"],
        "age": [30.5, None, 7.0, None],
        "job": ["z", None, "y", "x"],
    }


@pytest.mark.parametrize(
    ("rule", "one", "two", "expected"),
    [
        ("sum", 0.1, 0.2, "0.3"),
        ("sum", 20, 20, "40"),
        ("sum", " 1.50", 98.5, "100"),
        ("sum", 2**62, 2**62, str(2**63)),
        ("sum", "1e30", "1e-2", f"{10**30}.01"),
        ("product", "1.1", 1.1, "1.21"),
        ("product", -1, 0, "0"),
        ("min", "10", "9", "9"),
        ("max", 2**60 + 1, float(2**40), str(2**60 + 1)),
        ("first", 2**60 + 1, 0.5, str(2**60 + 1)),
    ],
)
def test_arithmetic_is_exact(rule, one, two, expected):
    sites = {"a": table(["1"], loan=[one]), "b": table(["1"], loan=[two])}
    assert cells(merge(sites, {"LOAN": rule})) == {"loan": [expected]}


@pytest.mark.parametrize("seed", range(10))
def test_every_rule_against_fractions(seed):
    rng = random.Random(seed)
    rules = {"first": lambda values: values[0], "sum": sum, "product": prod, "min": min, "max": max}
    texts = ["NA", None, "0", "-2.50", "0.1", "0.2", "1e3", "20", "20.0", ".7"]
    records = [
        {str(key): rng.choice(texts) for key in rng.sample(range(30), rng.randint(1, 25))}
        for _ in range(rng.randint(1, 4))
    ]
    sites = {
        str(site): table(list(held), **{rule: list(held.values()) for rule in rules})
        for site, held in enumerate(records)
    }
    merged = merge(sites, {rule: rule for rule in rules})
    for rule, results in cells(merged).items():
        for key, result in zip(merged.ids, results, strict=True):
            values = [Fraction(r[key]) for r in records if r.get(key) not in ("NA", None)]
            assert (result and Fraction(result)) == (rules[rule](values) if values else None)


@pytest.mark.parametrize("bad", ["plenty", "1e-999999999", float("inf")])
def test_text_under_arithmetic_is_that_sites_error(bad):
    sites = {"a": table(["1"], loan=["5"]), "b": table(["2"], loan=[bad])}
    with pytest.raises(InputError, match="site b has text") as caught:
        merge(sites, {"loan": "sum"})
    assert str(bad) not in str(caught.value)


def test_clear_stops():
    a, b = table(["1"], loan=[1]), table(["2"], age=[2])
    with pytest.raises(InputError, match="no id in common"):
        merge({"a": a, "b": b}, {})
    with pytest.raises(InputError, match="Did you mean 'loan'"):
        merge({"a": a}, {"loans": "sum"})
    with pytest.raises(InputError, match="two rules"):
        merge({"a": a}, {"loan": "sum", "Loan": "max"})
    with pytest.raises(InputError, match="--layout"):
        merge({"a": a, "b": baskets(x=["tea"])}, {})


def test_a_site_with_no_rows_changes_nothing():
    empty = Table(rows=0, columns=[], parts=Held([pl.DataFrame()]))
    sites = {"a": empty, "b": table(["1"], loan=[1]), "c": table(["2"], loan=[2])}
    assert cells(merge(sites, {})) == {"loan": [1, 2]}
    assert merge({"a": empty, "b": baskets(x=["tea"])}, {}).rows == 1


def test_baskets_take_the_union():
    a = baskets(x=["Milk", "tea"], y=["Milk"])
    b = baskets(z=["jam"], x=["milk", "jam"])
    merged = merge({"a": a, "b": b}, {})
    (block,) = merged.parts.each(lambda block: block)
    found = [
        sorted(block.spellings[i] for i in b) for b in np.split(block.items, block.offsets[1:-1])
    ]
    assert dict(zip(merged.ids, found, strict=True)) == {
        "x": ["Milk", "jam", "tea"],
        "y": ["Milk"],
        "z": ["jam"],
    }
