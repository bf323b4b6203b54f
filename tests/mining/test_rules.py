import random
from collections import Counter
from fractions import Fraction

import polars as pl
import pytest

import veilmine
from tests import cases, oracle
from veilmine import InputError, RefusedError
from veilmine.data import bitmaps
from veilmine.mining import apriori
from veilmine.options import REVEALS

pytestmark = pytest.mark.parametrize("protocol", ["shares", "pooled"])


def three(baskets):
    baskets = list(map(list, baskets))
    return [baskets[n::3] for n in range(3)]


def named(result):
    return {"".join(sorted(items)): count for items, count in cases.counts_of(result).items()}


@pytest.mark.parametrize("reveal", REVEALS)
@pytest.mark.parametrize("support", [0.28, "0.28", "28%", Fraction(7, 25)])
def test_a_support_on_the_threshold_is_kept(protocol, reveal, support):
    sites = three(["ab"] * 7 + ["c"] * 18)
    found = veilmine.frequent_itemsets(sites, support, protocol=protocol, reveal=reveal)
    assert set(named(found)) == {"a", "b", "c", "ab"}


@pytest.mark.parametrize("reveal", REVEALS)
def test_a_confidence_on_the_threshold_is_kept(protocol, reveal):
    sites = three(["ab"] * 3 + ["a"] + ["c"] * 6)
    found = veilmine.association_rules(sites, 0.3, 0.75, protocol=protocol, reveal=reveal)
    assert (frozenset("a"), frozenset("b")) in cases.rules_of(found)


@pytest.mark.parametrize("support", [0, -1, 10])
def test_an_impossible_support_is_refused_first(protocol, support):
    with pytest.raises(InputError, match=r"10%.*--min-count"):
        veilmine.frequent_itemsets(["no such file"], support, protocol=protocol)


def test_a_repeated_item_counts_once(protocol):
    found = veilmine.frequent_itemsets(three(["aab", "a"]), min_count=1, protocol=protocol)
    assert named(found) == {"a": 2, "b": 1, "ab": 1}


def test_empty_cells_are_no_items(protocol, tmp_path):
    (tmp_path / "b.csv").write_text("a,b,,\na,,,\n,,,\n")
    found = veilmine.frequent_itemsets([tmp_path / "b.csv"], min_count=1, protocol=protocol)
    assert (named(found), found.found.rows) == ({"a": 2, "b": 1, "ab": 1}, 2)


def test_a_label_is_text(protocol):
    sites = three([["1"], ["01"], ["1.0"], ["NA"]])
    found = veilmine.frequent_itemsets(sites, min_count=1, protocol=protocol)
    assert named(found) == {"1": 1, "01": 1, "1.0": 1, "NA": 1}


def test_labels_meet_and_most_sites_spell(protocol):
    sites = [[["MILK", "é"]] * 9, [["Milk ", "e\u0301"]], [["Milk", "x" * 700]]]
    found = veilmine.frequent_itemsets(sites, min_count=1, max_length=1, protocol=protocol)
    assert named(found) == {"Milk": 11, "é": 10, "x" * 700: 1}


def test_a_search_that_explodes_is_refused(protocol):
    sites = three([[f"i{n}" for n in range(28)]])
    with pytest.raises(RefusedError, match=r"2,000,000.*--max-length"):
        veilmine.frequent_itemsets(sites, min_count=1, protocol=protocol)
    assert (
        len(veilmine.frequent_itemsets(sites, min_count=1, max_length=2, protocol=protocol)) == 406
    )


@pytest.mark.parametrize("reveal", REVEALS)
@pytest.mark.parametrize("sites", [three("ab"), [[], []]])
def test_an_empty_result(protocol, reveal, sites):
    assert len(veilmine.association_rules(sites, 1, 1, protocol=protocol, reveal=reveal)) == 0


def test_a_total_under_min_rows_is_withheld(protocol):
    assert (
        veilmine.frequent_itemsets(three("aaa"), 0.5, min_rows=5, protocol=protocol).found.rows
        is None
    )


@pytest.mark.parametrize("reveal", REVEALS)
def test_one_row_past_the_bound_is_refused(protocol, reveal):
    how = {"protocol": protocol, "reveal": reveal, "max_rows": 15}
    assert len(veilmine.frequent_itemsets(three(["ab"] * 15), 1, **how)) == 3
    with pytest.raises(RefusedError, match="more than 15 rows"):
        veilmine.frequent_itemsets(three(["ab"] * 16), 1, **how)


def test_small_pieces_give_the_same_result(protocol, monkeypatch):
    for module, name, value in [
        (apriori, "_JOINS_AT_ONCE", 5),
        (apriori, "_DIRECT_INDEX", 0),
        (bitmaps, "_BITMAP_ROWS", 7),
        (bitmaps, "_PAIRS_AT_ONCE", 9),
        (bitmaps, "_WORDS_AT_ONCE", 3),
    ]:
        monkeypatch.setattr(module, name, value)
    for seed in range(6):
        monkeypatch.setattr(bitmaps, "_PAIR_COST", 10**6 * (seed % 2))
        baskets, hands, options = cases.rules_case(seed)
        found = veilmine.association_rules(hands, protocol=protocol, **options)
        cases.check_rules(found, baskets, "exact", **options)


@pytest.mark.parametrize("reveal", REVEALS)
@pytest.mark.parametrize("seed", range(4))
def test_filters_equal_brute_force(protocol, reveal, seed):
    baskets, hands, _ = cases.rules_case(seed)
    counts, how = (
        oracle.itemsets(baskets, 2),
        {"protocol": protocol, "reveal": reveal, "min_count": 2},
    )

    def itemsets(**options):
        return set(cases.counts_of(veilmine.frequent_itemsets(hands, **how, **options)))

    def rules(**options):
        return set(cases.rules_of(veilmine.association_rules(hands, None, 0.4, **how, **options)))

    assert itemsets(maximal=True) == {s for s in counts if not any(s < t for t in counts)}
    closed = {s for s in counts if not any(s < t and counts[s] == counts[t] for t in counts)}
    assert itemsets(closed=True, min_length=2) == {s for s in closed if len(s) > 1}
    assert itemsets(exclude="I0") == {s for s in counts if "i0" not in s}
    every = oracle.rules(counts, Fraction(2, 5))
    assert rules(consequent=["i0", "i1"]) == {r for r in every if r[1] <= {"i0", "i1"}}
    assert rules(antecedent="i1", min_length=3) == {
        (left, right) for left, right in every if "i1" in left and len(left | right) > 2
    }


@pytest.mark.parametrize("reveal", ["rounded", "exact"])
@pytest.mark.parametrize("top", [1, 7, 10**4])
def test_top_takes_the_most_supported_and_their_ties(protocol, reveal, top):
    baskets, hands, _ = cases.rules_case(5)
    counts = oracle.itemsets(baskets, 3)

    def best(wholes):
        level = {"exact": float, "rounded": oracle.two_digits}[reveal]
        support = {key: level(Fraction(counts[w], len(baskets))) for key, w in wholes.items()}
        return {key for key in support if support[key] >= sorted(support.values())[-top:][0]}

    how = {"protocol": protocol, "reveal": reveal, "min_rows": 3, "top": top}
    assert set(cases.counts_of(veilmine.frequent_itemsets(hands, **how))) == best(
        {s: s for s in counts}
    )
    found = veilmine.association_rules(hands, min_confidence=0.5, **how)
    assert set(cases.rules_of(found)) == best({r: r[0] | r[1] for r in oracle.rules(counts, 0.5)})


def test_a_table_gives_labels_and_ranges(protocol):
    rng = random.Random(0)
    rows = [
        (rng.randint(18, 90), rng.choice([0, 1]), rng.choice(["A", "b", ""])) for _ in range(900)
    ]
    frame = pl.DataFrame([*rows, (None, None, "?")], ["age", "flag", "kind"], orient="row")
    found = veilmine.frequent_itemsets(
        frame, min_count=1, max_length=1, layout="table", protocol=protocol
    )
    counts = named(found)
    ranges = {label: counts.pop(label) for label in list(counts) if label.startswith("age=")}
    flags, kinds = (
        Counter(f"flag={r[1]}" for r in rows),
        Counter(f"kind={r[2]}" for r in rows if r[2]),
    )
    assert (counts, found.found.rows, len(ranges)) == (flags + kinds, 900, 8)
    for label, count in ranges.items():
        low, high = label.removeprefix("age=").split("..")
        assert count == sum(int(low or 0) <= age <= int(high or 99) for age, _, _ in rows)


def test_redundancy_is_judged_among_rules_that_are_not_shown(protocol):
    sites = three(["abc"] * 4 + ["ac"] * 4 + ["bd"] * 2)
    every = veilmine.association_rules(sites, 0.1, 0.5, protocol=protocol)
    for options in {"min_length": 3}, {"antecedent": "b"}:
        options |= {"drop_redundant": True}
        mined = veilmine.association_rules(sites, 0.1, 0.5, protocol=protocol, **options)
        assert cases.rules_of(mined) == cases.rules_of(every.filter(**options))
        assert (frozenset("ab"), frozenset("c")) not in cases.rules_of(mined)


def test_slips_in_naming_items_are_pointed_out(protocol):
    sites = [[["milk", "10"], ["tea"]], [["milk", "10.0"]]]
    found = veilmine.frequent_itemsets(sites, 0.1, exclude=["mlk", "tea"], protocol=protocol)
    slip, twins = found.run.notes
    assert "'mlk' is not a frequent item. Did you mean 'milk'?" in slip
    assert "both '10' and '10.0'" in twins
    truths = [pl.DataFrame({"ill": [cell], "age": ["old"]}) for cell in ("yes", "TRUE")]
    assert "both 'ill=TRUE' and 'ill=yes'" in veilmine.frequent_itemsets(truths, 0.1).run.notes[0]
    with pytest.raises(InputError, match="--exclude"):
        veilmine.frequent_itemsets(sites, 0.1, ignore="milk", protocol=protocol)


def test_a_result_cannot_be_filtered_below_its_thresholds(protocol):
    rules = veilmine.association_rules(three(["ab"] * 3), 0.2, 0.5, protocol=protocol)
    assert len(rules.filter(min_support=0.2, min_confidence=0.5)) == 2
    for option in "min_support", "min_confidence":
        with pytest.raises(InputError, match="Mine again"):
            rules.filter(**{option: 0.1})
