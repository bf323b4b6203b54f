"""Counts candidate itemsets in a site's baskets: bitmaps and popcounts, or pair by pair."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from veilmine.arrays import Array, ranges, slices, weighted_slices
from veilmine.data.census import ItemCounter
from veilmine.data.parts import Parts

_BITMAP_ROWS = 2**16
_WORDS_AT_ONCE = 2**16
_PAIRS_AT_ONCE = 2**22
_PAIR_COST = 8
"""Listing one pair of a basket takes about as long as this many words of bitmap."""


@dataclass(frozen=True)
class Purchases:
    """Which basket has which item, sorted by basket and then by item."""

    baskets: Array
    items: Array

    @staticmethod
    def of(baskets: Array, items: Array) -> "Purchases":
        """Leaves out the items that are -1."""
        pairs = np.sort((baskets.astype(np.int64) << 32 | items)[items >= 0])
        return Purchases((pairs >> 32).astype(np.int32), pairs.astype(np.int32))


class BitmapCounter(ItemCounter):
    def __init__(self, parts: Parts[Purchases], items: int) -> None:
        self._parts = parts
        self._items = items
        self._length = 0

    def count(self, prefixes: Array, prefix: Array, last: Array) -> Array:
        if prefixes.shape[1] != self._length:
            self._length = prefixes.shape[1]
            alive = np.zeros(self._items, bool)
            alive[prefixes] = True
            self._parts = self._parts.map(partial(_shrink, alive, self._length + 1))
        return self._parts.sum(partial(_count, self._items, prefixes, prefix, last))


def _shrink(alive: Array, length: int, part: Purchases) -> Purchases:
    """Drops the items and the baskets that no candidate of this length can use."""
    keep = alive[part.items]
    long_enough = (
        np.bincount(part.baskets[keep], minlength=part.baskets.max(initial=0) + 1) >= length
    )
    keep &= long_enough[part.baskets]
    renumbered = np.cumsum(long_enough, dtype=np.int32) - 1
    return Purchases(renumbered[part.baskets[keep]], part.items[keep])


def _count(items: int, prefixes: Array, prefix: Array, last: Array, part: Purchases) -> Array:
    counts = np.zeros(len(prefix), np.int64)
    if not len(part.items) or not len(prefix):
        return counts
    baskets = int(part.baskets[-1]) + 1
    if prefixes.shape[1] == 1:
        later = np.cumsum(np.bincount(part.baskets))[part.baskets] - np.arange(len(part.items)) - 1
        later *= (part.items >= prefix[0]) & (part.items <= prefix[-1])
        if later.sum() * _PAIR_COST < len(prefix) * (baskets // 64 + 8):
            return _count_pairs(items, prefix, last, part.items, later)
    for rows in slices(baskets, _BITMAP_ROWS):
        piece = slice(*np.searchsorted(part.baskets, np.array([rows.start, rows.stop], np.int32)))
        row = part.baskets[piece] - rows.start
        words = -(-(rows.stop - rows.start) // 64)
        bitmaps = np.zeros(items * words, np.uint64)
        bits = np.uint64(1) << (row & 63).astype(np.uint64)
        np.add.at(bitmaps, part.items[piece].astype(np.int64) * words + (row >> 6), bits)
        _add_popcounts(counts, bitmaps.reshape(items, words), prefixes, prefix, last)
    return counts


def _count_pairs(items: int, first: Array, second: Array, bought: Array, later: Array) -> Array:
    """Lists each purchase with the `later` ones in its basket, into a triangular table."""
    widths = items - 1 - np.arange(items)
    widths[: first[0]] = widths[first[-1] + 1 :] = 0
    row_start = np.cumsum(widths) - items
    table = np.zeros(widths.sum(), np.int64)
    for piece in weighted_slices(later, _PAIRS_AT_ONCE):
        partners = bought[ranges(np.arange(piece.start, piece.stop) + 1, later[piece])]
        np.add.at(table, np.repeat(row_start[bought[piece]], later[piece]) + partners, 1)
    return table if len(table) == len(first) else table[row_start[first] + second]


def _add_popcounts(
    counts: Array, bitmaps: Array, prefixes: Array, prefix: Array, last: Array
) -> None:
    new = np.diff(prefix, prepend=-1) != 0
    rank = np.cumsum(new) - 1
    distinct = prefixes[prefix[new]].T.astype(np.intp)
    for piece in slices(len(prefix), _WORDS_AT_ONCE // bitmaps.shape[1]):
        ranks = rank[piece]
        first, *others = distinct[:, ranks[0] : ranks[-1] + 1]
        shared = bitmaps.take(first, axis=0)
        for column in others:
            shared &= bitmaps.take(column, axis=0)
        both = shared.take(ranks - ranks[0], axis=0)
        both &= bitmaps.take(last[piece], axis=0)
        counts[piece] += np.einsum("cw->c", np.bitwise_count(both), dtype=np.uint32)
