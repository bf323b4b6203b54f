"""Counts on merged rows: products of membership vectors with a row matrix that is masked once."""

from collections.abc import Callable, Sequence

import numpy as np

from veilmine.arrays import Array, slices
from veilmine.data.census import Descent, ItemCounter, TreeCounter
from veilmine.protocols.linked import gadgets
from veilmine.protocols.linked.rows import CELLS, Rows
from veilmine.protocols.shares.engine import Chunk
from veilmine.protocols.shares.gadgets import ring

_BITS_AT_ONCE = 2**30


class MaskedMatrix:
    """`bits[column, rows]`, opened under a mask the first time that it is needed."""

    def __init__(self, rows: Rows, bits: Array) -> None:
        self._rows, self.bits = rows, bits
        self._blocks = slices(rows.size // 8, gadgets.BLOCK // 8)
        self._masked: list[tuple[int, Array]] = []

    @staticmethod
    def afford(rows: Rows, columns: int) -> None:
        size = columns * rows.size * rows.word
        rows.afford(f"{columns:,} items, labels and bins", traffic=2 * size, memory=size)

    def times(self, count: int, vectors: Callable[[slice], Array]) -> Array:
        """`[vector, column]`, modulo 2**width: the rows in both. Vectors are made on demand."""
        rows, columns = self._rows, len(self.bits)
        words = 2 * rows.size + columns * len(self._blocks)
        rows.afford(f"{count:,} more nodes or prefixes", traffic=count * words * rows.word)
        if not self._masked:
            masks = (
                Chunk(gadgets.mask_block, [self.bits[:, b]], [rows.width]) for b in self._blocks
            )
            self._masked = list(rows.engine.stream(masks))
        counts = np.zeros((count, columns), ring(rows.width - 1))
        for piece in slices(count, _BITS_AT_ONCE // rows.size):
            self._add_products(counts[piece], vectors(piece))
        return counts

    def _add_products(self, counts: Array, vectors: Array) -> None:
        sizes = [len(self.bits), self._rows.width]
        tiles = [
            (piece, block, masked)
            for piece in slices(len(vectors), CELLS // gadgets.BLOCK)
            for block, masked in zip(self._blocks, self._masked, strict=True)
        ]
        chunks = (
            Chunk(gadgets.block_product, [vectors[piece, block]], [number, *sizes], {"opened": e})
            for piece, block, (number, e) in tiles
        )
        for result, (piece, _, _) in zip(self._rows.engine.stream(chunks), tiles, strict=True):
            counts[piece] += result


class LinkedItemCounter(ItemCounter):
    def __init__(self, rows: Rows, items: Array) -> None:
        self._rows = rows
        self._matrix = MaskedMatrix(rows, items)

    def count(self, prefixes: Array, prefix: Array, last: Array) -> Array:
        used, rank = np.unique(prefix, return_inverse=True)

        def members(piece: slice) -> Array:
            return self._rows.all_of([self._matrix.bits[item] for item in prefixes[used[piece]].T])

        return self._rows.widen(self._matrix.times(len(used), members)[rank, last])


class LinkedTreeCounter(TreeCounter):
    def __init__(self, rows: Rows, slots: Array, sizes: Sequence[int], classes: Array) -> None:
        self._rows = rows
        self._matrix = MaskedMatrix(rows, slots)
        self._starts = np.cumsum([0, *sizes])
        self._members = classes[None]
        """`[node, class, rows]`."""
        self._root = rows.count(classes)

    def classes(self) -> Array:
        return self._root

    def histograms(self, nodes: slice) -> Array:
        members = self._members[nodes]
        flat = members.reshape(-1, members.shape[2])
        counts = self._rows.widen(self._matrix.times(len(flat), flat.__getitem__))
        return counts.reshape(*members.shape[:2], -1).swapaxes(1, 2)

    def descend(self, descent: Descent) -> None:
        shape = (len(descent.parents), *self._members.shape[1:])
        size = int(np.prod(shape))
        self._rows.afford(f"{shape[0]:,} nodes", traffic=6 * size, memory=3 * size)
        # A row is in one slot of a column, so a run of slots is the XOR of its members.
        starts = self._starts[descent.columns]
        runs = zip(starts + descent.lows, starts + descent.highs, strict=True)
        branches = np.array([np.bitwise_xor.reduce(self._matrix.bits[a:b]) for a, b in runs])
        both = [self._members[descent.parents], np.broadcast_to(branches[:, None], shape)]
        self._members = self._rows.all_of(both)
