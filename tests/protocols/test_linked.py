import random
from collections import Counter
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import veilmine
from tests import cases
from tests.published import ADULT
from veilmine.errors import InputError, RefusedError
from veilmine.options import REVEALS
from veilmine.protocols.linked import gadgets, rows


def overlapping(seed):
    """2 to 5 sites, with any overlap of people and columns, and their own values for each."""
    rng = random.Random(seed)
    sites, share = rng.randint(2, 5), rng.choice([0, 0.3, 0.7, 1])
    truth = cases.random_rows(rng)
    frames = []
    for site in range(sites):
        names = [name for name in cases.SCHEMA if not share or not site or rng.random() < 0.6] or [
            "b"
        ]
        chance = share * rng.choice([1, 1, 0.1])
        people = [
            p
            for p in range(len(truth))
            if p % sites == site or rng.random() < chance or (share and p < 9)
        ]
        rng.shuffle(people)
        table = [dict(rng.choice(truth) if rng.random() < 0.3 else truth[p]) for p in people]
        frame = pl.DataFrame(table, cases.SCHEMA).select(names)
        if site == 1 and seed % 4 == 0:
            frame = frame.with_columns(pl.all().drop_nulls().first())
        frames.append(frame.with_columns(id=pl.Series([f"P{p}" for p in people])))
    merge = {name: rng.choice(["first", "sum", "min", "max"]) for name in "nx"}
    return frames, {"id_column": "id", "merge": merge, "min_rows": rng.choice([1, 2, 5])}


def pandas_merge(frames, merge):
    def total(values):
        held = [Decimal(str(value)) for value in values.dropna()]
        return float(sum(held)) if held else None

    how = {name: merge.get(name, "first") for name in cases.SCHEMA}
    stacked = pd.concat([frame.to_pandas() for frame in frames])
    merged = stacked.groupby("id").agg({n: total if r == "sum" else r for n, r in how.items()})
    return merged.astype(object).where(merged.notna(), None).to_dict("records")


@pytest.mark.parametrize("seed", range(24))
def test_trees_equal_pooled_and_a_pandas_merge(seed):
    frames, options = overlapping(seed)
    reveal = REVEALS[seed % 3]
    tree = veilmine.DecisionTree(max_depth=3, reveal=reveal, **options).fit(frames, "y")
    cases.check_tree(tree, pandas_merge(frames, options["merge"]), reveal, options["min_rows"], 3)
    ours = cases.content(tree)
    assert ours == cases.content(tree.set_params(protocol="pooled").fit(frames, "y"))


@pytest.mark.parametrize("seed", range(9))
def test_rules_on_tables_equal_pooled(seed):
    frames, options = overlapping(seed)
    options |= {"layout": "table", "reveal": REVEALS[seed % 3], "bins": 3}
    ours, pooled = (
        veilmine.association_rules(frames, 0.06, 0.5, protocol=protocol, **options)
        for protocol in ("shares", "pooled")
    )
    assert len(ours) and cases.content(ours) == cases.content(pooled)


@pytest.mark.parametrize("seed", range(3))
def test_holdout_equals_pooled(seed):
    frames, options = overlapping(seed)
    ours, pooled = (
        veilmine.DecisionTree(max_depth=2, holdout=0.3, protocol=protocol, **options).fit(
            frames, "y"
        )
        for protocol in ("shares", "pooled")
    )
    assert ours.tree_.found.evaluation.accuracy and cases.content(ours) == cases.content(pooled)


def shops(baskets, count, rng):
    """Each purchase at one shop, and some at two."""
    lists = [[] for _ in range(count)]
    for customer, basket in enumerate(baskets):
        for item in basket:
            for shop in rng.choices(lists, k=rng.choice([1, 1, 2])):
                shop.append((f"C{customer}", item))
    schema = {"customer": pl.String, "item": pl.String}
    return [pl.DataFrame(each, schema, orient="row") for each in lists]


LONG = {"id_column": "customer", "item_column": "item"}


@pytest.mark.parametrize("seed", range(12))
def test_baskets_merge_by_union(seed):
    baskets, _, options = cases.rules_case(seed)
    frames, reveal = shops(baskets, 2 + seed % 4, random.Random(seed)), REVEALS[seed % 3]
    found = veilmine.association_rules(frames, reveal=reveal, **LONG, **options)
    cases.check_rules(found, baskets, reveal, **options)


def test_groceries_over_three_shops(public_data):
    lines = (public_data / "baskets/groceries.csv").read_text().splitlines()
    frames = shops([line.split(",") for line in lines], 3, random.Random(0))
    found = cases.rules_of(veilmine.association_rules(frames, 0.006, 0.25, **LONG))
    assert Counter(len(right) for _, right in found) == {1: 463, 2: 4}


def test_adult_by_columns(public_data):
    adult = pl.read_csv(public_data / "tables/adult.data", has_header=False, new_columns=ADULT)
    adult = adult.drop_nulls().with_row_index("id")
    frames = [
        adult.select("id", *ADULT[site::3]).sample(fraction=0.9, shuffle=True, seed=site)
        for site in range(3)
    ]
    ours, pooled = (
        veilmine.DecisionTree(max_depth=3, id_column="id", protocol=protocol).fit(frames, "income")
        for protocol in ("shares", "pooled")
    )
    assert cases.content(ours) == cases.content(pooled)


def test_one_person_at_five_sites_is_one_row():
    common = [(f"C{n}", "bread") for n in range(5)]
    frame = pl.DataFrame([*common, ("C0", "rare")], ["customer", "item"], orient="row")
    found = veilmine.frequent_itemsets([frame] * 5, min_count=1, min_rows=5, **LONG)
    assert cases.counts_of(found) == {frozenset(["bread"]): 5}


def test_ids_match_as_written(tmp_path):
    (tmp_path / "a.csv").write_text("customer,item\n17850,tea\n007,jam\n")
    (tmp_path / "b.csv").write_text("customer,item\n17850.0,milk\n7,bun\n")
    found = veilmine.frequent_itemsets(
        sorted(tmp_path.iterdir()), min_count=1, min_length=2, **LONG
    )
    assert cases.counts_of(found) == {frozenset(["tea", "milk"]): 1}
    (tmp_path / "b.csv").write_text("customer,item\n17850,milk\n,bun\n")
    with pytest.raises(InputError, match=r"b\.csv.*[Ll]ine 3"):
        veilmine.frequent_itemsets(sorted(tmp_path.iterdir()), min_count=1, **LONG)


def test_an_id_may_span_columns():
    bank = pl.DataFrame({"k": ["a", "a", "b", "b"], "j": [1, 2, 1, 2], "loan": list("xxyy")})
    insurer = pl.DataFrame({"j": [2, 1, 2, 1], "k": ["b", "b", "a", "a"], "claim": list("qqpp")})
    tree = veilmine.DecisionTree(id_column="k,j").fit([bank, insurer], "claim")
    assert tree.predict(bank).tolist() == list("ppqq")


def test_no_id_in_common_is_a_clear_stop():
    frames = [pl.DataFrame({"id": [1, 2], "a": ["u", "u"]}), pl.DataFrame({"id": [3], "y": ["p"]})]
    with pytest.raises(InputError, match="no id in common"):
        veilmine.DecisionTree(id_column="id").fit(frames, "y")


@pytest.mark.parametrize("protocol", ["shares", "pooled"])
def test_one_record_cannot_test_who_else_holds_it(protocol):
    bank = pl.DataFrame({"id": range(40), "y": ["p", "q"] * 20})
    tree = veilmine.DecisionTree(id_column="id", min_rows=5, protocol=protocol)
    for person in (7, 99):
        with pytest.raises(InputError, match="no id in common, or fewer than 5"):
            tree.fit([bank, pl.DataFrame({"id": [person], "a": ["u"]})], "y")
    empty = pl.DataFrame(schema={"id": pl.Int64, "a": pl.String})
    assert tree.fit([bank, empty], "y").classes_.tolist() == ["p", "q"]


def test_numbers_alone_and_neighbouring_floats():
    values = np.random.default_rng(0).normal(size=60)
    frames = [pl.DataFrame({"id": range(60), name: values}) for name in "xz"]
    assert len(veilmine.association_rules(frames, 0.05, 1, id_column="id"))
    low = pl.DataFrame({"id": range(8), "x": [1.0] * 8, "y": ["p", "q"] * 4})
    high = low.with_columns(x=pl.Series([1.0, np.nextafter(1, 2)] * 4))
    tree = veilmine.DecisionTree(id_column="id", merge="x=max").fit([low, high], "y")
    assert tree.score(high) == 1


@pytest.mark.parametrize("protocol", ["paillier", "fdm"])
def test_other_protocols_point_to_shares(protocol):
    with pytest.raises(InputError, match="shares, or the vault"):
        veilmine.DecisionTree(id_column="id", protocol=protocol).fit(overlapping(1)[0], "y")


def test_a_sum_is_never_rounded_in_silence():
    frames = [pl.DataFrame({"id": [1, 2], "n": [1 / 3, 2.0], "y": ["p", "q"]})] * 2
    with pytest.raises(InputError, match="six decimal places"):
        veilmine.DecisionTree(id_column="id", merge="n=sum").fit(frames, "y")


@pytest.mark.parametrize("limit", ["MEMORY_LIMIT", "TRAFFIC_LIMIT"])
def test_a_job_past_a_limit_is_refused_with_the_estimate(limit, monkeypatch):
    monkeypatch.setattr(rows, limit, 1000)
    frames, options = overlapping(2)
    with pytest.raises(RefusedError, match=f"GB of {limit.split('_')[0].lower()}"):
        veilmine.DecisionTree(**options).fit(frames, "y")


@pytest.mark.parametrize("width", [8, 16, 17, 22, 23, 32])
def test_products_through_floats_are_exact(width):
    dtype = np.int16 if width <= 16 else np.int32
    x, y = np.random.default_rng(0).integers(0, 2**32, (2, 4, gadgets.BLOCK)).astype(dtype)
    x[0], y[0], y[1] = -1, -(2 ** (width - 1)), 2 ** (width - 1) - 1
    expected = x.astype(object) @ y.astype(object).T % 2**width
    assert (gadgets.exact_product(x, y, width).astype(object) % 2**width == expected).all()
