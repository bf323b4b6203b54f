import math
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.results import samples
from veilmine.errors import InputError
from veilmine.mining.outcome import Feature, FoundTree, Node
from veilmine.results import Tree

CASES = [
    ("sunny", "75", "0", "yes"),
    (" SUNNY ", "75.01", "0", "no"),
    ("sunny", "N/A", "0", "yes"),
    ("sunny", "damp", "0", "yes"),
    ("rain", "1", "1.0", "no"),
    ("rain", "1", "0", "yes"),  # a known label whose branch is left out is not "other"
    ("rain", "1", "7", "no"),
    ("rain", "1", "?", "yes"),
    ("foggy", "1", "0", "yes"),
    ("null", "1", "0", "no"),
    (None, None, None, "no"),
]
FRAME = pd.DataFrame(CASES, columns=["outlook", "humidity", "wind", "play"])


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame,
        lambda frame: frame.astype(object),
        lambda frame: frame.astype("category"),
        lambda frame: frame.iloc[:, ::-1].rename(columns=str.upper).assign(extra=object()),
        lambda frame: frame.assign(humidity=pd.to_numeric(frame.humidity, errors="coerce")),
        lambda frame: frame.assign(wind=pd.to_numeric(frame.wind, errors="coerce").astype("Int64")),
        lambda frame: frame.assign(wind=pd.to_numeric(frame.wind, errors="coerce").astype("f4")),
        lambda frame: frame.set_axis([3] * len(frame)),
        lambda frame: pl.from_pandas(frame),
        lambda frame: pl.from_pandas(frame).lazy(),
        lambda frame: pl.from_pandas(frame).to_dicts(),
    ],
)
def test_cells_are_read_alike_from_every_form(form):
    assert samples.tree().predict(form(FRAME)).tolist() == FRAME.play.tolist()


def test_no_rows_and_no_splits():
    assert samples.tree().predict(FRAME[:0]).shape == (0,)
    assert samples.tree().predict_proba(FRAME[:0]).shape == (0, 2)
    stump = Tree(FoundTree("play", ["yes"], [], Node("yes")), samples.run())
    assert stump.predict(FRAME).tolist() == ["yes"] * len(FRAME)


def test_a_missing_or_doubled_column_is_named():
    with pytest.raises(InputError, match=r"'humidity'.*Did you mean 'humidty'"):
        samples.tree().predict(FRAME.rename(columns={"humidity": "humidty"}))
    with pytest.raises(InputError, match="Two columns are named 'wind'"):
        samples.tree().predict(FRAME.assign(Wind=1))


@pytest.mark.parametrize(("edge", "expected"), [(0.1, "low"), (0.09999999999, "high")])
def test_a_narrow_float_is_the_number_that_it_prints_as(edge, expected):
    root = Node("high", "x", edge, branches={"<=": Node("low")})
    tree = Tree(FoundTree("y", ["high", "low"], [], root), samples.run())
    assert tree.predict(pd.DataFrame({"x": np.float32([0.1])})).tolist() == [expected]


LETTERS = [f"l{number}" for number in range(300)]


def random_node(draw, depth):
    node = Node(draw.choice("abc"))
    if depth and draw.random() < 0.85:
        node.column = draw.choice(["x", "y", "few", "many"])
        if node.column in "xy":
            node.threshold, names = draw.randint(0, 9), ["<=", ">"]
        else:
            names = LETTERS[:3] if node.column == "few" else LETTERS[-4:]
            node.other = draw.choice([None, random_node(draw, depth - 1)])
        node.branches = {
            name: random_node(draw, depth - 1) for name in names if draw.random() < 0.8
        }
        node.missing = draw.choice([None, Node(draw.choice("abc"))])
    return node


def one_row(node, row):
    if node.column is None:
        return node.label
    cell = row[node.column]
    if cell is None:
        child = node.missing
    elif node.threshold is not None:
        child = node.branches.get("<=" if cell <= node.threshold else ">")
    else:
        child = node.other if cell == "new" else node.branches.get(cell)
    return node.label if child is None else one_row(child, row)


def random_case(seed):
    draw = random.Random(seed)
    features = [Feature("few", labels=LETTERS[:3]), Feature("many", labels=LETTERS)]
    tree = Tree(FoundTree("t", list("abc"), features, random_node(draw, 4)), samples.run())
    cells = {
        "x": range(10),
        "y": range(10),
        "few": [*LETTERS[:3], "new"],
        "many": [*LETTERS[-5:], "new"],
    }
    return tree, [{name: draw.choice([*cells[name], None]) for name in cells} for _ in range(300)]


@pytest.mark.parametrize("seed", range(20))
def test_prediction_equals_a_walk_row_by_row(seed):
    tree, rows = random_case(seed)
    assert tree.predict(pd.DataFrame(rows)).tolist() == [one_row(tree.found.root, r) for r in rows]


def test_probabilities_at_each_level():
    foggy = FRAME[FRAME.outlook == "foggy"]
    assert samples.tree().predict_proba(foggy).tolist() == [[7 / 17, 10 / 17]]
    assert samples.tree("rounded").predict_proba(foggy)[0] == pytest.approx([41 / 99, 58 / 99])
    assert samples.tree("patterns").predict_proba(foggy).tolist() == [[0, 1]]


def test_evaluation_equals_scikit_learns():
    metrics = pytest.importorskip("sklearn.metrics")
    truth = ["yes", "no", "no", "no", "YES", "yes", "no", "maybe", "yes", "no", "?"]
    score = samples.tree().evaluate(FRAME.assign(play=truth), positive="Yes")
    truth, predicted = np.char.lower(truth[:-1]), FRAME.play[:-1]
    matrix = metrics.confusion_matrix(truth, predicted, labels=["no", "yes", "maybe"])[:, :2]
    assert [list(row.values()) for row in score.confusion.values()] == matrix.tolist()
    assert (score.rows, score.baseline, score.positive) == (10, 0.5, "yes")
    assert score.accuracy == metrics.accuracy_score(truth, predicted)
    assert score.sensitivity == metrics.recall_score(truth == "yes", predicted == "yes")
    assert score.specificity == metrics.recall_score(truth != "yes", predicted != "yes")


def test_evaluation_refuses_classes_that_are_all_spelled_otherwise():
    with pytest.raises(InputError, match=r"'no\.'.*Did you mean 'no'"):
        samples.tree().evaluate(FRAME.assign(play=FRAME.play + "."))


def test_paths_include_the_branches_that_were_left_out():
    paths = {path.conditions: path[1:] for path in samples.tree().paths()}
    assert paths["outlook = Sunny", "humidity > 75"] == ("no", 3, 1.0)
    assert paths["outlook = rain", "wind = 0"] == ("yes", None, None)
    assert list(samples.tree("patterns").to_pandas()) == ["conditions", "prediction"]


def test_importances_are_parts_of_the_gain():
    def bits(*counts):
        return -sum(count * math.log2(count / sum(counts)) for count in counts)

    outlook = bits(7, 10) - 2 * bits(3, 3)
    total = outlook + 2 * bits(3, 3)
    expected = {"outlook": outlook / total, "wind": 6 / total, "humidity": 6 / total}
    assert samples.tree().importances() == pytest.approx(expected)
    assert samples.tree("rounded").importances() == {}


def test_a_large_tree_is_cut_to_whole_levels():
    def full(depth):
        if not depth:
            return Node("a")
        return Node("a", "x", depth, branches={"<=": full(depth - 1), ">": full(depth - 1)})

    shown = str(Tree(FoundTree("t", ["a"], [], full(8)), samples.run()))
    assert shown.count("─ x") == 30 and "480 deeper nodes" in shown
