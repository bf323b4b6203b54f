"""A rehearsal: one person has all the files, and the real protocol runs between threads."""

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext

from msgspec.structs import replace

from veilmine.data.dataset import Dataset
from veilmine.data.merge import merge
from veilmine.errors import InputError
from veilmine.mining.survey import Survey, silent
from veilmine.net.channel import LEAD
from veilmine.net.session import Session
from veilmine.options import ROW_LIMIT, AnyJob
from veilmine.protocols.alignment import Alone
from veilmine.protocols.clear import Clear
from veilmine.results import Result
from veilmine.runs.mine import mine, own_records
from veilmine.runs.parties import Tap, run_together
from veilmine.runs.schema import Schema, agree_columns
from veilmine.runs.site import run_site

SITE_LIMIT = 100


def rehearse(
    datasets: Mapping[str, Dataset],
    job: AnyJob,
    *,
    progress: Callable[[str], None] = silent,
    tell: Callable[[str], None] = silent,
    tap: Tap | None = None,
) -> Result:
    """Each site's thread gets its own data set and its messages, and nothing else."""
    names = list(datasets)
    if job.max_rows == ROW_LIMIT:  # whoever rehearses knows the rows, and can declare a low bound
        rows = max(sum(dataset.rows for dataset in datasets.values()), job.min_rows)
        job = replace(job, max_rows=min(2 ** rows.bit_length() - 1, ROW_LIMIT))
    if job.protocol == "pooled":
        return _pooled(datasets, job, Survey(job, Clear(), Alone(), progress=progress, tell=tell))
    if not 2 <= len(names) <= SITE_LIMIT:
        raise InputError(f"A private run takes from 2 to {SITE_LIMIT} sites, not {len(names)}.")

    def site(session: Session) -> Result:
        name = names[session.me]
        return run_site(
            session,
            datasets[name],
            job,
            progress=progress if session.me == LEAD else silent,
            tell=lambda note: tell(f"{name}: {note}"),
        )

    start = time.perf_counter()
    with _one_blas_thread() if job.linked else nullcontext():
        results, (*sites, helper) = run_together(names, site, tap)
    run = results[LEAD].run
    run.seconds = time.perf_counter() - start
    run.rounds = max(channel.rounds for channel in sites)
    run.bytes_sent = {names[channel.me]: channel.bytes_sent for channel in sites}
    run.helper_bytes_sent = helper.bytes_sent
    return results[LEAD]


def _one_blas_thread() -> AbstractContextManager[object]:
    """The parties' threads already fill the cores, and would fight over BLAS's own."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


def _pooled(datasets: Mapping[str, Dataset], job: AnyJob, survey: Survey) -> Result:
    """The same miners on all the records in the clear. This defines the right answer."""
    columns = agree_columns({name: Schema.of(each, job) for name, each in datasets.items()}, job)
    sites = list(datasets.values())
    if job.linked:
        records = own_records([merge(dict(datasets), job.merge, job.min_rows)], columns, sites)
    else:
        records = own_records(sites, columns)
    return mine(survey, records, survey.protocol, job, list(datasets))
