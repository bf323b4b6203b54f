"""A WebSocket connection that carries typed messages in bounded frames, with heartbeats."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from websockets.asyncio.connection import Connection
from websockets.exceptions import ConnectionClosed

from veilmine.errors import PartyError, PeerError
from veilmine.net.messages import M, Message, decode, encode

FRAME_LIMIT = 2**20
"""Bytes. A longer message travels in several frames."""
_BEATS = 8
"""Heartbeats in one timeout."""


class LostError(PartyError):
    """The connection is gone, or was never made. Trying again later may work."""


class Listening(Connection, asyncio.BufferedProtocol):
    """Notes every byte that arrives, so that a slow line is not taken for a dead one."""

    silent_beats = 0
    buffer: memoryview | None = None

    def get_buffer(self, sizehint: int) -> memoryview:
        # Without one, asyncio allocates 256 kB for each TLS record of 16 kB, and then joins them.
        # A stranger gets only a small one.
        self.buffer = self.buffer or memoryview(bytearray(2**12))
        return self.buffer

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.buffer = None

    def buffer_updated(self, nbytes: int) -> None:
        self.silent_beats = 0
        self.data_received(self.get_buffer(0)[:nbytes])  # type: ignore[arg-type]  # it is copied at once


class Wire:
    """One end of a connection. `peer` names the other in errors, such as `Site north`."""

    def __init__(self, socket: Listening, peer: str) -> None:
        self._socket = socket
        self.peer = peer
        self._silent_for: float | None = None

    async def send(self, message: Message) -> None:
        """Waits while the other end is behind with its reading."""
        await self.send_encoded(encode(message))

    async def send_encoded(self, data: bytes) -> None:
        try:
            if len(data) <= FRAME_LIMIT:
                await self._socket.send(data)
            else:
                view, starts = memoryview(data), range(0, len(data), FRAME_LIMIT)
                await self._socket.send(view[start : start + FRAME_LIMIT] for start in starts)
        except ConnectionClosed as closed:
            raise self._lost(closed) from None

    async def receive(self, expected: type[M] | Any) -> M:
        try:
            data = await self._socket.recv(decode=False)
        except ConnectionClosed as closed:
            raise self._lost(closed) from None
        return decode(data, expected, self.peer)

    def drop(self) -> None:
        """Ends the connection now, whatever is unsent."""
        self._socket.transport.abort()

    def _lost(self, closed: ConnectionClosed) -> PartyError:
        if self._silent_for is not None:
            return LostError(
                f"{self.peer} was silent for {self._silent_for:g} seconds. "
                "It is frozen or cut off; its operator should check it."
            )
        if closed.sent is not None and closed.sent.code == 1009 and not closed.rcvd_then_sent:
            return PeerError(f"{self.peer} sent a frame or message over the size limit.")
        return LostError(f"{self.peer} went offline. Its operator should check it.")

    @asynccontextmanager
    async def admitted(self, limit: int, timeout: float) -> AsyncIterator[None]:
        """Takes messages of up to `limit` bytes, and drops a peer that is silent for `timeout`."""
        self._socket.protocol.max_message_size = limit
        self._socket.buffer = memoryview(bytearray(FRAME_LIMIT // 2))
        tasks = [
            asyncio.create_task(self._beat(timeout)),
            asyncio.create_task(self._watch(timeout)),
        ]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()

    async def _beat(self, timeout: float) -> None:
        # An unasked pong is a one-way heartbeat (RFC 6455, 5.5.3). An answer to a ping would wait
        # behind whatever else the peer has yet to read.
        with suppress(ConnectionClosed):
            while True:
                await asyncio.sleep(timeout / _BEATS)
                await self._socket.pong()

    async def _watch(self, timeout: float) -> None:
        # Beats are counted and not timed, so that a pause of our own is not blamed on the peer.
        while self._socket.silent_beats <= _BEATS:
            await asyncio.sleep(timeout / _BEATS)
            if not self._socket.recv_messages.paused:
                self._socket.silent_beats += 1
        self._silent_for = timeout
        self.drop()
