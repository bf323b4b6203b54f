"""Phase 5.2: the paper's one-leaf check, on a member's own rows, sharing nothing.

A row follows every branch of a split on a column that the member lacks. It must reach a leaf, and
can reach several only by way of such a split. This finds a malformed tree, not a lying cloud.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from veilmine.arrays import Array
from veilmine.data.cells import categories, cell_key, numbers
from veilmine.data.census import positions
from veilmine.errors import PeerError
from veilmine.labels import fold
from veilmine.mining.outcome import FoundTree, Node
from veilmine.results.nodes import children, known_labels


@dataclass(frozen=True)
class Checked:
    rows: int
    decided: int
    """The rows whose one leaf the member can find alone."""


def one_leaf_check(tree: FoundTree, frame: pl.DataFrame) -> Checked:
    own = {fold(cells.name): cells for cells in frame}
    labels = known_labels(tree)
    coded: dict[tuple[str, bool], Array] = {}
    undecided = np.zeros(frame.height, bool)
    waiting = [(tree.root, np.arange(frame.height))]
    while waiting:
        node, rows = waiting.pop()
        if node.column is None or not len(rows):
            continue
        if (cells := own.get(fold(node.column))) is None:
            undecided[rows] = True
            waiting += [(child, rows) for child in children(node)]
            continue
        numeric = node.threshold is not None
        if (key := (node.column, numeric)) not in coded:
            coded[key] = numbers(cells) if numeric else _slots(cells, labels[node.column])
        ways = _ways(node, coded[key][rows], labels.get(node.column, []))
        if np.any(sum(taken.astype(int) for _, taken in ways) != 1):
            raise PeerError(
                f"The tree is malformed: at a split on {node.column!r}, a row does not take "
                "exactly one branch. Do not use it, and tell the other members."
            )
        waiting += [(child, rows[taken]) for child, taken in ways if child is not None]
    return Checked(frame.height, int(np.count_nonzero(~undecided)))


def _keys(labels: list[str]) -> list[str]:
    return [cell_key(label) or "" for label in labels]


def _slots(cells: pl.Series, labels: list[str]) -> Array:
    """Each cell's place among the labels; -1 for another label, and -2 where it is missing."""
    found = categories(cells)
    return np.append(positions(found.keys, _keys(labels)), -2)[found.codes]


def _ways(node: Node, cells: Array, labels: list[str]) -> list[tuple[Node | None, Array]]:
    """Each branch, and which cells take it. A branch that was left out is a leaf."""
    branches = node.branches or {}
    if node.threshold is not None:
        low, high = cells <= node.threshold, cells > node.threshold
        return [
            (branches.get("<="), low),
            (branches.get(">"), high),
            (node.missing, np.isnan(cells)),
        ]
    keys = _keys(labels)
    named = zip(labels, positions(keys, keys), strict=True)
    ways = [(branches.get(label), cells == slot) for label, slot in named]
    return [*ways, (node.other, cells == -1), (node.missing, cells == -2)]
