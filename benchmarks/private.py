"""Measures a private run, and checks it against the pooled one."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from benchmarks.measure import Measured, best
from veilmine.data.readers import read
from veilmine.options import ROW_LIMIT, Reading, TreeJob, build
from veilmine.results import Result
from veilmine.results.run import Run
from veilmine.runs.parties import run_together
from veilmine.runs.site import run_site


def findings(result: Any) -> str:
    """A digest of what was found, whatever the run."""
    return type(result)(result.found, Run(protocol="", reveal="exact")).digest().hex()


def with_traffic(measured: Measured, result: Result) -> Measured:
    measured.rounds, measured.sent = result.run.rounds, max(result.run.bytes_sent.values())
    return measured


def checked(mine: Callable[..., Result]) -> tuple[Measured, Any]:
    """Times `mine()`, which must find what `mine(protocol="pooled")` does."""
    measured, result = best(mine)
    if findings(result) != findings(mine(protocol="pooled")):
        raise AssertionError("the result is not the pooled run's")
    return with_traffic(measured, result), result


def rounds_a_level(sites: list[Any], job_type: Any, **options: Any) -> tuple[int, int]:
    """The most rounds that a level takes: under a rehearsal's row bound, and under the widest."""
    datasets = [read(site, Reading(), table=job_type is TreeJob) for site in sites]

    def most(max_rows: int) -> int:
        job = build(job_type, options | {"max_rows": max_rows})

        def site(session: Any) -> int:
            starts = []

            def progress(step: str) -> None:
                if step.startswith(("depth", "itemsets of")):
                    starts.append(session.channel.rounds)

            run_site(session, datasets[session.me], job, progress=progress)
            return max(b - a for a, b in pairwise([*starts, session.channel.rounds]))

        return max(run_together([f"site {n}" for n in range(len(sites))], site)[0])

    return most(2 ** sum(each.rows for each in datasets).bit_length() - 1), most(ROW_LIMIT)
