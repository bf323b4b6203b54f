import random
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2

import veilmine
from tests import cases
from veilmine import InputError, RefusedError
from veilmine.data.own_tables import kept_back
from veilmine.data.readers import read
from veilmine.mining import id3
from veilmine.mining.splits import chi_squared
from veilmine.options import REVEALS, Declared, Reading, TreeJob
from veilmine.runs.parties import run_together
from veilmine.runs.site import run_site

both = pytest.mark.parametrize("protocol", ["shares", "pooled"])

# Quinlan, "Induction of decision trees", 1986, Table 1.
TENNIS = pl.DataFrame(
    {
        "outlook": [{"s": "sunny", "o": "overcast", "r": "rain"}[c] for c in "ssorrrossrsoor"],
        "temperature": [{"h": "hot", "m": "mild", "c": "cool"}[c] for c in "hhhmcccmcmmmhm"],
        "humidity": [{"h": "high", "n": "normal"}[c] for c in "hhhhnnnhnnnhnh"],
        "wind": [{"w": "weak", "s": "strong"}[c] for c in "wswwwsswwwssws"],
        "play": [{"y": "yes", "n": "no"}[c] for c in "nnyyynynyyyyyn"],
    }
)


def fit(sites, target="y", **options):
    return veilmine.DecisionTree(**options).fit(sites, target)


def outline(tree):
    """Each leaf's label, by the branches that lead to it."""
    nodes = cases.paths(cases.content(tree)["root"])
    return {" ".join(str(s[2]) for s in path): n["label"] for path, n in nodes if "column" not in n}


@both
@pytest.mark.parametrize("reveal", REVEALS)
def test_tennis(protocol, reveal):
    tree = fit(TENNIS, "play", protocol=protocol, reveal=reveal)
    assert outline(tree) == {
        "overcast": "yes",
        "rain strong": "no",
        "rain weak": "yes",
        "sunny high": "no",
        "sunny normal": "yes",
    }
    assert tree.predict(TENNIS[:1].with_columns(outlook=pl.lit("foggy"))).tolist() == ["yes"]
    shuffled = TENNIS.select(reversed(TENNIS.columns)).with_columns(extra=1)
    assert tree.predict(shuffled).tolist() == TENNIS["play"].to_list()


@both
def test_ties_go_to_the_first_column_and_class(protocol):
    frame = pl.DataFrame({"b": list("uuvv"), "a": list("uuvv"), "y": list("qpqq")})
    for seed in range(3):
        tree = fit(frame.sample(fraction=1, shuffle=True, seed=seed), protocol=protocol)
        assert (tree.tree_.found.root.column, outline(tree)) == ("b", {"u": "p", "v": "q"})


@both
def test_numbers_as_classes_stay_classes(protocol):
    frame = pl.DataFrame({"a": list("uuvv"), "y": [0, 0, 1, 1]})
    tree = fit(frame, protocol=protocol)
    assert (tree.tree_.classes, tree.predict(frame).tolist()) == (["0", "1"], [0, 0, 1, 1])


@both
@pytest.mark.parametrize("min_rows", [1, 2])
@pytest.mark.parametrize("ids", [{"day": [f"D{n}" for n in range(14)]}, {"Row ID": range(14)}])
def test_an_id_is_named_and_set_aside(protocol, min_rows, ids):
    tree = fit(pl.DataFrame(ids).hstack(TENNIS), "play", protocol=protocol, min_rows=min_rows)
    assert tree.tree_.found.root.column == "outlook"
    assert tree.tree_.run.notes[0].startswith(f"{next(iter(ids))} is set aside")


@both
def test_many_labels_are_set_aside_unless_named(protocol):
    frame = pl.DataFrame({"a": [f"c{n % 65}" for n in range(390)], "y": list("pqqqq") * 78})
    tree = fit(frame, protocol=protocol)
    assert (outline(tree), "more than 64 labels" in tree.tree_.run.notes[0]) == ({"": "q"}, True)
    assert fit(frame, protocol=protocol, categorical="A").score(frame) == 1


@both
def test_sites_that_differ_in_form_give_the_pooled_result(protocol):
    clean = pl.DataFrame({"k": list("1122") * 3, "n": [1, 5, None] * 4, "y": list("pqqr") * 3})
    clean = pl.concat([clean, pl.DataFrame({"k": ["z"] * 2, "n": [9, 9], "y": ["s"] * 2})])
    second = clean[6:].select(
        Y="y", N=pl.col("n").cast(pl.String).fill_null("N/A"), K=pl.col("k").replace("1", "1.0")
    )
    ours = fit([clean[:6], second, clean[:0]], protocol=protocol)
    assert cases.content(ours) == cases.content(fit(clean, protocol="pooled"))


@both
def test_sites_that_disagree_are_noticed(protocol):
    one = pl.DataFrame({"age": [30, 40] * 3, "y": [">50K", "<=50K"] * 3})
    with pytest.raises(InputError, match=r"Site site 2 has no column 'age'.*Did you mean 'ages'"):
        fit([one, one.rename({"age": "ages"})], protocol=protocol)
    other = pl.DataFrame({"age": ["young", "old"] * 3, "y": [">50K.", "<=50K"] * 3})
    notes = " ".join(fit([one, other], protocol=protocol).tree_.run.notes)
    assert "'>50K' and '>50K.'" in notes and "age is numbers at one site" in notes


@both
def test_bad_targets(protocol):
    with pytest.raises(InputError, match="Did you mean 'play'"):
        fit(TENNIS, "plya", protocol=protocol)
    with pytest.raises(InputError, match="No class of play has 10"):
        fit(TENNIS, "play", protocol=protocol, min_rows=10)
    with pytest.raises(RefusedError, match="more than 256 classes"):
        fit(pl.DataFrame({"a": range(900), "y": range(900)}), protocol=protocol)
    assert outline(fit(TENNIS.select("play"), "play", protocol=protocol)) == {"": "yes"}
    assert outline(fit(TENNIS.filter(play="no"), "play", protocol=protocol)) == {"": "no"}


NUMBERS = {
    "years": lambda rng: rng.integers(1950, 2025, 4000),
    "prices": lambda rng: np.round(rng.lognormal(3, 1.5, 4000), 2),
    "latitudes": lambda rng: np.round(rng.normal(51.5073, 0.002, 4000), 6),
    "timestamps": lambda rng: 1_700_000_000 + rng.integers(0, 86400, 4000),
    "tiny and negative": lambda rng: rng.normal(-3e-7, 1e-7, 4000),
    "mostly zero": lambda rng: rng.integers(100, 20000, 4000) * (rng.random(4000) > 0.92),
}


@both
@pytest.mark.parametrize("kind", NUMBERS)
def test_bins_are_many_even_and_well_filled(protocol, kind):
    values = NUMBERS[kind](np.random.default_rng(0))
    tree = fit(pl.DataFrame({"x": values, "y": "p"}), protocol=protocol, min_rows=5)
    edges = tree.tree_.found.features[0].edges
    filled = np.bincount(np.searchsorted(edges, values))
    assert 25 <= len(filled) <= 32 and filled.min() >= 5
    assert np.sort(filled)[-2] <= 2 * len(values) / 32
    assert all(float(f"{edge:.8g}") == edge for edge in edges)


@both
def test_few_rows_get_few_bins(protocol):
    tree = fit(pl.DataFrame({"x": range(100, 117), "y": "p"}), protocol=protocol, min_rows=5)
    assert tree.tree_.found.features[0].edges == [110]


@both
def test_min_gain_is_at_least(protocol):
    frame = pl.DataFrame({"a": list("uv") * 777, "y": list("pq") * 777})
    assert len(outline(fit(frame, protocol=protocol, min_gain=1))) == 2
    assert len(outline(fit(frame, protocol=protocol, min_gain=1.00001))) == 1


@pytest.mark.parametrize("freedom", [1, 2, 3, 15, 400])
@pytest.mark.parametrize("tail", [0.5, 0.001, 1e-9])
def test_critical_values(freedom, tail):
    assert chi_squared(freedom, tail) == pytest.approx(chi2.isf(tail, freedom), abs=1e-3)


@both
def test_pruning_is_the_g_test(protocol):
    """For [[30, 20], [20, 30]], G is 4.03, between the critical values for 5% and for 4%."""
    frame = pl.DataFrame({"a": ["u"] * 50 + ["v"] * 50, "y": list("p" * 30 + "q" * 50 + "p" * 20)})
    assert len(outline(fit(frame, protocol=protocol, prune=0.05))) == 2
    assert len(outline(fit(frame, protocol=protocol, prune=0.04))) == 1


@pytest.mark.parametrize("seed", range(6))
def test_a_cutoff_gives_the_rare_class_its_nodes(seed):
    _, hands, options = cases.tree_case(seed)
    cutoff = Fraction(random.Random(seed).choice([15, 30, 70]), 100)
    options |= {"positive": "Q", "cutoff": cutoff}
    ours = cases.content(fit(hands, **options))
    assert ours == cases.content(fit(hands, protocol="pooled", **options))
    for _, node in cases.paths(ours["root"]):
        if counts := node.get("counts"):
            takes = counts["q"] >= max(cutoff * sum(counts.values()), options["min_rows"])
            rest = max((name for name in counts if name != "q"), key=counts.get)
            assert node["label"] == ("q" if takes else rest)


@pytest.mark.parametrize("protocol", ["shares", "pooled", "fdm"])
@pytest.mark.parametrize("seed", range(3))
def test_holdout_scores_the_rows_kept_back(protocol, seed):
    _, hands, _ = cases.tree_case(seed, 3)
    fifths = [pl.Series(kept_back(Fraction(1, 5), len(hand), None)) for hand in hands]
    how = {"max_depth": 2, "positive": "p", "prune": 0.5, "key_bits": 2048}
    tree = fit(hands, holdout=0.2, protocol=protocol, **how).tree_
    pairs = list(zip(hands, fifths, strict=True))
    plain = fit([hand.filter(~fifth) for hand, fifth in pairs], protocol="pooled", **how).tree_
    expected = plain.evaluate(pl.concat(hand.filter(fifth) for hand, fifth in pairs))
    assert tree.found.root == plain.found.root
    for name in ("rows", "accuracy", "sensitivity", "specificity", "confusion"):
        assert getattr(tree.found.evaluation, name) == getattr(expected, name)


@pytest.mark.parametrize("fraction", ["1/2", "1/5", "1/10", "3/10", "9/10"])
def test_the_rows_kept_back_follow_no_period(fraction):
    held = kept_back(Fraction(fraction), 6000, None)
    assert held.sum() == 6000 * Fraction(fraction)
    for period in 2, 3, 4, 5, 10:
        assert held.reshape(-1, period).mean(axis=0) == pytest.approx(held.mean(), abs=0.02)


@both
@pytest.mark.parametrize("how", [{"reveal": "rounded"}, {"min_rows": 5}])
def test_a_score_keeps_to_the_reveal_level_and_min_rows(protocol, how):
    frame = pl.DataFrame({"a": list("uuv") * 100, "y": list("ppq") * 100})
    held = pl.Series(kept_back(Fraction(1, 5), 300, None))
    frame[int((held & (frame["y"] == "q")).arg_true()[0]), "y"] = "p"  # one mistake in 60
    score = fit([frame, frame[:0]], holdout=0.2, protocol=protocol, **how).tree_.found.evaluation
    assert (score.rows, score.confusion) == (None, None)
    assert (score.accuracy, score.baseline, score.sensitivity) == (0.98, 0.71, 1)


def test_a_level_counted_in_pieces_gives_the_same_tree(monkeypatch):
    monkeypatch.setattr(id3, "_CELLS_AT_ONCE", 500)
    rows, hands, _ = cases.tree_case(1)
    cases.check_tree(fit(hands, max_depth=4), rows, "exact", 1, 4)


def test_declared_labels_and_edges_are_used_as_they_are():
    frame = pl.DataFrame({"a": list("uvw") * 4, "n": range(12), "y": list("pq") * 6})
    declared = Declared(labels={"A": ("U", "V", "Z")}, edges={"n": (2.5, 7)})
    table, job = read(frame, Reading(), table=True), TreeJob(target="y")
    (tree, _), _ = run_together("ab", lambda at: run_site(at, table, job, declared=declared))
    assert [(f.labels, f.edges) for f in tree.found.features] == [
        (["U", "V"], None),
        (None, [2.5, 7]),
    ]


def test_a_declared_label_is_kept_among_many_others():
    labels = [f"k{n}" for n in range(70)] * 6 + ["rare"] * 5
    frame = pl.DataFrame({"a": labels, "y": ["p"] * 420 + ["q"] * 5})
    tables = [read(each, Reading(), table=True) for each in (frame, frame[:0])]
    job, declared = TreeJob(target="y", min_rows=5), Declared(labels={"a": ("rare", "k0")})
    (tree, _), _ = run_together(
        "ab", lambda at: run_site(at, tables[at.me], job, declared=declared)
    )
    assert tree.found.root.branches["rare"].label == "q"
