"""Sends rows down a tree: a few array operations a node, and none a row."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from veilmine.arrays import Array
from veilmine.data.cells import categories, cell_key, numbers
from veilmine.data.own_tables import cell_kinds
from veilmine.data.readers.numerals import plain
from veilmine.mining.outcome import FoundTree, Node
from veilmine.results.columns import Column, select, table
from veilmine.results.nodes import known_labels, nodes, split_columns

_log = logging.getLogger("veilmine")
_MISSING, _OTHER, _FIRST_LABEL = range(3)


def route(found: FoundTree, source: Any) -> tuple[list[Node], Array]:
    """The nodes at which rows end, and each row's place among them."""
    frame = table(source, needed := split_columns(found.root))
    columns = select(frame, needed)
    numeric = {n.column for n in nodes(found.root) if n.column and n.threshold is not None}
    values = {name: _numbers(columns[name]) for name in numeric}
    coded = {name: _coded(columns[name], labels) for name, labels in known_labels(found).items()}
    _warn(coded, {name: columns[name].cells for name in numeric})

    ends: list[Node] = []
    places = np.empty(len(frame), np.int32)
    waiting = [(found.root, np.arange(len(frame)), False)]
    while waiting:
        node, rows, stuck = waiting.pop()
        if stuck or node.column is None:
            places[rows] = len(ends)
            ends.append(node)
            continue
        if node.threshold is None:
            groups = _by_category(node, rows, *coded[node.column])
        else:
            groups = _by_number(node, rows, values[node.column], node.threshold)
        waiting += [(child or node, part, child is None) for child, part in groups if len(part)]
    return ends, places


def _warn(coded: dict[str, tuple[Array, list[str]]], numeric: dict[str, pl.Series]) -> None:
    """Of cells that may not be written as they were in training."""
    for name, (codes, _) in coded.items():
        if 2 * (unknown := np.count_nonzero(codes == _OTHER)) > len(codes):
            _log.warning(
                f"The tree does not know {unknown:,} of the {len(codes):,} cells in {name!r}. "
                "If it was grown with --map or --date-format, give the same here."
            )
    for name, cells in numeric.items():
        if cells.dtype == pl.String and len(words := cells.filter(cell_kinds(cells) == 0)):
            _log.warning(f"Text in {name!r}, such as {words[0][:40]!r}, counts as missing.")


def _numbers(column: Column) -> Array:
    cells = column.cells
    narrow = cells.dtype == pl.Float32 and not cells.is_infinite().any()
    return column.spread(cells.to_numpy() if narrow else numbers(plain(cells)))


def _narrowed(threshold: float) -> np.float32:
    """The last 32-bit float whose shortest spelling, which training reads, is not above it."""
    edge = np.float32(np.clip(threshold, -3.4e38, 3.4e38))
    return edge if float(str(edge)) <= threshold else np.nextafter(edge, np.float32("-inf"))


def _coded(column: Column, labels: list[str]) -> tuple[Array, list[str]]:
    """Each cell as _MISSING, _OTHER, or _FIRST_LABEL plus its place in `labels`."""
    code = {cell_key(label): place for place, label in enumerate(labels, _FIRST_LABEL)}
    cells = categories(plain(column.cells))
    codes = [*(code.get(key, _OTHER) for key in cells.keys), _MISSING]
    narrow = np.array(codes, np.min_scalar_type(len(labels) + _FIRST_LABEL))  # for a radix sort
    return column.spread(narrow.take(cells.codes)), labels


def _by_number(
    node: Node, rows: Array, column: Array, threshold: float
) -> Iterator[tuple[Node | None, Array]]:
    cells, branches = column.take(rows), node.branches or {}
    edge = _narrowed(threshold) if cells.dtype == np.float32 else threshold
    low, high = rows.compress(cells <= edge), rows.compress(cells > edge)
    yield branches.get("<="), low
    yield branches.get(">"), high
    if len(low) + len(high) < len(rows):
        yield node.missing, rows.compress(np.isnan(cells))


def _by_category(
    node: Node, rows: Array, column: Array, labels: list[str]
) -> Iterator[tuple[Node | None, Array]]:
    cells, branches = column.take(rows), node.branches or {}
    rows = rows.take(np.argsort(cells, kind="stable"))
    sizes = np.bincount(cells)
    stops = np.cumsum(sizes)
    for code in np.flatnonzero(sizes).tolist():
        if code < _FIRST_LABEL:
            child = node.missing if code == _MISSING else node.other
        else:
            child = branches.get(labels[code - _FIRST_LABEL])
        yield child, rows[stops[code] - sizes[code] : stops[code]]
