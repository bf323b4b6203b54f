"""A site's whole job. It is the same in a rehearsal and over the network."""

from collections.abc import Callable

from veilmine.data.dataset import Dataset
from veilmine.errors import RefusedError
from veilmine.mining.survey import Survey, silent
from veilmine.net.channel import LEAD
from veilmine.net.session import Session
from veilmine.options import AnyJob, Declared
from veilmine.protocols import registry
from veilmine.protocols.alignment import Private
from veilmine.protocols.interface import Protocol
from veilmine.protocols.shares.engine import Engine
from veilmine.protocols.shares.questions import Shares
from veilmine.results import Result
from veilmine.runs.helper import Done
from veilmine.runs.mine import mine, own_records
from veilmine.runs.schema import Schema, agree_columns

_NOTHING_DECLARED = Declared()


def run_site(
    session: Session,
    dataset: Dataset,
    job: AnyJob,
    *,
    declared: Declared = _NOTHING_DECLARED,
    progress: Callable[[str], None] = silent,
    tell: Callable[[str], None] = silent,
) -> Result:
    """`progress` gets public steps; `tell` gets notes for this site's own people."""
    channel = session.channel
    if job.protocol == "pooled" or job.protocol == "vault":
        raise RefusedError(f"Sites do not run --protocol {job.protocol} among themselves.")
    schemas = dict(zip(channel.sites, session.exchange(Schema.of(dataset, job)), strict=True))
    columns = agree_columns(schemas, job)
    engine = Engine(session)
    protocol: Protocol = Shares(engine)
    survey = Survey(job, protocol, Private(session), declared, progress, tell)
    if job.protocol != "shares":
        protocol = registry.load(job.protocol).site(session, job)
    if job.linked:
        from veilmine.runs.linking import linked_records

        records = linked_records(survey, engine, dataset, list(schemas.values()), columns)
    else:
        records = own_records([dataset], columns)
    result = mine(survey, records, protocol, job, channel.sites)
    if session.me == LEAD:
        channel.send(channel.helper, Done())
    result.run.rounds = channel.rounds
    result.run.bytes_sent = {channel.sites[session.me]: channel.bytes_sent}
    return result
