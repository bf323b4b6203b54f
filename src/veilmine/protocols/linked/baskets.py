"""Baskets merged by union: what one customer bought in all the shops."""

from collections.abc import Sequence

import numpy as np

from veilmine.arrays import Array, slices
from veilmine.data.bitmaps import Purchases
from veilmine.data.census import BasketRecords, Coding, ItemCounter, Labels
from veilmine.data.dataset import Baskets
from veilmine.data.own_baskets import OwnBaskets, purchases
from veilmine.protocols.linked.counters import LinkedItemCounter, MaskedMatrix
from veilmine.protocols.linked.rows import Rows

_BITS_AT_ONCE = 2**28


class LinkedBaskets(BasketRecords):
    additive = False

    def __init__(self, rows: Rows, own: Baskets) -> None:
        self.columns = ["item"]
        self._rows, self._own = rows, own

    def rows(self) -> Array:
        return self._rows.count(self._rows.at_any_site(np.ones(self._own.rows, bool)))

    def labels(self, columns: Sequence[int]) -> list[Labels]:
        return OwnBaskets([self._own]).labels(columns)

    def count_labels(
        self, columns: Sequence[int], labels: list[Labels], slots: list[Array], size: int
    ) -> Array:
        rows = self._rows
        rows.afford(f"about {size:,} items", traffic=size * rows.size * (rows.word + 2))
        bought = self._purchases(labels[0].keys, slots[0])
        blocks = slices(size, _BITS_AT_ONCE // rows.size)
        return np.concatenate([rows.count(self._union(bought, block)) for block in blocks])

    def item_counter(self, codings: list[Coding], items: list[Array]) -> ItemCounter:
        count = int(items[0].max()) + 1
        MaskedMatrix.afford(self._rows, count)
        bought = self._purchases(codings[0].keys, items[0])
        return LinkedItemCounter(self._rows, self._union(bought, slice(0, count)))

    def _purchases(self, keys: list[str], items: Array) -> Purchases:
        (bought,) = self._own.parts.each(lambda block: purchases(keys, items, block))
        return bought

    def _union(self, bought: Purchases, items: slice) -> Array:
        """`[item, rows]`: was it bought at any site?"""
        rows = self._rows
        inside = (bought.items >= items.start) & (bought.items < items.stop)
        slots = rows.slots[bought.baskets[inside]]
        own, nothing = np.zeros((2, items.stop - items.start, rows.size // 8), np.uint8)
        bits = (128 >> slots % 8).astype(np.uint8)
        np.add.at(own, (bought.items[inside] - items.start, slots // 8), bits)
        return rows.any_of([own if site == rows.me else nothing for site in range(rows.sites)])
