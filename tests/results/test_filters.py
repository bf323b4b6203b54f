from fractions import Fraction

import numpy as np
import pytest

from tests.results import samples
from veilmine.errors import InputError
from veilmine.mining.filters import filter_itemsets, filter_rules, keep_itemsets, label_mask
from veilmine.mining.outcome import FoundItemsets, FoundRules
from veilmine.results import Itemsets, Rules


def pairs(result):
    frame = result.to_pandas()
    return set(zip(frame.antecedents, frame.consequents, strict=True))


def test_labels_match_when_folded():
    assert label_mask(["Milk", "é", "tea"], ["milk ", "e\u0301"]).tolist() == [True, True, False]


@pytest.mark.parametrize("seed", range(12))
def test_each_rule_filter_equals_its_definition(seed):
    data = samples.baskets(seed, rows=25)
    result = samples.rules(data, min_count=2, min_confidence=Fraction(seed % 4, 5))
    everything = pairs(result)

    def count(items):
        return sum(items <= set(basket) for basket in data)

    def confidence(left, right):
        return Fraction(count(left | right), count(left))

    def redundant(left, right):
        general = (other for other, same in everything if same == right and other < left)
        return any(confidence(other, right) >= confidence(left, right) for other in general)

    fifth = sorted((count(a | b) for a, b in everything), reverse=True)[4]
    definitions = [
        ({"min_length": 3, "max_length": 3}, lambda a, b: len(a | b) == 3),
        ({"exclude": ["APPLE"]}, lambda a, b: "Apple" not in a | b),
        ({"antecedent": ["bread", "figs"]}, lambda a, b: a & {"bread", "figs"}),
        ({"consequent": ["bread", "figs"]}, lambda a, b: b <= {"bread", "figs"}),
        ({"min_support": "28%"}, lambda a, b: count(a | b) >= 7),
        ({"min_count": 4}, lambda a, b: count(a | b) >= 4),
        ({"min_confidence": 0.75}, lambda a, b: confidence(a, b) >= Fraction(3, 4)),
        ({"min_lift": 1.25}, lambda a, b: confidence(a, b) * 25 / count(b) >= Fraction(5, 4)),
        ({"drop_redundant": True}, lambda a, b: not redundant(a, b)),
        ({"top": 5}, lambda a, b: count(a | b) >= fifth),
    ]
    for options, passes in definitions:
        assert pairs(result.filter(**options)) == {r for r in everything if passes(*r)}, options


def test_top_counts_only_what_the_other_filters_keep():
    result = samples.itemsets()
    frame = result.to_pandas()
    long = frame[frame.itemsets.map(len) >= 3]
    expected = set(long[long.support >= long.support.iloc[3]].itemsets)
    assert set(result.filter(min_length=3, top=4).to_pandas().itemsets) == expected


def huge(levels, counts, sides):
    counts, rows = np.array(counts), 2**31 - 1
    itemsets = FoundItemsets(list("abc"), list(map(np.array, levels)), rows, counts, counts / rows)
    whole, left, right = np.array(sides).T
    return FoundRules(itemsets, whole, left, right, counts[whole] / counts[left])


def test_lift_is_exact_where_floats_and_64_bits_are_not():
    n = 2**31 - 1  # (n - 2) n = (n - 1)² - 1, so this lift is a hair under 1
    found = huge([[[0], [1]], [[0, 1]]], [n - 1, n - 1, n - 2], [[2, 0, 1]])
    assert Rules(found, samples.run()).measures()["lift"] == [1.0]
    assert len(filter_rules(found, min_lift=Fraction(1)).whole) == 0
    assert len(filter_rules(found, min_lift=Fraction(10**9 - 1, 10**9)).whole) == 1


def test_redundancy_tells_apart_confidences_that_are_one_float():
    n = 2**31 - 1
    levels = [[[0], [1], [2]], [[0, 1], [0, 2]], [[0, 1, 2]]]
    # a ⇒ c is (n - 2) / (n - 1), and a, b ⇒ c is (n - 1) / n.
    found = huge(levels, [n - 1, n, n, n, n - 2, n - 1], [[4, 0, 2], [5, 3, 2]])
    assert found.confidences[0] == found.confidences[1]
    assert len(filter_rules(found, drop_redundant=True).whole) == 2


def test_levels_may_be_left_empty():
    found = filter_itemsets(samples.itemsets().found, min_length=3, max_length=3)
    assert [len(level) for level in found.levels][:2] == [0, 0]
    assert set(Itemsets(found, samples.run()).to_pandas().itemsets.map(len)) == {3}
    assert not len(keep_itemsets(found, np.zeros(len(found.counts), bool)).counts)


def test_round_thresholds_give_the_exact_answer_from_rounded_measures():
    options = {"min_support": 0.15, "min_confidence": 0.57}
    exact = pairs(samples.rules().filter(**options))
    assert exact and pairs(samples.rules(reveal="rounded").filter(**options)) == exact


@pytest.mark.parametrize(
    ("reveal", "options", "message"),
    [
        ("patterns", {"top": 3}, "--top .* --reveal rounded"),
        ("patterns", {"min_confidence": 0.5}, "--reveal rounded"),
        ("patterns", {"sort": "lift"}, "--reveal rounded"),
        ("rounded", {"min_lift": 2}, "--min-lift .* --reveal exact"),
        ("rounded", {"drop_redundant": True}, "--reveal exact"),
        ("rounded", {"min_count": 5}, "--reveal exact"),
        ("rounded", {"min_support": 0.155}, "fewer digits"),
        ("exact", {"min_support": 10}, "10%"),
        ("exact", {"consequent": "chese"}, "Did you mean 'Cheese'"),
        ("exact", {"min_lif": 2}, "Did you mean 'min_lift'"),
    ],
)
def test_a_filter_that_cannot_work_says_why(reveal, options, message):
    with pytest.raises(InputError, match=message):
        samples.rules(reveal=reveal).filter(**options)


def test_filtering_drops_the_signatures_and_sorting_keeps_them():
    result = samples.rules()
    result.run.signatures = {"north": "ab"}
    assert result.filter(sort="items") == result
    assert result.filter(sort="items").run.signatures == {"north": "ab"}
    part = result.filter(top=3)
    assert not part.run.signatures and "--top 3" in part.run.notes[-1]
    assert result.run.signatures and not result.run.notes
