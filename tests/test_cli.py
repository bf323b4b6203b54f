import json
import os
import pty
import subprocess
import sys

import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import veilmine
from tests import cases

COMMAND = [sys.executable, "-m", "veilmine"]


@pytest.fixture
def run(tmp_path):
    (tmp_path / "a.csv").write_text("milk,bread\nmilk\nbread,jam,milk\n")
    (tmp_path / "b.csv").write_text("Milk ,bread\njam\n")
    (tmp_path / "t.csv").write_text("sky,play\nsun,yes\nsun,yes\nrain,no\nrain,no\n")

    def run(line, **options):
        options.setdefault("stderr", subprocess.PIPE)
        return subprocess.run(
            COMMAND + line.split(), cwd=tmp_path, stdout=subprocess.PIPE, text=True, **options
        )

    return run


def test_json_goes_to_standard_output_and_all_else_to_standard_error(run):
    done = run("rules a.csv b.csv --min-support 60% --min-confidence 1 --format json")
    found = json.loads(done.stdout)
    rule = {"antecedent": ["bread"], "consequent": ["milk"], "count": 3, "support": 0.6}
    assert found["rules"] == [rule | {"confidence": 1.0, "lift": 1.25}]
    assert found["run"]["rounds"] > 0 and set(found["run"]["bytes_sent"]) == {"a", "b"}
    assert "a: baskets layout; 3 baskets" in done.stderr


def test_one_file_is_dealt_out_and_quiet_is_quiet(run):
    done = run("itemsets a.csv --sites 5 --min-count 3 --format json --quiet")
    assert (len(json.loads(done.stdout)["run"]["bytes_sent"]), done.stderr) == (5, "")


def test_a_saved_tree_predicts(run):
    assert run("tree t.csv --target PLAY -o tree.json").returncode == 0
    assert run("predict tree.json t.csv").stdout.split()[2:4] == ["sun,yes,yes", "rain,no,no"]


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("itemsets a.csv b.csv --min-support 1", 0, "--min-support"),
        ("itemsets nowhere.csv --min-support 0.5", 2, "nowhere.csv"),
        ("itemsets a.csv --min-support 10", 2, "--min-count"),
        ("itemsets a.csv --min-support half", 2, "0.07 or 7%"),
        ("itemsets --min-support 0.5", 2, "--consortium"),
        ("rules a.csv --min-support 0.5", 2, "--min-confidence"),
        ("itemsets t.csv --min-count 1", 2, "--layout"),
        ("tree t.csv --target plya", 2, "Did you mean 'play'"),
        ("itemsets a.csv --min-count 1 --max-results 3", 3, "--max-length"),
        ("itemsets a.csv b.csv --min-count 1 --protocol fdm", 3, "three"),
    ],
)
def test_exit_status_and_advice(run, line, status, words):
    done = run(line)
    assert (done.returncode, words in done.stderr, "Traceback" in done.stderr) == (
        status,
        True,
        False,
    )


def test_debug_shows_the_traceback(run):
    assert "Traceback" in run("itemsets nowhere.csv --min-count 1 --debug").stderr


def test_a_closed_pipe_is_no_error(tmp_path):
    (tmp_path / "wide.dat").write_text(" ".join("abcdefghijklmno"))
    line = ["itemsets", tmp_path / "wide.dat", "--min-count=1", "--format=csv", "--quiet"]
    with subprocess.Popen(COMMAND + line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.readline()
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 0)


def test_progress_shows_on_a_terminal(run):
    ours, theirs = pty.openpty()
    run("itemsets a.csv --min-count 1", stderr=theirs, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    assert b"reading a" in os.read(ours, 2**16)
    os.close(ours)


def test_help_and_version_load_nothing_heavy(run):
    assert run("--version").stdout == f"veilmine {veilmine.__version__}\n"
    imports = run("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
    assert "typer" in imports and not {"numpy", "polars", "cryptography", "rich"} & set(imports)


@pytest.mark.parametrize("how", ["", "--network"])
def test_the_demo_shows_why_one_would_bother(run, how):
    story = run(f"demo --out here {how}").stdout
    assert "synthetic" in story and "No clinic finds this rule alone" in story
    *alone, together = (
        float(line.split()[-1][:-1])
        for line in story.splitlines()
        if line.startswith(("  north", "  south", "  west", "  together"))
    )
    assert len(alone) == 3 and together > max(alone)
    assert story.split()[-1] == "here/report.html"


def test_the_demo_keeps_a_users_file(run, tmp_path):
    (tmp_path / "heldout.csv").write_text("mine")
    assert (run("demo --out .").returncode, (tmp_path / "heldout.csv").read_text()) == (2, "mine")


def test_scikit_learns_conventions():
    frame = pd.DataFrame(cases.random_rows(cases.random.Random(0), 400)).dropna(subset="y")
    tree = veilmine.DecisionTree(max_depth=3, protocol="pooled")
    assert clone(tree).get_params() == tree.get_params()
    assert cross_val_score(tree, frame.drop(columns="y"), frame["y"], cv=2).min() > 0.4
    tree.fit([frame], target="y")
    assert tree.feature_names_in_.tolist() == list("anbx")
    assert (tree.classes_[tree.predict_proba(frame).argmax(axis=1)] == tree.predict(frame)).all()
    with pytest.raises(veilmine.InputError, match="Did you mean 'max_depth'"):
        veilmine.DecisionTree(max_dept=3)


@pytest.mark.parametrize("classes", [("benign", "Malignant"), (2, 10)])
def test_probabilities_are_in_the_order_that_scikit_learn_assumes(classes):
    frame, y = pd.DataFrame({"x": [0, 1] * 20}), pd.Series(classes * 20, name="y")
    tree = veilmine.DecisionTree(protocol="pooled")
    assert cross_val_score(tree, frame, y, cv=2, scoring="roc_auc").tolist() == [1, 1]
    assert tree.fit(frame, y).predict(frame).tolist() == y.tolist()


def test_prediction_reads_cells_as_training_did(tmp_path, caplog):
    (tmp_path / "groups.csv").write_text("code,group\nE11.9,diabetes\nI10,hypertension\n")
    for cells, options in (
        (["01/02/2024", "15/03/2024"], {"date_format": "%d/%m/%Y"}),
        (["E11.9", "I10"], {"map": str(tmp_path / "groups.csv"), "rename": {"x": "code"}}),
    ):
        frame = pd.DataFrame({"x": cells * 2, "y": ["a", "b"] * 2})
        tree = veilmine.DecisionTree(**options).fit([frame, frame], "y")
        assert tree.score(frame) == 1
    assert not caplog.records
    tree.tree_.predict(frame.rename(columns={"x": "code"}))
    assert "does not know 4 of the 4 cells in 'code'" in caplog.text


def test_prediction_needs_no_column_that_only_training_had():
    frame = pd.DataFrame({"x": ["u", "v"] * 2, "outcome": ["a", "b"] * 2})
    tree = veilmine.DecisionTree(rename={"outcome": "y"}).fit([frame, frame], "y")
    assert tree.predict(frame[["x"]]).tolist() == ["a", "b"] * 2
    assert tree.score(frame) == tree.score(frame, "outcome") == 1


def test_classes_come_back_as_the_caller_wrote_them():
    frame, y = pd.DataFrame({"target": range(4)}), [" low", " low", " High", " High"]
    assert veilmine.DecisionTree().fit(frame, y).predict(frame).tolist() == y
    bands = pd.cut(frame["target"], 2)
    assert veilmine.DecisionTree().fit(frame, bands).score(frame, bands) == 1


def test_columns_that_are_not_used_stop_nothing(tmp_path, caplog, run):
    months = pd.period_range("2024-01", periods=4, freq="M")
    frame = pd.DataFrame({"m": months, "tags": [["a"]] * 4, "x": range(4), "y": list("aabb")})
    frame.to_parquet(path := tmp_path / "rows.parquet")
    tree = veilmine.DecisionTree(ignore="m,tags").fit([path, path], "y").tree_
    assert tree.predict(path).tolist() == list("aabb")
    tree.save(tmp_path / "tree.json")
    assert run("predict tree.json rows.parquet").stdout.splitlines()[-1].endswith(",3,b,b")
    (tmp_path / "indexed.csv").write_text(",x\np1,3\np2,0\n")
    assert run("predict tree.json indexed.csv").stdout.splitlines()[1:] == ["p1,3,b", "p2,0,a"]
    tree.predict(pd.DataFrame({"x": ["3", "3 kg"]}))
    assert "such as '3 kg', counts as missing" in caplog.text
