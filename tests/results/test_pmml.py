"""PMML4S, through pypmml, scores our PMML as we do."""

import shutil
from xml.etree import ElementTree

import pandas as pd
import pytest

from tests.results import samples
from tests.results.test_tree import random_case
from veilmine.results.exports import exporter


@pytest.fixture(scope="module")
def scorer():
    pypmml = pytest.importorskip("pypmml")
    if not shutil.which("java"):
        pytest.skip("Java is not installed")
    yield lambda result: pypmml.Model.fromString(exporter(".pmml")(result).decode())
    pypmml.Model.close()


def scored(scorer, tree, frame):
    return scorer(tree).predict(frame)[f"predicted_{tree.target}"].tolist()


@pytest.mark.parametrize("seed", range(6))
def test_random_trees_with_missing_and_unseen_values(scorer, seed):
    tree, rows = random_case(seed)
    frame = pd.DataFrame(rows)
    assert scored(scorer, tree, frame) == tree.predict(frame).tolist()


def test_hostile_labels(scorer):
    frame = pd.DataFrame({samples.HOSTILE[2]: samples.HOSTILE})
    assert scored(scorer, samples.hostile_tree(), frame) == samples.HOSTILE


def test_adult(scorer, public_data):
    import veilmine

    names = "age work weight school years marital job family race sex gain loss hours land income"
    train, test = (
        pd.read_csv(public_data / "tables" / name, names=names.split(), skipinitialspace=True)
        for name in ("adult.data", "adult-test.csv")
    )
    test = test.dropna().drop(columns="income").astype({"age": float}).reset_index(drop=True)
    test.loc[::7, "job"], test.loc[::11, "family"], test.loc[::13, "gain"] = "pilot", None, None
    model = veilmine.DecisionTree(max_depth=6, min_rows=20, protocol="pooled")
    tree = model.fit([train[::2], train[1::2]], target="income").tree_
    assert (test.job == "?").any() and len(tree.paths()) > 100
    assert scored(scorer, tree, test) == tree.predict(test).tolist()


@pytest.mark.parametrize("reveal", samples.REVEALS)
def test_rules_can_be_rebuilt(reveal):
    result = samples.hostile_rules(reveal)
    result.run.job = {"min_support": "1/10", "min_confidence": "3/10"}
    root = ElementTree.fromstring(exporter(".pmml")(result))
    labels = {item.get("id"): item.get("value") for item in root.iterfind(".//{*}Item")}
    itemsets = {
        itemset.get("id"): tuple(labels[item.get("itemRef")] for item in itemset)
        for itemset in root.iterfind(".//{*}Itemset")
    }
    rules = root.findall(".//{*}AssociationRule")
    for rule, row in zip(rules, result.head(99), strict=True):
        assert itemsets[rule.get("antecedent")] == row["antecedents"]
        assert itemsets[rule.get("consequent")] == row["consequents"]
        assert float(rule.get("confidence")) == row.get("confidence", 0.3)
    assert ("lower bound" in root[0].get("description")) == (reveal != "exact")


def test_the_scorer_loads_rules(scorer):
    assert scorer(samples.rules()).modelElement == "AssociationModel"
