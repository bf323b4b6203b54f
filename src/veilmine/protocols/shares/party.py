"""How a gadget runs at a site and at the helper.

A gadget is a generator over shared arrays. Arrays of `uint8` are bits, shared by XOR; arrays of
signed integers are shared by addition. Each `yield` opens its arrays to the sites, and takes one
round trip. Gadgets never branch on data, so the helper runs the same code, given only shapes: for
it `random` is the whole mask, it `deal`s what the sites take as `dealt`, and all else is zeros.
"""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from msgspec import Meta
from numpy.typing import DTypeLike

from veilmine.arrays import Array
from veilmine.crypto.stream import KEY_BYTES, Stream
from veilmine.net.channel import LEAD
from veilmine.net.messages import Message, from_array, to_array

T = TypeVar("T")
Steps = Generator[Sequence[Array], Sequence[Array], T]
Gadget = Callable[..., Steps[Any]]
G = TypeVar("G", bound=Gadget)

WINDOW = 6
"""Chunks in flight. They do not wait for each other, and memory does not grow with the batch."""
CHUNK_LIMIT = 2**26
"""Elements in one array of a chunk."""
ENTRY_POINTS: dict[str, Gadget] = {}
HELPER = "The helper"

Size = Annotated[int, Meta(ge=0, le=CHUNK_LIMIT)]
Shape = Annotated[tuple[Size, ...], Meta(max_length=4)]


class Seed(Message, frozen=True):
    seed: Annotated[bytes, Meta(min_length=KEY_BYTES, max_length=KEY_BYTES)]


class Request(Message, frozen=True):
    """All that the helper learns of a chunk."""

    gadget: str
    arrays: list[tuple[Literal["uint8", "int16", "int32", "int64"], Shape]]
    sizes: list[Size]


class Upload(Message, frozen=True):
    parts: list[memoryview]
    request: Request | None = None
    """From the lead, with a chunk's first upload."""


class Reply(Message, frozen=True):
    sums: list[memoryview]
    corrections: list[memoryview]
    """For the last site only."""


def entry_point(gadget: G) -> G:
    """Lets the sites ask the helper to deal for this gadget."""
    ENTRY_POINTS[gadget.__name__] = gadget
    return gadget


def plus(x: Array, y: Array, out: Array | None = None) -> Array:
    return np.bitwise_xor(x, y, out) if x.dtype == np.uint8 else np.add(x, y, out)


def minus(x: Array, y: Array, out: Array | None = None) -> Array:
    return np.bitwise_xor(x, y, out) if x.dtype == np.uint8 else np.subtract(x, y, out)


class Party:
    """One party's view of one chunk: a site's own seed, or every site's at the helper."""

    def __init__(self, seeds: dict[int, bytes], number: int, me: int, sites: int) -> None:
        self._seeds = seeds
        self._streams = {site: Stream(seed, number) for site, seed in seeds.items()}
        self._sites = sites
        self.number = number
        self.me = me
        self.deals = me == sites
        self.leads = me == LEAD
        self.corrections: deque[memoryview] = deque()

    def random(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        """A share of a uniform mask; at the helper, the mask."""
        first, *others = self._streams.values()
        mask = first.array(shape, dtype)
        for stream in others:
            plus(mask, stream.array(shape, dtype), mask)
        return mask

    def earlier(self, number: int) -> "Party":
        """Replays chunk `number`'s masks, so that nobody has to store them."""
        return Party(self._seeds, number, self.me, self._sites)

    def stream_of(self, site: int) -> Stream:
        """Randomness that only `site` and the helper have."""
        return self._streams[site]

    def deal(self, value: Array) -> None:
        """At the helper: shares `value` out. The last site's share is sent; seeds give the rest."""
        for site in range(self._sites - 1):
            share = self._streams[site].array(value.shape, value.dtype)
            value = minus(value, share, share)
        self.corrections.append(from_array(value))

    def dealt(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        """At a site: its share of what the helper dealt."""
        if self.me < self._sites - 1:
            return self._streams[self.me].array(shape, dtype)
        data = self.corrections.popleft() if self.corrections else b""
        return to_array(data, dtype, shape, HELPER)

    def add(self, share: Array, public: Array) -> Array:
        """A share of the value plus a public one."""
        return plus(share, public) if self.leads else share
