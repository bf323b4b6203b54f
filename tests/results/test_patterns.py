import gc

import pandas as pd
import pytest

from tests.results import samples
from veilmine.labels import fold
from veilmine.results import text
from veilmine.results.words import breadth


def assert_same(ours, theirs):
    both = theirs.merge(ours, on=["antecedents", "consequents"], suffixes=("", " ours"))
    assert list(ours.columns) == list(theirs.columns) and len(both) == len(ours) == len(theirs)
    for name in theirs.columns[2:]:
        assert both[f"{name} ours"].tolist() == pytest.approx(both[name].tolist()), name


@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning:mlxtend")
def test_frames_equal_mlxtends():
    patterns = pytest.importorskip("mlxtend.frequent_patterns")
    data = [[*basket, "always"] for basket in samples.baskets(rows=64)]
    ours = samples.rules(data, min_confidence=0).to_pandas()
    theirs = patterns.association_rules(samples.itemsets(data).to_pandas(), 64, min_threshold=0)
    assert_same(ours, theirs)


def test_frames_hold_only_what_is_known():
    assert list(samples.itemsets(reveal="patterns").to_pandas()) == ["itemsets"]
    assert list(samples.rules(reveal="patterns").to_polars().columns) == [
        "antecedents",
        "consequents",
    ]
    assert "count" not in samples.rules(reveal="rounded").to_polars().columns
    rounded = samples.rules(reveal="rounded").to_pandas()
    pd.testing.assert_series_equal(
        rounded.lift, rounded.confidence / rounded["consequent support"], check_names=False
    )


def test_the_collector_is_left_as_it_was():
    samples.itemsets().to_pandas()
    assert gc.isenabled()
    gc.disable()
    try:
        samples.itemsets().to_pandas()
        assert not gc.isenabled()
    finally:
        gc.enable()


def folded(labels):
    return list(map(fold, labels))


@pytest.mark.parametrize(
    ("reveal", "sort", "key"),
    [
        ("exact", None, lambda r: (-r["lift"], -r["confidence"], -r["count"])),
        ("exact", "support", lambda r: (-r["count"], -r["lift"])),
        ("rounded", "confidence", lambda r: -r["confidence"]),
        ("exact", "items", lambda r: (folded(r["antecedents"]), folded(r["consequents"]))),
        ("exact", "length", lambda r: len(r["antecedents"] + r["consequents"])),
        ("patterns", None, lambda r: len(r["antecedents"] + r["consequents"])),
    ],
)
def test_the_order_of_rules(reveal, sort, key):
    result = samples.rules(reveal=reveal)
    result.run.job = {"sort": sort} if sort else {}
    rows = result.head(len(result))
    assert rows == sorted(rows, key=key)
    assert result.to_polars()["antecedents"].to_list() == [list(r["antecedents"]) for r in rows]


def test_itemsets_tie_by_length_and_then_folded_labels():
    rows = samples.itemsets().head(999)
    assert rows == sorted(
        rows, key=lambda r: (-r["count"], len(r["itemsets"]), folded(r["itemsets"]))
    )


def test_text_is_a_screenful_that_fits_the_width():
    result = samples.rules()
    assert f"and {len(result) - 20} more" in str(result)
    assert "the helper saw sizes, but no label or count" in str(result)
    assert max(map(len, text.body(result, 72).splitlines()[:-1])) <= 72


def test_text_lines_up_wide_letters_and_disarms_escapes():
    result = samples.rules([["中文", "\x1b[2J\x9b", "\u202eabc", "[red]x"]] * 3)
    result.run.notes = ["Set aside \x1b]0;x\x07"]
    shown = str(result)
    assert not set(shown) & set("\x1b\x9b\x07\u202e") and "[red]x" in shown
    assert len({breadth(line) for line in text.body(result, 200).splitlines()[2:-1]}) == 1


def test_an_empty_result_gives_a_hint():
    assert "lower --min-support" in str(samples.itemsets(min_count=999))
    assert "lower --min-confidence" in str(samples.rules(min_confidence=2))


def test_groceries_equal_mlxtend_in_every_measure(public_data):
    import veilmine

    patterns = pytest.importorskip("mlxtend.frequent_patterns")
    path = public_data / "baskets" / "groceries.csv"
    baskets = [set(map(str.strip, line.split(","))) for line in path.read_text().splitlines()]
    onehot = pd.DataFrame([dict.fromkeys(basket, True) for basket in baskets]).notna()
    ours = veilmine.association_rules([path], min_support=0.006, min_confidence=0.25).to_pandas()
    assert len(ours) == 467
    for itemsets in (
        patterns.fpgrowth(onehot, 0.006, use_colnames=True),
        veilmine.frequent_itemsets([path], min_support=0.006).to_pandas(),
    ):
        # mlxtend compares floats, and would lose the rules that lie on the threshold.
        assert_same(ours, patterns.association_rules(itemsets, 9835, min_threshold=0.25 - 1e-12))
