"""A proxy to one port on loopback that delays, counts, or silently drops what it carries."""

import asyncio
import time
from contextlib import suppress


class Tunnel:
    def __init__(self, background, port, delay=0.0):
        self.delay = delay
        """Seconds, each way."""
        self.carried = 0
        self.cut = False
        self.alarm = None
        """A number of bytes, and what to call once so many have been carried."""
        self._port = port
        self._server = background.call(asyncio.start_server(self._accept, "127.0.0.1", 0))
        address = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        self.environment = {"https_proxy": address, "no_proxy": "", "NO_PROXY": ""}

    async def _accept(self, reader, writer):
        with suppress(OSError, EOFError):
            await reader.readuntil(b"\r\n\r\n")
            far = await asyncio.open_connection("127.0.0.1", self._port, limit=2**20)
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await asyncio.gather(self._carry(reader, far[1]), self._carry(far[0], writer))
        writer.close()

    async def _carry(self, reader, writer):
        queue = asyncio.Queue()

        async def deliver():
            while True:
                due, data = await queue.get()
                await asyncio.sleep(due - time.monotonic())
                if not data:
                    return writer.close()
                if not writer.is_closing():
                    writer.write(data)

        delivery, severed = asyncio.create_task(deliver()), False
        with suppress(OSError):
            while data := await reader.read(2**20):
                self.carried += len(data)
                if self.alarm and self.carried >= self.alarm[0]:
                    (_, ring), self.alarm = self.alarm, None
                    ring()
                if not (severed := severed or self.cut):
                    queue.put_nowait((time.monotonic() + self.delay, data))
        while self.cut:  # not even the end of the connection gets through
            await asyncio.sleep(0.05)
        queue.put_nowait((time.monotonic() + self.delay, b""))
        await delivery
