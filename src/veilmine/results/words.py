"""The phrases that the terminal, the report and the pictures share."""

import re
from fractions import Fraction
from typing import Any
from unicodedata import combining, east_asian_width

from veilmine.mining.outcome import Evaluation, Node
from veilmine.results import nodes
from veilmine.results.base import Result
from veilmine.results.patterns import Patterns, Rules
from veilmine.results.tree import Tree

HEADINGS = {"antecedents": "If", "consequents": "Then", "itemsets": "Items"}
_HALF_UP = 1 + 1e-12
"""Python rounds a half to even and JavaScript rounds it up. Both nudge, so that they agree."""
_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """Spells out what would steer a terminal, turn the line around or break XML."""
    return _UNSEEN.sub(lambda match: ascii(match[0])[1:-1], text)


def breadth(text: str) -> int:
    """The text's width in columns."""
    if text.isascii():
        return len(text)
    return sum(0 if combining(char) else 1 + (east_asian_width(char) in "WF") for char in text)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def several(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(labels: tuple[str, ...]) -> str:
    return ", ".join(f'"{label}"' if "," in label else label for label in labels)


def percent(part: float, exact: bool = True) -> str:
    """A rounded measure keeps just the digits that it has."""
    digits = 1 if part >= 0.1 or part == 0 else 2 if part >= 0.001 else 4
    return f"{100 * part * _HALF_UP:.{digits}f}%" if exact else f"{100 * part:g}%"


def heading(name: str) -> str:
    return HEADINGS.get(name, name.capitalize())


def cell(name: str, value: Any, exact: bool) -> str:
    """One side or measure of a row of `Patterns.head`."""
    if name in HEADINGS:
        return listed(value)
    if name == "count":
        return f"{value:,}"
    if name == "lift":
        return f"{value * _HALF_UP:.2f}" if exact else f"~{value * _HALF_UP:.1f}"
    return percent(value, exact)


def first_rows(result: Patterns, most: int) -> list[list[str]]:
    """The headings, and then the best rows."""
    exact = result.run.reveal == "exact"
    rows = [[cell(*entry, exact) for entry in row.items()] for row in result.head(most)]
    return [[heading(name) for name in (*result.sides(), *result.measures())], *rows]


def sentence(row: dict[str, Any], exact: bool) -> str:
    """A row of `Patterns.head` on one line."""
    sides = " ⇒ ".join(listed(row[name]) for name in HEADINGS if name in row)
    measures = [f"{name} {cell(name, row[name], exact)}" for name in row if name not in HEADINGS]
    return sides + (f" ({', '.join(measures)})" if measures else "")


def noun(result: Patterns) -> str:
    return "rule" if isinstance(result, Rules) else "itemset"


def headline(result: Result) -> str:
    if isinstance(result, Patterns):
        rows = result.itemsets.rows
        among = "" if rows is None else f" in {several(rows, 'basket')}"
        return several(len(result), noun(result)) + among
    leaves = [step.depth for step in nodes.walk(result.found) if step.node.column is None]
    size = f"{several(len(leaves), 'leaf', 'leaves')}, depth {max(leaves)}"
    return f"Tree for {visible(result.found.target)}: {size}"


def hint(result: Result) -> str | None:
    """What to try when nothing was found."""
    floor = result.run.min_rows
    if not isinstance(result, Patterns):
        if result.found.root.column is not None or result.run.job.get("max_depth") == 0:
            return None
        return "No split qualified. Check the target, and --min-gain, --prune and --min-rows."
    if len(result):
        return None
    lower = "--min-count" if "min_count" in result.run.job else "--min-support"
    if isinstance(result, Rules) and any(map(len, result.itemsets.levels[1:])):
        lower = f"--min-confidence or {lower}"
    limit = f" Nothing in fewer than {floor} baskets is reported." if floor > 1 else ""
    return f"No {noun(result)} passed. Try a lower {lower}, or fewer filters.{limit}"


def evidence(node: Node) -> str:
    """What a node states of its rows: `93% of 1,204`, `93%` or nothing."""
    part, rows = nodes.proportions(node).get(node.label), nodes.rows(node)
    if part is None:
        return ""
    shown = f"{part if part == 1 else min(part, 0.99):.0%}"  # only a pure node reads 100%
    return f"{shown} of {rows:,}" if rows else shown


def answer(node: Node) -> str:
    stated = evidence(node)
    return f"{node.label}  ({stated})" if stated else node.label


def weightiest(tree: Tree, most: int) -> dict[str, float]:
    return {name: part for name, part in list(tree.importances().items())[:most] if part > 0.005}


def scores(evaluation: Evaluation) -> dict[str, str]:
    parts = {
        "Accuracy": evaluation.accuracy,
        "Always the largest class": evaluation.baseline,
        f"Sensitivity for {evaluation.positive}": evaluation.sensitivity,
        "Specificity": evaluation.specificity,
    }
    exact = evaluation.rows is not None
    return {name: percent(part, exact) for name, part in parts.items() if part is not None}


def confusion_rows(confusion: dict[str, dict[str, int]]) -> list[list[str]]:
    """The matrix with its headings. A cell that is withheld is a dash."""
    predicted = list(dict.fromkeys(name for row in confusion.values() for name in row))
    return [["True class", *(f"Predicted {name}" for name in predicted)]] + [
        [truth, *(f"{row[name]:,}" if name in row else "–" for name in predicted)]
        for truth, row in confusion.items()
    ]


def threshold(result: Result, name: str) -> float | None:
    """One of the job's fractions, which are stored as text such as `7/100`."""
    value = str(result.run.job.get(name))
    return float(Fraction(value)) if re.fullmatch(r"\d{1,20}(/[1-9]\d{0,20})?", value) else None
