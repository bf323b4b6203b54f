"""Runs gadgets at a site: uploads under pads, with several chunks in flight."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from veilmine.arrays import Array
from veilmine.crypto.stream import Stream
from veilmine.errors import PeerError
from veilmine.net.messages import from_array, to_array
from veilmine.net.session import Session
from veilmine.protocols.shares.party import (
    HELPER,
    WINDOW,
    Gadget,
    Party,
    Reply,
    Request,
    Seed,
    Steps,
    Upload,
    minus,
    plus,
)


class Pads:
    """One-time pads for a site's uploads in one chunk, from keys that the helper lacks.

    Site i adds F(i) - F(i + 1), and the last site just F(i). So the uploads are independent and
    uniform, their sum is still hidden by F(0), and no site's work grows with the number of sites.
    """

    def __init__(self, keys: Sequence[bytes], number: int, me: int) -> None:
        self._me = me
        self._streams = {i: Stream(keys[i], number) for i in {0, me, me + 1} if i < len(keys)}
        self._totals: list[Array] = []

    def put_on(self, share: Array) -> Array:
        pads = {i: stream.array(share.shape, share.dtype) for i, stream in self._streams.items()}
        self._totals.append(pads[0])
        upload = plus(share, pads[self._me], pads[self._me] if self._me else None)
        return minus(upload, pads[self._me + 1], upload) if self._me + 1 in pads else upload

    def take_off(self, sums: Sequence[memoryview]) -> list[Array]:
        totals, self._totals = self._totals, []
        if len(sums) != len(totals):
            raise PeerError("The helper's reply does not fit the question.")
        return [
            minus(to_array(data, pad.dtype, pad.shape, HELPER), pad, pad)
            for data, pad in zip(sums, totals, strict=True)
        ]


@dataclass
class Chunk:
    """A call of a gadget. The helper is told the arrays' shapes and `sizes`, never `private`."""

    gadget: Gadget
    arrays: Sequence[Array]
    sizes: Sequence[int] = ()
    private: dict[str, Any] = field(default_factory=dict)


@dataclass
class _Flight:
    party: Party
    pads: Pads
    steps: Steps[Any]
    hops: int
    result: Any = None


class Engine:
    """Runs gadgets at a site."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._channel = channel = session.channel
        self._seed = {channel.me: channel.receive(channel.helper, Seed).seed}
        self._pad_keys = [session.common_key(f"pad {site}") for site in range(channel.helper)]
        self._chunks = 0

    def run(self, chunk: Chunk) -> Any:
        (result,) = self.stream([chunk])
        return result

    def stream(self, chunks: Iterable[Chunk]) -> Iterator[Any]:
        """The chunks' results, in order. Rounds are those of the longest chunk."""
        channel = self._channel
        start = end = channel.hops
        waiting = iter(chunks)
        unreported: deque[_Flight] = deque()
        flying: deque[_Flight] = deque()
        while True:
            while len(flying) < WINDOW and (chunk := next(waiting, None)):
                flying.append(self._launch(chunk, start))
                unreported.append(flying[-1])
            if not flying:
                break
            flight = flying.popleft()
            channel.hops = flight.hops
            reply = channel.receive(channel.helper, Reply)
            flight.hops = channel.hops
            flight.party.corrections.extend(reply.corrections)
            try:
                self._upload(flight, flight.steps.send(flight.pads.take_off(reply.sums)))
                flying.append(flight)
            except StopIteration as stop:
                flight.result = stop.value
                end = max(end, flight.hops)
            while unreported and unreported[0].result is not None:
                yield unreported.popleft().result
        channel.hops = end

    def _launch(self, chunk: Chunk, hops: int) -> _Flight:
        me, self._chunks = self._channel.me, self._chunks + 1
        party = Party(self._seed, self._chunks, me, self._channel.helper)
        steps = chunk.gadget(party, *chunk.arrays, *chunk.sizes, **chunk.private)
        flight = _Flight(party, Pads(self._pad_keys, self._chunks, me), steps, hops)
        shapes: Any = [(array.dtype.name, array.shape) for array in chunk.arrays]
        request = Request(chunk.gadget.__name__, shapes, list(chunk.sizes))
        self._upload(flight, next(steps), request if party.leads else None)
        return flight

    def _upload(
        self, flight: _Flight, shares: Sequence[Array], request: Request | None = None
    ) -> None:
        parts = [from_array(flight.pads.put_on(share)) for share in shares]
        self._channel.hops = flight.hops
        self._channel.send(self._channel.helper, Upload(parts, request))
