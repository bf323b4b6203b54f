"""An asker's connection to the hub, over which it writes to the sites."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import count
from typing import TypeVar

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from veilmine.consortium import letters, relay
from veilmine.consortium.identity import Identity
from veilmine.consortium.letters import Answer, Call, Failure, Request
from veilmine.consortium.relay import Join, Letter, Presence
from veilmine.consortium.roster import Consortium
from veilmine.errors import PartyError, PeerError
from veilmine.net.endpoints import dial, printable
from veilmine.net.wire import LostError, Wire

A = TypeVar("A")
Progress = Callable[[str], None]


class Line:
    def __init__(self, consortium: Consortium, identity: Identity, wire: Wire) -> None:
        self.consortium = consortium
        self.names = consortium.site_names
        self.everyone = range(len(self.names))
        self.online: frozenset[int] = frozenset()
        self._identity = identity
        self._wire = wire
        self._key = X25519PrivateKey.generate()
        self._numbers = count()
        self._answers: dict[tuple[int, int], deque[Answer]] = defaultdict(deque)
        self._open: set[tuple[int, int]] = set()
        """Requests whose site has been online ever since, by site and number."""
        self._news: dict[int, str] = {}

    async def send(self, site: int, call: Call) -> tuple[int, int]:
        """Gives the ticket by which the answers are found."""
        request = Request(self._key.public_key().public_bytes_raw(), next(self._numbers), call)
        box = letters.seal_request(self.consortium, self._identity, site, request)
        if site in self.online:
            self._open.add((site, request.number))
        await self._wire.send(Letter(site, 0, box))
        return site, request.number

    async def listen(self) -> None:
        """Takes in the hub's next message."""
        message: relay.ToAsker = await self._wire.receive(relay.ToAsker)
        if isinstance(message, Presence):
            self._news |= dict.fromkeys(self.online - message.online, printable(message.news))
            self.online = message.online.intersection(self.everyone)
            self._open = {ticket for ticket in self._open if ticket[0] in self.online}
            return
        signer, reply = letters.open_reply(self.consortium, self._key, message.box)
        if signer not in self.names:
            raise PeerError(f"{signer} answered for a site, and is not one.")
        self._answers[self.names.index(signer), reply.number].append(reply.answer)

    def take(self, ticket: tuple[int, int], expected: type[A]) -> A | None:
        """The next answer, if one has come. A site's failure is raised."""
        if not self._answers.get(ticket):
            return None
        answer = self._answers[ticket].popleft()
        if isinstance(answer, Failure):
            raise relay.error_of(answer.status, answer.reason)
        if not isinstance(answer, expected):
            raise PeerError(f"Site {self.names[ticket[0]]} gave the wrong kind of answer.")
        return answer

    def loss(self, ticket: tuple[int, int]) -> PartyError | None:
        """Why no more answers will come, if that is so."""
        if ticket in self._open:
            return None
        return PartyError(self._news.get(ticket[0]) or f"Site {self.names[ticket[0]]} is offline.")

    async def answers(self, tickets: Iterable[tuple[int, int]], expected: type[A]) -> list[A]:
        found: dict[tuple[int, int], A | None] = dict.fromkeys(tickets)
        while True:
            for ticket in [ticket for ticket, answer in found.items() if answer is None]:
                found[ticket] = self.take(ticket, expected)
                if found[ticket] is None and (loss := self.loss(ticket)):
                    raise loss
            if None not in found.values():
                return [answer for answer in found.values() if answer is not None]
            await self.listen()

    async def ask(self, sites: Iterable[int], call: Call, expected: type[A]) -> list[A]:
        return await self.answers([await self.send(site, call) for site in sites], expected)

    def absent(self) -> str:
        """Such as `sites north and west`."""
        *others, last = (name for site, name in enumerate(self.names) if site not in self.online)
        return f"sites {', '.join(others)} and {last}" if others else f"site {last}"

    async def gather(self, deadline: float, progress: Progress) -> None:
        """Waits for every site to be online."""
        while len(self.online) < len(self.names):
            progress(f"Waiting for {self.absent()}")
            try:
                await asyncio.wait_for(self.listen(), deadline - time.monotonic())
            except TimeoutError:
                raise PartyError(
                    f"The job needs every site, and {self.absent()} did not come online. "
                    "Have `veilmine site` started there, or allow more time with --wait."
                ) from None


@asynccontextmanager
async def open_line(
    consortium: Consortium, identity: Identity, deadline: float, progress: Progress
) -> AsyncIterator[Line]:
    """Tries until `deadline`, on the monotonic clock, since the hub may be starting too."""
    hub, pause = consortium.endpoint("hub"), 0.1
    async with AsyncExitStack() as stack:
        while True:
            try:
                wire = await stack.enter_async_context(
                    dial(hub, identity.signing_key, Join(serving=False))
                )
                break
            except LostError:
                if time.monotonic() + pause > deadline:
                    raise
            progress(f"Waiting for the hub at {hub.url}")
            await asyncio.sleep(pause)
            pause = min(1.5 * pause, 5)
        line = Line(consortium, identity, wire)
        stack.callback(wire.drop)  # all is answered by then, so a farewell would only take time
        await line.listen()
        yield line
