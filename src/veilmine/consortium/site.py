"""The site program. It dials the hub, and keeps dialling."""

import asyncio
import random
from typing import NoReturn

import msgspec

from veilmine.consortium import relay
from veilmine.consortium.desk import Desk
from veilmine.consortium.docket import Docket
from veilmine.consortium.relay import Join, Letter, Presence
from veilmine.consortium.seat import Seat, Settings
from veilmine.errors import PartyError, RefusedError, VeilmineError
from veilmine.net.endpoints import dial, log
from veilmine.net.loops import first, on_thread
from veilmine.net.streams import Outbox
from veilmine.net.wire import LostError, Wire

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 15.0
"""Seconds between attempts to connect."""


async def serve_site(settings: Settings) -> NoReturn:
    seat = Seat(settings)
    with seat.state.serve_alone(f"Site {seat.name}"):
        await on_thread(seat.check)
        seat.records.log.entries()
        if settings.runs is not None:
            seat.budget.set(runs=settings.runs)
        known = False
        while True:
            _log_terms(seat)
            await first(
                _stay_online(seat, known), relay.amended(settings.consortium, seat.consortium)
            )
            headers, seat, known = seat.holdings.headers, Seat(settings), True
            seat.holdings.headers = headers


def _log_terms(seat: Seat) -> None:
    log.info("Consortium %s: site %s is starting.", seat.consortium.fingerprint, seat.name)
    seat.records.log.append(
        "serving",
        consortium=seat.consortium.fingerprint,
        policy=msgspec.to_builtins(seat.policy),
        forbid=[*seat.agreed.forbid, *seat.settings.forbid],
        asks=seat.settings.asks,
        runs=seat.budget.balance().runs,
    )


async def _stay_online(seat: Seat, known: bool) -> None:
    """Once the files are `known` to have worked, a mismatch is an amendment on its way round."""
    hub, pause, last = seat.consortium.endpoint("hub"), _FIRST_PAUSE, ""
    while True:
        try:
            async with dial(hub, seat.identity.signing_key, Join(serving=True)) as wire:
                known = True
                try:
                    await wire.receive(Presence)
                except LostError:
                    raise LostError(
                        f"The hub has another connection from site {seat.name}. "
                        "If this lasts, a second program is using its key."
                    ) from None
                log.info("Connected to the hub at %s.", hub.url)
                pause, last = _FIRST_PAUSE, ""
                await _serve(seat, wire)
        except (PartyError, RefusedError) as error:
            if not known and not isinstance(error, LostError):
                raise
            if str(error) != last:
                log.warning("%s Trying again.", last := str(error))
        await asyncio.sleep(pause * random.uniform(0.5, 1))
        pause = min(2 * pause, _LONGEST_PAUSE)


async def _serve(seat: Seat, wire: Wire) -> None:
    outbox = Outbox(wire)
    docket = Docket(seat, outbox)
    desk = Desk(seat, docket, outbox)

    async def read() -> NoReturn:
        while True:
            message: relay.ToSite = await wire.receive(relay.ToSite)
            if isinstance(message, Letter):
                desk.take(message)
            else:
                docket.hear(message)

    reason = f"Site {seat.name} was stopped."
    try:
        docket.resume(await on_thread(seat.records.all))
        await first(read(), outbox.write(), docket.attend())
    except VeilmineError as error:
        reason = str(error)
        raise
    finally:
        desk.close()
        docket.disconnect(reason)
