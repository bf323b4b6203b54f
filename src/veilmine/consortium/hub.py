"""The hub: it passes letters, starts each job that every site is ready for, and helps with it.

It stores nothing. Sites keep the jobs, and say again what they are ready for when they reconnect.
"""

import asyncio
import secrets
from typing import NoReturn

from veilmine.consortium import relay
from veilmine.consortium.helping import Helping
from veilmine.consortium.relay import Finished, Join, Letter, Presence, Ready, Start, Stop, Withdraw
from veilmine.consortium.roster import Consortium, listen_address, load_membership
from veilmine.consortium.stored import StrPath
from veilmine.errors import InputError, PartyError, PeerError, VeilmineError
from veilmine.net.endpoints import listen, log
from veilmine.net.loops import first, on_thread
from veilmine.net.streams import Batch, Outbox
from veilmine.net.wire import Wire

_LINES = 64
"""Connections that one member may ask on at once."""
_READY_LIMIT = 10_000
"""Jobs that one site may be ready for."""
_BACKLOG = 2**23
"""Bytes of letters that may wait for one connection."""


async def run_hub(consortium_path: StrPath, key: StrPath, address: str | None = None) -> NoReturn:
    while True:
        consortium, identity = load_membership(consortium_path, key, "hub")
        if consortium.agreed is not None:
            raise InputError(
                f"{consortium_path} names labels or columns, which the hub must not have. Use the "
                "hub's copy, ending in .hub.toml, that `veilmine init` or `veilmine amend` wrote."
            )
        server, hub = consortium.endpoint("hub"), Hub(consortium)
        members = {each.signing: each.name for each in consortium.sites + consortium.analysts}
        where = listen_address(server.url, address)
        async with listen(server, identity.signing_key, where, members, hub.serve):
            log.info("Consortium %s: the hub is listening for %s.", server.fingerprint, server.url)
            await relay.amended(consortium_path, consortium)


class Hub:
    def __init__(self, consortium: Consortium) -> None:
        self._names = consortium.site_names
        self._sites: dict[int, Outbox] = {}
        self._lines: dict[int, Outbox] = {}
        self._ready: dict[int, dict[str, None]] = {}
        """By site, the jobs that it is ready for, oldest first."""
        self._running: Helping | None = None
        self._helpers: set[asyncio.Task[None]] = set()

    async def serve(self, name: str, wire: Wire) -> None:
        join: Join = await wire.receive(Join)
        if not join.serving:
            await self._serve_asker(Outbox(wire))
        elif name not in self._names:
            raise PeerError(f"{name} tried to serve, and is not a site.")
        elif self._names.index(name) in self._sites:
            # The first may be a dead connection that has yet to time out, so the site retries.
            raise PeerError(f"Site {name} is connected already. Run one site for each key.")
        else:
            wire.peer = f"Site {name}"
            await self._serve_site(self._names.index(name), Outbox(wire))

    async def _serve_asker(self, outbox: Outbox) -> None:
        wire = outbox.wire
        if sum(other.wire.peer == wire.peer for other in self._lines.values()) >= _LINES:
            raise PeerError(f"{wire.peer} has too many connections open.")
        line = secrets.randbits(63)

        async def read() -> NoReturn:
            while True:
                letter: Letter = await wire.receive(Letter)
                while (site := self._sites.get(letter.site)) and site.size > _BACKLOG // 2:
                    await asyncio.sleep(0.05)
                if site is not None:
                    site.put(Letter(letter.site, line, letter.box), len(letter.box) + 2**9)

        self._lines[line] = outbox
        outbox.put(Presence(frozenset(self._sites)))
        try:
            await first(read(), outbox.write())
        finally:
            del self._lines[line]

    async def _serve_site(self, site: int, outbox: Outbox) -> None:
        async def read() -> NoReturn:
            while True:
                self._hear(site, await outbox.wire.receive(relay.FromSite))

        self._sites[site], self._ready[site] = outbox, {}
        log.info("%s is online.", outbox.wire.peer)
        self._announce()
        news = f"{outbox.wire.peer} went offline."
        try:
            await first(read(), outbox.write())
        except PartyError as error:
            news = str(error)
        finally:
            log.warning("%s", news)
            del self._sites[site], self._ready[site]
            if self._running is not None and self._running.needs(site):
                self._stop(self._running.job, PartyError(news))
            self._announce(news)

    def _announce(self, news: str = "") -> None:
        for outbox in (*self._sites.values(), *self._lines.values()):
            _post(outbox, Presence(frozenset(self._sites), news))

    def _hear(self, site: int, message: relay.FromSite) -> None:
        running = self._running
        match message:
            case Batch(chunks) if running is not None:
                for chunk in chunks:
                    if chunk.job == running.job:
                        running.route(site, chunk)
            case Letter(_, line, box) if line in self._lines:
                _post(self._lines[line], Letter(site, line, box), len(box))
            case Ready(job):
                if len(self._ready[site]) >= _READY_LIMIT:
                    raise PeerError(f"Site {self._names[site]} announced too many jobs.")
                self._ready[site][job] = None
                self._start_next()
            case Finished(job) if running is not None and job == running.job:
                if running.finish(site):
                    log.info("Job %s is done.", job)
                    running.stop(PartyError("The job is done."))
                    self._running = None
                    self._start_next()
            case Withdraw(job):
                self._stop(job, PartyError(f"Site {self._names[site]} withdrew from the job."))

    def _start_next(self) -> None:
        if self._running is not None or len(self._sites) < len(self._names):
            return
        everyone = self._ready.values()
        job = next((job for job in self._ready[0] if all(job in ready for ready in everyone)), None)
        if job is None:
            return
        outboxes = [self._sites[site] for site in range(len(self._names))]
        for ready, outbox in zip(everyone, outboxes, strict=True):
            del ready[job]
            outbox.put(Start(job))
        log.info("Job %s has started.", job)
        self._running = Helping(job, self._names, outboxes)
        task = asyncio.create_task(self._help(self._running))
        self._helpers.add(task)
        task.add_done_callback(self._helpers.discard)

    async def _help(self, helping: Helping) -> None:
        failure = None
        try:
            await on_thread(helping.help)
        except VeilmineError as error:
            failure = relay.error_of(error.status, str(error))
        except Exception as error:
            failure = PartyError(f"The hub met an internal error: {type(error).__name__}.")
        if helping is self._running:
            if failure is None:
                helping.finish(len(self._names))
            else:
                self._stop(helping.job, failure)

    def _stop(self, job: str, error: VeilmineError) -> None:
        if self._running is not None and self._running.job == job:
            log.warning("Job %s has stopped.", job)
            self._running.stop(error)
            self._running = None
        for site, outbox in self._sites.items():
            self._ready[site].pop(job, None)
            _post(outbox, Stop(job, error.status, str(error)))
        self._start_next()


def _post(outbox: Outbox, message: Letter | Presence | Stop, size: int = 0) -> None:
    """A member that does not read what it is sent is dropped, and holds up nobody."""
    if outbox.size > _BACKLOG:
        outbox.wire.drop()
    else:
        outbox.put(message, size + 2**9)
