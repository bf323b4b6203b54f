"""A site's jobs on disk. Every change of stage goes into its audit log."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import msgspec

from veilmine.consortium import stored
from veilmine.consortium.audit import AuditLog, now
from veilmine.consortium.identity import Identity
from veilmine.consortium.letters import Proposal, Report, Stage
from veilmine.consortium.state import State
from veilmine.errors import InputError
from veilmine.files import write_atomic
from veilmine.net.streams import JobId


class Record(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: int
    time: str
    consortium: str
    asker: str
    text: str
    report: Report
    """All that the asker is told."""
    approved: bool = False
    salt: str = ""
    """Opens the log's commitment to the data."""
    notes: tuple[str, ...] = ()
    """For this site's own people only."""

    @property
    def job(self) -> str:
        return self.report.job

    @property
    def stage(self) -> Stage:
        return self.report.stage


def check_job_id(job: str) -> str:
    try:
        return msgspec.convert(job, JobId)
    except msgspec.ValidationError:
        raise InputError(f"{job!r} is not a job's id, which has 16 hexadecimal digits.") from None


class Records:
    def __init__(self, state: State, identity: Identity) -> None:
        self.log = AuditLog(state, identity)
        self._lock = state.lock
        self._jobs = state.folder / "jobs"
        self._results = state.folder / "results"
        for folder in (self._jobs, self._results):
            folder.mkdir(exist_ok=True)

    def result_path(self, job: str) -> Path:
        return self._results / f"{job}.json"

    def get(self, job: str) -> Record | None:
        path = self._jobs / f"{job}.json"
        with self._lock:
            return stored.load(path, Record, "a job's record") if path.exists() else None

    def all(self) -> list[Record]:
        """Oldest first."""
        records = (self.get(path.stem) for path in self._jobs.glob("[!.]*.json"))
        return sorted(filter(None, records), key=lambda record: record.time)

    def add(
        self,
        consortium: str,
        asker: str,
        proposal: Proposal,
        report: Report,
        notes: Collection[str],
    ) -> Record:
        record = Record(
            format=stored.FORMAT,
            time=now(),
            consortium=consortium,
            asker=asker,
            text=proposal.text.decode(errors="replace"),
            report=report,
            notes=tuple(notes),
        )
        self._save(record, asker=asker, text=record.text, consortium=consortium)
        return record

    def move(
        self,
        job: str,
        only_from: Collection[Stage],
        *,
        details: dict[str, Any] | None = None,
        salt: str = "",
        notes: Collection[str] = (),
        **report: Any,
    ) -> Record | None:
        """Changes a job's report, unless it has left `only_from`. `details` go into the log."""
        with self._lock:
            old = self.get(job)
            if old is None or old.stage not in only_from:
                return None
            new = msgspec.structs.replace(
                old,
                report=msgspec.structs.replace(old.report, **report),
                approved=old.approved or "approved" in (details or ()),
                salt=salt or old.salt,
                notes=(*old.notes, *notes),
            )
            self._save(new, **(details or {}))
            return new

    def _save(self, record: Record, **details: Any) -> None:
        if record.report.reason:
            details["reason"] = record.report.reason
        with self._lock:
            self.log.append(record.stage, job=record.job, **details)
            path = self._jobs / f"{record.job}.json"
            write_atomic(path, msgspec.json.encode(record), private=True)
