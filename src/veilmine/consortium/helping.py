"""One running job at the hub: the helper's link, and the relay between sites.

Nothing here waits on a reader. A site sends only what it has credit for, so the hub's queues are
bounded while every wire stays free for heartbeats and cancellations.
"""

import asyncio
from collections.abc import Sequence
from functools import partial
from threading import Event

from veilmine.consortium.relay import RELAY_WINDOW, Credit, Finished, helper_window
from veilmine.errors import PeerError, VeilmineError
from veilmine.net.channel import Channel
from veilmine.net.streams import Chunk, Courier, Inbox, Outbox, chunks
from veilmine.runs.helper import run_helper


class _Window:
    """What one site has at the hub, for the helper or for the other sites."""

    def __init__(self, job: str, outbox: Outbox, for_helper: bool, size: int) -> None:
        self._credit = partial(Credit, job, for_helper)
        self._outbox = outbox
        self._size = size
        self._left = size
        self._freed = 0
        self._loop = asyncio.get_running_loop()

    def take(self, cost: int) -> None:
        self._left -= cost
        if self._left < 0:
            raise PeerError(f"{self._outbox.wire.peer} sent more than the hub had room for.")

    def free(self, cost: int) -> None:
        """Called from one thread only: the helper's, or else the loop's."""
        self._freed += cost
        if self._freed >= self._size // 8:
            self._loop.call_soon_threadsafe(self._grant, self._freed)
            self._freed = 0

    def _grant(self, size: int) -> None:
        self._left += size
        self._outbox.put(self._credit(size))


class Helping:
    def __init__(self, job: str, names: Sequence[str], outboxes: Sequence[Outbox]) -> None:
        self.job = job
        self._names = names
        self._outboxes = outboxes
        self._helper = len(names)
        size = helper_window(len(names))
        uploads = self._uploads = [_Window(job, outbox, True, size) for outbox in outboxes]
        self._relayed = [_Window(job, outbox, False, RELAY_WINDOW) for outbox in outboxes]
        self._size = size
        self._posted = [0] * len(names)
        self._written = [0] * len(names)
        self._room = Event()
        self._courier = Courier(self._deliver)
        self._inbox = Inbox(
            [f"Site {name}" for name in names],
            lambda chunk: uploads[chunk.party].free(chunk.cost),
            self._courier.hurry,
        )
        self._unfinished = set(range(len(names)))

    def help(self) -> None:
        """The helper's whole job, on a thread of its own."""
        run_helper(Channel(self, self._helper, self._names))

    def send(self, to: int, frame: bytes) -> None:
        """Waits for a site that is slow to take what it is sent."""
        for chunk in chunks(self.job, to, frame):
            self._inbox.check()
            while self._posted[to] - self._written[to] > self._size:
                self._courier.hurry()
                self._room.wait(0.1)
                self._room.clear()
                self._inbox.check()
            self._posted[to] += chunk.cost
            self._courier.post(chunk)

    def _deliver(self, chunk: Chunk) -> None:
        if self._outboxes:
            onward = Chunk(self.job, self._helper, chunk.last, chunk.data)
            self._outboxes[chunk.party].put(onward, 0, partial(self._sent, chunk.party, chunk.cost))

    def _sent(self, site: int, cost: int) -> None:
        was_full = self._posted[site] - self._written[site] > self._size
        self._written[site] += cost
        if was_full:
            self._room.set()

    def receive(self, sender: int) -> bytes:
        return self._inbox.receive(sender)

    def route(self, sender: int, chunk: Chunk) -> None:
        onward = Chunk(self.job, sender, chunk.last, chunk.data)
        if chunk.party == self._helper:
            self._uploads[sender].take(chunk.cost)
            self._inbox.put(onward)
        elif chunk.party < self._helper and chunk.party != sender:
            window = self._relayed[sender]
            window.take(chunk.cost)
            self._outboxes[chunk.party].put(onward, 0, partial(window.free, chunk.cost))
        else:
            raise PeerError(f"Site {self._names[sender]} wrote to a party that the job lacks.")

    def finish(self, party: int) -> bool:
        """Tells the others that a party is done. True once every site is."""
        self._courier.collect()
        if party in self._unfinished:
            self._unfinished.remove(party)
            self._inbox.close(party)
        elif party != self._helper:
            return False
        for site in self._unfinished:
            self._outboxes[site].put(Finished(self.job, party))
        return not self._unfinished

    def needs(self, site: int) -> bool:
        return site in self._unfinished

    def stop(self, error: VeilmineError) -> None:
        self._inbox.fail(error)
        self._room.set()
        self._courier.close()
        for outbox in self._outboxes:
            outbox.drop_chunks()
        self._outboxes = ()
