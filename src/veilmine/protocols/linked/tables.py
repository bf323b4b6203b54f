"""Tables merged by a rule a column.

`first`, `min` and `max` each pick one site's cell. So a column is merged by working out shared
bits that say whose cell is picked; that site still has the cell in the clear, and is not told.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from fractions import Fraction
from typing import Self

import numpy as np
import polars as pl

from veilmine.arrays import Array
from veilmine.data.cells import categories, numbers
from veilmine.data.census import Coding, ItemCounter, Labels, TableRecords, TreeCounter, positions
from veilmine.data.dataset import Table
from veilmine.data.merge import check_numbers
from veilmine.data.own_tables import OwnTables, cell_kinds, columns_of, kept_back, own_names
from veilmine.errors import InputError
from veilmine.protocols.linked import gadgets
from veilmine.protocols.linked.counters import LinkedItemCounter, LinkedTreeCounter, MaskedMatrix
from veilmine.protocols.linked.rows import Rows
from veilmine.protocols.linked.sums import SumColumn
from veilmine.protocols.shares.engine import Chunk


class LinkedTables(TableRecords):
    additive = False

    def __init__(
        self, rows: Rows, own: Table, holders: Mapping[str, list[int]], rules: Mapping[str, str]
    ) -> None:
        """`holders` has the sites that hold each column."""
        self.columns = list(holders)
        self._rows, self._own = rows, own
        self._holders = list(holders.values())
        self._rules = [rules[name] for name in holders]
        (frame,) = own.parts.each(pl.DataFrame.clone)
        self._cells = columns_of(frame, own_names(own, self.columns))
        site = rows.engine.session.channel.sites[rows.me]
        for name, cells in zip(self.columns, self._cells, strict=True):
            check_numbers(site, name, cells, rules[name])
        self._kept = rows.at_any_site(np.ones(own.rows, bool))
        self._picked = self._pick()
        """For each column, `[holder, rows]`: is that site's cell the merged one? A sum "picks" the
        first site with a value, which marks the rows that have one."""
        self._sums: dict[int, SumColumn] = {}

    def _pick(self) -> list[Array]:
        rows = self._rows
        most = max(map(len, self._holders))
        rows.afford("merging", traffic=rows.size * most * sum(map(len, self._holders)))
        always = rows.negate(np.zeros(rows.size // 8, np.uint8))
        beats = []
        for cells, holders, rule in zip(self._cells, self._holders, self._rules, strict=True):
            has = [rows.own(cell_kinds(cells) < 3, site) for site in holders]
            table = np.tile(always, (most, len(holders), 1))  # [other, holder, rows]
            earlier, later = np.triu_indices(len(holders), 1)
            if rule in ("min", "max") and len(holders) > 1:
                ranks = rows.spread(_ranks(numbers(cells) * (1 if rule == "max" else -1)), -(2**62))
                sign = (np.take(holders, earlier) == rows.me) * 1 - (
                    np.take(holders, later) == rows.me
                )
                table[later, earlier] = ahead = rows.not_negative(sign[:, None] * ranks)
            else:
                ahead = np.array(has)[earlier]
            table[earlier, later] = rows.negate(ahead)
            table[range(len(holders)), range(len(holders))] = has
            beats.append(table)
        return self._by_column(rows.all_of(np.concatenate(beats, axis=1)))

    def _by_column(self, picked: Array) -> list[Array]:
        return np.split(picked, np.cumsum(list(map(len, self._holders)))[:-1])

    def _sum(self, column: int) -> SumColumn:
        if column not in self._sums:
            own, name = numbers(self._cells[column]), self.columns[column]
            self._sums[column] = SumColumn(self._rows, name, own, self._present(column))
        return self._sums[column]

    def _present(self, column: int) -> Array:
        return np.bitwise_xor.reduce(self._picked[column])

    def _merged(self, facts: Mapping[int, Array]) -> list[Array]:
        """For each column, `[fact, rows]`: does it hold of the merged cell? `facts` says whether
        it holds of this site's own cells."""
        picked, held = [], []
        for column, own in facts.items():
            for site, bits in zip(self._holders[column], self._picked[column], strict=True):
                held.append(self._rows.own(own, site))
                picked.append(np.broadcast_to(bits, held[-1].shape))
        if not held:
            return []
        both = self._rows.all_of([np.concatenate(picked), np.concatenate(held)])
        ends = np.cumsum([len(own) * len(self._holders[column]) for column, own in facts.items()])
        return [
            np.bitwise_xor.reduce(bits.reshape(-1, len(own), bits.shape[1]))
            for bits, own in zip(np.split(both, ends[:-1]), facts.values(), strict=True)
        ]

    def _tallies(self, buckets: Mapping[int, tuple[Array, int]]) -> dict[int, Array]:
        """For each column, the merged cells in or below each bucket, given own cells' buckets."""
        rows = self._rows
        asked = [
            (c, site, bits)
            for c in buckets
            for site, bits in zip(self._holders[c], self._picked[c], strict=True)
        ]
        rows.afford(
            "the labels and bins",
            traffic=sum(24 * (rows.size + buckets[c][1]) for c, _, _ in asked),
        )

        def chunk(column: int, site: int, bits: Array) -> Chunk:
            own, size = buckets[column]
            private = {"buckets": rows.spread(own, size)} if site == rows.me else {}
            return Chunk(gadgets.tally, [bits], [site, size], private)

        totals = {column: np.zeros(size, np.int64) for column, (_, size) in buckets.items()}
        results = rows.engine.stream(chunk(*each) for each in asked)
        for result, (column, _, _) in zip(results, asked, strict=True):
            totals[column] += result
        return totals

    def _only(self, kept: Array) -> Self:
        chosen, picked = copy(self), np.concatenate([*self._picked, self._kept[None]])
        both = self._rows.all_of([picked, np.broadcast_to(kept, picked.shape)])
        chosen._picked, chosen._kept, chosen._sums = self._by_column(both[:-1]), both[-1], {}
        return chosen

    def _slots(self, codings: Sequence[Coding]) -> list[Array]:
        """For each coding, `[slot, rows]`: is the merged cell in that slot?"""
        facts = {
            c.column: c.encode(self._cells[c.column]) == np.arange(c.size - 1)[:, None]
            for c in codings
            if self._rules[c.column] != "sum"
        }
        merged = dict(zip(facts, self._merged(facts), strict=True))
        for coding in codings:
            if coding.edges is not None and coding.column not in merged:
                merged[coding.column] = self._sum(coding.column).bins(coding.edges)
        found = [merged[coding.column] for coding in codings]
        return [np.vstack([bits, np.bitwise_xor.reduce(bits) ^ self._kept]) for bits in found]

    def rows(self) -> Array:
        return self._rows.count(self._kept)

    def labels(self, columns: Sequence[int]) -> list[Labels]:
        for column in columns:
            if self._rules[column] == "sum":
                raise InputError(
                    f"No site holds the sums of {self.columns[column]}, so under shares they can "
                    "be numbers but not categories or classes. Leave it out of --categorical, or "
                    "use the vault."
                )
        return OwnTables([self._own], self.columns).labels(columns)

    def count_labels(
        self, columns: Sequence[int], labels: list[Labels], slots: list[Array], size: int
    ) -> Array:
        buckets = {}
        for column, own, where in zip(columns, labels, slots, strict=True):
            found = categories(self._cells[column])
            slot = np.append(where[positions(found.keys, own.keys)], -1)[found.codes]
            buckets[column] = np.where(slot < 0, size, slot), size
        return np.diff(sum(self._tallies(buckets).values(), np.zeros(size, np.int64)), prepend=0)

    def kinds(self, columns: Sequence[int]) -> Array:
        facts = {c: cell_kinds(self._cells[c]) == np.arange(2)[:, None] for c in columns}
        counts = np.zeros((len(columns), 3), np.int64)
        counts[:, :2] = self._rows.count(np.array(self._merged(facts)))
        for index, column in enumerate(columns):
            if self._rules[column] == "sum":
                counts[index, 1] = self._sum(column).fractions()
        return counts

    def at_most(self, columns: Sequence[int], points: list[Array]) -> list[Array]:
        asked = dict(zip(columns, points, strict=True))
        counts = self._tallies(
            {
                column: (np.searchsorted(at, numbers(self._cells[column])), len(at))
                for column, at in asked.items()
                if self._rules[column] != "sum"
            }
        )
        return [counts[c] if c in counts else self._sum(c).at_most(at) for c, at in asked.items()]

    def restricted(self, target: Coding) -> Self:
        known = target.encode(self._cells[target.column]) < len(target.keys)
        return self._only(self._merged({target.column: known[None]})[0][0])

    def filled_rows(self, numeric: Sequence[int], categorical: Sequence[int]) -> Array:
        filled = self._merged({c: ~np.isnan(numbers(self._cells[c]))[None] for c in numeric})
        terms = [bits[0] for bits in filled] + list(map(self._present, categorical))
        return self._rows.count(self._rows.any_of(terms))

    def held_out(self, fraction: Fraction) -> tuple[Self, Self]:
        held = self._rows.at_any_site(kept_back(fraction, self._own.rows, self._own.ids))
        return self._only(self._rows.negate(held)), self._only(held)

    def item_counter(self, codings: list[Coding], items: list[Array]) -> ItemCounter:
        MaskedMatrix.afford(self._rows, sum(coding.size for coding in codings))
        numbers = np.concatenate(items)
        order = np.argsort(numbers)[np.count_nonzero(numbers < 0) :]
        return LinkedItemCounter(self._rows, np.concatenate(self._slots(codings))[order])

    def tree_counter(self, features: list[Coding], target: Coding) -> TreeCounter:
        sizes = [feature.size for feature in features]
        MaskedMatrix.afford(self._rows, sum(sizes))
        slots = np.concatenate(self._slots([target, *features]))
        classes = slots[: len(target.keys)]
        return LinkedTreeCounter(self._rows, slots[target.size :], sizes, classes)


def _ranks(values: Array) -> Array:
    """Integers in the order of these floats, with NaN lowest. To leave room for differences,
    sizes under 1e-154 tie, and so do those over 1e154."""
    sizes = np.clip(np.abs(values).view(np.int64) - 2**61, 0, 2**62 - 1)
    return np.where(np.isnan(values), -(2**62), np.where(values < 0, -sizes, sizes))
