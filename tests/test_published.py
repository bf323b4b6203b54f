"""Answers that others got on public data, under `shares` on three sites."""

import re
from collections import Counter

import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier

import veilmine
from tests import cases
from tests.published import ADULT


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("chess", {"90%": 622, "80%": 8227, "70%": 48731}),
        ("mushroom", {"50%": 153, "30%": 2735, "20%": 53583, "10%": 574431}),
        ("retail", {"1%": 159, "0.5%": 580, "0.1%": 7589}),
        ("T10I4D100K", {"1%": 385, "0.5%": 1073, "0.1%": 27532}),
    ],
)
def test_numbers_of_itemsets(public_data, name, answers):
    for support, expected in answers.items():
        found = veilmine.frequent_itemsets([public_data / f"baskets/{name}.dat"], support)
        assert len(found) == expected
        assert found.run.rounds <= 6 * (len(found.found.levels) + 1)


@pytest.mark.parametrize(
    ("name", "least", "closed", "maximal"), [("chess", 2557, 5083, 226), ("retail", 89, 7572, 3452)]
)
def test_closed_and_maximal_are_as_many_as_pyfim_finds(public_data, name, least, closed, maximal):
    sites = [public_data / f"baskets/{name}.dat"]
    assert len(veilmine.frequent_itemsets(sites, min_count=least, closed=True)) == closed
    assert len(veilmine.frequent_itemsets(sites, min_count=least, maximal=True)) == maximal


@pytest.mark.parametrize(("name", "least"), [("retail", 1000), ("T10I4D100K", 500)])
def test_listings(public_data, name, least):
    text = (public_data / f"published/{name}_min{least}_itemsets.txt").read_text()
    listed = re.findall(r"^([\d ]+?) *(?:\(|#SUP: )(\d+)\)?\s*$", text, re.MULTILINE)
    found = veilmine.frequent_itemsets([public_data / f"baskets/{name}.dat"], min_count=least)
    assert cases.counts_of(found) == {frozenset(items.split()): int(n) for items, n in listed}


@pytest.mark.parametrize(("name", "expected"), [("retail", 731), ("T10I4D100K", 277447)])
def test_numbers_of_rules(public_data, name, expected):
    found = veilmine.association_rules([public_data / f"baskets/{name}.dat"], "0.1%", 0.8)
    assert len(found) == expected


@pytest.mark.parametrize("reveal", ["patterns", "exact"])
@pytest.mark.parametrize(
    ("support", "confidence", "single", "every"), [(0.006, 0.25, 463, 467), (0.001, 0.8, 410, 413)]
)
def test_groceries(public_data, reveal, support, confidence, single, every):
    path = public_data / "baskets/groceries.csv"
    rules = cases.rules_of(veilmine.association_rules([path], support, confidence, reveal=reveal))
    assert (sum(len(right) == 1 for _, right in rules), len(rules)) == (single, every)
    if (reveal, confidence) == ("exact", 0.8):
        assert sum(rule["confidence"] == 0.8 for rule in rules.values()) == 39


def test_bread_basket(public_data):
    path = public_data / "baskets/BreadBasket_DMS.csv"
    found = veilmine.frequent_itemsets([path], 0.4, basket_column="Transaction", item_column="Item")
    assert (cases.counts_of(found), found.found.rows) == ({frozenset(["Coffee"]): 4528}, 9531)


def test_supermarket(public_data):
    found = veilmine.frequent_itemsets([public_data / "tables/supermarket.arff"], min_count=694)
    lengths = Counter(map(len, cases.counts_of(found)))
    assert [lengths[k] for k in sorted(lengths)] == [44, 380, 910, 633, 105, 1]


def test_contact_lenses(public_data):
    tree = veilmine.DecisionTree().fit(
        [public_data / "tables/contact-lenses.arff"], "contact-lenses"
    )
    nodes = cases.paths(cases.content(tree)["root"])
    assert {" ".join(s[2] for s in path): n["label"] for path, n in nodes if "column" not in n} == {
        "reduced": "none",
        "normal no young": "soft",
        "normal no pre-presbyopic": "soft",
        "normal no presbyopic myope": "none",
        "normal no presbyopic hypermetrope": "soft",
        "normal yes myope": "hard",
        "normal yes hypermetrope young": "hard",
        "normal yes hypermetrope pre-presbyopic": "none",
        "normal yes hypermetrope presbyopic": "none",
    }


def test_balance_scale_has_one_tree_whatever_the_split(public_data):
    frame = pl.read_csv(public_data / "tables/balance-scale.csv")
    mixed = frame.sample(fraction=1, shuffle=True, seed=1)
    one, other = (
        cases.content(veilmine.DecisionTree().fit(sites, "Class Name"))
        for sites in ([frame], [mixed[:7], mixed[7:]])
    )
    assert one == other


def adult(folder):
    train, test = (
        pl.read_csv(folder / name, has_header=False, new_columns=ADULT).drop_nulls()
        for name in ("adult.data", "adult-test.csv")
    )
    stripped = pl.col(pl.String).str.strip_chars(" .")
    return train.with_columns(stripped), test.with_columns(stripped), "income"


def bank(folder):
    frame = pl.read_csv(folder / "bank-full.csv", separator=";")
    fifth = pl.int_range(pl.len()) % 5 == 4
    return frame.filter(~fifth), frame.filter(fifth), "y"


@pytest.mark.parametrize("load", [adult, bank])
def test_within_a_point_of_scikit_learn(public_data, load):
    train, test, target = load(public_data / "tables")
    every = pl.concat([train, test]).drop(target)
    numbers = [c.cast(pl.Float64, strict=False) for c in every]
    coded = pl.concat(
        [
            c.to_dummies() if n.has_nulls() else n.to_frame()
            for c, n in zip(every, numbers, strict=True)
        ],
        how="horizontal",
    ).to_numpy()
    peer = DecisionTreeClassifier(criterion="entropy", max_depth=6, random_state=0)
    theirs = peer.fit(coded[: len(train)], train[target]).score(coded[len(train) :], test[target])
    ours = veilmine.DecisionTree(max_depth=6, min_rows=20).fit([train], target)
    assert ours.score(test) >= theirs - 0.01


def test_a_rare_outcome_is_found(public_data):
    train, test, target = bank(public_data / "tables")
    tree = veilmine.DecisionTree(positive="yes", cutoff=0.12, prune=0.001).fit([train], target)
    score = tree.tree_.evaluate(test)
    assert min(score.sensitivity, score.specificity) >= 0.8
