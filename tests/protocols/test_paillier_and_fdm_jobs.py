"""The papers' worked examples, and whole jobs under their protocols."""

import json
import random
import re
from fractions import Fraction
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from veilmine.data.readers import deal, read
from veilmine.errors import RefusedError
from veilmine.options.job import ItemsetsJob, RulesJob, TreeJob
from veilmine.options.reading import Reading
from veilmine.protocols.fdm import Fdm
from veilmine.protocols.gain import DELTA, FRACTION_BITS, SplitRule, x_log_x
from veilmine.runs.rehearsal import rehearse

TABLE_2_2 = pl.DataFrame(
    [
        day.split()
        for day in [
            "sunny hot high weak no",
            "sunny hot high strong no",
            "overcast hot high weak yes",
            "rain mild high weak yes",
            "rain cool normal weak yes",
            "rain cool normal strong no",
            "overcast cool normal strong yes",
            "sunny mild high weak no",
            "sunny cool normal weak yes",
            "rain mild normal weak yes",
            "sunny mild normal strong yes",
            "overcast mild high strong yes",
            "overcast hot normal weak yes",
            "rain mild normal strong no",
        ]
    ],
    schema=["outlook", "temperature", "humidity", "wind", "play"],
    orient="row",
)
"""Chang's table. It is Quinlan's (1986), but for the humidity on the last day."""
QUINLAN = TABLE_2_2.clone()
QUINLAN[13, "humidity"] = "high"

SETUPS = {
    "paillier, two sites": (2, {"protocol": "paillier"}),
    "paillier, patterns": (2, {"protocol": "paillier", "reveal": "patterns"}),
    "paillier, five sites, rounded": (5, {"protocol": "paillier", "reveal": "rounded"}),
    "paillier, a site as helper": (3, {"protocol": "paillier", "helper": "s2"}),
    "fdm, three sites": (3, {"protocol": "fdm"}),
    "fdm, five sites": (5, {"protocol": "fdm"}),
}
every_setup = pytest.mark.parametrize(("sites", "options"), SETUPS.values(), ids=SETUPS)


def named(datasets):
    return {f"s{site}": dataset for site, dataset in enumerate(datasets)}


def baskets(*sites):
    return named(read(list(map(list, site)), Reading(), table=False) for site in sites)


def counts(result):
    return {"".join(row["itemsets"]): row["count"] for row in result.head(len(result))}


def gains(table):
    tables = [
        [[table.filter(play=c, **{column: v}).height for c in ("no", "yes")] for v in set(values)]
        for column, values in table.drop("play").to_dict().items()
    ]
    rule = SplitRule(tuple(map(len, tables)), (False,) * 4, (0,) * 4, DELTA, 1)
    (scaled,) = rule.gains(x_log_x(rule.tables(np.concatenate(tables)[None])))
    return np.round(scaled / 14 / 2**FRACTION_BITS, 4).tolist()


def outline(node):
    if "column" not in node:
        return node["label"]
    return node["column"], {value: outline(child) for value, child in node["branches"].items()}


def test_changs_entropies():
    for classes, printed in [((6, 8), 0.985), ((9, 5), 0.940)]:
        whole, *parts = x_log_x(np.array([14, *classes]))
        assert round((whole - sum(parts)) / 14 / 2**FRACTION_BITS, 3) == printed


def test_changs_gains_as_they_should_have_been_printed():
    assert gains(TABLE_2_2) == [0.2467, 0.0292, 0.0481, 0.0481]
    assert gains(QUINLAN) == [0.2467, 0.0292, 0.1518, 0.0481]


@every_setup
@pytest.mark.parametrize("table", [TABLE_2_2, QUINLAN], ids=["Chang", "Quinlan"])
def test_the_tennis_tree(table, sites, options):
    datasets = named(deal(read(table, Reading(), table=True), sites))
    tree = rehearse(datasets, TreeJob(target="play", key_bits=2048, **options))
    column, branches = outline(json.loads(tree.to_json())["root"])
    assert column == "outlook"
    assert branches.get("overcast", "yes") == "yes"  # a leaf like its parent may be left out
    assert branches["sunny"][0] == "humidity"
    assert branches["sunny"][1]["normal"] == "yes"
    assert branches["rain"][0] == "wind"
    assert branches["rain"][1]["strong"] == "no"


@every_setup
def test_rules_equal_the_pooled_runs(sites, options):
    rng = random.Random(sites)
    datasets = baskets(
        *(
            [rng.sample("abcdefg"[site % 3 :][:5], rng.randint(1, 4)) for _ in range(9 + 7 * site)]
            for site in range(sites)
        )
    )
    thresholds = {"min_support": Fraction(7, 100), "min_confidence": Fraction(1, 2)}
    ours = rehearse(datasets, RulesJob(key_bits=2048, **thresholds, **options))
    reveal = options.get("reveal", "exact")
    pooled = rehearse(datasets, RulesJob(protocol="pooled", reveal=reveal, **thresholds))
    assert len(ours) > 0
    assert ours.to_polars().equals(pooled.to_polars())


@pytest.mark.parametrize("where", range(3))
def test_an_itemset_that_is_large_at_one_site_only_gets_its_full_count(where, monkeypatch):
    """As the paper has it, the other two sites would not send their counts, and ab would have 9."""
    shortlist, proposed = Fdm.shortlist, {}

    def spy(protocol, large_here):
        proposed.setdefault(protocol._session.me, large_here.tolist())
        return shortlist(protocol, large_here)

    monkeypatch.setattr(Fdm, "shortlist", spy)
    sites = [["ab"] * 1 + ["a"] * 9, ["ab"] * 2 + ["b"] * 8]
    sites.insert(where, ["ab"] * 9 + ["a"])
    job = ItemsetsJob(protocol="fdm", min_support=Fraction(2, 5), key_bits=2048)
    assert counts(rehearse(baskets(*sites), job)) == {"a": 22, "b": 20, "ab": 12}
    assert proposed == {site: [site == where] for site in range(3)}


def test_min_rows_does_not_prune_locally():
    job = ItemsetsJob(protocol="fdm", min_support=Fraction(1, 2), min_rows=5, key_bits=2048)
    assert counts(rehearse(baskets(*[["ab"] * 2] * 3), job)) == {"a": 6, "b": 6, "ab": 6}


def test_the_fdm_papers_matrix_gives_mlxtends_rules(tmp_path):
    from mlxtend.frequent_patterns import apriori, association_rules

    cells = np.random.default_rng(0).random((301, 8)) < np.linspace(0.3, 0.9, 8)
    matrix = pl.DataFrame(cells.astype(int), schema=list("abcdefgh"))
    matrix.write_csv(tmp_path / "matrix.csv")
    dataset = read(tmp_path / "matrix.csv", Reading(layout="onehot"), table=False)
    job = RulesJob(protocol="fdm", min_support=Fraction(2, 5), min_confidence=Fraction(3, 5))
    ours = rehearse(named(deal(dataset, 4)), job).to_pandas()
    itemsets = apriori(matrix.to_pandas().astype(bool), 0.4, use_colnames=True)
    theirs = association_rules(itemsets, len(matrix), min_threshold=0.6)

    def measures(rules):
        return {
            (rule.antecedents, rule.consequents): (
                round(rule.support, 9),
                round(rule.confidence, 9),
            )
            for rule in rules.itertuples()
        }

    assert len(ours) > 20
    assert measures(ours) == measures(theirs)


def test_a_whole_fdm_job_with_two_sites_is_refused():
    with pytest.raises(RefusedError, match="three sites or more"):
        rehearse(baskets(["ab"], ["ab"]), ItemsetsJob(protocol="fdm", min_count=1))


def test_the_map_from_the_papers_names_real_code():
    page = (Path(__file__).parents[2] / "docs" / "papers.md").read_text(encoding="utf-8")
    names = re.findall(r"`([\w/]+)\.py: ([\w.]+)`", page)
    assert len(names) > 20
    for module, name in names:
        assert attrgetter(name)(import_module("veilmine." + module.replace("/", ".")))
