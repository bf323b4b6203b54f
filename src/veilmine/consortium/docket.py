"""A site's unfinished jobs, while it is connected: what is told to the hub, and to the askers."""

import asyncio
import traceback
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any, NoReturn

import msgspec

from veilmine.consortium.letters import PENDING, UNFINISHED, Report, Stage
from veilmine.consortium.records import Record
from veilmine.consortium.relay import Credit, Finished, Presence, Ready, Start, Stop, Withdraw
from veilmine.consortium.running import SiteLink, for_outsiders, mine
from veilmine.consortium.seat import Seat
from veilmine.errors import VeilmineError
from veilmine.net.channel import LEAD
from veilmine.net.endpoints import log, printable
from veilmine.net.loops import on_thread
from veilmine.net.streams import Batch, Outbox

PATIENCE = timedelta(days=30)
"""A job that has not started by then is dropped."""
_WATCHERS = 8


class Docket:
    def __init__(self, seat: Seat, outbox: Outbox) -> None:
        self._seat = seat
        self._outbox = outbox
        self._jobs: dict[str, Record] = {}
        self._watchers: dict[str, dict[int, Callable[[Report], None]]] = {}
        self._links: dict[str, SiteLink] = {}
        """The latest job's, and only that."""
        self._tasks: set[asyncio.Task[None]] = set()

    def pending(self, asker: str) -> int:
        return sum(record.asker == asker for record in self._jobs.values())

    def resume(self, records: list[Record]) -> None:
        """Takes up what the last connection, or a crash, left."""
        for record in records:
            if record.stage in UNFINISHED:
                job = record.job
                self._jobs[job] = record
                if record.consortium != self._seat.consortium.fingerprint:
                    self.end(job, "failed", 4, "The consortium file changed. Ask again.")
                elif record.report.patient and record.stage in PENDING:
                    if self._seat.settings.asks and not record.approved:  # --ask may be new
                        record = self._seat.records.move(job, ["queued"], stage="waiting") or record
                    self.enter(record)
                else:
                    self.end(job, "failed", 4, f"Site {self._seat.name} was restarted.")

    def enter(self, record: Record) -> None:
        """Acts on a job's new stage."""
        job = record.job
        log.info("Job %s from %s is %s.", job, record.asker, record.stage)
        self._tell(record.report)  # before the hub, so that the asker hears the cause first
        if record.stage in UNFINISHED:
            self._jobs[job] = record
            if record.stage == "queued":
                self._outbox.put(Ready(job))
            return
        self._watchers.pop(job, None)
        if self._jobs.pop(job, None) is None:
            return
        if record.stage == "done":
            self._links[job].finish()
            return
        if job in self._links:
            self._links.pop(job).stop()
        if not record.report.secondhand:
            self._outbox.put(Withdraw(job))

    def end(self, job: str, stage: Stage, status: int, reason: str, **more: Any) -> None:
        if job in self._jobs:
            records = self._seat.records
            ended = records.move(job, UNFINISHED, stage=stage, status=status, reason=reason, **more)
            self.enter(ended or records.get(job) or self._jobs[job])

    def disconnect(self, reason: str) -> None:
        for job, record in list(self._jobs.items()):
            if job in self._links or not record.report.patient:
                self.end(job, "failed", 4, reason)

    def watch(self, job: str, line: int, reply: Callable[[Report], None]) -> None:
        if job in self._jobs:
            watchers = self._watchers.setdefault(job, {})
            watchers[line] = reply
            if len(watchers) > _WATCHERS:
                del watchers[next(iter(watchers))]

    def _tell(self, report: Report) -> None:
        for reply in self._watchers.get(report.job, {}).values():
            reply(report)

    def hear(self, message: Batch | Credit | Finished | Presence | Start | Stop) -> None:
        match message:
            case Batch(chunks):
                for chunk in chunks:
                    if link := self._links.get(chunk.job):
                        link.hear(chunk)
            case Credit() | Finished():
                if link := self._links.get(message.job):
                    link.hear(message)
            case Start(job):
                self._start(job)
            case Stop(job, status, reason):
                if job in self._links:
                    log.warning("Job %s has stopped. %s", job, printable(reason))
                self.end(job, "failed", status, printable(reason), secondhand=True)
            case Presence(_, news) if news:
                for job, record in list(self._jobs.items()):
                    if job not in self._links and not record.report.patient:
                        self.end(job, "failed", 4, printable(news), secondhand=True)
                        self._outbox.put(Withdraw(job))

    def _start(self, job: str) -> None:
        record = self._jobs.get(job)
        busy = any(other in self._jobs for other in self._links)
        if record is None or record.stage != "queued" or busy:
            self._outbox.put(Withdraw(job))
            return
        link = SiteLink(job, self._seat.consortium.site_names, self._seat.number, self._outbox)
        self._links = {job: link}
        task = asyncio.create_task(self._run(record, link))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _run(self, record: Record, link: SiteLink) -> None:
        seat, job, loop = self._seat, record.job, asyncio.get_running_loop()
        notes: list[str] = []

        def progress(step: str) -> None:
            if seat.number == LEAD:
                report = msgspec.structs.replace(record.report, stage="running", step=step)
                loop.call_soon_threadsafe(self._tell, report)

        log.info("Job %s from %s is running.", job, record.asker)
        try:
            report = await on_thread(lambda: mine(seat, record, link, progress, notes))
            if done := seat.records.move(job, ["running"], stage="done", notes=notes, **report):
                self.enter(done)
        except Exception as error:
            public = for_outsiders(error, seat.name)
            if not isinstance(error, VeilmineError):
                notes.append("".join(traceback.format_exception(error)))
            elif public is not error:
                notes.append(str(error))
            self._fail(job, public, notes)

    def _fail(self, job: str, error: VeilmineError, notes: list[str]) -> None:
        try:
            self.end(job, "failed", error.status, str(error), notes=notes)
        except (VeilmineError, OSError):  # a full disk must not leave the others waiting
            log.error("Job %s cannot be recorded. Check the disk and `veilmine audit`.", job)
            reason = f"Site {self._seat.name} cannot write its state. Its operator should check it."
            failed = Report(job, "failed", status=4, reason=reason)
            self.enter(msgspec.structs.replace(self._jobs[job], report=failed))

    async def attend(self) -> NoReturn:
        """Notices the operator's decisions, which another process writes, and stale jobs."""
        while True:
            await asyncio.sleep(0.5)
            for job, known in list(self._jobs.items()):
                if job in self._links:
                    continue
                if datetime.now(UTC) - datetime.fromisoformat(known.time) > PATIENCE:
                    self.end(job, "failed", 4, f"It did not start within {PATIENCE.days} days.")
                elif known.stage == "waiting":
                    record = self._seat.records.get(job)
                    if record is not None and record.stage != "waiting":
                        self.enter(record)
