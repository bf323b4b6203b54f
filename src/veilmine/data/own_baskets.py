"""The census of baskets that a party holds itself: one site's, or in a pooled run everyone's."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from veilmine.arrays import Array
from veilmine.data.bitmaps import BitmapCounter, Purchases
from veilmine.data.census import BasketRecords, Coding, ItemCounter, Labels, positions
from veilmine.data.dataset import BasketBlock, Baskets
from veilmine.data.parts import Chained


class OwnBaskets(BasketRecords):
    """`spellers` are the sites behind merged baskets, who still decide the spelling."""

    def __init__(self, sites: Sequence[Baskets], spellers: Sequence[Baskets] = ()) -> None:
        self.columns = ["item"]
        self._sites = sites
        self._spellers = spellers

    def rows(self) -> Array:
        return np.array(sum(site.rows for site in self._sites))

    def labels(self, columns: Sequence[int]) -> list[Labels]:
        own = Labels.combine([Labels.combine(list(s.parts.each(_labels))) for s in self._sites])
        if self._spellers:
            own = replace(own, spellings=OwnBaskets(self._spellers).labels(columns)[0].spell(own))
        return [own]

    def item_counter(self, codings: list[Coding], items: list[Array]) -> ItemCounter:
        parts = Chained(site.parts for site in self._sites)
        chosen = parts.map(partial(purchases, codings[0].keys, items[0]))
        return BitmapCounter(chosen, int(items[0].max()) + 1)


def _labels(block: BasketBlock) -> Labels:
    return Labels.of(block.keys, block.spellings, block.items)


def purchases(keys: list[str], items: Array, block: BasketBlock) -> Purchases:
    """The block's purchases of `keys`, which are renumbered as `items`."""
    baskets = np.repeat(np.arange(block.rows), np.diff(block.offsets))
    return Purchases.of(baskets, np.append(items, -1)[positions(block.keys, keys)][block.items])
