"""The vault over the network. Owners and the box both dial the coordinator."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from veilmine.consortium.audit import AuditLog
from veilmine.consortium.budget import Budget
from veilmine.consortium.roster import Role, listen_address, load_membership
from veilmine.consortium.state import State
from veilmine.errors import PartyError, PeerError, RefusedError, VeilmineError
from veilmine.net import loops
from veilmine.net.endpoints import dial, listen
from veilmine.net.messages import MESSAGE_LIMIT, Message, encode
from veilmine.net.wire import LostError, Wire
from veilmine.vault.box import Box
from veilmine.vault.calls import Answer, Call, Done, Words
from veilmine.vault.catalogue import Catalogue
from veilmine.vault.coordinator import Coordinator
from veilmine.vault.grants import Agreement
from veilmine.vault.mine import in_process, on_dask
from veilmine.vault.owner import Owner
from veilmine.vault.requests import Reply, Request
from veilmine.vault.stores import open_stores

T = TypeVar("T")
log = logging.getLogger("veilmine")
PATIENCE = 15.0
"""Seconds for which an owner's command redials a coordinator that is not there."""
_BEAT = 0.25
_LONGEST_PAUSE = 60.0


class Party:
    """A member's files, in its role in the vault."""

    def __init__(self, consortium: Path, key: Path, role: Role) -> None:
        roster, self.me = load_membership(consortium, key, role)
        self.agreement = Agreement.of(roster)
        self.endpoint = roster.endpoint("coordinator", MESSAGE_LIMIT)
        self.state = State(key)
        self.log = AuditLog(self.state, self.me).append


def _blocking(wire: Wire, expected: Any) -> Callable[[Message], Any]:
    """A call over the wire, for logic that runs on a thread."""
    loop = asyncio.get_running_loop()

    async def exchange(data: bytes) -> Any:
        await wire.send_encoded(data)
        return await wire.receive(expected | Words)

    def ask(message: Message) -> Any:
        if len(data := encode(message)) > MESSAGE_LIMIT:
            raise RefusedError(
                f"The ids, or one column's distinct values, take over {MESSAGE_LIMIT >> 20} MiB "
                "in all. Use fewer rows, or leave out columns of free text with --ignore."
            )
        answer = asyncio.run_coroutine_threadsafe(exchange(data), loop).result()
        if isinstance(answer, Words):
            raise answer.error()
        return answer

    return ask


async def _attempt(who: str, work: Callable[[], T]) -> T | Words:
    """What the work gives, or its failure in words that quote no data."""
    try:
        return await loops.on_thread(work)
    except LostError:
        raise
    except VeilmineError as error:
        # What a peer got wrong would be wrong again, so it is not worth another try.
        failure = Words([str(error)], 3 if isinstance(error, PeerError) else error.status)
    except OSError as error:
        mend = "Its operator must check that its disk has room."
        failure = Words([f"{who} cannot use its state: {error.strerror}. {mend}"], 4)
    except Exception as error:
        failure = Words([f"{who} met an internal error: {type(error).__name__}."], 4)
    log.warning("%s", failure.error())
    return failure


class _Server:
    def __init__(self, coordinator: Coordinator, box: str) -> None:
        self._coordinator, self._box = coordinator, box
        self._turn = asyncio.Lock()

    async def handle(self, name: str, wire: Wire) -> None:
        if name != self._box:
            while True:
                work = partial(self._coordinator.reply, name, await wire.receive(Request))
                await wire.send(await _attempt("The coordinator", work))
        async with self._turn:
            log.info("The box is online.")
            self._coordinator.box_online = True
            try:
                await self._mine(wire)
            finally:
                self._coordinator.box_online = False
                log.info("The box is offline.")

    async def _mine(self, wire: Wire) -> None:
        """Runs each job that is ready. One that fails is tried again, at growing intervals."""
        coordinator, box = self._coordinator, _blocking(wire, Answer)
        retries: dict[str, tuple[float, float]] = {}
        while True:
            for job in await loops.on_thread(coordinator.ready):
                due, pause = retries.get(job, (0.0, 1.0))
                if time.monotonic() < due:
                    continue
                log.info("Mining job %s.", job)
                failure = await _attempt("The coordinator", partial(coordinator.run, job, box))
                if failure is None:
                    log.info("Job %s is over.", job)
                else:
                    coordinator.problems[job] = f"{failure.error()} It will be tried again."
                    retries[job] = time.monotonic() + pause, min(2 * pause, _LONGEST_PAUSE)
            await asyncio.sleep(_BEAT)
            await wire.send(Done())  # raises once the box has gone


async def serve(
    party: Party, stores: Sequence[str], where: str | None, dask: str | None, purge: Sequence[str]
) -> None:
    workers = partial(on_dask, dask) if dask else in_process
    agreement, endpoint = party.agreement, party.endpoint
    coordinator = Coordinator(
        agreement, open_stores(stores), party.state.folder, party.log, workers
    )
    for owner in purge:
        coordinator.purge(owner)
    for owner in {each.signer for each in coordinator.catalogue.uploads()} - {*agreement.owners}:
        log.warning("%s has left. Its tables are kept until you add --purge %s.", owner, owner)
    members = {each.signing: each.name for each in (*agreement.owners.values(), agreement.box)}
    address, server = listen_address(endpoint.url, where), _Server(coordinator, agreement.box.name)
    async with listen(endpoint, party.me.signing_key, address, members, server.handle):
        log.info("The coordinator is listening, for consortium %s.", agreement.fingerprint)
        while True:
            await _attempt("The coordinator", coordinator.catalogue.sweep)
            await asyncio.sleep(_LONGEST_PAUSE)


async def serve_box(party: Party) -> None:
    box, last = Box(party.me, party.agreement, party.state.folder, party.log), ""
    while True:
        try:
            async with dial(party.endpoint, party.me.signing_key) as wire:
                log.info("Connected to the coordinator at %s.", party.endpoint.url)
                last = ""
                while True:
                    call: Call | Done = await wire.receive(Call | Done)
                    if not isinstance(call, Done):
                        await wire.send(await _attempt("The box", partial(box.answer, call)))
        except (PartyError, RefusedError) as error:
            if str(error) != last:
                log.warning("%s Redialling.", last := str(error))
            await asyncio.sleep(2 * _BEAT)


def as_owner(party: Party, work: Callable[[Owner], T]) -> T:
    """Does the work on one connection. The owner is online for no longer."""
    charge = Budget(party.state, party.me.name).charge

    async def main() -> T:
        deadline, owner = time.monotonic() + PATIENCE, None
        while True:
            try:
                async with dial(party.endpoint, party.me.signing_key) as wire:
                    ask = _blocking(wire, Reply)
                    owner = Owner(party.me, party.agreement, ask, party.log, charge)
                    return await loops.on_thread(partial(work, owner))
            except LostError as error:
                if owner is not None:
                    raise LostError(f"{error} Then run this command again.") from None
                if time.monotonic() > deadline:
                    raise
            await asyncio.sleep(_BEAT)

    return loops.run(main())


def repair(party: Party, stores: Sequence[str]) -> list[str]:
    """Restores every piece to both its stores, and says what was done."""
    lines, lost = [], []
    for source, report in Catalogue(open_stores(stores), party.state.folder).repair():
        name = f"{source.owner}/{source.table}"
        lines.append(f"{name}: {report.pieces:,} pieces, {report.restored:,} copies restored")
        lost += [name] * bool(report.lost)
    party.log("vault stores repaired", tables=len(lines), lost=lost)
    if lost:
        raise PartyError(
            f"No store has a sound copy of some pieces of {', '.join(lost)}; all else is repaired. "
            "Check each --store, or have those owners run `veilmine vault replace`."
        )
    return lines
