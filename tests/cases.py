"""Seeded inputs, and checks of a result's JSON against the plain miners."""

import json
import random
from collections import Counter
from fractions import Fraction
from math import ceil

import polars as pl

from tests import oracle


def document(result):
    return json.loads(result.to_json())


def content(result):
    """What must be the same under every protocol."""
    found = document(getattr(result, "tree_", result))
    return {key: value for key, value in found.items() if key != "run"}


def counts_of(result):
    return {frozenset(each["items"]): each.get("count") for each in document(result)["itemsets"]}


def rules_of(result):
    return {
        (frozenset(each["antecedent"]), frozenset(each["consequent"])): each
        for each in document(result)["rules"]
    }


def scatter(rng, rows, sites):
    """Any split of the rows: uneven, and now and then with an empty site."""
    weights = [rng.choice([0, 1, 1, 5]) for _ in range(sites - 1)] + [1]
    hands = [[] for _ in range(sites)]
    for row in rows:
        rng.choices(hands, weights)[0].append(row)
    rng.shuffle(hands)
    return hands


def random_baskets(rng):
    items = [f"i{n}" for n in range(rng.randint(2, 9))]
    chances = [rng.uniform(0.1, 0.8) for _ in items]
    return [
        [item for item, chance in zip(items, chances, strict=True) if rng.random() < chance]
        or [items[0]]
        for _ in range(rng.randint(1, 120))
    ]


def random_rows(rng, most=150):
    classes = ["p", "q", "r", "s"][: rng.randint(2, 4)]
    rows = []
    for _ in range(rng.randint(40, most)):
        row = {
            "a": rng.choices("uvwxy", [9, 9, 5, 1, 0.3])[0],
            "n": rng.randint(-20, 60),
            "b": rng.choice("mn"),
            "x": round(rng.expovariate(0.5), 2) * (rng.random() < 0.6),
        }
        signal = (row["a"] == "u") + (row["n"] > 15) + (row["x"] > 1)
        row["y"] = classes[signal % len(classes)] if rng.random() < 0.75 else rng.choice(classes)
        rows.append({key: None if rng.random() < 0.06 else cell for key, cell in row.items()})
    return rows


SCHEMA = {"a": pl.String, "n": pl.Int64, "b": pl.String, "x": pl.Float64, "y": pl.String}


def rules_case(seed, sites=None):
    rng = random.Random(seed)
    baskets = random_baskets(rng)
    options = {
        "min_support": Fraction(rng.randint(2, 40), 100),
        "min_confidence": Fraction(rng.randint(0, 10), 10),
        "min_rows": rng.choice([1, 1, 3, 8]),
    }
    return baskets, scatter(rng, baskets, sites or rng.randint(2, 6)), options


def tree_case(seed, sites=None):
    rng = random.Random(seed)
    rows = random_rows(rng)
    hands = [pl.DataFrame(hand, SCHEMA) for hand in scatter(rng, rows, sites or rng.randint(2, 6))]
    options = {"min_rows": rng.choice([1, 1, 2, 5]), "max_depth": rng.choice([1, 3, 4])}
    return rows, hands, options


def check_rules(result, baskets, reveal, min_support, min_confidence, min_rows):
    total = len(baskets)
    counts = oracle.itemsets(baskets, max(ceil(min_support * total), min_rows))
    found = document(result)
    assert {frozenset(each["items"]) for each in found["itemsets"]} == set(counts)
    for each in found["itemsets"]:
        count = counts[frozenset(each["items"])]
        support = {"exact": count / total, "rounded": oracle.two_digits(Fraction(count, total))}
        assert each.get("support") == support.get(reveal)
        assert each.get("count") == (count if reveal == "exact" else None)
    expected = oracle.rules(counts, min_confidence)
    assert len(found["rules"]) == len(expected)
    for rule, each in rules_of(result).items():
        confidence = {"exact": float(expected[rule]), "rounded": int(expected[rule] * 100) / 100}
        assert each.get("confidence") == confidence.get(reveal)


def paths(node, path=()):
    yield path, node
    branches = dict(node.get("branches", {}))
    branches |= {name: node[name] for name in ("missing", "other") if name in node}
    for name, child in branches.items():
        yield from paths(child, (*path, (node["column"], node.get("threshold"), name)))


def check_tree(result, rows, reveal, min_rows, max_depth, columns="anbx"):
    found = document(getattr(result, "tree_", result))
    edges = {f["name"]: f["edges"] for f in found["features"] if "edges" in f}
    expected = oracle.tree(rows, "y", columns, edges, min_rows, max_depth)
    ours = dict(paths(found["root"]))
    for path, (label, _) in expected.items():
        if path not in ours:  # only a leaf with its parent's label may be left out
            assert label == ours[path[:-1]]["label"]
    for path, node in ours.items():
        label, counts = expected.get(path) or (ours[path[:-1]]["label"], Counter())
        assert node["label"] == label
        assert ("column" in node) == any(other[:-1] == path for other in expected if other)
        shown = all(count >= min_rows for count in counts.values())
        exact = {name: counts[name] for name in found["classes"]}
        assert node.get("counts") == (exact if shown and reveal == "exact" else None)
        if shown and counts and reveal == "rounded":
            total = counts.total()
            assert node["proportions"] == {k: 100 * n // total / 100 for k, n in exact.items()}
        else:
            assert "proportions" not in node
