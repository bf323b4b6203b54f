"""Tables and jobs in plain words."""

from collections.abc import Iterator, Sequence

from veilmine.consortium.words import command
from veilmine.errors import VeilmineError
from veilmine.labels import fold
from veilmine.vault.grants import Grant, date, job_id
from veilmine.vault.owner import Owner, OwnJob
from veilmine.vault.seal import Upload

TRUST = (
    "The vault trusts more than the protocol shares does. While the job runs, the cloud sees which "
    "cells of a column are equal, the order of bands, which records overlap, and exact counts. "
    "Known frequencies, or a member's help, can tell it the values. The box sees each column's "
    "values and all ids. Whoever holds the box's key and a store can read every table."
)
_MEASURES = {
    "patterns": "and no count or proportion",
    "rounded": "and each node's proportions, rounded",
    "exact": "and each node's exact counts",
}


def tables(owner: Owner) -> Iterator[str]:
    listed = owner.tables()
    for signed in listed.own:
        upload = signed.claimed(Upload)
        try:
            columns = owner.read(upload.table).header.columns
        except VeilmineError as error:  # one unreadable table must not hide the others
            yield str(error)
            continue
        ids = "with ids" if upload.linked else "without ids"
        yield (
            f"{owner.me.name}/{upload.table}  {date(upload.created)}  "
            f"{upload.rows:,} rows {ids}: {', '.join(columns)}"
        )
    if not listed.own:
        yield f"{owner.me.name} has no table in the vault."
    for source in listed.every:
        if source.owner != owner.me.name and source.owner in owner.agreement.owners:
            yield f"{source.owner}/{source.table}  {'with' if source.linked else 'without'} ids"


def stage(own: OwnJob) -> str:
    if own.failure:
        return str(own.failure)
    awaited = ", ".join(own.awaited)
    if own.status.stage == "waiting":
        return f"Waiting for the grant of {awaited}."
    if own.status.stage == "mining":
        return f"Granted by all, and being mined. {own.status.why}".rstrip()
    if awaited:
        return f"Mined. Waiting for {awaited} to open or release it."
    return "Mined, and ready to open."


def jobs(owner: Owner) -> list[str]:
    lines = []
    for status in owner.statuses():
        start = f"{job_id(status.proposal)}  from {status.proposal.signer}"
        try:
            own = owner.understand(status)
            lines.append((own.proposal.created, f"{start}  tree of {own.job.target}  {stage(own)}"))
        except VeilmineError as error:  # one unreadable job must not hide the others
            lines.append((0, f"{start}  {error}"))
    return [line for _, line in sorted(lines)] or [f"{owner.me.name} is in no job."]


def describe(owner: Owner, own: OwnJob) -> Iterator[str]:
    job, proposal, status = own.job, own.proposal, own.status
    yield f"Job {own.id}, proposed by {status.proposal.signer} on {date(proposal.created)}"
    yield f"  {command(own.terms.job.decode())}"
    yield f"It grows a decision tree that predicts the column {job.target!r} from the others."
    yield f"It uses these tables: {', '.join(f'{s.owner}/{s.table}' for s in proposal.sources)}."
    if status.stage in ("waiting", "mining"):
        table = next(s.table for s in proposal.sources if s.owner == owner.me.name)
        unused = (*job.ignore, *own.terms.forbid)
        yield f"Of your columns it uses: {_without(owner.read(table).header.columns, unused)}."
    if job.linked:
        rules = [f"{column} takes the {rule}" for column, rule in job.merge.items()]
        rules.append(f"{'any other' if rules else 'each'} column takes the first table's value")
        yield f"Records with the same id are merged: {'; '.join(rules)}."
    yield f"Every member learns the tree's splits and labels, {_MEASURES[job.reveal]}."
    yield f"Nothing is reported that covers fewer than {job.min_rows:,} rows."
    yield TRUST
    for member, signed in status.grants.items():
        yield f"Granted by {member} until {date(signed.claimed(Grant).expires)}."
    yield stage(own)


def _without(columns: Sequence[str], unused: Sequence[str]) -> str:
    return ", ".join(name for name in columns if fold(name) not in map(fold, unused)) or "none"
