"""A site's answers to the letters of askers."""

import asyncio
from contextlib import suppress

from msgspec.structs import replace

from veilmine.consortium import letters
from veilmine.consortium.docket import Docket
from veilmine.consortium.letters import (
    PIECE_BYTES,
    Answer,
    Cancel,
    Failure,
    Fetch,
    Inquiry,
    Listed,
    Listing,
    ListJobs,
    Offer,
    Piece,
    Proposal,
    Report,
    Survey,
    Terms,
    Watch,
)
from veilmine.consortium.policy import check_asker
from veilmine.consortium.records import Record
from veilmine.consortium.relay import Letter
from veilmine.consortium.running import for_outsiders
from veilmine.consortium.seat import Seat
from veilmine.consortium.words import command
from veilmine.errors import InputError, PeerError, RefusedError, VeilmineError
from veilmine.net.channel import LEAD
from veilmine.net.endpoints import log
from veilmine.net.loops import on_thread
from veilmine.net.streams import Outbox

_AT_ONCE = 256
"""Letters being answered."""
_BACKLOG = 2**26
"""Bytes of answers that wait to be sent."""
_PENDING_LIMIT = 100
"""One asker's jobs that have yet to run."""
_LISTED = 500


class Desk:
    def __init__(self, seat: Seat, docket: Docket, outbox: Outbox) -> None:
        self._seat = seat
        self._docket = docket
        self._outbox = outbox
        self._tasks: set[asyncio.Task[None]] = set()
        self._in_turn = asyncio.Lock()
        """Keeps a cancellation behind the job that it cancels."""

    def take(self, letter: Letter) -> None:
        try:
            asker, request = letters.open_request(
                self._seat.consortium, self._seat.identity, letter.box
            )
        except PeerError as error:
            log.warning("%s", error)
            return

        def reply(answer: Answer) -> None:
            followed = self._seat.number == LEAD and isinstance(request.call, Proposal | Watch)
            if followed and isinstance(answer, Report) and answer.stage == "done":
                answer = replace(answer, first_piece=self._piece(answer.job, 0))
            box = letters.seal_reply(self._seat.consortium, self._seat.identity, request, answer)
            self._outbox.put(Letter(letter.site, letter.line, box), len(box))

        async def respond() -> None:
            try:
                answer = await self._answer(asker, request.call)
                if isinstance(answer, Report) and not isinstance(request.call, Cancel):
                    self._docket.watch(answer.job, letter.line, reply)
                reply(answer)
            except Exception as error:
                public = for_outsiders(error, self._seat.name)
                reply(Failure(public.status, str(public)))

        if self._outbox.size > 2 * _BACKLOG:
            raise PeerError("The hub sent letters faster than it takes their answers.")
        if len(self._tasks) >= _AT_ONCE or self._outbox.size > _BACKLOG:
            reply(Failure(3, f"Site {self._seat.name} has too many requests. Try again shortly."))
            return
        task = asyncio.create_task(respond())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _answer(self, asker: str, call: letters.Call) -> Answer:
        seat = self._seat
        if not isinstance(call, Proposal):  # a refused job goes on record
            check_asker(seat.policy, asker, seat.name)
        match call:
            case Survey() | Inquiry():
                return await on_thread(lambda: self._terms(call))
            case Proposal():
                async with self._in_turn:
                    return await self._consider(asker, call)
            case Watch(job):
                return self._own(asker, job).report
            case Cancel(job):
                async with self._in_turn:
                    self._docket.end(
                        self._own(asker, job).job, "cancelled", 4, f"{asker} cancelled the job."
                    )
                    return self._own(asker, job).report
            case Fetch(job, offset):
                if self._own(asker, job).stage != "done":
                    raise InputError(f"Job {job} has no result at site {seat.name}.")
                return Piece(self._piece(job, offset))
            case ListJobs():
                own = [each for each in await on_thread(seat.records.all) if each.asker == asker]
                return Listing(
                    [Listed(r.job, r.time, r.stage, command(r.text)[:300]) for r in own[-_LISTED:]]
                )

    def _piece(self, job: str, offset: int) -> bytes:
        with self._seat.records.result_path(job).open("rb") as file:
            file.seek(offset)
            return file.read(PIECE_BYTES)

    def _own(self, asker: str, job: str) -> Record:
        record = self._seat.records.get(job)
        if record is None or record.asker != asker:
            raise InputError(
                f"Site {self._seat.name} has no job {job} of yours. `veilmine jobs` lists them."
            )
        return record

    def _terms(self, call: Survey | Inquiry) -> Terms:
        seat, holdings = self._seat, self._seat.holdings
        if isinstance(call, Survey):
            offers = dict.fromkeys(holdings.names, Offer("unreadable"))
            for name in offers:
                with suppress(InputError):
                    offers[name] = holdings.offer(name)
        else:
            offers = {}
            with suppress(InputError, RefusedError):  # the proposal will meet it too, and log it
                name = holdings.resolve(call.data)
                offers[name] = holdings.offer(name, call.table)
        return Terms(seat.policy, seat.settings.asks, seat.budget.balance().left, offers)

    async def _consider(self, asker: str, proposal: Proposal) -> Report:
        seat, job = self._seat, proposal.job
        if not proposal.dry_run and seat.records.get(job) is not None:
            return self._own(asker, job).report  # a replay starts nothing
        stage: letters.Stage = "waiting" if seat.settings.asks else "queued"
        report, notes = Report(job, stage, proposal.patient), []
        try:
            await on_thread(lambda: seat.judge(asker, proposal.text, proposal.schemas))
            if self._docket.pending(asker) >= _PENDING_LIMIT:
                raise RefusedError(
                    f"Site {seat.name} refuses: {_PENDING_LIMIT} of your jobs have yet to run. "
                    "Wait, or cancel some with `veilmine jobs`."
                )
        except VeilmineError as error:
            public = for_outsiders(error, seat.name)
            report = Report(job, "refused", status=public.status, reason=str(public))
            notes = [str(error)] if public is not error else []
        if not proposal.dry_run:
            fingerprint = seat.consortium.fingerprint
            self._docket.enter(seat.records.add(fingerprint, asker, proposal, report, notes))
        return report
