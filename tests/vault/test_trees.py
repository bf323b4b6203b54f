"""The vault's tree is the pooled run's."""

import random
from fractions import Fraction

import numpy as np
import polars as pl
import pytest

import veilmine
from tests.vault.world import (
    CLINIC_JOB,
    CLINICS,
    World,
    assert_same,
    job_of,
    pooled,
    tables_of,
)
from veilmine.consortium.roster import Agreed
from veilmine.data.merge import merge
from veilmine.data.readers import read_frame
from veilmine.errors import InputError, PeerError, RefusedError, VeilmineError
from veilmine.mining.outcome import Feature, FoundTree, Node
from veilmine.options import MERGE_RULES, Reading
from veilmine.vault.check import one_leaf_check
from veilmine.vault.rehearsal import rehearse

BANKS = {
    "a": "C1,50,,,12,no\nC2,30,hs,,50,\nC3,,uni,30,,\nC4,40,,40,100,yes\nC5,,,10,,\n",
    "b": "C1,50,hs,20,,\nC2,,,20,20,yes\nC3,25,,,50,no\nC4,,uni,,,\nC5,60,hs,,10,no\n",
}
ADULT = (
    "age,workclass,fnlwgt,education,education-num,marital-status,occupation,relationship,race,sex,"
    "capital-gain,capital-loss,hours-per-week,native-country,income"
)


def test_the_papers_example(tmp_path):
    """Zhang's Tables 1 and 2, with every column a category, and a full-length key."""
    paths = [tmp_path / f"{name}.csv" for name in BANKS]
    for path, rows in zip(paths, BANKS.values(), strict=True):
        path.write_text("id,age,edu,salary,loan,overdue\n" + rows)
    options = {"id_column": "id", "merge": "loan=sum", "categorical": "all", "protocol": "vault"}
    tree = veilmine.DecisionTree(**options).fit(paths, target="overdue").tree_
    root = tree.found.root
    assert root.column == "age"
    assert {age: node.label for age, node in root.branches.items()} == {
        "25": "no", "30": "yes", "40": "yes", "50": "no", "60": "no"
    }  # fmt: skip
    assert tree.run.rehearsal and tree.run.sites == ["a", "b"]

    world = World(tables_of({path.stem: path for path in paths}, "id"))
    options = {"target": "overdue", "merge": "loan=sum", "categorical": "all"}
    loans = world.tree(ignore="age", **options).found.root.branches
    assert set(loans) == {"12", "70", "50", "100", "10"}
    # The paper's root, education, is taken only when nothing else is left and 0.020 is enough.
    for least, column in (("0.019", "edu"), ("0.021", None)):
        tree = world.tree(ignore="age,loan,salary", min_gain=least, **options)
        assert tree.found.root.column == column


def overlapping(frame, rng, shared):
    """Three owners that overlap in rows and in columns, and disagree about `shared`."""
    frame = frame.with_row_index("id")
    frames = {}
    for number, name in enumerate(("north", "south", "west")):
        others = [c for n, c in enumerate(frame.columns) if n % 3 != number]
        own = frame.select(list(dict.fromkeys(["id", shared, *others])))
        own = own.filter(pl.Series(rng.random(len(own)) < 0.6))
        frames[name] = own.with_columns(pl.col(shared) + number / 10)
    return tables_of(frames, "id")


@pytest.mark.parametrize("name", ["adult", "nursery"])
def test_public_tables_under_every_rule(public_data, name):
    if name == "adult":
        reading = Reading(columns=tuple(ADULT.split(",")))
        frame, shared = read_frame(public_data / "tables/adult.data", reading), "age"
    else:
        frame = read_frame(public_data / "tables/nursery.csv", Reading())
        shared = frame.columns[3]  # children: 1, 2, 3 or more
    number = pl.col(shared).cast(pl.String).str.strip_chars().replace("more", "4").cast(pl.Int64)
    tables = overlapping(frame.with_columns(number), np.random.default_rng(1), shared)
    world, roots = World(tables), []
    for rule in MERGE_RULES:
        options = {"target": frame.columns[-1], "merge": {shared: rule}, "max_depth": 5}
        options["min_rows"] = 5 if rule == "sum" else 1
        tree = world.tree(**options)
        assert_same(tree, pooled(tables, **options))
        assert shared in [feature.name for feature in tree.found.features]
        roots.append(tree.found.root)
    assert roots[0] != roots[1]
    some = {owner: tables[owner] for owner in ("west", "north")}
    assert_same(world.tree(list(some), **options), pooled(some, **options))


def random_case(seed):
    rng = random.Random(seed)
    linked = rng.random() < 0.75
    cells = {
        "colour": lambda n: rng.choice([["Red", "red ", "RED"], ["blue"], ["Teal", "teal"]][n % 3]),
        "size": lambda n: rng.choice([str(n % 9), f"{n % 9}.0"]),
        "debt": lambda n: rng.choice([0.1, 0.2, 20.0, n % 4 - 1.5]),
        "count": lambda n: rng.randint(0, 3 + n % 5),
        "mixed": lambda n: "lots" if rng.random() < 0.02 else str(n % 6),
        "rare": lambda n: f"r{rng.randint(0, 90)}",
        "y": lambda n: rng.choices(["pq"[(n % 3 + n % 9 // 5) % 2], "q", "z"], [9, 2, 0.2])[0],
    }
    frames = {}
    for owner in "abcd"[: rng.randint(2, 4)]:
        ids = rng.sample(range(120), rng.choice([0, 20, 90, 110]) if frames else 80)
        names = [n for n in cells if not (linked and frames) or rng.random() < 0.7] or ["y"]
        rng.shuffle(names)
        columns = {
            rng.choice([name, name.upper()]): [
                None if rng.random() < 0.1 else cells[name](n) for n in ids
            ]
            for name in names
        }
        frames[owner] = pl.DataFrame(({"id": ids} if linked else {}) | columns)
    options = {
        "target": "y",
        "min_rows": rng.choice([1, 1, 2, 5]),
        "max_depth": rng.choice([0, 2, 4, 100]),
        "reveal": rng.choice(["patterns", "rounded", "exact"]),
        "prune": rng.choice([None, None, "0.3"]),
        "min_gain": rng.choice([None, "0.02"]),
        "categorical": rng.choice([None, None, "all", "debt,rare"]),
        "ignore": rng.choice([None, "colour"]),
    }
    if rng.random() < 0.3:
        options |= {"positive": "P", "cutoff": Fraction(3, 10)}
    if linked:
        options["merge"] = {name: rng.choice(MERGE_RULES) for name in ("size", "debt", "count")}
    return tables_of(frames, "id" if linked else None), options


@pytest.mark.parametrize(
    "seed", [*range(8), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(8, 150))]
)
def test_random_tables(seed):
    tables, options = random_case(seed)
    tree = World(tables).tree(**options)
    assert_same(tree, pooled(tables, **options))
    for table in tables.values():
        (frame,) = table.parts.each(lambda frame: frame)
        assert one_leaf_check(tree.found, frame).rows == table.rows


def test_a_subset_of_the_owners_in_an_order_of_its_own(world, clinics):
    some = {name: clinics[name] for name in ("south", "north")}
    options = {"target": "outcome"}
    tree = world.tree(list(some), **options)
    assert_same(tree, pooled(some, **options))
    assert tree.found.root != pooled(clinics, **options).found.root
    with pytest.raises(InputError, match="west is in no job"):
        world.owners["west"].job(tree.run.job_id)


def test_the_opened_tree_is_an_ordinary_one(world, clinics, clinic_tree, tmp_path):
    world.tree(**CLINIC_JOB).save(tmp_path / "tree.json")
    (rows,) = merge(clinics, CLINIC_JOB["merge"]).parts.each(lambda frame: frame)
    loaded = veilmine.load(tmp_path / "tree.json")
    assert loaded.predict(rows).tolist() == clinic_tree.predict(rows).tolist()
    assert loaded.paths() == clinic_tree.paths()


def test_a_rehearsal_without_ids_and_its_notes():
    frames = {
        "one site": pl.DataFrame(
            {"x": [*map(str, range(20)), "oops"], "y": [*"a" * 10, *"b" * 11]}
        ),
        "box": pl.DataFrame({"Y": ["a", "b"], "X": [1, 19]}),
    }
    tables, told = tables_of(frames), []
    options = {"target": "y", "min_rows": 2}
    tree = rehearse(tables, job_of(tables, key_bits=2048, **options), tell=told.append)
    assert_same(tree, pooled(tables, **options))
    assert told == ["one site: x is numeric, so your cells of text in it count as missing."]


@pytest.mark.parametrize(
    "options",
    [
        {"target": "outcom"},
        {"target": "outcome", "merge": "symptom=sum"},
        {"target": "outcome", "merge": "dosag=sum"},
        {"target": "outcome", "positive": "cured"},
        {"target": "outcome", "categorical": "weight"},
        {"target": "outcome", "min_rows": 500},
        {"target": "outcome", "ignore": "outcome"},
    ],
)
def test_a_job_that_does_not_fit_stops_as_the_pooled_run_does(clinics, options):
    with pytest.raises(VeilmineError) as expected:
        pooled(clinics, **options)
    with pytest.raises(type(expected.value)) as stopped:
        World(clinics).tree(**options)
    assert str(stopped.value).endswith(str(expected.value))


def test_tables_that_cannot_be_joined():
    apart = {"north": CLINICS["north"][30:], "west": CLINICS["west"]}
    with pytest.raises(InputError, match="no id in common"):
        World(tables_of(apart, "patient")).tree(target="outcome")
    with pytest.raises(InputError, match="has no column"):
        World(tables_of(apart)).tree(target="outcome")
    mixed = tables_of(apart, "patient") | tables_of({"west": CLINICS["west"]})
    with pytest.raises(InputError, match="west's table has no ids"):
        World(mixed).propose(target="outcome")


def test_holdout_is_refused(clinics):
    with pytest.raises(InputError, match="does not take --holdout"):
        rehearse(clinics, job_of(clinics, target="outcome", holdout="0.2"))


def test_agreed_edges_and_forbidden_columns(clinics):
    world = World(clinics, agreed=Agreed(forbid=("Symptom",), edges={"dosage": (3005.0,)}))
    features = world.tree(**CLINIC_JOB).found.features
    assert Feature("dosage", edges=[3005.0]) in features
    assert "symptom" not in [feature.name for feature in features]
    with pytest.raises(RefusedError, match="forbids that column"):
        world.tree(target="symptom")


def test_the_one_leaf_check():
    low = Node("a", "other column", branches={"u": Node("b")})
    root = Node("a", "sky", branches={"sunny": low, "rain": Node("b")})
    tree = FoundTree("y", ["a", "b"], [], root)
    rows = pl.DataFrame({"Sky": ["Sunny", "rain", "fog", None]})
    checked = one_leaf_check(tree, rows)
    assert (checked.rows, checked.decided) == (4, 3)
    root.branches["RAIN"] = Node("a")
    with pytest.raises(PeerError, match="malformed"):
        one_leaf_check(tree, rows)


@pytest.mark.parametrize("id_column", [None, "id"])
def test_tables_with_only_a_target_or_with_no_rows(id_column):
    frame = pl.DataFrame({"id": [1, 2, 3], "y": ["a", "b", "b"]}).select(
        *filter(None, [id_column]), "y"
    )
    tables = tables_of({"a": frame, "b": frame[:0]}, id_column)
    world = World(tables)
    assert_same(world.tree(target="y"), pooled(tables, target="y"))
    assert world.owners["b"].read().frame().height == 0
    with pytest.raises(InputError, match="No class of y"):
        world.tree(["b"], target="y")
