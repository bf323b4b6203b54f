"""What a site's operator and data officer do beside the running site: check, approve and audit."""

from collections.abc import Iterator

import msgspec

from veilmine.consortium import words
from veilmine.consortium.audit import Entry
from veilmine.consortium.budget import Budget
from veilmine.consortium.holdings import commitment, file_digest, upload_salt
from veilmine.consortium.identity import load_identity, verify
from veilmine.consortium.policy import SHOWS
from veilmine.consortium.records import Record, Records, check_job_id
from veilmine.consortium.seat import Seat
from veilmine.consortium.state import State
from veilmine.consortium.stored import StrPath
from veilmine.data.dataset import Table
from veilmine.errors import InputError, PeerError
from veilmine.net.endpoints import printable
from veilmine.options import decode_job
from veilmine.options.policy import Policy
from veilmine.results import load


def check(seat: Seat) -> Iterator[str]:
    """How the site reads its data, and what could leave it. Nothing is connected to."""
    policy = seat.policy
    yield f"Consortium {seat.consortium.fingerprint}: site {seat.name}\n"
    seat.check()
    for name, (_, cohort) in seat.holdings.names.items():
        try:
            dataset = seat.holdings.load(name, None).dataset
        except InputError as error:
            yield f"{name}: this cohort cannot be offered. {error}"
            continue
        yield f"{name}: {dataset.summary}"
        if cohort:
            yield f"  An agreed cohort: {cohort}"
        if isinstance(dataset, Table):
            yield f"  Offered columns: {', '.join(dataset.columns) or 'none'}"
            try:
                seat.holdings.offer(name, table=False)
            except InputError:
                yield "  Its first line is taken as the header. For rules too, add --layout table."
        if dataset.forbidden:
            yield f"  Never used: {', '.join(sorted(dataset.forbidden))}"
        if seat.holdings.offer(name).linked:
            yield "  Its records may be linked with other sites'. The ids are never mined."
    for name in seat.holdings.withheld:
        yield f"{name}: this cohort is refused, as it goes by a column in --forbid."
    balance = seat.budget.balance()
    runs = balance.runs if seat.settings.runs is None else seat.settings.runs
    yield "\nWhat could leave this site:"
    yield "  To members who may ask: the names of the data sets and offered columns above."
    yield f"  To the asker and every site: {words.REVEALED[policy.reveal]}."
    yield f"  Nothing is reported that covers fewer than {policy.min_rows:,} pooled rows."
    yield "  To the hub: the sizes and times of messages, and no label, column name or result."
    for protocol in policy.protocols:
        if SHOWS[protocol]:
            yield f"  The protocol {protocol} is allowed. {SHOWS[protocol]}".rstrip()
    yield f"\nWho may ask: {', '.join(policy.askers) or 'every site and analyst'}."
    yield f"Runs left: {max(0, runs - balance.used):,} of {runs:,}."
    yield f"Jobs {'wait for `veilmine approve`' if seat.settings.asks else 'run without approval'}."


class Office:
    """A site's state, opened with its key."""

    def __init__(self, key: StrPath) -> None:
        self._identity = load_identity(key)
        state = State(key)
        self._lock = state.lock
        self._budget = Budget(state, self._identity.name)
        self._records = Records(state, self._identity)

    def budget(self, renew: bool, runs: int | None) -> str:
        with self._lock:
            if renew or runs is not None:
                new = self._budget.set(runs=runs, used=0 if renew else None)
                self._records.log.append("budget", runs=new.runs, used=new.used)
            balance = self._budget.balance()
        return f"Site {self._identity.name} has {balance.left:,} of {balance.runs:,} runs left."

    def waiting(self) -> Iterator[str]:
        records = [record for record in self._records.all() if record.stage == "waiting"]
        for record in records:
            yield from _described(record)
            yield f"  To allow it: veilmine approve {record.job} --key {self._identity.name}.key\n"
        if not records:
            yield "No job awaits approval."

    def decide(self, job: str, approved: bool) -> Iterator[str]:
        reason = f"Site {self._identity.name} refuses: its operator declined the job."
        records, job = self._records, check_job_id(job)
        if approved:
            record = records.move(job, ["waiting"], stage="queued", details={"approved": True})
        else:
            record = records.move(job, ["waiting"], stage="refused", status=3, reason=reason)
        if record is None:
            raise InputError(f"Job {job} does not await approval. `veilmine approve` lists those.")
        yield from _described(record)
        yield "Approved. It runs once every site is ready." if approved else "Declined."

    def audit(self) -> Iterator[str]:
        entries, key = self._entries(), None
        for entry in entries:
            if key not in (None, entry.key):
                yield f"{entry.time}  The site's key was replaced."
            key = entry.key
            yield f"{entry.time}  {_logged(entry)}"
            if entry.event in ("done", "failed", "refused"):
                record = self._records.get(entry.details["job"])
                for note in record.notes if record else ():
                    for line in note.splitlines():
                        yield f"{'':22}Seen only here: {printable(line)}"
        yield f"The chain and the signatures of all {len(entries):,} entries hold."
        if entries:
            yield f"The last entry's hash is {entries[-1].hash()}."

    def check_result(self, path: StrPath) -> str:
        """Confirms that a result file is one that this site signed, unaltered."""
        result = load(path)
        digest, name = result.digest(), self._identity.name
        for entry in self._entries():
            if entry.details.get("result") == digest.hex():
                try:
                    if name in result.run.signatures:
                        signature = bytes.fromhex(result.run.signatures[name])
                        verify(entry.key, "result", digest, signature, name)
                except (PeerError, ValueError):
                    raise InputError(f"{path} bears a signature that is not {name}'s.") from None
                return f"{path} is the result of job {entry.details['job']}, signed {entry.time}."
        raise InputError(
            f"{path} is no result that site {name} signed. It was altered or filtered, or it "
            "comes from a rehearsal or another consortium."
        )

    def check_data(self, path: StrPath) -> str:
        """Opens the log's commitments: which jobs used just this file?"""
        try:
            digest = file_digest(path)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        salts = {record.job: record.salt for record in self._records.all()}
        entries = self._entries()
        jobs = [
            details["job"]
            for details in (entry.details for entry in entries if entry.event == "running")
            if details["commitment"] == commitment(salts.get(details["job"], ""), digest)
        ]
        own = commitment(upload_salt(self._identity), digest)
        uploads = {e.details["upload"] for e in entries if e.details.get("file") == own}
        granted = (entry.details for entry in entries if entry.event == "vault job granted")
        jobs += [details["job"] for details in granted if details.get("upload") in uploads]
        return (
            f"{path}, as it is now, was used by {'jobs ' + ', '.join(jobs) if jobs else 'no job'}."
        )

    def _entries(self) -> list[Entry]:
        entries = self._records.log.entries()
        if entries and entries[-1].key != self._identity.member.signing:
            raise InputError(
                f"{self._records.log.path} was last signed by another key. If the site was just "
                "re-keyed, start it once; otherwise the log is not this site's."
            )
        return entries


def _described(record: Record) -> Iterator[str]:
    yield f"Job {record.job}, from {record.asker} at {record.time}"
    yield f"  veilmine {words.command(record.text)}"
    yield from (f"  {printable(line)}" for line in words.explain(decode_job(record.text.encode())))


def _logged(entry: Entry) -> str:
    details = entry.details
    if entry.event == "serving":
        said = [words.limits(msgspec.convert(details["policy"], Policy)), f"{details['runs']} runs"]
        said += [f"never {', '.join(details['forbid'])}"] * bool(details["forbid"])
        said += ["each job needs approval"] * details["asks"]
        return f"Serving consortium {details['consortium']}: {'; '.join(said)}."
    if entry.event == "budget":
        return f"The budget was set to {details['runs']} runs, with {details['used']} used."
    if "job" not in details or entry.event not in _STAGES:
        return printable(f"{entry.event}: {msgspec.json.encode(details).decode()}")
    said = [f"Job {details['job']}"]
    if "asker" in details:
        said.append(f"from {details['asker']} ({words.command(details['text'])})")
    said.append("was approved." if details.get("approved") else _STAGES[entry.event])
    return " ".join([*said, printable(details.get("reason", ""))]).rstrip()


_STAGES = {
    "waiting": "awaits approval.",
    "queued": "was accepted.",
    "running": "started, and took one run of the budget.",
    "done": "finished, and this site signed its result.",
    "refused": "was refused.",
    "cancelled": "was cancelled.",
    "failed": "failed.",
}
