"""The census of tables that a party holds itself: one site's, or in a pooled run everyone's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Self, TypeVar

import numpy as np
import polars as pl

from veilmine.arrays import Array
from veilmine.crypto.tags import tags
from veilmine.data.bitmaps import BitmapCounter, Purchases
from veilmine.data.cells import categories, is_missing, numbers
from veilmine.data.census import Coding, ItemCounter, Labels, TableRecords, TreeCounter
from veilmine.data.dataset import Table
from veilmine.data.histograms import CodedRows, HistogramCounter
from veilmine.data.parts import Chained, Parts
from veilmine.labels import fold

T = TypeVar("T")
_GOLDEN = 0.6180339887498949


@dataclass(frozen=True)
class _Site:
    parts: Parts[pl.DataFrame]
    names: list[str | None]
    """This site's name for each agreed column, if it has it."""
    ids: pl.Series | None

    def reading(self, function: Callable[[list[pl.Series]], T]) -> Callable[[pl.DataFrame], T]:
        return partial(_with_columns, self.names, function)


def columns_of(frame: pl.DataFrame, names: Sequence[str | None]) -> list[pl.Series]:
    """The named columns; a column that the site lacks is all missing."""
    absent = pl.Series(dtype=pl.Float64).clear(frame.height if None in names else 0)
    return [absent if name is None else frame[name] for name in names]


def own_names(table: Table, columns: Sequence[str]) -> list[str | None]:
    own = {fold(name): name for name in table.columns}
    return [own.get(fold(name)) for name in columns]


def _with_columns(
    names: list[str | None], function: Callable[[list[pl.Series]], T], frame: pl.DataFrame
) -> T:
    return function(columns_of(frame, names))


class OwnTables(TableRecords):
    """`spellers` are the sites behind a merged table, who still decide the spelling."""

    def __init__(
        self, tables: Sequence[Table], columns: list[str], spellers: Sequence[Table] = ()
    ) -> None:
        self.columns = columns
        self._sites = [_Site(t.parts, own_names(t, columns), t.ids) for t in tables]
        self._spellers = spellers
        self._sorted: tuple[Sequence[int], Parts[dict[int, Array]]] | None = None

    def _sum(self, function: Callable[[list[pl.Series]], Array]) -> Array:
        return np.sum([site.parts.sum(site.reading(function)) for site in self._sites], axis=0)

    def _map(self, function: Callable[[list[pl.Series]], T]) -> Parts[T]:
        self._sorted = None
        return Chained(site.parts.map(site.reading(function)) for site in self._sites)

    def _filtered(self, keep: Callable[[_Site], Callable[[pl.DataFrame], Array]]) -> Self:
        chosen = type(self)([], self.columns, self._spellers)
        chosen._sites = [
            replace(site, parts=site.parts.map(partial(_filter, keep(site))), ids=None)
            for site in self._sites
        ]
        return chosen

    def rows(self) -> Array:
        return np.array(sum(site.parts.sum(len) for site in self._sites))

    def labels(self, columns: Sequence[int]) -> list[Labels]:
        def combined(groups: list[list[Labels]]) -> list[Labels]:
            return list(map(Labels.combine, zip(*groups, strict=True)))

        count = partial(_labels, columns)
        own = combined([combined(list(s.parts.each(s.reading(count)))) for s in self._sites])
        if not self._spellers:
            return own
        spelled = OwnTables(self._spellers, self.columns).labels(columns)
        return [replace(a, spellings=b.spell(a)) for a, b in zip(own, spelled, strict=True)]

    def kinds(self, columns: Sequence[int]) -> Array:
        counts = np.array([s.parts.sum(s.reading(partial(_kinds, columns))) for s in self._sites])
        counts[..., 2] *= counts[..., 0] == 0
        return counts.sum(axis=0)

    def at_most(self, columns: Sequence[int], points: list[Array]) -> list[Array]:
        if self._sorted is None or not set(columns) <= set(self._sorted[0]):
            self._sorted = columns, self._map(partial(_sorted_numbers, columns))
        counts = self._sorted[1].sum(partial(_at_most, columns, points))
        return np.split(counts, np.cumsum(list(map(len, points)))[:-1])

    def restricted(self, target: Coding) -> Self:
        keep = partial(has_label, target)
        if self._sum(lambda cells: np.sum(~keep(cells))) == 0:
            return self
        return self._filtered(lambda site: site.reading(keep))

    def filled_rows(self, numeric: Sequence[int], categorical: Sequence[int]) -> Array:
        return self._sum(partial(_filled_rows, numeric, categorical))

    def held_out(self, fraction: Fraction) -> tuple[Self, Self]:
        return (
            self._filtered(lambda site: partial(_side, fraction, site.ids, False)),
            self._filtered(lambda site: partial(_side, fraction, site.ids, True)),
        )

    def item_counter(self, codings: list[Coding], items: list[Array]) -> ItemCounter:
        parts = self._map(partial(_purchases, codings, items))
        return BitmapCounter(parts, max(int(each.max()) for each in items) + 1)

    def tree_counter(self, features: list[Coding], target: Coding) -> TreeCounter:
        parts = self._map(partial(_coded_rows, features, target))
        return HistogramCounter(parts, [feature.size for feature in features], len(target.keys))


def cell_kinds(column: pl.Series) -> Array:
    """For each cell: 0 text, 1 a number that is not whole, 2 a whole number, 3 missing."""
    values = numbers(column)
    kinds = (values == np.rint(values)).view(np.uint8) + 1
    if len(others := np.flatnonzero(np.isnan(values))):
        kinds[others] = 3 * is_missing(column.gather(others)).to_numpy()
    return kinds


def _kinds(columns: Sequence[int], cells: list[pl.Series]) -> Array:
    kinds = (cell_kinds(cells[column]) for column in columns)
    counts = np.array([[np.count_nonzero(each == kind) for kind in range(3)] for each in kinds])
    counts[:, 2] += counts[:, 1]
    return counts


def _labels(columns: Sequence[int], cells: list[pl.Series]) -> list[Labels]:
    found = (categories(cells[column]) for column in columns)
    return [Labels.of(each.keys, each.spellings, each.codes) for each in found]


def _sorted_numbers(columns: Sequence[int], cells: list[pl.Series]) -> dict[int, Array]:
    return {column: np.sort(numbers(cells[column])) for column in columns}


def _at_most(columns: Sequence[int], points: list[Array], values: dict[int, Array]) -> Array:
    pairs = zip(columns, points, strict=True)
    return np.concatenate([np.searchsorted(values[column], at, "right") for column, at in pairs])


def has_label(target: Coding, cells: list[pl.Series]) -> Array:
    return target.encode(cells[target.column]) < len(target.keys)


def _filter(keep: Callable[[pl.DataFrame], Array], frame: pl.DataFrame) -> pl.DataFrame:
    return frame.filter(pl.Series(keep(frame)))


def _filled_rows(
    numeric: Sequence[int], categorical: Sequence[int], cells: list[pl.Series]
) -> Array:
    filled = [~np.isnan(numbers(cells[column])) for column in numeric]
    filled += [categories(cells[column]).codes >= 0 for column in categorical]
    return np.any(filled, axis=0).sum()


def kept_back(fraction: Fraction, rows: int, ids: pl.Series | None) -> Array:
    """Rows spread evenly, and in step with no period in the file. Linked records go by id."""
    if ids is not None:
        return tags(bytes(32), ids)[:, 0] % fraction.denominator < fraction.numerator
    lots, count = np.arange(1, rows + 1) * _GOLDEN % 1, int(rows * fraction)
    return lots < np.partition(np.append(lots, 1), count)[count]


def _side(fraction: Fraction, ids: pl.Series | None, held: bool, frame: pl.DataFrame) -> Array:
    return kept_back(fraction, frame.height, ids) == held


def _purchases(codings: list[Coding], items: list[Array], cells: list[pl.Series]) -> Purchases:
    bought = np.array(
        [each[c.encode(cells[c.column])] for c, each in zip(codings, items, strict=True)]
    )
    return Purchases.of(np.arange(bought.shape[1]), bought)


def _coded_rows(features: list[Coding], target: Coding, cells: list[pl.Series]) -> CodedRows:
    classes = target.encode(cells[target.column])
    slots = np.array([feature.encode(cells[feature.column]) for feature in features])
    return CodedRows(slots, classes, np.zeros(len(classes), np.int32))
