import json
from pathlib import Path

import pandas as pd
import pytest

from tests.results import samples
from veilmine.errors import InputError
from veilmine.results import from_json, load

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("result", samples.every_kind(), ids=repr)
def test_json_reads_back_equal(result):
    again = from_json(result.to_json())
    assert type(again) is type(result) and again.run == result.run
    assert again.digest() == result.digest()
    assert json.loads(again.to_json()) == json.loads(result.to_json())
    pd.testing.assert_frame_equal(again.to_pandas(), result.to_pandas())


def test_filtered_itemsets_read_back_equal():
    result = samples.itemsets().filter(min_length=3, exclude="bread")
    assert from_json(result.to_json()) == result


@pytest.mark.parametrize(
    ("reveal", "measures"),
    [
        ("patterns", set()),
        ("rounded", {"support", "confidence", "lift"}),
        ("exact", {"count", "support", "confidence", "lift"}),
    ],
)
def test_withheld_fields_are_absent(reveal, measures):
    document = json.loads(samples.rules(reveal=reveal).to_json())
    assert set(document["rules"][0]) == {"antecedent", "consequent"} | measures
    assert set(document["itemsets"][0]) == {"items"} | (measures & {"count", "support"})
    assert ("rows" in document) == (reveal == "exact")
    assert {"protocol", "reveal", "seconds", "rounds", "bytes_sent"} <= set(document["run"])


def test_files_of_format_1_still_open_and_keep_their_digests():
    rules, tree = load(STORED / "rules-1.json"), load(STORED / "tree-1.json")
    assert rules.head(1)[0]["count"] == 7
    assert tree.predict([{"outlook": "sunny", "humidity": 90, "wind": 0}]).tolist() == ["no"]
    assert rules.digest().hex().startswith("aafcb9807d633e42")
    assert tree.digest().hex().startswith("454fa03487cc49a2")


def test_a_tree_needs_only_a_target_and_a_root():
    sides = {"<=": {"label": "yes"}}
    sunny = {"label": "no", "column": "humidity", "threshold": 75, "branches": sides}
    root = {"label": "yes", "column": "outlook", "branches": {"sunny": sunny}}
    tree = from_json(json.dumps({"format": 1, "target": "play", "root": root}).encode())
    frame = pd.DataFrame({"outlook": ["sunny", "sunny", "foggy"], "humidity": [75, 76, 99]})
    assert tree.classes == ["no", "yes"]
    assert tree.predict(frame).tolist() == ["yes", "no", "yes"]
    assert "humidity > 75: no" in str(tree)


def test_the_digest_covers_the_terms_but_not_the_costs():
    result = samples.rules()
    digest, run = result.digest(), result.run
    run.seconds, run.rounds, run.bytes_sent, run.signatures = 1.5, 9, {"a": 1}, {"a": "00"}
    assert result.digest() == digest
    terms = {"protocol": "fdm", "reveal": "rounded", "min_rows": 5, "job": {"top": 1}}
    terms |= {"sites": ["x"], "notes": ["n"], "consortium": "c", "job_id": "j"}
    seen = {digest}
    for name, value in terms.items():
        setattr(run, name, value)
        seen.add(result.digest())
    assert len(seen) == len(terms) + 1


@pytest.mark.parametrize("part", ["itemsets", "rules"])
def test_no_edit_goes_unnoticed(part):
    result = samples.rules()
    for name, value in json.loads(result.to_json())[part][0].items():
        document = json.loads(result.to_json())
        edited = ["Figs"] if isinstance(value, list) else type(value)(value * 0.9)
        document[part][0][name] = edited
        try:
            assert from_json(json.dumps(document).encode()) != result, name
        except InputError as error:
            assert "not a veilmine result" in str(error)


def nested(depth):
    split = '{"label":"a","column":"c","other":'
    return '{"format":1,"target":"t","root":' + split * depth + '{"label":"a"}' + "}" * (depth + 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": 2, "itemsets": "of another shape"}', "format 2.*Upgrade"),
        ("a,b\n1,2", "not a veilmine result"),
        ("", "not a veilmine result"),
        ("[1]", "not a veilmine result"),
        ('{"format": 1}', "neither"),
        ('{"format": 1, "itemsets": [{"items": []}]}', "not a veilmine result"),
        ('{"format": 1, "itemsets": [{"items": ["a"], "count": 1}]}', "beyond its reveal"),
        ('{"format":1,"itemsets":[],"rules":[{"antecedent":["a"],"consequent":["b"]}]}', "among"),
        ('{"format": 1, "target": "t", "classes": ["a"], "root": {"label": "b"}}', "classes"),
        (nested(101), "more than 100 splits"),
        (nested(100_000), "not a veilmine result"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_file_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        from_json(text.encode())


@pytest.mark.parametrize("extension", ["json", "csv", "parquet", "html", "svg", "dot", "pmml"])
def test_the_deepest_tree_exports(extension, tmp_path):
    from_json(nested(100).encode()).save(tmp_path / f"deep.{extension}")
    assert (tmp_path / f"deep.{extension}").stat().st_size > 500
