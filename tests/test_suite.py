"""One suite for every protocol and reveal level: results equal a brute-force miner's."""

import pytest

import veilmine
from tests import cases
from veilmine.options import REVEALS

WAYS = [
    *((p, level) for p in ("shares", "pooled", "paillier") for level in REVEALS),
    ("fdm", "exact"),
]
SEEDS = {"shares": 20, "pooled": 20, "paillier": 2, "fdm": 5}
CASES = [(p, level, seed) for p, level in WAYS for seed in range(SEEDS[p])]


def sites_for(protocol, seed):
    return 3 + seed if protocol == "fdm" else None


@pytest.mark.parametrize(("protocol", "reveal", "seed"), CASES)
def test_rules_equal_brute_force(protocol, reveal, seed):
    baskets, hands, options = cases.rules_case(seed, sites_for(protocol, seed))
    how = {"protocol": protocol, "reveal": reveal, "key_bits": 2048}
    cases.check_rules(
        veilmine.association_rules(hands, **how, **options), baskets, reveal, **options
    )


@pytest.mark.parametrize(("protocol", "reveal", "seed"), CASES)
def test_trees_equal_brute_force(protocol, reveal, seed):
    rows, hands, options = cases.tree_case(seed, sites_for(protocol, seed))
    tree = veilmine.DecisionTree(protocol=protocol, reveal=reveal, key_bits=2048, **options)
    cases.check_tree(tree.fit(hands, target="y"), rows, reveal, **options)
    pooled = veilmine.DecisionTree(protocol="pooled", reveal=reveal, **options).fit(hands, "y")
    assert cases.content(tree) == cases.content(pooled)
