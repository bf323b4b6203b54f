"""The coordinator (the paper's CCS): keeps tables and jobs, and can read neither."""

import time
from collections.abc import Callable
from pathlib import Path
from threading import RLock

from msgspec.structs import replace

from veilmine.errors import InputError, PartyError, PeerError, RefusedError, VeilmineError
from veilmine.mining.survey import silent
from veilmine.net.messages import Message
from veilmine.vault import grants, requests
from veilmine.vault.calls import Close, Done
from veilmine.vault.catalogue import Catalogue, source_of
from veilmine.vault.forms import Signed, pack
from veilmine.vault.grants import Agreement, Grant, Proposal
from veilmine.vault.mine import AskBox, BoxStopped, Workers, in_process, mine
from veilmine.vault.requests import Reply, Request, Stage
from veilmine.vault.seal import Upload
from veilmine.vault.shelf import Log, Shelf, no_log
from veilmine.vault.stores import Stores

OPEN_JOB_LIMIT = 100
"""For each proposer."""
FORM_BYTES = 2**22
_TOO: dict[Stage, str] = {
    "waiting": "has no tree until every member has granted it.",
    "mining": "has every grant, and no tree yet.",
    "mined": "is mined already. Its tree stays shut for as long as any member does not open it.",
    "ended": "has ended.",
}


class JobRecord(Message, frozen=True):
    proposal: Signed
    grants: dict[str, Signed]
    ended: str = ""
    reasons: dict[str, bytes] = {}  # noqa: RUF012
    tree: bytes | None = None
    partials: dict[str, dict[str, bytes]] = {}  # noqa: RUF012
    """By sender, then by reader."""

    @property
    def terms(self) -> Proposal:
        return self.proposal.claimed(Proposal)


class Coordinator:
    def __init__(
        self,
        agreement: Agreement,
        stores: Stores,
        state: Path | None = None,
        log: Log = no_log,
        workers: Workers = in_process,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._agreement, self._log, self._workers, self._clock = agreement, log, workers, clock
        self.catalogue = Catalogue(stores, state)
        self._jobs = Shelf(JobRecord, state and state / "jobs")
        self._lock = RLock()
        self.problems: dict[str, str] = {}
        """What went wrong in the last try at each job."""
        self.box_online = False

    def reply(self, owner: str, request: Request) -> Reply:
        """`owner` is the member that the connection has proved itself to be."""
        if isinstance(request, requests.TableRequest):
            return self._on_tables(owner, request) or Done()
        with self._lock:
            return self._on_jobs(owner, request) or Done()

    def _on_tables(self, owner: str, request: requests.TableRequest) -> Reply | None:
        catalogue = self.catalogue
        match request:
            case requests.Begin(signed, replacing):
                _own(signed, owner).verified(Upload, self._agreement.owners)
                catalogue.begin(signed, replacing)
            case requests.Piece(upload, data):
                catalogue.put(owner, upload, data)
            case requests.Commit(upload):
                catalogue.commit(owner, upload)
                self._log("vault table stored", owner=owner, upload=upload.hex())
            case requests.Fetch(source, piece):
                if source.owner != owner or catalogue.find(source) is None:
                    raise RefusedError("An owner reads only its own tables, as they are now.")
                return requests.Piece(source.upload, catalogue.stores.get(source.upload, piece))
            case requests.Delete(table):
                catalogue.delete(owner, table)
                self._log("vault table deleted", owner=owner, table=table)
            case requests.ListTables():
                uploads = list(catalogue.uploads())
                own = [signed for signed in uploads if signed.signer == owner]
                return requests.Tables(list(map(source_of, uploads)), own)
        return None

    def _on_jobs(self, owner: str, request: requests.JobRequest) -> Reply | None:
        match request:
            case requests.Propose(proposal, granted):
                self._propose(_own(proposal, owner), _own(granted, owner))
            case requests.Give(job, granted):
                record = self._record(job, owner, "waiting")
                grants.check_grant(
                    _own(granted, owner), record.proposal, self._agreement, self._clock()
                )
                self._jobs[job] = replace(record, grants=record.grants | {owner: granted})
                self._log("vault job granted", job=job, owner=owner)
            case requests.Decline(job):
                self._record(job, owner, "waiting", "mining")
                self._end(job, f"{owner} declined it.")
            case requests.ListJobs(None):
                own = [job for job in self._jobs if owner in self._jobs[job].terms.members]
                return requests.Jobs([self._status(job, owner) for job in own])
            case requests.ListJobs(str(job)):
                return requests.Jobs([self._status(job, owner)])
            case requests.FetchTree(job):
                record = self._record(job, owner, "mined")
                sent = {name: to[owner] for name, to in record.partials.items() if name != owner}
                return requests.Mined(record.tree or b"", sent)
            case requests.Share(job, partials):
                record = self._record(job, owner, "mined")
                if partials.keys() != set(record.terms.members) - {owner}:
                    raise PeerError("A partial decryption goes to each of the other members.")
                self._jobs[job] = replace(record, partials=record.partials | {owner: partials})
                self._log("vault tree opened", job=job, owner=owner)
        return None

    def _propose(self, signed: Signed, granted: Signed) -> None:
        job, owner = grants.job_id(signed), signed.signer
        members = grants.check_proposal(signed, self._agreement).members
        grants.check_grant(granted, signed, self._agreement, self._clock())
        if job in self._jobs:
            raise RefusedError(f"Job {job} was proposed already.")
        own = [record for record in self._jobs.values() if record.proposal.signer == owner]
        if sum(self._stage(each)[0] in ("waiting", "mining") for each in own) >= OPEN_JOB_LIMIT:
            raise RefusedError(f"{owner} has {OPEN_JOB_LIMIT} jobs waiting. Decline some first.")
        self._jobs[job] = JobRecord(signed, {owner: granted})
        self._log("vault job proposed", job=job, owner=owner, members=members)

    def _record(self, job: str, owner: str, *stages: Stage) -> JobRecord:
        record = self._jobs.get(job)
        if record is None or owner not in record.terms.members:
            raise InputError(f"{owner} is in no job {job!r}. `veilmine vault jobs` lists its jobs.")
        stage, why = self._stage(record)
        if stages and stage not in stages:
            raise RefusedError(f"Job {job} {_TOO[stage]} {why}".rstrip())
        return record

    def _stage(self, record: JobRecord) -> tuple[Stage, str]:
        if record.tree is not None:
            return "mined", ""
        if record.ended:
            return "ended", record.ended
        proposal = record.terms
        if proposal.consortium != self._agreement.fingerprint:
            return "ended", "The consortium file has changed since it was proposed."
        for source in proposal.sources:
            if self.catalogue.find(source) is None:
                return "ended", f"{source.owner} has since replaced or deleted its table."
        for member, signed in record.grants.items():
            if (expires := signed.claimed(Grant).expires) <= self._clock():
                return "ended", f"{member}'s grant expired on {grants.date(expires)}."
        return "mining" if len(record.grants) == len(proposal.sources) else "waiting", ""

    def _status(self, job: str, owner: str) -> requests.Status:
        record = self._record(job, owner)
        stage, why = self._stage(record)
        if stage == "mining":
            why = self.problems.get(job, "") if self.box_online else "The box is offline."
        opened, reason = list(record.partials), record.reasons.get(owner)
        return requests.Status(record.proposal, stage, record.grants, opened, why, reason)

    def _end(self, job: str, why: str, reasons: dict[str, bytes] | None = None) -> None:
        with self._lock:
            self._jobs[job] = replace(self._jobs[job], ended=why, reasons=reasons or {})
            self._log("vault job ended", job=job, why=why)

    def purge(self, owner: str) -> None:
        """Deletes the tables of one who has left, and so cannot."""
        if owner in self._agreement.owners:
            raise InputError(f"{owner} is a member, and deletes its own tables.")
        for signed in list(self.catalogue.uploads()):
            if signed.signer == owner:
                self._on_tables(owner, requests.Delete(source_of(signed).table))

    def ready(self) -> list[str]:
        """The jobs that every member has granted."""
        with self._lock:
            return [job for job in self._jobs if self._stage(self._jobs[job])[0] == "mining"]

    def run(self, job: str, box: AskBox, progress: Callable[[str], None] = silent) -> None:
        """Phases 3 and 4. After a `PartyError` the job stays ready, and may be tried again."""
        record, stores = self._jobs[job], self.catalogue.stores
        if self._stage(record)[0] != "mining":  # it may have ended while others were mined
            return None
        sources = record.terms.sources
        uploads = [signed for signed in map(self.catalogue.find, sources) if signed]
        given = [record.grants[source.owner] for source in sources]
        try:
            tree = mine(record.proposal, given, uploads, stores, box, self._workers, progress)
        except BoxStopped as stopped:
            return self._end(job, "The box stopped it.", stopped.reasons)
        except VeilmineError as error:
            if isinstance(error, PartyError) and not isinstance(error, PeerError):
                raise
            return self._end(job, str(error))
        with self._lock:
            if self._stage(self._jobs[job])[0] == "mining":  # or meanwhile
                self._jobs[job] = replace(self._jobs[job], tree=pack(tree))
                self._log("vault job mined", job=job)
        box(Close())


def _own(signed: Signed, owner: str) -> Signed:
    if signed.signer != owner:
        raise RefusedError(f"{owner} cannot act for {signed.signer}.")
    if len(signed.body) > FORM_BYTES:
        raise RefusedError(f"An upload's list of parts, or a job, is at most {FORM_BYTES:,} bytes.")
    return signed
