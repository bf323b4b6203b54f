"""Reads a result's JSON back. The file may come from anyone, so its parts must agree."""

import os
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from veilmine.arrays import Array
from veilmine.errors import InputError
from veilmine.labels import fold
from veilmine.mining.outcome import FoundItemsets, FoundRules, FoundTree, Node
from veilmine.options.job import DEPTH_LIMIT
from veilmine.results.base import Result
from veilmine.results.document import FORMAT, Document, Itemset, Rule
from veilmine.results.nodes import children, nodes
from veilmine.results.patterns import Itemsets, Rules
from veilmine.results.run import Run
from veilmine.results.sets import collector_paused, tuples
from veilmine.results.tree import Tree


class _Version(msgspec.Struct):
    format: int


def load(path: str | os.PathLike[str]) -> Result:
    """The result that was saved as JSON at `path`."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    return from_json(data, name=str(path))


def from_json(data: bytes, *, name: str = "This") -> Result:
    """The result that `to_json` gave. `name` is for error messages."""
    try:
        version = msgspec.json.decode(data, type=_Version).format
        if version > FORMAT:
            raise InputError(
                f"{name} is in format {version}, and this veilmine reads {FORMAT}. Upgrade it."
            )
        with collector_paused():
            return _result(msgspec.json.decode(data, type=Document))
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise InputError(
            f"{name} is not a veilmine result: {error}. Give a .json file as veilmine saved it."
        ) from None


def _result(document: Document) -> Result:
    run = msgspec.convert(
        {"protocol": "unknown", "reveal": "patterns", **(document.run or {})}, Run
    )
    if document.root is not None:
        return Tree(_tree(document, document.root), run)
    if document.itemsets is None:
        raise ValueError("it holds neither itemsets nor a tree")
    itemsets = _itemsets(document.itemsets, document.rows, run)
    if document.rules is None:
        return Itemsets(itemsets, run)
    rules = Rules(_rules(document.rules, itemsets, run), run)
    # Measures that are derived on loading are not signed, so they must not be free to differ.
    derived = rules.measures()
    for measure in ("count", "support", "lift"):
        stated = _measure(document.rules, measure, measure in derived)
        if stated is not None and not np.allclose(stated, derived[measure], rtol=1e-12, atol=0):
            raise ValueError(f"a rule's {measure} disagrees with its itemsets")
    return rules


def _measure(entries: list[Any], name: str, revealed: bool) -> Array | None:
    values = [getattr(entry, name) for entry in entries]
    if values.count(None) != (0 if revealed else len(values)):
        raise ValueError(f"a {name} is {'absent' if revealed else 'beyond its reveal level'}")
    return np.array(values, np.int64 if name == "count" else float) if revealed else None


def _itemsets(entries: list[Itemset], rows: int | None, run: Run) -> FoundItemsets:
    labels = sorted(set(chain.from_iterable(entry.items for entry in entries)), key=fold)
    number = {label: place for place, label in enumerate(labels)}
    levels: list[Array] = []
    ordered: list[Itemset] = []
    by_length = sorted(entries, key=lambda entry: len(entry.items))
    for length, same in groupby(by_length, lambda entry: len(entry.items)):
        group = list(same)
        items = map(number.__getitem__, chain.from_iterable(entry.items for entry in group))
        level = np.sort(np.fromiter(items, np.int32).reshape(-1, length), axis=1)
        order = np.lexsort(level.T[::-1])
        levels += [np.empty((0, size), np.int32) for size in range(len(levels) + 1, length)]
        levels.append(level[order])
        ordered += map(group.__getitem__, order.tolist())
    counts = _measure(ordered, "count", run.reveal == "exact")
    if entries and (counts is None) != (rows is None):
        raise ValueError("counts and `rows` go together")
    supports = _measure(ordered, "support", run.reveal != "patterns")
    return FoundItemsets(labels, levels, rows, counts, supports)


def _rules(entries: list[Rule], itemsets: FoundItemsets, run: Run) -> FoundRules:
    number = {items: place for place, items in enumerate(tuples(itemsets))}
    place = {label: place for place, label in enumerate(itemsets.labels)}.__getitem__
    try:
        whole = [number[tuple(sorted(r.antecedent + r.consequent, key=place))] for r in entries]
        left = [number[tuple(sorted(rule.antecedent, key=place))] for rule in entries]
        right = [number[tuple(sorted(rule.consequent, key=place))] for rule in entries]
    except KeyError as error:
        raise ValueError(f"a rule has {error}, which is not among the itemsets") from None
    confidences = _measure(entries, "confidence", run.reveal != "patterns")
    numbers = np.array([whole, left, right], np.int64)
    return FoundRules(itemsets, numbers[0], numbers[1], numbers[2], confidences)


def _tree(document: Document, root: Node) -> FoundTree:
    if document.target is None:
        raise ValueError("its tree has no target")
    level = [root]
    for _ in range(DEPTH_LIMIT + 1):
        level = [child for node in level for child in children(node)]
    if level:
        raise ValueError(f"its tree is more than {DEPTH_LIMIT} splits deep")
    named = set()
    for node in nodes(root):
        named |= {node.label, *(node.counts or ()), *(node.proportions or ())}
        if node.threshold is not None and not set(node.branches or ()) <= {"<=", ">"}:
            raise ValueError("a split with a threshold has branches other than <= and >")
        if node.column is None and children(node):
            raise ValueError("a node has branches but no column")
    classes = document.classes or sorted(named, key=fold)
    if len(set(classes)) < len(classes):
        raise ValueError("it lists a class twice")
    if unknown := named - set(classes):
        raise ValueError(f"{min(unknown)!r} is not among its classes")
    return FoundTree(document.target, classes, document.features or [], root, document.evaluation)
