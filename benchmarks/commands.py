"""Whole commands, with Python's start-up.

MPyC's demo is `np_id3gini.py -M3 -e 0`. It splits by Gini impurity, so our trees are checked
against `pooled`.
"""

import csv
import json
import sys

from benchmarks.measure import OUR_SECONDS, Measured
from benchmarks.processes import PEERS, VEILMINE, command, mpyc, together
from benchmarks.settings import Settings, public
from benchmarks.table import Table

_SMALL_TREES = "balance-scale", "car", "SPECT", "KRKPA7", "tic-tac-toe", "house-votes-84"
"""In the order of the demo's `--dataset`, from 1."""


def _rules(*words: object) -> Measured:
    measured, output = command(*words)
    if rules := list(csv.DictReader(output.splitlines())):
        measures = ((float(rule["support"]), float(rule["confidence"])) for rule in rules)
        measured.answer = len(rules), hash(tuple(sorted(f"{s:.5f} {c:.5f}" for s, c in measures)))
    return measured


def _tree(name: str) -> Measured:
    path = public(f"tables/{name}.csv")
    columns = next(csv.reader(path.read_text().splitlines()))
    target = columns[0 if columns[0].lower().startswith("class") else -1]
    words = VEILMINE, "tree", path, f"--target={target}", "--categorical=all", "--format=json"
    measured, output = command(*words)
    pooled, expected = together([*words, "--protocol=pooled"], cap=OUR_SECONDS)
    if error := measured.error or pooled.error:
        return Measured(error=error)
    result = json.loads(output)
    if result["root"] != json.loads(expected)["root"]:
        return Measured(error="the result is not the pooled run's")
    measured.rounds = result["run"]["rounds"]
    measured.sent = max(result["run"]["bytes_sent"].values())
    return measured


def run(table: Table, settings: Settings) -> None:
    if settings.wants(table, work := "`veilmine --help`"):
        mine, theirs = command(VEILMINE, "--help"), command(sys.executable, "-c", "import numpy")
        table.race(work, mine[0], "`import numpy`", theirs[0], 1 / 2)
    if settings.wants(table, work := "Rules: groceries at 0.6% and 25%", public=True):
        path, support, confidence = public("baskets/groceries.csv"), "0.006", "0.25"
        thresholds = f"--min-support={support}", f"--min-confidence={confidence}"
        mine = _rules(VEILMINE, "rules", path, *thresholds, "--format=csv")
        theirs = _rules(sys.executable, PEERS / "mlxtend_rules.py", path, support, confidence)
        table.race(work, mine, "mlxtend", theirs, 2)
    speedups = []
    for number, name in enumerate(_SMALL_TREES[: 1 if settings.quick else None], 1):
        if not settings.wants(table, work := f"Tree: {name}", public=True):
            continue
        if settings.mpyc_demos:
            theirs, _ = mpyc(settings.mpyc_demos / "np_id3gini.py", "-i", number, "-e", 0)
            speedups.append(table.race(work, _tree(name), "MPyC", theirs, 2))
        else:
            table.time(work, _tree(name))
    if not settings.mpyc_demos and not settings.only:
        table.skip("The trees, against MPyC", "--mpyc-demos")
    table.mean("MPyC", speedups, 10)
