"""The aligned rows of a linked job, and shared bits over them, packed along the rows."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from veilmine.arrays import Array, slices
from veilmine.errors import RefusedError
from veilmine.net.channel import LEAD
from veilmine.protocols.alignment import Directory
from veilmine.protocols.linked import gadgets
from veilmine.protocols.shares.bits import pack
from veilmine.protocols.shares.engine import Chunk, Engine
from veilmine.protocols.shares.gadgets import ring

MEMORY_LIMIT = 4 * 10**9
"""Bytes of masked row matrix at one site."""
TRAFFIC_LIMIT = 20 * 10**9
"""Bytes that one site may have to take in over a job."""
CELLS = 2**19
"""Numbers in a chunk."""


class Rows:
    """A site knows the slots of its own records and the padded length, and no more."""

    def __init__(self, engine: Engine, directory: Directory, ids: pl.Series) -> None:
        self.engine = engine
        self.me, self.sites = engine.session.me, len(engine.session.channel.sites)
        self.slots, self.size = directory.align(ids.to_list())
        self.width = self.size.bit_length() + 1
        """Counts are worked out modulo 2**width."""
        self.word = np.dtype(ring(self.width - 1)).itemsize
        self._traffic = 0

    def afford(self, what: str, *, traffic: int, memory: int = 0) -> None:
        """Refuses a step, before it starts, that would take the job past a limit."""
        self._traffic += traffic
        for kind, need, limit in [
            ("memory", memory, MEMORY_LIMIT),
            ("traffic", self._traffic, TRAFFIC_LIMIT),
        ]:
            if need > limit:
                raise RefusedError(
                    f"With {what} over about {self.size:,} linked records, this job would need "
                    f"{need / 1e9:,.1f} GB of {kind} at a site; the limit is {limit / 1e9:g} GB. "
                    "Use fewer columns or items (--ignore, --map), or ask for a smaller result."
                )

    def spread(self, values: Array, fill: object = 0) -> Array:
        """This site's values, one for each of its records, in their slots."""
        spread = np.full((*values.shape[:-1], self.size), fill, values.dtype)
        spread[..., self.slots] = values
        return spread

    def own(self, bits: Array, site: int) -> Array:
        """Shares of bits that `site` alone knows. Other sites give only the shape."""
        if site == self.me:
            return pack(self.spread(bits))
        return np.zeros((*bits.shape[:-1], self.size // 8), np.uint8)

    def negate(self, bits: Array) -> Array:
        return ~bits if self.me == LEAD else bits

    def gather(self, chunks: Iterable[Chunk], shape: tuple[int, ...]) -> Array:
        results = [result.reshape(-1) for result in self.engine.stream(chunks)]
        return np.concatenate(results).reshape(shape) if results else np.zeros(shape, np.uint8)

    def all_of(self, factors: Sequence[Array] | Array) -> Array:
        if len(factors) == 1:
            return factors[0]
        flat = [factor.reshape(-1) for factor in factors]
        pieces = slices(len(flat[0]), CELLS // len(flat))
        chunks = (Chunk(gadgets.all_of, [np.array([f[p] for f in flat])]) for p in pieces)
        return self.gather(chunks, factors[0].shape)

    def any_of(self, terms: Sequence[Array] | Array) -> Array:
        return self.negate(self.all_of(list(map(self.negate, terms))))

    def at_any_site(self, bits: Array) -> Array:
        """The OR of the bits that each site has for its own records."""
        return self.any_of([self.own(bits, site) for site in range(self.sites)])

    def not_negative(self, values: Array) -> Array:
        flat = values.reshape(-1)
        chunks = (Chunk(gadgets.signs, [flat[p]], [63]) for p in slices(len(flat), CELLS))
        return self.gather(chunks, (*values.shape[:-1], self.size // 8))

    def count(self, bits: Array) -> Array:
        """Additive shares of the number of set bits, along the last axis."""
        flat = bits.reshape(-1, self.size // 8)
        sums = np.zeros(len(flat), ring(self.width - 1))
        tiles = [
            (vectors, rows)
            for vectors in slices(len(flat), 4 * CELLS // self.size)
            for rows in slices(flat.shape[1], CELLS // 2)
        ]
        chunks = (Chunk(gadgets.bit_sums, [flat[tile]], [self.width]) for tile in tiles)
        for result, (vectors, _) in zip(self.engine.stream(chunks), tiles, strict=True):
            sums[vectors] += result
        return self.widen(sums).reshape(bits.shape[:-1])

    def widen(self, counts: Array) -> Array:
        flat = counts.reshape(-1)
        chunks = (Chunk(gadgets.widened, [flat[p]], [self.width]) for p in slices(len(flat), CELLS))
        return self.gather(chunks, counts.shape).astype(np.int64, copy=False)
