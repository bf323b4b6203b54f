"""Walking a tree, and reading its nodes."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from veilmine.mining.outcome import FoundTree, Node


class Step(NamedTuple):
    """A node, and the way to it."""

    node: Node
    depth: int
    column: str
    """The parent's column; empty at the root."""
    test: str
    """What that column's cell must be, such as `= sunny` or `<= 75`."""
    parent: int
    """The parent's place in the walk; -1 at the root."""

    @property
    def condition(self) -> str:
        return f"{self.column} {self.test}".strip()


def children(node: Node) -> list[Node]:
    spare = [child for child in (node.missing, node.other) if child is not None]
    return [*(node.branches or {}).values(), *spare]


def nodes(root: Node) -> Iterator[Node]:
    """Every stored node, parents first."""
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(children(node))


def split_columns(root: Node) -> list[str]:
    return list(dict.fromkeys(node.column for node in nodes(root) if node.column is not None))


def known_labels(found: FoundTree) -> dict[str, list[str]]:
    """For each column that is split by category, the labels that do not go to `other`."""
    declared = {feature.name: feature.labels for feature in found.features}
    known: dict[str, dict[str, None]] = {}
    for node in nodes(found.root):
        if node.column is not None and node.threshold is None:
            if node.column not in known:
                known[node.column] = dict.fromkeys(declared.get(node.column) or ())
            known[node.column].update(dict.fromkeys(node.branches or ()))
    return {column: list(labels) for column, labels in known.items()}


def walk(found: FoundTree) -> list[Step]:
    """The tree as people read it, parents first. Branches that were left out are put back."""
    known = known_labels(found)
    steps: list[Step] = []
    waiting = [Step(found.root, 0, "", "", -1)]
    while waiting:
        steps.append(step := waiting.pop())
        if (column := step.node.column) is not None:
            tests = reversed(_tests(step.node, known.get(column, [])))
            place = len(steps) - 1
            waiting += [Step(child, step.depth + 1, column, test, place) for test, child in tests]
    return steps


def depth_that_fits(steps: list[Step], most: int) -> int:
    """The deepest level down to which there are at most `most` steps; but at least the first."""
    depths = sorted(step.depth for step in steps)
    return depths[-1] if len(depths) <= most else max(depths[most] - 1, 1)


def _tests(node: Node, known: list[str]) -> list[tuple[str, Node]]:
    branches, same = node.branches or {}, Node(node.label)
    if node.threshold is not None:
        edge = str(node.threshold).removesuffix(".0")
        tests = [(f"{side} {edge}", branches.get(side, same)) for side in ("<=", ">")]
    else:
        tests = [(f"= {label}", child) for label, child in branches.items()]
    if node.missing is not None:
        tests.append(("is missing", node.missing))
    if node.other is not None:
        tests.append(("is rare or unknown", node.other))
    if node.threshold is None and len(branches) < len(known):
        if len(branches) + 1 == len(known):
            [label] = set(known) - set(branches)
            tests.insert(len(branches), (f"= {label}", same))
        else:
            tests.append(("is anything else", same))
    return tests


def rows(node: Node) -> int | None:
    return sum(node.counts.values()) if node.counts else None


def proportions(node: Node) -> dict[str, float]:
    """Each class's part of a node's rows, as stated; empty where that is withheld."""
    if node.counts and (total := rows(node)):
        return {name: count / total for name, count in node.counts.items()}
    return node.proportions or {}


def importances(found: FoundTree) -> dict[str, float]:
    """Each column's part of the information gained, largest first, from the counts known.

    Rows of branches that state no counts are taken as one group, which understates that gain.
    """
    gains: dict[str, float] = {}
    for node in nodes(found.root):
        if node.column is not None and node.counts:
            stated = [child.counts for child in children(node) if child.counts]
            rest = {
                name: count - sum(counts.get(name, 0) for counts in stated)
                for name, count in node.counts.items()
            }
            gain = _bits(node.counts) - sum(map(_bits, [*stated, rest]))
            gains[node.column] = gains.get(node.column, 0) + max(gain, 0)
    total = sum(gains.values())
    ranked = sorted(gains.items(), key=lambda pair: -pair[1])
    return {column: gain / total for column, gain in ranked} if total else {}


def _bits(counts: dict[str, int]) -> float:
    """Rows times entropy."""
    present = [count for count in counts.values() if count > 0]
    return sum(count * math.log2(sum(present) / count) for count in present)
