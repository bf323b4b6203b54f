"""A job's frames as chunks on a wire: the queues between its threads and the event loop."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Annotated, NoReturn

from msgspec import Meta

from veilmine.errors import PeerError, VeilmineError
from veilmine.net.messages import MESSAGE_LIMIT, Message
from veilmine.net.wire import Wire

CHUNK_BYTES = 2**18
_CHUNK_LIMIT = MESSAGE_LIMIT // CHUNK_BYTES + 1
"""Chunks in one frame."""
_MOMENT = 0.02
"""Seconds that a busy thread may keep a chunk."""
JobId = Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]
PartyNumber = Annotated[int, Meta(ge=0, le=2**10)]


class Chunk(Message, frozen=True):
    """A piece of a frame. `party` is who it is for on the way to the hub, and who sent it after."""

    job: str
    party: PartyNumber
    last: bool
    data: memoryview

    def __post_init__(self) -> None:
        if len(self.data) > CHUNK_BYTES:
            raise ValueError("the chunk is too long")

    @property
    def cost(self) -> int:
        """Bytes of a queue that it takes. Even an empty one takes some."""
        return len(self.data) + 2**9


class Batch(Message, frozen=True):
    chunks: list[Chunk]


def chunks(job: str, party: int, frame: bytes) -> Iterator[Chunk]:
    view = memoryview(frame)
    for start in range(0, len(frame) or 1, CHUNK_BYTES):
        end = start + CHUNK_BYTES
        yield Chunk(job, party, end >= len(frame), view[start:end])


class Inbox:
    """What has arrived for a job's thread, from each party.

    `taken` hears of each chunk that is read, and `idle` that the thread is about to wait.
    """

    def __init__(
        self, parties: Sequence[str], taken: Callable[[Chunk], None], idle: Callable[[], None]
    ) -> None:
        self._parties = parties
        self._taken = taken
        self._idle = idle
        self._queues: list[SimpleQueue[Chunk | None]] = [SimpleQueue() for _ in parties]
        self._failure: VeilmineError | None = None

    def put(self, chunk: Chunk) -> None:
        self._queues[chunk.party].put(chunk)

    def close(self, party: int) -> None:
        """Nothing more will come from this party."""
        self._queues[party].put(None)

    def fail(self, error: VeilmineError) -> None:
        self._failure = self._failure or error
        for queue in self._queues:
            with suppress(Empty):  # or a window's worth of chunks would wait for the collector
                while True:
                    queue.get_nowait()
            queue.put(None)

    def check(self) -> None:
        if self._failure is not None:
            # A copy, since a stored traceback would keep the thread's arrays alive in a cycle.
            raise type(self._failure)(*self._failure.args)

    def receive(self, sender: int) -> bytes:
        parts: list[memoryview] = []
        while len(parts) < _CHUNK_LIMIT:
            self.check()
            if self._queues[sender].empty():
                self._idle()
            chunk = self._queues[sender].get()
            self.check()
            if chunk is None:
                raise PeerError(
                    f"{self._parties[sender]} finished early, out of step with the job."
                )
            self._taken(chunk)
            parts.append(chunk.data)
            if chunk.last:
                return b"".join(parts)
        raise PeerError(f"{self._parties[sender]} sent a message over the size limit.")


class Outbox:
    """Messages that wait for a wire, so that a reader never has to wait for a writer."""

    def __init__(self, wire: Wire) -> None:
        self.wire = wire
        self.size = 0
        self._queue: deque[tuple[Message, int, Callable[[], None] | None]] = deque()
        self._filled = asyncio.Event()

    def put(
        self, message: Message, size: int = 2**9, sent: Callable[[], None] | None = None
    ) -> None:
        self._queue.append((message, size, sent))
        self.size += size
        self._filled.set()

    def drop_chunks(self) -> None:
        """Forgets the unsent part of a job that has stopped."""
        self._queue = deque(entry for entry in self._queue if not isinstance(entry[0], Chunk))
        self.size = sum(size for _, size, _ in self._queue)

    async def write(self) -> NoReturn:
        while True:
            await self._filled.wait()
            self._filled.clear()
            while self._queue:
                await self._write_next()

    async def _write_next(self) -> None:
        """A message costs as much as 50 kB of data, so chunks that wait together go together."""
        entries = [self._queue.popleft()]
        message = entries[0][0]
        if isinstance(message, Chunk):
            batch, cost = [message], message.cost
            while (
                self._queue and isinstance(chunk := self._queue[0][0], Chunk) and cost < CHUNK_BYTES
            ):
                entries.append(self._queue.popleft())
                batch.append(chunk)
                cost += chunk.cost
            message = Batch(batch)
        self.size -= sum(size for _, size, _ in entries)
        await self.wire.send(message)
        for _, _, sent in entries:
            if sent is not None:
                sent()


class Courier:
    """Takes a thread's chunks to the loop, several at a time, since waking the loop is dear.

    They go once the thread is about to wait, or has enough of them, or has kept them a moment.
    """

    def __init__(self, deliver: Callable[[Chunk], None]) -> None:
        self._deliver = deliver
        self._loop = asyncio.get_running_loop()
        self._chunks: deque[Chunk] = deque()
        self._cost = 0
        self._tick()

    def post(self, chunk: Chunk) -> None:
        self._chunks.append(chunk)
        self._cost += chunk.cost
        if self._cost >= CHUNK_BYTES:
            self.hurry()

    def hurry(self) -> None:
        if self._cost:
            self._cost = 0
            self._loop.call_soon_threadsafe(self.collect)

    def collect(self) -> None:
        """On the loop."""
        while self._chunks:
            self._deliver(self._chunks.popleft())

    def _tick(self) -> None:
        self._timer = self._loop.call_later(_MOMENT, self._tick)
        self.collect()

    def close(self) -> None:
        self._timer.cancel()
