"""Counts a tree level in one pass over a site's coded rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from veilmine.arrays import Array, ranges
from veilmine.data.census import Descent, TreeCounter
from veilmine.data.parts import Parts


@dataclass(frozen=True)
class CodedRows:
    slots: Array
    """`[column, row]`, counted from the start of each column."""
    classes: Array
    nodes: Array
    """Each row's node in the current level; zeros at the root."""


class HistogramCounter(TreeCounter):
    def __init__(self, parts: Parts[CodedRows], sizes: Sequence[int], classes: int) -> None:
        self._parts = parts
        self._sizes = tuple(sizes)
        self._classes = classes
        self._nodes = 1

    def classes(self) -> Array:
        return self._parts.sum(partial(_by_class, self._classes))

    def histograms(self, nodes: slice) -> Array:
        whole = nodes.stop - nodes.start == self._nodes
        return self._parts.sum(partial(_histograms, self._sizes, self._classes, nodes, whole))

    def descend(self, descent: Descent) -> None:
        columns = np.zeros(self._nodes, np.int64)
        columns[descent.parents] = descent.columns
        widths = np.array(self._sizes)[columns]
        starts = np.cumsum(widths) - widths
        children = np.full(widths.sum(), -1, np.int32)
        spans = descent.highs - descent.lows
        self._nodes = len(spans)
        slots = ranges(starts[descent.parents] + descent.lows, spans)
        children[slots] = np.repeat(np.arange(self._nodes), spans)
        self._parts = self._parts.map(partial(_descend, columns, starts, children))


def _by_class(classes: int, rows: CodedRows) -> Array:
    return np.bincount(rows.classes, minlength=classes)


def _only(rows: CodedRows, nodes: Array, keep: Array) -> CodedRows:
    if keep.all():
        return CodedRows(rows.slots, rows.classes, nodes)
    kept = np.flatnonzero(keep)
    return CodedRows(rows.slots.take(kept, axis=1), rows.classes[kept], nodes[kept])


def _descend(columns: Array, starts: Array, children: Array, rows: CodedRows) -> CodedRows:
    parents = rows.nodes.astype(np.intp)
    cells = columns[parents] * len(parents) + np.arange(len(parents))
    nodes = children[starts[parents] + rows.slots.reshape(-1)[cells]]
    return _only(rows, nodes, nodes >= 0)


def _histograms(
    sizes: tuple[int, ...], classes: int, nodes: slice, whole: bool, rows: CodedRows
) -> Array:
    if not whole:
        inside = (rows.nodes >= nodes.start) & (rows.nodes < nodes.stop)
        rows = _only(rows, rows.nodes - nodes.start, inside)
    cells = (nodes.stop - nodes.start) * classes
    cell = rows.nodes.astype(np.intp) * classes + rows.classes
    index = np.empty_like(cell)
    tables = []
    for slots, size in zip(rows.slots, sizes, strict=True):
        np.multiply(slots, cells, out=index, dtype=np.intp)
        index += cell
        tables.append(np.bincount(index, minlength=size * cells).reshape(size, -1, classes))
    return np.concatenate(tables).swapaxes(0, 1)
