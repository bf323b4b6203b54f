"""One party's end of a job's connections. Rounds and bytes are counted here."""

import struct
from collections.abc import Sequence
from types import UnionType
from typing import Protocol

from veilmine.errors import PeerError, RefusedError
from veilmine.net.messages import MESSAGE_LIMIT, WIRE_VERSION, M, Message, decode, encode

LEAD = 0
_HEADER = struct.Struct("<BI")


class Link(Protocol):
    """Carries frames between a job's parties, reliably and in order for each pair.

    The sites are 0 to n - 1 and the helper is n. Both calls raise a `VeilmineError` once the job
    has failed or is cancelled. A site's link takes in what arrives even while the site is busy
    sending; a link may make senders wait for the helper, whose queues are bounded.
    """

    def send(self, to: int, frame: bytes) -> None: ...

    def receive(self, sender: int) -> bytes: ...


class Channel:
    """Typed messages over a link.

    `hops` is the length of the longest chain of messages behind what this party knows. A message
    between two sites is two hops, since the hub relays it, and two hops make a round trip.
    """

    def __init__(self, link: Link, me: int, sites: Sequence[str]) -> None:
        self._link = link
        self.me = me
        self.sites = list(sites)
        self.helper = len(sites)
        self.hops = 0
        self.bytes_sent = 0

    @property
    def rounds(self) -> int:
        return (self.hops + 1) // 2

    def name(self, party: int) -> str:
        return "The helper" if party == self.helper else f"Site {self.sites[party]}"

    def send(self, to: int, message: Message) -> None:
        body = encode(message)
        if len(body) > MESSAGE_LIMIT:
            raise RefusedError(
                f"A step of this job needs a message of {len(body):,} bytes, over the limit of "
                f"{MESSAGE_LIMIT:,}. Use fewer columns, labels or linked records."
            )
        hops = self.hops + (1 if self.helper in (self.me, to) else 2)
        frame = _HEADER.pack(WIRE_VERSION, hops) + body
        self.bytes_sent += len(frame)
        self._link.send(to, frame)

    def receive(self, sender: int, expected: type[M] | UnionType) -> M:
        frame = self._link.receive(sender)
        if len(frame) < _HEADER.size or frame[0] != WIRE_VERSION:
            raise PeerError(
                f"{self.name(sender)} does not speak wire version {WIRE_VERSION}. "
                "Install the same release of veilmine everywhere."
            )
        self.hops = max(self.hops, min(_HEADER.unpack_from(frame)[1], 2**31))
        return decode(memoryview(frame)[_HEADER.size :], expected, self.name(sender))
