"""One suite for every protocol, reveal level and kind of channel: results equal brute force."""

import random

import polars as pl
import pytest

import veilmine
from tests import cases
from tests.protocols import test_linked as linked
from veilmine.consortium.local import local_consortium
from veilmine.options import REVEALS

WAYS = [
    *((p, level) for p in ("shares", "paillier", "pooled") for level in REVEALS),
    ("fdm", "exact"),
]
SEEDS = {"shares": 20, "pooled": 20, "paillier": 1, "fdm": 4}
CASES = [(p, level, seed, False) for p, level in WAYS for seed in range(SEEDS[p])]
CASES += [(p, level, 0, True) for p, level in WAYS if p != "pooled"]
every_way = pytest.mark.parametrize(("protocol", "reveal", "seed", "remote"), CASES)
LINKED = next(case for case in map(linked.overlapping, range(5, 99)) if len(case[0]) == 3)


def site_count(protocol, seed):
    """Seed 0 is the consortium's."""
    return 3 + seed if protocol == "fdm" or not seed else None


@pytest.fixture(scope="module")
def consortium(tmp_path_factory):
    """A hub and three sites as separate processes."""
    folder = tmp_path_factory.mktemp("consortium")
    baskets, hands, _ = cases.rules_case(0, 3)
    frames = {
        "baskets": [pl.DataFrame({"items": hand}, {"items": pl.List(pl.String)}) for hand in hands],
        "table": cases.tree_case(0, 3)[1],
        "people": LINKED[0],
        "customers": linked.shops(baskets, 3, random.Random(0)),
    }
    reading = {
        "baskets": {"layout": "baskets"},
        "people": {"id_column": "id"},
        "customers": linked.LONG,
    }
    files = {site: {} for site in "abc"}
    for name, each in frames.items():
        for site, frame in zip(files, each, strict=True):
            frame.write_parquet(path := folder / f"{site}-{name}.parquet")
            files[site][name] = {"source": path, **reading.get(name, {})}
    terms = {"reveal": "exact", "min_rows": 1, "protocols": "shares,paillier,fdm"}
    with local_consortium(folder, files, **terms) as paths:
        yield veilmine.connect(*paths)


@every_way
def test_rules_equal_brute_force(protocol, reveal, seed, remote, request):
    baskets, sites, options = cases.rules_case(seed, site_count(protocol, seed))
    how = {"protocol": protocol, "reveal": reveal, "key_bits": 2048}
    if remote:
        sites, how["data"] = request.getfixturevalue("consortium"), "baskets"
    found = veilmine.association_rules(sites, **how, **options)
    cases.check_rules(found, baskets, reveal, **options)


@every_way
def test_trees_equal_brute_force(protocol, reveal, seed, remote, request):
    rows, hands, options = cases.tree_case(seed, site_count(protocol, seed))
    tree = veilmine.DecisionTree(protocol=protocol, reveal=reveal, key_bits=2048, **options)
    if remote:
        tree.fit(request.getfixturevalue("consortium"), "y", data="table")
    else:
        tree.fit(hands, "y")
    cases.check_tree(tree, rows, reveal, **options)
    pooled = veilmine.DecisionTree(protocol="pooled", reveal=reveal, **options).fit(hands, "y")
    assert cases.content(tree) == cases.content(pooled)


@pytest.mark.parametrize("reveal", REVEALS)
def test_linked_records_over_the_network(consortium, reveal):
    frames, options = LINKED
    tree = veilmine.DecisionTree(max_depth=3, reveal=reveal, **options)
    pooled = cases.content(tree.fit(frames, "y", protocol="pooled"))
    assert cases.content(tree.fit(consortium, "y", data="people")) == pooled
    baskets, _, options = cases.rules_case(0, 3)
    how = {"data": "customers", "linked": True, "reveal": reveal}
    found = veilmine.association_rules(consortium, **how, **options)
    cases.check_rules(found, baskets, reveal, **options)


def test_one_row_past_the_bound_is_refused_over_the_network(consortium):
    rows = len(cases.rules_case(0, 3)[0])
    found = veilmine.frequent_itemsets(consortium, 0.5, data="baskets", max_rows=rows)
    assert found.found.rows == rows
    with pytest.raises(veilmine.RefusedError, match=f"{rows - 1}"):
        veilmine.frequent_itemsets(consortium, 0.5, data="baskets", max_rows=rows - 1)
