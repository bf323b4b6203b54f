"""Following a job to its end, and checking that every site signed the same result."""

import asyncio
from collections import deque
from contextlib import suppress

from veilmine.consortium import relay
from veilmine.consortium.letters import (
    PENDING,
    PIECE_BYTES,
    UNFINISHED,
    Cancel,
    Fetch,
    Piece,
    Proposal,
    Report,
    Watch,
)
from veilmine.consortium.line import Line, Progress
from veilmine.errors import InputError, PeerError, VeilmineError
from veilmine.net.channel import LEAD
from veilmine.net.endpoints import printable
from veilmine.results import Result, from_json

_PIECES_AHEAD = 8
_CANCEL_SECONDS = 2


class Following:
    def __init__(self, job: str, progress: Progress, patient: bool = False) -> None:
        self.job = job
        self._progress = progress
        self._patient = patient
        self._reports: dict[int, Report] = {}

    @property
    def can_wait(self) -> bool:
        """A job that awaits an operator outlasts a lost connection, until it starts."""
        stages = [report.stage for report in self._reports.values()]
        return self._patient and all(stage in PENDING for stage in stages)

    async def follow(self, line: Line, opening: Proposal | Watch) -> Result:
        tickets = [await line.send(site, opening) for site in line.everyone]
        # All answer before any is believed, so that the cause is found and not its echo.
        self._reports = dict(enumerate(await line.answers(tickets, Report)))
        self._patient = self._reports[LEAD].patient
        while True:
            for site, ticket in enumerate(tickets):
                while report := line.take(ticket, Report):
                    self._reports[site] = report
            raise_failure(list(self._reports.values()))
            unfinished = [site for site in line.everyone if self._reports[site].stage != "done"]
            if not unfinished:
                return await self._result(line)
            for site in unfinished:
                if loss := line.loss(tickets[site]):
                    if not self.can_wait:
                        raise loss
                    if site in line.online:
                        tickets[site] = await line.send(site, Watch(self.job))
            self._progress(self._state(line))
            await line.listen()

    def _state(self, line: Line) -> str:
        waiting = [line.names[site] for site, r in self._reports.items() if r.stage == "waiting"]
        if waiting:
            return f"Job {self.job} awaits approval at {', '.join(waiting)}"
        if len(line.online) < len(line.names):
            return f"Waiting for {line.absent()}"
        if self._reports[LEAD].stage == "queued":
            return f"Job {self.job} is queued"
        if self._reports[LEAD].stage == "done":
            return "Collecting the signatures"
        return printable(self._reports[LEAD].step) or f"Job {self.job} is running"

    async def _result(self, line: Line) -> Result:
        """The lead sends the result, and the others only their signatures."""
        pieces = [Piece(self._reports[LEAD].first_piece)]
        tickets: deque[tuple[int, int]] = deque()
        for offset in range(PIECE_BYTES, self._reports[LEAD].size, PIECE_BYTES):
            tickets.append(await line.send(LEAD, Fetch(self.job, offset)))
            if len(tickets) == _PIECES_AHEAD:
                pieces += await line.answers([tickets.popleft()], Piece)
        pieces += await line.answers(tickets, Piece)
        return self._checked(line, b"".join(piece.data for piece in pieces))

    def _checked(self, line: Line, stored: bytes) -> Result:
        try:
            result = from_json(stored, name=f"What site {line.names[LEAD]} sent")
        except InputError as error:
            raise PeerError(printable(str(error))) from None
        run, digest = result.run, result.digest()
        if run.job_id != self.job:
            raise PeerError(f"Site {line.names[LEAD]} sent the result of another job.")
        reports = {line.names[site]: report for site, report in self._reports.items()}
        for site in line.consortium.sites:
            site.verify("result", digest, reports[site.name].signature)
        run.signatures = {name: report.signature.hex() for name, report in reports.items()}
        run.bytes_sent = {name: report.bytes_sent for name, report in reports.items()}
        run.helper_bytes_sent = sum(report.bytes_from_helper for report in reports.values())
        run.rounds = max(report.rounds for report in reports.values())
        return result

    async def cancel(self, line: Line) -> None:
        """Tells every site that can still be reached, and waits a moment for them to hear."""
        with suppress(VeilmineError, TimeoutError):
            async with asyncio.timeout(_CANCEL_SECONDS):
                await line.ask(sorted(line.online), Cancel(self.job), Report)


def raise_failure(reports: list[Report]) -> None:
    failed = [report for report in reports if report.stage not in (*UNFINISHED, "done")]
    if failed:
        cause = min(failed, key=lambda r: (r.secondhand, r.stage == "cancelled", r.status != 3))
        raise relay.error_of(cause.status, cause.reason)
