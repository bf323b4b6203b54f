"""Sends rows down a tree: a few array operations a node, and none a row."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from veilmine.arrays import Array
from veilmine.data.cells import categories, cell_key, numbers
from veilmine.errors import InputError, did_you_mean
from veilmine.labels import fold
from veilmine.mining.outcome import FoundTree, Node
from veilmine.results.nodes import known_labels, nodes

_MISSING, _OTHER, _FIRST_LABEL = range(3)


def table(source: Any) -> Any:
    """A pandas or Polars frame of the source."""
    if isinstance(source, str | os.PathLike):
        from veilmine.data.readers import read_frame
        from veilmine.options import Reading

        return read_frame(source, Reading())
    if isinstance(source, pl.LazyFrame):
        return source.collect()
    if not hasattr(source, "columns"):
        raise InputError(
            f"A tree finds its columns by name, and a {type(source).__name__} has none. "
            "Give a pandas or Polars frame, or a file."
        )
    return source


def select(frame: Any, names: Iterable[str]) -> dict[str, pl.Series]:
    """The named columns, however the frame spells them. No other column is converted."""
    spellings = list(map(str, frame.columns))
    places: dict[str, list[int]] = {}
    for place, spelling in enumerate(spellings):
        places.setdefault(fold(spelling), []).append(place)
    columns = {}
    for name in names:
        found = places.get(fold(name), [])
        if not found:
            mend = did_you_mean(name, spellings) or " Add it, or check the header."
            raise InputError(f"The tree needs the column {name!r}, which is not there.{mend}")
        if len(found) > 1:
            raise InputError(f"Two columns are named {name!r}. Rename or drop one.")
        columns[name] = _column(frame, found[0])
    return columns


def _column(frame: Any, place: int) -> pl.Series:
    if isinstance(frame, pl.DataFrame):
        return frame.to_series(place)
    column = frame.iloc[:, place]
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return pl.Series(column.to_numpy())
    return pl.from_pandas(column.astype("string"))


def route(found: FoundTree, source: Any) -> tuple[list[Node], Array]:
    """The nodes at which rows end, and each row's place among them."""
    frame = table(source)
    splits = [node for node in nodes(found.root) if node.column is not None]
    columns = select(frame, dict.fromkeys(str(node.column) for node in splits))
    numeric = {str(node.column) for node in splits if node.threshold is not None}
    values = {name: numbers(columns[name]) for name in numeric}
    coded = {name: _coded(columns[name], labels) for name, labels in known_labels(found).items()}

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


def _coded(column: pl.Series, labels: list[str]) -> tuple[Array, list[str]]:
    """Each cell as _MISSING, _OTHER, or _FIRST_LABEL plus its place in `labels`."""
    code = {cell_key(label): place for place, label in enumerate(labels, _FIRST_LABEL)}
    cells = categories(column)
    codes = [*(code.get(key, _OTHER) for key in cells.keys), _MISSING]
    return np.array(codes, np.min_scalar_type(len(labels) + _FIRST_LABEL))[cells.codes], labels


def _by_number(
    node: Node, rows: Array, column: Array, threshold: float
) -> Iterator[tuple[Node | None, Array]]:
    cells, branches = column.take(rows), node.branches or {}
    low, high = rows.compress(cells <= threshold), rows.compress(cells > threshold)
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
