import csv
import io
import json
import subprocess
import sys

import pytest

from tests.results import samples
from veilmine.cli import output
from veilmine.errors import InputError
from veilmine.results import load


@pytest.fixture
def veilmine(tmp_path):
    samples.rules().save(tmp_path / "rules.json")
    samples.tree().save(tmp_path / "tree.json")

    def command(line):
        arguments = [sys.executable, "-m", "veilmine", *line.split()]
        return subprocess.run(arguments, cwd=tmp_path, capture_output=True, encoding="utf-8")

    return command


def test_predict_prints_the_rows_as_they_were_written(veilmine, tmp_path):
    (tmp_path / "new.csv").write_text(
        "id;Wind;moisture;OUTLOOK;prediction\n007;1.0;-3;rain;=1+1\n008;0;75,5;sunny;x\n"
        "009;0;74,5;sunny;\n"
    )
    done = veilmine("predict tree.json new.csv --rename moisture=humidity")
    assert list(csv.reader(io.StringIO(done.stdout))) == [
        ["id", "Wind", "moisture", "OUTLOOK", "earlier prediction", "prediction"],
        ["007", "1.0", "-3", "rain", "'=1+1", "no"],
        ["008", "0", "75,5", "sunny", "x", "no"],
        ["009", "0", "74,5", "sunny", "", "yes"],
    ]


def test_evaluate(veilmine, tmp_path):
    (tmp_path / "new.csv").write_text("outlook,wind,humidity,play\nrain,1,1,no\nrain,0,1,no\n")
    assert "50.0%" in veilmine("evaluate tree.json new.csv").stdout
    score = json.loads(veilmine("evaluate tree.json new.csv --positive no --format json").stdout)
    assert (score["rows"], score["sensitivity"]) == (2, 0.5)


def test_show_filters_and_exports(veilmine, tmp_path):
    done = veilmine("show rules.json --consequent figs --min-lift 1.2 --format json -o part.json")
    rules = json.loads(done.stdout)["rules"]
    assert rules and all(rule["consequent"] == ["figs"] and rule["lift"] >= 1.2 for rule in rules)
    assert len(load(tmp_path / "part.json")) == len(rules)
    assert "Wrote part.json" in done.stderr and "the helper saw" in done.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict rules.json rules.json", "is not a tree"),
        ("show nothing.json", "Cannot read nothing.json"),
        ("show tree.json --top 3", "--top is for itemsets and rules"),
        ("show rules.json --top 3 -o ./rules.json", "would write over an input"),
    ],
)
def test_bad_usage(veilmine, line, message):
    done = veilmine(line)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr


@pytest.mark.parametrize(
    ("format", "name", "message"),
    [
        ("html", "a.json", "text, json or csv"),
        ("text", "a.txt", "End it in"),
        ("csv", "no/a.csv", "folder"),
    ],
)
def test_outputs_are_checked_before_mining(format, name, message, tmp_path):
    with pytest.raises(InputError, match=message):
        output.check(format, [tmp_path / name])


def test_one_failed_file_does_not_lose_the_result(tmp_path, capsys):
    paths = [tmp_path / "gone" / "a.csv", tmp_path / "b.json"]
    with pytest.raises(InputError, match="Cannot write"):
        output.emit(samples.tree(), "text", paths, quiet=True)
    printed = capsys.readouterr()
    assert "outlook = rain" in printed.out and not printed.err
    assert load(paths[1]) == samples.tree()


def test_text_needs_neither_polars_nor_rich(veilmine, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "veilmine", "show", "rules.json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported and not imported & {"polars", "pandas", "rich"}
